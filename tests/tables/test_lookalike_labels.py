"""Ordinary columns that look a little like totals, contact details or postcodes, and the other way round."""

import numpy as np
import polars as pl
import pytest

from nearkin import read_table
from nearkin.tables.infer import infer_table
from nearkin.tables.raw import RawBatch, ReadOptions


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
