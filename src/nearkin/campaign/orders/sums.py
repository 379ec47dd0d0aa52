"""Signs that amounts cannot just be added up: several currencies, repeated totals, refunds, or no sales."""

import re
from collections.abc import Callable, Collection

import numpy as np
import polars as pl

from nearkin.campaign.orders.cells import GatheredCells, require_one_currency
from nearkin.campaign.orders.doubts import refuse_unless_kept
from nearkin.campaign.orders.statuses import (
    holds_marks,
    holds_payments,
    holds_refunds,
    is_order_status,
    refuse_no_sales,
    refuse_refunds,
)
from nearkin.runtime.option_names import option
from nearkin.runtime.types import BoolArray, FloatArray
from nearkin.tables.numbers import CURRENCY, DASHES
from nearkin.tables.raw import RawBatch, is_unusable
from nearkin.tables.spelling import name_words, tidy

# Matched against a column's `name_words`.
CURRENCY_NAME = re.compile(r"\b(?:currency|curr|ccy|währung|waehrung|devise|moneda|valuta)(?: ?(?:code|iso|id))*$")
CONVERTED_NAME = r"\b(?:converted|(?:base|home|reporting) (?:currency|ccy))\b"
NET_NAME = re.compile(r"(?i)(?:less|minus|after|net[ _]?of|\(-)[ _]?refund")  # against the heading as it is written

SAMPLE_LINES = 200_000
MIN_REPEATING_ORDERS = 5
MIN_REPEATED_SHARE = 0.75  # of the lines after an order's first; two orders on one day keep it below 1
MIN_LISTED_SHARE = 0.9  # of repeated amounts that one-line orders have too, for them to be prices
MAX_PRICE_RATIO = 1.5  # of their mean to that of one-line orders; a total of two lines is about twice as much


class OtherColumns:
    """The columns that say what a line's amount is: its currency, its status, and how much of it was refunded."""

    def __init__(self, first: RawBatch, amount: str) -> None:
        self._amount = amount
        words = {series.name: name_words(series.name) for series in first.frame if not is_unusable(series.dtype)}
        own = words.pop(amount)
        currencies = [name for name in words if CURRENCY_NAME.search(words[name]) and "preferred" not in words[name]]
        if pl.Series([amount, own]).str.contains(f"{CURRENCY}|{CONVERTED_NAME}").any():
            currencies = []  # "Total EUR" is in euros, whatever was paid in
        # Of "Currency" and "Settlement currency", the amount's own is the one headed most like it.
        currencies.sort(key=lambda name: (len(set(words[name].split()) ^ set(own.split())), name))
        self._currencies = [GatheredCells(name, first) for name in currencies[:1]]
        statuses = [name for name in words if is_order_status(name) or holds_marks(name) or holds_payments(name)]
        self._statuses = [GatheredCells(name, first) for name in statuses]
        is_net = NET_NAME.search(amount)
        self._refunds = [GatheredCells(name, first) for name in words if holds_refunds(name) and not is_net]
        self.cells = self._currencies + self._statuses + self._refunds

    def check(self, amounts: FloatArray, keep: Collection[str]) -> None:
        """Refuse several currencies, and cancelled or refunded lines that would count as sales."""
        for cells in self._currencies:
            values, lines = _values_of(cells, amounts != 0)
            values = values.filter((lines > 0) & ~values.is_in(DASHES)).drop_nulls().sort()
            if len(values):
                remedy = (
                    f"Convert {self._amount!r} to one, or leave lines out, as in "
                    f"{option('skip', {cells.name: values[-1]})}."
                )
                require_one_currency(cells.name, values, keep, remedy)
        for cells in self._refunds:  # first, since skipping by a refund's date would drop partly refunded orders
            refuse_refunds(cells.name, *_values_of(cells, amounts > 0), self._amount, keep)
        for cells in self._statuses:
            refuse_no_sales(cells.name, *_values_of(cells, amounts > 0), keep)


def _values_of(cells: GatheredCells, is_counted: BoolArray) -> tuple[pl.Series, pl.Series]:
    """A column's distinct cells, tidied, and how many of the counted lines have each."""
    batch, codes = cells.distinct()
    return tidy(batch.column(cells.name)), pl.Series(np.bincount(codes[is_counted], minlength=len(batch.frame)))


def refuse_repeated_totals(
    name: str,
    customers: np.ndarray,
    spellings: np.ndarray,
    days: np.ndarray,
    amounts: FloatArray,
    locate: Callable[[int], str],
    keep: Collection[str],
) -> None:
    """Refuse amounts that are each order's total, repeated on its lines. `customers` numbers each of the `spellings`.

    It looks at all the lines of some customers, so that it sees whole orders however the log is sorted.
    """
    is_sampled = customers % (1 + len(days) // SAMPLE_LINES) == 0
    rows = np.flatnonzero(is_sampled[spellings] & (amounts > 0))
    lines = pl.DataFrame({"row": rows, "who": customers[spellings[rows]], "day": days[rows], "amount": amounts[rows]})
    equal = lines.group_by("who", "day", "amount").agg(pl.len(), pl.min("row"))
    repeated = equal.filter(pl.col("len") > 1)
    n_later_lines = len(lines) - lines.n_unique(["who", "day"])
    if len(repeated) < MIN_REPEATING_ORDERS or len(lines) - len(equal) < MIN_REPEATED_SHARE * n_later_lines:
        return
    if not _are_prices(repeated["amount"].to_numpy(), equal.filter(len=1)["amount"].to_numpy()):
        refuse_unless_kept(
            name,
            keep,
            f"Column {name!r} seems to repeat an order's total on each of its lines, as from "
            f"{locate(repeated['row'].sort()[0])} on, so sums would be too high.",
            f"Give {option('amount')} the column of each line's own amount, or delete all but one line of each order.",
        )


def _are_prices(repeated: FloatArray, single: FloatArray) -> bool:
    """Whether repeated amounts are like those that stand alone, as where each ticket has a line of its own."""
    if not len(single):
        return bool(np.ptp(repeated) == 0)
    is_listed = np.isin(repeated, single).mean() >= MIN_LISTED_SHARE
    return bool(is_listed and repeated.mean() <= MAX_PRICE_RATIO * single.mean())
