"""What drives a whole model: each column's importance, and the direction of its effect in words."""

from typing import TypedDict

import numpy as np

from nearkin.runtime.ranks import average_ranks
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.groups import group_numbers
from nearkin.tables.table import Column, Table
from nearkin.tabular.dates.wording import age_words
from nearkin.tabular.encoders import TextEncoder
from nearkin.tabular.explain.reasons import ReasonFinder, cell_words
from nearkin.voting.targets import BinaryTarget, ClassTarget

N_BANDS = 10  # of a number's values
MAX_REVERSAL = 0.35  # as a share of the effect's range, for it to count as only rising or only falling
MIN_LEVEL_SHARE = 0.01  # of the rows, for a value to be named
MIN_SHARING = 10  # customers, for a value or word to be quoted, so that none points to a person
N_WORDS = 3
MAX_CLASSES = 10  # the commonest, for a model of many


class Driver(TypedDict):
    """One column's part in a model."""

    column: str
    importance: float  # its share of all the columns' mean absolute effects
    direction: str  # such as "rises with it" or "highest for North, lowest for South"


def find_drivers(reasons: ReasonFinder, customers: IntArray | None = None) -> list[Driver]:
    """The columns that are known to carry something, most important first.

    With more than two classes, a direction is that of the class that the column moves most, and names it.
    `customers` numbers the customer of each of the model's rows. By default their IDs do.
    """
    model, (_, table, weights) = reasons.model, reasons.effects.background
    target = model.target
    has_many_classes = isinstance(target, ClassTarget) and not isinstance(target, BinaryTarget)
    if has_many_classes:
        reported = np.argsort(-model.training.prior, kind="stable")[:MAX_CLASSES].tolist()
    else:
        reported = model.reported_columns(np.zeros((1, 1))).tolist()
    by_class = [reasons.effects.of(table, np.full(table.n_rows, column)) for column in reported]
    sizes = {name: np.array([weights @ np.abs(effects[name]) for effects in by_class]) for name in by_class[0]}
    total = sum(size.sum() for size in sizes.values())
    one_row_each = _one_row_each(model.rows, customers)
    drivers = []
    for encoder in model.encoders:
        if encoder.name not in sizes or not sizes[encoder.name].any():
            continue
        most_moved = int(sizes[encoder.name].argmax())
        column, effects = table.columns[encoder.name], by_class[most_moved][encoder.name]
        everyone = model.rows.columns[encoder.name].take(one_row_each)
        if isinstance(encoder, TextEncoder):
            direction = _of_words(encoder, reasons.word_effects(reported[most_moved])[encoder.name], everyone)
        else:
            direction = (_of_numbers if column.labels is None else _of_levels)(column, effects, weights, everyone)
        if isinstance(target, ClassTarget) and has_many_classes:
            direction = f"{target.classes.tolist()[reported[most_moved]]}: {direction}"
        importance = float(sizes[encoder.name].sum() / total)
        drivers.append(Driver(column=encoder.name, importance=importance, direction=direction))
    return sorted(drivers, key=lambda driver: -driver["importance"])


def _one_row_each(rows: Table, customers: IntArray | None) -> IntArray:
    if customers is None:
        if not rows.identifiers:
            return np.arange(rows.n_rows)
        customers = group_numbers(rows.identifiers[0].values, rows.identifiers[0].missing)
    return np.unique(customers, return_index=True)[1]


def _shared_values(everyone: Column) -> Column:
    """The values that may be quoted. Here and below, `everyone` is the column with one row for each customer."""
    _, first_rows, counts = np.unique(everyone.values, return_index=True, return_counts=True)
    return everyone.take(first_rows[counts >= MIN_SHARING])


def _of_words(encoder: TextEncoder, word_effects: FloatArray, everyone: Column) -> str:
    is_shared = encoder.tf_idf(everyone).sign().sum(axis=0) >= MIN_SHARING
    order = np.argsort(word_effects, kind="stable")
    ends = {"higher": order[::-1][word_effects[order[::-1]] > 0], "lower": order[word_effects[order] < 0]}
    return "; ".join(
        f"{word} with {', '.join(encoder.terms.gather(terms[is_shared[terms]][:N_WORDS])) or 'some rare words'}"
        for word, terms in ends.items()
        if len(terms)
    )


def _group_means(groups: np.ndarray, effects: FloatArray, weights: FloatArray) -> tuple[FloatArray, np.ndarray]:
    """The mean effect of each group that is large enough to name, in ascending order of group, and a row of each."""
    _, first_rows, positions = np.unique(groups, return_index=True, return_inverse=True)
    totals = np.bincount(positions, weights)
    is_large = totals >= min(MIN_LEVEL_SHARE * totals.sum(), np.sort(totals)[-2:][0])
    return (np.bincount(positions, weights * effects) / totals)[is_large], first_rows[is_large]


def _of_levels(column: Column, effects: FloatArray, weights: FloatArray, everyone: Column) -> str:
    means, rows = _group_means(column.values, effects, weights)
    ends = cell_words(column.take(rows[[means.argmax(), means.argmin()]])).fill_null("a blank")
    shared = set(cell_words(_shared_values(everyone)).fill_null("a blank"))
    highest, lowest = (value if value in shared else "a rare value" for value in ends)
    if shared.isdisjoint(ends):
        return "differs between values that too few customers share to name"
    return f"highest for {highest}, lowest for {lowest}"


def _of_numbers(column: Column, effects: FloatArray, weights: FloatArray, everyone: Column) -> str:
    known = np.flatnonzero(~column.missing)
    known = known[np.argsort(column.values[known], kind="stable")]
    if len(np.unique(column.values[known])) < 2:
        return _of_levels(column, effects, weights, everyone)
    bands = (average_ranks(column.values[known]) - 0.5) * N_BANDS // len(known)
    means, first_positions = _group_means(bands, effects[known], weights[known])
    if np.ptp(means) < np.ptp(_group_means(column.missing, effects, weights)[0]):
        is_higher = np.average(effects[column.missing]) > np.average(effects[known])
        return f"{'higher' if is_higher else 'lower'} where it is blank"
    falls_by, rises_by = (np.maximum.accumulate(means) - means).max(), (means - np.minimum.accumulate(means)).max()
    if min(falls_by, rises_by) <= MAX_REVERSAL * np.ptp(means):
        if column.type.kind == "date":
            return f"higher the {'later' if rises_by > falls_by else 'earlier'} it is"
        return f"{'rises' if rises_by > falls_by else 'falls'} with it"
    middles = known[(first_positions + np.append(first_positions[1:], len(known))) // 2]
    ends = column.take(middles[[means.argmax(), means.argmin()]])
    in_words = cell_words if column.origin is None else age_words
    highest, lowest = in_words(ends)
    if not {highest, lowest} <= set(in_words(_shared_values(everyone))):
        return "rises over part of its range and falls over another"
    return f"highest around {highest}, lowest around {lowest}"
