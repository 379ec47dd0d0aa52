"""Compiling, caching, threads, progress and errors."""
