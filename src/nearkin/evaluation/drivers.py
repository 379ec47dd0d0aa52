"""A model's drivers for a report, which may quote only values that many customers share."""

import re

import numpy as np

from nearkin.runtime.types import IntArray
from nearkin.tables.table import Column
from nearkin.tabular.dates.wording import age_words
from nearkin.tabular.encoders import Encoder, TextEncoder
from nearkin.tabular.explain.explainer import Explainer
from nearkin.tabular.explain.importance import Driver
from nearkin.tabular.explain.reasons import cell_words
from nearkin.tabular.model import TableModel

MAX_DRIVERS = 10
MIN_SHARING = 10  # customers, for a value or word to be quoted

# The forms of `Driver.direction` that quote cells.
QUOTED_VALUES = re.compile(r"highest (for|around) (.*), lowest \1 (.*)", re.DOTALL)
QUOTED_WORDS = re.compile(r"(higher|lower) with ([^;]*)")


def reportable_drivers(model: TableModel, customers: IntArray) -> list[Driver]:
    """The main ones. `customers` numbers the customer of each row that the model was fitted on."""
    _, one_row_each = np.unique(customers[model.original_row_numbers(np.arange(model.rows.n_rows))], return_index=True)
    encoders = {encoder.name: encoder for encoder in model.encoders}
    drivers = Explainer(model).drivers[:MAX_DRIVERS]
    for driver in drivers:
        column = model.rows.columns[driver["column"]].take(one_row_each)
        driver["direction"] = _without_rare_values(driver["direction"], column, encoders[driver["column"]])
    return drivers


def _without_rare_values(direction: str, column: Column, encoder: Encoder) -> str:
    if isinstance(encoder, TextEncoder):
        n_rows = encoder.tf_idf(column).sign().sum(axis=0)
        words = set(encoder.terms.gather(np.flatnonzero(n_rows >= MIN_SHARING)))

        def shared_words(match: re.Match[str]) -> str:
            kept = ", ".join(word for word in match[2].split(", ") if word in words)
            return f"{match[1]} with {kept or 'some rare words'}"

        return QUOTED_WORDS.sub(shared_words, direction)

    match = QUOTED_VALUES.search(direction)
    if match is None:
        return direction
    _, first_rows, counts = np.unique(column.values, return_index=True, return_counts=True)
    common = column.take(first_rows[counts >= MIN_SHARING])
    is_age = match[1] == "around" and column.origin is not None
    shared = set((age_words(common) if is_age else cell_words(common)).fill_null("a blank"))
    opening = direction[: match.start()]
    if match[1] == "around" and not shared.issuperset(match.group(2, 3)):
        return f"{opening}rises over part of its range and falls over another"
    highest, lowest = (value if value in shared else "a rare value" for value in match.group(2, 3))
    return f"{opening}highest {match[1]} {highest}, lowest {match[1]} {lowest}"
