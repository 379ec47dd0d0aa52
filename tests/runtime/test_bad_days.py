"""Whole processes in hard conditions: forks, Ctrl-C, closed pipes, little memory and missing extras."""

import gzip
import multiprocessing
import os
import signal
import subprocess
import sys
import time

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nearkin
from nearkin.runtime import memory
from nearkin.runtime.threads import parallel_map, thread_count


def python(code, *arguments, **environment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", code, *arguments], env=os.environ | environment, **pipes)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_child_processes(method, rng):
    X = rng.normal(size=(5000, 20))
    model = nearkin.NearestNeighbors().fit(X)
    expected = model.kneighbors(X)  # so the parent's threads exist
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert_array_equal(pool.apply_async(model.kneighbors, [X]).get(timeout=200), expected)


def test_ctrl_c_ends_a_search_that_would_take_hours():
    process = python("""
import numpy as np, nearkin
X = np.random.default_rng(0).random((2_000_000, 20))
model = nearkin.NearestNeighbors(metric="braycurtis").fit(X)
print(model.kneighbors(X[:1])[1], flush=True)
model.kneighbors(X)
""")
    process.stdout.readline()
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    try:
        assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
    finally:
        process.kill()


def test_threads_are_not_oversubscribed(monkeypatch):
    for backend in "threading", "loky":
        assert joblib.Parallel(joblib.cpu_count() + 1, backend=backend)(
            joblib.delayed(thread_count)(None) for _ in "ab"
        ) == [1, 1]
    assert parallel_map(thread_count, [None] * 4, n_jobs=2) == [1] * 4
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(None), thread_count(3), thread_count(-1)) == (1, 3, joblib.cpu_count())


def test_an_ascii_locale_and_a_closed_pipe():
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "male" in python("import nearkin.__main__", "names", "José", **ascii_only).communicate()[0]
    process = python("import nearkin.__main__", "names", *["Maria"] * 5000)
    process.stdout.close()
    assert process.stderr.read() == ""


def test_help_and_look_ups_import_nothing_heavy():
    code = "import atexit, sys; atexit.register(lambda: print({'numpy', 'polars'} & set(sys.modules)))"
    for arguments in ["--help"], ["names", "Maria"]:
        assert python(code + "; import nearkin.__main__", *arguments).communicate()[0].endswith("set()\n")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_small_file_that_unpacks_past_a_memory_cap_is_refused(tmp_path):
    rows = gzip.compress(b"1,2,0\n3,4,1\n" * 500_000)
    (tmp_path / "small.csv").write_bytes(b"a,b,y\n1,2,0\n")
    (tmp_path / "vast.csv.gz").write_bytes(gzip.compress(b"a,b,y\n") + rows * 300)
    code = """
import resource, sys, nearkin
nearkin.read_table(sys.argv[1] + "/small.csv")
cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 1_500_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
nearkin.read_table(sys.argv[1] + "/vast.csv.gz")
"""
    assert "TooLarge: Reading" in python(code, str(tmp_path)).communicate()[1]


def test_without_dask():
    code = "import sys; sys.modules['dask'] = sys.modules['distributed'] = None; import nearkin.cluster"
    assert "nearkin[dask]" in python(code).communicate()[1]


def test_a_job_that_cannot_fit_is_refused_before_it_starts(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 1e9)
    X = np.arange(100_000.0)[:, None]
    for job in lambda: nearkin.pairwise_distances(X), lambda: nearkin.NearestNeighbors().fit(X).kneighbors(X, 50_000):
        with pytest.raises(ValueError, match=r"needs 80\.0 GB"):
            job()


def test_exit_waits_until_arrow_has_let_go(tmp_path):
    """Otherwise a refused file sometimes aborted the process as it ended."""
    (tmp_path / "bad.csv").write_text("a,b\n1,2\n3,4,5\n6,7\n")
    script = """
import atexit
atexit.register(lambda: print(len(delimited._callbacks_held_by_arrow)))
from nearkin import read_table
from nearkin.tables.io import delimited
try:
    read_table("bad.csv")
except ValueError:
    pass
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "0\n")
