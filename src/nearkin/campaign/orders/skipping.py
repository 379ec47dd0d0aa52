"""Leaving out the lines that the user names, such as cancelled orders."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from nearkin.campaign.skips import SkippedValues, skips_of
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note, without_notes
from nearkin.runtime.types import BoolArray
from nearkin.tables.id_columns import ValueSample
from nearkin.tables.io.source import TableSource
from nearkin.tables.raw import RawBatch


def without_skipped(source: TableSource, skip: Mapping[str, SkippedValues]) -> Iterator[RawBatch]:
    """The batches as if the skipped lines had been deleted. Messages still number lines as the file does."""
    columns = {name: source.find_column(name) for name in skip}
    samples = {column: ValueSample() for column in columns.values()}
    with without_notes():  # the next pass makes them
        for batch in source.map(iter):
            for column, sample in samples.items():
                sample.add(batch.column(column))
    rules = [rule for name, column in columns.items() for rule in skips_of(column, skip[name], samples[column])]
    kept: list[BoolArray] = []

    def locate(row: int) -> str:
        return source.head.locate(int(np.flatnonzero(np.concatenate(kept))[row]))

    n_lines = n_kept = 0
    for batch in source.map(iter):
        kept.append(np.ones(len(batch.frame), bool))
        for rule in rules:
            kept[-1] &= ~rule.matches(batch.frame)
        frame = batch.frame.filter(kept[-1])
        yield replace(batch, frame=frame, first_row=n_kept, locate=locate)
        n_lines += len(batch.frame)
        n_kept += len(frame)
    for rule in rules:
        rule.check_matched()
    if n_lines and not n_kept:
        raise InputError(f"{option('skip')} leaves out every line. Give it only the values to leave out.")
    if n_kept < n_lines:
        note(f"Skipped {n_lines - n_kept:,} of {n_lines:,} lines.")
