"""Ordinary columns that look a little like totals, contact details or postcodes, and the other way round."""

import numpy as np
import polars as pl
import pytest

from nearkin import TableClassifier, read_table, save
from nearkin.tables.infer import infer_table
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tabular.target import read_target


@pytest.mark.parametrize("levels", [["Good", "Average", "Poor"], ["Above average", "High"], ["Total loss", "Minor"]])
@pytest.mark.parametrize("blanks", [0, 0.4])
@pytest.mark.parametrize("seed", range(4))
def test_a_category_named_like_a_subtotal_is_read(levels, blanks, seed, tmp_path):
    rng = np.random.default_rng(seed)
    numbers = {name: np.where(rng.random(300) < blanks, np.nan, rng.integers(1, 6, 300)) for name in "ab"}
    table = pl.DataFrame(
        {"rating": rng.choice(levels, 300), **numbers, "y": rng.integers(2, size=300)}, nan_to_null=True
    )
    table.write_csv(tmp_path / "table.csv", float_precision=0)
    assert read_table(tmp_path / "table.csv")["rating"].equals(table["rating"])


def column_type(heading, cells):
    return infer_table(RawBatch(pl.DataFrame({heading: cells})), ReadOptions()).types[0]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("Address (Business)", "{} Mill Street"),
        ("Shipping Destination", "{} Mill Street"),
        ("City State Zip", "Lake Mary, FL 32{}"),
        ("Contact info", "zoe{0}@x.org / (415) 555-6{0}"),
        ("Buyer", "Zoe Ward (zoe{}@x.org)"),
        ("Phone", "(415) 555-6{} (Zoe Ward)"),
        ("Ship To", "Zoe Ward, {} Mill Street"),
    ],
)
def test_contact_details_among_other_words(heading, cell):
    assert column_type(heading, [cell.format(number) for number in range(100, 300)]).reason == "a contact detail"


@pytest.mark.parametrize(
    ("heading", "low", "high"), [("sessions_mobile", 1e6, 9e6), ("cap", 100, 9000), ("CP", 100, 4000)]
)
def test_amounts_stay_numbers(rng, heading, low, high):
    assert column_type(heading, rng.integers(low, high, 300)).kind == "number"


def test_five_digits_under_cap_are_postcodes(rng):
    assert column_type("CAP", rng.integers(10_000, 99_000, 300)).style.postcode


def test_names_in_other_scripts(rng):
    assert column_type("Name", ["".join(rng.choice(list("王李张刘伟芳娜敏"), 3)) for _ in range(300)]).kind == "ignored"


def with_check_digits(account):
    return f"DE{98 - int(f'{account}131400') % 97:02}{account}"


@pytest.mark.parametrize("with_id", [True, False])
def test_a_model_holds_no_bank_number_and_no_detail_from_a_note(rng, with_id, tmp_path):
    topics = rng.choice(["asked for the catalogue", "was late to pay again"], 200)
    table = {
        "ref": [with_check_digits(370400440532013000 + 7 * row) for row in range(200)],
        "order": [f"A{7 * row}" for row in range(200)],
        "Customer ID": [f"K{row:05}" for row in range(200)],
        "note": [
            f"{topic}, day {row}" + f", 07700900{row:03} zoe{row}@x.org" * (row % 4 == 0)
            for row, topic in enumerate(topics)
        ],
    }
    table = table if with_id else {name: table[name] for name in ("ref", "note")}
    save(TableClassifier(keep=["note"]).fit(table, topics), tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    assert not any(part in content for part in (b"3704004405", b"07700900", b"x.org", b"zoe4"))
    assert (b"K00007" in content) == with_id


def test_a_question_mark_in_a_target_is_a_blank():
    target, rows = read_target(RawBatch(pl.DataFrame({"y": ["Y", "?", "N", "N"]})), "y", ReadOptions(), None, None)
    assert target.classes.tolist() == ["N", "Y"] and rows.tolist() == [0, 2, 3]
