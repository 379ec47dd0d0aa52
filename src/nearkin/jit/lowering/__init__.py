"""The LLVM code behind `jit.simd`. Turning a typed call into LLVM instructions is what Numba calls lowering.

Each function here has the name of the operation that it implements, whose meaning is documented in `jit.simd`. It runs
while a kernel compiles: it is given the Numba types of the arguments, and returns a `Lowering`. Start at `emitter`.
"""
