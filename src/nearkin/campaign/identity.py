"""Which rows of a table are one customer: by an ID, else by an e-mail address, else by being identical."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.campaign.distinct import RepeatCounter
from nearkin.runtime.progress import without_notes
from nearkin.tables.headings import STAFF, plain_words
from nearkin.tables.id_columns import IdRank, ValueSample, rank_ids
from nearkin.tables.ids import as_text, case_tells_apart, id_keys, without_padding
from nearkin.tables.io.source import TableSource
from nearkin.tables.placeholders import Placeholders, UsualIds, are_suspects, extremes, judge, without_words
from nearkin.tables.raw import RawBatch, is_unusable
from nearkin.tables.spelling import name_key, safely_named
from nearkin.tables.table import ColumnType
from nearkin.tabular.model import TableModel

MAX_CHANCE_OF_TWIN = 0.01  # that a row equals another customer's, for identical rows to be one customer
MAX_SAMPLE_ROWS = 2000


class Identity:
    """How one table tells its customers apart. All its rows settle that, so their order makes no difference.

    `types` are how training read the columns, and `stored_id` is the one that the model keeps as its ID.
    """

    def __init__(
        self, table: TableSource | pl.DataFrame, types: Sequence[ColumnType], stored_id: str | None = None
    ) -> None:
        head = table if isinstance(table, pl.DataFrame) else table.head.frame
        names = [name for name, dtype in head.schema.items() if not is_unusable(dtype)]
        self.samples = {name: ValueSample() for name in names}
        learned = {name_key(column.name) for column in types if column.kind != "ignored"}
        self.features = [name for name in names if name_key(name) in learned]

        def sampled() -> Iterator[pl.DataFrame]:
            for cells in frames(table):
                for name, sample in self.samples.items():
                    sample.add(cells[name])
                yield cells

        # One pass serves, unless the first rows mislead about the column.
        guess = _choose({name: ValueSample(head[name][:MAX_SAMPLE_ROWS]) for name in names}, types, stored_id)
        self.placeholders = _find_placeholders(sampled(), guess)
        choice = self._choice = _choose(self.samples, types, stored_id)
        if (choice.column, choice.keep_case) != (guess.column, guess.keep_case):
            self.placeholders = _find_placeholders(frames(table), choice)
        self.id_columns, self.email_columns, self.own_emails, self.column, self.keep_case = choice
        self._merges_rows = self.column is None and _are_distinctive(frames(table), names)

    @classmethod
    def of(cls, source: TableSource, model: TableModel) -> Self:
        """Of a table that this model scores."""
        return cls(source, model.types, next((column.type.name for column in model.rows.identifiers), None))

    def __str__(self) -> str:
        return f"by {self.column}" if self.column else "as identical rows"

    @property
    def finds_repeats(self) -> bool:
        return self.column is not None or self._merges_rows

    def keys(self, cells: pl.DataFrame) -> pl.Series:
        """Text that is equal for the rows of one customer, and null for a row that is never merged with another."""
        if self._merges_rows:
            return row_text(cells)
        keys = self._choice.keys(cells)
        rows = keys.is_in(self.placeholders.sure + self.placeholders.likely).arg_true()
        return keys.clone().scatter(rows, row_text(cells[rows])) if len(rows) else keys  # identical rows are still one

    def links(self, cells: pl.DataFrame) -> pl.Series:
        """Text that is equal for rows that may be one customer's, as 007 and 7 may. Null for a row with no ID.

        It is for keeping people off a list, where one too many is the lesser harm.
        """
        keys = self._choice.keys(cells)
        return without_padding(keys.set(keys.is_in(self.placeholders.sure).fill_null(False), None))


def frames(table: TableSource | pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The cells, a batch at a time. Reading them makes no notes, since the pass that scores them does."""
    batches = iter([table]) if isinstance(table, pl.DataFrame) else table.map(_frames)
    while True:
        with without_notes():
            cells = next(batches, None)
        if cells is None:
            return
        yield cells


def _frames(batches: Iterable[RawBatch]) -> Iterator[pl.DataFrame]:
    return (batch.frame for batch in batches)


def id_order(column: str) -> tuple[pl.Expr, pl.Expr]:
    """What to sort equal scores by, given a column of `Identity.keys`, so that 9 comes before 10."""
    return pl.col(column).str.len_bytes(), pl.col(column)


def row_text(cells: pl.DataFrame) -> pl.Series:
    """All the cells of each row as one text, whatever the order of the columns."""
    usable = [safely_named(cells[name]) for name in sorted(cells.columns) if not is_unusable(cells.schema[name])]
    return pl.select(pl.concat_str([as_text(column).fill_null("") for column in usable], separator="\x1f")).to_series()


class _Choice(NamedTuple):
    id_columns: list[str]  # the surest first
    email_columns: list[str]
    own_emails: list[str]  # less those of staff
    column: str | None  # the one to go by
    keep_case: bool  # in that column

    def keys(self, cells: pl.DataFrame) -> pl.Series:
        if self.column is None:
            return pl.repeat(None, len(cells), dtype=pl.String, eager=True)
        return without_words(id_keys(cells[self.column], self.keep_case, keep_zeros=True))


def _choose(samples: Mapping[str, ValueSample], types: Sequence[ColumnType], stored_id: str | None) -> _Choice:
    ranks = rank_ids(samples, types, stored_id)
    emails = [name for name, sample in samples.items() if sample.holds_emails]
    own_emails = [name for name in emails if not STAFF.search(plain_words(name))]
    ids = [name for name, rank in ranks.items() if rank > IdRank.SHARED]
    if not ids and all(samples[name].is_shared for name in own_emails):  # nothing tells people apart better
        ids = list(ranks)
    column = next(iter(ids + own_emails), None)
    return _Choice(ids, emails, own_emails, column, column is not None and case_tells_apart(samples[column].values))


def _find_placeholders(batches: Iterable[pl.DataFrame], choice: _Choice) -> Placeholders:
    suspects: Counter[str] = Counter()
    ends = pl.Series(dtype=pl.String)
    with RepeatCounter() as others:
        for cells in batches:
            keys = choice.keys(cells)
            is_suspect = are_suspects(keys)
            suspects.update(dict(keys.filter(is_suspect).value_counts().rows()))
            keys = keys.filter(~is_suspect).drop_nulls()
            others.add(keys)
            ends = extremes(pl.concat([ends, keys]))
        counts = others.counts()
    return judge(suspects, UsualIds(ends, counts.n_distinct, counts.most_rows))


def _are_distinctive(batches: Iterable[pl.DataFrame], names: list[str]) -> bool:
    """Whether two customers are unlikely to agree in every column, as they would in a few such as age and region."""
    n_rows, parts = 0, []
    for cells in batches:
        n_rows += len(cells)
        numbered = pl.DataFrame({str(position): cells[name] for position, name in enumerate(names)})
        parts.append(numbered.with_columns(hash=numbered.hash_rows()))
        parts = [pl.concat(parts, how="vertical_relaxed").bottom_k(MAX_SAMPLE_ROWS, by="hash")]
    chance = float(n_rows)
    for column in parts[0].drop("hash"):
        counts = as_text(column).unique_counts().to_numpy().astype(np.float64)
        chance *= counts @ (counts - 1) / max(1, len(column) * (len(column) - 1))
    return chance < MAX_CHANCE_OF_TWIN
