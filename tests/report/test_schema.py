"""The types in `report.schema` describe the JSON that evaluations really give."""

import types
from typing import Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import polars as pl
import pytest
from sklearn.svm import LinearSVC

from nearkin import compare, evaluate
from nearkin.report.schema import EvaluationSummary


def conforms(value, annotation):
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if is_typeddict(annotation):
        fields = get_type_hints(annotation)
        has_the_keys = annotation.__required_keys__ <= value.keys() <= fields.keys()
        return has_the_keys and all(conforms(item, fields[key]) for key, item in value.items())
    if origin in (Union, types.UnionType):
        return any(conforms(value, option) for option in arguments)
    if origin is Literal:
        return value in arguments
    if origin is list:
        return type(value) is list and all(conforms(item, arguments[0]) for item in value)
    if origin is dict:
        return all(conforms(key, arguments[0]) and conforms(item, arguments[1]) for key, item in value.items())
    return type(value) is annotation or (annotation is float and type(value) is int)


RUNS = {
    "campaign": lambda table: evaluate(table.sort("income"), "bought", cv=["kfold", "loo"], folds=3, cost=1, gain=4),
    "leaky amount": lambda table: evaluate(table.with_columns(tax=pl.col("income") / 5), "income", cv="5x2"),
    "uplift": lambda table: evaluate(
        table.with_columns(sent=pl.int_range(pl.len()) % 2), "bought", treatment="sent", folds=2, cost=1, gain=40
    ),
    "no probabilities": lambda table: compare({"svm": LinearSVC()}, table[["children"]], table["region"], folds=3),
}


@pytest.mark.parametrize("run", RUNS)
def test_the_json_has_the_declared_types(customers, run):
    assert conforms(RUNS[run](customers).to_dict(), EvaluationSummary)
