"""Whether the rows of a later `customer_table` differ from training's because time has passed, or by their unit."""

import numpy as np

from nearkin.campaign.orders.summary import years_as_customer
from nearkin.runtime.types import BoolArray, FloatArray
from nearkin.tables.table import Table
from nearkin.tabular.dates.day_counts import YEAR

MOVED_BY_TIME = frozenset(
    {"recency_days", "tenure_days", "trend"}
    | {f"{total}_{period}" for total in ("orders", "value") for period in ("per_year", "90d", "365d")}
)
ORDER_SIZE = "average_order"
COLUMNS = MOVED_BY_TIME | {"orders", "value", ORDER_SIZE}
MAX_PRICE_CHANGE = 3  # a factor, beyond the first and last deciles of the average order. More is taken for a new unit
MAX_GROWTH = 3  # a factor, of the number of customers whose orders are far from the usual size
ROUNDING = 0.06  # a spreadsheet may have kept one decimal


class Aging:
    """Time leaves the size of orders as it was, and the columns in agreement. A change of unit does not."""

    def __init__(self, trained: Table) -> None:
        averages = _average_orders(_columns(trained))
        averages = averages[averages > 0]
        low, high = np.quantile(averages, [0.1, 0.9]) if len(averages) else (np.nan, np.nan)
        self._least_order, self._greatest_order = low / MAX_PRICE_CHANGE, high * MAX_PRICE_CHANGE
        self.most_unusual = MAX_GROWTH * self.count_unusual(trained)  # a list of trade customers may have this many

    def explains(self, table: Table) -> BoolArray:
        """For each row, whether time can account for its values of `MOVED_BY_TIME`."""
        columns = _columns(table)
        if not columns:
            return np.zeros(table.n_rows, bool)
        averages = _average_orders(columns)
        is_as_before = (averages >= self._least_order) & (averages <= self._greatest_order)
        is_free = averages == 0  # in any unit
        return (is_as_before | is_free) & ~_disagree(columns)

    def count_unusual(self, table: Table) -> int:
        """The rows whose orders are far from the usual size, though one huge order may have put them in range."""
        averages = _average_orders(_columns(table))
        return int(((averages > 0) & (averages < self._least_order) | (averages > self._greatest_order)).sum())


def _columns(table: Table) -> dict[str, FloatArray]:
    """One that the model does not use is blank. A table that only shares a few of the headings gives none."""
    found = {name: column.values for name, column in table.columns.items() if name in COLUMNS and column.keys is None}
    if 2 * len(found) <= len(COLUMNS):
        return {}
    return dict.fromkeys(COLUMNS, np.full(table.n_rows, np.nan)) | found


def _average_orders(columns: dict[str, FloatArray]) -> FloatArray:
    """With one fixed price, `average_order` is constant, so the model does not keep it."""
    if not columns:
        return np.empty(0)
    return np.fmax(columns[ORDER_SIZE], columns["value"] / np.maximum(columns["orders"], 1))


def _disagree(columns: dict[str, FloatArray]) -> BoolArray:
    """Which rows `customer_table` would hardly have written. A blank disagrees with nothing."""
    recency, tenure = columns["recency_days"], columns["tenure_days"]
    faults = [
        recency < 0,
        recency > tenure,
        (recency >= YEAR) & (columns["orders_365d"] > 0),
        np.abs(columns["trend"]) > columns["value"],
    ]
    for total in "orders", "value":
        rate = columns[total] / years_as_customer(tenure)
        faults.append(np.abs(columns[f"{total}_per_year"] - rate) > ROUNDING * (1 + np.abs(rate)))
        faults += [columns[f"{total}_{period}"] > columns[total] for period in ("90d", "365d")]
    return np.logical_or.reduce(faults)
