"""Which column of a table is the customer's ID. The model, the list and the exclusion files all go by this."""

import re
from collections.abc import Mapping, Sequence
from enum import IntEnum

import numpy as np
import polars as pl

from nearkin.runtime.threads import slices
from nearkin.tables.contact_patterns import ONE_EMAIL
from nearkin.tables.headings import ID_NAME, PEOPLE, STAFF, THING, plain_words
from nearkin.tables.ids import as_text
from nearkin.tables.spelling import name_key, tidy
from nearkin.tables.table import IDENTIFIER, ColumnType

# These are looked for in `plain_words`.
ID_WORD = "id|key|no|nr|num|number|nummer|numero|code|ref|reference|urn|uuid|guid|#"
WHO = f"{PEOPLE}|supporter|constituent|shopper|crm"
CUSTOMER_ID = re.compile(rf"(?:{WHO})s? ?(?:{ID_WORD})|(?:{ID_WORD}) (?:d[eou] )?(?:{WHO})")
PLAIN_ID = re.compile("id|uuid|guid|urn")
ACCOUNT = re.compile("account|household")
MAY_BE_SHARED = re.compile("user|client|klient|contact|kontakt|lead|code")  # a clerk, an agency's client, a segment
NOT_A_CUSTOMER = re.compile(r"^(?:index|row|rownames|record|unnamed|column)\b|order|invoice|transaction")

MAX_SAMPLE_VALUES = 2000
ROWS_AT_A_TIME = 1 << 16
MIN_ROWS_OF_SHARED_CODE = 5  # for the usual value; more if there are many values


class IdRank(IntEnum):
    """How surely a column identifies customers. Higher is surer."""

    NONE = 0
    SHARED = 1  # headed like an ID, but with few values, of many rows each
    CODE = 2  # by its cells alone
    NAMED_CODE = 3  # member, voucher_id
    ACCOUNT = 4  # which a few customers may share
    PLAIN = 5  # id
    LIKELY = 6  # user_id, client_code
    TRAINED = 7  # one of the last two, which the model has as its ID
    CUSTOMER = 8  # customer_id, Kundennummer


class ValueSample:
    """Some of a column's distinct values, with all their rows counted. Hashes choose them, so order is immaterial."""

    def __init__(self, cells: pl.Series | None = None) -> None:
        self._counts = pl.DataFrame(schema={"hash": pl.UInt64, "value": pl.String, "rows": pl.Int64})
        if cells is not None:
            self.add(cells)

    def add(self, cells: pl.Series) -> None:
        for rows in slices(len(cells), ROWS_AT_A_TIME):
            part = cells[rows].alias("value").drop_nulls()
            part = part if part.dtype.is_numeric() or part.dtype.is_temporal() else as_text(part)
            if len(self._counts) == MAX_SAMPLE_VALUES:
                part = part.filter(part.hash() <= self._counts["hash"][-1])
            if len(part):
                values, n_rows = part.value_counts()
                new = pl.DataFrame({"hash": values.hash(), "value": as_text(values), "rows": n_rows.cast(pl.Int64)})
                both = pl.concat([self._counts, new]).group_by("hash").agg(pl.first("value"), pl.sum("rows"))
                self._counts = both.sort("hash").head(MAX_SAMPLE_VALUES)

    @property
    def values(self) -> pl.Series:
        """As tidy text, without blanks."""
        return tidy(self._counts["value"]).drop_nulls()

    @property
    def holds_emails(self) -> bool:
        is_address = self._counts["value"].str.contains("@", literal=True)  # which spares most columns the rest
        return is_address.any() and 2 * self.values.str.contains(ONE_EMAIL).sum() >= len(self.values)

    @property
    def is_shared(self) -> bool:
        """Whether the values are few and stand for many rows each, as a branch's code does."""
        n_rows = self._counts["rows"].to_numpy()
        return len(n_rows) > 0 and bool(np.median(n_rows) >= max(MIN_ROWS_OF_SHARED_CODE, len(n_rows) ** 0.5))


def rank_heading(name: str) -> IdRank:
    """What the heading alone says.

    >>> [rank_heading(name).name for name in ("Kundennummer", "user_id", "URN", "household_id", "order_id")]
    ['CUSTOMER', 'LIKELY', 'PLAIN', 'ACCOUNT', 'NONE']
    """
    words = plain_words(name)
    if not CUSTOMER_ID.fullmatch(words):
        return IdRank.PLAIN if PLAIN_ID.fullmatch(words) else IdRank.NONE
    if ACCOUNT.search(words):
        return IdRank.ACCOUNT
    return IdRank.LIKELY if MAY_BE_SHARED.search(words) else IdRank.CUSTOMER


def rank_ids(
    samples: Mapping[str, ValueSample], types: Sequence[ColumnType], stored_id: str | None = None
) -> dict[str, IdRank]:
    """The columns that may identify customers, the surest first.

    `types` are how training read the columns, and `stored_id` is the one that the model keeps as its ID.
    """
    by_key = {name_key(column.name): column for column in types}
    ranks, order = {}, {}
    for name, sample in samples.items():
        trained = by_key.get(name_key(name))
        is_trained_id = trained is not None and trained.reason == IDENTIFIER
        is_stored = stored_id is not None and name_key(name) == name_key(stored_id)
        rank = _rank(name, sample, is_trained_id, is_feature=trained is not None and trained.kind != "ignored")
        ranks[name] = IdRank.TRAINED if is_stored and rank in (IdRank.PLAIN, IdRank.LIKELY) else rank
        order[name] = ranks[name], is_stored, is_trained_id
    return {name: ranks[name] for name in sorted(ranks, key=order.__getitem__, reverse=True) if ranks[name]}


def _rank(name: str, sample: ValueSample, is_trained_id: bool, is_feature: bool) -> IdRank:
    words, rank = plain_words(name), rank_heading(name)
    if is_feature and (rank != IdRank.CUSTOMER or sample.is_shared):
        return IdRank.NONE
    if rank:
        is_telephone = words.startswith("contact") and not is_trained_id and "id" not in words
        if is_telephone or sample.values.is_empty():
            return IdRank.NONE
        if rank in (IdRank.LIKELY, IdRank.ACCOUNT) and sample.is_shared:
            return IdRank.NONE if "code" in words else IdRank.SHARED
        return rank
    if NOT_A_CUSTOMER.search(words) or THING.search(words) or STAFF.search(words):
        return IdRank.NONE
    if not (is_trained_id or re.fullmatch(WHO, words)):
        return IdRank.NONE
    # The heading leaves it open, so the cells must be codes, and not names or a few shared values.
    values = sample.values
    if len(values) <= 2 or sample.is_shared or 2 * values.str.contains(r"^\S*\d\S*$").sum() <= len(values):
        return IdRank.NONE
    return IdRank.NAMED_CODE if ID_NAME.search(name) else IdRank.CODE
