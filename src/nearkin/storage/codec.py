"""Python values to JSON and arrays, and back.

Only the kinds handled here and the records of `schema.py` can be built, so loading runs no code.
"""

import inspect
from typing import Any

import numpy as np
import polars as pl
import pyarrow
from scipy import sparse
from sklearn import model_selection
from sklearn.metrics import DistanceMetric

from nearkin.estimators.inputs import searchable_metric
from nearkin.runtime.errors import InputError
from nearkin.search.validation import sparse_rows
from nearkin.storage.container import DTYPE_NAMES
from nearkin.storage.schema import RECORDS

SPLITTERS = {
    name: kind for name, kind in vars(model_selection).items() if inspect.isclass(kind) and hasattr(kind, "split")
}


def encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """JSON for `value`, adding its arrays to `arrays`. Anything but a scalar or a list is {kind: contents}."""

    def each(values: Any) -> list:
        return [encode(own, arrays) for own in values]

    kind = type(value).__name__
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, np.ma.MaskedArray):
        return {"masked": encode(value.data, arrays)}
    if isinstance(value, np.ndarray):
        if value.dtype not in DTYPE_NAMES:
            return {"labels": [value.dtype.kind, list(value.shape), each(value.flat)]}
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, pl.Series):
        text = value.cast(pl.String)
        content = np.frombuffer(text.str.join("").item().encode(), np.uint8)
        return {"strings": each([content, text.str.len_bytes().to_numpy()])}
    if sparse.issparse(value):
        return {"csr": each([value.data, value.indices, value.indptr, list(value.shape)])}
    for tag, record in RECORDS.items():
        if isinstance(value, record.kind):
            return {tag: {field: encode(getattr(value, name), arrays) for field, name in record.fields.items()}}
    if isinstance(value, dict):
        return {"dict": [each(item) for item in value.items()]}
    if isinstance(value, list | tuple | range):
        return {"tuple": each(value)} if isinstance(value, tuple) else each(value)
    if SPLITTERS.get(kind) is type(value):
        known = vars(value) | getattr(value, "cvargs", {})
        return {"splitter": each([kind, {name: known[name] for name in inspect.signature(type(value)).parameters}])}
    if hasattr(value, "pairwise"):
        return {"metric": each(searchable_metric(value, {}))}
    what = "a Python callable" if callable(value) else f"a {kind}"
    raise InputError(
        f"Cannot save a model that holds {what} ({value!r}): loading it would run code. Use a name or plain data."
    )


def _strings(content: np.ndarray, lengths: np.ndarray) -> pl.Series:
    offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    text = pyarrow.LargeStringArray.from_buffers(len(lengths), pyarrow.py_buffer(offsets), pyarrow.py_buffer(content))
    text.validate(full=True)
    return pl.Series(text)


def decode(description: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(description, list):
        return [decode(own, arrays) for own in description]
    if not isinstance(description, dict):
        return description
    ((kind, contents),) = description.items()
    if kind in RECORDS:
        record = RECORDS[kind]
        build = record.build or record.kind
        return build(**{name: decode(contents[field], arrays) for field, name in record.fields.items()})
    contents = decode(contents, arrays)
    match kind:
        case "array":
            return arrays[contents]
        case "masked":
            return np.ma.array(contents, mask=False)
        case "labels":
            labels = np.fromiter(contents[2], object).reshape(contents[1])
            return labels.astype(str) if contents[0] == "U" else labels
        case "strings":
            return _strings(*contents)
        case "csr":
            return sparse_rows(sparse.csr_array(tuple(contents[:3]), shape=tuple(contents[3])), None, keep_zeros=True)
        case "splitter":
            return SPLITTERS[contents[0]](**contents[1])
        case "metric":
            return DistanceMetric.get_metric(contents[0], **contents[1])
    return {"dict": dict, "tuple": tuple}[kind](contents)
