"""With an empty cache, small first calls run as plain Python, and a model that has answered never compiles again."""

import json
import os
import subprocess
import sys

import pytest

PRELUDE = """
import json, time
import numpy as np
import nearkin
from nearkin.jit import background, first_call
rng = np.random.default_rng(0)
"""


def run(program, cache, **variables):
    """What the program prints as JSON, and its standard error."""
    environment = os.environ | {"NEARKIN_CACHE_DIR": str(cache), "NEARKIN_EAGER_COMPILE": ""} | variables
    done = subprocess.run([sys.executable, "-c", PRELUDE + program], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def test_a_small_first_job_compiles_nothing(tmp_path):
    program = """
from sklearn.datasets import load_iris
X, y = load_iris(return_X_y=True)
print(json.dumps([nearkin.KNeighborsClassifier().fit(X, y).score(X, y), first_call.has_compiled()]))
"""
    assert run(program, tmp_path) == ([pytest.approx(145 / 150), False], "")


def test_a_model_that_began_in_plain_python_does_not_wait_for_a_wider_search(tmp_path):
    program = """
model = nearkin.KNeighborsClassifier().partial_fit(rng.random((1000, 10)), np.arange(1000) % 2)
for k in 5, 40:
    model.set_params(n_neighbors=k).partial_fit(rng.random((1, 10)), [1]).predict(rng.random((1, 10)))
print(json.dumps(first_call.has_compiled()))
"""
    assert run(program, tmp_path)[0] is False


def test_many_small_models_come_to_be_compiled(tmp_path):
    program = """
for _ in range(60):
    nearkin.NearestNeighbors().fit(rng.random((5, 2)))
print(json.dumps(first_call.has_compiled()))
"""
    assert run(program, tmp_path)[0]


def test_a_stream_moves_to_a_tree_without_compiling_in_its_own_process(tmp_path):
    """The cache cannot be written, so the compiled code has to come back through the pipe."""
    (tmp_path / "file").touch()
    program = """
from nearkin.runtime import costs
costs.BACKGROUND_COMPILE = first_call.SILENT_SECONDS = 0
X = rng.normal(size=(20_000, 3))
model = nearkin.NearestNeighbors(n_neighbors=1, metric="cosine").fit(X)
model.kneighbors(X[:1])
compiled, planner = first_call.history.compile_seconds, model._index.planner
planner.engines.pop("quantized"), planner.engines.pop("clustered"), planner.engines.pop("symmetric")
for row in range(len(X)):
    assert model.kneighbors(X[row : row + 1])[1] == row
    if planner.last_engine == "kd_tree":
        break
    time.sleep(0.02 * background.is_busy())
print(json.dumps([planner.last_engine, compiled > 0, first_call.history.compile_seconds == compiled]))
"""
    answer, told = run(program, tmp_path / "file" / "cache")
    assert answer == ["kd_tree", True, True]
    assert told.count("is compiling") == 1


def test_moved_private_names_cost_only_time(tmp_path):
    program = """
X = rng.random((40, 3))
found = nearkin.NearestNeighbors(n_neighbors=1).fit(X).kneighbors(X)[1].ravel().tolist()
from nearkin.jit import numba_internals
print(json.dumps([found, numba_internals.NO_RUNTIME, numba_internals.NO_MACHINE_CODE]))
"""
    # As if nothing were left in `numba.core`, and dispatchers had neither of the attributes that are replaced.
    (tmp_path / "sitecustomize.py").write_text("""
import importlib
real = importlib.import_module
def import_module(name, package=None):
    import sys
    if sys._getframe(1).f_globals["__name__"] == "nearkin.jit.numba_internals":
        raise ImportError(name)
    return real(name, package)
importlib.import_module = import_module
""")
    answer, _ = run(program, tmp_path / "cache", PYTHONPATH=str(tmp_path), NEARKIN_EAGER_COMPILE="1")
    assert answer == [list(range(40)), {}, {}]
