"""Threads, errors, files, progress and memory."""
