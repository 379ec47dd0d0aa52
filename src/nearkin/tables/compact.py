"""Dropping the labels that no row uses, which `Table.take` keeps, from a table that will be stored."""

from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.tables.table import Column, Table


def copied(text: pl.Series) -> pl.Series:
    """In memory of its own. A filtered series still holds the other strings, and a pickle of it may too."""
    return pl.Series(text.name, text.to_list(), text.dtype)


def without_unused_labels(table: Table) -> Table:
    return Table({name: _compacted(column) for name, column in table.columns.items()}, table.n_rows)


def _compacted(column: Column) -> Column:
    if column.labels is None:
        return column
    in_use = np.unique(column.values[~column.missing])
    codes = np.where(column.missing, -1, np.searchsorted(in_use, column.values)).astype(column.values.dtype)
    labels, keys = (copied(text.gather(in_use)) for text in (column.labels, column.distinct_keys))
    return replace(column, values=codes, labels=labels, keys=keys)
