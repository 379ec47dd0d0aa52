"""Compiling kernels with Numba.

decorators       `@kernel`, `@inline`, `@subroutine` and `@hook`: start here
records          named tuples whose subclasses can add fields
simd             the vector type, and every operation on it
cpu              what the target processor offers
cache            compiled kernels on disk
lowering/        the LLVM code behind `simd`
numba_internals  every use of Numba's private names
"""
