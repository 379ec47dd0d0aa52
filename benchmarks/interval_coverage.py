"""How often intervals miss and paired tests cry wolf, by simulation: `python benchmarks/interval_coverage.py`.

The true value of a score is that of the model fitted on the whole table, on a large fresh sample. A cell gives the
share of misses over all its kinds of table, and in brackets that of the worst kind. With 40 runs of each of 8 kinds, a
true 5% shows as up to 7% by chance, and up to 15% in the worst kind.
"""

import argparse
import itertools
import logging
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit
from threadpoolctl import threadpool_limits

from nearkin import TableRegressor
from nearkin.evaluation.cross_validation import CrossValidator
from nearkin.evaluation.intervals import score_intervals
from nearkin.evaluation.runners import SerialRunner
from nearkin.evaluation.scoring import Predictions, compute_scores
from nearkin.evaluation.significance import compare_pairs
from nearkin.evaluation.splits import CVOptions, make_splits
from nearkin.report.wording import SCORE_NAMES
from nearkin.voting.targets import RegressionTarget, make_class_target

SCHEMES = ("kfold", "kfold ×3", "subsample", "5x2", "time", "loo")
SIZES = {"balanced": (100, 600), "rare": (300, 1000), "light tails": (100, 600), "heavy tails": (100, 600)}
N_FRESH = 40_000
K = 5


class Kind(NamedTuple):
    outcome: str
    n_rows: int
    signal: float
    model: str


def draw(kind, n_rows, rng):
    """Four columns, of which the first and the third tell equally much."""
    X = rng.normal(size=(n_rows, 4))
    signal = kind.signal * (X[:, 0] + X[:, 2])
    if kind.outcome == "light tails":
        return X, RegressionTarget("y", signal + rng.normal(size=n_rows))
    if kind.outcome == "heavy tails":
        return X, RegressionTarget("y", signal + rng.lognormal(size=n_rows))
    chance = expit(signal - (0 if kind.outcome == "balanced" else 2.7 + kind.signal / 2))
    return X, make_class_target("y", (rng.random(n_rows) < chance).astype(np.int64), np.arange(2))


class Model:
    """A quick candidate for cross-validation: 5-NN, which is unstable, or least squares, which is stable."""

    tuning = None

    def __init__(self, name, X, target, train=None):
        self.name, self.X, self.target, self.train = name, X, target, train

    def fit(self, train):
        return Model(self.name, self.X, self.target, train)

    def predict(self, rows):
        return self.predict_new(self.X[rows])

    def predict_new(self, queries):
        X, y = self.X[self.train], self.target.values[self.train]
        if self.name == "5-NN":
            return self.predictions(y[KDTree(X).query(queries, K)[1]].mean(axis=1))
        return self.predictions(with_ones(queries) @ np.linalg.lstsq(with_ones(X), y)[0])

    def predict_leave_one_out(self, rows):
        y = self.target.values
        if self.name == "5-NN":
            return self.predictions(y[KDTree(self.X).query(self.X[rows], K + 1)[1][:, 1:]].mean(axis=1))
        basis = np.linalg.qr(with_ones(self.X))[0]
        leverage = (basis[rows] ** 2).sum(axis=1)
        return self.predictions((basis[rows] @ (basis.T @ y) - leverage * y[rows]) / (1 - leverage))

    def predictions(self, means):
        if self.target.task == "regression":
            return Predictions(means)
        chances = 0.02 + 0.96 * means.clip(0, 1)
        probabilities = np.column_stack([1 - chances, chances])
        return Predictions((means > 0.5).astype(np.int64), np.column_stack([-means, means]), probabilities)


def with_ones(X):
    return np.column_stack([X, np.ones(len(X))])


def one_table(kind, seed):
    """For each scheme and score: whether the interval missed, whether two equal models differed, and the width."""
    rng = np.random.default_rng([seed, list(SIZES).index(kind.outcome), kind.n_rows, int(kind.signal)])
    X, target = draw(kind, kind.n_rows, rng)
    while target.task == "classification" and target.class_totals().min() < 10:  # too few for the folds
        X, target = draw(kind, kind.n_rows, rng)
    models = {"a": Model(kind.model, X[:, :2], target), "b": Model(kind.model, X[:, 2:], target)}
    fresh_X, fresh = draw(kind, N_FRESH if kind.outcome in ("rare", "heavy tails") else N_FRESH // 4, rng)
    truth = compute_scores(target, fresh.values, models["a"].fit(np.arange(kind.n_rows)).predict_new(fresh_X[:, :2]))
    outcomes = {}
    for label in SCHEMES:
        scheme, _, repeats = label.partition(" ×")
        splits = make_splits(scheme, CVOptions((scheme,), 10, int(repeats or 1), seed), target, None)
        cv = CrossValidator(models, target, None, seed, SerialRunner()).run(scheme, splits)
        p_values = {comparison["score"]: comparison["p_value"] for comparison in compare_pairs(cv)}
        for name, (low, high) in score_intervals(cv, "a").items():
            missed = not low - 1e-12 <= truth[name] <= high + 1e-12
            outcomes[name, label] = (
                missed,
                p_values[name] < 0.05,
                high - low,
                cv.estimates["a"][name].value - truth[name],
            )
    return outcomes


def scores(pool, runs, outcomes):
    kinds = [
        Kind(outcome, n_rows, signal, model)
        for outcome in outcomes
        for n_rows, signal, model in itertools.product(SIZES[outcome], (0, 1), ("5-NN", "linear"))
    ]
    jobs = list(itertools.product(kinds, range(runs)))
    cells = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))  # by row, scheme and kind
    for (kind, _), found in zip(jobs, pool.map(one_table, *zip(*jobs, strict=True), chunksize=5), strict=True):
        for (name, scheme), outcome in found.items():
            cells[f"{SCORE_NAMES[name]}, {kind.outcome}"][scheme][kind].append(outcome)

    def shares(by_kind, column):
        return f"{by_kind[..., column].mean():.1%} ({by_kind[..., column].mean(axis=1).max():.0%})"

    def width(by_kind):
        needed = 2 * np.quantile(np.abs(by_kind[..., 3]), 0.95, axis=1)
        return f"{np.median(by_kind[..., 2], axis=1).sum() / needed.sum():.1f}×"

    tables = {
        "95% intervals that miss": lambda by_kind: shares(by_kind, 0),
        "Equal models told apart at p < 0.05": lambda by_kind: shares(by_kind, 1),
        "Median width, over the least fixed width that would cover 95%": width,
    }
    for title, cell in tables.items():
        print(f"\n### {title}\n\n| Score | {' | '.join(SCHEMES)} |\n|---|" + "---:|" * len(SCHEMES))
        for row, by_scheme in cells.items():
            texts = [cell(np.array(list(by_scheme[scheme].values()), float)) for scheme in SCHEMES]
            print(f"| {row} | {' | '.join(texts)} |", flush=True)


AMOUNTS = {
    "light tails": lambda x, rng: x + rng.normal(size=len(x)),
    "heavy tails": lambda x, rng: np.exp(x / 2 + 1.5 * rng.normal(size=len(x))),
    "97% zeros": lambda x, rng: (rng.random(len(x)) < 0.06 * expit(x)) * rng.lognormal(4, 1, len(x)),
    "70% zeros": lambda x, rng: (rng.random(len(x)) < 0.6 * expit(x)) * rng.lognormal(4, 1, len(x)),
    "tied rows and amounts": lambda x, rng: 9.99 * rng.poisson(np.exp(x / 2 - 1)),
    "repeated customers": lambda x, rng: x + rng.normal(size=len(x)),
}
TABLE_SIZES = ((100, None), (100, 30), (1000, None), (1000, 100), (1000, 700))  # rows, and `max_rows`


def interval_coverage(amounts, n_rows, max_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows + 1000, 3))
    if amounts.startswith("tied"):
        X = np.sign(X)
    y = AMOUNTS[amounts](X[:, 0], rng)
    groups = None
    if amounts.startswith("repeated"):
        groups = np.arange(n_rows) // 4
        X[:n_rows] = X[groups] + rng.normal(size=(n_rows, 3)) / 100
        y[:n_rows] = y[groups] + rng.normal(size=n_rows) / 10
    if np.ptp(y[:n_rows]) == 0:
        return np.nan
    model = TableRegressor(max_rows=max_rows, n_jobs=1).fit(X[:n_rows], y[:n_rows], groups=groups)
    low, high = model.predict_interval(X[n_rows:], 0.9).T
    return ((low <= y[n_rows:]) & (y[n_rows:] <= high)).mean()


def predictions(pool, runs):
    columns = [f"{n_rows:,} rows" + (f", {max_rows} kept" if max_rows else "") for n_rows, max_rows in TABLE_SIZES]
    print("\n### Outcomes within `predict_interval(coverage=0.9)`: the mean, and the worst table")
    print(f"\n| Amounts | {' | '.join(columns)} |\n|---|" + "---:|" * len(columns))
    for amounts in AMOUNTS:
        texts = []
        for n_rows, max_rows in TABLE_SIZES:
            jobs = [pool.submit(interval_coverage, amounts, n_rows, max_rows, seed) for seed in range(runs)]
            covered = [job.result() for job in jobs]
            texts.append(f"{np.nanmean(covered):.1%} ({np.nanmin(covered):.0%})")
        print(f"| {amounts} | {' | '.join(texts)} |", flush=True)


def start_worker():
    logging.disable()
    threadpool_limits(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40, help="tables of each kind; half as many for predictions")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(SIZES)}, predictions; by default all")
    arguments = parser.parse_args()
    parts = arguments.parts or [*SIZES, "predictions"]
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn"), start_worker) as workers:
        if chosen := [part for part in parts if part in SIZES]:
            scores(workers, arguments.runs, chosen)
        if "predictions" in parts:
            predictions(workers, max(1, arguments.runs // 2))
