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


def merge_spellings(column: Column) -> Column:
    """With one value for every spelling of yes and one for no, each the commonest, whatever other values there are."""
    if column.keys is None or not (answers := find_answers(column.keys.to_list())):
        return column
    counts = np.bincount(column.values, minlength=len(column.keys))
    merged = np.arange(len(counts))
    for spellings in answers:
        merged[spellings] = spellings[counts[spellings].argmax()]
    return replace(column, values=merged[column.values])


def find_answers(keys: list[str]) -> list[IntArray]:
    """The positions of the words for yes, and of those for no. Nothing unless a pair of them is surely yes and no."""
    words = set(keys) & DIGIT_OF_WORD.keys()
    if any(key.isdecimal() for key in set(keys) - words):  # 0 and 1 are then counts or codes
        words -= {"0", "1"}
    if not {"t", "f"} <= words:
        words -= {"t", "f"}
    if not any({yes, no} <= words for yes, no in PAIRS.items() if yes not in ALSO_CODES):
        return []
    return [np.flatnonzero([key in words and DIGIT_OF_WORD[key] == digit for key in keys]) for digit in "10"]


def refuse_strays(column: Column, batch: RawBatch, rows: IntArray) -> None:
    """Ask about a few cells that would turn two classes into many. `column` is merged, and holds these `rows`."""
    values, first_rows, counts = np.unique(column.values, return_index=True, return_counts=True)
    if len(values) <= 2:
        return
    labels = column.take(first_rows).series().to_list()
    limit = min(MAX_STRAY_CELLS, len(rows) // MIN_ROWS_PER_STRAY)
    answers = [] if column.keys is None else find_answers(column.keys.to_list())
    is_answer = np.isin(values, np.concatenate([[], *answers]))
    if is_answer.sum() == 2:
        limit = max(limit, int(MAX_STRAY_SHARE * len(rows)))
    else:
        is_answer = np.isin(np.arange(len(values)), counts.argsort()[-2:])
    first, second = (labels[position] for position in np.flatnonzero(is_answer))
    if counts[~is_answer].sum() > limit or affirmative_class([first, second]) is None:
        return
    strays = sorted(np.flatnonzero(~is_answer), key=lambda position: first_rows[position])
    named = [
        f"{labels[stray]!r} ({batch.locate(batch.first_row + int(rows[first_rows[stray]]))}"
        + (f" and {counts[stray] - 1:,} more)" if counts[stray] > 1 else ")")
        for stray in strays[:MAX_STRAYS_NAMED]
    ]
    raise InputError(
        f"The target {column.type.name!r} is {first!r} or {second!r}, apart from {', '.join(named)}"
        f"{' and others' * (len(strays) > MAX_STRAYS_NAMED)}. Change each to one of the two, or to a blank if the "
        f"outcome is not known. If they are classes of their own, add {option('task', 'classification')}."
    )
