"""Which values of a `customer_table` the passing of time can take out of the training range."""

import numpy as np

from nearkin.campaign.orders.summary import years_as_customer
from nearkin.runtime.types import BoolArray
from nearkin.tables.table import Table
from nearkin.tabular.dates.day_counts import YEAR

MOVED_BY_TIME = frozenset(
    {"recency_days", "tenure_days", "trend"}
    | {f"{total}_{period}" for total in ("orders", "value") for period in ("per_year", "90d", "365d")}
)
SHOWS_THE_UNIT = "average_order"  # time leaves it where it was
COLUMNS = MOVED_BY_TIME | {SHOWS_THE_UNIT, "orders", "value"}


def are_consistent(table: Table) -> BoolArray:
    """Which rows' columns agree as those of `customer_table` do. They do not if only some have changed their unit."""
    if any(name not in table.columns or table.columns[name].keys is not None for name in COLUMNS):
        return np.zeros(table.n_rows, bool)
    column = {name: table.columns[name].values for name in COLUMNS}
    years = years_as_customer(column["tenure_days"])
    checks = [
        column["recency_days"] >= 0,
        column["recency_days"] <= column["tenure_days"],
        (column["recency_days"] < YEAR) == (column["orders_365d"] > 0),
        np.abs(column["trend"]) <= column["value"],
        np.isclose(column["average_order"], column["value"] / np.maximum(column["orders"], 1), atol=0.01),
    ]
    for total in "orders", "value":
        checks.append(np.isclose(column[f"{total}_per_year"], column[total] / years, atol=0.01))
        checks += [column[f"{total}_{period}"] <= column[total] for period in ("90d", "365d")]
    return np.logical_and.reduce(checks)
