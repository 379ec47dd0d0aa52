"""How one column becomes numbers: coordinates for the distance, and small integer bins for the score model."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
import polars as pl

from nearkin.runtime.errors import require_equal
from nearkin.tables.table import Column
from nearkin.tabular.sample import TrainingSample

Scaling: TypeAlias = Literal["rank", "standard", "minmax", "robust"]
SCALINGS = get_args(Scaling)
BINS = 128  # bin 0 stands for a missing or rare value
MOST_BINNED_LEVELS = 48
MOST_ONE_HOT, MOST_PLAIN_ONE_HOT = 16, 100
MOST_EFFECTS = 3
FARTHEST = 1e6  # in a scaled coordinate; further out, float32 could not tell the training rows apart


class Encoded(NamedTuple):
    coordinates: np.ndarray  # [row, dimension]
    bins: list[np.ndarray]
    ordered: list[bool]  # for each array of bins, whether neighbouring bins are alike


@dataclass(frozen=True)
class Ranks:
    """Up to BINS - 1 quantiles of some numbers, and the standardised rank of each."""

    knots: np.ndarray
    ranks: np.ndarray

    def __post_init__(self) -> None:
        require_equal("a number's code", self.knots.shape, self.ranks.shape, (min(self.knots.size, BINS - 1),))

    @classmethod
    def fit(cls, values: np.ndarray) -> "Ranks":
        ordered = np.sort(values[~np.isnan(values)]) if not np.isnan(values).all() else np.zeros(1)
        knots = ordered[np.append(True, ordered[1:] > ordered[:-1])]
        if len(knots) >= BINS:
            knots = np.unique(ordered[np.linspace(0, len(ordered) - 1, BINS - 1).astype(int)])
        ranks = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")) / 2
        spread = np.interp(ordered, knots, ranks).std() or 1.0
        return cls(knots, (ranks - len(ordered) / 2) / spread)

    def code(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Ranks, with 0 where missing, and bins."""
        position, missing = np.interp(values, self.knots, np.arange(len(self.knots))), np.isnan(values)
        position[missing] = 0
        below = position.astype(np.intp)
        ranks = self.ranks[below] + (position - below) * np.append(np.diff(self.ranks), 0)[below]
        ranks[missing] = 0
        return ranks, (position + 1.5).astype(np.uint8) * ~missing


@dataclass(frozen=True)
class NumberEncoder:
    name: str
    ranks: Ranks
    centre: float | None  # None for scaling by rank
    spread: float
    fill: float  # the coordinate of a missing value
    marks_missing: bool

    @classmethod
    def fit(cls, column: Column, scaling: str) -> "NumberEncoder":
        known = column.values[~column.missing] if not column.missing.all() else np.zeros(1)
        centre, spread = (None, 1.0) if scaling == "rank" else (known.mean(), known.std())
        if scaling == "minmax":
            centre, spread = known.min(), np.ptp(known)
        elif scaling == "robust":
            low, centre, high = np.quantile(known, [0.25, 0.5, 0.75])
            spread = high - low or spread
        spread = float(spread) or 1.0
        fill = 0.0 if centre is None else float(known.mean() - centre) / spread
        centre = None if centre is None else float(centre)
        return cls(column.type.name, Ranks.fit(column.values), centre, spread, fill, bool(column.missing.any()))

    def code(self, column: Column) -> Encoded:
        scaled, bins = self.ranks.code(column.values)
        if self.centre is not None:
            scaled = np.nan_to_num((column.values - self.centre) / self.spread, nan=self.fill).clip(-FARTHEST, FARTHEST)
        if self.marks_missing:
            return Encoded(np.column_stack([scaled, column.missing]), [bins], [True])
        typical = np.abs(self.ranks.ranks).argmin() + 1  # nothing was learned about blanks, so they count as the median
        return Encoded(scaled[:, None], [np.where(bins, bins, np.uint8(typical))], [True])


def coded_effects(ranks: list[Ranks], effects: np.ndarray, coordinates: np.ndarray, bins: list[np.ndarray]) -> Encoded:
    """Add what a column predicts on its own, which the score model treats as numbers."""
    effect_bins = [own.code(values)[1] for own, values in zip(ranks, effects.T, strict=True)]
    return Encoded(coordinates, bins + effect_bins, [False] * len(bins) + [True] * len(ranks))


@dataclass(frozen=True)
class CategoryEncoder:
    """Common levels are one-hot. Where there are many, each also gets its shrunken mean outcome, its effect.

    Arrays have an entry for each of `keys`, then one for a blank and one for a level never seen.
    """

    name: str
    keys: pl.Series
    slots: np.ndarray  # the one-hot dimension, or -1
    bins: np.ndarray
    effects: np.ndarray
    effect_ranks: list[Ranks]

    def __post_init__(self) -> None:
        require_equal("a category's code", len(self.keys) + 2, len(self.slots), len(self.bins), len(self.effects))
        require_equal("a category's code", True, self.slots.max() < MOST_PLAIN_ONE_HOT, self.bins.max() < BINS)

    @classmethod
    def fit(cls, column: Column, lesson: TrainingSample, learn: bool) -> tuple["CategoryEncoder", Encoded]:
        """The code, and the lesson's rows coded without knowledge of their own outcomes."""
        present, levels = np.unique(np.where(column.missing, len(column.keys), column.values), return_inverse=True)
        keys = column.keys.gather(present[present < len(column.keys)])
        size = len(keys) + 2
        counts, means = np.bincount(levels, minlength=size), target_encoding(levels, lesson.outcomes, size)
        by_count = np.argsort(-counts, kind="stable")[: len(present)]
        slots, bins = np.full(size, -1), np.zeros(size, np.uint8)
        common = by_count[: MOST_ONE_HOT if learn else MOST_PLAIN_ONE_HOT]
        slots[np.sort(common)] = np.arange(len(common))
        many = learn and len(present) > MOST_ONE_HOT
        binned = by_count[:MOST_BINNED_LEVELS]
        binned = binned[counts[binned] >= 30 * many]  # the order of rare levels would give their outcomes away
        bins[binned[np.argsort(means[binned, 0], kind="stable")]] = 1 + np.arange(len(binned))

        outcomes = lesson.outcomes[:, : MOST_EFFECTS * many]
        held_out = np.zeros(outcomes.shape)
        for train, test in lesson.splits() if many else ():
            held_out[test] = target_encoding(levels[train], outcomes[train], size)[levels[test]]
        code = cls(
            column.type.name, keys, slots, bins, means[:, : outcomes.shape[1]].copy(), list(map(Ranks.fit, held_out.T))
        )
        return code, code._coded(levels, held_out)

    def levels(self, column: Column) -> np.ndarray:
        found: Any = column.keys.cast(pl.Enum(self.keys), strict=False).to_physical()
        return np.append(found.cast(pl.Int64).fill_null(len(self.keys) + 1).to_numpy(), len(self.keys))[column.values]

    def code(self, column: Column) -> Encoded:
        levels = self.levels(column)
        return self._coded(levels, self.effects[levels])

    def _coded(self, levels: np.ndarray, effects: np.ndarray) -> Encoded:
        one_hot = self.slots[levels][:, None] == np.arange(self.slots.max() + 1)
        ranks = [own.code(values)[0] / 2 for own, values in zip(self.effect_ranks, effects.T, strict=True)]
        return coded_effects(self.effect_ranks, effects, np.column_stack([one_hot, *ranks]), [self.bins[levels]])


def target_encoding(levels: np.ndarray, outcomes: np.ndarray, size: int) -> np.ndarray:
    """Each level's mean outcome less the overall mean, shrunk as far as the levels differ only by chance."""
    counts, centred = np.bincount(levels, minlength=size)[:, None], outcomes - outcomes.mean(axis=0)
    sums = np.column_stack([np.bincount(levels, outcome, size) for outcome in centred.T])
    variance = centred.var(axis=0).sum() or 1.0
    between = ((sums**2 / counts.clip(1)).sum() - variance * np.count_nonzero(counts)) / len(levels)
    return sums / (counts + np.clip(variance / max(between, 1e-9) - 1, 0.5, 200))
