#!/usr/bin/env bash
# Run tests on an emulated 64-bit Arm processor, from x86-64 Debian: scripts/test_on_arm.sh [PYTEST ARGUMENTS]
#
# It needs uv, micromamba, and the packages qemu-user, libc6-arm64-cross, libstdc++6-arm64-cross and libgomp1-arm64-cross.
# Emulation shows what is right, never what is fast. Set ARM_CPU=cortex-a72 for a processor without 8-bit dot products.
set -euo pipefail
cd "$(dirname "$0")/.."

work=${ARM_DIR:-${TMPDIR:-/tmp}/nearkin-arm}
if [ ! -d "$work/python" ]; then
  micromamba create -y -q -p "$work/python" --platform linux-aarch64 -c conda-forge python=3.12
fi
if [ ! -d "$work/site" ]; then
  uv export -q --frozen --no-emit-project --no-hashes |
    uv pip install -q --python-version 3.12 --python-platform aarch64-manylinux_2_28 --target "$work/site" -r -
fi

[ $# -gt 0 ] || set -- tests/jit/test_simd.py tests/search
PYTHONPATH="src:$work/site" NUMBA_BOUNDSCHECK=1 NEARKIN_CACHE_DIR="$work/cache-${ARM_CPU:-neoverse-n1}" \
  qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu "${ARM_CPU:-neoverse-n1}" "$work/python/bin/python3.12" -m pytest -n0 "$@"
