"""k-NN on names."""

import warnings
from typing import Any, Self

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from scipy import sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from nearkin.estimators.inputs import validated_target, validated_weights
from nearkin.estimators.targets import class_labels, distinct_labels
from nearkin.names.features import NameFeatures, folded, gram_keys, gram_matrix
from nearkin.runtime.errors import InputError, require_count, require_equal, require_one_of
from nearkin.runtime.threads import serial_blas, slices, thread_count
from nearkin.search.index import Index
from nearkin.search.queries import k_nearest
from nearkin.search.validation import sparse_rows
from nearkin.voting.count import ParamGrid, count_votes
from nearkin.voting.rule import VoteBatch, winners
from nearkin.voting.weighted_targets import NOBODY, IndexTargets, WeightedTargets

KS = (1, 3, 5, 8, 12, 20, 30)
CANDIDATES = 32  # found by n-grams, then ranked again with the two terms below
EDIT_COST, SCORE_COST = 0.15, 0.07  # in cosine distance: one edit, and one unit of a logistic model's score
FALL_OFF = 8.0  # a vote is exp(-FALL_OFF × distance)
MOST_SCORED_CLASSES = 20
LAST_LETTER = 3.0  # among the classic features, how much more it counts than another letter
TRIAL_NAMES, BATCH_NAMES = 2000, 20_000


class NameClassifier(ClassifierMixin, BaseEstimator):
    """Learns any label from names.

    Each distinct name is one voter, whose vote is split among its labels by their counts. A name seen in training
    gets those shares alone.

    Parameters
    ----------
    features : "auto" or "classic"
        "auto" finds similar names by the cosine of supervised character 2- to 4-grams, and ranks them again with edit
        distance and a logistic score. "classic" is Euclidean distance on `NameFeatures`.
    n_neighbors : int, optional
        By default chosen by leave-one-out: see `n_neighbors_`.
    """

    def __init__(self, features: str = "auto", n_neighbors: int | None = None, n_jobs: int | None = None) -> None:
        self.features, self.n_neighbors, self.n_jobs = features, n_neighbors, n_jobs

    def fit(self, X: Any, y: Any, counts: Any = None, sample_weight: Any = None) -> Self:
        """X holds the names. `counts`, or `sample_weight`, says how many people each row stands for."""
        require_one_of("features", self.features, ("auto", "classic"))
        if self.n_neighbors is not None:
            require_count("n_neighbors", self.n_neighbors)
        names = folded(X)
        if not any(names):
            raise InputError("No name has any letters in it.")
        classes, labels = distinct_labels(class_labels(validated_target(self, y, len(names))))
        weights = validated_weights(sample_weight if counts is None else counts, len(names))
        used = np.flatnonzero((weights > 0) & (np.array(names) != ""))
        distinct, voters = np.unique(np.array(names)[used], return_inverse=True)
        shares = weights[used] / np.bincount(voters, weights[used])[voters]
        state = {"names": pl.Series(distinct), "classes": classes, "k": self.n_neighbors or 1}
        state["shares"] = sparse.csr_array((shares, (voters, labels[used])), shape=(len(distinct), len(classes)))
        self._restore(state | ({} if self.features == "classic" else _learn_grams(distinct.tolist(), state["shares"])))
        if self.n_neighbors is None and len(distinct) > 2:
            self.n_neighbors_ = self._model["k"] = self._best_k()
        return self

    def _state(self) -> dict[str, Any]:
        return self._model

    def _restore(self, model: dict[str, Any]) -> Self:
        self._model, self._names, self.classes_ = model, model["names"].to_numpy(), model["classes"]
        self.n_neighbors_ = min(model["k"], len(self._names))
        shares = sparse_rows(model["shares"], None)
        require_equal("the names", shares.shape, (len(self._names), len(self.classes_)))
        self._electorate = IndexTargets.of(
            WeightedTargets.of_matrix(np.ones(len(self._names)), shares), len(self.classes_)
        )
        self._prior = shares.mean(axis=0)
        rows, self._scores = self._coded(self._names.tolist())
        self._index = Index(rows, "euclidean" if self._scores is None else "cosine", n_jobs=self.n_jobs)
        return self

    def _coded(self, names: list[str]) -> tuple[Any, np.ndarray | None]:
        if "vocabulary" not in self._model:
            rows = NameFeatures().transform(names)
            rows[:, -26:] *= LAST_LETTER
            return rows, None
        grams = gram_matrix(names, self._model["vocabulary"])
        return (grams * self._model["weights"]).tocsr(), grams @ self._model["coefficients"]

    def _poll(
        self, names: list[str], ks: tuple[int, ...], own_rows: np.ndarray = NOBODY, with_factors: bool = False
    ) -> VoteBatch:
        queries, scores = self._coded(names)
        distances, rows = k_nearest(
            self._index,
            self._index.checked(queries, self.n_jobs),
            min(len(self._names), max(CANDIDATES, ks[-1] + 2)),
            self.n_jobs,
        )
        asked, found = np.array(names, dtype=object).repeat(rows.shape[1]), self._names[rows.ravel()]
        edits = process.cpdist(asked, found, scorer=Levenshtein.distance, workers=thread_count(self.n_jobs)).reshape(
            rows.shape
        )
        if scores is not None:
            gaps = np.linalg.norm(self._scores[rows] - scores[:, None], axis=2)  # type: ignore[index]
            distances = np.exp(np.minimum(FALL_OFF * (distances + EDIT_COST * edits + SCORE_COST * gaps), 700))
        else:
            distances = distances + 1
        distances[edits == 0] = 0  # under distance weights, an exact match then votes alone
        order = np.argsort(distances, axis=1, kind="stable")
        nearest = (
            *(np.take_along_axis(part, order, axis=1) for part in (distances, rows)),
            np.full(len(rows), rows.shape[1]),
        )
        return count_votes(
            self._electorate, nearest, True, ParamGrid(ks, ("distance",)), own_rows, self.n_jobs, with_factors
        )

    def _best_k(self) -> int:
        """By the Brier score, which is steadier than accuracy."""
        rows, ks = (
            np.arange(0, len(self._names), 1 + len(self._names) // TRIAL_NAMES),
            tuple(k for k in KS if k < len(self._names)),
        )
        tallies = self._poll(self._names[rows].tolist(), ks, rows).tallies[:, :, 0]
        errors = tallies / tallies.sum(axis=2, keepdims=True) - self._model["shares"][rows].toarray()[:, None]
        return ks[(errors**2).sum(axis=(0, 2)).argmin()]

    def _answers(self, X: Any, with_voters: bool) -> tuple[np.ndarray, list[tuple]]:
        """Probabilities, and each name's voters with their shares of the vote. Blanks get the class shares."""
        check_is_fitted(self)
        distinct, numbers = np.unique(np.array(folded(X), dtype=str), return_inverse=True)
        probabilities = np.empty((len(distinct), len(self.classes_)))
        voters: list[tuple] = []
        for span in slices(len(distinct), BATCH_NAMES):
            votes = self._poll(distinct[span].tolist(), (self.n_neighbors_,), with_factors=with_voters)
            totals = votes.tallies[:, 0, 0].sum(axis=1, keepdims=True)
            probabilities[span] = votes.tallies[:, 0, 0] / totals
            voters += zip(votes.voters, votes.factors / totals, strict=True) if with_voters else ()
        probabilities[distinct == ""] = self._prior
        return probabilities[numbers], [voters[number] for number in numbers] if with_voters else []

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._answers(X, with_voters=False)[0]

    def predict(self, X: Any) -> np.ndarray:
        probabilities = self.predict_proba(X)
        return self.classes_[winners(probabilities)]

    def explain(self, X: Any) -> list[list[dict[str, Any]]]:
        """For each name, those that voted, nearest first: `name`, its usual `label`, and its share of the `vote`."""
        voters = self._answers(X, with_voters=True)[1]
        labels = self.classes_[self._model["shares"].argmax(axis=1)].tolist()
        return [
            [
                {"name": self._names[row], "label": labels[row], "vote": float(vote)}
                for row, vote in zip(*own, strict=True)
                if vote > 0
            ]
            for own in voters
        ]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _learn_grams(names: list[str], shares: Any) -> dict[str, np.ndarray]:
    """Weigh each n-gram by the root of how far it moves the log odds of the labels, and fit the logistic score."""
    from sklearn.linear_model import LogisticRegression

    vocabulary = np.unique(gram_keys(names)[0])
    grams, prior = gram_matrix(names, vocabulary), shares.mean(axis=0).clip(1e-6, 1 - 1e-6)
    held = (grams.T @ shares).tocoo()
    chance = (held.data + 2 * prior[held.col]) / (grams.sum(axis=0)[held.row] + 2)
    weights = np.full(len(vocabulary), 1e-4)
    np.maximum.at(weights, held.row, np.abs(special.logit(chance) - special.logit(prior[held.col])))

    labels, coefficients = shares.argmax(axis=1), np.zeros((len(vocabulary), 0))
    if 2 <= len(np.unique(labels)) <= MOST_SCORED_CLASSES:
        with warnings.catch_warnings(), serial_blas:
            warnings.simplefilter("ignore", ConvergenceWarning)  # a rough score serves as well
            halves = np.full(len(labels), 0.5)  # doubles the penalty, whose parameter scikit-learn is renaming
            coefficients = LogisticRegression(max_iter=40).fit(grams, labels, halves).coef_.T.copy()
    return {"vocabulary": vocabulary, "weights": np.sqrt(weights), "coefficients": coefficients}
