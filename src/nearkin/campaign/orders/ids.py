"""Which spellings of an ID are one customer, and which IDs stand for no customer at all."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin.runtime.progress import note
from nearkin.runtime.types import BoolArray, IntArray
from nearkin.tables.numbers import NUMBER_BLANKS
from nearkin.tables.raw import RawBatch
from nearkin.tables.spelling import BLANKS, WHOLE_NUMBER, narrow, trim, value_keys

GUEST = (
    r"(?i)^\W*(?:guest|gast|invit[ée]|anon(?:ym(?:ous|e)?)?|unknown|unbekannt|undefined|unregistered|unassigned|blank"
    r"|empty|none|null|n/a|deleted|redacted|walk[\W_]?in|cash|no[\W_]?(?:id|customer|account|e-?mail)|not[\W_]set|x{3,})?"
    r"(?:[\W_]?(?:customer|user|checkout|order|sale))?\W*$|^-1$|^[0-]{32,}$"
    r"|^(?:guest|anonymous|unknown|none|no[\W_]?(?:e-?mail|reply))@"
)
MAY_BE_GUEST = r"^(?:0+|-?9{3,}|-9+)$"  # but a customer may have such a number too
MIN_GUEST_LINES = 8
MANY_CUSTOMERS = 1000  # among whom the busiest is hardly 0 or 9999 by chance
MAX_STEPS_BEYOND = 10  # from the other IDs, in their mean spacing, for a number to be one of them
ROUNDED = r"^\d(?:[.,]\d+)?[eE]\+\d+$"  # 1.23457E+11

MIXED_CASE_CODE = r"^[\w-]*[a-z][\w-]*[A-Z][\w-]*$"
MIN_SHARE_OF_MIXED_CASE = 1 / 3
MAX_CODES_PER_LETTERING = 10


@dataclass(frozen=True)
class CustomerIds:
    """The distinct spellings of a log's IDs. Customers are numbered in the order of their IDs."""

    spellings: pl.Series
    customers: np.ndarray  # for each spelling, its customer's number, or -1 for a guest

    @classmethod
    def of(cls, distinct: RawBatch, n_lines: IntArray) -> Self:
        """From a batch that holds each distinct cell in its one column, and how many lines have each."""
        name = distinct.frame.columns[0]
        spellings = trim(distinct.column(name)).alias("id")
        is_rounded = spellings.str.contains(ROUNDED)
        if is_rounded.any():
            problem = "is an ID that has lost its last digits. Export the log again, with the IDs as text."
            raise distinct.cell_error(name, is_rounded.arg_true()[0], problem)
        spellings = spellings.str.replace(WHOLE_NUMBER, "$1")
        keys = narrow(spellings).str.strip_prefix("'")  # a spreadsheet's mark for text
        if not _case_tells_apart(keys):
            keys = value_keys(keys, keep_zeros=True)
        keys = keys.set(pl.Series(_are_guests(keys, n_lines)), None)
        numbers = keys.cast(pl.UInt64, strict=False)
        if numbers.count() == keys.count():
            _note_padding(name, keys, numbers)
            keys = numbers.cast(pl.String).str.zfill(20) + keys  # so that 9 comes before 10
        return cls(spellings, keys.rank("dense").fill_null(0).to_numpy().astype(np.int32) - 1)

    def labels(self, n_lines: IntArray) -> pl.Series:
        """For each customer, the spelling that has the most of these lines; of several, the first in sorted order."""
        order = np.lexsort((self.spellings.rank("dense").to_numpy(), -n_lines, self.customers))
        return self.spellings.gather(order[np.diff(self.customers[order], prepend=-1) > 0])


def _case_tells_apart(ids: pl.Series) -> bool:
    """Whether these are codes such as Salesforce's, in which a and A are different digits.

    >>> _case_tells_apart(pl.Series(["003a0Bx", "003a0BX", "003c7Qk"])), _case_tells_apart(pl.Series(["Ab1", "AB1"]))
    (True, False)
    """
    codes = ids.filter(ids.str.contains(MIXED_CASE_CODE) & ids.str.contains(r"\d"))
    if len(codes) < MIN_SHARE_OF_MIXED_CASE * len(ids):
        return False
    letterings = codes.str.replace_all(r"\d", "")
    is_varied = letterings.str.to_lowercase().n_unique() > 1  # unlike CustID1 and CustID2
    return is_varied and letterings.n_unique() * MAX_CODES_PER_LETTERING >= len(codes)


def _are_guests(keys: pl.Series, n_lines: IntArray) -> BoolArray:
    """A number such as 0 or 99999 stands for guests if it lies apart from the other IDs, or is busier than any.

    >>> _are_guests(pl.Series(["guest", "0", "1", "2", "99999"]), np.ones(5, int)).tolist()
    [True, False, False, False, True]
    """
    is_guest = (keys.str.to_lowercase().is_in(BLANKS + NUMBER_BLANKS) | keys.str.contains(GUEST)).to_numpy().copy()
    is_suspect = keys.str.contains(MAY_BE_GUEST).to_numpy()
    is_customer = ~(is_guest | is_suspect)
    if not is_customer.any():
        return is_guest | is_suspect
    numbers = keys.cast(pl.Float64, strict=False).to_numpy()
    usual = numbers[is_customer & np.isfinite(numbers)]
    is_apart = np.ones(len(keys), bool)
    if len(usual):
        margin = MAX_STEPS_BEYOND * max(1, np.ptp(usual) / len(usual))
        is_apart = (numbers < max(0, usual.min() - margin)) | (numbers > usual.max() + margin)
    most_lines = n_lines[is_customer].max() * (1 if is_customer.sum() >= MANY_CUSTOMERS else 2)
    is_busy = (n_lines > most_lines) & (n_lines >= MIN_GUEST_LINES)
    return is_guest | keys.is_in(keys.filter(is_suspect & (is_apart | is_busy)).implode()).to_numpy()


def _note_padding(name: str, keys: pl.Series, numbers: pl.Series) -> None:
    if keys.str.starts_with("0").any() and keys.n_unique() > numbers.n_unique():
        note(f"Some IDs in {name!r} differ only in leading zeros, as 007 and 7 do. They count as different customers.")
