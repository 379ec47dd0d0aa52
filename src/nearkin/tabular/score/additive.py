"""A smooth additive model on binned features: ridge regression on linear splines, with a cross-validated penalty.

Each feature has a *basis*, [bin, term], which gives its terms of the regression. Once fitted, the model is just a
look-up table for each feature: `tables[feature, outcome, bin]`.
"""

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
BLOCK_ROWS = 4096  # of the design matrix, which is never held whole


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
    grams = [_gram_matrix(bases, bins, centered_responses, root_weights, fold.test) for fold in folds]

    tables_by_fold = []
    held_out = np.empty(responses.shape, np.float32)
    for fold, coefficients in zip(folds, _cross_validated_ridge(grams, len(intercept)), strict=True):
        tables = _look_up_tables(bases, coefficients, intercept)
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


def _gram_matrix(
    bases: list[np.ndarray], bins: np.ndarray, responses: np.ndarray, root_weights: np.ndarray, rows: IntArray
) -> FloatArray:
    """ZᵀWZ over these rows, where the columns of Z are every term and then `responses[row, outcome]`."""
    size = sum(basis.shape[1] for basis in bases) + responses.shape[1]
    gram = np.zeros((size, size))
    for block in np.array_split(rows, 1 + len(rows) // BLOCK_ROWS):
        terms = [basis[feature_bins[block]] for basis, feature_bins in zip(bases, bins, strict=True)]
        design = np.hstack([*terms, responses[block]])
        design *= root_weights[block, None]
        gram += design.T @ design
    return gram


def _cross_validated_ridge(grams: list[FloatArray], n_outcomes: int) -> list[FloatArray]:
    """For each fold, coefficients [term, outcome] fitted on the others, under the penalty that is best over all folds.

    `grams` are those of each fold's held-out rows, and hold all that is needed both to fit and to test.
    """
    terms = slice(None, -n_outcomes)
    responses = slice(-n_outcomes, None)
    total = sum(grams)
    errors = np.zeros(len(PENALTIES))  # held-out squared error, less a constant
    solutions = []  # [fold][penalty]
    for test in grams:
        train = total - test
        by_penalty = _ridge_path(train[terms, terms], train[terms, responses])
        for i, coefficients in enumerate(by_penalty):
            errors[i] += (coefficients * (test[terms, terms] @ coefficients - 2 * test[terms, responses])).sum()
        solutions.append(by_penalty)
    return [by_penalty[errors.argmin()] for by_penalty in solutions]


def _ridge_path(xtx: FloatArray, xty: FloatArray) -> list[FloatArray]:
    """The solution of (XᵀX + penalty·I) b = Xᵀy for each of PENALTIES, from one eigendecomposition."""
    eigenvalues, eigenvectors = np.linalg.eigh(xtx)
    rotated = eigenvectors.T @ xty
    return [eigenvectors @ (rotated / (eigenvalues.clip(0) + penalty)[:, None]) for penalty in PENALTIES]


def _look_up_tables(bases: list[np.ndarray], coefficients: FloatArray, intercept: FloatArray) -> np.ndarray:
    """[feature, outcome, bin]. The first feature's table carries the intercept."""
    ends = np.cumsum([basis.shape[1] for basis in bases])
    by_feature = np.split(coefficients, ends[:-1])
    tables = np.stack([(basis @ part).T for basis, part in zip(bases, by_feature, strict=True)])
    tables[0] += intercept[:, None]
    return tables.astype(np.float32)
