"""The splits that `cv` asks for, and the scores on all of them under one distance."""

from __future__ import annotations

import time
from collections.abc import Iterable
from numbers import Integral
from typing import Literal, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import GroupKFold, LeaveOneOut, StratifiedGroupKFold, StratifiedKFold, check_cv

from nearkin.estimators.cv_candidates import NamedScorer
from nearkin.estimators.cv_graph import score_from_graph
from nearkin.estimators.cv_results import SplitResult
from nearkin.estimators.cv_scoring import TestSet, score_grid
from nearkin.estimators.knn import KNeighborsPredictor
from nearkin.runtime.errors import require
from nearkin.runtime.threads import parallel_map, thread_count
from nearkin.runtime.types import FloatArray, IntArray, Matrix
from nearkin.tables.groups import validated_groups
from nearkin.voting.count import ParamGrid

MAX_DEFAULT_K = 50
SMALL_SPLIT = 4e9  # rows × queries × columns, under which whole splits, not their queries, are spread over the cores

Split: TypeAlias = tuple[np.ndarray, np.ndarray]  # the training rows and the test rows
LEAVE_ONE_OUT = None  # in place of a split: every row is tested against all the others


class Splitter(Protocol):
    """One of scikit-learn's, such as `KFold`."""

    def split(self, X: Matrix, y: np.ndarray, groups: ArrayLike | None) -> Iterable[Split]: ...


CV: TypeAlias = int | Literal["loo"] | Splitter | Iterable[Split] | None


class SplitData(NamedTuple):
    """Checked training data, with splits that are drawn once, so that every distance meets the same ones."""

    X: Matrix
    y: np.ndarray
    sample_weight: FloatArray | None
    groups: IntArray | None
    splits: list[Split | None]

    @classmethod
    def draw(
        cls, cv: CV, X: Matrix, y: np.ndarray, weights: FloatArray | None, groups: ArrayLike | None, stratify: bool
    ) -> SplitData:
        """Unless `cv` is a splitter or a list of its own, the splits keep each group whole."""
        group_numbers = None if groups is None else validated_groups(groups, len(y))
        if isinstance(cv, LeaveOneOut) or (isinstance(cv, str) and cv == "loo"):
            return cls(X, y, weights, group_numbers, [LEAVE_ONE_OUT])
        require(not isinstance(cv, str), "cv", '"loo", a number of folds, a splitter or a list of splits', cv)
        splitter = check_cv(cv, y, classifier=stratify)
        if groups is not None and isinstance(cv, Integral | None):
            grouped = StratifiedGroupKFold if isinstance(splitter, StratifiedKFold) else GroupKFold
            splitter, groups = grouped(splitter.n_splits), group_numbers
        splits = list(splitter.split(X, y, groups))
        require(splits, "cv", "a source of at least one split", cv)
        return cls(X, y, weights, group_numbers, splits)

    def default_ks(self, fitted_on_all: KNeighborsPredictor) -> list[int]:
        """As many values of k as every training set can fill."""
        weights, target = fitted_on_all._sample_weight, fitted_on_all._target
        left_out = weights if self.groups is None else np.bincount(self.groups, weights)
        available = [
            weights.sum() - left_out.max() if split is None else weights[split[0]].sum() for split in self.splits
        ]
        max_k = max(1, int(min(*available, MAX_DEFAULT_K)))
        two_classes = target.task == "classification" and target.tally_width == 2  # an even k could tie
        return list(range(1, max_k + 1, 2 if two_classes else 1))

    def score(
        self, fitted_on_all: KNeighborsPredictor, grid: ParamGrid, scorers: list[NamedScorer]
    ) -> list[SplitResult]:
        """Score the grid on each split, under that model's distance."""
        if self.sample_weight is None:
            folds = [split for split in self.splits if split is not None]
            if (results := score_from_graph(fitted_on_all, self.y, folds, grid, scorers)) is not None:
                return results
        (n_rows, n_columns), n_splits, n_jobs = self.X.shape, len(self.splits), fitted_on_all.n_jobs
        splits_in_parallel = n_rows**2 * n_columns / n_splits < SMALL_SPLIT or n_splits % thread_count(n_jobs) == 0
        return parallel_map(
            lambda split: self._score_split(fitted_on_all, grid, scorers, split),
            self.splits,
            n_jobs if splits_in_parallel else 1,
        )

    def _score_split(
        self, fitted_on_all: KNeighborsPredictor, grid: ParamGrid, scorers: list[NamedScorer], split: Split | None
    ) -> SplitResult:
        X, y, weights, groups, _ = self
        started = time.perf_counter()
        if split is None:
            model, test_set = fitted_on_all, TestSet(None, y, weights, groups)
        else:
            train, test = split
            rows, queries = X[train], X[test]
            if fitted_on_all.metric == "precomputed":
                rows, queries = rows[:, train], queries[:, train]
            model = type(fitted_on_all)(**fitted_on_all.get_params(deep=False))
            model.fit(rows, y[train], None if weights is None else weights[train])
            test_set = TestSet(queries, y[test], None if weights is None else weights[test])
        fitted = time.perf_counter()
        scores = score_grid(model, test_set, grid, scorers)
        return SplitResult(scores, fitted - started, time.perf_counter() - fitted)
