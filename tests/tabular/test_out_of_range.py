"""Which rows a table model calls unlike its training rows."""

import numpy as np
import polars as pl
import pytest

from nearkin import TableClassifier, TableRegressor


@pytest.mark.parametrize("estimator", [TableClassifier, TableRegressor])
@pytest.mark.parametrize("values", [["Y", "N"], ["Bern", "Basel", "Chur", None], [1, 2, 3]])
def test_no_training_row_is_out_of_range(rng, estimator, values):
    codes = rng.integers(len(values), size=600)
    X = pl.DataFrame({"kind": [values[code] for code in codes]})
    y = (rng.random(600) < np.where(codes == 0, 0.6, 0.1)).astype(int)
    model = estimator().fit(X, y)
    assert set(model.out_of_range(X)) == {""}
    if "Y" in values:
        assert model.out_of_range({"kind": ["yes", "no", "maybe"]}).tolist() == ["", "", "kind"]


@pytest.mark.parametrize("other", [[1, 2, 3], ["Bern", "Basel", "Chur"]])
def test_a_row_of_blanks_is_out_of_range(rng, other):
    X = pl.DataFrame({"age": rng.integers(18, 80, 300), "other": other * 100})
    model = TableClassifier(learn=False).fit(X, rng.random(300) < X["age"].to_numpy() / 100)
    queries = {"age": [X["age"][0], None], "other": [other[0], None]}
    assert model.out_of_range(queries).tolist() == ["", "age; other"]
