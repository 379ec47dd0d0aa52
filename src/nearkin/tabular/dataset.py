"""Reading a file or frame as training data: its features, target, groups, times and weights."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NotRequired, TypedDict

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.types import FilePath, FloatArray, IntArray
from nearkin.tables.groups import group_numbers
from nearkin.tables.hashing import row_hashes
from nearkin.tables.infer import guess_kind, infer_table, read_identifier
from nearkin.tables.io.files import read_raw
from nearkin.tables.parse import ColumnParser
from nearkin.tables.raw import ColumnKind, RawBatch, ReadOptions, TableLike
from nearkin.tables.spelling import find_column
from nearkin.tables.table import DROPPED, Column, ColumnType, Table
from nearkin.tabular.blank_targets import BlankTarget, settle_blanks
from nearkin.tabular.dates.as_of import DateLike, with_ages
from nearkin.tabular.repeats.find import Repeats, find_repeats
from nearkin.tabular.sample import N_FOLDS
from nearkin.tabular.target import read_target
from nearkin.tabular.uplift.treatment import Treatment, read_treatment
from nearkin.tabular.weights import check_base_rate, weighted_rows
from nearkin.voting.targets import BinaryTarget, Label, Target, Task


@dataclass(frozen=True, kw_only=True)
class DatasetOptions:
    """The part that each column plays, and how to read the target. The fields are as in `evaluate`."""

    drop: Iterable[str] | str = ()
    keep: Iterable[str] | str = ()
    task: Task | None = None
    positive: Label | None = None
    blank_target: BlankTarget | None = None
    group: str | None = None
    time: str | None = None
    as_of: DateLike | None = None
    weight: str | None = None
    base_rate: float | None = None
    treatment: str | None = None
    control: Label | None = None


@dataclass(frozen=True)
class Dataset:
    """The rows of a table that have a target, and a weight above 0."""

    table: Table  # without the target and the dropped columns, and with its dates as ages
    target: Target
    rows_without_target: int  # how many were left out
    row_numbers: IntArray  # in the table as given
    dropped: list[str]  # spelled as in the table
    groups: Column | None  # such as each row's customer
    times: FloatArray | None  # numbers, or days since 1970
    chosen_positive: Label | None = None  # the positive class, if the user named it
    weights: FloatArray | None = None  # from `row_weights`, so with any base rate in them
    base_rate: float | None = None
    treatment: Treatment | None = None  # for an uplift model
    weight_column: str | None = None
    population: int | None = None  # what that column adds up to, if its weights can be numbers of customers
    dropped_columns: dict[str, Column] = field(default_factory=dict)  # only to show which rows are one customer
    kept: list[str] = field(default_factory=list)  # the columns that the user says are no leaks

    def find_repeats(self, n_folds: int) -> Repeats:
        """The rows that are one customer: by `groups`, or else by all the columns, including those dropped."""
        if self.groups is not None:
            groups = group_numbers(self.groups.values, self.groups.missing)
            return Repeats(groups, causes=[f"the same {self.groups.type.name}"])
        table = Table(self.table.columns | self.dropped_columns, self.table.n_rows)
        return find_repeats(table, self.target, n_folds, row_hashes(table) if self.dropped_columns else self.hashes)

    @functools.cached_property
    def repeats(self) -> Repeats:
        """Those for a fit on all the rows."""
        return self.find_repeats(N_FOLDS)

    @functools.cached_property
    def hashes(self) -> np.ndarray:
        """The `row_hashes` of `table`."""
        return row_hashes(self.table)


def read_dataset(
    source: FilePath | TableLike, target: str, read_options: ReadOptions, options: DatasetOptions | None = None
) -> Dataset:
    """Read a whole table. Columns may be named in any case."""
    options = options or DatasetOptions()
    positive, base_rate = options.positive, options.base_rate
    check_base_rate(base_rate)
    batch = read_raw(source, read_options)
    names = batch.frame.columns
    target_name = find_column(target, names, "target column")
    group_name = None if options.group is None else find_column(options.group, names)
    time_name = None if options.time is None else find_column(options.time, names)
    dropped, kept = find_columns(options.drop, names), find_columns(options.keep, names)
    weight_name = None if options.weight is None else find_column(options.weight, names, "weight column")
    treatment_name = None if options.treatment is None else find_column(options.treatment, names, "treatment column")
    if options.control is not None and options.treatment is None:
        raise InputError(f"{option('control')} needs {option('treatment')}: the column that says who was contacted.")
    if both := [name for name in kept if name in dropped]:
        raise InputError(f"Column {both[0]!r} is named by both {option('drop')} and {option('keep')}. Choose one.")
    dropped += [name for name in (weight_name, treatment_name) if name is not None and name not in dropped]
    if target_name in (*dropped, group_name, time_name):
        raise InputError(
            f"{target_name!r} is the target, so it cannot also be dropped, or be the group, time, weight or treatment."
        )

    batch = settle_blanks(batch, target_name, read_options, options.task, options.blank_target, treatment_name)
    parsed_target, rows = read_target(batch, target_name, read_options, options.task, positive)
    rows_without_target = len(batch.frame) - len(rows)
    given_weights = None if weight_name is None else _read_weights(batch, weight_name, read_options, rows)
    chosen = parsed_target.positive_label if positive is not None and isinstance(parsed_target, BinaryTarget) else None
    parsed_target, rows, weights = weighted_rows(parsed_target, rows, given_weights, base_rate, chosen)
    groups = None if group_name is None else _read_groups(batch, group_name, read_options, rows)
    times = None if time_name is None else _read_times(batch, time_name, read_options, rows)
    contacted = (
        None if treatment_name is None else read_treatment(batch, treatment_name, read_options, rows, options.control)
    )
    # A group's label never recurs across a split, so it could teach nothing. It serves as the ID.
    id_names = [] if group_name is None or group_name in dropped else [group_name]
    possible_keys = (
        [name for name in dropped if name not in (weight_name, treatment_name)] if group_name is None else []
    )
    read_options = replace(read_options, types={**read_options.types, **dict.fromkeys(possible_keys, "ignored")})
    skipped = [name for name in (target_name, *dropped) if name not in possible_keys]
    table = _read_columns(batch, read_options, id_names, skipped)
    if len(rows) < table.n_rows:
        table = table.take(rows)
    return Dataset(
        with_ages(table.without(*possible_keys), options.as_of),
        parsed_target,
        rows_without_target,
        rows,
        dropped,
        groups,
        times,
        chosen,
        weights,
        base_rate,
        contacted,
        weight_name,
        None if given_weights is None or base_rate is not None else _population(given_weights),
        {name: table.columns[name] for name in possible_keys},
        kept,
    )


def find_columns(wanted: Iterable[str] | str, names: list[str]) -> list[str]:
    """One column or several, spelled as in the table."""
    return [find_column(name, names) for name in ([wanted] if isinstance(wanted, str) else wanted)]


def _population(weights: FloatArray) -> int | None:
    """None if the weights are below 1 on average, since a row stands for at least one customer."""
    total = round(weights.sum())
    return total if total >= np.count_nonzero(weights) else None


def _read_groups(batch: RawBatch, name: str, options: ReadOptions, rows: IntArray) -> Column:
    return ColumnParser(batch, options).read(ColumnType(name, "category")).take(rows)


def _read_times(batch: RawBatch, name: str, options: ReadOptions, rows: IntArray) -> FloatArray:
    kind: ColumnKind = "number" if guess_kind(batch.column(name)) == "number" else "date"
    column = ColumnParser(batch, options).read(ColumnType(name, kind)).take(rows)
    if column.missing.any():
        first_blank = int(rows[column.missing.argmax()])
        raise batch.cell_error(name, first_blank, "is blank, but every row needs a time.")
    return column.values


def _read_weights(batch: RawBatch, name: str, options: ReadOptions, rows: IntArray) -> FloatArray:
    weights = ColumnParser(batch, options).read(ColumnType(name, "number")).values[rows]
    if not (weights >= 0).all():
        first_bad = int(rows[(weights >= 0).argmin()])
        raise batch.cell_error(name, first_bad, "is blank or negative, but every row needs a weight of 0 or more.")
    return weights


def _read_columns(batch: RawBatch, options: ReadOptions, id_names: list[str], skip: list[str]) -> Table:
    """The columns in `id_names` as IDs, then all the others that are not skipped, with their types inferred."""
    parser = ColumnParser(batch, options)
    identifiers = {name: read_identifier(parser, name) for name in id_names}
    inferred = infer_table(batch, options, skip=[*skip, *id_names])
    return Table(identifiers | inferred.columns, inferred.n_rows)


class LeftOutFinding(TypedDict):
    """A column or some rows that are not learned from."""

    kind: Literal["ignored", "missing_target"]
    message: str
    column: NotRequired[str]
    rows: NotRequired[int]


def left_out_findings(table: Table, rows_without_target: int) -> list[LeftOutFinding]:
    """What was left out without the user asking for it."""
    findings = [
        LeftOutFinding(
            kind="ignored", column=column.name, message=f"Column {column.name!r} is ignored: it is {column.reason}."
        )
        for column in table.types
        if column.kind == "ignored" and column.reason != DROPPED
    ]
    if rows_without_target:
        message = f"Rows with no target are left out: {rows_without_target:,} of them."
        findings.append(LeftOutFinding(kind="missing_target", rows=rows_without_target, message=message))
    return findings
