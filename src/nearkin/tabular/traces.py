"""Clearing what a table model learned of the values that only some removed rows had.

Every such value goes, or moves to a place that the remaining rows decide. Sums over many rows stay as they are.
"""

from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import polars as pl

from nearkin.runtime.types import BoolArray, FloatArray
from nearkin.tables.compact import copied
from nearkin.tables.postcodes import MAX_DEPTH, areas_at, smallest_areas
from nearkin.tables.table import Column, Table
from nearkin.tabular.dates.calendar import Calendar
from nearkin.tabular.dates.day_counts import DayCounts
from nearkin.tabular.distance import LearnedDistance
from nearkin.tabular.encoders import CategoryEncoder, NumberEncoder, TextEncoder
from nearkin.tabular.encoders.category import NO_DIMENSION, levels_in_use
from nearkin.tabular.encoders.ranks import known_values
from nearkin.tabular.ranges import Limit, Ranges
from nearkin.tabular.training_set import TrainingSet

OFF_CENTER = 0.997  # the exact middle of a gap in evenly spaced numbers would be the number that was removed
SCALE_STEPS = 8  # to each doubling, where a scale is rounded
RESIDUAL_STEPS = 256  # to each unit, where residuals are rounded
POOLED_CUSTOMERS = 4  # who share one date, where it is not known whose each was

Rows = TypeVar("Rows", Table, Column, np.ndarray)


class Split(NamedTuple, Generic[Rows]):
    """The rows that are removed, and those that remain."""

    gone: Rows
    kept: Rows


def _columns(rows: Split[Table], name: str) -> Split[Column]:
    return Split(rows.gone.columns[name], rows.kept.columns[name])


def _values(rows: Split[Table], name: str) -> Split[np.ndarray]:
    return Split(rows.gone.columns[name].values, rows.kept.columns[name].values)


def _is_own_number(numbers: FloatArray, values: Split[np.ndarray]) -> BoolArray:
    """For each number, whether removed rows have it and no others."""
    return np.isin(numbers, values.gone) & ~np.isin(numbers, values.kept)


def _is_own_key(keys: pl.Series, column: Split[Column]) -> BoolArray:
    """For each category or postcode area, whether removed rows are in it and no others."""
    gone, kept = levels_in_use(column.gone)[0], levels_in_use(column.kept)[0]
    if not column.gone.type.style.postcode:
        return (keys.is_in(gone.implode()) & ~keys.is_in(kept.implode())).to_numpy()
    gone, kept = (
        pl.concat(areas_at(own, 1 + depth) for depth in range(MAX_DEPTH)).drop_nulls() for own in (gone, kept)
    )
    return smallest_areas(keys, gone.filter(~gone.is_in(kept.implode()))).is_not_null().to_numpy()


def blurred(points: FloatArray, values: Split[np.ndarray]) -> FloatArray:
    """Ascending points, with the removed rows' own spread over the gaps between other values in which they lie.

    So every remaining value is between the same two points as before.

    >>> blurred(np.array([1.0, 2.1, 9e9]), Split(np.array([2.1, 9e9]), np.array([1.0, 2.0, 4.0]))).round(1).tolist()
    [1.0, 3.0, 7.0]
    """
    is_own = _is_own_number(points, values)
    if not is_own.any():
        return points
    others = np.union1d(points[~is_own], known_values(values.kept))
    # Past either end, a point goes so far out that the outermost values are no nearer to it than to the next point.
    marks = np.union1d(points[~is_own], others[[0, -1]])
    below, above = np.diff(marks)[[0, -1]] if len(marks) > 1 else (1, 1)
    edges = np.concatenate([[others[0] - 2 * below], others, [others[-1] + 2 * above]])
    gaps = np.searchsorted(others, points[is_own])
    places = 1 + np.arange(len(gaps)) - np.searchsorted(gaps, gaps)
    moved = points.copy()
    moved[is_own] = edges[gaps] + np.diff(edges)[gaps] * OFF_CENTER * places / (1 + np.bincount(gaps)[gaps])
    return moved


def _cleared_numbers(encoder: NumberEncoder, values: Split[np.ndarray]) -> NumberEncoder:
    """The same encoder, if it holds none of their values. Knots move and never go, because bins are counted by them."""
    if (knots := blurred(encoder.ranks.knots, values)) is not encoder.ranks.knots:
        encoder = replace(encoder, ranks=replace(encoder.ranks, knots=knots))
    if encoder.center is None:
        return encoder
    own = np.setdiff1d(values.gone, values.kept)
    center, scale = encoder.center, encoder.scale
    if not any(np.isclose(own, end, rtol=1e-12).any() for end in (center, center + scale)):  # a median, or a range
        return encoder
    mean = center + scale * encoder.missing_coordinate
    center = float(known_values(values.kept).mean())  # which moves all rows alike
    scale = float(2 ** ((np.floor(SCALE_STEPS * np.log2(scale)) + 0.5) / SCALE_STEPS))
    return replace(encoder, center=center, scale=scale, missing_coordinate=(mean - center) / scale)


def _cleared_text(encoder: TextEncoder, column: Split[Column]) -> TextEncoder:
    """Without the words that only they used. No other training row's encoding changes."""
    is_kept = np.ones(len(encoder.terms), bool)
    is_kept[encoder.tf_idf(column.gone).indices] = False
    is_kept[encoder.tf_idf(column.kept).indices] = True
    terms = copied(encoder.terms.filter(is_kept))
    arrays = [array[is_kept] for array in (encoder.idf, encoder.term_weights, encoder.projection, encoder.coefficients)]
    if terms.is_empty():  # a vocabulary never is
        terms, arrays = pl.Series([""]), [np.zeros((1, *array.shape[1:]), array.dtype) for array in arrays]
    idf, term_weights, projection, coefficients = arrays
    return TextEncoder(encoder.name, terms, idf, term_weights, projection, coefficients, encoder.prediction_ranks)


def _cleared_categories(encoder: CategoryEncoder, column: Split[Column]) -> tuple[CategoryEncoder, np.ndarray]:
    """Without the levels that only they had. Also the one-hot dimensions that go with those."""
    is_kept = np.append(~_is_own_key(encoder.keys, column), [True, True])
    dimensions = encoder.one_hot_dimensions[is_kept]
    unused = np.setdiff1d(encoder.one_hot_dimensions, np.append(dimensions, NO_DIMENSION))
    return replace(
        encoder,
        keys=copied(encoder.keys.filter(is_kept[:-2])),
        one_hot_dimensions=dimensions - np.searchsorted(unused, dimensions),
        bins=encoder.bins[is_kept],
        target_encodings=encoder.target_encodings[is_kept],
    ), unused


def cleared_distance(
    distance: LearnedDistance, training: TrainingSet, rows: Split[Table], n_jobs: int | None
) -> tuple[LearnedDistance, TrainingSet]:
    """The distance without the removed rows' own values, and the remaining rows' `training` set to suit it."""
    encoders = [
        _cleared_numbers(encoder, _values(rows, encoder.name)) if isinstance(encoder, NumberEncoder) else encoder
        for encoder in distance.encoders
    ]
    if any(new is not old for new, old in zip(encoders, distance.encoders, strict=True)):
        training = _relocated(training, rows.kept, distance, replace(distance, encoders=encoders), n_jobs)

    widths, is_used = distance.widths.copy(), np.ones(distance.widths.sum(), bool)
    for position, encoder in enumerate(encoders):
        if isinstance(encoder, TextEncoder):
            encoders[position] = _cleared_text(encoder, _columns(rows, encoder.name))
        elif isinstance(encoder, CategoryEncoder):
            encoders[position], unused = _cleared_categories(encoder, _columns(rows, encoder.name))
            if widths[position]:
                is_used[distance.widths[:position].sum() + unused] = False
                widths[position] -= len(unused)
    distance = replace(distance, encoders=encoders, widths=widths)
    if distance.projection is not None:
        return replace(distance, projection=distance.projection.compress(is_used, axis=1)), training
    return distance, replace(training, coordinates=training.coordinates.compress(is_used, axis=1))


def _relocated(
    training: TrainingSet, rows: Table, old: LearnedDistance, new: LearnedDistance, n_jobs: int | None
) -> TrainingSet:
    """Each row moves as a query like it does. Encoding it afresh would lose its cross-fitting."""

    def moved(stored: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return np.where(before == after, stored, after + (stored - before))

    before, after = old.locate(rows, n_jobs), new.locate(rows, n_jobs)
    adjustment = training.adjustment
    if adjustment is not None and before.scores is not None and after.scores is not None:
        adjustment = replace(adjustment, scores=moved(adjustment.scores, before.scores, after.scores))
    coordinates = moved(training.coordinates, before.coordinates, after.coordinates)
    return replace(training, coordinates=coordinates, adjustment=adjustment)


def cleared_residuals(residuals: FloatArray, estimates: FloatArray) -> FloatArray:
    """Sorted residuals, with the nearest to each of the `estimates` filled in from those beside it.

    Nothing records whose each residual is, so all are also rounded: outwards, to keep the intervals' coverage.
    """
    n_own = min(len(estimates), len(residuals) // 2)  # a large table has residuals for only some of its rows
    estimates = np.sort(estimates)[np.linspace(0, len(estimates) - 1, n_own).astype(int)]
    nearest, order = np.searchsorted((residuals[1:] + residuals[:-1]) / 2, estimates), np.arange(n_own)
    is_own = np.zeros(len(residuals), bool)
    is_own[order + np.maximum.accumulate(nearest - order).clip(max=len(residuals) - n_own)] = True  # no two share one
    for end in 0, -1:  # weights and repeated customers make copies of the extremes
        is_end = residuals == residuals[end]
        is_own[is_end] = is_own[is_end].any()
    if not is_own.all():
        residuals = np.interp(np.arange(len(residuals)), np.flatnonzero(~is_own), residuals[~is_own])
    return np.sign(residuals) * np.ceil(np.abs(residuals) * RESIDUAL_STEPS) / RESIDUAL_STEPS


def cleared_ranges(ranges: Ranges, rows: Split[Table]) -> Ranges:
    """Only their own limits change, since a condensed model's are those of more rows than it holds."""

    def cleared(name: str, limit: Limit) -> Limit:
        if limit is None:
            return None
        if isinstance(limit, pl.Series):
            return copied(limit.filter(~_is_own_key(limit, _columns(rows, name))))
        return np.where(_is_own_number(limit, _values(rows, name)), np.asarray(of_kept.limits[name]), limit)

    of_kept = Ranges.fit(rows.kept)
    return Ranges({name: cleared(name, limit) for name, limit in ranges.limits.items()})


def cleared_calendar(calendar: Calendar, gone: Table, rows_per_customer: int) -> Calendar:
    """Without their dates. The as-of date keeps its count, because the dates of new rows are aligned by it."""
    columns = []
    for column in calendar.columns:
        days, counts = column.dates.days, column.dates.counts
        may_change = (days != 0) | (calendar.day is None)
        if (cells := gone.columns.get(column.type.name)) is not None:
            own = DayCounts.of(cells).since(calendar.day or 0)
            counts = counts.copy()
            counts[np.isin(days, own.days) & may_change] -= own.counts[np.isin(own.days, days[may_change])]
            dates = DayCounts(days[counts > 0], counts[counts > 0])
        else:  # the rows do not say which dates are theirs, so none that may be one customer's stays
            is_rare = (counts <= rows_per_customer) & may_change
            pooled = _pooled(days[is_rare].repeat(counts[is_rare]), POOLED_CUSTOMERS * rows_per_customer)
            dates = DayCounts(days[~is_rare], counts[~is_rare]) + pooled
        if dates.n_rows:
            columns.append(column._replace(dates=dates))
    return replace(calendar, columns=columns)


def _pooled(days: np.ndarray, size: int) -> DayCounts:
    """Ascending days in runs of at least `size`, each moved to its median. Too few for one run are left out."""
    runs = np.array_split(days, len(days) // size) if len(days) >= size else []
    return DayCounts.of_days(np.repeat([np.median(run) for run in runs], np.array([len(run) for run in runs], int)))
