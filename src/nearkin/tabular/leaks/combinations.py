"""Columns that give the outcome away only together, such as price and quantity, or a balance before and after."""

import itertools
from collections.abc import Iterator

import numpy as np

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.table import Column
from nearkin.tabular.leaks.screening import Screen, number_bins, value_codes
from nearkin.tabular.leaks.telltales import RANGE, USUAL_VALUE, copies_amount, is_on_offer, range_tells, split_tells

# In a wide table, only these pairs are tried: those among the strongest columns, and those that are most alike.
N_STRONGEST = 10
N_ALIKE_PAIRS = 30
MAX_COLUMNS_COMPARED = 500

MAX_CROSSED_VALUES = 12  # of each of two columns, for every combination of them to be a bin
MIN_EQUAL_SHARE = 0.05  # of the rows, for it to mean something that two columns differ
MAX_RELATIVE_CHANGE = 0.5  # the spread of their difference over that of a column, for its size to mean something
MIN_SHARE_EXPLAINED = 0.25  # for a pair to be worth scoring
MIN_SCORE = 0.95
MIN_ERROR_RATIO = 4  # by which the pair must beat each of its columns
MAX_FORMULA_ERROR = 0.005  # as a share of the variance
NEGLIGIBLE_ERROR = 1e-5
RIDGE = 1e-12  # for columns that copy one another
MAX_TERMS_TRIED = 150
MAX_FORMULA_COLUMNS = 5
MIN_ROWS_PER_TERM = 5


def find_combinations(columns: list[Column], scores: dict[str, float], screen: Screen) -> list[str]:
    """The names of the columns in any such set. `columns` come strongest first, by their `scores` alone."""
    numbers = [column for column in columns if column.labels is None][:MAX_COLUMNS_COMPARED]
    names = _formula(numbers, screen) if screen.is_amount else []
    categories = [column for column in columns if column.type.kind == "category"][:MAX_COLUMNS_COMPARED]
    pairs = {
        frozenset((first.type.name, second.type.name)): (first, second)
        for first, second in (
            *_alike_numbers(numbers),
            *_alike_categories(categories),
            *itertools.combinations(numbers[:N_STRONGEST], 2),
            *itertools.combinations(categories[:N_STRONGEST], 2),
        )
    }
    for pair, (first, second) in pairs.items():
        if pair.isdisjoint(names) and _pair_tells(first, second, max(scores[name] for name in pair), screen):
            names += pair
    return names


def _alike_numbers(numbers: list[Column]) -> list[tuple[Column, Column]]:
    """The pairs that are most correlated."""
    if len(numbers) < 2:
        return []
    bins = np.array([number_bins(column.values) for column in numbers], np.float32)
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = np.nan_to_num(np.atleast_2d(np.corrcoef(bins)))
    firsts, seconds = np.triu_indices(len(numbers), 1)
    closest = np.argsort(-correlations[firsts, seconds], kind="stable")[:N_ALIKE_PAIRS]
    return [(numbers[firsts[pair]], numbers[seconds[pair]]) for pair in closest]


def _alike_categories(categories: list[Column]) -> list[tuple[Column, Column]]:
    """The pairs that have the same values to choose from, those with most values first."""
    by_size = sorted(categories, key=lambda column: -len(column.distinct_keys))
    pairs = itertools.combinations(by_size, 2)
    alike = (pair for pair in pairs if pair[0].distinct_keys.equals(pair[1].distinct_keys))
    return list(itertools.islice(alike, N_ALIKE_PAIRS))


def _change_tells(first: Column, second: Column, screen: Screen) -> bool:
    """Whether the columns look like one thing at two times, and it is a telltale that it changed, or by how much."""
    in_both = ~(first.missing | second.missing)
    if first.labels is None:
        differs = in_both & (first.values != second.values)
    else:
        differs = (first.series() != second.series()).fill_null(False).to_numpy()
    if (in_both & ~differs).sum() > MIN_EQUAL_SHARE * in_both.sum() and split_tells(differs, USUAL_VALUE, screen):
        return True
    if first.labels is not None or not screen.sample.binary or not differs.any():
        return False
    change = first.values - second.values
    is_small = change[in_both].std() < MAX_RELATIVE_CHANGE * first.values[in_both].std()
    return is_small and range_tells(change, RANGE, screen)


def _pair_tells(first: Column, second: Column, best_alone: float, screen: Screen) -> bool:
    if screen.is_surely_high(best_alone):  # the other column is no more than its neighbour
        return False
    if _change_tells(first, second, screen):
        return True
    derived = list(_arithmetic(first.values, second.values)) if first.labels is None else []
    if screen.is_amount and any(copies_amount(values, screen) for values in derived):
        return True
    binnings = [number_bins(values) for values in derived]
    first_codes, second_codes = value_codes(first), value_codes(second)
    if max(first_codes.max(), second_codes.max()) < MAX_CROSSED_VALUES:
        binnings.append(first_codes * MAX_CROSSED_VALUES + second_codes)
    promising = [bins for bins in binnings if _share_explained(bins, screen.outcomes) >= MIN_SHARE_EXPLAINED]
    score = max((screen.score(screen.predict_from_bins(bins)) for bins in promising), default=0)
    return score >= MIN_SCORE and screen.is_surely_high(score) and MIN_ERROR_RATIO * (1 - score) < 1 - best_alone


def _share_explained(bins: IntArray, outcomes: FloatArray) -> float:
    """R² of the bins' means on the rows that they come from: far quicker than a held-out score."""
    centered = outcomes - outcomes.mean(axis=0)
    squared_sums = sum(np.bincount(bins, outcome) ** 2 for outcome in centered.T)
    return float((squared_sums / np.bincount(bins).clip(1)).sum() / (centered**2).sum())


def _arithmetic(first: FloatArray, second: FloatArray) -> Iterator[FloatArray]:
    with np.errstate(all="ignore"):
        results = first - second, first + second, first * second, first / second
    return (np.where(np.isfinite(values), values, np.nan) for values in results)


def _formula(numbers: list[Column], screen: Screen) -> list[str]:
    """The few columns of which the amount is all but exactly a weighted sum, or a product of powers, if any."""
    numbers = numbers[: min(MAX_TERMS_TRIED, len(screen.amounts) // MIN_ROWS_PER_TERM)]
    if len(numbers) < 2:
        return []
    values = np.column_stack([column.values for column in numbers])
    terms = _needed_terms(np.nan_to_num(values), screen.amounts)
    positive = screen.amounts > 0
    if not terms and len(np.unique(screen.amounts[positive])) >= MIN_ROWS_PER_TERM * len(numbers):
        factors = np.nan_to_num(values[positive])
        is_loggable = (factors > 0).all(axis=0)  # the rest, such as a discount, are near the logs of their factors
        factors[:, is_loggable] = np.log(factors[:, is_loggable])
        terms = _needed_terms(factors, np.log(screen.amounts[positive]))
        if all(is_on_offer(values[:, term], screen) for term in terms):  # they set the size, but not who responds
            return []
    return [numbers[term].type.name for term in terms]


def _needed_terms(terms: FloatArray, total: FloatArray) -> list[int]:
    """The columns of `terms` that least squares needs to fit `total` all but exactly, or none if a few cannot."""
    standardized = np.column_stack([terms, total])
    standardized = (standardized - standardized.mean(axis=0)) / standardized.std(axis=0).clip(1e-300)
    correlations = standardized.T @ standardized / len(total) + RIDGE * np.eye(standardized.shape[1])
    kept = list(range(terms.shape[1]))
    while kept:  # drop the term that is least missed, until all are needed
        inverse = np.linalg.inv(correlations[np.ix_(kept, kept)])
        weights = inverse @ correlations[kept, -1]
        error = 1 - weights @ correlations[kept, -1]
        if error > MAX_FORMULA_ERROR:
            return []
        losses = weights**2 / inverse.diagonal()
        if losses.min() > max(error, NEGLIGIBLE_ERROR):
            break
        del kept[losses.argmin()]
    return kept if len(kept) <= MAX_FORMULA_COLUMNS else []
