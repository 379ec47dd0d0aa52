from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import nearkin
from nearkin.tables.infer import infer_table
from nearkin.tables.parse import read_as
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tabular.dataset import read_dataset
from nearkin.tabular.encoders.postcode import fit_postcodes, with_areas
from nearkin.tabular.sample import draw_sample

N = 3000


def british(rng):
    parts = rng.choice(["S", "SW", "N", "NE"], N), rng.integers(1, 13, N), rng.integers(0, 9, N)
    units = rng.choice(["AB", "JX", "LN", "ZZ"], N)
    return np.array(["{}{} {}{}".format(*cell) for cell in zip(*parts, units, strict=True)])


def sample_of(cells, outcomes):
    data = read_dataset({"postcode": cells, "y": outcomes}, "y", ReadOptions())
    return draw_sample(data.table, data.target, None, seed=0)


def areas_of(sample, cells):
    column = sample.table.columns["postcode"]
    table = read_as(RawBatch(pl.DataFrame({"postcode": cells})), [column.type], ReadOptions())
    return with_areas(table, [fit_postcodes(column, sample, True).encoder]).columns["postcode"].series().to_list()


@pytest.mark.parametrize(
    ("names", "cells", "is_postcode"),
    [
        ("Postcode|col3", ["SW1A 1AA", "m11ae", "EH12  9DN"], True),
        ("Postal Code|col3", ["K1A 0B1", "m5v-3l9"], True),
        ("zip|col3", ["02134-1234", "90210"], True),
        ("ZIP Code|billingZip|zip5|PLZ|Code postal|Código Postal|postnummer", [2134, 90210, 10001], True),
        ("postcode", ["1234 AB", "5611ZX", "unknown"], True),
        ("col3|zip_income|income_by_zip|market cap|postal_charge", [2134, 90210, 10001], False),
        ("zip_code", ["Urban", "Rural"], False),
        ("zip2|cp", [0, 1], False),
        ("seat", ["A12", "B7"], False),
    ],
)
def test_what_is_a_postcode(names, cells, is_postcode):
    for name in names.split("|"):
        [column_type] = infer_table(RawBatch(pl.DataFrame({name: cells * 10})), ReadOptions()).types
        assert bool(column_type.style.postcode) == is_postcode, name


def test_areas_are_small_only_where_the_outcomes_differ(rng):
    cells = british(rng)
    outcomes = rng.normal(size=N) + np.char.startswith(cells, "N") + 2 * np.char.startswith(cells, "SW1 ")
    queries = ["sw19ab", "SW12 1AB", "SW 1 1AB", "SW99 1AB", "S1 1AB", "NE1", "G1 1AB", "ask", None]
    expected = ["SW1", "SW12", "SW1", "SW", "S", "NE", "G", "other", None]
    assert areas_of(sample_of(cells, outcomes), queries) == expected


def test_zip_codes_in_any_form(rng):
    codes = rng.choice([21, 22, 100, 101, 902], N) * 100 + rng.integers(0, 100, N)
    sample = sample_of(codes, rng.normal(size=N) + (codes // 100 == 21))
    forms = ["02134", "2134", "2134.0", "02134-1234", "021341234", "21341234", " 02134 1234"]
    assert areas_of(sample, [*forms, "90210"]) == ["021xx"] * len(forms) + ["9xxxx"]


def test_a_local_firms_codes_are_told_apart_without_outcomes(rng):
    sample = sample_of(94100 + rng.integers(0, 8, N), rng.normal(size=N))
    assert fit_postcodes(sample.table.columns["postcode"], sample, False).encoded.coordinates.shape[1] == 8


def test_canadian_areas(rng):
    cells = rng.choice(["K1A 0B1", "K1B 2C3", "M5V 3L9", "M4C 1A1", "V6B 4Y8"], N)
    sample = sample_of(cells, rng.normal(size=N) + (cells == "K1A 0B1"))
    assert areas_of(sample, ["k1a9z9", "M5V 3L9"]) == ["K1A", "M"]


def test_a_rows_outcome_has_no_say_in_its_encoding(rng):
    cells = british(rng)
    sample = sample_of(cells, rng.normal(size=N) + 2 * np.char.startswith(cells, "SW1 "))
    column, held_out = sample.table.columns["postcode"], sample.folds == 0
    outcomes = sample.outcomes.copy()
    outcomes[held_out & column.series().str.starts_with("N2 ").to_numpy()] += 20  # enough to split N
    before, after = (fit_postcodes(column, one, True) for one in (sample, replace(sample, outcomes=outcomes)))
    assert len(after.encoder.keys) > len(before.encoder.keys)
    first, second = (fitted.encoded.coordinates[held_out] for fitted in (before, after))
    assert_array_equal(first[:, :-1], second[:, :-1])
    order = np.lexsort((second[:, -1], first[:, -1]))  # the ranks are among all rows, so only their order stays
    assert (np.diff(second[order, -1]) >= 0).all()


def test_a_model_keeps_only_areas(rng, tmp_path):
    cells = british(rng)
    chances = np.where(np.char.startswith(cells, "SW1 "), 0.9, 0.1)
    table = pl.DataFrame({"col3": cells, "age": rng.integers(18, 80, N)})
    nearkin.save(nearkin.TableClassifier().fit(table, rng.random(N) < chances), tmp_path / "model")
    stored = (tmp_path / "model").read_bytes().upper().replace(b"\t", b"").replace(b" ", b"")
    assert not any(cell.replace(" ", "").encode() in stored for cell in cells[:300])

    model = nearkin.load(tmp_path / "model")
    queries = {"col3": ["sw1 9qq", "SW2 9QQ", "SW77 9QQ", "G1 1AB"], "age": [40] * 4}
    assert model.predict(queries).tolist() == [True, False, False, False]
    assert [one.out_of_range for one in model.explain(queries)] == ["", "", "", "col3"]
