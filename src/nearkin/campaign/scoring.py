"""Scoring prospects a batch at a time, and keeping the best of them as a contact list."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from nearkin.campaign.ranking import Economics
from nearkin.runtime.errors import InputError, require_count
from nearkin.runtime.text import format_number
from nearkin.runtime.threads import slices
from nearkin.tables.io.output import with_results
from nearkin.tables.io.parquet import RowGroup
from nearkin.tables.parse import read_batches_as
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tabular.explain import Explainer
from nearkin.tabular.model import TableModel

REASON_ROWS = 4096  # at a time: each brings all its neighbours


def scored(
    model: TableModel, batches: Iterable[RawBatch], reading: ReadOptions, reasons: bool = False
) -> Iterator[pl.DataFrame]:
    """Each batch with its cells as they were, and the results after them."""
    target, explainer = model.target, Explainer(model)
    for cells, table in read_batches_as(batches, model.required_columns, reading):
        opinion = model.predict(table)
        predictions = model.labels(opinion)
        results = [pl.Series("prediction", predictions.tolist() if predictions.dtype.kind == "O" else predictions)]
        if target.classes is not None:
            values = opinion.values
            results.append(
                pl.Series("probability", values.max(axis=1) if target.positive is None else values[:, target.positive])
            )
        results.append(model.out_of_range(table, opinion))
        if reasons:
            results.append(
                pl.concat(
                    explainer.reasons(table.span(rows), opinion.values[rows])
                    for rows in slices(table.rows, REASON_ROWS)
                )
            )
        yield with_results(cells, results)


def scored_part(model: TableModel, reading: ReadOptions, reasons: bool, piece: RowGroup) -> list[pl.DataFrame]:
    return list(scored(model, piece.batches(), reading, reasons))


@dataclass(frozen=True)
class Cut:
    """Where a ranked list ends: at the first of the `top`, the `budget` and break-even."""

    top: int | None = None
    cost: float | None = None
    gain: float | None = None
    budget: float | None = None

    def __post_init__(self) -> None:
        if self.top is not None:
            require_count("top", self.top)
        if self.budget is not None and not (0 <= self.budget < math.inf and 0 < (self.cost or 0) < math.inf):
            raise InputError("--budget must be 0 or more, and needs the --cost of a contact, above 0.")
        self.economics  # noqa: B018  (checks them)

    @property
    def economics(self) -> Economics | None:
        return None if self.budget is not None and self.gain is None else Economics.given(self.cost, self.gain)

    @property
    def most(self) -> int | None:
        affordable = (
            None if self.budget is None or not self.cost else int(min(self.budget / self.cost * (1 + 1e-12), 2**31))
        )
        return min((limit for limit in (self.top, affordable) if limit is not None), default=None)

    def best(self, frames: Iterable[pl.DataFrame], model: TableModel) -> pl.DataFrame:
        """The rows to contact, best first; equal scores stay in file order. Only the best so far are held."""
        target, economics = model.target, self.economics
        if economics and target.classes is not None and target.positive is None:
            raise InputError("--cost and --gain need a model of two classes or of an amount, not of many classes.")
        score, kept = "prediction" if target.classes is None else "probability", []
        for frame in frames:
            kept.append(frame.filter(pl.col(score) >= economics.break_even) if economics else frame)
            if self.most is not None:
                kept = [pl.concat(kept).sort(score, descending=True, maintain_order=True).head(self.most).rechunk()]
        return pl.concat(kept).sort(score, descending=True, maintain_order=True)

    def outlook(self, contacts: pl.DataFrame, model: TableModel) -> str:
        target, economics = model.target, self.economics
        if target.classes is not None and target.positive is None:
            return f"The list has the {len(contacts):,} surest predictions."
        total = float(contacts["prediction" if target.classes is None else "probability"].sum())
        expected = (
            f"a total {target.name} of {format_number(total)}" if target.classes is None else f"{total:,.0f} responses"
        )
        words = f"The list has {len(contacts):,} contacts. Expect {expected}"
        words += f", a cost of {format_number(self.cost * len(contacts))}" if self.cost is not None else ""
        return words + (
            f" and a profit of {format_number(economics.profit(len(contacts), total))}." if economics else "."
        )
