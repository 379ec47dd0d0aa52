"""Cross-validation schemes. A group of rows, such as a repeated customer, always stays on one side."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection

from nearkin.runtime.errors import InputError, require_count, require_one_of
from nearkin.voting.targets import Target

SCHEMES = ("kfold", "subsample", "loo", "5x2", "time")
MOST_SCORED = 20_000  # rows of each test fold


class Split(NamedTuple):
    """Held as bits, since twenty lists of training rows would outweigh a large table."""

    training_bits: np.ndarray
    test: np.ndarray  # the rows scored
    sampled: bool  # they are a sample of those held out

    @property
    def train(self) -> np.ndarray:
        return np.flatnonzero(np.unpackbits(self.training_bits))


class Plan(NamedTuple):
    schemes: tuple[str, ...]
    folds: int
    repeats: int
    seed: int

    @classmethod
    def of(cls, cv: str | Iterable[str] | None, folds: int, repeats: int, seed: int, timed: bool = False) -> "Plan":
        default = ("kfold", "subsample", "time")[: 2 + timed]
        schemes = (
            tuple(dict.fromkeys([cv] if isinstance(cv, str) else cv or default)) if not isinstance(cv, int) else (cv,)
        )
        for scheme in schemes:
            require_one_of("cv", scheme, SCHEMES)
        require_count("folds", folds, minimum=2)
        require_count("repeats", repeats)
        require_count("seed", seed, minimum=0)
        return cls(schemes, folds, repeats, seed % 2**32)

    def splits(
        self, scheme: str, target: Target, groups: np.ndarray | None, times: np.ndarray | None = None
    ) -> list[Split]:
        """For "loo" these are k folds, within which the contestant leaves out one row at a time."""
        rows = len(target.values)
        if scheme == "time":
            return [
                self.split(*sides) for sides in forward(np.arange(rows) if times is None else times, self.folds, groups)
            ]
        groups = np.arange(rows) if groups is None else groups
        strata = self._strata(target, groups, 2 if scheme == "5x2" else self.folds)
        kind, options = "Stratified" * (target.classes is not None), {"random_state": self.seed}
        if scheme == "subsample":
            held = max(round(len(strata) / self.folds), len(np.unique(strata)))
            splitter = getattr(model_selection, f"{kind}ShuffleSplit")(
                self.folds * self.repeats, test_size=held, **options
            )
        else:
            folds, repeats = {"5x2": (2, 5), "loo": (self.folds, 1)}.get(scheme, (self.folds, self.repeats))
            splitter = getattr(model_selection, f"Repeated{kind}KFold")(n_splits=folds, n_repeats=repeats, **options)
        splits = []
        for _, held_groups in splitter.split(strata, strata):
            held_out = np.bincount(held_groups, minlength=len(strata)).astype(bool)[groups]
            splits.append(self.split(~held_out, held_out))
        return splits

    def split(self, training: np.ndarray, held_out: np.ndarray) -> Split:
        test = np.flatnonzero(held_out)
        sampled = len(test) > MOST_SCORED
        if sampled:
            test = np.sort(np.random.default_rng(self.seed).choice(test, MOST_SCORED, replace=False))
        return Split(np.packbits(training), test, sampled)

    @staticmethod
    def _strata(target: Target, groups: np.ndarray, folds: int) -> np.ndarray:
        """For each group, the class of one of its rows."""
        strata = np.zeros(groups.max() + 1, np.int64)
        unit = "rows" if len(strata) == len(groups) else "separate customers"
        if target.classes is None:
            if len(groups) < 2 * folds or len(strata) < folds:
                raise InputError(f"{len(strata)} {unit} are too few for {folds} folds. Lower --folds, or add rows.")
            return strata
        strata[groups] = target.values
        pairs = np.unique(groups * len(target.classes) + target.values)
        counts = np.bincount(pairs % len(target.classes))
        if counts.min() < folds:
            label = target.classes.tolist()[counts.argmin()]
            raise InputError(
                f"Class {label!r} of {target.name!r} has only {counts.min()} {unit}, too few for {folds} folds. "
                "Lower --folds, merge or remove the rare class, or, if the target is an amount, use --task regression."
            )
        sizes = np.bincount(strata)
        return np.where(sizes[strata] < folds, sizes.argmax(), strata)


def forward(
    times: np.ndarray, folds: int, groups: np.ndarray | None, start: float | None = None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Masks that train on the past and test on the next period. Rows of one moment stay together."""
    ordered = np.sort(times)
    shares = np.linspace(1 / (folds + 1) if start is None else start, 1, folds + 1)[:-1]
    edges: Any = np.unique(ordered[(shares * len(times)).astype(int)])
    edges = edges[edges > ordered[0]]
    if len(edges) < min(2, folds):
        raise InputError("The times have too few distinct values to split on. Choose another --time column.")
    sides = []
    for begin, end in zip(edges, [*edges[1:], np.inf], strict=True):
        past, period = times < begin, (times >= begin) & (times < end)
        if groups is not None:
            past &= ~np.isin(groups, groups[period])
            if past.sum() < 2:
                raise InputError(
                    "The same customers recur throughout, so no past rows are free of them. Use --cv kfold."
                )
        sides.append((past, period))
    return sides
