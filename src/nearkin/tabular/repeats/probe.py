"""Looking for twins where there is no key: rows that are next to each other in a few columns, and agree in others too.

A probe cuts the rows into blocks by some columns, and sorts each block by one more. Successive rows are compared with
control pairs that are a little further apart. Correlated and derived columns agree about as often in both. A customer's
stable columns agree far more often in successive rows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin.runtime.threads import slices
from nearkin.runtime.types import IntArray
from nearkin.tables.hashing import splitmix64
from nearkin.tabular.repeats.cells import MAX_PAIRS, Cells, Pairs

MIN_PROBES = 60
MAX_PROBES = 300
ROWS_PER_PROBE = 1000  # a larger table needs more columns in a probe, and more tries to pick only stable ones

MIN_VALUES_OF_A_SCALE = 15  # a column with fewer is sorted as labels are, with no meaning in being near
CONTROL_STEP = 12  # rows along a scale
MIN_BLOCK_ROWS = 200  # so that the step is short
ROWS_PER_VALUE = 4  # in a block
MAX_BINS = 32
CACHED_ROWS = 1 << 13  # are hashed at a time

MAX_AGREEING_GAP = 0.03
MAX_WITNESSES = 6
MIN_WITNESS_Z = 1.5
MIN_Z = 3.8
MIN_RATIO_ON_A_SCALE = 1.5  # of agreeing pairs to agreeing controls
MIN_RATIO_OF_LABELS = 4  # higher, because the next label is not a similar one


class Lead(NamedTuple):
    """Pairs that a probe found to agree too well."""

    z: float
    witnesses: IntArray  # the columns that agreed, beyond those that the probe used
    pairs: Pairs


def find_leads(cells: Cells) -> list[Lead]:
    """The leads from many probes, the strongest first."""
    rng = np.random.default_rng(0)
    n_probes = int(np.clip(cells.n_rows // ROWS_PER_PROBE, MIN_PROBES, MAX_PROBES))
    leads = (_probe(cells, column, block_rows, rng) for column, block_rows in _plans(cells, n_probes, rng))
    return sorted((lead for lead in leads if lead is not None), key=lambda lead: -lead.z)


def _is_scale(cells: Cells, column: int) -> bool:
    return bool(cells.is_ordered[column] and cells.n_values[column] >= MIN_VALUES_OF_A_SCALE)


def _plans(cells: Cells, n_probes: int, rng: np.random.Generator) -> Iterator[tuple[int, float]]:
    """The column to sort by and the size of a block. Small blocks serve a column that jitters, but need more luck."""
    weights = np.log(np.clip(cells.n_values, 1.01, 1000))
    n_columns = len(weights)
    columns = [*range(n_columns), *rng.choice(n_columns, n_probes - n_columns, p=weights / weights.sum())]
    for probe, column in enumerate(columns):
        block_rows = ROWS_PER_VALUE * cells.n_values[column]
        if _is_scale(cells, column):
            spread = max(1, min(block_rows, cells.n_rows) / MIN_BLOCK_ROWS)
            block_rows = MIN_BLOCK_ROWS * spread ** (1 if probe < n_columns else rng.random())
        yield column, block_rows


def _blocks(
    cells: Cells, last: int, block_rows: float, rng: np.random.Generator
) -> tuple[IntArray, np.ndarray, list[int]]:
    """Some whole blocks: their rows, a hash of each row's block, and the columns that were used."""
    rows = np.flatnonzero(~np.isnan(cells.ranks[last]))
    blocks = np.full(len(rows), rng.integers(2**63), np.uint64)
    n_blocks_wanted = len(rows) / block_rows
    used = [last]
    for column in rng.permutation(len(cells.names)):
        if n_blocks_wanted < 2:
            break
        if column == last:
            continue
        n_bins = float(min(n_blocks_wanted, MAX_BINS if cells.is_ordered[column] else np.inf))
        offset = rng.random()
        for part in slices(len(rows), CACHED_ROWS):
            bins = cells.ranks[column].take(rows[part]) * n_bins + offset + 1  # NaN for a blank, which gets bin 0
            blocks[part] = splitmix64(blocks[part] + np.where(bins > 0, bins, 0).astype(np.int64).view(np.uint64))
        n_blocks_wanted /= min(n_bins, cells.n_values[column])
        used.append(column)
        if len(rows) > MAX_PAIRS:  # keep the blocks with the lowest hashes
            kept = np.flatnonzero(blocks <= np.partition(blocks, MAX_PAIRS)[MAX_PAIRS])
            rows, blocks = rows[kept], blocks[kept]
    return rows, blocks, used


def _probe(cells: Cells, last: int, block_rows: float, rng: np.random.Generator) -> Lead | None:
    rows, blocks, used = _blocks(cells, last, block_rows, rng)
    is_scale = _is_scale(cells, last)
    pairs, controls = _successive_pairs(rows, blocks, cells.ranks[last, rows], is_scale)
    control_gaps = cells.gaps(controls)
    agree, controls_agree = cells.gaps(pairs) <= MAX_AGREEING_GAP, control_gaps <= MAX_AGREEING_GAP

    z_alone = _excess_z(agree, controls_agree)
    z_alone[used] = 0
    z_alone[~cells.are_unexplained(control_gaps)] = 0
    witnesses = np.argsort(-z_alone, kind="stable")[: min(MAX_WITNESSES, (z_alone > MIN_WITNESS_Z).sum())]
    if not len(witnesses):
        return None
    # Where few customers repeat, only the agreement of several columns at once stands out.
    agree, controls_agree = (np.logical_and.accumulate(each[witnesses]) for each in (agree, controls_agree))
    ratios = agree.sum(axis=1) / (controls_agree.sum(axis=1) + 1)
    z = _excess_z(agree, controls_agree) * (ratios >= (MIN_RATIO_ON_A_SCALE if is_scale else MIN_RATIO_OF_LABELS))
    if z.max() < MIN_Z:
        return None
    purest = np.argmax(ratios * (z >= max(MIN_Z, z.max() / 2)))
    return Lead(z.max(), witnesses[: purest + 1], pairs.take(agree[purest]))


def _successive_pairs(rows: IntArray, blocks: np.ndarray, ranks: np.ndarray, is_scale: bool) -> tuple[Pairs, Pairs]:
    """Each row with the next in its block, and as a control with a later one that has another rank."""
    blocks = np.unique(blocks, return_inverse=True)[1]
    places = 2.0 * blocks + ranks
    order = np.arange(len(rows))
    if len(rows) > 2 * MAX_PAIRS:
        order = np.flatnonzero(places <= np.partition(places, 2 * MAX_PAIRS)[2 * MAX_PAIRS])
    order = order[np.argsort(places[order], kind="stable")]
    rows, blocks, places = rows[order], blocks[order], places[order]

    first = np.arange(len(rows) - 1)[:: 1 + len(rows) // (MAX_PAIRS + 1000)]
    n_tied = np.searchsorted(places, places[first], "right") - np.searchsorted(places, places[first], "left")
    later = first + np.maximum(n_tied, CONTROL_STEP if is_scale else 1)
    is_usable = later < np.searchsorted(blocks, blocks[first], "right")
    if not is_scale:
        is_usable &= places[first] == places[first + 1]
    first, later = first[is_usable], later[is_usable]
    return Pairs(rows[first], rows[first + 1]), Pairs(rows[first], rows[later])


def _excess_z(agree: np.ndarray, controls_agree: np.ndarray) -> np.ndarray:
    """For each line, by how many standard errors more pairs agree than their controls (McNemar's test)."""
    wins, losses = (agree & ~controls_agree).sum(axis=1), (controls_agree & ~agree).sum(axis=1)
    return (wins - losses) / np.sqrt(np.maximum(wins + losses, 1))
