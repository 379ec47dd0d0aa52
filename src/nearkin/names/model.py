"""k-NN on names: finding similar names, and letting them vote on a label."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from scipy import sparse, special

from nearkin.names.features import LETTERS, classic_features, gram_keys, gram_matrix
from nearkin.runtime.errors import require_equal
from nearkin.runtime.threads import serial_blas, slices, thread_count
from nearkin.runtime.types import FloatArray, IntArray, Matrix
from nearkin.search.index import Index
from nearkin.search.queries import k_nearest
from nearkin.search.topk import Neighbors
from nearkin.search.validation import sparse_rows
from nearkin.voting.count import ParamGrid, count_votes
from nearkin.voting.rule import VoteBatch
from nearkin.voting.weighted_targets import NO_ROWS, IndexTargets, WeightedTargets

KS = (1, 3, 5, 8, 12, 20, 30)
N_CANDIDATES = 32  # found by n-grams, then ranked again with the two terms below
EDIT_COST, SCORE_COST = 0.15, 0.07  # in cosine distance: one edit, and one unit of a logistic model's score
DECAY = 8.0  # a vote is exp(-DECAY × distance)
MAX_EXPONENT = 700  # exp of more would overflow
MAX_SCORED_CLASSES = 20  # with more, there is no logistic score
LAST_LETTER_WEIGHT = 3.0  # among the classic features, how much more it counts than another letter
VALIDATION_NAMES, BATCH_NAMES = 2000, 20_000


class GramWeights(NamedTuple):
    """What was learned about each character n-gram."""

    vocabulary: np.ndarray  # sorted keys, as `gram_keys` packs them
    weights: FloatArray  # in the cosine distance
    coefficients: FloatArray  # [n-gram, score] of the logistic model


@dataclass(frozen=True)
class NameModel:
    """All that a fitted `NameClassifier` knows, and all that its file holds."""

    names: pl.Series  # distinct, folded and sorted
    classes: np.ndarray
    k: int
    shares: sparse.csr_array  # [name, class]: each name's one vote, split by its counts
    grams: GramWeights | None  # None for the classic features


class Voters(NamedTuple):
    """The training names that were candidates for one query, nearest first."""

    rows: IntArray
    votes: FloatArray  # their shares of the vote; 0 beyond the k-th


def learn_gram_weights(names: list[str], shares: sparse.csr_array) -> GramWeights:
    """Weigh each n-gram by the root of how far it moves the log odds of some label, and fit the logistic score."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    vocabulary = np.unique(gram_keys(names)[0])
    grams = gram_matrix(names, vocabulary)
    prior = shares.mean(axis=0).clip(1e-6, 1 - 1e-6)
    votes = (grams.T @ shares).tocoo()  # [n-gram, class]
    smoothed = (votes.data + 2 * prior[votes.col]) / (grams.sum(axis=0)[votes.row] + 2)
    shifts = np.full(len(vocabulary), 1e-4)
    np.maximum.at(shifts, votes.row, np.abs(special.logit(smoothed) - special.logit(prior[votes.col])))

    labels = np.ravel(shares.argmax(axis=1))  # an older SciPy gives a column
    coefficients = np.zeros((len(vocabulary), 0))
    if 2 <= len(np.unique(labels)) <= MAX_SCORED_CLASSES:
        with warnings.catch_warnings(), serial_blas:
            warnings.simplefilter("ignore", ConvergenceWarning)  # a rough score serves as well
            halves = np.full(len(labels), 0.5)  # doubles the penalty, whose parameter scikit-learn is renaming
            coefficients = LogisticRegression(max_iter=40).fit(grams, labels, halves).coef_.T.copy()
    return GramWeights(vocabulary, np.sqrt(shifts), coefficients)


class NameIndex:
    """A model's training names, ready to search and to vote. Queries must be folded."""

    def __init__(self, model: NameModel, n_jobs: int | None) -> None:
        self.grams = model.grams
        self.names = model.names.to_numpy()
        self.shares = sparse_rows(model.shares, None)
        require_equal("the names", self.shares.shape, (len(self.names), len(model.classes)))
        self.prior = self.shares.mean(axis=0)
        one_vote_each = WeightedTargets.from_csr(np.ones(len(self.names)), self.shares)
        self.targets = IndexTargets.build(one_vote_each, len(model.classes))
        rows, self.scores = self.encode(self.names.tolist())
        self.index = Index(rows, "euclidean" if self.grams is None else "cosine", n_jobs=n_jobs)

    def encode(self, names: list[str]) -> tuple[Matrix, FloatArray]:
        """The rows to search by, and the logistic scores as [name, score], of which classic features have none."""
        if self.grams is None:
            rows = classic_features(names)
            rows[:, -len(LETTERS) :] *= LAST_LETTER_WEIGHT
            return rows, np.empty((len(names), 0))
        grams = gram_matrix(names, self.grams.vocabulary)
        return (grams * self.grams.weights).tocsr(), grams @ self.grams.coefficients

    def _reranked_neighbors(self, names: list[str], k: int, n_jobs: int | None) -> Neighbors:
        """Candidates from the index, in order of a finer distance, of which a vote is the inverse."""
        queries, scores = self.encode(names)
        n_candidates = min(len(self.names), max(N_CANDIDATES, k + 2))
        distances, rows = k_nearest(self.index, self.index.check_queries(queries, n_jobs), n_candidates, n_jobs)
        pairs = np.array(names, dtype=object).repeat(n_candidates), self.names[rows.ravel()]
        edits = process.cpdist(*pairs, scorer=Levenshtein.distance, workers=thread_count(n_jobs)).reshape(rows.shape)
        if self.grams is None:
            distances = distances + 1
        else:
            score_gaps = np.linalg.norm(self.scores[rows] - scores[:, None], axis=2)
            combined = distances + EDIT_COST * edits + SCORE_COST * score_gaps
            distances = np.exp(np.minimum(DECAY * combined, MAX_EXPONENT))
        distances[edits == 0] = 0  # under distance weights, an exact match then votes alone
        order = np.argsort(distances, axis=1, kind="stable")
        counts = np.full(len(rows), n_candidates)
        return Neighbors(np.take_along_axis(distances, order, 1), np.take_along_axis(rows, order, 1), counts)

    def _vote(
        self, names: list[str], ks: tuple[int, ...], n_jobs: int | None, leave_out: IntArray = NO_ROWS
    ) -> VoteBatch:
        neighbors, grid = self._reranked_neighbors(names, ks[-1], n_jobs), ParamGrid(ks, ("distance",))
        return count_votes(self.targets, neighbors, True, grid, leave_out, n_jobs, with_vote_weights=len(ks) == 1)

    def left_out_probabilities(self, rows: IntArray, ks: tuple[int, ...], n_jobs: int | None) -> FloatArray:
        """[row, k, class]: the vote of the other training names on each of these."""
        tallies = self._vote(self.names[rows].tolist(), ks, n_jobs, leave_out=rows).tallies[:, :, 0]
        return tallies / tallies.sum(axis=2, keepdims=True)

    def best_k(self, n_jobs: int | None) -> int:
        """By the leave-one-out Brier score, which is steadier than accuracy."""
        rows = np.arange(0, len(self.names), 1 + len(self.names) // VALIDATION_NAMES)
        ks = tuple(k for k in KS if k < len(self.names))
        errors = self.left_out_probabilities(rows, ks, n_jobs) - self.shares[rows].toarray()[:, None]
        return ks[(errors**2).sum(axis=(0, 2)).argmin()]

    def predict(
        self, names: list[str], k: int, n_jobs: int | None, with_voters: bool = False
    ) -> tuple[FloatArray, list[Voters]]:
        """The probabilities of each name, and its voters if asked for. A blank name gets the class shares."""
        distinct, positions = np.unique(np.array(names, dtype=str), return_inverse=True)
        probabilities = np.empty((len(distinct), len(self.prior)))
        voters: list[Voters] = []
        for batch in slices(len(distinct), BATCH_NAMES):
            votes = self._vote(distinct[batch].tolist(), (k,), n_jobs)
            tallies = votes.tallies[:, 0, 0]
            totals = tallies.sum(axis=1, keepdims=True)
            probabilities[batch] = tallies / totals
            if with_voters:
                voters += map(Voters, votes.neighbors, votes.vote_weights / totals)
        probabilities[distinct == ""] = self.prior
        return probabilities[positions], [voters[position] for position in positions] if with_voters else []
