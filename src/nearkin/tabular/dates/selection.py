"""Choosing the derived columns that tell something about the outcome beyond what the ages tell.

The test is strict, because a weekday or a month that is used in vain makes scores move with the calendar. The rows are
split into alternate periods, such as odd and even weeks for a weekday, and what each half shows must hold in the
other. So neither one odd week nor a sharp effect of age passes for a cycle.
"""

import itertools
from typing import NamedTuple

import numpy as np

from nearkin.runtime.ranks import average_ranks
from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.tables.spelling import name_key
from nearkin.tables.table import Column, Table
from nearkin.tabular.dates.derived import DerivedColumn, months_since_1970
from nearkin.tabular.sample import TrainingSample

MIN_ROWS = 100
MAX_ROWS = 20_000
MAX_SOURCES = 12  # the fullest columns of dates
MAX_DERIVED = 6
N_KNOTS = 7  # of the broken line through each column's ages
N_GAP_BINS = 10
EFFECT_SHRINKAGE = 20  # rows of no effect, added to each bin
MIN_Z = 3.0  # in each half
MIN_EXPLAINED = 0.001  # as a share of the variance that the ages leave


class _Candidate(NamedTuple):
    """A derived column, on the rows where it is not blank."""

    column: DerivedColumn
    rows: IntArray
    bins: IntArray
    in_first_half: BoolArray
    moments: IntArray  # equal for rows with one date, which may share their luck, as those of one customer do


def helpful_columns(sample: TrainingSample) -> list[DerivedColumn]:
    """The best first. Each adds something to the ages and to those before it."""
    table = sample.table.span(slice(0, min(MAX_ROWS, sample.table.n_rows)))
    dates = [column for column in table.features if column.type.kind == "date" and (~column.missing).sum() >= MIN_ROWS]
    dates = sorted(dates, key=lambda column: (column.missing.sum(), name_key(column.type.name)))[:MAX_SOURCES]
    if not dates:
        return []
    ranks = np.apply_along_axis(average_ranks, 0, sample.outcomes[: table.n_rows])  # they tame heavy tails
    residuals = _residuals(dates, ranks)
    candidates = [_candidate(column, table) for column in _possible_columns(dates) if column.name not in table.columns]
    chosen: list[DerivedColumn] = []
    while len(chosen) < MAX_DERIVED:
        passed = [(share, each) for each in candidates if (share := _explained(each, residuals)) >= MIN_EXPLAINED]
        if not passed:
            break
        _, best = max(passed, key=lambda pair: pair[0])
        chosen.append(best.column)
        residuals[best.rows] -= _effects(best.bins, residuals[best.rows], best.bins.max() + 1)[best.bins]
        candidates = [each for _, each in passed if each is not best]
    return chosen


def _possible_columns(dates: list[Column]) -> list[DerivedColumn]:
    names = [column.type.name for column in sorted(dates, key=lambda column: float(np.nanmedian(column.values)))]
    return [
        *(DerivedColumn(aspect, [name]) for name in names for aspect in ("hour", "weekday", "month")),
        *(DerivedColumn("gap", list(pair)) for pair in itertools.combinations(names, 2)),
    ]


def _residuals(dates: list[Column], outcomes: FloatArray) -> FloatArray:
    """[row, outcome]: what is left by a least-squares fit of a broken line through each column's ages."""
    terms = [np.ones(len(outcomes))]
    for column in dates:
        knots = np.unique(np.nanquantile(column.values, np.linspace(0.002, 0.998, N_KNOTS)))
        terms += [np.nan_to_num(np.interp(column.values, knots, peak)) for peak in np.eye(len(knots))]
    design = np.column_stack(terms)
    return outcomes - design @ np.linalg.lstsq(design.T @ design, design.T @ outcomes, rcond=1e-10)[0]


def _candidate(column: DerivedColumn, table: Table) -> _Candidate:
    derived = column.compute(table)
    rows = np.flatnonzero(~derived.missing)
    values = derived.values[rows]
    source = table.columns[column.sources[0]].take(rows)
    moments = np.unique(source.values, return_inverse=True)[1]
    periods: np.ndarray
    if column.aspect == "gap":
        values = (average_ranks(values) - 1) * N_GAP_BINS // max(1, len(rows))
        periods = moments
    elif column.aspect == "month":
        periods = (
            months_since_1970(source.days) - months_since_1970(source.days.max(keepdims=True, initial=0)) - 1
        ) // 12
    else:
        periods = source.values // (7 if column.aspect == "weekday" else 1)
    return _Candidate(column, rows, values.astype(np.int64), periods % 2 == 0, moments)


def _sums(groups: IntArray, values: FloatArray, n_groups: int) -> FloatArray:
    return np.column_stack([np.bincount(groups, outcome, n_groups) for outcome in values.T])


def _effects(bins: IntArray, residuals: FloatArray, n_bins: int) -> FloatArray:
    """[bin, outcome]"""
    totals = _sums(bins, residuals - residuals.mean(axis=0), n_bins)
    return totals / (np.bincount(bins, minlength=n_bins)[:, None] + EFFECT_SHRINKAGE)


def _explained(candidate: _Candidate, residuals: FloatArray) -> float:
    """The share of the variance that each half's effects explain in the other; 0 unless both are beyond chance."""
    bins, known = candidate.bins, residuals[candidate.rows]
    explained = 0.0
    for in_train in candidate.in_first_half, ~candidate.in_first_half:
        if in_train.all() or not in_train.any():
            return 0.0
        predicted = _effects(bins[in_train], known[in_train], bins.max() + 1)[bins[~in_train]]
        actual = known[~in_train] - known[~in_train].mean(axis=0)
        agreement = np.bincount(candidate.moments[~in_train], (predicted * actual).sum(axis=1))
        if agreement.sum() <= MIN_Z * np.linalg.norm(agreement):
            return 0.0
        explained += agreement.sum() ** 2 / (predicted**2).sum()
    return explained / (residuals**2).sum()
