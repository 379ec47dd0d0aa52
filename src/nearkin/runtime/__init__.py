"""What every other package may use: errors, threads, files, progress, memory limits and small helpers."""
