"""What a model file may hold: its tags and field names, and the classes that they stand for today.

The keys below are the file format, and are frozen. Rename a class or an attribute freely, and change only its side of
the mapping. To add, remove or reinterpret a stored field, raise `VERSION` and add a step to `migrations.py`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, NotRequired, Required, TypedDict

import numpy as np
import polars as pl
from scipy import sparse

from nearkin.runtime.types import FloatArray, Matrix
from nearkin.search.dataset import DistanceFunction
from nearkin.search.index import Algorithm
from nearkin.tables.table import Column, ColumnType, Table
from nearkin.tabular.adjustment import Adjustment
from nearkin.tabular.condense import Condensed
from nearkin.tabular.dates.calendar import Calendar, DateColumn
from nearkin.tabular.dates.day_counts import DayCounts
from nearkin.tabular.dates.derived import DerivedColumn
from nearkin.tabular.distance import LearnedDistance
from nearkin.tabular.encoders import CategoryEncoder, NumberEncoder, Ranks, TextEncoder
from nearkin.tabular.model import TableModel
from nearkin.tabular.ranges import Ranges
from nearkin.tabular.score_model.model import ScoreModel
from nearkin.tabular.score_model.trees import BoostedTrees
from nearkin.tabular.sizes import SizeModel
from nearkin.tabular.tails import Cap
from nearkin.tabular.training_set import TrainingSet
from nearkin.tabular.tuning import ValidationResult
from nearkin.tabular.uplift.target import UpliftTarget
from nearkin.tabular.vote import VoteParams
from nearkin.voting.targets import BinaryTarget, ClassTarget, RegressionTarget, Target

VERSION = 2


class StoredIndex(TypedDict):
    X: Matrix  # the training rows, duplicates included
    metric: str | DistanceFunction  # a function is refused on saving
    parameters: dict[str, Any]
    algorithm: Algorithm
    leaf_size: int


class StoredNames(TypedDict):
    """A `NameModel`. The last three are absent for the classic features."""

    names: pl.Series
    classes: np.ndarray
    k: int
    shares: sparse.csr_array
    vocabulary: NotRequired[np.ndarray]
    weights: NotRequired[FloatArray]
    coefficients: NotRequired[FloatArray]


class StoredModel(TypedDict, total=False):
    """The top of a file's description. Each kind of model has only the keys that it needs."""

    kind: Required[str]  # a key of `estimators.ESTIMATORS`
    parameters: dict[str, Any]  # of the constructor
    attributes: dict[str, Any]  # the public, fitted ones
    index: StoredIndex
    output: str  # what `set_output` chose
    row_numbers: np.ndarray  # of the rows in `index`, if others have been removed
    weights: FloatArray  # the sample weights
    classes: list[np.ndarray] | None  # for each output
    y: list[np.ndarray] | FloatArray  # for each output, positions in its classes; or a regressor's numbers
    best: "StoredModel"  # the `best_estimator_`, unless `refit` is False
    densities: list[FloatArray]  # of an outlier model: each row's k-distance, and its density
    donors: tuple[np.ndarray, np.ndarray]  # of an imputer: the distinct rows, and the number of copies of each
    model: TableModel | StoredNames


class RecordLayout(NamedTuple):
    """How the instances of a class, or of a few, are stored."""

    kinds: type | tuple[type, ...]
    fields: dict[str, str]  # from each stored field to its attribute, which is also a keyword of the constructor
    build: Callable[..., object] | None = None  # where there are several classes, the function that picks one

    def stored_fields(self, value: object) -> dict[str, object]:
        """Where there are several classes, a field that this one lacks is stored as None."""
        default = () if self.build is None else (None,)
        return {field: getattr(value, attribute, *default) for field, attribute in self.fields.items()}

    def rebuild(self, stored: dict[str, object]) -> object:
        build = self.build or self.kinds
        assert callable(build)
        return build(**{attribute: stored[field] for field, attribute in self.fields.items()})


def _target(name: str, values: np.ndarray, classes: np.ndarray | None, positive: int | None) -> Target:
    if classes is None:
        return RegressionTarget(name, values)
    return ClassTarget(name, values, classes) if positive is None else BinaryTarget(name, values, classes, positive)


def _fields(*unchanged: str, **renamed: str) -> dict[str, str]:
    return {name: name for name in unchanged} | renamed


RECORDS: dict[str, RecordLayout] = {
    # A table model and its vote
    "TableModel": RecordLayout(
        TableModel,
        _fields(
            "types",
            "rows",
            "row_numbers",
            "distance",
            "ranges",
            "condensed",
            "calendar",
            "sizes",
            voters="training",
            choice="params",
            trial="validation",
        ),
    ),
    "Voters": RecordLayout(TrainingSet, _fields("coordinates", "target", "weights", "prior", "adjustment")),
    "Adjustment": RecordLayout(Adjustment, _fields("link", "center", "scale", "scores", "cap")),
    "Cap": RecordLayout(Cap, _fields("low", "high", "factor")),
    "SizeModel": RecordLayout(SizeModel, _fields("amounts", "distance", "training", "params", "validation")),
    "Choice": RecordLayout(VoteParams, _fields("k", "kernel", "smoothing", "kriging")),
    "Trial": RecordLayout(
        ValidationResult,
        _fields(
            "ks", "scores", "level_slope", far="far_distance", least_spread="std_offset", errors="scaled_residuals"
        ),
    ),
    "Condensed": RecordLayout(
        Condensed, _fields("method", "rows_before", "rows", "score_before", "score", "score_of_random")
    ),
    "UpliftTarget": RecordLayout(  # before its base class
        UpliftTarget, _fields("name", "values", "outcomes", "treated", "treatment", "control")
    ),
    "Target": RecordLayout((ClassTarget, RegressionTarget), _fields("name", "values", "classes", "positive"), _target),
    # Its training rows
    "Table": RecordLayout(Table, _fields("columns", rows="n_rows")),
    "Column": RecordLayout(Column, _fields("type", "values", "labels", "keys", "origin")),
    "ColumnType": RecordLayout(ColumnType, _fields("name", "kind", "convention", "reason")),
    "Ranges": RecordLayout(Ranges, _fields("limits")),
    # Its dates
    "Calendar": RecordLayout(Calendar, _fields("day", "columns", "derived")),
    "DateColumn": RecordLayout(DateColumn, _fields("type", "role", "dates")),
    "DayCounts": RecordLayout(DayCounts, _fields("days", "counts")),
    "DerivedColumn": RecordLayout(DerivedColumn, _fields("aspect", "sources")),
    # Its learned distance
    "Distance": RecordLayout(
        LearnedDistance,
        _fields("weights", "widths", "shares", "projection", "informative", codes="encoders", scorer="score_model"),
    ),
    "NumberCode": RecordLayout(
        NumberEncoder,
        _fields("name", "ranks", "marks_missing", centre="center", spread="scale", fill="missing_coordinate"),
    ),
    "CategoryCode": RecordLayout(
        CategoryEncoder,
        _fields(
            "name",
            "keys",
            "bins",
            slots="one_hot_dimensions",
            effects="target_encodings",
            effect_ranks="encoding_ranks",
        ),
    ),
    "TextCode": RecordLayout(
        TextEncoder,
        _fields(
            "name",
            "terms",
            "idf",
            "projection",
            "coefficients",
            weights="term_weights",
            effect_ranks="prediction_ranks",
        ),
    ),
    "Ranks": RecordLayout(Ranks, _fields("knots", "ranks")),
    "Scorer": RecordLayout(ScoreModel, _fields("tables", forest="trees")),
    "Forest": RecordLayout(BoostedTrees, _fields("features", "thresholds", "leaves")),
}
