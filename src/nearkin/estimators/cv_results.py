"""The `cv_results_` table, laid out as `GridSearchCV` does."""

from numbers import Real
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
from scipy.stats import rankdata

from nearkin.estimators.metric_options import MetricLike
from nearkin.runtime.errors import InputError
from nearkin.runtime.types import FloatArray
from nearkin.voting.count import Weights


class Setting(TypedDict):
    """The parameters that are searched."""

    n_neighbors: int
    weights: Weights
    metric: NotRequired[MetricLike]
    p: NotRequired[float | None]


class SplitResult(NamedTuple):
    scores: FloatArray  # [scorer, split, k, weighting]; leave-one-out may return a split for each row
    fit_seconds: float
    score_seconds: float


def cv_results(
    settings: list[Setting], positions: list[tuple[int, int, int]], results: list[list[SplitResult]], keys: list[str]
) -> dict[str, Any]:
    """From `results[distance][split]`, the position of each setting's distance, k and weighting, and the scorers' keys.

    The settings of one distance share its searches, so each is charged an equal part of their time.
    """
    distances, ks, weightings = np.transpose(positions)
    table: dict[str, Any] = {}
    seconds = np.array([[(split.fit_seconds, split.score_seconds) for split in splits] for splits in results])
    seconds /= np.bincount(distances)[:, None, None]
    for step, by_split in zip(("fit", "score"), np.moveaxis(seconds, -1, 0), strict=True):
        table[f"mean_{step}_time"] = by_split.mean(axis=1)[distances]
        table[f"std_{step}_time"] = by_split.std(axis=1)[distances]
    for name in sorted(settings[0]):
        values: list[Any] = [dict(setting)[name] for setting in settings]
        are_numbers = all(isinstance(value, Real) for value in values)
        table[f"param_{name}"] = np.ma.array(values, mask=False, dtype=None if are_numbers else object)
    table["params"] = settings
    by_distance = [np.concatenate([split.scores for split in splits], axis=1) for splits in results]
    for key, scores in zip(keys, np.stack(by_distance, axis=2)[:, :, distances, ks, weightings], strict=True):
        for number, split_scores in enumerate(scores):
            table[f"split{number}_test_{key}"] = split_scores
        means = table[f"mean_test_{key}"] = scores.mean(axis=0)
        table[f"std_test_{key}"] = scores.std(axis=0)
        table[f"rank_test_{key}"] = rankdata(-np.nan_to_num(means, nan=-np.inf), method="min").astype(np.int32)
    return table


def best_by(key: str, table: dict[str, Any]) -> int:
    """The position of the first setting with that scorer's best mean."""
    if np.isnan(table[f"mean_test_{key}"]).all():
        raise InputError("The score is undefined on some split, as AUC is with one class. Use fewer, stratified folds.")
    return int(table[f"rank_test_{key}"].argmin())
