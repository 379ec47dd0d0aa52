"""The one search interface: any rows, any distance, any algorithm."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, get_args, overload

import numpy as np
from scipy import sparse

from nearkin.metrics.base import Metric
from nearkin.metrics.registry import make_metric
from nearkin.runtime import costs
from nearkin.runtime.errors import InputError
from nearkin.runtime.memory import require_memory
from nearkin.runtime.threads import parallel_slices, slices
from nearkin.runtime.types import BoolArray, FloatArray, IntArray, Matrix, RowSelector, SparseMatrix
from nearkin.search.dataset import (
    CallableDataset,
    Dataset,
    DenseDataset,
    DistanceFunction,
    PrecomputedDataset,
)
from nearkin.search.duplicates import DuplicateGroups, expand_groups, find_groups
from nearkin.search.engine import Job, OwnRows, has_radius
from nearkin.search.planner import Planner
from nearkin.search.sparse.rows import SparseDataset
from nearkin.search.topk import Neighbors, TopK
from nearkin.search.validation import dense_rows, is_plain_floats, precomputed_distances, sparse_rows
from nearkin.search.widening import RadiusWidening, Widening, pilot_size

Algorithm: TypeAlias = Literal["auto", "brute", "kd_tree", "ball_tree"]
ALGORITHMS: tuple[Algorithm, ...] = get_args(Algorithm)

# Takes the ids of a batch's queries, their neighbours, and whether k has reached the number of unique rows.
# Returns a mask of the queries that need more rows, or None if none does.
BatchConsumer: TypeAlias = Callable[[IntArray, Neighbors, bool], BoolArray | None]

BATCH_ENTRIES = 1 << 22  # values of queries and of their neighbours, held at one time
MAX_SMALL_CALL_QUERIES = 4
MAX_SPARE_ROWS = 200  # beyond k, that a small call may start with
REPEAT_RATIO = 16  # a call with up to this many times the queries of an earlier one is of about its size
MIN_ROWS_TO_MERGE_AGAIN = 8192  # in an index of changed rows, which may be made anew for every call
ALL_ROWS = slice(None)


class Index:
    """Training rows, ready to search.

    Parameters
    ----------
    X : ndarray or sparse matrix of shape (n_rows, n_columns)
        The training rows, whose values are checked here.
    metric : str or callable
        A name in `metrics.registry`, "precomputed", or a function of two rows.
    parameters : dict or None
        Arguments of the metric.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}
        Which engines the planner may choose among.
    leaf_size : int
        A tree's leaves hold up to twice this many rows.
    n_jobs : int or None
        Threads for checking and preparing the rows. Each search is given its own number.
    merge : bool
        Whether to merge identical rows, if there are enough of them.
    copy : bool
        With False, an array that kernels can read as it is stays shared with the caller, who must not change it.
    compiles_sparingly : bool
        Whether to do without the engines that are not yet compiled, beyond the quantized one, unless a search is long.
    made_metric : Metric or None
        `metric` as another index made it, so that nothing is learned from these rows.

    Attributes
    ----------
    metric_spec : str or callable
        `metric` as it was given.
    metric : Metric or None
        The compiled metric. None for "precomputed" and for a function.
    rows : ndarray or CSR matrix
        The rows that are searched: the first of each group, where identical rows were merged.
    groups : DuplicateGroups or None
        The training rows that each of `rows` stands for. None if nothing was merged.
    widths_needed : dict
        For each k, the larger k that earlier small calls had to widen to.
    """

    def __init__(
        self,
        X: np.ndarray | SparseMatrix,
        metric: str | DistanceFunction = "euclidean",
        parameters: dict[str, Any] | None = None,
        algorithm: Algorithm = "auto",
        leaf_size: int = 30,
        n_jobs: int | None = None,
        merge: bool = True,
        copy: bool = True,
        compiles_sparingly: bool = False,
        made_metric: Metric | None = None,
    ) -> None:
        self.compiles_sparingly = compiles_sparingly
        self.most_queries_answered = 0
        self.metric_spec = metric
        self.parameters = parameters or {}
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_rows, self.n_columns = X.shape
        self.metric = made_metric
        self.groups: DuplicateGroups | None = None
        self.widths_needed: dict[int, int] = {}
        if metric == "precomputed":
            self.rows: Matrix = precomputed_distances(X).copy()
            return
        if isinstance(metric, str) and made_metric is None:
            with np.errstate(all="ignore"):
                self.metric = make_metric(metric, self.parameters, X)
        if sparse.issparse(X):
            self.rows = sparse_rows(X, self.metric, n_jobs=n_jobs)
        else:
            can_share = isinstance(X, np.ndarray) and is_plain_floats(X)
            self.rows = dense_rows(X, self.metric, copy or not can_share, n_jobs)
        if merge:
            self.groups = find_groups(self.rows)
        if self.groups is not None:
            self.rows = self.rows[self.groups.first_rows]
        # What an engine refuses should be refused now.
        self.planner = Planner(self._dataset(n_jobs), algorithm, compiles_sparingly)

    def __getstate__(self) -> dict[str, Any]:
        """Without the engines, which hold locks and are laid out for this processor."""
        return {name: value for name, value in vars(self).items() if name != "planner"} | {"most_queries_answered": 0}

    @functools.cached_property
    def planner(self) -> Planner:
        """The engines and the choice among them. Made again on first use after unpickling."""
        return Planner(self._dataset(n_jobs=1), self.algorithm, self.compiles_sparingly)

    def _dataset(self, n_jobs: int | None) -> Dataset:
        if callable(self.metric_spec):
            return CallableDataset(functools.partial(self.metric_spec, **self.parameters), self.rows)
        if self.metric is None:
            return PrecomputedDataset(self.n_rows)
        if isinstance(self.rows, np.ndarray):
            return DenseDataset(self.metric, self.rows, self.leaf_size, n_jobs)
        return SparseDataset(self.metric, self.rows)

    @property
    def n_unique(self) -> int:
        """How many rows are searched, once identical ones are merged."""
        return self.rows.shape[0]

    @property
    def values_per_row(self) -> int:
        return self.n_columns if isinstance(self.rows, np.ndarray) else 1 + self.rows.nnz // self.n_unique

    def stacked(self, parts: Sequence[Matrix]) -> Matrix:
        """A copy of these rows, one part below another: sparse if this index's are, and otherwise dense."""
        if sparse.issparse(self.rows):
            return sparse.vstack(parts, format="csr")
        arrays = [part if isinstance(part, np.ndarray) else part.toarray() for part in parts]
        with np.errstate(over="ignore"):
            # As narrow as these rows if that changes nothing, or one added row would double the memory of them all.
            dtype = self.rows.dtype
            fits = all(np.can_cast(part.dtype, dtype) or np.array_equal(part, part.astype(dtype)) for part in arrays)
        return np.concatenate(arrays, dtype=dtype if fits else np.float64, casting="unsafe")

    def with_rows(self, rows: Matrix, n_jobs: int | None, learns_again: bool = False) -> "Index":
        """An index like this one of other rows, which it does not copy. It has the same distance unless it learns."""
        search = self.metric_spec, self.parameters, self.algorithm, self.leaf_size, n_jobs
        merge = rows.shape[0] >= MIN_ROWS_TO_MERGE_AGAIN
        index = Index(rows, *search, merge, copy=False, made_metric=None if learns_again else self.metric)
        index.most_queries_answered = self.most_queries_answered
        return index

    def training_rows(self, selector: RowSelector = ALL_ROWS) -> Matrix:
        """Rows as they were given, before merging."""
        return self.rows[selector if self.groups is None else self.groups.group_of_row[selector]]

    @overload
    def check_queries(self, queries: None, n_jobs: int | None) -> None: ...
    @overload
    def check_queries(self, queries: np.ndarray | SparseMatrix, n_jobs: int | None) -> Matrix: ...
    def check_queries(self, queries: np.ndarray | SparseMatrix | None, n_jobs: int | None) -> Matrix | None:
        """Queries in the form that the other methods take. None stands for the training rows."""
        if queries is None:
            return None
        self._check_width(queries)
        if self.metric_spec == "precomputed":
            return precomputed_distances(queries)
        if isinstance(self.rows, np.ndarray):
            if isinstance(queries, np.ndarray):
                return dense_rows(queries, self.metric, False, n_jobs)
            if self.algorithm.endswith("tree"):
                raise InputError(f"{self.algorithm} does not work with sparse queries. Use algorithm='auto'.")
        return sparse_rows(queries, self.metric, n_jobs=n_jobs)

    def _check_width(self, queries: np.ndarray | SparseMatrix) -> None:
        """Kernels would read past the end of narrower rows."""
        if queries.shape[1:] != (self.n_columns,):
            raise InputError(
                f"The queries have {queries.shape[-1]} columns, but the rows to search have {self.n_columns}."
            )

    def _query_batch(self, queries: Matrix | None, selector: RowSelector) -> Matrix:
        """Some of the queries, made dense if the engines need that."""
        batch = self.training_rows(selector) if queries is None else queries[selector]
        self._check_width(batch)
        if not isinstance(batch, np.ndarray) and self.metric is not None and isinstance(self.rows, np.ndarray):
            return batch.toarray()
        return batch

    def _are_training_rows(self, queries: Matrix | None) -> bool:
        """Whether these queries, of which there are as many, equal the training rows, as in `fit_transform`."""
        if queries is None:
            return True
        if not isinstance(queries, np.ndarray) or not isinstance(self.rows, np.ndarray):
            return False
        spans = slices(self.n_rows, 1 + costs.CACHED_VALUES // self.n_columns)
        return all(np.array_equal(queries[span], self.training_rows(span)) for span in spans)

    def distances(self, queries: Matrix, n_jobs: int | None) -> FloatArray:
        """The distance from each of the checked queries to each training row."""
        require_memory(8 * queries.shape[0] * self.n_rows, "The table of distances", "Ask for fewer rows at a time.")
        table = self.planner.baseline.distances(self._query_batch(queries, ALL_ROWS), n_jobs)
        self._refuse_out_of_range(table)
        return table if self.groups is None else table[:, self.groups.group_of_row]

    def _refuse_out_of_range(self, distances: FloatArray) -> None:
        if self.metric is None or not distances.size:
            return
        if distances.min() < 0 and not self.metric.is_signed():  # how a metric reports underflow
            raise InputError("Some rows differ by so little that their distance would underflow float64. Rescale X.")
        if not (self.metric.may_be_infinite or distances.max() < np.inf):
            raise InputError("Some rows are so far apart that their distance would overflow float64. Rescale X.")

    def search(
        self,
        queries: Matrix | None,
        k: int,
        consume: BatchConsumer,
        radii: FloatArray,
        n_jobs: int | None,
        entries_per_query: int = 0,
        may_widen: bool = True,
        by_row: bool = False,
    ) -> None:
        """Find each query's k nearest unique rows within its radius, and hand them to `consume` a batch at a time.

        Parameters
        ----------
        queries : ndarray, CSR matrix or None
            From `check_queries`. None stands for the training rows, each of which then finds itself too.
        k : int
            How many rows to look for at first.
        consume : callable
            `consume(query_ids, neighbors, final)` returns a mask of the queries that need more rows, as when ties run
            past the k-th, or None. Those come again with a larger k, until `final` says that there are no more rows.
            A later batch overwrites the arrays of an earlier one. Within finite radii, several threads may call it
            at once.
        radii : ndarray of shape (n_queries,)
            Infinite for plain k-NN. `consume` may lower them for the queries that it asks for again.
        n_jobs : int or None
            Number of threads.
        entries_per_query : int
            How many values `consume` holds for each query, which makes batches smaller.
        may_widen : bool
            False promises that `consume` never asks for more rows.
        by_row : bool
            Whether neighbours come in row order instead of nearest first. See `Neighbors`.
        """
        n_queries = len(radii)
        n_unique = self.n_unique
        entries_per_query += self.values_per_row
        is_repeat = n_queries <= REPEAT_RATIO * self.most_queries_answered
        self.most_queries_answered = max(self.most_queries_answered, n_queries)
        largest_by_thread: dict[int, Neighbors] = {}  # results whose memory later batches reuse
        is_graph = (
            n_queries == self.n_rows and not by_row and self._are_training_rows(queries) and radii.min() == np.inf
        )
        shared_by_jobs: dict[int, Any] = {}

        def attempt(query_ids: IntArray, selector: RowSelector, k: int) -> IntArray:
            thread = threading.get_ident()
            largest = largest_by_thread.get(thread)
            if largest is None or largest.rows.size < len(query_ids) * k:
                nearest = largest_by_thread[thread] = Neighbors.empty(len(query_ids), k, by_row)
            else:
                nearest = Neighbors.empty(len(query_ids), k, by_row, reuse=largest)
            job = Job.create(self._query_batch(queries, selector), radii[selector], k, n_queries, n_jobs, is_repeat)
            # Neither a pilot, whose k may yet change, nor a retry stands for all the rows.
            if is_graph and isinstance(selector, slice) and selector.stop > pilot_size(n_queries, may_widen):
                own_rows = query_ids if self.groups is None else self.groups.group_of_row[query_ids]
                job = job._replace(own_rows=OwnRows(own_rows, shared_by_jobs))
            self.planner.search(job, nearest)
            if self.metric is not None and (self.metric.refuses_extremes or self.metric.weights is not None):
                self._refuse_out_of_range(nearest.distances[nearest.filled()])
            unfinished = consume(query_ids, nearest, k == n_unique)
            return query_ids[:0] if unfinished is None else query_ids[unfinished]

        if may_widen and has_radius(radii):
            n_threads = 1 if callable(self.metric_spec) else n_jobs  # a user's function may not be thread-safe
            RadiusWidening(attempt, k, n_unique, entries_per_query, BATCH_ENTRIES, n_threads).search(n_queries)
            return
        # With few queries, a second search costs more than a wider first one. So such calls learn from earlier ones.
        learns_width = may_widen and n_queries <= MAX_SMALL_CALL_QUERIES
        first_k = self.widths_needed.get(k, k) if learns_width else k
        widening = Widening(attempt, first_k, n_unique, entries_per_query, BATCH_ENTRIES)
        widening.search(n_queries, with_pilot=may_widen)
        if learns_width and first_k < widening.widest_k <= k + MAX_SPARE_ROWS:
            self.widths_needed[k] = widening.widest_k

    def expand_duplicates(self, nearest: Neighbors, k: int, n_jobs: int | None) -> Neighbors:
        """The k nearest training rows, from the k nearest unique rows."""
        groups = self.groups
        if groups is None:
            return nearest
        n_queries = len(nearest.counts)
        result = Neighbors.empty(n_queries, k)

        def expand(span: slice) -> None:
            expand_groups(nearest, groups, span.start, span.stop, TopK.empty(1, k), result)

        parallel_slices(expand, n_queries, k * costs.EXPAND_NEIGHBOR, n_jobs)
        return result
