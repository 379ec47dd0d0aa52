"""Scoring a table with outcomes, and ranking its customers as `predict` would."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.backtesting import outcomes
from nearkin.backtesting.listed_scores import read_scores
from nearkin.backtesting.overlap import TrainingRows
from nearkin.campaign.cutoff import Cutoff
from nearkin.campaign.headings import find_headings, heading, missing_columns
from nearkin.campaign.identity import Identity, id_order
from nearkin.campaign.scores import Uplift
from nearkin.campaign.scoring import Scoring
from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import without_notes
from nearkin.runtime.types import BoolArray, FloatArray
from nearkin.tables.bad_cells import BadCells
from nearkin.tables.conventions import NOTATIONS, SettledConventions
from nearkin.tables.infer import infer_table
from nearkin.tables.parse import ColumnParser, read_as
from nearkin.tables.raw import RawBatch, ReadOptions, concat_batches
from nearkin.tables.spelling import name_key
from nearkin.tables.table import Column, ColumnType
from nearkin.tabular.blank_targets import BlankTarget
from nearkin.tabular.uplift.treatment import Treatment
from nearkin.voting.targets import Label

SCORE_TOLERANCE = 0.02  # of the scores' total size, which allows for a spreadsheet's rounding


class ColumnChoices(NamedTuple):
    """What the user says about the columns that the model does not score from. `backtest` describes each field."""

    target: str | None
    blank_target: BlankTarget | None
    treatment: str | None
    control: Label | None
    by: str | Sequence[str]


@dataclass(frozen=True)
class Customers:
    """Each customer once, at their best score. The best come first."""

    scores: FloatArray
    ids: pl.Series  # null for a customer without one
    outcomes: FloatArray  # NaN where not known
    treatment: Treatment | None
    by: list[Column]
    n_conflicts: int  # repeated customers with a response in only some of their rows
    n_training_rows: int
    has_other_scores: bool  # the table is a list whose own scores are not the model's

    @property
    def is_contact(self) -> BoolArray:
        return np.ones(len(self.scores), bool) if self.treatment is None else self.treatment.treated

    def on_list(self, cutoff: Cutoff) -> FloatArray:
        """Each one's share of a place on the list. Equal scores go by ID, as in `predict`.

        Without IDs they share their places, since the order or the cells of a file of results may show who responded.
        """
        alike = "score", "id", "is_contact"
        rows = pl.DataFrame({"score": self.scores, "id": self.ids, "is_contact": self.is_contact}).with_row_index("row")
        # Among equal scores, the contacts and the controls take turns.
        turn = (pl.int_range(1, pl.len() + 1) / pl.len()).over(alike)
        rows = rows.sort(-pl.col("score"), *id_order("id"), turn, "is_contact", nulls_last=True)
        n_kept = cutoff.n_kept(rows["score"].to_numpy(), rows["is_contact"].to_numpy())
        rows = rows.with_columns(share=pl.int_range(pl.len()) < n_kept).sort("row")
        return rows.select(pl.col("share").mean().over(alike)).to_series().to_numpy()


def read_customers(scoring: Scoring, choices: ColumnChoices) -> Customers:
    """Score the table a batch at a time, and keep only the columns that a back-test needs."""
    source, score, options = scoring.source, scoring.score, scoring.source.options
    target = outcomes.outcome_column(source, score.model, choices.target)
    treatment_name = outcomes.treatment_column(source, score, choices.treatment, choices.control)
    if treatment_name == target:
        raise InputError(f"Column {target!r} is the outcome, so it cannot also say who was contacted.")
    by = find_headings(source, choices.by)
    listed_scores = heading(source, score.column) if outcomes.is_contact_list(source, score) else None
    # The model's numbers and dates show how to read an outcome of 1,200, or a date of 01/02/2024.
    examples = [heading(source, column.name) for column in score.model.required_columns if column.kind in NOTATIONS]
    needed = dict.fromkeys(filter(None, (target, treatment_name, listed_scores, *by, *examples)))

    identity = Identity.of(source, score.model)
    training_rows = None if missing_columns(source, score.model) else TrainingRows(score, source)
    batches, parts = [], []
    for scored in scoring.batches():
        batch = replace(source.head, frame=scored.cells, first_row=scored.first_row)
        batches.append(replace(batch, frame=pl.DataFrame([scored.cells[name] for name in needed])))
        with without_notes():  # scoring has made them
            hashes = training_rows.hashes(batch) if training_rows else np.zeros(len(batch.frame), np.uint64)
        keys = identity.keys(scored.cells)
        part = pl.DataFrame({"score": scored.results[score.column], "key": keys, "hash": hashes})
        parts.append(part.with_columns(id=pl.when(identity.links(scored.cells).is_not_null()).then("key")))
    cells, rows = concat_batches(batches), pl.concat(parts)

    scores = rows["score"].cast(pl.Float64).to_numpy()
    has_other_scores = listed_scores is not None and _differ(scores, cells, listed_scores, options)
    if has_other_scores:  # the list's own are what was promised
        scores = read_scores(cells, scoring, SettledConventions())
    actual = outcomes.read_outcomes(cells, target, options, score, choices.blank_target, treatment_name)
    is_known, treatment = ~np.isnan(actual), None
    # A column that is merely named "control" may mark nobody as one, or be about something else.
    is_wanted = choices.treatment is not None or choices.control is not None or isinstance(score, Uplift)
    if treatment_name is not None and (is_wanted or outcomes.flags_controls(cells.column(treatment_name))):
        treatment = outcomes.read_control_group(cells, treatment_name, options, score.model, choices.control, is_known)
    by_columns = [_typed(cells, name, scoring) for name in by]
    customers = _one_row_each(scores, rows["key"], actual, treatment, by_columns)
    _refuse_different_amounts(customers, cells, target)
    best = customers["row"].to_numpy().astype(np.int64)
    return Customers(
        scores[best],
        rows["id"].gather(best),
        customers["outcome"].to_numpy(),
        treatment and treatment._replace(treated=customers["treated"].to_numpy()),
        [column.take(best) for column in by_columns],
        int(customers["conflict"].sum()),
        training_rows.count(rows["hash"].to_numpy()[is_known], actual[is_known]) if training_rows else 0,
        has_other_scores,
    )


def _one_row_each(
    scores: FloatArray, keys: pl.Series, actual: FloatArray, treatment: Treatment | None, by: list[Column]
) -> pl.DataFrame:
    """Each customer's best "row", best first, and what their rows say together, whatever the order of those.

    A customer responded, or was "treated", if any row says so. "other_amount" is a row that contradicts "outcome".
    """
    treated = np.ones(len(scores), bool) if treatment is None else treatment.treated
    tie_breaks = {f"by {position}": column.values for position, column in enumerate(by)}
    columns = {"score": scores, "key": keys, "outcome": actual, "treated": treated, **tie_breaks}
    rows = pl.DataFrame(columns, nan_to_null=True).with_row_index("row")
    outcome = pl.col("outcome")
    response = outcome.filter(outcome != 0).first()
    return (
        rows.sort(-pl.col("score"), *tie_breaks, nulls_last=True, maintain_order=True)
        .group_by("key", alone=pl.when(pl.col("key").is_null()).then("row"), maintain_order=True)
        .agg(
            pl.col("row").first(),
            outcome=response.fill_null(outcome.max()),
            # A row without an outcome may lack a group too, and then only seems treated.
            treated=pl.col("treated").filter(outcome.is_not_null()).max().fill_null(pl.col("treated").max()),
            conflict=outcome.min() != outcome.max(),
            other_amount=pl.col("row").filter((outcome != 0) & (outcome != response)).first(),
        )
    )


def _refuse_different_amounts(customers: pl.DataFrame, cells: RawBatch, target: str) -> None:
    """They may be separate orders, which add up, or a total at two dates, which do not."""
    if len(rows := customers["other_amount"].drop_nulls().to_numpy()):
        problem = (
            "differs from the amount in another row of the same customer, so it is unclear what they brought. "
            f"Customers with such rows: {len(rows):,}. Give each one row, with their total."
        )
        raise cells.cell_error(target, int(rows.min()), problem)


def _typed(cells: RawBatch, name: str, scoring: Scoring) -> Column:
    """Numbers and dates that the model knows are read as in training, and any other column as its cells suggest."""
    options = scoring.source.options
    for trained in scoring.score.model.types:
        if name_key(trained.name) == name_key(name) and trained.kind in NOTATIONS:
            bad_cells = BadCells() if scoring.options.blank_bad_cells else None
            return read_as(cells, [trained], options, bad_cells=bad_cells).columns[trained.name]
    copy = replace(cells, frame=cells.frame.clone())  # `infer_table` empties its batch
    return infer_table(copy, options, skip=set(cells.frame.columns) - {name}, for_model=False).columns[name]


def _differ(scores: FloatArray, cells: RawBatch, name: str, options: ReadOptions) -> bool:
    listed = ColumnParser(cells, options, bad_cells=BadCells()).read(ColumnType(name, "number")).values
    return bool(np.nansum(np.abs(listed - scores)) > SCORE_TOLERANCE * np.abs(scores).sum())
