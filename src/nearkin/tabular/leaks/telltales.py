"""Telltale cells: those that hardly ever occur outside one class, such as a delivery date that only buyers have.

A *mark* is a set of a column's cells. Its *ratio* is how many times as common it is within a class as outside it.
An honest predictor with an AUC of 0.9 has a ratio of about 20 at the cut that takes in 40% of a class.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.tables.table import Column
from nearkin.tabular.leaks.screening import Screen, rank_r2, value_codes


class Evidence(NamedTuple):
    """What it takes for one kind of mark to be a telltale. Chance has more ways to make a range than a blank."""

    ratio: float  # the least in the sample
    proven_ratio: float  # that it must exceed beyond chance
    coverage: float  # the least share of the class that has the mark
    certain_rows: float  # or so many rows, if the mark makes a rare response certain
    certain_coverage: float  # and then this share
    non_responder_coverage: float = 0.45  # more than `coverage`, since it is natural that some cannot respond


BLANK = Evidence(ratio=25, proven_ratio=1.5, coverage=0.25, certain_rows=20, certain_coverage=0)
USUAL_VALUE = Evidence(ratio=35, proven_ratio=10, coverage=0.25, certain_rows=30, certain_coverage=0)
VALUE = Evidence(ratio=50, proven_ratio=12, coverage=0.4, certain_rows=100, certain_coverage=0.1)
SET_OF_VALUES = Evidence(ratio=50, proven_ratio=14, coverage=0.4, certain_rows=np.inf, certain_coverage=1)
# Any steep predictor has a long stretch where nobody responds, such as the incomes that are too low for a loan.
RANGE = Evidence(
    ratio=50, proven_ratio=20, coverage=0.4, certain_rows=np.inf, certain_coverage=1, non_responder_coverage=0.8
)

MAX_P_VALUE = 0.01
MIN_MARKED_ROWS = 5
MIN_PRECISION_OF_TWO = 0.5  # the share of a mark's rows that are in its class, where there are two
MIN_PRECISION_OF_MANY = 0.9
CERTAIN_PRECISION = 0.99
MAX_RARE_SHARE = 0.45

MIN_TEXT_R2 = 0.92  # of the ranks of the amount and of what a text predicts
MIN_CHANGES_BY_CHANCE = 40
MAX_SHARE_OF_CHANGES = 0.01  # that a band of the amount makes, of those by chance

MIN_COPY_R2 = 0.97  # of the ranks
MIN_COPIED_ROWS = 20
MIN_COPIED_SHARE = 0.25  # of the amounts other than the usual one
MIN_DISTINCT_COPIES = 10
MIN_OFFERED_SHARE = 0.25  # of the non-responders, for numbers to be the terms of an offer and no copy
MIN_EQUAL_SHARE = 0.3  # of the numbers, for them to be a copy whatever the others are


def is_telltale(column: Column, predicted: FloatArray, screen: Screen) -> bool:
    """Whether a feature has a telltale mark, or is made from the amount. `predicted` is `Screen.predict`'s."""
    if presence_tells(column, screen):
        return True
    if screen.is_amount and _is_made_from_amount(column, predicted[:, 0], screen):
        return True
    if len(screen.class_shares) < 2:
        return False
    if _any_tells(_value_marks(column, screen), VALUE, screen):
        return True
    return column.labels is not None and any(range_tells(scores, SET_OF_VALUES, screen) for scores in predicted.T)


def has_telltale_range(column: Column, screen: Screen) -> bool:
    """Whether the numbers or dates beyond some cut belong to one of two classes."""
    # It is natural for one of many classes, or for the least of amounts, to lie at the end of a measurement's range.
    return column.labels is None and screen.sample.binary and range_tells(column.values, RANGE, screen)


def presence_tells(column: Column, screen: Screen) -> bool:
    """Whether it is a telltale that a cell is blank or filled, or holds the column's usual value or another."""
    codes = value_codes(column)
    is_usual = codes == np.bincount(codes).argmax()
    splits = (column.missing, BLANK), (is_usual, USUAL_VALUE), (is_usual | column.missing, USUAL_VALUE)
    return any(split_tells(marked, evidence, screen) for marked, evidence in splits)


def split_tells(marked: BoolArray, evidence: Evidence, screen: Screen) -> bool:
    """Whether these rows, or all the others, are a telltale."""
    n_classes = len(screen.class_shares)
    counts = np.bincount(marked * n_classes + screen.classes, minlength=2 * n_classes).reshape(2, n_classes)
    marks, classes = np.nonzero(counts)
    return _tells(counts[marks, classes], counts.sum(axis=1)[marks], classes, evidence, screen)


def copies_amount(values: FloatArray, screen: Screen) -> bool:
    """Whether the numbers, apart from blanks and a filler such as 0, rank as the amount does or often equal it."""
    amounts = screen.amounts
    is_response = screen.classes == screen.classes.max()
    known = np.isfinite(values) & is_response
    distinct, codes, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    if len(distinct) < MIN_DISTINCT_COPIES or is_on_offer(values, screen):
        return False
    rows = np.flatnonzero(known)[codes != counts.argmax()]
    if len(rows) < max(MIN_COPIED_ROWS, MIN_COPIED_SHARE * is_response.sum()):
        return False
    copies = values[rows][np.isclose(np.abs(values[rows]), np.abs(amounts[rows]), rtol=1e-6, atol=0)]
    # Only distinct amounts count, since it is natural to give the same round sum as last time.
    is_often_equal = len(np.unique(copies)) >= max(MIN_DISTINCT_COPIES, MIN_EQUAL_SHARE * len(rows))
    return is_often_equal or rank_r2(values[rows], amounts[rows]) >= MIN_COPY_R2


def is_on_offer(values: FloatArray, screen: Screen) -> bool:
    """Whether non-responders have numbers like the responders', as with a quote, which is known before the outcome.

    A copy of the amount would be blank for them, or a filler, or beyond the responders' range.
    """
    is_response = screen.classes == screen.classes.max()
    of_responders, of_others = values[is_response & np.isfinite(values)], values[~is_response]
    if not len(of_responders):
        return False
    low, high = np.quantile(of_responders, [0.05, 0.95])
    counts = np.unique(of_others[(low <= of_others) & (of_others <= high)], return_counts=True)[1]
    return bool(counts.sum() - counts.max(initial=0) > MIN_OFFERED_SHARE * len(of_others))


def _is_made_from_amount(column: Column, predicted: FloatArray, screen: Screen) -> bool:
    if _is_band(column.missing.astype(np.int64), screen.amounts):
        return True
    if column.type.kind == "text":
        return rank_r2(predicted, screen.amounts) >= MIN_TEXT_R2
    if _is_band(value_codes(column)[~column.missing], screen.amounts[~column.missing]):
        return True
    return column.labels is None and copies_amount(column.values, screen)


def _is_band(codes: IntArray, amounts: FloatArray) -> bool:
    """Whether each code has a range of amounts to itself, so that in their order it hardly ever changes."""
    sizes = np.bincount(codes)
    unavoidable = np.count_nonzero(sizes) - 1
    by_chance = len(codes) - sizes @ sizes / max(1, len(codes)) - unavoidable
    changes = np.count_nonzero(np.diff(codes[np.argsort(amounts, kind="stable")])) - unavoidable
    return bool(by_chance >= MIN_CHANGES_BY_CHANCE and changes <= MAX_SHARE_OF_CHANGES * by_chance)


def _value_marks(column: Column, screen: Screen) -> sparse.csr_array:
    """[row, mark]: 1 for each word of a text, or else for the cell's value."""
    if column.type.kind == "text":
        return screen.words(column)
    return _one_hot(value_codes(column))


def _one_hot(codes: IntArray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))


def _any_tells(marks: sparse.csr_array, evidence: Evidence, screen: Screen) -> bool:
    counts = (marks.T @ _one_hot(screen.classes)).tocoo()
    return _tells(counts.data, marks.sum(axis=0)[counts.row], counts.col, evidence, screen)


def range_tells(values: FloatArray, evidence: Evidence, screen: Screen) -> bool:
    """Whether all the values above some cut, or all below one, are a telltale of the class that is commonest there."""
    known = np.flatnonzero(np.isfinite(values))
    ascending = known[np.argsort(values[known], kind="stable")]
    for order in (ascending, ascending[::-1]) if len(known) else ():
        classes = screen.classes[order]
        label = np.bincount(classes[:MIN_MARKED_ROWS]).argmax()
        cuts = np.flatnonzero(np.diff(values[order]))
        if _tells((classes == label).cumsum()[cuts], cuts + 1, np.full(len(cuts), label), evidence, screen):
            return True
    return False


def _tells(hits: np.ndarray, sizes: np.ndarray, classes: np.ndarray, evidence: Evidence, screen: Screen) -> bool:
    """Whether any mark is a telltale. Each has `sizes` rows, of which `hits` are in its entry of `classes`."""
    inside = np.bincount(screen.classes)[classes]
    outside = (len(screen.classes) - inside).clip(1)
    coverage, stray_rate = hits / inside.clip(1), (sizes - hits) / outside
    share = screen.class_shares[classes]
    precision = share * coverage / (share * coverage + (1 - share) * stray_rate).clip(1e-12)

    has_two = len(screen.class_shares) == 2
    is_response = (classes == 1) | (not has_two)
    is_common = coverage >= np.where(is_response, evidence.coverage, evidence.non_responder_coverage)
    if screen.is_amount and evidence != BLANK:  # any good predictor of an amount has values that mean 0
        is_common &= is_response
    is_certain = (
        (has_two & is_response & (share < MAX_RARE_SHARE) & (precision >= CERTAIN_PRECISION))
        & (hits >= evidence.certain_rows)
        & (coverage >= evidence.certain_coverage)
    )
    is_pure = (coverage >= evidence.ratio * stray_rate) & (
        precision >= (MIN_PRECISION_OF_TWO if has_two else MIN_PRECISION_OF_MANY)
    )
    chosen = (is_common | is_certain) & is_pure & (hits >= MIN_MARKED_ROWS)

    # A binomial test: were the ratio only `proven_ratio`, each marked row would be a hit with this chance.
    chance = 1 / (1 + outside[chosen] / (evidence.proven_ratio * inside[chosen]))
    return bool((special.betainc(hits[chosen], (sizes - hits)[chosen] + 1, chance) < MAX_P_VALUE).any())
