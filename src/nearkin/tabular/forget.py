"""Removing customers from a fitted table model. `traces.py` clears what it learned of their values."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.types import BoolArray
from nearkin.tables.id_columns import IdRank, rank_heading
from nearkin.tables.ids import find_ids
from nearkin.tables.table import CONTACT_DETAIL, IDENTIFIER, Column, Table
from nearkin.tabular import traces
from nearkin.tabular.distance import LearnedDistance
from nearkin.tabular.kriging import PLACES
from nearkin.tabular.model import TableModel
from nearkin.tabular.sizes import SizeModel
from nearkin.tabular.traces import Split
from nearkin.tabular.training_set import TrainingSet
from nearkin.tabular.tuning import ValidationResult
from nearkin.tabular.uplift.target import UpliftTarget
from nearkin.tabular.vote import VoteParams
from nearkin.voting.rule import TIE
from nearkin.voting.targets import BinaryTarget

MIN_ROWS = 2
MAX_IDS_LISTED = 20
WHAT_STAYS = (
    "What was learned from all the rows together stays: the columns' scales and weights, the score model, the vote's "
    "settings, the names of the classes and the as-of date. To remove their part in that too, train again without them."
)


@dataclass(frozen=True)
class Forgotten:
    """What `forget` removed from a model. It prints as a report."""

    n_customers: int
    n_rows: int
    not_found: list[str]  # IDs, as they were given
    passed_over: list[str]  # IDs that stay, though only zeros or case tell them from one that was given
    id_column: str
    is_condensed: bool

    def __str__(self) -> str:
        if self.n_customers:
            removed = f"{_counted(self.n_customers, 'customer')} ({_counted(self.n_rows, 'row')})"
            lines = [f"Removed {removed}, by column {self.id_column!r}."]
        else:
            lines = ["No customer was removed, and the model is unchanged."]
        if self.not_found:
            listed = _listed(self.not_found)
            lines.append(f"{_counted(len(self.not_found), 'ID')} not found in column {self.id_column!r}: {listed}")
        if self.passed_over:
            lines.append(f"These similar IDs were taken for other customers, and stay: {_listed(self.passed_over)}")
        if self.is_condensed:
            lines.append(
                "A condensed model holds only some of its training rows, so an ID may well be absent. Rare categories, "
                "words and extreme values of the other rows cannot be traced to an ID, and stay until you train again."
            )
        return "\n".join(lines + [WHAT_STAYS] * bool(self.n_customers))


def _listed(ids: list[str]) -> str:
    return ", ".join(ids[:MAX_IDS_LISTED]) + ", …" * (len(ids) > MAX_IDS_LISTED)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def forget(model: TableModel, ids: pl.Series, n_jobs: int | None) -> tuple[TableModel, Forgotten]:
    """The model without the customers who have these IDs, and what went."""
    column = id_column(model)
    is_found, n_customers, not_found, passed_over = find_ids(ids, held_ids(column))
    is_gone = is_found if column.labels is None else np.append(is_found, False)[column.values]  # a blank's value is -1
    is_condensed = model.condensed is not None
    result = Forgotten(n_customers, int(is_gone.sum()), not_found, passed_over, column.type.name, is_condensed)
    if is_gone.any():
        return _without_rows(model, is_gone, n_jobs), result
    return model.keeping(np.arange(len(is_gone))) if n_customers else model, result


def held_ids(column: Column) -> pl.Series:
    """With those of rows that were left out of the model, whose labels it may still have."""
    return column.series() if column.labels is None else column.labels


def id_column(model: TableModel) -> Column:
    """The IDs of the training rows. A model without them is refused."""
    if model.rows.identifiers:
        column = model.rows.identifiers[0]
        _require_customers_id(column.type.name, model)
        return column
    contacts = ", ".join(repr(column.name) for column in model.types if column.reason == CONTACT_DETAIL)
    raise InputError(
        "This model has no ID column, so it cannot tell whose rows it holds. "
        f"Contact details{f' ({contacts})' if contacts else ''} are never stored. Train it again without these "
        "customers, and with a column such as 'customer_id'."
    )


def _require_customers_id(stored: str, model: TableModel) -> None:
    """Refuse a model that was trained with a customer's ID but kept another, by which the wrong person would go."""
    own = rank_heading(stored)
    for column in model.types:
        rank = rank_heading(column.name)
        is_filled = column.reason == IDENTIFIER or (column.kind != "ignored" and rank == IdRank.CUSTOMER)
        if is_filled and rank > own and rank in (IdRank.PLAIN, IdRank.CUSTOMER):  # which hold whatever the cells are
            raise InputError(
                f"This model keeps {stored!r} as its ID and not {column.name!r}, so it cannot tell whose rows it "
                "holds. Nothing was removed. Train it again without these customers."
            )


def _without_rows(model: TableModel, is_gone: BoolArray, n_jobs: int | None) -> TableModel:
    """The model without these training rows, and without any value that only they had."""
    _require_enough_left(model, is_gone)
    kept = np.flatnonzero(~is_gone)
    rows = _split(model.rows, is_gone)
    sizes = model.sizes
    if sizes is not None:
        vote = _vote_without(sizes, model.rows.take(sizes.rows), is_gone[sizes.rows], n_jobs)
        sizes = SizeModel(sizes.amounts.take(kept), *vote)
    rows_per_customer = int(np.unique(rows.gone.identifiers[0].values, return_counts=True)[1].max())
    return replace(
        model.keeping(kept),
        ranges=traces.cleared_ranges(model.ranges, rows),
        calendar=traces.cleared_calendar(model.calendar, rows.gone, rows_per_customer),
        sizes=sizes,
        **_vote_without(model, model.rows, is_gone, n_jobs)._asdict(),
    )


def _split(table: Table, is_gone: BoolArray) -> Split[Table]:
    return Split(table.take(np.flatnonzero(is_gone)), table.take(np.flatnonzero(~is_gone)))


def _require_enough_left(model: TableModel, is_gone: BoolArray) -> None:
    """Each kind of row that the model compares must keep some of its rows."""
    target = model.target
    kinds = [("rows", np.ones(len(is_gone), bool), MIN_ROWS)]
    if model.sizes is not None:
        kinds += [("rows with an amount", target.values != 0, 1), ("rows with an amount of 0", target.values == 0, 1)]
    elif isinstance(target, UpliftTarget):
        kinds += [("contacted rows", target.treated, 1), ("controls", ~target.treated, 1)]
    elif isinstance(target, BinaryTarget):
        kinds += [
            (f"rows of class {name!r}", target.values == at, 1) for at, name in enumerate(target.classes.tolist())
        ]
    for kind, is_of_kind, fewest in kinds:
        n_left = np.count_nonzero(is_of_kind & ~is_gone)
        if n_left < fewest and (is_of_kind & is_gone).any():
            raise InputError(
                f"That would leave too few {kind} to predict from: {n_left} of {is_of_kind.sum():,}. Nothing was "
                "removed. Delete the model, and train another on more customers."
            )


class _Vote(NamedTuple):
    """The fields that a table model and its size model both have."""

    distance: LearnedDistance
    training: TrainingSet
    params: VoteParams
    validation: ValidationResult


def _vote_without(model: TableModel | SizeModel, rows: Table, is_gone: BoolArray, n_jobs: int | None) -> _Vote:
    """`rows` are those that vote in this `model`."""
    params, validation = model.params, model.validation
    if not is_gone.any():
        return _Vote(model.distance, model.training, params, validation)
    training = model.training.subset(np.flatnonzero(~is_gone))
    if training.sample_weight.sum() < 1:  # too light to fill a single place
        training = replace(training, weights=training.sample_weight / training.sample_weight.mean())
    if (n_places := int(training.sample_weight.sum() + TIE)) < params.k:
        params = params._replace(k=n_places, kriging=params.kriging * (n_places >= PLACES))

    outcomes = Split(model.training.target.values[is_gone], training.target.values)
    if len(validation.scaled_residuals):
        held_out = training.predict(model.training.points(np.flatnonzero(is_gone)), params, n_jobs)
        estimates = (outcomes.gone - held_out.values[:, 0]) / validation.units(held_out.values[:, 0], held_out.std)
        residuals = traces.cleared_residuals(validation.scaled_residuals, estimates)
        validation = replace(validation, scaled_residuals=residuals)
    if (adjustment := training.adjustment) is not None and (cap := adjustment.cap) is not None:
        low, high = traces.blurred(np.array([cap.low, cap.high]), outcomes).tolist()
        training = replace(training, adjustment=replace(adjustment, cap=cap._replace(low=low, high=high)))
    distance, training = traces.cleared_distance(model.distance, training, _split(rows, is_gone), n_jobs)
    return _Vote(distance, training, params, validation)
