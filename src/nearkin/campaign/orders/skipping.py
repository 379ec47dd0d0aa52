"""Leaving out the lines that the user names, such as cancelled orders."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note
from nearkin.runtime.types import BoolArray
from nearkin.tables.id_columns import ValueSample
from nearkin.tables.raw import RawBatch
from nearkin.tables.spelling import find_column

if TYPE_CHECKING:
    from nearkin.campaign.exclusions import SkippedValues


def without_skipped(batches: Iterator[RawBatch], skip: Mapping[str, "SkippedValues"]) -> Iterator[RawBatch]:
    """The batches as if the skipped lines had been deleted. Messages still number lines as the file does."""
    from nearkin.campaign.skips import Skip  # which loads Numba, so only when needed

    first = next(batches, None)
    if first is None:
        return
    rules = []
    for wanted, values in skip.items():
        name = find_column(wanted, first.frame.columns)
        sample = ValueSample(first.column(name))
        listed = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        rules += [Skip(name, value, sample) for value in listed]
    kept: list[BoolArray] = []

    def locate(row: int) -> str:
        return first.locate(int(np.flatnonzero(np.concatenate(kept))[row]))

    n_lines = n_kept = 0
    for batch in itertools.chain([first], batches):
        kept.append(np.ones(len(batch.frame), bool))
        for rule in rules:
            kept[-1] &= ~rule.matches(batch.frame)
        frame = batch.frame.filter(kept[-1])
        if len(frame):
            yield replace(batch, frame=frame, first_row=n_kept, locate=locate)
        n_lines += len(batch.frame)
        n_kept += len(frame)
    for rule in rules:
        rule.check_matched()
    if not n_kept:
        raise InputError(f"{option('skip')} leaves out every line. Give it only the values to leave out.")
    if n_kept < n_lines:
        note(f"Skipped {n_lines - n_kept:,} of {n_lines:,} lines.")
