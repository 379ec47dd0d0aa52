"""Neighbourhood components analysis (Goldberger et al., 2004), restricted to one weight for each column.

NCA makes k-NN differentiable: every candidate votes, in proportion to exp(-squared distance). The logs of the weights
then descend the gradient of that soft vote's loss, on a random batch of queries and candidates at each step.
"""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tabular.sample import TrainingSample

N_STEPS = 60
LEARNING_RATE = 0.15
N_QUERIES = 128  # in a batch
MAX_CANDIDATES = 3072
INITIAL_SPREAD = 3  # of the weighted rows about their mean, which sets how soft the vote starts out
PENALTY = 10.0  # pulls the weights towards the initial ones, in rows' worth
NO_VOTE = -1e30  # a log vote
MIN_LOG_VOTE = -40  # relative to the nearest candidate's


class _Batch(NamedTuple):
    """The rows of one step, in float32."""

    queries: np.ndarray  # [query, dimension], weighted
    candidates: np.ndarray  # [candidate, dimension], weighted
    query_outcomes: np.ndarray  # [query, outcome]
    candidate_outcomes: np.ndarray  # [candidate, outcome]
    query_weights: np.ndarray
    candidate_weights: np.ndarray
    same_group: IntArray  # flat positions in [query, candidate]: such pairs do not vote, so no row votes on itself


class _Adam:
    """The Adam optimiser (Kingma and Ba, 2015), with short memories, since there are few steps."""

    def __init__(self, n_parameters: int) -> None:
        self.mean = np.zeros(n_parameters)
        self.mean_square = np.zeros(n_parameters)
        self.n_steps = 0

    def step(self, gradient: FloatArray) -> FloatArray:
        """What to subtract from the parameters. The rate falls towards 0 over the second half of the steps."""
        self.n_steps += 1
        self.mean = 0.8 * self.mean + 0.2 * gradient
        self.mean_square = 0.98 * self.mean_square + 0.02 * gradient**2
        rate = LEARNING_RATE * min(1, 2 * (1 - self.n_steps / (N_STEPS + 1)))
        typical_size = np.sqrt(self.mean_square / (1 - 0.98**self.n_steps)) + 1e-9
        return rate * self.mean / (1 - 0.8**self.n_steps) / typical_size


def refine_weights(
    coordinates: np.ndarray, column_of_dimension: IntArray, initial_weights: FloatArray, sample: TrainingSample
) -> FloatArray:
    """Better weights for the columns, up to a common factor.

    `coordinates[row, dimension]` are the sample's, unweighted and in float32. All `initial_weights` must be above 0.
    """
    rng = np.random.default_rng(sample.seed)
    n_rows = len(coordinates)
    n_columns = len(initial_weights)
    groups = (np.arange(n_rows) if sample.groups is None else sample.groups[sample.rows]).astype(np.int32)
    outcomes = sample.outcomes.astype(np.float32)
    row_weights = sample.weights.astype(np.float32)
    prior = sample.mean(sample.outcomes.T)
    coordinates = coordinates - coordinates.mean(axis=0)
    variance = (coordinates.var(axis=0) * initial_weights[column_of_dimension] ** 2).sum()
    initial_logs = np.log(initial_weights * INITIAL_SPREAD / np.sqrt(variance + 1e-30))

    # The parameters: a change in the log of each weight, then one for all of them, which bears no penalty.
    parameters = np.zeros(n_columns + 1)
    log_changes = parameters[:-1]  # a view
    optimizer = _Adam(len(parameters))
    for _ in range(N_STEPS):
        weights = np.exp(initial_logs + log_changes + parameters[-1]).astype(np.float32)
        batch = _draw_batch(coordinates, weights[column_of_dimension], outcomes, row_weights, groups, rng)
        by_dimension = _loss_gradient(batch, prior, sample.binary)
        gradient = np.bincount(column_of_dimension, by_dimension, n_columns) / N_QUERIES
        penalty_gradient = 2 * PENALTY / n_rows * log_changes
        parameters -= optimizer.step(np.append(gradient + penalty_gradient, gradient.sum()))
    return np.exp(initial_logs + log_changes)


def _draw_batch(
    coordinates: np.ndarray,
    weights: np.ndarray,
    outcomes: np.ndarray,
    row_weights: np.ndarray,
    groups: np.ndarray,
    rng: np.random.Generator,
) -> _Batch:
    n_rows = len(coordinates)
    query_rows = rng.integers(n_rows, size=N_QUERIES)
    # The sample is in a scattered order, so a run of rows is a fair draw.
    candidate_rows = (rng.integers(n_rows) + np.arange(min(n_rows, MAX_CANDIDATES))) % n_rows
    return _Batch(
        queries=coordinates[query_rows] * weights,
        candidates=coordinates.take(candidate_rows, axis=0) * weights,
        query_outcomes=outcomes[query_rows],
        candidate_outcomes=outcomes.take(candidate_rows, axis=0),
        query_weights=row_weights[query_rows],
        candidate_weights=row_weights[candidate_rows],
        same_group=np.flatnonzero(groups[query_rows, None] == groups[candidate_rows]),
    )


def _soft_votes(batch: _Batch) -> np.ndarray:
    """[query, candidate]: weight × exp(-squared distance), scaled so that each query's largest is 1."""
    log_votes = (2 * batch.queries) @ batch.candidates.T  # the query's own squared length cancels in the scaling
    log_votes -= np.einsum("ij,ij->i", batch.candidates, batch.candidates) - np.log(batch.candidate_weights + 1e-30)
    log_votes.put(batch.same_group, NO_VOTE)
    log_votes -= log_votes.max(axis=1, keepdims=True)
    log_votes.clip(MIN_LOG_VOTE, 0, out=log_votes)
    return np.exp(log_votes, out=log_votes)


def _loss_slopes(predicted: np.ndarray, outcomes: np.ndarray, prior: FloatArray, binary: bool) -> np.ndarray:
    """[query, outcome]: the derivative of a log loss by each prediction."""
    if binary:
        smoothed = 0.97 * predicted + 0.03 * prior.clip(0.01, 0.99)  # never 0 or 1
        return (smoothed - outcomes) / (smoothed * (1 - smoothed))
    errors = predicted - outcomes
    return errors / (float((errors**2).sum(axis=1).mean()) + 1e-9)  # a Gaussian's, so that PENALTY means the same


def _loss_gradient(batch: _Batch, prior: FloatArray, binary: bool) -> np.ndarray:
    """The derivative of the batch's total loss by the log of each dimension's weight."""
    votes = _soft_votes(batch)
    totals = votes.sum(axis=1, keepdims=True)
    predicted = votes @ batch.candidate_outcomes / totals
    slopes = _loss_slopes(predicted, batch.query_outcomes, prior, binary) * batch.query_weights[:, None]
    slopes = (slopes / totals).astype(np.float32)

    # By a pair's squared distance, the derivative is vote × slopes · (predicted - the candidate's outcomes).
    query_factors = np.column_stack([-slopes, (slopes * predicted).sum(axis=1)])
    candidate_factors = np.vstack([batch.candidate_outcomes.T, np.ones(len(batch.candidates), np.float32)])
    by_pair = np.multiply(votes, query_factors @ candidate_factors, out=votes)

    # Sum by_pair × 2(query - candidate)² over the pairs. Each row of by_pair adds up to 0, so query² drops out.
    squares = by_pair.sum(axis=0) @ batch.candidates**2
    products = np.einsum("ij,ij->j", batch.queries, by_pair @ batch.candidates)
    return 2 * (squares - 2 * products)
