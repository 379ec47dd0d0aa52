"""A short cut past `read_as` for a few rows given as dicts, whose cells can mean only one thing.

Each call into polars costs about as much for one cell as for thousands, and `read_as` makes hundreds. So a cell that
is typed already, or is written just as training settled, is converted here. Nothing is decided or refused here: any
other cell raises `NotPlain`, and the caller gives all the rows to `read_as`. The tests hold the two to the same bits.
"""

import functools
import re
import sys
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.runtime.forks import refuse_if_forked
from nearkin.tables.categories import labeled_column
from nearkin.tables.date_columns import HISTORY_ENDS
from nearkin.tables.dates import EPOCH, MICROSECONDS_PER_DAY
from nearkin.tables.postcodes import AREA_END
from nearkin.tables.raw import as_series, is_blank_cell
from nearkin.tables.result_columns import INPUT_SUFFIX
from nearkin.tables.spelling import BLANKS, MAY_BE_UNTIDY, name_key
from nearkin.tables.style import Style
from nearkin.tables.table import EXACT_INTEGER_LIMIT, Column, ColumnType, Table

MAX_ROWS = 100  # for more, `read_as` is about as quick
MAX_CACHED_CELLS = 1 << 14
MIDNIGHT_1970 = datetime(EPOCH.year, 1, 1)
MICROSECOND = timedelta(microseconds=1)
NUMBER_TYPES = {int, float, np.int64, np.float64}
PLAIN_DTYPES = (pl.Int32, pl.Int64, pl.Float64, pl.Boolean, pl.String, pl.Categorical, pl.Date, pl.Datetime, pl.Null)

# A dot before three digits may mark thousands, unless training settled that it does not.
ANY_NUMBER = re.compile(r"(?P<digits>-?\d{1,15})", re.ASCII)
BARE_POINT_NUMBER = re.compile(r"(?P<digits>-?\d{1,15}(?:\.(?!\d{3}$)\d+)?)", re.ASCII)
POINT_NUMBER = re.compile(r"[$£€]?(?P<digits>-?(?:\d{1,15}|[1-9]\d{0,2}(?:,\d{3}){1,4})(?:\.\d+)?)", re.ASCII)
COMMA_NUMBER = re.compile(r"(?P<digits>-?(?:\d{1,15}|[1-9]\d{0,2}(?:\.\d{3}){1,4})(?:,\d+)?)(?: €)?", re.ASCII)
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ](?:[01]\d|2[0-3]):\d\d(?::\d\d)?(?:Z|[-+]\d\d:[0-5]\d)?)?", re.ASCII)
ORDERED_DATE = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})", re.ASCII)
FULL_BRITISH_POSTCODE = re.compile(r"([a-z]{1,2})(\d[a-z\d]?) (\d)([a-z]{2})")
UNTIDY = re.compile(MAY_BE_UNTIDY)

LabelAndKey = tuple[str, str]


class NotPlain(Exception):
    """These rows are for `read_as`."""


class PlainRows:
    """A few rows with the same keys.

    >>> rows = PlainRows.of([{"Age": 31, "city": "BERN"}, {"Age": None, "city": "Sion"}])
    >>> table = rows.read_as([ColumnType("age", "number"), ColumnType("city", "category")])
    >>> table.columns["age"].values.tolist(), table.columns["city"].keys.to_list()
    ([31.0, nan], ['bern', 'sion'])
    """

    def __init__(self, records: Sequence[Mapping[Any, object]], names: dict[str, Hashable]) -> None:
        self._records = records
        self._names = names  # by `name_key`

    @classmethod
    def of(cls, records: Sequence[Mapping[Any, object]]) -> Self:
        refuse_if_forked()
        keys = records[0].keys()
        if len(records) > MAX_ROWS or any(record.keys() != keys for record in records[1:]):
            raise NotPlain
        return cls(records, _by_name_key(tuple(keys)))

    def has(self, column_type: ColumnType) -> bool:
        return name_key(column_type.name) in self._names

    def read_as(self, types: Sequence[ColumnType]) -> Table:
        """What `parse.read_as` gives for these rows, under the default options."""
        return Table({column_type.name: self._read(column_type) for column_type in types}, len(self._records))

    def _read(self, column_type: ColumnType) -> Column:
        if not self.has(column_type):
            raise NotPlain
        name, style = self._names[name_key(column_type.name)], column_type.style
        cells = [None if is_blank_cell(record[name]) else record[name] for record in self._records]
        kinds = {type(cell) for cell in cells if cell is not None}
        if len(kinds) > 1 and not (column_type.kind == "number" and kinds <= NUMBER_TYPES):
            raise NotPlain  # they change each other's type
        if column_type.kind == "number":
            return Column(column_type, np.array([np.nan if cell is None else _number(cell, style) for cell in cells]))
        if column_type.kind == "date":
            return Column(column_type, _days(cells, style))
        return _labeled(column_type, [None if cell is None else _label(cell, column_type, style) for cell in cells])


def only_row(table: object) -> list[dict[Any, object]] | None:
    """A pandas or polars frame of one row, as the dict that means the same. None for any other table."""
    refuse_if_forked()
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(table, pandas.DataFrame) and len(table) == 1 and table.columns.is_unique:
        arrays = {name: column.array for name, column in table.items()}
        if any(isinstance(array.dtype, pandas.ArrowDtype | pandas.SparseDtype) for array in arrays.values()):
            return None  # a cell taken out of these has another type than its column, such as float for float32
        cells = {name: array[0] for name, array in arrays.items()}
        return [{name: bool(cell) if type(cell) is np.bool_ else cell for name, cell in cells.items()}]
    if isinstance(table, pl.DataFrame) and len(table) == 1 and all(dtype in PLAIN_DTYPES for dtype in table.dtypes):
        with suppress(ValueError, OverflowError, pl.exceptions.PanicException):  # a date that Python cannot hold
            return table.to_dicts()
    return None


@functools.lru_cache(64)
def _by_name_key(names: tuple[Hashable, ...]) -> dict[str, Hashable]:
    by_key: dict[str, Hashable] = {name_key(name): name for name in names if isinstance(name, str)}
    if len(by_key) < len(names) or "" in by_key:
        raise NotPlain
    if any(str(key).lower().endswith(INPUT_SUFFIX) for key in names):  # a result has taken that column's heading
        raise NotPlain
    return by_key


def _number(cell: Any, style: Style) -> float:
    if type(cell) is bool or (type(cell) in NUMBER_TYPES and -EXACT_INTEGER_LIMIT < cell < EXACT_INTEGER_LIMIT):
        return float(cell)
    if type(cell) is not str or style.time or style.duration:
        raise NotPlain
    if style.convention == "," and (match := COMMA_NUMBER.fullmatch(cell)):
        return float(match["digits"].replace(".", "").replace(",", "."))
    pattern = POINT_NUMBER if style.convention == "." else ANY_NUMBER if style.convention else BARE_POINT_NUMBER
    if match := pattern.fullmatch(cell):
        return float(match["digits"].replace(",", ""))
    raise NotPlain


def _days(cells: list[Any], style: Style) -> np.ndarray:
    moments = [None if cell is None else _moment(cell, style) for cell in cells]
    counts = [np.nan if moment is None else (moment - MIDNIGHT_1970) // MICROSECOND for moment in moments]
    days = (pl.Series(np.array(counts, np.float64)) / MICROSECONDS_PER_DAY).to_numpy()  # NumPy rounds otherwise
    if (days < HISTORY_ENDS).any():  # which may stand for a blank
        raise NotPlain
    return days


def _moment(cell: Any, style: Style) -> datetime:
    """In UTC, with no zone."""
    if type(cell) is date:
        return datetime(cell.year, cell.month, cell.day)
    try:
        if type(cell) is str and ISO_DATE.fullmatch(cell):
            cell = datetime.fromisoformat(cell)
        if isinstance(cell, datetime):  # pandas' Timestamp too
            return datetime.combine(cell.date(), cell.time()) - (cell.utcoffset() or timedelta())
        if type(cell) is str and style.convention and (match := ORDERED_DATE.fullmatch(cell)):
            first, second, year = map(int, match.groups())
            return datetime(year, second, first) if style.convention == "dmy" else datetime(year, first, second)
    except (ValueError, OverflowError, NotImplementedError):  # the last is pandas', for a year after 9999
        raise NotPlain from None
    raise NotPlain


def _label(cell: Any, column_type: ColumnType, style: Style) -> LabelAndKey | None:
    """Texts and postcodes are mostly new, so the usual ones are spared the cache's miss."""
    if type(cell) is str and not UNTIDY.search(cell) and cell.lower() not in BLANKS:
        if column_type.kind == "text":
            return cell, cell
        if style.postcode and (match := FULL_BRITISH_POSTCODE.fullmatch(cell.lower())):
            return cell, AREA_END.join(match.groups())
        if style.postcode == len(cell) and cell.isdigit():
            return cell, AREA_END.join(cell) + AREA_END
    if type(cell) not in (str, bool, *NUMBER_TYPES) or str(cell) == "-0.0":  # which the cache would take for 0.0
        raise NotPlain
    try:
        return _remembered_label(cell, column_type)
    except UnicodeEncodeError:
        raise NotPlain from None


@functools.lru_cache(MAX_CACHED_CELLS, typed=True)
def _remembered_label(cell: Hashable, column_type: ColumnType) -> LabelAndKey | None:
    """What the one reader of categories makes of a cell."""
    column = labeled_column(column_type, as_series([cell]), is_training=False)
    return None if column.missing[0] else (column.distinct_labels[0], column.distinct_keys[0])


def _labeled(column_type: ColumnType, cells: list[LabelAndKey | None]) -> Column:
    distinct = {cell for cell in cells if cell is not None}
    label_of_key = {key: label for label, key in distinct}
    if len(label_of_key) < len(distinct):  # one of the spellings must be chosen
        raise NotPlain
    keys = sorted(label_of_key)
    codes = np.array([-1 if cell is None else keys.index(cell[1]) for cell in cells], np.int32)
    return Column(column_type, codes, _series(*map(label_of_key.get, keys)), _series(*keys))


@functools.lru_cache(1024)
def _series(*text: str) -> pl.Series:
    return pl.Series(text, dtype=pl.String)
