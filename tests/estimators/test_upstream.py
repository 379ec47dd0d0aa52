"""scikit-learn's own installed tests, run with our classes swapped in by `swap_in.py`."""

import itertools
import os
import re
import subprocess
import sys
from pathlib import Path

import sklearn

PREDICTORS = ["KNeighborsClassifier", "KNeighborsRegressor", "RadiusNeighborsClassifier", "RadiusNeighborsRegressor"]


def cases(function, error, *parameters):
    """Each combination of the parameters, by its pytest ID, with a piece of the error that it must fail with."""
    return {f"{function}[{'-'.join(values)}]": error for values in itertools.product(*parameters)}


# The cases that must fail. docs/from-scikit-learn.md explains those that differ on purpose.
EXPECTED_FAILURES = {
    # They read which algorithm was chosen from a private attribute.
    **cases(
        "test_auto_algorithm", "AssertionError", ["X3-euclidean-None-kd_tree", "X4-seuclidean-metric_params4-ball_tree"]
    ),
    # They expect kd_tree to refuse distances that ours handles.
    **cases(
        "test_neighbors_metrics",
        "DID NOT RAISE",
        ["float64-42"],
        ["braycurtis", "canberra", "haversine", "mahalanobis", "minkowski", "seuclidean"],
    ),
    # They expect a tie to go to the higher row number.
    **cases("test_k_and_radius_neighbors_duplicates", "AssertionError", ["auto", "brute", "kd_tree", "ball_tree"]),
    # They give Mahalanobis a matrix under which squared distances can be negative.
    "test_kneighbors_brute_backend[float64-42-mahalanobis]": "positive semi-definite",
    "test_radius_neighbors_brute_backend[float64-42-mahalanobis]": "positive semi-definite",
}


def test_scikit_learns_tests_fail_only_where_expected(tmp_path):
    home = Path(sklearn.__file__).parent
    files = [
        str(home / f"neighbors/tests/test_{name}.py") for name in ("neighbors", "graph", "neighbors_pipeline", "lof")
    ]
    files.append(str(home / "impute/tests/test_knn.py"))
    command = [sys.executable, "-m", "pytest", "-q", "-rfE", "--tb=no", "-p", "swap_in", "-p", "no:cacheprovider"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent), "COLUMNS": "1000"}  # so errors are not cut
    output = subprocess.run([*command, *files], cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    assert int(re.findall(r"(\d+) passed", output)[-1]) > 630
    failures = dict(re.findall(r"^(?:FAILED|ERROR) \S*?::(\S+)(.*)", output, re.MULTILINE))
    assert set(failures) == set(EXPECTED_FAILURES)
    assert {case: error for case, error in failures.items() if EXPECTED_FAILURES[case] not in error} == {}
