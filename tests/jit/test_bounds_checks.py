"""With NUMBA_BOUNDSCHECK=1, which CI sets, every kind of compiled code refuses to read past an array."""

import os
import subprocess
import sys

PROGRAM = """
import numpy as np
from nearkin.jit.decorators import inline, kernel, subroutine
from nearkin.jit.simd import load, reduce_add

@inline
def inlined(values, at):
    return values[at]

@subroutine
def called(values, at):
    return values[at]

@kernel
def read(values, way, at):
    if way == 0:
        return values[at]
    if way == 1:
        return inlined(values, at)
    return called(values, at) if way == 2 else reduce_add(load(values, at - 3, 4))

for way in range(4):
    read(np.ones(8), way, 7)
    try:
        read(np.ones(8), way, 8)
    except IndexError:
        print(way)
"""


def test_reading_past_the_end_raises(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NEARKIN_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, tmp_path / "program.py"], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["0", "1", "2", "3"], done.stderr
