"""Numbering the customers of a log, by the rules of `tables/ids.py` and `tables/placeholders.py`."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin.runtime.types import BoolArray, IntArray
from nearkin.tables.ids import ROUNDED_ID, WITH_ZERO_DECIMALS, case_tells_apart, id_keys, note_padding
from nearkin.tables.placeholders import UsualIds, are_suspects, extremes, judge, without_words
from nearkin.tables.raw import RawBatch
from nearkin.tables.spelling import trim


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
        return cls(spellings, customers)

    def labels(self, customers: np.ndarray, n_lines: IntArray) -> pl.Series:
        """Each of these customers' spelling that has the most of these lines; of several, the first when sorted."""
        order = np.lexsort((self.spellings.rank("dense").to_numpy(), -n_lines, self.customers))
        return self.spellings.gather(order[self.customers[order].searchsorted(customers)])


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
