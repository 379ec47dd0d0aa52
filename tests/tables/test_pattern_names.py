"""Names that polars would take for patterns are names like any other."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import nearkin
from nearkin.tables.io.output import writer_for

ROWS = range(60)
COLUMNS = {
    "number": [f"{row % 7},{row % 3}5" for row in ROWS],
    "date": [f"{row % 28 + 1}/01/2024" for row in ROWS],
    "category": ["=x" if row % 3 else "y" for row in ROWS],
    "text": [f"asked about order {row % 20}" for row in ROWS],
}
X = np.random.default_rng(0).normal(size=len(ROWS))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_files_are_written_and_read(tmp_path, suffix):
    names = ["^a$", "*", "a", "^.*$", "^($"]
    plain = pl.DataFrame({**COLUMNS, "x": X})
    for stem, frame in ("plain", plain), ("odd", plain.rename(dict(zip(plain.columns, names, strict=True)))):
        writer_for(tmp_path / f"{stem}{suffix}")([frame])
    table = nearkin.read_table(tmp_path / f"odd{suffix}")
    assert (table.columns, table.rows()) == (names, nearkin.read_table(tmp_path / f"plain{suffix}").rows())


@pytest.mark.parametrize("name", ["^a$", "*"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_models_give_the_same_answers(name, kind):
    def answers(name):
        frame = pl.DataFrame({name: COLUMNS[kind], "a": X})
        model = nearkin.TableClassifier(3, learn=False, score_coordinate=False).fit(frame, pl.Series(name, X > 0))
        assert name in model.column_types_ and str(model.explain(frame)[0])
        return model.predict_proba(frame)

    assert_array_equal(answers(name), answers("A1"))
