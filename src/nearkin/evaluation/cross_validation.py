"""Running contestants on the same splits, and summing up their scores and differences."""

import itertools
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nearkin.evaluation import statistics
from nearkin.evaluation.scoring import RANGES, Predicted, all_scores, hit_score
from nearkin.evaluation.splits import Split
from nearkin.voting.rule import winners
from nearkin.voting.targets import Target

FITTED_ROWS = 1000  # a sample of the training rows is scored too, to show how much it flatters
RESAMPLES = 200
MOST_CONFUSED_CLASSES = 100


class Fitted(NamedTuple):
    predict: Callable[[np.ndarray], Predicted]
    leave_one_out: Callable[[np.ndarray], Predicted] | None = None  # for held-out rows, each from all the other rows
    facts: Any = None


@dataclass(frozen=True)
class Baseline:
    """The class shares, or the mean."""

    target: Target

    def __call__(self, train: np.ndarray) -> Fitted:
        # Shares without the held-out row would rank the rows exactly backwards, so leave-one-out gets one constant.
        return Fitted(self._constant(self.target.values[train]), self._constant(self.target.values))

    def _constant(self, values: np.ndarray) -> Callable[[np.ndarray], Predicted]:
        classes = self.target.classes
        constant = (
            np.array([values.mean()]) if classes is None else np.bincount(values, minlength=len(classes)) / len(values)
        )
        return lambda rows: from_values(self.target, np.tile(constant, (len(rows), 1)))


def from_values(target: Target, values: np.ndarray) -> Predicted:
    return Predicted(values[:, 0]) if target.classes is None else Predicted(winners(values), values, values)


class Outcome(NamedTuple):
    predicted: Predicted
    scores: dict[str, float]
    fit_seconds: float
    predict_seconds: float
    on_fitted_rows: float
    facts: Any


Contestant = Callable[[np.ndarray], Fitted]


def run_split(
    contestants: dict[str, Contestant], target: Target, split: Split, one_out: bool = False
) -> dict[str, Outcome]:
    train, outcomes = split.train, {}
    step = 1 + len(train) // FITTED_ROWS
    seen = train[np.argsort(target.values[train], kind="stable")[step // 2 :: step]]
    for name, contestant in contestants.items():
        began = time.perf_counter()
        fitted = contestant(train)
        learned = time.perf_counter()
        predicted = (fitted.leave_one_out if one_out and fitted.leave_one_out else fitted.predict)(split.test)
        seconds = learned - began, time.perf_counter() - learned
        flattered = hit_score(target, target.values[seen], fitted.predict(seen).decided)
        scores = {} if one_out else all_scores(target, target.values[split.test], predicted)
        outcomes[name] = Outcome(predicted, scores, *seconds, flattered, fitted.facts)
    return outcomes


@dataclass(frozen=True)
class Scheme:
    """What each contestant did on each split of one scheme."""

    name: str
    target: Target
    splits: list[Split]
    outcomes: list[dict[str, Outcome]]
    groups: np.ndarray | None
    seed: int

    def pooled(self, model: str) -> tuple[np.ndarray, Predicted]:
        """The rows that were held out, each once, and their predictions."""
        rows, firsts = np.unique(np.concatenate([split.test for split in self.splits]), return_index=True)
        return rows, Predicted.joined([own[model].predicted for own in self.outcomes]).take(firsts)

    def _resamples(self, rows: np.ndarray) -> Iterable[np.ndarray]:
        """Bootstrap samples of positions in `rows`, by whole groups. Every call gives the same ones."""
        units = np.unique(rows if self.groups is None else self.groups[rows], return_inverse=True)[1]
        rng, count = np.random.default_rng(self.seed), units.max() + 1
        for _ in range(RESAMPLES):
            yield np.arange(len(rows)).repeat(np.bincount(rng.integers(count, size=count), minlength=count)[units])

    def _scores(self, model: str) -> tuple[dict[str, float], dict[str, np.ndarray]]:
        """Each score, and its values on the splits or, for leave-one-out, on bootstrap samples."""
        whole, samples = None, [own[model].scores for own in self.outcomes]
        if self.name == "loo":
            rows, predicted = self.pooled(model)
            truth = self.target.values[rows]
            whole = all_scores(self.target, truth, predicted)
            samples = [all_scores(self.target, truth[drawn], predicted.take(drawn)) for drawn in self._resamples(rows)]
        values = {name: np.array([sample[name] for sample in samples]) for name in samples[0]}
        return whole or {
            name: own[~np.isnan(own)].mean() if np.isfinite(own).any() else np.nan for name, own in values.items()
        }, values

    def summary(self) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """The results of each model, and the comparison of each with those before it."""
        scored = {model: self._scores(model) for model in self.outcomes[0]}
        training_rows = sum(int(np.bitwise_count(split.training_bits).sum()) for split in self.splits)
        ratio = sum(len(split.test) for split in self.splits) / training_rows
        results = [self._result(model, *scores, ratio) for model, scores in scored.items()]
        comparisons = []
        for b, a in itertools.combinations(scored, 2):
            for score in (name for name in scored[a][0] if name in scored[b][0]):
                difference = scored[a][0][score] - scored[b][0][score]
                test, p_value = self._test(a, b, score, difference, scored[a][1][score] - scored[b][1][score], ratio)
                facts = {"a": a, "b": b, "scheme": self.name, "score": score, "difference": difference}
                comparisons.append(facts | {"p_value": p_value, "test": test})
        return results, comparisons

    def _test(
        self, a: str, b: str, score: str, difference: float, differences: np.ndarray, ratio: float
    ) -> tuple[str, float]:
        known = differences[~np.isnan(differences)]
        if len(known) < 2:
            return "none", np.nan
        if self.name == "5x2" and len(known) == 10:
            return "5x2 t", statistics.five_by_two_test(known)
        if self.name != "loo":
            return "corrected t", statistics.corrected_t_test(known, ratio)
        if score == "accuracy" and self.groups is None:
            right = [predicted.decided == self.target.values[rows] for rows, predicted in map(self.pooled, (a, b))]
            return "McNemar", statistics.mcnemar_test(*right)
        return "bootstrap", statistics.bootstrap_test(difference, known)

    def _result(
        self, model: str, means: dict[str, float], values: dict[str, np.ndarray], ratio: float
    ) -> dict[str, Any]:
        outcomes, scores, classes = [own[model] for own in self.outcomes], {}, self.target.classes
        for name, own in values.items():
            known, spread, interval = own[~np.isnan(own)], np.nan, np.full(2, np.nan)
            if len(known) > 1:
                tails = [(1 - statistics.LEVEL) / 2, (1 + statistics.LEVEL) / 2]
                interval = (
                    np.quantile(known, tails)
                    if self.name == "loo"
                    else np.array(statistics.corrected_interval(known, ratio))
                )
                spread = known.std(ddof=1)
            low, high = interval.clip(*RANGES.get(name, (0, 1)))
            scores[name] = {
                "mean": means[name],
                "sd": spread,
                "low": min(low, means[name]),
                "high": max(high, means[name]),
            }
            scores[name] |= {} if self.name == "loo" else {"values": own}
        rows, predicted = self.pooled(model)
        result = {
            "model": model,
            "scheme": self.name,
            "splits": len(rows) if self.name == "loo" else len(self.splits),
            "rows_scored": len(rows),
            "fit_seconds": np.median([own.fit_seconds for own in outcomes]),  # the first may include compiling
            "predict_seconds": np.median([own.predict_seconds for own in outcomes]),
            "scores": scores,
            "on_fitted_rows": {
                "r2" if classes is None else "accuracy": np.mean([own.on_fitted_rows for own in outcomes])
            },
        }
        if classes is not None and len(classes) <= MOST_CONFUSED_CLASSES:
            cells = self.target.values[rows] * len(classes) + predicted.decided
            result["confusion"] = np.bincount(cells, minlength=len(classes) ** 2).reshape(len(classes), -1)
        return result
