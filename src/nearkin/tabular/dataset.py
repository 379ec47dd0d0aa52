"""Reading a file or frame as training data: its features, target, groups and times."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.tables.groups import group_numbers
from nearkin.tables.infer import guess_kind, infer_table
from nearkin.tables.io.files import read_raw
from nearkin.tables.parse import ColumnParser
from nearkin.tables.raw import ReadOptions
from nearkin.tables.spelling import find_column
from nearkin.tables.table import DROPPED, IDENTIFIER, Column, ColumnType, Table
from nearkin.tabular.target import read_target
from nearkin.voting.targets import Target


@dataclass(frozen=True)
class Dataset:
    table: Table
    target: Target
    rows_without_target: int
    row_numbers: np.ndarray  # in the table as given
    dropped: list[str]
    groups: Column | None
    times: np.ndarray | None

    @property
    def group_numbers(self) -> np.ndarray | None:
        return None if self.groups is None else group_numbers(self.groups.values, self.groups.missing)


def read_dataset(
    source: Any,
    target: str,
    reading: ReadOptions,
    drop: Iterable[str] | str = (),
    task: str | None = None,
    positive: Any = None,
    group: str | None = None,
    time: str | None = None,
) -> Dataset:
    cells = read_raw(source, reading)
    names = cells.frame.columns
    target = find_column(target, names, "target column")
    group, time = (None if name is None else find_column(name, names) for name in (group, time))
    dropped = [find_column(name, names) for name in ([drop] if isinstance(drop, str) else drop)]
    if target in (*dropped, group, time):
        raise InputError(f"{target!r} is the target, so it cannot also be dropped, the group or the time.")
    outcome, rows = read_target(cells, target, reading, task, positive)
    typist, groups, times, identifier = ColumnParser(cells, reading), None, None, {}
    if group is not None:
        groups = typist.read(ColumnType(group, "category")).take(rows)
        if group not in dropped:  # its values never recur across a split, so they could teach nothing
            identifier = {group: typist.read(ColumnType(group, "ignored", reason=IDENTIFIER))}
    if time is not None:
        column = typist.read(ColumnType(time, "number" if guess_kind(cells.frame[time]) == "number" else "date"))
        if column.missing[rows].any():
            raise cells.cell_error(
                time, int(rows[column.missing[rows].argmax()]), "is blank, but every row needs a time."
            )
        times = column.values[rows]
    table = infer_table(cells, reading, skip=[target, *dropped, *identifier])
    table = Table(identifier | table.columns, table.rows)
    left_out = table.rows - len(rows)
    return Dataset(table.take(rows) if left_out else table, outcome, left_out, rows, dropped, groups, times)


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
