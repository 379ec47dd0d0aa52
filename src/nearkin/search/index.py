"""The one search interface: any rows, any distance, any algorithm."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from nearkin.metrics.base import Metric
from nearkin.metrics.registry import make_metric
from nearkin.runtime.errors import InputError
from nearkin.runtime.memory import require_memory
from nearkin.runtime.threads import parallel_slices
from nearkin.search.duplicates import DuplicateGroups, expand, find_groups
from nearkin.search.planner import DenseSearch
from nearkin.search.precomputed import FunctionSearch, PrecomputedSearch
from nearkin.search.sparse import SparseSearch
from nearkin.search.topk import Neighbors, TopK, has_radius
from nearkin.search.validation import dense_rows, given_distances, is_plain_floats, sparse_rows
from nearkin.search.widening import RadiusWidening, Widening

ALGORITHMS = ("auto", "brute", "kd_tree", "ball_tree")
FEW_QUERIES = 4
MOST_SPARE_ROWS = 200  # beyond k, that a call with few queries starts with
BATCH_ENTRIES = 1 << 22  # of queries and of their neighbours, held at one time


class Index:
    """Training rows, ready to search. Identical rows are merged: `rows` holds the distinct ones."""

    def __init__(
        self,
        X: Any,
        metric: str | Callable = "euclidean",
        parameters: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        n_jobs: int | None = None,
        merge: bool = True,
        copy: bool = True,
    ) -> None:
        self.name: Any = metric
        self.parameters = parameters or {}
        self.algorithm, self.leaf_size = algorithm, leaf_size
        self.size, self.columns = X.shape
        self.metric: Metric | None = None
        self.groups: DuplicateGroups | None = None
        self.widths_needed: dict[int, int] = {}  # for each k, by calls with few queries
        if metric == "precomputed":
            self.rows = given_distances(X).copy()
            return
        if isinstance(metric, str):
            with np.errstate(all="ignore"):
                self.metric = make_metric(metric, self.parameters, X)
        copy = copy or not (isinstance(X, np.ndarray) and is_plain_floats(X))
        self.rows = sparse_rows(X, self.metric) if sparse.issparse(X) else dense_rows(X, self.metric, copy, n_jobs)
        if merge and (groups := find_groups(self.rows)):
            self.groups, self.rows = groups, self.rows[groups.firsts]
        self.engine = self._make_engine(n_jobs)  # what it refuses should be refused now

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "engine"}

    @functools.cached_property
    def engine(self) -> Any:
        return self._make_engine(None)

    def _make_engine(self, n_jobs: int | None) -> Any:
        if self.name == "precomputed":
            return PrecomputedSearch(self.size)
        if self.metric is None:
            return FunctionSearch(functools.partial(self.name, **self.parameters), self.rows)
        if sparse.issparse(self.rows):
            return SparseSearch(self.metric, self.rows)
        return DenseSearch(self.metric, self.rows, self.algorithm, self.leaf_size, n_jobs)

    @property
    def n_unique(self) -> int:
        """How many rows are searched, once identical ones are merged."""
        return self.rows.shape[0]

    def training_rows(self, chosen: Any = slice(None)) -> Any:
        """Rows as they were given, before merging."""
        return self.rows[chosen if self.groups is None else self.groups.of_row[chosen]]

    def checked(self, queries: Any, n_jobs: int | None) -> Any:
        """Queries in the form that the other methods take. None stands for the training rows."""
        if queries is None:
            return None
        if self.name == "precomputed":
            return given_distances(queries)
        if not (isinstance(queries, np.ndarray) and isinstance(self.rows, np.ndarray)):
            if self.algorithm.endswith("tree") and isinstance(self.rows, np.ndarray):
                raise InputError(f"{self.algorithm} does not work with sparse queries. Use algorithm='auto'.")
            return sparse_rows(queries, self.metric)
        return dense_rows(queries, self.metric, False, n_jobs)

    def _select(self, queries: Any, chosen: Any) -> Any:
        some = self.training_rows(chosen) if queries is None else queries[chosen]
        dense_index = self.metric is not None and isinstance(self.rows, np.ndarray)
        return some.toarray() if dense_index and not isinstance(some, np.ndarray) else some

    def distances(self, queries: Any, n_jobs: int | None) -> np.ndarray:
        require_memory(8 * queries.shape[0] * self.size, "The table of distances", "Ask for fewer rows at a time.")
        table = self.engine.distances(self._select(queries, slice(None)), n_jobs)
        self._refuse_out_of_range(table)
        return table if self.groups is None else table[:, self.groups.of_row]

    def _refuse_out_of_range(self, distances: np.ndarray) -> None:
        if self.metric is None or not distances.size:
            return
        if distances.min() < 0:
            raise InputError("Some rows differ by so little that their distance would underflow float64. Rescale X.")
        if not (self.metric.may_be_infinite or distances.max() < np.inf):
            raise InputError("Some rows are so far apart that their distance would overflow float64. Rescale X.")

    def search(
        self,
        queries: Any,
        k: int,
        use: Callable[[np.ndarray, Neighbors, bool], np.ndarray | None],
        radii: np.ndarray,
        n_jobs: int | None,
        entries_each: int = 0,
        may_widen: bool = True,
        by_row: bool = False,
    ) -> None:
        """Find the k nearest distinct rows within `radii`, a batch at a time, for `use(query numbers, them, final)`.

        `use` returns a mask of the queries that need more rows, as when ties run past the k-th; those come again with
        a larger k, until `final` says that there are no more. `entries_each` is the memory `use` takes for a query.
        It may lower `radii` meanwhile. A later batch overwrites the arrays of an earlier one.
        Within finite radii, several threads may call it at once.
        """
        count, distinct = len(radii), self.n_unique
        entries_each += self.columns if isinstance(self.rows, np.ndarray) else 1 + self.rows.nnz // distinct
        largest: dict[int, Neighbors] = {}  # of each thread's batches

        def attempt(chosen: np.ndarray, selector: Any, k: int) -> np.ndarray:
            earlier = largest.get(thread := threading.get_ident())
            if earlier is None or earlier.rows.size < len(chosen) * k:
                nearest = largest[thread] = Neighbors.empty(len(chosen), k, by_row)
            else:
                nearest = Neighbors.empty(len(chosen), k, by_row, reuse=earlier)
            self.engine.nearest(self._select(queries, selector), radii[selector], nearest, count, n_jobs)
            if self.metric is not None and (self.metric.refuses_extremes or self.metric.weights is not None):
                self._refuse_out_of_range(nearest.distances[nearest.filled()])
            unfinished = use(chosen, nearest, k == distinct)
            return chosen[:0] if unfinished is None else chosen[unfinished]

        if may_widen and has_radius(radii):
            threads = 1 if callable(self.name) else n_jobs  # a user's function may not be thread-safe
            RadiusWidening(attempt, k, distinct, entries_each, BATCH_ENTRIES, threads).search(count)
            return
        # With few queries, a second search costs more than a wider first one. So such calls learn from earlier ones.
        learning = may_widen and count <= FEW_QUERIES
        start = self.widths_needed.get(k, k) if learning else k
        widening = Widening(attempt, start, distinct, entries_each, BATCH_ENTRIES)
        widening.search(count, with_pilot=may_widen)
        if learning and start < widening.widest <= k + MOST_SPARE_ROWS:
            self.widths_needed[k] = widening.widest

    def expanded(self, nearest: Neighbors, k: int, n_jobs: int | None) -> Neighbors:
        """The k nearest rows, from the k nearest distinct rows."""
        if (groups := self.groups) is None:
            return nearest
        result = Neighbors.empty(len(nearest.counts), k)
        parallel_slices(
            lambda span: expand(nearest, groups, span.start, span.stop, TopK.empty(1, k), result),
            len(nearest.counts),
            k * 2e-8,
            n_jobs,
        )
        return result
