"""Compiling kernels with Numba.

decorators       `@kernel`, `@inline`, `@subroutine` and `@hook`: start here
records          named tuples whose subclasses can add fields
vector, simd     the vector type, and every operation on it
cpu              what the target processor offers
cache            compiled kernels on disk
first_call       whether a kernel that is not cached is compiled, or run as plain Python
background       compiling in another process
lowering/        the LLVM code behind `simd`
numba_internals  every use of Numba's private names
"""
