"""Leaving out the lines that the user names, such as cancelled orders."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.campaign.orders.statuses import holds_payments, holds_refunds, is_order_status
from nearkin.campaign.skips import Skip, SkippedValues, skips_of
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note, without_notes
from nearkin.runtime.types import BoolArray
from nearkin.tables.id_columns import ValueSample
from nearkin.tables.ids import as_text
from nearkin.tables.io.source import TableSource
from nearkin.tables.raw import RawBatch, is_unusable
from nearkin.tables.spelling import name_words

ORDER_NUMBER_NAME = re.compile(r"^(?:order|invoice) ?(?:id|no|nr|number|#)?$")  # in `name_words`
MIN_SHARE_CONTINUING = 0.9  # of the lines with no status, that belong to an order that has one


def without_skipped(
    source: TableSource, skip: Mapping[str, SkippedValues], customer: str, date: str, amount: str
) -> Iterator[RawBatch]:
    """The batches as if the skipped lines had been deleted. Messages still number lines as the file does."""
    columns = {name: source.find_column(name) for name in skip}
    samples = {column: ValueSample() for column in columns.values()}
    names = [series.name for series in source.head.frame if not is_unusable(series.dtype)]
    markers = [name for name in names if name == amount or is_order_status(name)]
    # Last, since these may be blank on a cancelled order's first line too.
    markers += [name for name in names if holds_payments(name) or holds_refunds(name)]
    has_blanks = dict.fromkeys(markers, False)
    with without_notes():  # the last pass makes them
        for batch in source.map(iter):
            for column, sample in samples.items():
                sample.add(batch.column(column))
            for name in has_blanks:
                has_blanks[name] = has_blanks[name] or not _are_filled(batch.column(name)).all()
        rules = [rule for name, column in columns.items() for rule in skips_of(column, skip[name], samples[column])]
        order = [customer, date, *(name for name in names if _holds_order_numbers(source.head.column(name), name))]
        follows = _rest_of_skipped_orders(source, rules, order, [name for name in has_blanks if has_blanks[name]])
    kept: list[BoolArray] = []

    def locate(row: int) -> str:
        return source.head.locate(int(np.flatnonzero(np.concatenate(kept))[row]))

    n_lines = n_kept = 0
    for batch in source.map(iter):
        kept.append(~_matches_any(rules, batch))
        if follows is not None:
            kept[-1] &= ~follows[n_lines : n_lines + len(batch.frame)]
        frame = batch.frame.filter(kept[-1])
        yield replace(batch, frame=frame, first_row=n_kept, locate=locate)
        n_lines += len(batch.frame)
        n_kept += len(frame)
    for rule in rules:
        rule.check_matched()
    if n_lines and not n_kept:
        raise InputError(f"{option('skip')} leaves out every line. Give it only the values to leave out.")
    if n_kept < n_lines:
        others = "" if follows is None else f" Of these, {follows.sum():,} are further lines of a skipped order."
        note(f"Skipped {n_lines - n_kept:,} of {n_lines:,} lines.{others}")


def _matches_any(rules: Iterable[Skip], batch: RawBatch) -> BoolArray:
    is_matched = np.zeros(len(batch.frame), bool)
    for rule in rules:
        is_matched |= rule.matches(batch.frame)
    return is_matched


def _holds_order_numbers(cells: pl.Series, name: str) -> bool:
    words = name_words(name)
    if words == "name":  # as Shopify heads its numbers, such as #1001
        return as_text(cells).str.contains(r"^#\S*\d").all()
    return bool(ORDER_NUMBER_NAME.search(words))


def _are_filled(cells: pl.Series) -> BoolArray:
    return (as_text(cells).str.strip_chars() != "").fill_null(False).to_numpy()


def _rest_of_skipped_orders(
    source: TableSource, rules: Sequence[Skip], order: list[str], markers: list[str]
) -> BoolArray | None:
    """The further lines of skipped orders, where only an order's first line has its status, as in Shopify's export.

    An order's lines agree in the `order` columns. A first line is one that is filled in one of the `markers`.
    None if the log has another layout.
    """
    if not markers:
        return None
    columns = {rule.columns[0] for rule in rules}
    hashes: list[pl.Series] = []
    filled: dict[str, list[BoolArray]] = {name: [] for name in {*markers, *columns}}
    matched: dict[str, list[BoolArray]] = {name: [] for name in columns}
    for batch in source.map(iter, {*order, *filled}):
        hashes.append(pl.DataFrame({str(i): as_text(batch.column(name)) for i, name in enumerate(order)}).hash_rows())
        for name, parts in filled.items():
            parts.append(_are_filled(batch.column(name)))
        for name, parts in matched.items():
            parts.append(_matches_any((rule for rule in rules if rule.columns == [name]), batch))
    for marker in markers:
        is_first = np.concatenate(filled[marker])
        of_orders = [name for name in columns if not np.concatenate(filled[name])[~is_first].any()]
        if not of_orders:
            continue
        is_skipped = np.logical_or.reduce([np.concatenate(matched[name]) for name in of_orders])
        lines = pl.DataFrame(
            {"order": pl.concat(hashes), "skipped": pl.Series(is_skipped).set(pl.Series(~is_first), None)}
        )
        # Two orders may agree in every column, and then a line belongs to the one above it.
        further = lines.select(pl.col("skipped").forward_fill().backward_fill().over("order")).to_series()
        n_continuing = further.count() - is_first.sum()
        # If all that are filled are skipped, a blank is just the usual status.
        if n_continuing >= MIN_SHARE_CONTINUING * (~is_first).sum() and not is_skipped[is_first].all():
            return further.fill_null(False).to_numpy() & ~is_first
    return None
