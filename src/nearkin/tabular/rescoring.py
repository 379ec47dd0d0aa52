"""Scoring a table that has been scored before, and so holds results."""

from dataclasses import replace

from nearkin.tables.raw import RawBatch
from nearkin.tables.result_columns import INPUT_SUFFIX
from nearkin.tables.spelling import name_key
from nearkin.tabular.model import TableModel


def with_inputs_restored(batch: RawBatch, model: TableModel) -> RawBatch:
    """The cells to score. Where a result has taken a column's heading, the model needs "size (input)", not "size"."""
    headings = {name_key(name): name for name in reversed(batch.frame.columns)}
    trained = set(map(name_key, model.column_types))
    inputs = []
    for column in model.required_columns:
        moved = column.name + INPUT_SUFFIX
        while name_key(moved) in trained:  # that heading was taken too
            moved += INPUT_SUFFIX
        if name_key(moved) in headings and name_key(column.name) in headings:
            inputs.append(batch.frame[headings[name_key(moved)]].alias(headings[name_key(column.name)]))
    return replace(batch, frame=batch.frame.with_columns(inputs)) if inputs else batch
