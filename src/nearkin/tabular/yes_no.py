"""A target that is yes or no, as people type it: in several spellings, and with a few cells that say something else."""

from dataclasses import replace

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.types import IntArray
from nearkin.tables.flags import ALSO_CODES, DIGIT_OF_WORD, PAIRS
from nearkin.tables.raw import RawBatch
from nearkin.tables.table import Column
from nearkin.tabular.positive import affirmative_class

# Other cells are strays if they are only a handful or, beside the very words yes and no, this share of the rows.
MAX_STRAY_CELLS = 3
MAX_STRAY_SHARE = 0.05
MIN_ROWS_PER_STRAY = 10  # in a tiny table, every class is a handful
MAX_STRAYS_NAMED = 5
MAX_OTHER_LETTERS = 2  # such as U for unknown. Beside more, Y, N, T and F are just letters too


def merge_spellings(column: Column) -> Column:
    """With every spelling of yes and no replaced by the commonest pair of them, whatever other values there are."""
    if column.keys is None or not (words := answer_words(keys := column.keys.to_list())):
        return column
    counts = dict(zip(keys, np.bincount(column.values, minlength=len(keys)), strict=True))
    yes, no = max(_sure_pairs(words), key=lambda pair: counts[pair[0]] + counts[pair[1]])
    merged = np.arange(len(keys))
    for word in words:
        merged[keys.index(word)] = keys.index(yes if DIGIT_OF_WORD[word] == "1" else no)
    return replace(column, values=merged[column.values])


def answer_words(keys: list[str]) -> set[str]:
    """Those of a column's keys that mean yes or no. None do, unless a pair of them is surely yes and no."""
    words, others = set(keys) & DIGIT_OF_WORD.keys(), set(keys) - DIGIT_OF_WORD.keys()
    if any(key.isdecimal() for key in others):  # 0 and 1 are then counts or codes
        words -= {"0", "1"}
    if sum(len(key) == 1 and key.isalpha() for key in others) > MAX_OTHER_LETTERS:
        words = {word for word in words if len(word) > 1}
    if not {"t", "f"} <= words:
        words -= {"t", "f"}
    return words if _sure_pairs(words) else set()


def _sure_pairs(words: set[str]) -> list[tuple[str, str]]:
    return [(yes, no) for yes, no in PAIRS.items() if {yes, no} <= words and yes not in ALSO_CODES]


def refuse_strays(column: Column, batch: RawBatch, rows: IntArray, has_task_option: bool) -> None:
    """Ask about a few cells that would turn two classes into many. `column` is merged, and holds these `rows`."""
    values, first_rows, counts = np.unique(column.values, return_index=True, return_counts=True)
    if len(values) <= 2:
        return
    labels = column.take(first_rows).series().to_list()
    limit = min(MAX_STRAY_CELLS, len(rows) // MIN_ROWS_PER_STRAY)
    keys = [] if column.keys is None else column.keys.gather(values).to_list()
    if words := answer_words(keys):
        is_answer = np.isin(keys, list(words))
        limit = max(limit, int(MAX_STRAY_SHARE * len(rows)))
    else:
        is_answer = counts > limit
    if is_answer.sum() != 2:
        return
    first, second = (labels[position] for position in np.flatnonzero(is_answer))
    if counts[~is_answer].sum() > limit or affirmative_class([first, second]) is None:
        return
    strays = sorted(np.flatnonzero(~is_answer), key=lambda position: first_rows[position])
    named = [
        f"{labels[stray]!r} ({batch.locate(batch.first_row + int(rows[first_rows[stray]]))}"
        + (f" and {counts[stray] - 1:,} more)" if counts[stray] > 1 else ")")
        for stray in strays[:MAX_STRAYS_NAMED]
    ]
    other_remedy = f" If they are classes of their own, add {option('task', 'classification')}." * has_task_option
    raise InputError(
        f"The target {column.type.name!r} is {first!r} or {second!r}, apart from {', '.join(named)}"
        f"{' and others' * (len(strays) > MAX_STRAYS_NAMED)}. Change each to one of the two, or to a blank if the "
        f"outcome is not known.{other_remedy}"
    )
