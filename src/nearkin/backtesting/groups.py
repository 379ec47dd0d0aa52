"""Dividing customers by any column into groups that are large enough to give nobody away."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.categories import is_zip_name
from nearkin.tables.dates import NEVER
from nearkin.tables.table import Column
from nearkin.tabular.dates.as_of import to_date
from nearkin.tabular.explain.importance import MIN_SHARING

MAX_UNBANDED = 12  # distinct numbers or dates
N_BANDS = 5
MAX_GROUPS = 60
BLANK, OTHER = "(blank)", "(other)"


def group_customers(column: Column) -> tuple[list[str], IntArray]:
    """The name of each group, and each customer's group. Rare values are pooled in the last."""
    is_known = ~column.missing
    distinct, first_rows, known_groups = np.unique(column.values[is_known], return_index=True, return_inverse=True)
    is_ordered = column.type.kind in ("number", "date") and not is_zip_name(column.type.name)
    if is_ordered and len(distinct) > MAX_UNBANDED:
        names, known_groups = _bands(column, column.values[is_known])
    else:
        names = [str(value) for value in column.take(np.flatnonzero(is_known)[first_rows]).series()]
    groups = np.full(len(is_known), len(names))
    groups[is_known] = known_groups
    return _pooled([*names, BLANK], groups)


def _pooled(names: list[str], groups: IntArray) -> tuple[list[str], IntArray]:
    sizes = np.bincount(groups, minlength=len(names))
    largest = np.argsort(-sizes, kind="stable")[:MAX_GROUPS]
    kept = largest[sizes[largest] >= MIN_SHARING]
    kept.sort()
    new_groups = np.full(len(names), len(kept))
    new_groups[kept] = np.arange(len(kept))
    pool = [OTHER] if sizes[kept].sum() < len(groups) else []
    return [names[group] for group in kept] + pool, new_groups[groups]


def _bands(column: Column, values: FloatArray) -> tuple[list[str], IntArray]:
    """Bands of about equal size, with round edges."""
    is_date = column.type.kind == "date"
    usual = values[values < NEVER] if is_date else values
    edges = np.quantile(usual, np.arange(1, N_BANDS) / N_BANDS, method="inverted_cdf")
    if edges[0] == edges[-1] == usual.min():  # nearly all have the least value, such as 0
        edges = usual[usual > edges[0]].min(keepdims=True)
    write: Callable[[float], str]
    if is_date:
        edges, write = _round_days(edges), lambda day: str(to_date(int(day)))
    elif column.type.style.time:
        edges, write = edges // 3600 * 3600, lambda seconds: f"{seconds // 3600:02.0f}:00"
    else:
        edges, write = _round_numbers(edges), _format_edge
    edges = np.unique(edges)
    below, up_to, above = ("before", "to before", "or later") if is_date else ("under", "to under", "or more")
    texts = [write(edge) for edge in edges]
    between = [f"{start} {up_to} {end}" for start, end in pairwise(texts)]
    return [f"{below} {texts[0]}", *between, f"{texts[-1]} {above}"], edges.searchsorted(values, "right")


def _format_edge(number: float) -> str:
    """A year gets no thousands separator."""
    return f"{number:,.12g}" if abs(number) >= 1e4 else f"{number:.12g}"


def _round_numbers(edges: FloatArray) -> FloatArray:
    """To the first digit of the smallest gap between them."""
    gaps = np.diff(np.unique(edges))
    gap = gaps.min() if len(gaps) else abs(edges[0]) or 1
    decimals = -int(np.floor(np.log10(gap)))
    return edges.round(decimals) if len(gaps) else np.floor(edges * 10.0**decimals) / 10.0**decimals


def _round_days(edges: FloatArray) -> FloatArray:
    """To the start of the year, month or day: the longest that keeps them apart."""
    days = np.floor(edges).astype("datetime64[D]")
    starts = (days.astype(f"datetime64[{unit}]").astype(days.dtype) for unit in "YMD")
    return next(start for start in starts if len(np.unique(start)) == len(np.unique(days))).astype(np.float64)
