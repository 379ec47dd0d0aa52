"""What a user's type checker makes of nearkin."""

import re
import subprocess
import sys

# A line that ends in `# error` must be rejected, and no other.
PROGRAM = """
from typing import assert_type

import numpy as np
import polars as pl
from numpy.typing import NDArray

import nearkin
from nearkin import KNeighborsClassifier, NearestNeighbors
from nearkin import KNeighborsClasifier  # error
from nearkin.names import guess_gender

X, y = np.ones((5, 2)), [0, 1, 0, 1, 0]
nearkin.NearestNeighbours()  # error
KNeighborsClassifier(weights="distanse")  # error
KNeighborsClassifier(algorithm="kdtree")  # error
KNeighborsClassifier(metric="cosin")  # error
nearkin.TableClassifier(scaling="ranks")  # error
nearkin.read_table("customers.csv", date_order="ymd")  # error
nearkin.evaluate("customers.csv", "bought", cv="kfolds")  # error
nearkin.evaluate("customers.csv", "bought", scalling="rank")  # error

model = KNeighborsClassifier(3, weights="distance", metric="cosine", class_weight={0: 2}).fit(X, y)
assert_type(model, KNeighborsClassifier)
assert_type(model.kneighbors(X), tuple[NDArray[np.float64], NDArray[np.int64]])
assert_type(model.kneighbors([[0.0, 1.0]], return_distance=False), NDArray[np.int64])
model.predict_proba(pl.DataFrame(X))[:, 1].mean()
KNeighborsClassifier(weights=lambda distances: 1 / distances, metric=lambda a, b: float(abs(a - b).sum()))
NearestNeighbors().fit(nearkin.KDTree(X)).radius_neighbors(X, 0.5)[1]
nearkin.TableClassifier(types={"zip": "category"}).fit(pl.DataFrame(X), pl.Series(y)).explain({"a": [1]})[0].score
nearkin.KNeighborsClassifierCV(range(1, 9), weights=["uniform", "gaussian"], cv="loo").fit(X, y).best_score_

result = nearkin.evaluate("customers.csv", "bought", cv=["kfold", "loo"], scaling="robust").to_dict()
assert_type(result["results"][0]["model"], str)
result["reslts"]  # error
assert_type(guess_gender("Maria")["probability"], float)
assert_type(guess_gender(["Maria"])[0]["count"], int)
"""


def test_mistakes_are_rejected_and_results_are_known(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "program.py"], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    rejected = {int(number) for number in re.findall(r"^program.py:(\d+): error", checked, re.MULTILINE)}
    expected = {number for number, line in enumerate(PROGRAM.split("\n"), 1) if line.endswith("# error")}
    assert rejected == expected, checked
