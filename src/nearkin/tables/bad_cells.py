"""Cells that cannot be read as their column's type, gathered so that one message tells of them all."""

from dataclasses import dataclass, field

import numpy as np

from nearkin.tables.raw import MAX_QUOTED_CHARS, RawBatch

MAX_EXAMPLES = 3  # for each column


@dataclass
class BadColumn:
    """The bad cells of one column."""

    first_error: str  # about the first of them, with the remedy
    n_cells: int = 0
    examples: list[str] = field(default_factory=list)  # the first few, as in "line 7 ('abc')"


@dataclass
class BadCells:
    """Those of some rows, by column."""

    columns: dict[str, BadColumn] = field(default_factory=dict)
    quotes: bool = True  # finding a cell's line reads the file again, which a caller that only counts is spared

    @property
    def n_cells(self) -> int:
        return sum(column.n_cells for column in self.columns.values())

    def add(self, batch: RawBatch, name: str, rows: np.ndarray, problem: str) -> None:
        """Record these rows of a batch's column. `problem` is as for `RawBatch.cell_error`."""
        if name not in self.columns:
            self.columns[name] = BadColumn(str(batch.cell_error(name, int(rows[0]), problem)) if self.quotes else "")
        column = self.columns[name]
        column.n_cells += len(rows)
        for row in rows[: self.quotes * (MAX_EXAMPLES - len(column.examples))].tolist():
            cell = str(batch.column(name)[row])[:MAX_QUOTED_CHARS]
            column.examples.append(f"{batch.locate(batch.first_row + row)} ({cell!r})")

    def extend(self, later: "BadCells") -> None:
        """Take in those of later rows."""
        for name, more in later.columns.items():
            column = self.columns.setdefault(name, BadColumn(more.first_error))
            column.n_cells += more.n_cells
            column.examples = (column.examples + more.examples)[:MAX_EXAMPLES]

    def counts(self) -> str:
        """A line for each column: how many it has, and where the first are."""
        return "\n".join(
            f"  {name!r} has {column.n_cells:,}: {', '.join(column.examples)}"
            + (", …" if column.n_cells > len(column.examples) else "")
            for name, column in self.columns.items()
        )

    def first_error(self) -> str:
        return next(iter(self.columns.values())).first_error
