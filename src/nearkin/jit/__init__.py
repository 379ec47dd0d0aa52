"""Compiling kernels: decorators, the SIMD vector type, the target processor and the disk cache."""
