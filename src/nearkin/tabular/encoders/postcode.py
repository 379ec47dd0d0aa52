"""Postcodes: a category whose levels are areas, each as small as the training rows can support.

The *broad* areas owe nothing to the outcomes, and give the one-hot coordinates. Smaller ones are added where the
outcomes differ, and count only through the target encoding. That is cross-fitted together with the choice
of areas, so a training row's outcome has no say in its own coordinates.
"""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special

from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.tables.categories import match_keys
from nearkin.tables.postcodes import MAX_DEPTH, areas_at, by_area, smallest_areas
from nearkin.tables.table import Column, Table
from nearkin.tabular.encoders.base import Encoder, FittedColumn
from nearkin.tabular.encoders.category import MAX_ENCODED_OUTCOMES, CategoryEncoder, levels_in_use, target_encoding
from nearkin.tabular.encoders.ranks import fit_ranks_by_outcome
from nearkin.tabular.sample import TrainingSample

MIN_ROWS_PER_AREA = 10  # but for the widest areas
MAX_SHARE_OF_A_BROAD_AREA = 0.5  # one with more of the rows, as a local firm's has, is split whatever the outcomes
MAX_P_VALUE = 0.002  # at each depth, of splitting areas whose parts differ only by chance


class _Areas(NamedTuple):
    """Every area that holds a training row. Blanks count as one more of the widest, numbered after the last."""

    keys: pl.Series  # sorted
    of_rows: IntArray  # [depth, row]: the row's area, or -1 if it has none so small


class _Choice(NamedTuple):
    is_chosen: BoolArray  # for each area
    effects: FloatArray  # [area, outcome]: what it adds to the encoding of the area around it; 0 unless it is chosen


def fit_postcodes(column: Column, sample: TrainingSample, supervised: bool) -> FittedColumn:
    """Like `CategoryEncoder.fit`, for a column of postcodes."""
    areas = _areas_of(column)
    is_broad = _broad_areas(areas)
    broad = CategoryEncoder.fit(by_area(column, areas.keys.filter(is_broad[:-1])), sample, supervised)
    if not supervised:
        return broad
    outcomes = sample.outcomes[:, :MAX_ENCODED_OUTCOMES]
    is_chosen, effects = _choose(areas.of_rows, outcomes, sample.weights, is_broad)
    if (is_chosen == is_broad).all():
        return broad

    held_out = np.zeros(outcomes.shape)
    for train, test in sample.splits():
        choice = _choose(areas.of_rows[:, train], outcomes[train], sample.weights[train], is_broad)
        held_out[test] = _encodings(choice.effects, areas.of_rows[:, test])

    keys = areas.keys.filter(is_chosen[:-1])
    of_areas = _encodings(effects, _paths(keys, areas.keys))
    _fill_emptied_areas(of_areas, keys, column)
    encodings = np.vstack([of_areas, effects[-1], np.zeros(outcomes.shape[1])])
    assert isinstance(broad.encoder, CategoryEncoder)
    blank = len(broad.encoder.keys)
    broad_levels = np.append(match_keys(keys, broad.encoder.keys).fill_null(blank + 1), [blank, blank + 1])
    encoder = replace(
        broad.encoder,
        keys=keys,
        one_hot_dimensions=broad.encoder.one_hot_dimensions[broad_levels],
        bins=np.zeros(len(broad_levels), np.uint8),  # with the area known, the encodings would give outcomes away
        target_encodings=encodings,
        encoding_ranks=fit_ranks_by_outcome(held_out),
    )
    return FittedColumn(encoder, encoder.encode_levels(encoder.levels(column), held_out))


def with_areas(table: Table, encoders: list[Encoder]) -> Table:
    """The table with each postcode replaced by the area that it counts as, such as SW, or else by its widest area."""
    known: dict[str, pl.Series] = {}
    for encoder in encoders:  # a model of two parts may have two for one column
        if isinstance(encoder, CategoryEncoder):
            known[encoder.name] = pl.concat([encoder.keys, known.get(encoder.name, encoder.keys)]).unique().sort()
    areas = {
        name: by_area(cells, known.get(name)) for name, cells in table.columns.items() if cells.type.style.postcode
    }
    return Table(table.columns | areas, table.n_rows)


def _areas_of(column: Column) -> _Areas:
    postcodes, levels = levels_in_use(column)
    keys = pl.concat(areas_at(postcodes, depth + 1) for depth in range(MAX_DEPTH)).drop_nulls().unique().sort()
    of_blanks = [len(keys)] + [-1] * (MAX_DEPTH - 1)
    return _Areas(keys, np.column_stack([_paths(postcodes, keys), of_blanks])[:, levels])


def _paths(keys: pl.Series, areas: pl.Series) -> IntArray:
    """[depth, key]: the position among the `areas` of each one that holds the key, or -1."""
    by_depth = (areas_at(keys, depth + 1).cast(pl.Enum(areas)).to_physical() for depth in range(MAX_DEPTH))
    return np.array([positions.cast(pl.Int64).fill_null(-1).to_numpy() for positions in by_depth])


def _encodings(effects: FloatArray, paths: IntArray) -> FloatArray:
    return (effects[paths] * (paths >= 0)[..., None]).sum(axis=0)


def _fill_emptied_areas(encodings: FloatArray, keys: pl.Series, column: Column) -> None:
    """Give an area whose rows all went to its parts the nearest encoding among those.

    Otherwise a new postcode there would lie where no training row does.
    """
    has_rows = keys.is_in(smallest_areas(levels_in_use(column)[0], keys).implode()).to_numpy()
    for area in np.flatnonzero(~has_rows).tolist():
        of_parts = encodings[has_rows & keys.str.starts_with(keys[area]).to_numpy()]
        encodings[area] = of_parts[np.abs(of_parts - encodings[area]).sum(axis=1).argmin()]


def _broad_areas(areas: _Areas) -> BoolArray:
    paths = areas.of_rows
    sizes = np.bincount(paths[paths >= 0], minlength=len(areas.keys) + 1)
    is_broad = np.zeros(len(sizes), bool)
    is_broad[paths[0]] = True
    is_large = sizes > MAX_SHARE_OF_A_BROAD_AREA * (paths.shape[1] - sizes[-1])
    parts = paths[1:][is_large[paths[:-1]] & (paths[1:] >= 0)]
    is_broad[parts] = sizes[parts] >= MIN_ROWS_PER_AREA
    return is_broad


def _choose(paths: IntArray, outcomes: FloatArray, weights: FloatArray, is_broad: BoolArray) -> _Choice:
    """From the widest areas to the smallest, shrink each one's mean outcome towards that of the area around it."""
    n_areas = len(is_broad)
    is_chosen = is_broad.copy()
    effects = target_encoding(paths[0], outcomes, n_areas, weights)
    residuals = outcomes - np.average(outcomes, axis=0, weights=weights) - effects[paths[0]]
    for wholes, parts in itertools.pairwise(paths):
        sizes = np.bincount(parts[parts >= 0], minlength=n_areas)
        rows = np.flatnonzero((parts >= 0) & (sizes[parts] >= MIN_ROWS_PER_AREA))
        if not len(rows):
            break
        rows = rows[is_broad[parts[rows]] | _parts_differ(wholes[rows], parts[rows], outcomes[rows])]
        if len(rows):
            is_chosen[parts[rows]] = True
            added = target_encoding(parts[rows], residuals[rows], n_areas, weights[rows])
            effects += added
            residuals[rows] -= added[parts[rows]]
    return _Choice(is_chosen, effects)


def _parts_differ(wholes: IntArray, parts: IntArray, outcomes: FloatArray) -> BoolArray:
    """For each row, whether the parts of its whole area differ in their outcomes by more than chance.

    This is a chi-squared test of each area, with Bonferroni's correction, and then one of all the rest together.
    """
    wholes = np.unique(wholes, return_inverse=True)[1]
    _, first_rows, parts = np.unique(parts, return_index=True, return_inverse=True)
    whole_of_part = wholes[first_rows]
    n_rows = np.bincount(wholes)
    statistics, degrees = np.zeros((2, len(n_rows)))
    for outcome in outcomes.T:
        centered = outcome - (np.bincount(wholes, outcome) / n_rows)[wholes]
        total = np.bincount(wholes, centered**2)
        between = np.bincount(whole_of_part, np.bincount(parts, centered) ** 2 / np.bincount(parts))
        varies = total > 1e-12
        statistics[varies] += ((n_rows - 1) * between)[varies] / total[varies]
        degrees[varies] += np.bincount(whole_of_part)[varies] - 1
    is_tested = degrees > 0
    differs = is_tested & (special.chdtrc(degrees, statistics) * is_tested.sum() < MAX_P_VALUE)
    rest = is_tested & ~differs
    if special.chdtrc(degrees[rest].sum(), statistics[rest].sum()) < MAX_P_VALUE:
        differs |= rest
    return differs[wholes]
