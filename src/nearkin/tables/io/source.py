"""A table to stream, whether it is a file, a frame in memory, or Parquet that a Dask cluster reads."""

import functools
import itertools
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, TypeVar

from nearkin.runtime.dask import results_in_order
from nearkin.runtime.errors import InputError, require
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note, without_notes
from nearkin.runtime.types import FilePath
from nearkin.tables.io.files import read_raw, stream_raw
from nearkin.tables.io.parquet import RowGroup, parquet_row_groups
from nearkin.tables.raw import RawBatch, ReadOptions, TableLike, concat_batches, with_named_index
from nearkin.tables.spelling import find_column, name_key, tidy_name

Result = TypeVar("Result")
Work = Callable[[Iterable[RawBatch]], Iterable[Result]]

MIN_HEAD_ROWS = 2000  # enough to judge a column by, however small the batches


@dataclass(frozen=True)
class TableSource:
    """Rows that can be read any number of times, under their headings as `rename` mends them."""

    table: FilePath | RawBatch
    options: ReadOptions = field(default_factory=ReadOptions)
    rename: Mapping[str, str] = field(default_factory=dict)  # from a heading in the table to the one to use
    scheduler: str | None = None

    def __post_init__(self) -> None:
        require(isinstance(self.rename, Mapping), "rename", "a dict from old heading to new", self.rename)
        if self.scheduler is not None and isinstance(self.table, RawBatch):
            raise InputError(f"{option('scheduler')} needs the path of Parquet files, not a table in memory.")

    @classmethod
    def of(
        cls, table: FilePath | TableLike, options: ReadOptions, rename: Mapping[str, str] | None, scheduler: str | None
    ) -> Self:
        """From a public function's arguments."""
        cells = table if isinstance(table, str | os.PathLike) else read_raw(with_named_index(table), options)
        return cls(cells, options, {} if rename is None else rename, scheduler)

    @functools.cached_property
    def head(self) -> RawBatch:
        """The first rows, which show the columns and the kind of file."""
        return _renamed(self._head_as_given, self._new_names)

    def find_column(self, wanted: str) -> str:
        """The column that a user means, by its old heading or its new one."""
        names = {new: new for new in self.head.frame.columns}
        keys = set(map(name_key, names))
        names |= {old: new for old, new in self._new_names.items() if name_key(old) not in keys}
        return names[find_column(wanted, names)]

    def map(self, work: Work[Result], needed: Collection[str] | None = None) -> Iterator[Result]:
        """What `work` yields for the batches, in order. On a cluster it is called for each row group.

        If only some columns are `needed`, the batches may lack the others.
        """
        if self.scheduler is None:
            return iter(work(_renamed(batch, self._new_names) for batch in self._batches()))
        row_groups = self._row_groups()
        if needed is not None:
            keys = set(map(name_key, needed))
            dtypes = row_groups[0].dtypes.items()
            kept = {name: dtype for name, dtype in dtypes if name_key(self._new_names.get(name, name)) in keys}
            row_groups = [group._replace(dtypes=kept or group.dtypes) for group in row_groups]
        job = functools.partial(_work_on_row_group, work, self._new_names)
        return itertools.chain.from_iterable(results_in_order(job, row_groups, self.scheduler))

    def _batches(self) -> Iterator[RawBatch]:
        return iter([self.table]) if isinstance(self.table, RawBatch) else stream_raw(self.table, self.options)

    def _row_groups(self) -> list[RowGroup]:
        assert isinstance(self.table, str | os.PathLike)
        return parquet_row_groups(Path(self.table).resolve())  # the workers have other working folders

    @functools.cached_property
    def _head_as_given(self) -> RawBatch:
        batches = self._batches()
        if self.scheduler is not None:
            batches = itertools.chain.from_iterable(group.batches() for group in self._row_groups())
        first: list[RawBatch] = []
        with without_notes():  # the pass over all the rows makes them
            for batch in batches:
                first.append(batch)
                if batch.first_row + len(batch.frame) >= MIN_HEAD_ROWS:
                    break
        return concat_batches(first)

    @functools.cached_property
    def _new_names(self) -> dict[str, str]:
        if not self.rename:
            return {}
        names = self._head_as_given.frame.columns
        keys = set(map(name_key, names))
        new_names = {}
        for old, new in self.rename.items():
            if name_key(old) not in keys and name_key(new) in keys:
                note(f"There is no column {old!r} to rename, and {new!r} is there already. The old heading goes first.")
            else:
                new_names[find_column(old, names)] = tidy_name(new)
        mended = [name_key(new_names.get(name, name)) for name in names]
        for old, new in new_names.items():
            if not new or mended.count(name_key(new)) > 1:
                raise InputError(f"Column {old!r} cannot be renamed {new!r}: every column needs a name of its own.")
        return new_names


def _renamed(batch: RawBatch, new_names: Mapping[str, str]) -> RawBatch:
    if not new_names:
        return batch
    categorical = frozenset(new_names.get(name, name) for name in batch.categorical)
    return replace(batch, frame=batch.frame.rename(lambda name: new_names.get(name, name)), categorical=categorical)


def _work_on_row_group(work: Work[Result], new_names: Mapping[str, str], row_group: RowGroup) -> list[Result]:
    return list(work(_renamed(batch, new_names) for batch in row_group.batches()))
