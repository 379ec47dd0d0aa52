"""Each customer's recency, frequency, value, tenure and trend."""

import numpy as np
import polars as pl

from nearkin.campaign.orders.log import OrderLog
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note
from nearkin.runtime.threads import slices
from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.tabular.dates.day_counts import YEAR

QUARTER = 90
RATE_DECIMALS = 4
LINES_AT_A_TIME = 1 << 20  # so that no whole array is copied
# Kinds of line. The least of a day's says what the day is, so free postage beside a refund makes no order.
PURCHASE, REFUND, FREE = 0, 1, 2
KIND_BITS = 2


def summarize(log: OrderLog, horizon: int | None) -> tuple[pl.Series, pl.DataFrame]:
    """The ID and the columns of each customer who had ordered by the as-of date."""
    day = log.as_of
    customers = log.ids.customers[log.spellings]
    n_customers = int(log.ids.customers.max()) + 1
    is_known = customers >= 0
    is_past = is_known & (log.days <= day)

    def net_amount(is_counted: BoolArray) -> IntArray:
        sums = np.zeros(n_customers, np.int64)
        for part in slices(len(customers), LINES_AT_A_TIME):
            np.add.at(sums, customers[part][is_counted[part]], log.amounts[part][is_counted[part]])
        return sums

    buyers, ages = _distinct_orders(customers, log, is_past)
    if not len(buyers):
        raise InputError(
            f"No customer has an order by the as-of date, only guests or refunds. Give a later {option('as_of')}."
        )
    starts = np.flatnonzero(_differs_from_last(buyers))
    listed = buyers[starts]
    orders = np.diff(starts, append=len(buyers))
    tenure = ages[starts + orders - 1].astype(np.int64)

    def recent_orders(n_days: int) -> IntArray:
        return np.add.reduceat(ages < n_days, starts, dtype=np.int32).astype(np.int64)

    def recent_value(n_days: int) -> IntArray:
        return net_amount(is_past & (log.days > day - n_days))[listed]

    value = net_amount(is_past)[listed] / log.scale
    last_quarter = recent_value(QUARTER)
    years = years_as_customer(tenure)
    columns: dict[str, IntArray | FloatArray] = {
        "recency_days": ages[starts].astype(np.int64),
        "tenure_days": tenure,
        "orders": orders,
        "value": value,
        "average_order": np.round(value / orders, RATE_DECIMALS),
        "orders_per_year": np.round(orders / years, RATE_DECIMALS),
        "value_per_year": np.round(value / years, RATE_DECIMALS),
        "orders_90d": recent_orders(QUARTER),
        "value_90d": last_quarter / log.scale,
        "orders_365d": recent_orders(YEAR),
        "value_365d": recent_value(YEAR) / log.scale,
        "trend": (last_quarter - (recent_value(2 * QUARTER) - last_quarter)) / log.scale,
    }
    if horizon is not None:
        columns["spent"] = net_amount(is_known & ~is_past & (log.days <= day + horizon))[listed] / log.scale

    n_lines = np.bincount(log.spellings[is_past], minlength=len(log.ids.customers))
    if n_refunded := np.count_nonzero(np.bincount(log.ids.customers[n_lines > 0])) - len(listed):
        note(f"Left out the customers who have refunds but no order by then: there are {n_refunded:,}.")
    return log.ids.labels(listed, n_lines), pl.DataFrame(columns)


def years_as_customer(tenure_days: np.ndarray) -> FloatArray:
    """At least a quarter, or a new customer's one order would be a huge rate."""
    return np.maximum(tenure_days, QUARTER) / YEAR


def _distinct_orders(customers: np.ndarray, log: OrderLog, is_past: BoolArray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of a customer and an order's days before the as-of date once, sorted by customer and then by age."""
    pairs = customers[is_past].astype(np.int64)
    pairs <<= 32 - KIND_BITS
    pairs += log.as_of
    pairs -= log.days[is_past]
    pairs <<= KIND_BITS
    for kind, is_of_kind in (REFUND, log.amounts < 0), (FREE, log.amounts == 0):
        np.add(pairs, kind, out=pairs, where=is_of_kind[is_past])
    pairs.sort()
    is_refund = pairs.astype(np.uint8) % (1 << KIND_BITS) == REFUND
    pairs >>= KIND_BITS
    pairs = pairs[_differs_from_last(pairs) & ~is_refund]
    pairs <<= KIND_BITS
    ages = pairs.astype(np.int32) >> KIND_BITS
    pairs >>= 32
    return pairs.astype(np.int32), ages


def _differs_from_last(values: np.ndarray) -> BoolArray:
    return np.append(True, values[1:] != values[:-1])[: len(values)]
