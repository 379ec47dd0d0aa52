"""Columns in which buyers and prospects differ by how they were recorded, and not by who they are."""

from dataclasses import replace

import numpy as np

from nearkin.runtime.text import format_number
from nearkin.runtime.types import BoolArray, FloatArray
from nearkin.tables.hashing import splitmix64
from nearkin.tables.table import Column
from nearkin.voting.scorers import roc_auc

MAX_CHANCE = 1e-3  # that a file lacks some values by luck
MAX_BLANK_GAP = 0.5  # between the files' shares of blanks
MIN_BLANKS_TO_EVEN = 0.05  # of the prospects
MIN_COMMON_SHARE = 0.05  # of a file's rows, for a value
MIN_COMMON_ROWS = 5
MAX_SHARE_OF_SINGLES = 0.05  # of a file's rows with a value of their own, for it to show nearly all its values
MAX_CODES = 100
MAX_FOREIGN_SHARE = 0.5  # of a file's rows, with values that the other does not use
MIN_OVERLAP = 0.1  # of the two distributions of a category
MAX_AUC = 0.98  # of one column
MAX_RATIO = 8  # of the medians; months and years are 12 apart
MIN_RATIO = 1.8  # for other units to be suspected; kilograms and pounds are 2.2 apart
MAX_SHAPE_GAP = 0.1  # between two cumulative distributions, beyond chance, for one to be the other in another unit
MAX_SHARE_OUTSIDE = 0.1  # of the buyers, beyond the range of all the prospects

SEPARATES = "tells the buyers from the prospects almost perfectly by itself"


def recording_difference(column: Column, is_buyer: BoolArray) -> str | None:
    """What is amiss with a column of both files, to follow its name. None if nothing is."""
    buyers, prospects = column.take(is_buyer), column.take(~is_buyer)
    blank_shares = buyers.missing.mean(), prospects.missing.mean()
    blank = "blank" if column.labels is not None else f"blank or no {column.type.kind}"
    if blank_shares[1] == 1:
        return f"is {blank} for every prospect"
    if abs(blank_shares[0] - blank_shares[1]) > MAX_BLANK_GAP:
        return f"is {blank} for {blank_shares[0]:.0%} of the buyers and {blank_shares[1]:.0%} of the prospects"
    values, codes = np.unique(np.where(column.missing, np.inf, column.values), return_inverse=True)
    of_buyers, of_prospects = (np.bincount(codes[rows], minlength=len(values)) for rows in (is_buyer, ~is_buyer))
    is_filled = np.isfinite(values)
    for who, own, other in ("buyer", of_buyers, of_prospects), ("prospect", of_prospects, of_buyers):
        if np.count_nonzero(own[is_filled]) == 1 and _lacks_beyond_chance(own * is_filled, other * is_filled):
            return f"has one value for every {who}"
    if column.type.kind == "text":
        return None
    problem = None if column.labels is not None else _other_scale(buyers, prospects)
    return problem or _other_codes(column, values, of_buyers, of_prospects)


def _lacks_beyond_chance(own: np.ndarray, other: np.ndarray, among: BoolArray | bool = True) -> bool:
    """Whether a file with `own` counts of each value is unlikely to lack those that only the `other` has."""
    lacked = other[(own == 0) & among].sum() / max(1, other.sum())
    return bool((1 - lacked) ** min(own.sum(), other.sum()) < MAX_CHANCE)


def _other_scale(buyers: Column, prospects: Column) -> str | None:
    ours, theirs = buyers.values[~buyers.missing], prospects.values[~prospects.missing]
    if _auc(ours, theirs) >= MAX_AUC:
        return SEPARATES
    ours, theirs = _sizes(buyers), _sizes(prospects)
    if buyers.type.kind != "number" or min(len(ours), len(theirs)) < 2 * MIN_COMMON_ROWS:
        return None
    medians = float(np.median(ours)), float(np.median(theirs))
    is_rescaled = _common_ratio(ours, theirs) is not None and _lie_outside(ours, theirs)
    if is_rescaled or max(medians) >= MAX_RATIO * min(medians) or _auc(ours, theirs) >= MAX_AUC:
        of_buyers, of_prospects = map(format_number, medians)
        return f"seems to be in other units: it is typically {of_buyers} for buyers and {of_prospects} for prospects"
    return None


def possible_other_unit(column: Column, is_buyer: BoolArray) -> float | None:
    """The ratio, if the buyers' numbers look like a multiple of the prospects'. Buyers who are richer look so too."""
    if column.type.kind != "number":
        return None
    return _common_ratio(_sizes(column.take(is_buyer)), _sizes(column.take(~is_buyer)))


def _sizes(column: Column) -> FloatArray:
    """Less the zeros, which are the same in any unit."""
    return np.abs(column.values[~column.missing & (column.values != 0)])


def _common_ratio(ours: FloatArray, theirs: FloatArray) -> float | None:
    """That of the medians, if it is large, and the two distributions differ clearly before it but not after."""
    if min(len(ours), len(theirs)) < 2 * MIN_COMMON_ROWS:
        return None
    ratio = float(np.median(ours) / np.median(theirs))
    if max(ratio, 1 / ratio) < MIN_RATIO:
        return None
    from scipy.stats import ks_2samp  # slow to import, and seldom needed

    before, after = (ks_2samp(ours / factor, theirs, method="asymp") for factor in (1, ratio))
    has_same_shape = after.statistic < MAX_SHAPE_GAP or after.pvalue > MAX_CHANCE
    return ratio if before.pvalue < MAX_CHANCE and has_same_shape else None


def _lie_outside(buyers: FloatArray, prospects: FloatArray) -> bool:
    """Whether many buyers are beyond every prospect, which they would not be if drawn from people like these."""
    share = np.mean((buyers < prospects.min()) | (buyers > prospects.max()))
    return bool(share > MAX_SHARE_OUTSIDE and (1 - share) ** len(prospects) < MAX_CHANCE**2)


def _auc(first: FloatArray, second: FloatArray) -> float:
    """In whichever direction is the better."""
    if not (len(first) and len(second)):
        return 0.5
    auc = float(roc_auc(np.arange(len(first) + len(second)) < len(first), np.append(first, second)[:, None])[0])
    return max(auc, 1 - auc)


def _other_codes(column: Column, values: FloatArray, buyers: np.ndarray, prospects: np.ndarray) -> str | None:
    """From the counts of each of the `values`. Buyers may well lack some, but they are drawn from people like these."""
    is_filled = np.isfinite(values)
    only_buyers, only_prospects = _foreign(buyers, prospects), _foreign(prospects, buyers)
    has_swapped_codes = _lacks_beyond_chance(buyers, prospects, only_prospects) and _lacks_beyond_chance(
        prospects, buyers, only_buyers
    )
    is_unlike_prospects = _shows_all_values(prospects) and _most(buyers, (prospects == 0) & is_filled)
    own_values = values[(buyers > 0) & is_filled]
    is_between = (buyers == 0) & (values > own_values.min(initial=np.inf)) & (values < own_values.max(initial=-np.inf))
    is_rounded = column.labels is None and _shows_all_values(buyers) and _most(prospects, is_between)
    if has_swapped_codes or is_unlike_prospects or is_rounded:
        examples = []
        for who, own, other in ("buyers", buyers, prospects), ("prospects", prospects, buyers):
            if (foreign := own * (other == 0)).any():
                value = values[foreign.argmax()]
                cell = column.take(np.flatnonzero(column.values == value)[:1]).series()
                examples.append(f"only the {who} have {repr(str(cell[0])) if len(cell) else 'blanks'}")
        return f"seems to have other codes or rounding in each file: {', and '.join(examples)}"
    overlap = np.minimum(buyers / buyers.sum(), prospects / prospects.sum()).sum()
    return SEPARATES if _shows_all_values(buyers) and overlap < MIN_OVERLAP else None


def _foreign(own: np.ndarray, other: np.ndarray) -> BoolArray:
    """The values that are common in one file, and absent from the other."""
    return (own >= max(MIN_COMMON_ROWS, MIN_COMMON_SHARE * own.sum())) & (other == 0)


def _shows_all_values(counts: np.ndarray) -> bool:
    """The share of rows with a value of their own estimates that of the values not seen (Good, 1953).

    They must be few too, or repeated customers would make any column seem so.
    """
    are_few = np.count_nonzero(counts) <= min(MAX_CODES, counts.sum() / MIN_COMMON_ROWS)
    return bool(are_few and (counts == 1).sum() <= MAX_SHARE_OF_SINGLES * counts.sum())


def _most(counts: np.ndarray, is_so: BoolArray) -> bool:
    return bool(counts[is_so].sum() > MAX_FOREIGN_SHARE * counts.sum())


def labels_that_no_buyer_has(column: Column, is_buyer: BoolArray) -> tuple[list[str], float]:
    """A category's values that many prospects have and no buyer does, beyond chance; and those prospects' share."""
    if column.type.kind != "category":
        return [], 0
    labels = column.distinct_labels
    buyers, prospects = (
        np.bincount(column.values[rows & ~column.missing], minlength=len(labels)) for rows in (is_buyer, ~is_buyer)
    )
    # Several new codes may each be too small to count, and yet hold many prospects together.
    chances = (1 - prospects / max(1, prospects.sum())) ** min(buyers.sum(), prospects.sum())
    is_foreign = _foreign(prospects, buyers) | ((buyers == 0) & (chances < MAX_CHANCE))
    share = float(prospects[is_foreign].sum() / (~is_buyer).sum())
    if share < MIN_COMMON_SHARE or not _lacks_beyond_chance(buyers, prospects, is_foreign):
        return [], 0
    return labels.filter(is_foreign).to_list(), share


def with_even_blanks(column: Column, is_buyer: BoolArray, hashes: np.ndarray) -> Column | None:
    """If only prospects have blanks, the column with as many among the buyers, whose records a purchase completed.

    The rows' `hashes` choose which, by a draw that differs from column to column.
    """
    share = column.missing[~is_buyer].mean()
    if column.missing[is_buyer].any() or share < MIN_BLANKS_TO_EVEN or (1 - share) ** is_buyer.sum() >= MAX_CHANCE:
        return None
    draws = splitmix64(hashes + np.uint64(sum(column.type.name.casefold().encode()))) / 2.0**64
    blank = np.nan if column.labels is None else -1
    return replace(column, values=np.where(is_buyer & (draws < share), blank, column.values))
