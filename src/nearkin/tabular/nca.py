"""Diagonal neighbourhood components analysis: one weight for each column, by gradient descent on a soft k-NN's loss."""

import numpy as np

from nearkin.tabular.sample import TrainingSample

STEPS, RATE = 60, 0.15
QUERIES, CANDIDATES = 128, 3072
PULL = 10.0  # towards the first weights, in rows' worth


def refine_weights(
    coordinates: np.ndarray, owners: np.ndarray, first: np.ndarray, lesson: TrainingSample
) -> np.ndarray:
    """`owners` gives the column of each dimension, and `first` the columns' weights, all above 0."""
    rng, rows = np.random.default_rng(lesson.seed), len(coordinates)
    groups = np.arange(rows) if lesson.groups is None else lesson.groups[lesson.rows]
    outcomes, prior = lesson.outcomes.astype(np.float32), lesson.outcomes.mean(axis=0)
    coordinates = coordinates - coordinates.mean(axis=0)
    start = np.log(first * 3 / np.sqrt((coordinates.var(axis=0) * first[owners] ** 2).sum() + 1e-30))
    logs, momentum, variance = np.zeros((3, len(first) + 1))  # the last scales all the weights, and is not pulled

    for step in range(1, STEPS + 1):
        weights = np.exp(start + logs[:-1] + logs[-1]).astype(np.float32)[owners]
        # The lesson is in a scattered order, so a run of rows is a fair sample.
        asked = rng.integers(rows, size=QUERIES)
        offered = (rng.integers(rows) + np.arange(min(rows, CANDIDATES))) % rows
        queries, candidates = coordinates[asked] * weights, coordinates[offered] * weights
        votes = (2 * queries) @ candidates.T
        votes -= np.einsum("ij,ij->i", candidates, candidates)
        votes[groups[asked, None] == groups[offered]] = -1e30
        votes -= votes.max(axis=1, keepdims=True)
        np.exp(np.maximum(votes, -40, out=votes), out=votes)
        totals = votes.sum(axis=1, keepdims=True)
        predicted = votes @ outcomes[offered] / totals
        slopes = predicted - outcomes[asked]
        if lesson.binary:
            smoothed = 0.97 * predicted + 0.03 * prior.clip(0.01, 0.99)
            slopes = (smoothed - outcomes[asked]) / (smoothed * (1 - smoothed))
        else:
            slopes = slopes / ((slopes**2).sum(axis=1).mean() + 1e-9)  # as a Gaussian log loss, to match the pull
        slopes = (slopes / totals).astype(np.float32)

        # How the loss changes with each pair's squared distance. Each row of it adds up to 0.
        votes *= np.column_stack([-slopes, (slopes * predicted).sum(axis=1)]) @ np.vstack(
            [outcomes[offered].T, np.ones(len(offered), np.float32)]
        )
        by_dimension = votes.sum(axis=0) @ candidates**2 - 2 * np.einsum("ij,ij->j", queries, votes @ candidates)
        gradient = 2 * np.bincount(owners, by_dimension, len(first)) / QUERIES
        gradient = np.append(gradient + 2 * PULL / rows * logs[:-1], gradient.sum())
        momentum, variance = 0.8 * momentum + 0.2 * gradient, 0.98 * variance + 0.02 * gradient**2
        rate = RATE * min(1, 2 * (1 - step / (STEPS + 1)))
        logs -= rate * momentum / (1 - 0.8**step) / (np.sqrt(variance / (1 - 0.98**step)) + 1e-9)
    return np.exp(start + logs[:-1])
