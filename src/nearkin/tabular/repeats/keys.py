"""Testing one column as the customer's key: do the rows with one value agree in the rest as well?"""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import BoolArray, IntArray
from nearkin.tables.groups import group_numbers
from nearkin.tables.headings import ID_NAME
from nearkin.tables.ids import id_keys
from nearkin.tables.placeholders import without_words
from nearkin.tables.table import CONTACT_DETAIL, DROPPED, IDENTIFIER, Column
from nearkin.tabular.repeats.cells import MAX_PAIRS, MIN_UNEXPLAINED_GAP, Cells, Pairs, mean_gaps
from nearkin.tabular.repeats.verdict import (
    MAX_STABLE_GAP,
    PERSON_NAME,
    SharedOutcome,
    are_customers,
    names_shared_thing,
    personal_columns,
)

MIN_VALUES = 10
MAX_MEDIAN_ROWS = 40  # for each value. A code that is shared more widely is a category
MAX_PAIRS_PER_VALUE = 10  # so that no placeholder outweighs the customers
MIN_STABLE_Z = 3.5
MIN_Z_OF_A_NAMED_KEY = 3.5  # of the shared outcome
MIN_SHARE_OF_A_QUANTITY = 0.8  # of the outcome, for a column of numbers or dates to be a key

MIN_PLACEHOLDER_ROWS = 8
MAX_PLACEHOLDERS = 10  # that are known by their size alone
PLACEHOLDER_SIZE_RATIO = 5  # to the largest customer
MIN_PLACEHOLDER_GAP = 0.6  # in the stable columns, as a share of the gap between random rows
MIN_PLACEHOLDER_OUTCOME_GAP = 0.2  # the same for the outcome


class Placeholder(NamedTuple):
    """A value of a key, such as 0 or "guest", that stands for many customers."""

    column: str
    value: str
    n_rows: int


class Key(NamedTuple):
    groups: IntArray
    is_proven: bool  # by the rows, and not just an ID by its name
    placeholders: list[Placeholder]


def read_key(column: Column, cells: Cells, known_groups: IntArray) -> Key | None:
    """The groups that a column gives, if it identifies customers and adds to the `known_groups`."""
    name = column.type.name
    if names_shared_thing(name) or column.type.style.postcode:
        return None
    is_id = column.type.reason in (IDENTIFIER, CONTACT_DETAIL) and bool(ID_NAME.search(name))
    if not is_id and not _has_many_rare_values(column):
        return None
    values = _value_numbers(column)
    stable, is_proven = _weigh_evidence(column, values, cells, known_groups)
    if not is_proven:
        if not is_id:
            return None
        values = _value_numbers(column, as_spelled=True)  # aB1 and Ab1 may well be two IDs
    is_placeholder = _are_shared_by_strangers(values, cells.only(stable))
    if column.keys is not None:
        is_word = np.append(without_words(id_keys(column.keys)).is_null().to_numpy(), False)  # a blank's code is -1
        is_placeholder |= np.bincount(values, is_word[column.values]) > 1
    placeholders = [
        Placeholder(name, str(column.take(rows[:1]).series()[0]), len(rows))
        for rows in (np.flatnonzero(values == value) for value in np.flatnonzero(is_placeholder)[:MAX_PLACEHOLDERS])
    ]
    return Key(group_numbers(values, column.missing | is_placeholder[values]), is_proven, placeholders)


def _has_many_rare_values(column: Column) -> bool:
    sizes = np.unique(column.values[~column.missing], return_counts=True)[1]
    may_repeat = len(sizes) >= MIN_VALUES and (column.keys is not None or sizes.max() > 1)
    return may_repeat and bool(np.median(sizes) <= MAX_MEDIAN_ROWS)


def _value_numbers(column: Column, as_spelled: bool = False) -> IntArray:
    """Group numbers in the order of the values. Labels that differ only in case or punctuation are one value."""
    if column.keys is None or as_spelled or column.keys.is_empty():
        return group_numbers(column.values, column.missing)
    plain_keys = column.keys.str.to_lowercase().str.replace_all(r"\b[\W_]+|[\s(+]", "")
    return group_numbers(plain_keys.rank("dense").to_numpy()[column.values], column.missing)


def pairs_with_one_value(values: IntArray) -> tuple[Pairs, IntArray]:
    """Successive rows of each value, and for each pair a row of the next value."""
    order = np.argsort(values, kind="stable")
    sizes = np.bincount(values)
    starts = sizes.cumsum() - sizes
    sorted_values = values[order]
    place = np.arange(len(values)) - starts[sorted_values]
    seconds = np.flatnonzero((place > 0) & (place <= MAX_PAIRS_PER_VALUE))
    next_values = (sorted_values[seconds] + 1) % len(sizes)
    return Pairs(order[seconds - 1], order[seconds]), order[starts[next_values] + place[seconds] % sizes[next_values]]


def _weigh_evidence(key: Column, values: IntArray, cells: Cells, known_groups: IntArray) -> tuple[IntArray, bool]:
    """The other columns that are stable within a value, and whether the values are shown to be customers."""
    name = key.type.name
    pairs, others = pairs_with_one_value(values)
    new = np.flatnonzero(known_groups[pairs.first] != known_groups[pairs.second])
    new = new[:: 1 + len(new) // MAX_PAIRS]
    if not len(new):
        return new, False
    twins, controls = pairs.take(new), Pairs(pairs.first[new], others[new])

    gaps, control_gaps = cells.gaps(twins), cells.gaps(controls)
    near = mean_gaps(gaps)
    spread = np.sqrt(mean_gaps((cells.random_gaps - cells.usual_gaps[:, None]) ** 2))
    is_clear = (cells.usual_gaps - near) * np.sqrt((~np.isnan(gaps)).sum(axis=1)) > MIN_STABLE_Z * spread
    is_stable = is_clear & (near < MAX_STABLE_GAP * mean_gaps(control_gaps)) & cells.are_unexplained(control_gaps)
    stable = np.flatnonzero(is_stable & (np.array(cells.names) != name))
    if key.type.reason == DROPPED and not len(stable):  # then no model can tell whose a row is
        return stable, False
    stable_names = [cells.names[column] for column in stable]

    outcome = SharedOutcome.of(cells, twins, controls)
    # Namesakes agree in a few columns too, such as the first name and the sex.
    are_most_stable = len(personal_columns(stable_names)) > max(1, len(cells.names) / 2)
    if PERSON_NAME.search(name) and (are_most_stable or outcome.z > MIN_Z_OF_A_NAMED_KEY):
        return stable, True
    usual_outcome_gap = cells.outcome_gaps(cells.random_pairs).mean()
    is_trend = cells.outcome_gaps(controls).mean() < MIN_UNEXPLAINED_GAP * usual_outcome_gap
    if key.type.kind in ("number", "date"):  # equal quantities are lookalikes, which agree in much without being twins
        return stable, not is_trend and outcome.share >= MIN_SHARE_OF_A_QUANTITY and outcome.is_enough_by_itself
    return stable, not (is_trend and len(stable) < 2) and are_customers(cells, [name, *stable_names], outcome)


def _are_shared_by_strangers(values: IntArray, stable: Cells) -> BoolArray:
    """For each value, whether its rows differ in the `stable` columns, or are far more than any customer's.

    The rows decide, since a key of any name may have a placeholder that no list foresees, such as the shop's address.
    """
    sizes = np.bincount(values)
    is_large = sizes >= MIN_PLACEHOLDER_ROWS
    largest = np.sort(sizes)[::-1][: MAX_PLACEHOLDERS + 1]
    cliffs = largest[:-1][largest[:-1] >= PLACEHOLDER_SIZE_RATIO * largest[1:]]
    is_outsized = sizes >= cliffs.min(initial=len(values) + 1)

    pairs, _ = pairs_with_one_value(values)
    pairs = pairs.take(is_large[values[pairs.first]])
    gaps = stable.gaps(pairs)
    seen = np.bincount(values[pairs.first], np.nansum(gaps, axis=0), len(sizes))
    by_chance = np.bincount(values[pairs.first], stable.usual_gaps @ ~np.isnan(gaps), len(sizes))
    are_strangers = (seen > MIN_PLACEHOLDER_GAP * by_chance) & (sizes > 2 * np.median(sizes))
    # Guests may share defaults as well as a key, so agreement excuses an outsized value only if its outcome agrees too.
    excess_gaps = (
        stable.outcome_gaps(pairs) - MIN_PLACEHOLDER_OUTCOME_GAP * stable.outcome_gaps(stable.random_pairs).mean()
    )
    outcomes_vary = np.bincount(values[pairs.first], excess_gaps, len(sizes)) > 0
    return is_large & (are_strangers | is_outsized & (outcomes_vary | (by_chance == 0)))
