"""Arrow's rarer types, which polars refuses or cannot look into, as the nearest ones that it can work with."""

import json
import re
import uuid

import polars as pl
import pyarrow

from nearkin.runtime.errors import InputError

MAX_DECIMAL_DIGITS = 38  # in polars
ZONE_WITHOUT_NAME = re.compile(r"^(?:UTC|GMT)[-+]|^[-+]\d\d:?(?!00)\d\d$")  # polars knows only offsets of whole hours
BRACKETS = {"left": "[)", "right": "(]", "both": "[]", "neither": "()"}  # by the side on which an interval is closed


def plain_series(field: pyarrow.Field, array: pyarrow.Array) -> pl.Series:
    """One column as a nameless series. UUIDs, JSON, periods, intervals and very long decimals become text.

    >>> array = pyarrow.array([0], pyarrow.timestamp("ms", "+05:30"))
    >>> plain_series(pyarrow.field("at", array.type), array).dtype
    Datetime(time_unit='ms', time_zone='UTC')
    """
    extension, settings = _extension_of(field)
    if isinstance(array, pyarrow.ExtensionArray):
        array = array.storage
    _refuse_invalid_cells(field.name, array)
    if extension == "arrow.uuid":
        return pl.Series([cell and str(uuid.UUID(bytes=cell)) for cell in array.to_pylist()], dtype=pl.String)
    if extension == "arrow.bool8":
        return pl.Series(array).cast(pl.Boolean)
    if extension == "pandas.period":
        return _periods_as_text(field.name, array, json.loads(settings)["freq"])
    if extension == "pandas.interval":
        opening, closing = tuple(BRACKETS[json.loads(settings)["closed"]])
        cells = [cell and f"{opening}{cell['left']}, {cell['right']}{closing}" for cell in array.to_pylist()]
        return pl.Series(cells, dtype=pl.String)
    try:
        return pl.Series(array.cast(_plain_type(array.type)))
    except (pyarrow.ArrowException, pl.exceptions.PolarsError):
        raise InputError(f"Column {field.name!r} holds {field.type}, which cannot be read. Save it as text.") from None


def _refuse_invalid_cells(name: str, array: pyarrow.Array) -> None:
    """Neither Arrow's Parquet reader nor polars checks that text is UTF-8, and polars panics later if it is not."""
    if pyarrow.types.is_decimal(array.type) or pyarrow.types.is_date(array.type):  # which fail for harmless reasons
        return
    try:
        array.validate(full=True)
    except pyarrow.ArrowException as error:
        raise InputError(f"Column {name!r} is damaged, or its text is not UTF-8 ({error}). Save it again.") from None


def _extension_of(field: pyarrow.Field) -> tuple[str, bytes]:
    """The name and settings of an extension type. Arrow leaves them in the metadata unless its library is loaded."""
    if isinstance(field.type, pyarrow.ExtensionType):
        return field.type.extension_name, field.type.__arrow_ext_serialize__()
    if isinstance(field.type, pyarrow.BaseExtensionType):
        return field.type.extension_name, b""
    metadata = field.metadata or {}
    return metadata.get(b"ARROW:extension:name", b"").decode(), metadata.get(b"ARROW:extension:metadata", b"")


def _periods_as_text(name: str, ordinals: pyarrow.Array, frequency: str) -> pl.Series:
    try:
        import pandas
    except ImportError:
        raise InputError(f"Column {name!r} holds pandas periods. Install pandas, or save them as dates.") from None
    cells = ordinals.to_pylist()
    text = {cell: str(pandas.Period(ordinal=cell, freq=frequency)) for cell in set(cells) - {None}}
    return pl.Series([text.get(cell) for cell in cells], dtype=pl.String)


def _plain_type(dtype: pyarrow.DataType) -> pyarrow.DataType:
    types = pyarrow.types
    if isinstance(dtype, pyarrow.BaseExtensionType):
        return _plain_type(dtype.storage_type)
    if types.is_timestamp(dtype) and ZONE_WITHOUT_NAME.search(dtype.tz or ""):
        return pyarrow.timestamp(dtype.unit, "UTC")
    if types.is_decimal256(dtype):
        fits = dtype.precision <= MAX_DECIMAL_DIGITS
        return pyarrow.decimal128(dtype.precision, dtype.scale) if fits else pyarrow.string()
    if types.is_struct(dtype):
        return pyarrow.struct([(field.name, _plain_type(field.type)) for field in dtype])
    if types.is_map(dtype):
        return pyarrow.map_(_plain_type(dtype.key_type), _plain_type(dtype.item_type))
    if types.is_fixed_size_list(dtype):
        return pyarrow.list_(_plain_type(dtype.value_type), dtype.list_size)
    if types.is_list(dtype) or types.is_large_list(dtype):
        return pyarrow.list_(_plain_type(dtype.value_type))  # polars 1 panics on reordering a large list of dates
    return dtype
