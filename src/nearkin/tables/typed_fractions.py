"""Floats and decimals in a column of Python objects that also holds text.

Such a column becomes text throughout. Where the decimal mark is a comma, the number 1.125 must not then mean 1125.
"""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

FRACTION_TYPES = (float, np.floating, Decimal)
THREE_DECIMALS = r"(-?\d+\.\d{3})\b"


def set_fractions_apart(columns: dict[str, pl.Series], sources: Mapping[str, object]) -> tuple[str, ...]:
    """The distinct cells of text that are fractions in the `sources`, which are the columns as they were given.

    If the table has the text 1.125 too, the number is rewritten in `columns` as 1.1250.

    >>> columns = {"rate": pl.Series(["1.125", "1.125", "2,5"])}
    >>> set_fractions_apart(columns, {"rate": [1.125, "1.125", "2,5"]}), columns["rate"].to_list()
    (('1.1250',), ['1.1250', '1.125', '2,5'])
    """
    rows = {name: own for name, series in columns.items() if (own := _fraction_rows(series, sources[name]))}
    if not rows:
        return ()
    texts: set[str] = set()
    for name, series in columns.items():
        if series.dtype in (pl.String, pl.Categorical, pl.Enum):
            text = series.alias("").cast(pl.String).scatter(pl.Series(rows.get(name), dtype=pl.UInt32), None)
            texts.update(text.str.extract(THREE_DECIMALS).drop_nulls())
    fractions: set[str] = set()
    for name, own in rows.items():
        series = columns[name].alias("")
        cells = [cell + "0" if cell in texts else cell for cell in series.gather(own)]
        columns[name] = series.scatter(own, cells)
        fractions.update(cells)
    return tuple(fractions)


def _fraction_rows(series: pl.Series, source: Any) -> list[int]:
    holds_objects = isinstance(source, list | tuple) or str(getattr(source, "dtype", "")) in ("object", "category")
    if series.dtype != pl.String or not holds_objects:
        return []
    rows = series.alias("").str.contains(r"^-?\d+\.\d").arg_true().to_numpy()
    cells = np.asarray(source, dtype=object)[rows] if len(rows) else ()
    return [row for row, cell in zip(rows.tolist(), cells, strict=True) if isinstance(cell, FRACTION_TYPES)]


def without_decimal_points(text: pl.Series, numbers: Sequence[str]) -> pl.Series:
    """With each of these `numbers` in a form that every convention reads alike.

    >>> without_decimal_points(pl.Series(["1.125", "2.500"]), ["1.125"]).to_list()
    ['1125e-3', '2.500']
    """
    parts = {number: Decimal(number).as_tuple() for number in text.filter(text.is_in(numbers))} if numbers else {}
    forms = {key: f"{'-' * sign}{''.join(map(str, digits))}e{power}" for key, (sign, digits, power) in parts.items()}
    return text.replace(forms) if forms else text
