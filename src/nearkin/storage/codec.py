"""Python values to JSON and arrays, and back. Only the kinds listed here can be built, so loading runs no code.

Their names and fields are the file format: changing one needs a new version and a migration.
"""

import dataclasses
import inspect
from typing import Any

import numpy as np
import polars as pl
import pyarrow
from scipy import sparse
from sklearn import model_selection
from sklearn.metrics import DistanceMetric

from nearkin.estimators.condensing import Condensed
from nearkin.estimators.inputs import searchable_metric
from nearkin.estimators.table_model import TableModel
from nearkin.estimators.table_vote import Choice, Trial, Voters
from nearkin.learning.boosting import Forest
from nearkin.learning.codes import CategoryCode, NumberCode, Ranks
from nearkin.learning.distance import Distance
from nearkin.learning.range import Ranges
from nearkin.learning.score import Scorer
from nearkin.learning.text import TextCode
from nearkin.runtime.errors import InputError
from nearkin.search.arrays import sparse_rows
from nearkin.storage.container import DTYPE_NAMES
from nearkin.tables.table import Column, ColumnType, Table
from nearkin.tables.target import Target

RECORDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(TableModel, Voters, Choice, Trial, Condensed, Table, Column, ColumnType, Target, Ranges),
        *(Distance, NumberCode, CategoryCode, TextCode, Ranks, Scorer, Forest),
    )
}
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
    if RECORDS.get(kind) is type(value):
        names = getattr(value, "_fields", None) or [field.name for field in dataclasses.fields(value)]
        return {kind: {name: encode(getattr(value, name), arrays) for name in names}}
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
        return RECORDS[kind](**{name: decode(own, arrays) for name, own in contents.items()})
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
