"""A smooth additive model on binned columns: ramps between quantiles, with a ridge penalty chosen on held-out folds."""

import numpy as np

from nearkin.tabular.encoders import BINS
from nearkin.tabular.sample import TrainingSample

MOST_RAMPS, MOST_TERMS = 16, 500
PENALTIES = np.logspace(-1, 4, 11)
BLOCK = 4096


def _basis(bins: np.ndarray, ordered: bool, ramps: int) -> np.ndarray:
    """[bin, term]. Ramps penalise changes of slope less than steps would, and the first term is the straight line."""
    counts = np.bincount(bins, minlength=BINS)
    if not ordered:
        return np.eye(BINS)[:, np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), 4 * ramps)]]
    known = counts * (np.arange(BINS) > 0)
    rank = (known.cumsum() - known / 2) / max(1, known.sum())
    present = rank[known > 0] if known.any() else rank[:1]
    knots = np.unique(present[np.searchsorted(present, np.linspace(0, 1, ramps + 1)).clip(max=len(present) - 1)])
    terms = np.column_stack([3 * rank, 0.5 * ((rank[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1)])
    terms[0] = known @ terms / max(1, known.sum())
    return np.column_stack([terms, np.arange(BINS) == 0]) if counts[0] else terms


def look_up(tables: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Scores as [outcome, row], from `tables[feature, outcome, bin]`."""
    scores = np.zeros((tables.shape[1], bins.shape[1]), np.float32)
    for table, own in zip(tables, bins, strict=True):
        scores += table.take(own, axis=1)
    return scores


def fit_additive(
    bins: np.ndarray, ordered: list[bool], responses: np.ndarray, weights: np.ndarray, lesson: TrainingSample
) -> tuple[list[np.ndarray], np.ndarray]:
    """Weighted least squares on `responses[outcome, row]`: the tables of each fold, and the held-out scores."""
    ramps = int(np.clip(MOST_TERMS // len(bins), 1, MOST_RAMPS))
    bases = [_basis(own, kind, ramps) for own, kind in zip(bins, ordered, strict=True)]
    if len(bins) > MOST_TERMS:
        bases = [basis[:, :1] for basis in bases]
    means = [np.bincount(own, weights, BINS) @ basis / weights.sum() for own, basis in zip(bins, bases, strict=True)]
    bases = [(basis - mean).astype(np.float32) for basis, mean in zip(bases, means, strict=True)]
    level, roots = responses @ weights / weights.sum(), np.sqrt(weights / weights.mean()).astype(np.float32)
    centred, terms = (responses.T - level).astype(np.float32), sum(basis.shape[1] for basis in bases)

    products = []  # of the terms and the responses, for each fold
    for _, test in lesson.splits():
        product: np.ndarray = np.zeros((terms + len(level),) * 2)
        for rows in np.array_split(test, 1 + len(test) // BLOCK):
            design = np.hstack([*(basis[own[rows]] for basis, own in zip(bases, bins, strict=True)), centred[rows]])
            design *= roots[rows, None]
            product += design.T @ design
        products.append(product)

    solutions, errors = [], np.zeros(len(PENALTIES))
    for held in products:
        rest = sum(products) - held
        strengths, axes = np.linalg.eigh(rest[:terms, :terms])
        along = axes.T @ rest[:terms, terms:]
        solutions.append([axes @ (along / (strengths.clip(0) + penalty)[:, None]) for penalty in PENALTIES])
        errors += [(own * (held[:terms, :terms] @ own - 2 * held[:terms, terms:])).sum() for own in solutions[-1]]

    ends, scores, tables = np.cumsum([basis.shape[1] for basis in bases]), np.empty(responses.shape, np.float32), []
    for by_penalty, (_, test) in zip(solutions, lesson.splits(), strict=True):
        parts = np.split(by_penalty[errors.argmin()], ends[:-1])
        table = np.stack([(basis @ part).T for basis, part in zip(bases, parts, strict=True)])
        table[0] += level[:, None]
        tables.append(table.astype(np.float32))
        scores[:, test] = look_up(tables[-1], bins[:, test])
    return tables, scores
