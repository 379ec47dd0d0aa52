"""The k-nearest-neighbours classifier and regressor."""

import threading
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse

from nearkin.estimators.base import KNeighborsMixin
from nearkin.estimators.inputs import validated_rows, validated_target, validated_weights
from nearkin.estimators.supervised import Classifier, Regressor, Supervised
from nearkin.estimators.targets import distinct_labels
from nearkin.runtime.errors import InputError
from nearkin.search.index import Index
from nearkin.voting.count import ParamGrid
from nearkin.voting.driver import search_and_vote

_absorbing = threading.Lock()


class KNeighborsVoter(KNeighborsMixin, Supervised):
    weights: Any
    ties: str
    _additions: tuple = ()  # batches from `partial_fit`, indexed together when first needed
    _known_tallies: tuple | None = None  # queries and their tallies, lent by a search over settings

    def _check_parameters(self) -> None:
        super()._check_parameters()
        ParamGrid((), (self.weights,), self.ties).check()

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Keep a copy of the rows. A `sample_weight` of 3 equals three copies of a row, and 0 equals no row."""
        self._fit(X, y, sample_weight)
        self.__dict__.pop("_additions", None)
        return self

    def _add(self, X: Any, y: Any, sample_weight: Any) -> np.ndarray:
        """Add a batch, and return its checked target."""
        if self.metric == "precomputed":
            raise InputError("partial_fit cannot extend a precomputed matrix. Call fit with the whole of it.")
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)._target.values()
        rows = self._index.checked(validated_rows(self, X, reset=False), self.n_jobs).copy()
        y = self._checked_target(validated_target(self, y, rows.shape[0])).copy()
        if y.shape[1:] != self._target.shape:
            raise InputError(f"y has shape {y.shape}, which does not match the outputs of the earlier batches.")
        self._check_batch(y)
        self._additions += ((rows, y, validated_weights(sample_weight, len(y))),)
        self.n_samples_fit_ += len(y)
        return y

    def _check_batch(self, y: np.ndarray) -> None:
        pass

    def _fitted_index(self) -> Index:
        if self._additions:
            with _absorbing:
                self._absorb()
        return super()._fitted_index()

    def _absorb(self) -> None:
        if not self._additions:
            return
        old, target = self._index, self._target
        rows, ys, weights = zip(
            (old.training_rows(), target.values(), target.ballots.places), *self._additions, strict=True
        )
        if sparse.issparse(old.rows):
            joined = sparse.vstack(rows, format="csr")
        else:
            joined = np.vstack([part.toarray() if sparse.issparse(part) else part for part in rows])
        index = Index(joined, old.name, old.parameters, old.algorithm, old.leaf_size, self.n_jobs)
        self._enrol(index, self._encode(np.concatenate(ys), np.concatenate(weights), self._known_classes()))
        del self._additions

    def _known_classes(self) -> list[np.ndarray] | None:
        return None

    def _vote(self, X: Any, outcome: Callable[[Any, np.ndarray], np.ndarray]) -> np.ndarray:
        """`outcome(target, tallies)` for each query."""
        if self._known_tallies and X is self._known_tallies[0]:
            return outcome(self._target, self._known_tallies[1])
        index, queries = self._queries(X)
        settings = ParamGrid((self._k(),), (self.weights,), self.ties)
        settings.check()
        return search_and_vote(
            index,
            self._electorate,
            queries,
            settings,
            lambda votes: outcome(self._target, votes.tallies[:, 0, 0]),
            self.n_jobs,
        )

    def predict(self, X: Any) -> np.ndarray:
        """The prediction for each row. With `X=None`, that for each training row from all the others."""
        return self._vote(X, lambda target, tallies: target.predictions(tallies))


class KNeighborsClassifier(KNeighborsVoter, Classifier):
    """A vote of the k nearest rows, with the parameters of `sklearn.neighbors.KNeighborsClassifier` and these:

    Parameters
    ----------
    weights : "uniform", "distance", "triangular", "epanechnikov", "gaussian", "inverse_square" or callable
        How a vote falls with distance. The last four names are kernels of the distance over the first one beyond the
        k-th. A callable maps a 2-D array of distances to one of weights.
    ties : "share" or "first"
        Rows tied for the last place split it in proportion, or the lowest row numbers take it.
    class_weight : None, "balanced", dict, or a list of dicts for several outputs
        Multiplies the votes for each class.
    n_jobs : int or None
        None uses every core that the process may use.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        ties: str = "share",
        class_weight: Any = None,
    ) -> None:
        self.n_neighbors, self.weights, self.ties, self.class_weight = n_neighbors, weights, ties, class_weight
        self._set_search(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the votes; for several outputs, a list of such arrays."""
        probabilities = self._vote(X, lambda target, tallies: target.probabilities(tallies))
        return self._target.by_output(probabilities)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows, as if they had been given to `fit`. New classes may come at any time, or early in `classes`."""
        y = self._add(X, y, sample_weight)
        seen = list(y.T) if self.outputs_2d_ else [y]
        declared = [own[:0] for own in seen] if classes is None else classes if self.outputs_2d_ else [classes]
        merged = [
            distinct_labels(np.concatenate(parts))[0]
            for parts in zip(self._known_classes(), seen, declared, strict=True)
        ]
        if not self._additions:
            self._enrol(self._index, self._encode(y, self._target.ballots.places, merged))
        self.classes_ = merged if self.outputs_2d_ else merged[0]
        return self

    def _check_batch(self, y: np.ndarray) -> None:
        if isinstance(y.flat[0], str) != isinstance(self._known_classes()[0][0], str):
            raise InputError("This batch mixes text and numeric labels with the earlier ones. Use one kind throughout.")

    def _known_classes(self) -> list[np.ndarray]:
        return self.classes_ if self.outputs_2d_ else [self.classes_]


class KNeighborsRegressor(KNeighborsVoter, Regressor):
    """The mean of the k nearest rows, with the parameters of `sklearn.neighbors.KNeighborsRegressor`.

    `weights`, `ties` and `n_jobs` are as in `KNeighborsClassifier`.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        ties: str = "share",
    ) -> None:
        self.n_neighbors, self.weights, self.ties = n_neighbors, weights, ties
        self._set_search(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows, as if they had been given to `fit`."""
        self._add(X, y, sample_weight)
        return self
