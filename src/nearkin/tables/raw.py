"""A table's cells before they are typed, and the options that say how to read them."""

import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from numbers import Real
from types import NoneType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar, Union, get_args
from uuid import UUID

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nearkin.runtime.errors import InputError, require
from nearkin.runtime.forks import refuse_if_forked
from nearkin.tables.spelling import array_name, check_distinct, default_name, name_key, safely_named, tidy_name
from nearkin.tables.typed_fractions import set_fractions_apart

if TYPE_CHECKING:
    import pandas
    import pyarrow

ColumnKind: TypeAlias = Literal["number", "category", "date", "text", "ignored"]
DecimalMark: TypeAlias = Literal[".", ","]
DateOrder: TypeAlias = Literal["dmy", "mdy"]
Convention: TypeAlias = DecimalMark | DateOrder  # what must be known to read 1,234 or 01/02/2024

ColumnLike: TypeAlias = pl.Series | ArrayLike | Sequence[object]  # a list may mix cells of any type
TableLike: TypeAlias = Union[
    pl.DataFrame,
    pl.LazyFrame,
    "pandas.DataFrame",
    "pyarrow.Table",
    "pyarrow.RecordBatch",
    Mapping[str, ColumnLike],
    Mapping[str, object],  # one row
    Sequence[Mapping[str, object]],
    np.ndarray,
    Sequence[Sequence[object]],
]
Source = TypeVar("Source")

KINDS: tuple[ColumnKind, ...] = get_args(ColumnKind)
DECIMAL_MARKS: tuple[DecimalMark, ...] = get_args(DecimalMark)
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

MAY_BE_NAN = (float, np.floating, date, np.datetime64, np.timedelta64)
SOURCE_ROW = " source row"  # a column that tells a writer where each row came from; no tidy name begins with a space
MAX_DAYS = 95_000_000  # from 1970; polars panics on dates a little further off
MILLISECONDS_PER_DAY = 86_400_000
MAX_QUOTED_CHARS = 60  # of a cell or a line, in a message


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about how to read a table. `read.READ_OPTION_DOCS` describes each field."""

    encoding: str = "utf-8"
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    sheet: str | None = None
    types: Mapping[str, ColumnKind] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(self.decimal in (None, *DECIMAL_MARKS), "decimal", "'.' or ','", self.decimal)
        require(self.date_order in (None, *DATE_ORDERS), "date_order", "'dmy' or 'mdy'", self.date_order)
        require(isinstance(self.types, Mapping), "types", "a dict from column to type", self.types)
        for name, kind in self.types.items():
            require(kind in KINDS, "types", f"one of {', '.join(map(repr, KINDS))} for column {name!r}", kind)


@dataclass(frozen=True)
class RawBatch:
    """Some consecutive rows of a table. Text files and workbooks give text throughout; others keep their own types."""

    frame: pl.DataFrame
    first_row: int = 0  # the index of `frame`'s first row in the whole table
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"  # from such an index to words, such as "line 7"
    separator: str | None = None  # between the fields, if the source is a text file
    from_workbook: bool = False
    marked_encoding: bool = False  # the source is a text file that has a byte-order mark, or is not UTF-8
    # Of a workbook: for each row and column of the whole table, whether the sheet holds text there. It reads the file.
    find_text_cells: Callable[[], np.ndarray] | None = None
    categorical: frozenset[str] = frozenset()  # the columns that their source calls categories, whatever they hold
    in_memory: bool = False  # the source is no file
    from_dicts: bool = False  # each row was given as a dict
    typed_fractions: tuple[str, ...] = ()  # cells that were given as numbers, in a column that became text

    def column(self, name: str) -> pl.Series:
        """A column's cells. Unlike `frame[name]`, they can be worked on whatever the name: see `safely_named`."""
        series = safely_named(self.frame[name])
        if series.dtype == pl.Date or getattr(series.dtype, "time_unit", None) == "ms":
            limit = MAX_DAYS if series.dtype == pl.Date else MAX_DAYS * MILLISECONDS_PER_DAY
            if len(rows := (~series.to_physical().is_between(-limit, limit)).arg_true()):
                raise InputError(
                    f"Column {name!r}, {self.locate(self.first_row + rows[0])}: the cell counts over 250,000 years. "
                    "Check the unit in which the column was saved, or empty the cell."
                )
        return series

    def cell_error(self, column: str, row: int, problem: str) -> InputError:
        """The error to raise about one cell, which says where it is and quotes it. `row` indexes `frame`."""
        cell = self.column(column).slice(row, 1)
        if cell.dtype in (pl.Date, pl.Datetime):  # Python has no year after 9999
            cell = cell.dt.to_string("%F" if cell.dtype == pl.Date else "%F %T%.f")
        value = (cell.fill_nan(None) if cell.dtype.is_float() else cell).item()
        subject = "the cell" if value in (None, "") else repr(str(value)[:MAX_QUOTED_CHARS])
        return InputError(f"Column {column!r}, {self.locate(self.first_row + row)}: {subject} {problem}")


class NoRowsError(InputError):
    """A table has only a header, with these `names`, or nothing at all."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = names


def concat_batches(batches: list[RawBatch]) -> RawBatch:
    """Consecutive batches as one, which is refused if it has no rows."""
    if not any(len(batch.frame) for batch in batches):
        raise NoRowsError("The table is empty: it has no rows.", batches[0].frame.columns if batches else [])
    return replace(batches[0], frame=pl.concat([batch.frame for batch in batches], how="vertical_relaxed"))


def is_unusable(dtype: pl.DataType) -> bool:
    """Whether cells of this type are lists, records, bytes or objects, which have no form as a number or as text."""
    return dtype.is_nested() or dtype in (pl.Binary, pl.Object)


def from_memory(table: TableLike) -> RawBatch:
    """The cells of a pandas, polars or Arrow frame, a dict of columns, a list of dicts, or a 2-D array.

    >>> from_memory({" age ": [31, 45], "": ["Bern", None]}).frame.to_dict(as_series=False)
    {'age': [31, 45], 'column_2': ['Bern', None]}
    >>> from_memory([[31, "Bern"], [45, "Basel"]]).frame.columns
    ['x0', 'x1']
    """
    refuse_if_forked()
    given = _columns_of(table)
    names = [tidy_name(name) or default_name(index) for index, (name, _, _) in enumerate(given)]
    check_distinct(names)
    columns = {name: series for name, (_, series, _) in zip(names, given, strict=True)}
    if len(lengths := {len(series): name for name, series in columns.items()}) > 1:
        listed = ", ".join(f"{name!r} has {length:,}" for length, name in lengths.items())
        raise InputError(f"The columns differ in their number of cells: {listed}. Give each a cell for every row.")
    sources = {name: source for name, (_, _, source) in zip(names, given, strict=True)}
    typed_fractions = set_fractions_apart(columns, sources)
    return RawBatch(
        pl.DataFrame(columns),
        categorical=frozenset(name for name, source in sources.items() if _is_categorical(source)),
        in_memory=True,
        from_dicts=as_records(table) is not None,
        typed_fractions=typed_fractions,
    )


def with_named_index(table: Source) -> Source:
    """A pandas frame with its named index as columns, since that is often the customer's ID. Anything else as it is."""
    pandas = sys.modules.get("pandas")
    if not (pandas and isinstance(table, pandas.DataFrame)):
        return table
    taken = {name_key(tidy_name(name)) for name in table.columns}
    levels = [name for name in table.index.names if name is not None and name_key(tidy_name(name)) not in taken]
    return table.reset_index(levels) if levels else table


def series_name(values: object) -> str:
    """The name of a pandas or polars series. Empty if it has none."""
    name = getattr(values, "name", None)
    return tidy_name(name) if isinstance(name, str) else ""


def _is_categorical(column: object) -> bool:
    """Whether this is a pandas `Categorical` or an Arrow dictionary, of which polars keeps only the values."""
    dtype = getattr(column, "dtype", getattr(column, "type", None))
    return str(dtype).startswith(("category", "dictionary"))


def as_records(table: object) -> Sequence[Mapping[Any, object]] | None:
    """The rows of a list of dicts, or of a dict that is one row. None for any other table, such as a dict of columns.

    A dict is a row if any of its values is a single cell. The others are then cells too, which can only be ignored.

    >>> as_records({"age": 31, "tags": ["new"]}), as_records({"age": [31]})
    ([{'age': 31, 'tags': ['new']}], None)
    """
    if isinstance(table, Mapping):
        return [table] if any(map(is_cell, table.values())) else None
    if not isinstance(table, list | tuple) or not table or not isinstance(table[0], Mapping):
        return None
    for number, row in enumerate(table):
        if not isinstance(row, Mapping):
            raise InputError(f"Row {number + 1} is a {type(row).__name__}, but the first is a dict. Make each a dict.")
    return table


def is_cell(value: object) -> bool:
    """Whether it is a single value, and not a collection of them."""
    return isinstance(value, str | bytes) or not np.iterable(value)


def _record_cells(cells: list[object]) -> pl.Series:
    """One column of a list of dicts. A cell may itself be a list or a dict."""
    if not all(map(is_cell, {type(cell): cell for cell in cells}.values())):
        return pl.Series([[]] * len(cells), dtype=pl.List(pl.Null))  # as unusable as they are, and cannot fail
    return as_series([None if is_blank_cell(cell) else cell for cell in cells])


def is_blank_cell(cell: object) -> bool:
    """Whether a value in a dict is None, "", NaN, NaT or pandas' NA."""
    if isinstance(cell, str):
        return not cell
    return cell is None or (isinstance(cell, MAY_BE_NAN) and bool(cell != cell)) or type(cell).__name__ == "NAType"


def _columns_of(table: TableLike) -> list[tuple[Hashable, pl.Series, object]]:
    """Each column's name as given, which may be empty, repeated or no string; its cells; and the column as given."""
    pandas = sys.modules.get("pandas")  # optional, and already imported by whoever has one of its frames
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if pandas and isinstance(table, pandas.DataFrame):
        return _converted(table.items())
    if (records := as_records(table)) is not None:
        return _converted(_record_columns(records), _record_cells)
    if isinstance(table, Mapping):
        return _converted(table.items())
    if isinstance(table, list | tuple) and not table:
        return []
    if (pyarrow := sys.modules.get("pyarrow")) and isinstance(table, pyarrow.Table | pyarrow.RecordBatch):
        from nearkin.tables.arrow_types import plain_series

        columns = zip(table.schema, pyarrow.table(table).columns, strict=True)
        return [(field.name, plain_series(field, cells.combine_chunks()), cells) for field, cells in columns]
    if hasattr(table, "__arrow_c_stream__") and hasattr(table, "columns"):
        return [(series.name, series, given) for series, given in zip(pl.DataFrame(table), table.columns, strict=True)]
    array = table if isinstance(table, np.ndarray) else np.array(table, dtype=object)
    require(array.ndim == 2, "X", "a data frame, a 2-D array, or one or more dicts", type(table))
    return _converted((array_name(index), values) for index, values in enumerate(array.T))


def _record_columns(records: Sequence[Mapping[Any, object]]) -> Iterable[tuple[Hashable, list[object]]]:
    """Each column's name and cells. Dicts may spell a key differently, but one dict with both spellings is refused."""
    spellings: dict[str, list[Hashable]] = {}
    for name in dict.fromkeys(name for record in records for name in record):
        spellings.setdefault(name_key(name), []).append(name)
    for names in spellings.values():
        if len(names) > 1 and all(len(record.keys() & names) <= 1 for record in records):
            yield names[0], [next((record[name] for name in names if name in record), None) for record in records]
        else:
            yield from ((name, [record.get(name) for record in records]) for name in names)


def _converted(
    columns: Iterable[tuple[Hashable, Any]], convert: Callable[[Any], pl.Series] | None = None
) -> list[tuple[Hashable, pl.Series, object]]:
    converted: list[tuple[Hashable, pl.Series, object]] = []
    for name, values in columns:
        try:
            str(name).encode()
            converted.append((name, (convert or as_series)(values), values))
        except UnicodeEncodeError as error:
            raise InputError(
                f"Column {name!r}: {error.object[:MAX_QUOTED_CHARS]!r} holds {error.object[error.start]!r}, which is "
                "half of a character, as when text is cut in the middle of an emoji. Remove it."
            ) from None
    return converted


def as_series(values: ColumnLike) -> pl.Series:
    """One column of any library, or a list, as a polars series. Cells of mixed types become text.

    >>> as_series([1, None, 3]).to_list(), as_series([1, "many"]).to_list()
    ([1, None, 3], ['1', 'many'])
    """
    refuse_if_forked()
    if isinstance(values, pl.Series):
        return safely_named(values)
    array = values if hasattr(values, "dtype") else np.array(values, dtype=object)
    if isinstance(array, np.ndarray) and array.dtype.kind != "O":
        return pl.Series(array)
    is_objects = str(getattr(array, "dtype", "")) == "object"
    return _objects_as_text(array) if is_objects and _confuse_arrow(np.asarray(array)) else _through_arrow(array)


def _through_arrow(values: "pandas.Series") -> pl.Series:
    """Convert a pandas column, or an array of objects, with the type and the blanks that Arrow finds in it."""
    import pyarrow

    cells = getattr(values.dtype, "categories", values)
    if str(getattr(cells, "dtype", "")).startswith(("period", "interval")):  # types that polars cannot look into
        values = values.astype(str).where(values.notna(), None)
    try:
        array = pyarrow.array(values, from_pandas=True)
        if pyarrow.types.is_dictionary(array.type) and pyarrow.types.is_timestamp(array.type.value_type):
            array = array.cast(array.type.value_type)
        if (getattr(array.type, "tz", None) or "").startswith(("+", "-")):  # polars has no zone such as +05:30
            array = array.cast(pyarrow.timestamp(array.type.unit, "UTC"))
        return pl.Series(array)
    except (pyarrow.ArrowException, OverflowError, TypeError):  # mixed Python objects, which are then typed like text
        return _objects_as_text(values)


def _confuse_arrow(cells: np.ndarray) -> bool:
    """Arrow gives all the type of the first, so that a time of day is lost and 20200131 counts days. Or it crashes."""
    if set(map(type, cells)) <= {str, int, float, NoneType}:  # usual, and quick to see
        return False
    examples = {type(cell): cell for cell in cells if not is_blank_cell(cell)}
    if examples.keys() & {np.datetime64, np.timedelta64, UUID}:
        return True
    are_numbers = all(issubclass(kind, Real) and kind is not bool for kind in examples)
    return len(examples) > 1 and not are_numbers and any(map(is_cell, examples.values()))


def _objects_as_text(cells: Any) -> pl.Series:
    """A whole float is written as an integer, as it is when a column of floats is read as categories."""
    text = (str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in cells)
    return pl.Series(
        [None if is_blank_cell(cell) else own for cell, own in zip(cells, text, strict=True)], dtype=pl.String
    )
