"""Python values to JSON and arrays, and back.

Scalars and lists stand for themselves. Anything else is `{tag: contents}`. Only the tags handled here and the records
of `schema.py` can be built, so loading runs no code.
"""

import datetime
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow
from scipy import sparse

from nearkin.runtime.errors import InputError
from nearkin.runtime.types import CsrMatrix
from nearkin.search.validation import sparse_rows
from nearkin.storage import sklearn_objects
from nearkin.storage.container import DTYPE_NAMES
from nearkin.storage.schema import RECORDS

TIME_KINDS = "Mm"  # NumPy's datetime64 and timedelta64
BIT_GENERATORS = {name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")}


class Unchanged(NamedTuple):
    """Marks a value that must come back from a pickle with the very type that it has."""

    value: Any


def is_kept_exactly(value: Any) -> bool:
    """Whether `decode` would give back an equal value of the same type."""
    kind = type(value)
    if kind in (list, tuple, dict):
        return all(map(is_kept_exactly, value.items() if kind is dict else value))
    if kind is np.ndarray:
        return value.dtype in DTYPE_NAMES
    if found := sklearn_objects.tag_and_parts(value):
        is_float32_distance = kind.__name__.endswith("Distance32")  # it would come back as the float64 one
        return not is_float32_distance and is_kept_exactly(found[1])
    return kind in (str, int, float, bool, type(None), datetime.date)


def encode(value: Any, arrays: list[Any], keep_objects: bool = False) -> Any:
    """JSON for `value`. Its numeric arrays are appended to `arrays`, and the JSON holds their numbers.

    With `keep_objects`, for a pickle, so are its other arrays and whatever a file would refuse.
    """
    if isinstance(value, Unchanged):
        return _encode_unchanged(value.value, arrays)
    if isinstance(value, np.generic) and value.dtype.kind not in TIME_KINDS:
        value = value.item()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list | range):
        return [encode(item, arrays, keep_objects) for item in value]
    if isinstance(value, np.ma.MaskedArray):
        return {"masked": encode(value.data, arrays, keep_objects)}
    if isinstance(value, np.ndarray) and (keep_objects or value.dtype in DTYPE_NAMES):
        return _appended(value, arrays)
    for tag, record in RECORDS.items():
        if isinstance(value, record.kinds):
            fields = record.stored_fields(value)
            return {tag: {field: encode(part, arrays, keep_objects) for field, part in fields.items()}}
    try:
        tag, parts = _tag_and_parts(value)
    except InputError:
        if keep_objects:
            return _appended(value, arrays)
        raise
    return {tag: encode(list(parts), arrays, keep_objects)}


def _encode_unchanged(value: Any, arrays: list[Any]) -> Any:
    if type(value) is range:
        return {"range": [value.start, value.stop, value.step]}
    return encode(value, arrays) if is_kept_exactly(value) else _appended(value, arrays)


def _appended(value: Any, arrays: list[Any]) -> dict[str, int]:
    arrays.append(value)
    return {"array": len(arrays) - 1}


def _tag_and_parts(value: Any) -> tuple[str, Iterable[object]]:
    """How a container or a library's object is stored. `BUILDERS` puts the parts together again."""
    if isinstance(value, tuple):
        return "tuple", value
    if isinstance(value, dict):
        return "dict", map(list, value.items())
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in TIME_KINDS:
        return "times", [value.dtype.str, np.array(value, order="C").view(np.int64)]
    if isinstance(value, datetime.date):  # pandas' Timestamp too, which comes back as a datetime
        return "datetime" if isinstance(value, datetime.datetime) else "date", [value.isoformat()]
    if isinstance(value, np.random.RandomState):
        return "random_state", [value.get_state(legacy=False)]
    if isinstance(value, np.ndarray):
        return "labels", [value.dtype.kind, list(value.shape), list(value.flat)]
    if isinstance(value, pl.Series):
        text = value.cast(pl.String)
        return "strings", [np.frombuffer(text.str.join("").item().encode(), np.uint8), text.str.len_bytes().to_numpy()]
    if sparse.issparse(value):
        return "csr", [value.data, value.indices, value.indptr, list(value.shape)]
    if found := sklearn_objects.tag_and_parts(value):
        return found
    what = "a Python callable" if callable(value) else f"a {type(value).__name__}"
    raise InputError(
        f"Cannot save a model that holds {what} ({value!r}): loading it would run code. Use a name or plain data."
    )


def _labels(dtype_kind: str, shape: list[int], items: list[object]) -> np.ndarray:
    labels = np.fromiter(items, object).reshape(shape)
    if dtype_kind in TIME_KINDS:  # the first release stored these as nanoseconds
        return labels.astype(np.int64).view(f"{dtype_kind}8[ns]")
    return labels.astype(str) if dtype_kind == "U" else labels


def _times(dtype: str, counts: np.ndarray) -> np.ndarray:
    """An array of dates or durations, or a single one."""
    if np.dtype(dtype).kind not in TIME_KINDS:
        raise ValueError(f"{dtype} is no type of time")
    return counts.view(dtype)[()]


def _strings(content: np.ndarray, lengths: np.ndarray) -> pl.Series:
    offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    text = pyarrow.LargeStringArray.from_buffers(len(lengths), pyarrow.py_buffer(offsets), pyarrow.py_buffer(content))
    text.validate(full=True)
    return pl.Series(text)


def _csr(values: np.ndarray, indices: np.ndarray, offsets: np.ndarray, shape: list[int]) -> CsrMatrix:
    return sparse_rows(sparse.csr_array((values, indices, offsets), shape=tuple(shape)), None, keep_zeros=True)


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    generator = np.random.RandomState(BIT_GENERATORS[state["bit_generator"]]())
    generator.set_state(state)
    return generator


BUILDERS: dict[str, Callable[..., object]] = {
    "tuple": lambda *items: items,
    "range": range,
    "dict": lambda *pairs: dict(pairs),
    "labels": _labels,
    "times": _times,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "random_state": _random_state,
    "strings": _strings,
    "csr": _csr,
    "splitter": sklearn_objects.splitter,
    "metric": sklearn_objects.metric,
}


def decode(description: Any, arrays: list[np.ndarray]) -> Any:
    """The inverse of `encode`."""
    if isinstance(description, list):
        return [decode(item, arrays) for item in description]
    if not isinstance(description, dict):
        return description
    ((tag, contents),) = description.items()
    if tag == "array":
        return arrays[contents]
    if tag == "masked":
        return np.ma.array(decode(contents, arrays), mask=False)
    if tag in RECORDS:
        return RECORDS[tag].rebuild({field: decode(part, arrays) for field, part in contents.items()})
    return BUILDERS[tag](*decode(contents, arrays))
