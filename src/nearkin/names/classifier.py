"""The scikit-learn estimator for names."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, Self, TypeAlias, TypedDict, get_args

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from nearkin.estimators.inputs import validated_target, validated_weights
from nearkin.estimators.labels import checked_labels, distinct_labels
from nearkin.estimators.public import PublicEstimator
from nearkin.names.features import NAME_DOCS, Names, folded
from nearkin.names.model import NameIndex, NameModel, learn_gram_weights
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.errors import InputError, require_count, require_one_of
from nearkin.runtime.threads import slices
from nearkin.runtime.types import FloatArray
from nearkin.voting.rule import winners
from nearkin.voting.targets import Label

Features: TypeAlias = Literal["auto", "classic"]

MAX_PROBABILITIES = 1 << 22  # names × classes, held at a time by `predict`


class NameVote(TypedDict):
    """A training name that voted."""

    name: str
    label: Label
    vote: float


class NameClassifier(PublicEstimator, ClassifierMixin, BaseEstimator):
    """Learn any label from names, by a vote of similar names.

    Each distinct name has one vote, which is split among its labels by their counts. A name seen in training gets
    those shares alone. Letter case, accents and punctuation are ignored.

    Parameters
    ----------
    features : {"auto", "classic"}, default="auto"
        "auto" finds similar names by the cosine of supervised character 2- to 4-grams, and ranks them again with edit
        distance and a logistic score. "classic" is the Euclidean distance on `NameFeatures`.
    n_neighbors : int, default=None
        Number of names that vote. None chooses it by leave-one-out.
    n_jobs : int, default=None
        Number of threads. None means every core that the process may use.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted labels, in the order of the columns of `predict_proba`.
    n_neighbors_ : int
        The number of neighbours in use.

    See Also
    --------
    guess_gender : Needs no training.

    Examples
    --------
    >>> from nearkin.names import NameClassifier
    >>> model = NameClassifier().fit(["Ivanov", "Petrov", "Jansen", "Hansen"], ["ru", "ru", "dk", "dk"])
    >>> model.predict(["Sidorov", "Larsen"]).tolist()
    ['ru', 'dk']
    """

    def __init__(self, features: Features = "auto", n_neighbors: int | None = None, n_jobs: int | None = None) -> None:
        self.features = features
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs

    @shared_docs(NAME_DOCS)
    def fit(
        self, X: Names, y: ArrayLike, counts: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn which fragments of a name matter, and keep the names.

        Parameters
        ----------
        {X}
        y : array-like of shape (n_names,)
            The label of each row. A name may come several times, with different labels.
        counts : array-like of shape (n_names,), default=None
            How many people each row stands for.
        sample_weight : array-like of shape (n_names,), default=None
            scikit-learn's name for `counts`.

        Returns
        -------
        self : object
            The fitted estimator.

        Examples
        --------
        >>> from nearkin.names import NameClassifier
        >>> model = NameClassifier().fit(["Robin", "Robin", "Anna"], ["f", "m", "f"], counts=[30, 10, 500])
        >>> model.predict_proba(["Robin"])
        array([[0.75, 0.25]])
        """
        require_one_of("features", self.features, get_args(Features))
        if self.n_neighbors is not None:
            require_count("n_neighbors", self.n_neighbors)
        names = np.array(folded(X))
        if not any(names):
            raise InputError("No name has any letters in it.")
        classes, labels = distinct_labels(checked_labels(validated_target(self, y, len(names))))
        weights = validated_weights(sample_weight if counts is None else counts, len(names))

        used = (weights > 0) & (names != "")
        distinct, name_of_row = np.unique(names[used], return_inverse=True)
        row_shares = weights[used] / np.bincount(name_of_row, weights[used])[name_of_row]
        shares = sparse.csr_array((row_shares, (name_of_row, labels[used])), shape=(len(distinct), len(classes)))
        grams = None if self.features == "classic" else learn_gram_weights(distinct.tolist(), shares)
        model = NameModel(pl.Series(distinct), classes, self.n_neighbors or 1, shares, grams)
        index = NameIndex(model, self.n_jobs)
        if self.n_neighbors is None and len(distinct) > 2:
            model = replace(model, k=index.best_k(self.n_jobs))
        return self._set_model(model, index)

    def _set_model(self, model: NameModel, index: NameIndex) -> Self:
        self._model = model
        self._index = index
        self.classes_ = model.classes
        self.n_neighbors_ = min(model.k, len(model.names))
        return self

    @shared_docs(NAME_DOCS)
    def predict_proba(self, X: Names) -> FloatArray:
        """Return each label's share of the votes. A blank name gets the labels' shares of all training names.

        Parameters
        ----------
        {X}

        Returns
        -------
        probabilities : ndarray of shape (n_names, n_classes)
            In the order of `classes_`.

        Examples
        --------
        >>> from nearkin.names import NameClassifier
        >>> NameClassifier().fit(["Anna", "Tom"], ["f", "m"]).predict_proba(["ANNA", ""])
        array([[1. , 0. ],
               [0.5, 0.5]])
        """
        check_is_fitted(self)
        return self._index.predict(folded(X), self.n_neighbors_, self.n_jobs)[0]

    @shared_docs(NAME_DOCS)
    def predict(self, X: Names) -> np.ndarray:
        """Return the label with most votes for each name.

        Parameters
        ----------
        {X}

        Returns
        -------
        labels : ndarray of shape (n_names,)
            One of `classes_` for each name.

        Examples
        --------
        >>> from nearkin.names import NameClassifier
        >>> NameClassifier().fit(["Anna", "Tom"], ["f", "m"]).predict(["Hanna"]).tolist()
        ['f']
        """
        check_is_fitted(self)
        distinct, positions = np.unique(np.array(folded(X), dtype=str), return_inverse=True)
        best = np.empty(len(distinct), np.int64)
        for part in slices(len(distinct), 1 + MAX_PROBABILITIES // len(self.classes_)):
            best[part] = winners(self._index.predict(distinct[part].tolist(), self.n_neighbors_, self.n_jobs)[0])
        return self.classes_[best[positions]]

    @shared_docs(NAME_DOCS)
    def explain(self, X: Names) -> list[list[NameVote]]:
        """List the training names that voted on each name.

        Parameters
        ----------
        {X}

        Returns
        -------
        voters : list of list of dict
            For each name, its voters, nearest first: their `name` in lower case, their usual `label`, and their share
            of the `vote`.

        Examples
        --------
        >>> from nearkin.names import NameClassifier
        >>> NameClassifier().fit(["Anna", "Tom"], ["f", "m"]).explain(["Hanna"])
        [[{'name': 'anna', 'label': 'f', 'vote': 1.0}]]
        """
        check_is_fitted(self)
        index = self._index
        _, voters = index.predict(folded(X), self.n_neighbors_, self.n_jobs, with_voters=True)
        labels = self.classes_[np.ravel(index.shares.argmax(axis=1))].tolist()
        return [
            [
                NameVote(name=index.names[row], label=labels[row], vote=float(vote))
                for row, vote in zip(rows, votes, strict=True)
                if vote > 0
            ]
            for rows, votes in voters
        ]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


def get_name_model(classifier: NameClassifier) -> NameModel:
    return classifier._model


def set_name_model(classifier: NameClassifier, model: NameModel) -> None:
    classifier._set_model(model, NameIndex(model, classifier.n_jobs))
