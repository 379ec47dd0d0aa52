"""A smooth additive model on binned features: ridge regression on linear splines, with a cross-validated penalty.

Each feature has a *basis*, [bin, term], which gives its terms of the regression. Once fitted, the model is just a
look-up table for each feature: `tables[feature, outcome, bin]`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tabular.encoders import N_BINS
from nearkin.tabular.sample import Fold

MAX_TERMS = 500  # roughly, over all features
MAX_RAMPS = 16  # for one feature
LEVELS_PER_RAMP = 4  # an unordered feature gets this many terms where an ordered one gets a ramp
LINE_SCALE = 3  # the larger a term, the less the penalty holds it back
RAMP_SCALE = 0.5
PENALTIES = np.logspace(-1, 4, 11)
BLOCK_ROWS = 4096  # of the design matrix, where it need not be held whole
KRYLOV_STEPS = 40


class Regression(NamedTuple):
    """A weighted least-squares problem."""

    bases: list[np.ndarray]
    bins: np.ndarray
    responses: np.ndarray  # [row, outcome]
    root_weights: np.ndarray

    def design(self, rows: IntArray) -> np.ndarray:
        """For these rows, every term and then the responses, times the root of each row's weight."""
        terms = [basis[feature_bins[rows]] for basis, feature_bins in zip(self.bases, self.bins, strict=True)]
        design = np.hstack([*terms, self.responses[rows]])
        design *= self.root_weights[rows, None]
        return design


class RidgePath(NamedTuple):
    """One fold's fit under each of PENALTIES."""

    coefficients: list[FloatArray]  # [term, outcome]
    test_errors: FloatArray  # squared, on the fold's held-out rows, less a constant


def additive_scores(tables: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """[outcome, row]: the sum of each feature's table entry."""
    scores = np.zeros((tables.shape[1], bins.shape[1]), np.float32)
    for table, feature_bins in zip(tables, bins, strict=True):
        scores += table.take(feature_bins, axis=1)
    return scores


def fit_additive(
    bins: np.ndarray, ordered: list[bool], responses: FloatArray, weights: FloatArray, folds: list[Fold]
) -> tuple[list[np.ndarray], np.ndarray]:
    """Weighted least squares on `responses[outcome, row]`: the tables of each fold, and the held-out scores."""
    bases = _centered_bases(bins, ordered, weights)
    intercept = responses @ weights / weights.sum()
    centered_responses = (responses.T - intercept).astype(np.float32)
    root_weights = np.sqrt(weights / weights.mean()).astype(np.float32)
    regression = Regression(bases, bins, centered_responses, root_weights)
    ridge_paths = _ridge_paths_in_subspaces if len(bins) > MAX_TERMS else _ridge_paths
    paths = list(ridge_paths(regression, folds))
    best_penalty = sum((path.test_errors for path in paths), np.zeros(len(PENALTIES))).argmin()

    tables_by_fold = []
    held_out = np.empty(responses.shape, np.float32)
    for fold, path in zip(folds, paths, strict=True):
        tables = _look_up_tables(bases, path.coefficients[best_penalty], intercept)
        held_out[:, fold.test] = additive_scores(tables, bins[:, fold.test])
        tables_by_fold.append(tables)
    return tables_by_fold, held_out


def _centered_bases(bins: np.ndarray, ordered: list[bool], weights: FloatArray) -> list[np.ndarray]:
    """The basis of each feature, with terms whose weighted mean over the rows is 0."""
    n_features = len(bins)
    n_ramps = int(np.clip(MAX_TERMS // n_features, 1, MAX_RAMPS))
    bases = []
    for feature_bins, is_ordered in zip(bins, ordered, strict=True):
        counts = np.bincount(feature_bins, minlength=N_BINS)
        basis = _spline_basis(counts, n_ramps) if is_ordered else _one_hot_basis(counts, LEVELS_PER_RAMP * n_ramps)
        if n_features > MAX_TERMS:
            basis = basis[:, :1]
        means = np.bincount(feature_bins, weights, N_BINS) @ basis / weights.sum()
        bases.append((basis - means).astype(np.float32))
    return bases


def _one_hot_basis(counts: IntArray, max_terms: int) -> FloatArray:
    """A term for each of the commonest bins."""
    n_terms = min(np.count_nonzero(counts), max_terms)
    return np.eye(N_BINS)[:, np.argsort(-counts, kind="stable")[:n_terms]]


def _spline_basis(counts: IntArray, n_ramps: int) -> FloatArray:
    """A straight line in the bins' quantiles, then ramps between knots, then a term for blanks if there are any.

    A ramp rises from one knot to the next and stays up. Ramps penalise changes of slope less than steps would.
    """
    is_blank = np.arange(N_BINS) == 0
    known_counts = counts * ~is_blank
    n_known = max(1, known_counts.sum())
    quantiles = (known_counts.cumsum() - known_counts / 2) / n_known  # of the middle of each bin
    occupied = quantiles[known_counts > 0] if known_counts.any() else quantiles[:1]
    knot_positions = np.searchsorted(occupied, np.linspace(0, 1, n_ramps + 1)).clip(max=len(occupied) - 1)
    knots = np.unique(occupied[knot_positions])
    ramps = ((quantiles[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1)
    terms = np.column_stack([LINE_SCALE * quantiles, RAMP_SCALE * ramps])
    terms[0] = known_counts @ terms / n_known  # a blank gets the mean of each
    return np.column_stack([terms, is_blank]) if counts[0] else terms


def _ridge_paths(regression: Regression, folds: list[Fold]) -> Iterator[RidgePath]:
    """Exactly. The Gram matrices of the folds' held-out rows hold all that is needed, both to fit and to test."""
    size = sum(basis.shape[1] for basis in regression.bases) + regression.responses.shape[1]
    grams = np.zeros((len(folds), size, size))
    for gram, fold in zip(grams, folds, strict=True):
        for block in np.array_split(fold.test, 1 + len(fold.test) // BLOCK_ROWS):
            design = regression.design(block)
            gram += design.T @ design
    total = grams.sum(axis=0)
    for test in grams:
        yield _ridge_path(total - test, test, regression.responses.shape[1])


def _ridge_paths_in_subspaces(regression: Regression, folds: list[Fold]) -> Iterator[RidgePath]:
    """For so many terms that an exact solution, whose time is their cube, would take longer than all else.

    The coefficients are sought in a Krylov subspace, as conjugate gradients do. One subspace serves every penalty.
    """
    n_outcomes = regression.responses.shape[1]
    design = regression.design(np.arange(len(regression.responses)))
    terms, responses = design[:, :-n_outcomes], design[:, -n_outcomes:]
    for fold in folds:
        subspace = _krylov_basis(terms[fold.train], responses[fold.train])
        reduced = np.hstack([terms @ subspace, responses], dtype=np.float64)
        train, test = reduced[fold.train], reduced[fold.test]
        path = _ridge_path(train.T @ train, test.T @ test, n_outcomes)
        yield path._replace(coefficients=[subspace @ coefficients for coefficients in path.coefficients])


def _krylov_basis(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span Xᵀy, XᵀX·Xᵀy, and so on for KRYLOV_STEPS, by block Lanczos."""
    basis = np.empty((X.shape[1], 0), X.dtype)
    directions = X.T @ y
    for _ in range(KRYLOV_STEPS):
        for _ in range(2):  # once is not enough in float32
            directions = np.linalg.qr(directions - basis @ (basis.T @ directions))[0]
        basis = np.hstack([basis, directions])
        directions = X.T @ (X @ directions)
    return np.linalg.qr(basis)[0]  # the steps may have run out of new directions


def _ridge_path(train: FloatArray, test: FloatArray, n_outcomes: int) -> RidgePath:
    """Solve (XᵀX + penalty·I) b = Xᵀy for every penalty from one eigendecomposition.

    `train` and `test` are Gram matrices of the terms and then the responses.
    """
    terms = slice(None, -n_outcomes)
    responses = slice(-n_outcomes, None)
    eigenvalues, eigenvectors = np.linalg.eigh(train[terms, terms])
    rotated = eigenvectors.T @ train[terms, responses]
    solutions = [eigenvectors @ (rotated / (eigenvalues.clip(0) + penalty)[:, None]) for penalty in PENALTIES]
    errors = [(b * (test[terms, terms] @ b - 2 * test[terms, responses])).sum() for b in solutions]
    return RidgePath(solutions, np.array(errors))


def _look_up_tables(bases: list[np.ndarray], coefficients: FloatArray, intercept: FloatArray) -> np.ndarray:
    """[feature, outcome, bin]. The first feature's table carries the intercept."""
    ends = np.cumsum([basis.shape[1] for basis in bases])
    by_feature = np.split(coefficients, ends[:-1])
    tables = np.stack([(basis @ part).T for basis, part in zip(bases, by_feature, strict=True)])
    tables[0] += intercept[:, None]
    return tables.astype(np.float32)
