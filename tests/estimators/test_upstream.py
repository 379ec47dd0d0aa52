"""scikit-learn's own installed tests, run with our classes swapped in by `swap_in.py`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import sklearn.neighbors

# Tests that must fail, and why. docs/from-scikit-learn.md explains those that differ on purpose.
EXPECTED_FAILURES = {
    "test_auto_algorithm": "reads the private _fit_method",
    "test_neighbors_minkowski_semimetric_algo_warn": "reads the private _fit_method",
    "test_neighbors_metrics": "expects kd_tree to refuse distances that ours handles",
    "test_isomap": "reads the private _fit_X",
    "test_k_and_radius_neighbors_duplicates": "expects a tie to go to a higher row number",
    "test_kneighbors_brute_backend": "gives Mahalanobis a matrix under which squared distances can be negative",
    "test_radius_neighbors_brute_backend": "the same",
}


def test_scikit_learns_tests_fail_only_where_expected(tmp_path):
    folder = Path(sklearn.neighbors.__file__).parent / "tests"
    files = [str(folder / f"test_{name}.py") for name in ("neighbors", "graph", "neighbors_pipeline")]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-rf",
        "--tb=no",
        "-p",
        "swap_in",
        "-p",
        "no:cacheprovider",
        *files,
    ]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    output = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    assert int(re.findall(r"(\d+) passed", output)[-1]) > 500
    assert set(re.findall(r"^FAILED \S*?::(\w+)", output, re.MULTILINE)) <= set(EXPECTED_FAILURES)
