"""Table models score dicts as they do frames, and bear what SHAP does to a model."""

import copy
import datetime
import decimal
import functools
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from stored_models import customers

import nearkin
from nearkin.estimators import table_base
from nearkin.runtime.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.LeakWarning")

TABLE, AMOUNT = customers(150)
TABLE = TABLE.with_columns(
    pl.col("joined").dt.strftime("%d/%m/%Y"),
    spend=pl.Series([f"£{value:,.2f}" for value in np.random.default_rng(1).lognormal(7, 1, 150)]),
    postcode=pl.Series([f"{['SW', 'M', 'LS'][row % 3]}{1 + row % 4} {row % 9}AB" for row in range(150)]),
)
ROW = TABLE.row(0, named=True) | {"joined": "03/02/2021"}
DAY = {"as_of": "2023-01-01"}


@functools.cache
def fitted(kind):
    y = {"TableRegressor": AMOUNT}.get(kind, np.where(np.median(AMOUNT) < AMOUNT, "yes", "no"))
    treatment = [np.arange(150) % 2] if kind == "TableUplift" else []
    return getattr(nearkin, kind)(learn=False, types={"note": "text"}).fit(TABLE, y, *treatment)


@pytest.fixture(params=["TableClassifier", "TableRegressor", "TableUplift"])
def model(request):
    return fitted(request.param)


def test_dicts_score_as_in_a_frame_without_the_full_parser(model, monkeypatch):
    expected, records = model(TABLE, **DAY), TABLE.to_dicts()
    explained = model.explain(TABLE[:1], **DAY)
    assert_array_equal(model(records, **DAY), expected)
    assert_array_equal(model(TABLE.to_dict(as_series=False), **DAY), expected)
    monkeypatch.delattr(table_base, "read_as")
    assert_array_equal([model(record, **DAY).item() for record in records[:40]], expected[:40])
    assert_array_equal(model(records[:40], **DAY), expected[:40])
    assert model.explain(records[0], **DAY) == explained
    for frame in TABLE, TABLE.to_pandas():
        assert_array_equal([model(frame[row : row + 1], **DAY).item() for row in range(40)], expected[:40])


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("income", [None, np.nan, "", "n/a", pd.NA, np.float32("nan")]),
        ("income", [20000, 2e4, "20000", " 20000 ", np.int32(20000), "$20,000.00"]),
        ("joined", [None, np.nan, "", pd.NaT, np.datetime64("NaT")]),
        ("joined", ["03/02/2021", "2021-02-03", "3 Feb 2021", datetime.date(2021, 2, 3), np.datetime64("2021-02-03")]),
        ("joined", [datetime.datetime(2021, 2, 3, 18), pd.Timestamp("2021-02-03 18:00"), "2021-02-03T19:00+01:00"]),
        ("joined", [datetime.date(2021, 2, 3), 20210203]),
        ("region", ["Zürich", " ZÜRICH "]),
        ("note", [None, "", np.nan]),
        ("extra", [1, ["a", 2], {"b": None}, object(), b"bytes"]),
    ],
)
def test_every_spelling_of_a_cell_scores_alike_alone_and_together(name, spellings):
    model, records = fitted("TableRegressor"), [ROW | {name: cell} for cell in spellings]
    expected = model.predict(pd.DataFrame(records[:1]), **DAY).item()
    assert {model.predict(record, **DAY).item() for record in records} == {expected}
    assert set(model.predict(records, **DAY)) == {expected}


@pytest.mark.parametrize("other", ["", "2", "2,5", pd.NA, decimal.Decimal("2.125")], ids=repr)
def test_a_float_keeps_its_value_beside_other_cells_under_a_decimal_comma(other):
    table = {"price": ["1,1", "1,2", "2,1", "2,5", "1.100,5", "1.200,5"]}
    model = nearkin.TableRegressor(n_neighbors=1, learn=False).fit(table, [1, 2, 3, 4, 50, 60])
    records = [{"price": cell} for cell in (1.125, other, -0.5)]
    assert model.predict(records).tolist() == [model.predict(record).item() for record in records]
    assert model.predict(records)[0] == model.predict({"price": "1,125"}).item() != model.predict({"price": 1125})


def test_a_uuid_is_its_text():
    shops = [uuid.uuid5(uuid.NAMESPACE_OID, name) for name in "ab" * 10]
    model = nearkin.TableClassifier(learn=False, types={"shop": "category"})
    model.fit({"shop": list(map(str, shops))}, [0, 1] * 10)
    assert model.predict([{"shop": shop} for shop in shops[:2]]).tolist() == [0, 1]


def test_a_date_does_not_cost_the_next_row_its_time():
    model = fitted("TableRegressor")
    records = [ROW | {"joined": cell} for cell in (datetime.date(2021, 2, 3), datetime.datetime(2021, 2, 3, 18))]
    assert model.predict(records, **DAY).tolist() == [model.predict(record, **DAY).item() for record in records]


def test_a_key_that_some_rows_lack_is_blank():
    model, without = fitted("TableRegressor"), {name: cell for name, cell in ROW.items() if name != "income"}
    assert_array_equal(model.predict([without, ROW], **DAY), model.predict([ROW | {"income": None}, ROW], **DAY))
    with pytest.raises(InputError, match="lacks: income"):
        model.predict(without, **DAY)


@pytest.mark.parametrize(
    ("change", "as_of"),
    [
        ({"income": "plenty"}, "2023-01-01"),
        ({"income": np.inf}, "2023-01-01"),
        ({"spend": "1.200,50"}, "2023-01-01"),
        ({"joined": "02/13/2021"}, "2023-01-01"),
        ({"INCOME": 1}, "2023-01-01"),
        ({}, "2019-01-01"),
        ({}, None),
    ],
)
def test_the_errors_are_those_of_a_frame(change, as_of):
    messages = set()
    for rows in ROW | change, [ROW | change], pl.DataFrame([ROW | change]):
        with pytest.raises(InputError) as caught:
            fitted("TableRegressor").predict(rows, as_of=as_of)
        messages.add(str(caught.value))
    assert len(messages) == 1


@pytest.mark.parametrize(
    ("rows", "message"), [(ROW | {"income": [1, 2]}, "one cell for every key"), ([ROW, 7], "Row 2")]
)
def test_malformed_dicts(rows, message):
    with pytest.raises(InputError, match=message):
        fitted("TableRegressor").predict(rows, **DAY)


def test_fitting_on_dicts():
    records = [{"age": age} for age in (21, 25, 61, 66)]
    assert nearkin.TableRegressor().fit(records, [5, 7, 40, 44]).column_types_ == {"age": "number"}


def test_as_in_shaps_kernel_explainer(model):
    """It copies the method's estimator, clears its column names, and passes an array of objects."""
    method = copy.deepcopy(model.predict)
    method.__self__.feature_names_in_ = None
    assert_array_equal(method(TABLE.to_pandas().to_numpy(), **DAY), model.predict(TABLE, **DAY))


def test_as_in_shaps_explainer():
    """It calls the model itself, on a frame in which codes and flags have become floats."""
    frame = pd.DataFrame({"shop": np.arange(150) % 7, "member": AMOUNT > 35, "income": TABLE["income"].to_numpy()})
    model = nearkin.TableClassifier(learn=False, types={"shop": "category", "member": "category"}, positive=0)
    model.fit(frame, 1 * (AMOUNT > 36))
    assert_array_equal(model(frame.astype(float)), model.predict_proba(frame)[:, 0])
    model.set_params(positive=None).fit(frame, np.arange(150) % 3)
    assert_array_equal(model(frame), model.predict_proba(frame))


def test_a_tool_that_drops_the_names_of_columns_is_refused(model):
    with pytest.raises(ValueError, match="keep_index=True"):
        model(TABLE.to_pandas().to_numpy(), **DAY)
    unnamed = nearkin.TableRegressor(learn=False).fit(AMOUNT[:, None], AMOUNT)
    assert_array_equal(unnamed(AMOUNT[:, None]), unnamed.predict(AMOUNT[:, None]))


@pytest.mark.parametrize("dtype", ["float32", "float64", "Float64", "float32[pyarrow]", "category", "object"])
def test_a_frame_of_one_row_is_read_as_in_a_longer_one(dtype):
    frame = pd.DataFrame({"size": np.arange(150) % 7 + 0.1, "member": AMOUNT > 35}).astype({"size": dtype})
    model = nearkin.TableRegressor(learn=False, types={"size": "category"}).fit(frame, AMOUNT)
    for table in frame, pl.from_pandas(frame):
        assert_array_equal([model(table[row : row + 1]).item() for row in range(7)], model(table[:7]))


def test_a_year_after_9999_is_scored_as_a_date_and_refused_as_a_number():
    far = pd.DataFrame({"seen": np.array(["12024-01-31"] * 2, "datetime64[s]")})
    model = nearkin.TableRegressor(learn=False).fit({"seen": np.arange(19_000, 19_150).astype("M8[D]")}, AMOUNT)
    assert model(far[:1], **DAY).item() == model(far, **DAY)[0]
    with pytest.raises(InputError, match="12024-01-31"):
        model.fit({"seen": AMOUNT}, AMOUNT).predict(far)


def test_categories_that_are_moments_with_an_offset():
    moments = pd.DataFrame({"seen": pd.to_datetime(["2024-01-31 05:30+05:30", "2024-02-01 05:30+05:30"])})
    seen = nearkin.read_table(moments.astype("category"), types={"seen": "date"})["seen"]
    assert seen.cast(pl.Date).cast(pl.String).to_list() == ["2024-01-31", "2024-02-01"]
