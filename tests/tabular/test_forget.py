"""Forgetting customers: nothing of theirs stays in the file, and the model goes on working."""

import datetime
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin import TableClassifier, TableRegressor, TableUplift
from nearkin.estimators.state import get_table_model
from nearkin.report.model_description import describe_model
from nearkin.runtime.errors import InputError
from nearkin.tabular.traces import cleared_residuals

N_ROWS = 400
THEIR_ROWS = [7, 150]
THEIR_ID = "QX-90417"
INCOME, DEBT, AMOUNT = 9_876_543.21, -54_321.125, 87_654.321
BORN = datetime.date(1949, 9, 3)
WORDS = [THEIR_ID, "zanzibar", "xylophonist", "quixotic", "ze\t"]


def campaign():
    """A table in which one customer, with two rows, is alone in every column that can hold such a value."""
    rng = np.random.default_rng(0)
    words = ["wants", "refund", "now", "many", "thanks", "again", "late", "parcel"]
    columns = {
        "customer_id": [f"C{row:04}" for row in range(N_ROWS)],
        "income": rng.lognormal(10, 0.5, N_ROWS).tolist(),
        "balance": rng.normal(size=N_ROWS).tolist(),
        "region": rng.choice(["North", "South", "West"], N_ROWS).tolist(),
        "postcode": [f"{area}{rng.integers(1, 9)} {rng.integers(9)}AB" for area in rng.choice(["SW", "M"], N_ROWS)],
        "born": [datetime.date(1950, 1, 1) + datetime.timedelta(int(day)) for day in rng.integers(15000, size=N_ROWS)],
        "ordered": [datetime.date(2025, 1, 1) + datetime.timedelta(int(day)) for day in rng.integers(200, size=N_ROWS)],
        "note": [" ".join(rng.choice(words, 4)) for _ in range(N_ROWS)],
    }
    amount = 20 + 4 * np.log(columns["income"]) + 3 * np.array(columns["balance"]) + rng.normal(size=N_ROWS)
    amount += 4 * np.equal(columns["region"], "West") + 4 * np.array(["thanks" in note for note in columns["note"]])
    amount += 4 * np.char.startswith(columns["postcode"], "M")
    own = {"customer_id": THEIR_ID, "income": INCOME, "balance": DEBT, "region": "Zanzibar", "born": BORN}
    for row, note in zip(THEIR_ROWS, ["quixotic xylophonist", "xylophonist wants quixotic parcel"], strict=True):
        for name, value in (own | {"note": note, "postcode": "ZE2 9XQ"}).items():
            columns[name][row] = value
    amount[THEIR_ROWS] = AMOUNT
    return pl.DataFrame(columns), amount


TABLE, AMOUNTS = campaign()
OTHERS = TABLE.filter(pl.col("customer_id") != THEIR_ID)
IS_BIG = np.median(AMOUNTS) < AMOUNTS
TREATED = np.arange(N_ROWS) % 2
MODELS = {
    "classes": lambda: TableClassifier().fit(TABLE, IS_BIG),
    "amounts": lambda: TableRegressor().fit(TABLE, AMOUNTS),
    "two parts, weighted": lambda: TableRegressor().fit(TABLE, AMOUNTS * IS_BIG, sample_weight=1 + TREATED),
    "every column": lambda: TableRegressor(learn=False).fit(TABLE, AMOUNTS),
    "minmax": lambda: TableClassifier(scaling="minmax", learn=False).fit(TABLE, IS_BIG),
    "pca": lambda: TableClassifier(pca=4, learn=False).fit(TABLE, IS_BIG),
    "uplift": lambda: TableUplift(learn=False).fit(TABLE, AMOUNTS + 5 * TREATED * IS_BIG, TREATED),
}


def saved_bytes(model, folder):
    nearkin.save(model, folder / "model.nearkin")
    return (folder / "model.nearkin").read_bytes()


def traces_in(content, model):
    age = (BORN - model.as_of_).days
    forms = {word: [word.encode(), word.lower().encode(), word.title().encode()] for word in WORDS}
    for number in INCOME, DEBT, AMOUNT, float(age):
        forms[number] = [repr(number).encode(), np.float64(number).tobytes(), np.float32(number).tobytes()]
    forms["born"] = [np.int64(age).tobytes()]
    return {value for value, spellings in forms.items() if any(spelling in content for spelling in spellings)}


def scores(model, table):
    return model.predict_proba(table)[:, 1] if isinstance(model, TableClassifier) else model.predict(table)


def check_works(model, table, gone_rows):
    assert np.isfinite(model.predict_proba(table) if hasattr(model, "classes_") else model.predict(table)).all()
    assert len(model.out_of_range(table)) == len(table)
    assert not np.isin(model.kneighbors(table, model.n_samples_fit_)[1], gone_rows).any()
    for explanation in model.explain(table[gone_rows[:2]], as_of=model.as_of_):
        assert str(explanation)
        assert not {voter["row"] - 1 for voter in explanation.neighbours} & set(gone_rows)
    assert describe_model(model._model, None)


@pytest.mark.parametrize("kind", MODELS)
def test_no_byte_of_theirs_stays_and_other_scores_barely_move(kind, tmp_path):
    model = MODELS[kind]()
    before = scores(model, OTHERS)
    assert traces_in(saved_bytes(model, tmp_path), model) >= {THEIR_ID, "born"}

    result = model.forget([THEIR_ID, "nobody"])
    assert (result.n_customers, result.n_rows, result.not_found) == (1, 2, ["nobody"])
    assert traces_in(saved_bytes(model, tmp_path), model) == set()
    assert traces_in(pickle.dumps(model), model) == set()
    loaded = nearkin.load(tmp_path / "model.nearkin")
    assert loaded.n_samples_fit_ == N_ROWS - 2
    check_works(loaded, TABLE, THEIR_ROWS)
    after = scores(loaded, OTHERS)
    np.testing.assert_array_equal(after, scores(model, OTHERS))
    assert np.abs(after - before).mean() < 0.03 * before.std()


def test_their_residual_goes_and_intervals_still_hold():
    model = MODELS["amounts"]()
    before = get_table_model(model).validation.scaled_residuals
    model.forget(THEIR_ID)
    after = get_table_model(model).validation.scaled_residuals
    assert after.max() < 100 < before.max()
    low, high = model.predict_interval(TABLE).T
    assert ((low <= AMOUNTS) & (high >= AMOUNTS)).mean() > 0.88


def test_copies_of_an_extreme_residual_go_too():
    assert cleared_residuals(np.array([-1, 0, 0, 0.999, 50, 50]), np.array([48.0])).tolist() == [-1, 0, 0, 1, 1, 1]


def test_a_condensed_model_may_lack_an_id(tmp_path):
    model = TableClassifier(max_rows=80).fit(TABLE, IS_BIG)
    held = get_table_model(model).row_numbers[:3].tolist()
    absent = sorted(set(range(10, 99)) - set(get_table_model(model).row_numbers))[0]
    result = model.forget(TABLE["customer_id"][[*held, absent]])
    assert result.not_found == [TABLE["customer_id"][absent]]
    assert "condensed" in str(result)
    assert not any(name.encode() in saved_bytes(model, tmp_path) for name in TABLE["customer_id"][[*held, absent]])
    check_works(nearkin.load(tmp_path / "model.nearkin"), TABLE, held)


@pytest.mark.parametrize("name", ["table", "table_regressor", "table_of_two_classes", "table_of_three_classes"])
def test_files_of_format_1(name, tmp_path):
    model = nearkin.load(Path(__file__).parents[1] / "storage" / "version-1" / f"{name}.nearkin", mmap=True)
    stored = get_table_model(model)
    table = pl.DataFrame([column.series() for column in stored.rows.columns.values()])
    ids = stored.rows.identifiers[0].series()[:5]
    assert model.forget(ids).n_rows == 5
    assert str(ids[0]).encode() not in saved_bytes(model, tmp_path)
    check_works(nearkin.load(tmp_path / "model.nearkin"), table, stored.original_row_numbers(np.arange(5)).tolist())


@pytest.mark.parametrize("name", ["table_regressor", "table_of_three_classes"])
def test_the_id_of_a_row_that_was_left_out_goes_too(name, tmp_path):
    model = nearkin.load(Path(__file__).parents[1] / "storage" / "version-1" / f"{name}.nearkin")
    column = get_table_model(model).rows.identifiers[0]
    left_out = min(set(column.labels) - set(column.series()))
    result = model.forget(left_out)
    assert (result.n_customers, result.n_rows) == (1, 0)
    assert left_out.encode() not in saved_bytes(model, tmp_path)


@pytest.mark.parametrize("kind", ["classes", "two parts, weighted", "uplift"])
def test_k_is_lowered_as_customers_go(kind, tmp_path):
    model = MODELS[kind]()
    for first, last in (200, N_ROWS), (8, 200):
        model.forget(TABLE["customer_id"][first:last])
    assert model.n_neighbors_ <= model.n_samples_fit_ == 7
    saved_bytes(model, tmp_path)
    loaded = nearkin.load(tmp_path / "model.nearkin")
    assert np.isfinite(scores(loaded, TABLE)).all()
    check_works(loaded, TABLE, list(range(7, N_ROWS)))


def small(ids):
    table = pl.DataFrame({"customer_id": ids, "age": range(len(ids))})
    return TableClassifier(learn=False, score_coordinate=False).fit(table, np.arange(len(ids)) % 2)


def test_a_removal_that_leaves_too_few_changes_nothing():
    model = small(list("abcdef"))
    for ids, cause in ("abcde", "too few rows to predict from: 1 of 6"), ("ace", "too few rows of class 0"):
        with pytest.raises(InputError, match=cause):
            model.forget(list(ids))
    assert model.n_samples_fit_ == 6


def test_a_model_without_ids_is_refused():
    table = {"email": [f"p{row}@example.com" for row in range(30)], "age": list(range(30))}
    with pytest.raises(InputError, match=r"no ID column.*Contact details \('email'\) are never stored"):
        TableRegressor().fit(table, range(30)).forget(["p1@example.com"])


@pytest.mark.parametrize(
    ("held", "given", "left"),
    [
        (["007", "008"], 7, ["008"]),
        (["007", "008"], [7.0, None], ["008"]),
        ([7, 8], {" 007.0 "}, [8]),
        (["ab-1", "AB-1", "ab-2"], "Ab-1 ", ["ab-2"]),
        (["007", "7"], "7", ["007"]),
    ],
)
def test_ids_match_however_they_were_typed(held, given, left):
    others = [kind(number) for kind in [type(held[0])] for number in range(100, 110)]
    model = small(held + others)
    assert model.forget(given).n_customers == 1
    assert get_table_model(model).rows.identifiers[0].series().to_list() == left + others


def test_ids_that_tell_customers_apart_are_not_guessed_at():
    with pytest.raises(InputError, match="'07' may be '007' or '7'"):
        small(["007", "7", "8", "9"]).forget("07")
    model = small(["1aB", "1aBc", "1abC", "2aB", "3aB", "4aB"])
    result = model.forget(["1aBc", "2AB", "3Ab"])
    assert (result.n_rows, result.not_found, result.passed_over) == (2, ["3Ab"], ["1abC", "3aB"])
