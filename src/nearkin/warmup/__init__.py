"""Compiling kernels ahead of time: `compile_kernels` shares out the `jobs`, which call every kernel once."""
