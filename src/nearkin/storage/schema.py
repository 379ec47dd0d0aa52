"""What a model file may hold: its tags and field names, and the classes that they stand for today.

The keys below are the file format, and are frozen. Rename a class or an attribute freely, and change only its side of
the mapping. To add, remove or reinterpret a stored field, raise `VERSION` and add a step to `migrations.py`.
"""

from collections.abc import Callable
from typing import NamedTuple

import nearkin
from nearkin.names.classifier import NameClassifier
from nearkin.tables.table import Column, ColumnType, Table
from nearkin.tabular.boosting import BoostedTrees
from nearkin.tabular.condense import Condensed
from nearkin.tabular.distance import LearnedDistance
from nearkin.tabular.encoders import CategoryEncoder, NumberEncoder, Ranks
from nearkin.tabular.model import TableModel
from nearkin.tabular.ranges import Ranges
from nearkin.tabular.score_model import ScoreModel
from nearkin.tabular.target import Target
from nearkin.tabular.text_encoder import TextEncoder
from nearkin.tabular.tuning import TrainingSet, ValidationResult, VoteParams

VERSION = 1

ESTIMATORS: dict[str, type] = {
    "NearestNeighbors": nearkin.NearestNeighbors,
    "KNeighborsTransformer": nearkin.KNeighborsTransformer,
    "RadiusNeighborsTransformer": nearkin.RadiusNeighborsTransformer,
    "KDTree": nearkin.KDTree,
    "BallTree": nearkin.BallTree,
    "KNeighborsClassifier": nearkin.KNeighborsClassifier,
    "KNeighborsRegressor": nearkin.KNeighborsRegressor,
    "RadiusNeighborsClassifier": nearkin.RadiusNeighborsClassifier,
    "RadiusNeighborsRegressor": nearkin.RadiusNeighborsRegressor,
    "KNeighborsClassifierCV": nearkin.KNeighborsClassifierCV,
    "KNeighborsRegressorCV": nearkin.KNeighborsRegressorCV,
    "TableClassifier": nearkin.TableClassifier,
    "TableRegressor": nearkin.TableRegressor,
    "NameClassifier": NameClassifier,
}


class Record(NamedTuple):
    """How instances of a class are stored."""

    kind: type
    fields: dict[str, str]  # from each stored field to its attribute, which is also a keyword of `build`
    build: Callable[..., object] | None = None  # by default the class itself


def _fields(*unchanged: str, **renamed: str) -> dict[str, str]:
    return {name: name for name in unchanged} | renamed


RECORDS: dict[str, Record] = {
    # A table model and its vote
    "TableModel": Record(
        TableModel,
        _fields("types", "rows", "row_numbers", "distance", "ranges", "voters", "choice", "trial", "condensed"),
    ),
    "Voters": Record(TrainingSet, _fields("coordinates", "target", "weights", "prior")),
    "Choice": Record(VoteParams, _fields("k", "kernel", "smoothing")),
    "Trial": Record(ValidationResult, _fields("ks", "scores", "far", "least_spread", "errors")),
    "Condensed": Record(
        Condensed, _fields("method", "rows_before", "rows", "score_before", "score", "score_of_random")
    ),
    "Target": Record(Target, _fields("name", "values", "classes", "positive")),
    # Its training rows
    "Table": Record(Table, _fields("columns", "rows")),
    "Column": Record(Column, _fields("type", "values", "labels", "keys")),
    "ColumnType": Record(ColumnType, _fields("name", "kind", "convention", "reason")),
    "Ranges": Record(Ranges, _fields("limits")),
    # Its learned distance
    "Distance": Record(LearnedDistance, _fields("codes", "weights", "widths", "shares", "scorer", "projection")),
    "NumberCode": Record(NumberEncoder, _fields("name", "ranks", "centre", "spread", "fill", "marks_missing")),
    "CategoryCode": Record(CategoryEncoder, _fields("name", "keys", "slots", "bins", "effects", "effect_ranks")),
    "TextCode": Record(
        TextEncoder, _fields("name", "terms", "idf", "weights", "projection", "coefficients", "effect_ranks")
    ),
    "Ranks": Record(Ranks, _fields("knots", "ranks")),
    "Scorer": Record(ScoreModel, _fields("tables", "forest")),
    "Forest": Record(BoostedTrees, _fields("features", "thresholds", "leaves")),
}
