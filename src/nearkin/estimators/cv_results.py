"""The `cv_results_` table, laid out as `GridSearchCV` does."""

from typing import Any, NamedTuple, TypedDict

import numpy as np
from scipy.stats import rankdata

from nearkin.runtime.errors import InputError
from nearkin.runtime.types import FloatArray
from nearkin.voting.count import Weights


class Setting(TypedDict):
    """The parameters that are searched."""

    n_neighbors: int
    weights: Weights


class SplitResult(NamedTuple):
    scores: FloatArray  # [split, k, weighting]; leave-one-out may return a split for each row
    fit_seconds: float
    score_seconds: float


def cv_results(settings: list[Setting], scores: FloatArray, splits: list[SplitResult]) -> dict[str, Any]:
    """From `scores[split, setting]`. The settings share one search, so each is charged an equal part of its time."""
    means = scores.mean(axis=0)
    if np.isnan(means).all():
        raise InputError("The score is undefined on some split, as AUC is with one class. Use fewer, stratified folds.")
    results: dict[str, Any] = {}
    seconds = {"fit": [split.fit_seconds for split in splits], "score": [split.score_seconds for split in splits]}
    for step, by_split in seconds.items():
        results[f"mean_{step}_time"] = np.full(len(settings), np.mean(by_split) / len(settings))
        results[f"std_{step}_time"] = np.full(len(settings), np.std(by_split) / len(settings))
    results["param_n_neighbors"] = np.ma.array([setting["n_neighbors"] for setting in settings], mask=False, dtype=int)
    results["param_weights"] = np.ma.array([setting["weights"] for setting in settings], mask=False, dtype=object)
    results["params"] = settings
    for number, split_scores in enumerate(scores):
        results[f"split{number}_test_score"] = split_scores
    results["mean_test_score"] = means
    results["std_test_score"] = scores.std(axis=0)
    results["rank_test_score"] = rankdata(-np.nan_to_num(means, nan=-np.inf), method="min").astype(np.int32)
    return results
