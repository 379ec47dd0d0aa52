"""Writing a score as the sum of what each neighbour contributes, and of the smoothing."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tabular.distance import Points
from nearkin.tabular.training_set import TrainingSet
from nearkin.tabular.vote import VoteParams, prior_share


class Neighborhood(NamedTuple):
    """The training rows that vote on one query, nearest first. The score is `smoothing` plus all `contributions`."""

    rows: IntArray
    distances: FloatArray
    shares: FloatArray  # by the kernel alone, and never negative; they add up to 1
    votes: FloatArray  # with any kriging, which can make some negative; they add up to 1 too
    adjusted: FloatArray  # the outcome that each votes for
    contributions: FloatArray
    smoothing: float

    def times(self, size: float) -> "Neighborhood":
        return self._replace(
            adjusted=self.adjusted * size, contributions=self.contributions * size, smoothing=self.smoothing * size
        )


def neighborhoods(
    training: TrainingSet, params: VoteParams, queries: Points, reported: IntArray, n_jobs: int | None
) -> Iterator[Neighborhood]:
    """For each query, of its `reported` column of `Prediction.values`."""
    prediction = training.predict(queries, params, n_jobs)
    shares_by_query, kriged = training.votes(queries.coordinates, params, n_jobs)
    smoothed_share = prior_share(params.k, params.smoothing)
    for query, column in enumerate(reported.tolist()):
        entries = slice(shares_by_query.indptr[query], shares_by_query.indptr[query + 1])
        rows = shares_by_query.indices[entries].astype(np.int64)
        distances = np.linalg.norm(training.coordinates[rows] - queries.coordinates[query].astype(np.float64), axis=1)
        order = np.lexsort((rows, distances))
        rows, shares = rows[order], shares_by_query.data[entries][order]
        score, expected = prediction.values[query, column], prediction.expected[query, column]

        votes = shares.copy()
        for coefficient, matrix in zip(params.kriging, kriged, strict=False):  # the first terms are the kriged outcomes
            weights = matrix[[query]][:, rows].toarray()[0]
            votes += coefficient * _slope(training, (score + expected) / 2) * (weights - weights.sum() * shares)

        adjusted = training.outcomes(column, rows)
        if training.adjustment is not None:
            # Each is adjusted by what is expected of it, and then all alike by what is expected of the query. That
            # amount is the one at which the votes add up, since probabilities do not move in straight lines.
            adjusted = adjusted - training.expected(training.points(rows))[:, column]
            adjusted += (score - smoothed_share * expected) / (1 - smoothed_share) - votes @ adjusted
        contributions = (1 - smoothed_share) * votes * adjusted
        yield Neighborhood(rows, distances[order], shares, votes, adjusted, contributions, smoothed_share * expected)


def _slope(training: TrainingSet, value: float) -> float:
    """How fast a predicted value moves with a kriging term. With two classes, the term moves both logits."""
    if training.target.task == "regression":
        return 1.0
    return value * (1 - value) * (2 if len(training.prior) == 2 else 1)
