"""Linking twins that have no key, by Fellegi and Sunter's model of record linkage.

Each stable column's gap falls in one of a few levels. How much likelier a level is between twins than between random
rows is learned from near neighbours, starting from the pairs of a lead.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.groups import first_rows, group_numbers, linked_groups
from nearkin.tables.hashing import float_words, splitmix64
from nearkin.tabular.repeats.cells import Cells, Pairs, mean_gaps
from nearkin.tabular.repeats.verdict import MAX_STABLE_GAP, SharedOutcome

LEVEL_EDGES = np.array([0, 0.002, 0.006, 0.02, 0.05, 0.12, 1], np.float32)  # beyond the last is a blank
BLANK_LEVEL = len(LEVEL_EDGES)
MAX_CORRELATION = 0.95  # of two columns' ranks, for both to count as evidence
MAX_SEARCHED_COLUMNS = 8
MIN_SCALE = 0.002  # of a column's ranks in the search, which makes a column that never changes count most

N_QUERIES = 1500
N_NEIGHBORS_TO_LEARN = 24
N_NEIGHBORS_TO_LINK = 6
N_ROUNDS = 2  # of searching
N_STEPS = 3  # of expectation and maximisation, in each round
MIN_TWINS = 8
MAX_TWIN_DISTANCE = 0.4  # as a share of the distance to the nearest stranger
MIN_SHARE_APART = 0.3  # of the twins must be so near
CLEAR_SHARE_APART = 0.6
MIN_OUTCOME_SHARE_IN_A_CROWD = 0.8  # where fewer stand apart than that

# A missed twin flatters the score, and a stranger in a group does not, so the first odds are low. A group that grows
# large keeps only its surer links.
LOG_ODDS_TO_LINK = (-2.0, 0.0, 2.0, 4.0)
MAX_UNSURE_GROUP_ROWS = 30
MAX_GROUP_SHARE = 0.2  # of the rows. So many are not a customer


@dataclass(frozen=True)
class TwinModel:
    """How twins differ in their stable columns."""

    columns: IntArray
    log_ratios: FloatArray  # [column, level]: the level's chance between twins over that between random rows
    scales: FloatArray  # each column's mean gap between twins
    log_prior: float  # the chance that two random rows are twins

    @classmethod
    def fit(cls, cells: Cells, columns: IntArray, gaps: np.ndarray, weights: FloatArray, twins_per_row: float) -> Self:
        """From the `gaps` in these columns of pairs that are twins with the chances in `weights`."""
        log_ratios = np.zeros((len(columns), BLANK_LEVEL + 1))
        for index, (levels, random) in enumerate(zip(_levels(gaps), _levels(cells.random_gaps[columns]), strict=True)):
            chance = np.bincount(random, minlength=BLANK_LEVEL + 1)[:BLANK_LEVEL] + 0.5
            chance /= chance.sum()
            chance[0] = 1 / cells.n_values[columns[index]]
            # A little weight on every level lets the next step find changes that these pairs lack.
            seen = np.bincount(levels, weights, BLANK_LEVEL + 1)[:BLANK_LEVEL]
            seen += (1 + 0.01 * seen.sum()) * np.sqrt(chance) / np.sqrt(chance).sum()
            log_ratios[index, :BLANK_LEVEL] = np.log(seen / seen.sum() / chance)
        scales = np.fmax(gaps, 0) @ weights / weights.sum() + MIN_SCALE
        return cls(columns, log_ratios, scales, np.log(twins_per_row / cells.n_rows))

    def log_odds(self, gaps: np.ndarray) -> FloatArray:
        """That each pair, with these gaps in the model's columns, is twins."""
        return self.log_prior + np.take_along_axis(self.log_ratios, _levels(gaps), axis=1).sum(axis=0)


class Twins(NamedTuple):
    model: TwinModel
    outcome: SharedOutcome  # against each row's nearest stranger


def learn_twins(cells: Cells, pairs: Pairs) -> Twins | None:
    """Learn what twins are from `pairs`, most of which are. None if the table does not bear them out."""
    queries = np.arange(min(cells.n_rows, N_QUERIES))
    twins_per_row = 1.0
    for _ in range(N_ROUNDS):
        columns = _stable_columns(cells, pairs)
        if len(columns) < 2:
            return None
        stable = cells.only(columns)
        model = TwinModel.fit(cells, columns, stable.gaps(pairs), np.ones(len(pairs.first)), twins_per_row)
        neighbors = _nearest(stable, model.scales, queries, N_NEIGHBORS_TO_LEARN)
        gaps = stable.gaps(neighbors)
        for _ in range(N_STEPS):
            chances = (1 + np.tanh(model.log_odds(gaps) / 2)) / 2
            twins_per_row = chances.sum() / len(queries)
            if chances.sum() < MIN_TWINS:
                return None
            model = TwinModel.fit(cells, columns, gaps, chances, twins_per_row)
        is_twin = (model.log_odds(gaps) > 0) | (gaps == 0).all(axis=0)
        if is_twin.sum() < MIN_TWINS:
            return None
        pairs = _first_of_each_row(neighbors.take(is_twin), scatter=True)
        strangers = _first_of_each_row(neighbors.take(~is_twin & np.isin(neighbors.first, pairs.first)))
        share_apart = _share_apart(stable, pairs, strangers)
        if share_apart < MIN_SHARE_APART:
            return None
    outcome = SharedOutcome.of(cells, _without_mirrors(pairs), strangers)
    is_clear = share_apart >= CLEAR_SHARE_APART or outcome.share >= MIN_OUTCOME_SHARE_IN_A_CROWD
    return Twins(model, outcome) if is_clear else None


def _share_apart(cells: Cells, twins: Pairs, strangers: Pairs) -> float:
    """How often a row's twin is far nearer than its nearest stranger, and not just the nearer end of a crowd."""
    has_stranger = np.isin(twins.first, strangers.first)
    near, far = (np.nansum(cells.gaps(pairs), axis=0) for pairs in (twins.take(has_stranger), strangers))
    return float((near < MAX_TWIN_DISTANCE * far).sum() / len(twins.first))


def link_twins(cells: Cells, model: TwinModel) -> IntArray:
    """Group numbers for all the rows."""
    stable = cells.only(model.columns)
    is_blank = np.isnan(stable.ranks)
    hashes = np.zeros(cells.n_rows, np.uint64)
    for ranks in stable.ranks:
        hashes = splitmix64(hashes + float_words(ranks.astype(np.float64)))
    equal = group_numbers(hashes, missing=is_blank.mean(axis=0) >= 0.5)
    distinct = stable.take(first_rows(equal))

    links, log_odds = _likely_links(distinct, model)
    is_kept = np.ones(len(log_odds), bool)
    groups = linked_groups(distinct.n_rows, *links)
    for needed in LOG_ODDS_TO_LINK[1:]:
        is_large = np.bincount(groups[equal]) > MAX_UNSURE_GROUP_ROWS
        is_kept &= (log_odds > needed) | ~is_large[groups[links.first]]
        groups = linked_groups(distinct.n_rows, *links.take(is_kept))
    groups = groups[equal]
    for finer in equal, np.arange(cells.n_rows):
        is_giant = np.bincount(groups)[groups] > MAX_GROUP_SHARE * cells.n_rows
        groups = group_numbers(np.where(is_giant, cells.n_rows + finer, groups))
    return groups


def _likely_links(cells: Cells, model: TwinModel) -> tuple[Pairs, FloatArray]:
    """Neighbours that may be twins, with their log odds. A row with a blank also searches without that column."""
    all_columns = np.arange(len(cells.names))
    searches = [(all_columns, np.arange(cells.n_rows))]
    for column, is_blank in enumerate(np.isnan(cells.ranks[:MAX_SEARCHED_COLUMNS])):
        if is_blank.any():
            searches.append((np.delete(all_columns, column), np.flatnonzero(is_blank)))
    links, all_log_odds = [], []
    for columns, queries in searches:
        pairs = _nearest(cells.only(columns), model.scales[columns], queries, N_NEIGHBORS_TO_LINK)
        for part in np.array_split(np.arange(len(pairs.first)), N_NEIGHBORS_TO_LINK):  # to bound the memory
            log_odds = model.log_odds(cells.gaps(pairs.take(part)))
            is_likely = log_odds > LOG_ODDS_TO_LINK[0]
            links.append(pairs.take(part[is_likely]))
            all_log_odds.append(log_odds[is_likely])
    return Pairs(*np.concatenate(links, axis=1)), np.concatenate(all_log_odds)


def _levels(gaps: np.ndarray) -> IntArray:
    return np.searchsorted(LEVEL_EDGES, gaps)


def _stable_columns(cells: Cells, pairs: Pairs) -> IntArray:
    """The columns in which the pairs hardly differ, less any that only restates an earlier one."""
    columns = np.flatnonzero(mean_gaps(cells.gaps(pairs)) < MAX_STABLE_GAP * cells.usual_gaps)
    ranks = np.nan_to_num(cells.ranks[columns, :N_QUERIES] - 0.5)
    products = np.abs(ranks @ ranks.T)
    restates = products > MAX_CORRELATION * np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    return columns[~np.tril(restates, -1).any(axis=1)]


def _nearest(cells: Cells, scales: FloatArray, queries: IntArray, k: int) -> Pairs:
    """Each of the `queries` with its k nearest other rows, nearest first."""
    from scipy.spatial import KDTree

    points = (np.nan_to_num(cells.ranks, nan=0.5) / scales[:, None])[:MAX_SEARCHED_COLUMNS].T
    k = min(k + 1, cells.n_rows)
    neighbors = KDTree(points, balanced_tree=False, compact_nodes=False).query(points[queries], k, p=1)[1]
    pairs = Pairs(queries.repeat(k), np.ravel(neighbors))
    return pairs.take(pairs.first != pairs.second)


def _first_of_each_row(pairs: Pairs, scatter: bool = False) -> Pairs:
    """One pair for each first row: its earliest, or with `scatter` any."""
    if scatter:
        pairs = pairs.take(np.random.default_rng(0).permutation(len(pairs.first)))
    return pairs.take(first_rows(pairs.first))


def _without_mirrors(pairs: Pairs) -> Pairs:
    """Each pair once, whichever of its rows comes first."""
    return Pairs(*np.unique(np.sort(pairs, axis=0), axis=1))
