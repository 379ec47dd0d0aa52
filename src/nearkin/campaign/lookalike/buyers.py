"""Reading the buyers, in the columns that the prospects have too."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.campaign.identity import Identity
from nearkin.campaign.scoring import settle_bad_cells
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import at_command_line, option
from nearkin.runtime.progress import note
from nearkin.runtime.types import FilePath, IntArray
from nearkin.tables.bad_cells import BadCells
from nearkin.tables.groups import first_rows, validated_groups
from nearkin.tables.hashing import row_hashes
from nearkin.tables.infer import guess_kind, infer_table
from nearkin.tables.io.files import read_raw
from nearkin.tables.io.source import TableSource
from nearkin.tables.parse import ColumnParser
from nearkin.tables.raw import ColumnKind, RawBatch, ReadOptions, TableLike, with_named_index
from nearkin.tables.spelling import find_column, name_key
from nearkin.tables.table import CONSTANT, ColumnType, Table
from nearkin.tabular.dataset import find_columns

MIN_BUYERS = 10


class Buyers(NamedTuple):
    """Their columns are under the prospects' headings."""

    cells: pl.DataFrame  # all of them, as they were
    table: Table  # the shared columns that were not dropped
    identity: Identity
    customers: IntArray  # one row of each

    @property
    def types_of_prospects(self) -> list[ColumnType]:
        """The features, with the decimal mark and the date order left to the prospects' own cells."""
        types = (column.type for column in self.table.features)
        return [
            column.with_style(column.style._replace(convention=None, points=False, accounting=False))
            for column in types
        ]


def read_buyers(
    buyers: FilePath | TableLike,
    options: ReadOptions,
    prospects: TableSource,
    drop: str | Collection[str],
    blank_bad_cells: bool,
) -> Buyers:
    """`options.types` and `drop` may name the columns of either table."""
    try:
        batch = read_raw(with_named_index(buyers), options)
    except InputError as error:
        raise _about_buyers(error) from None
    headings = {name_key(name): name for name in prospects.head.frame.columns}
    new_names = {name: headings.get(name_key(name), name) for name in batch.frame.columns}
    cells = batch.frame.rename(new_names)
    batch = replace(batch, frame=cells, categorical=frozenset(new_names[name] for name in batch.categorical))
    either = list(dict.fromkeys([*headings.values(), *cells.columns]))
    dropped = find_columns(drop, either)
    shared = [name for name in cells.columns if name_key(name) in headings and name not in dropped]
    kinds = {find_column(name, either): kind for name, kind in options.types.items()}
    bad_cells = BadCells()
    try:
        table = _read_shared(batch, options, shared, kinds, bad_cells)
        if blanked := settle_bad_cells(bad_cells, blank_bad_cells):
            note(f"In the buyers: {blanked}\n{bad_cells.counts()}")
    except InputError as error:
        raise _about_buyers(error) from None
    if not table.features:
        raise InputError(
            "The buyers and the prospects share no column to compare them by, apart from any that are IDs, contact "
            f"details, blank or dropped. The buyers have: {', '.join(cells.columns)}. The prospects have: "
            f"{', '.join(headings.values())}. If a heading differs, mend the prospects' with {option('rename')}."
        )
    identity = Identity(cells, table.types)
    customers = _one_row_each(identity.keys(cells), table)
    if len(customers) < MIN_BUYERS:
        raise InputError(f"It takes {MIN_BUYERS} buyers or more to tell what they are like, not {len(customers)}.")
    return Buyers(cells, table, identity, customers)


def _about_buyers(error: InputError) -> InputError:
    remedy = ""
    for parameter in "encoding", "decimal", "date_order", "sheet":
        if at_command_line() and option(parameter) in str(error):
            remedy = f" {option('buyers_' + parameter)} sets that for the buyers alone."
    return InputError(f"In the buyers: {error}{remedy}")


def _read_shared(
    batch: RawBatch, options: ReadOptions, shared: list[str], kinds: dict[str, ColumnKind], bad_cells: BadCells
) -> Table:
    """A constant stays a feature, since the prospects may vary in it."""
    options = replace(options, types={name: kind for name, kind in kinds.items() if name in shared})
    others = [name for name in batch.frame.columns if name not in shared]
    table = infer_table(replace(batch, frame=batch.frame.clone()), options, skip=others, bad_cells=bad_cells)
    parser = ColumnParser(batch, options, bad_cells=BadCells(quotes=False))  # they are recorded already
    constants = [column.name for column in table.types if column.reason == CONSTANT]
    columns = {name: parser.read(ColumnType(name, guess_kind(batch.column(name)))) for name in constants}
    return Table(table.columns | columns, table.n_rows)


def _one_row_each(keys: pl.Series, table: Table) -> IntArray:
    """Of a customer's several rows, their content decides which."""
    customers = validated_groups(keys, len(keys))
    order = np.argsort(row_hashes(table), kind="stable")
    return order[first_rows(customers[order])]
