"""Numbering the customers of a log, by the rules of `tables/ids.py` and `tables/placeholders.py`."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note
from nearkin.runtime.types import BoolArray, IntArray
from nearkin.tables.conventions import sample_step
from nearkin.tables.ids import ROUNDED_ID, WITH_ZERO_DECIMALS, case_tells_apart, id_keys, note_padding
from nearkin.tables.placeholders import MIN_BUSY_ROWS, UsualIds, are_suspects, extremes, judge, without_words
from nearkin.tables.raw import RawBatch
from nearkin.tables.spelling import trim

# A shop's account for its guests, if the other IDs have another form. Among three-letter codes, POS is a customer.
SHARED_ACCOUNT = (
    r"(?i)^(?:guest|gast|walk.?in|cash|anon(?:ymous)?|pos|till|counter|kasse)"
    r"[\W_]*\d*$"
)
VARYING_PART = r"^.*@.*$|\d+"  # an ID's form is the rest of it
MIN_IDS_OF_FORM = 3
MIN_SHARE_IN_FORM = 0.75  # of the IDs; names and random codes have no usual form
BUSY_RATIO = 2  # to the mean number of lines
MAX_LISTED_IDS = 10


def read_spellings(distinct: RawBatch) -> tuple[pl.Series, pl.Series]:
    """From a batch with each distinct cell in its one column: each tidied, and its key with its case, if it has one."""
    name = distinct.frame.columns[0]
    spellings = trim(distinct.column(name)).alias("id")
    keys = id_keys(spellings, keep_case=True, keep_zeros=True)
    if (is_rounded := keys.str.contains(ROUNDED_ID)).any():
        problem = "is an ID that has lost its last digits. Export the log again, with the IDs as text."
        raise distinct.cell_error(name, is_rounded.arg_true()[0], problem)
    return spellings.str.replace(WITH_ZERO_DECIMALS, "$1"), without_words(keys)


@dataclass(frozen=True)
class CustomerIds:
    """The distinct spellings of a log's IDs. Customers are numbered in the order of their IDs, with gaps."""

    spellings: pl.Series
    customers: np.ndarray  # for each spelling, its customer's number, or -1 for a guest

    @classmethod
    def of(cls, name: str, spellings: pl.Series, keys: pl.Series, n_lines: IntArray) -> Self:
        """From `read_spellings`, and each one's lines up to the as-of date. No later line has a say in who is who."""
        if not case_tells_apart(keys.filter(n_lines > 0)):
            keys = keys.str.to_lowercase()
        note_padding(name, keys)
        # Integers go by their value, so that 9 comes before 10. Other IDs come first, in the order of their text.
        by_text = keys.rank("dense").fill_null(0).to_numpy()
        by_number = keys.cast(pl.Int128, strict=False).rank("dense").fill_null(0).to_numpy().astype(np.int64)
        customers = pl.Series(by_number << 32 | by_text).rank("dense").to_numpy().astype(np.int32) - 1
        customers[keys.is_null().to_numpy() | _are_placeholders(keys, customers, n_lines)] = -1
        is_named = keys.str.contains(SHARED_ACCOUNT).fill_null(False).to_numpy()
        is_seen = (customers >= 0) & (n_lines > 0)
        is_busy = n_lines >= max(MIN_BUSY_ROWS, BUSY_RATIO * n_lines[is_seen].sum() / max(1, is_seen.sum()))
        odd = _of_unusual_form(keys, np.flatnonzero(is_seen & (is_named | is_busy)), is_seen)
        customers[np.isin(customers, customers[odd[is_named[odd]]])] = -1
        if len(doubtful := spellings.gather(odd[~is_named[odd]])):
            note(
                f"Counted as customers, though busy and unlike the other IDs: {some_of(doubtful)}. Leave out any that "
                f"guests share, as in {option('skip', {name: doubtful[0]})}."
            )
        return cls(spellings, customers)

    def labels(self, customers: np.ndarray, n_lines: IntArray) -> pl.Series:
        """Each of these customers' spelling that has the most of these lines; of several, the first when sorted."""
        order = np.lexsort((self.spellings.rank("dense").to_numpy(), -n_lines, self.customers))
        return self.spellings.gather(order[self.customers[order].searchsorted(customers)])


def some_of(ids: pl.Series) -> str:
    """The first few IDs, for a message, and how many others there are."""
    ids = ids.unique().sort()
    others = f", and {len(ids) - MAX_LISTED_IDS:,} more" if len(ids) > MAX_LISTED_IDS else ""
    return ", ".join(map(repr, ids.head(MAX_LISTED_IDS))) + others


def _of_unusual_form(keys: pl.Series, rows: IntArray, is_seen: BoolArray) -> IntArray:
    """Those of these `rows` whose key is unlike most that are seen, as KIOSK is among C001, C002 and so on."""
    seen = np.flatnonzero(is_seen)
    sample = keys.gather(seen[:: sample_step(len(seen))])
    sampled_forms, forms = (ids.str.replace_all(VARYING_PART, "0") for ids in (sample, keys.gather(rows)))
    usual = sampled_forms.to_frame().filter(pl.len().over(pl.first()) >= MIN_IDS_OF_FORM).to_series()
    if len(usual) < MIN_SHARE_IN_FORM * len(sample):
        return rows[:0]
    return rows[~forms.is_in(usual.implode()).to_numpy()]


def _are_placeholders(keys: pl.Series, customers: np.ndarray, n_lines: IntArray) -> BoolArray:
    lines = np.bincount(customers, n_lines).astype(np.int64)
    is_seen, is_suspect = (n_lines > 0) & keys.is_not_null().to_numpy(), are_suspects(keys).to_numpy()
    rows = np.flatnonzero(is_seen & is_suspect)
    suspects = dict(zip(keys.gather(rows), lines[customers[rows]].tolist(), strict=True))
    if not suspects:
        return np.zeros(len(keys), bool)
    is_usual = is_seen & ~is_suspect
    usual = lines[np.unique(customers[is_usual])]
    found = judge(suspects, UsualIds(extremes(keys.filter(is_usual)), len(usual), int(usual.max(initial=0))))
    return keys.is_in(found.sure + found.likely).fill_null(False).to_numpy()
