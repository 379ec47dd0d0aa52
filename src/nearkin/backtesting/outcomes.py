"""Reading what really happened: each row's outcome in the model's terms, and who was kept back as a control."""

import numpy as np
import polars as pl

from nearkin.campaign.headings import heading, unknown_headings
from nearkin.campaign.scores import Chance, ExpectedAmount, Score
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.types import BoolArray, FloatArray
from nearkin.tables.categories import match_keys
from nearkin.tables.flags import DIGIT_OF_WORD
from nearkin.tables.ids import as_text
from nearkin.tables.io.source import TableSource
from nearkin.tables.parse import ColumnParser
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tables.result_columns import CONTROL, RANK, holds_ranks, result_columns
from nearkin.tables.spelling import name_key, tidy, value_keys
from nearkin.tables.table import ColumnType
from nearkin.tabular.blank_targets import BlankTarget, settle_blanks
from nearkin.tabular.model import TableModel
from nearkin.tabular.positive import affirmative_class, list_classes, says_no
from nearkin.tabular.uplift.target import UpliftTarget
from nearkin.tabular.uplift.treatment import CONTROL_WORDS, Treatment, read_treatment
from nearkin.voting.targets import BinaryTarget, ClassTarget, Label, Target


def trained_outcomes(model: TableModel) -> Target:
    """What the training rows really did."""
    return model.target.outcomes if isinstance(model.target, UpliftTarget) else model.target


def positive_label(score: Score) -> Label | None:
    """The class that counts as a response. None for an amount."""
    if isinstance(score, Chance):
        return score.label
    outcomes = trained_outcomes(score.model)
    return outcomes.positive_label if isinstance(outcomes, BinaryTarget) else None


def trained_numbers(score: Score) -> FloatArray:
    """The training rows' outcomes, as `read_outcomes` would give them."""
    outcomes = trained_outcomes(score.model)
    if not isinstance(outcomes, ClassTarget):
        return outcomes.values.astype(np.float64)
    of_class = score.amounts if isinstance(score, ExpectedAmount) else outcomes.classes == positive_label(score)
    return of_class[outcomes.values].astype(np.float64)


def is_contact_list(source: TableSource, score: Score) -> bool:
    """Whether the table has the `rank` that `predict` gives a list, and not one that the customers always had."""
    if (rank := heading(source, RANK)) is None:
        return False
    if name_key(rank) in map(name_key, score.model.column_types):
        return rank in result_columns(source.head.frame)
    return heading(source, score.column) is not None or holds_ranks(source.head.column(rank))


def outcome_column(source: TableSource, model: TableModel, target: str | None) -> str:
    trained_name = trained_outcomes(model).name
    name = heading(source, trained_name) if target is None else source.find_column(target)
    if name is None:
        others = ", ".join(unknown_headings(source, model))
        hint = f" The columns that the model does not know are: {others}." if others else ""
        raise InputError(
            f"The table has no column {trained_name!r} with the real outcomes. Add it, or name the column that holds "
            f"them with {option('target', 'COL')}.{hint}"
        )
    if name_key(name) in {name_key(column.name) for column in model.required_columns}:
        raise InputError(f"The model scores from column {name!r}, so that cannot be the outcome too.")
    return name


def treatment_column(source: TableSource, score: Score, treatment: str | None, control: Label | None) -> str | None:
    """The column that says who was contacted: the one named, else a list's own, else that of an uplift model."""
    target = score.model.target
    trained = heading(source, target.treatment) if isinstance(target, UpliftTarget) else None
    listed = heading(source, CONTROL)
    if listed is not None and name_key(listed) in map(name_key, score.model.column_types):
        listed = listed if is_contact_list(source, score) else None
    name = (listed or trained) if treatment is None else source.find_column(treatment)
    if name is None and control is not None:
        raise InputError(f"{option('control')} needs {option('treatment')}: the column that says who was contacted.")
    if name is None and isinstance(target, UpliftTarget):
        raise InputError(
            "An uplift model can be tested only against a control group, and the table shows none. "
            f"Name the column that says who was contacted with {option('treatment', 'COL')}, "
            f"and its value for those who were not with {option('control', 'VALUE')}."
        )
    return name


def read_control_group(
    batch: RawBatch, name: str, options: ReadOptions, model: TableModel, control: Label | None, is_known: BoolArray
) -> Treatment:
    """A row needs a group only if its outcome `is_known`. Any other without one counts as a contact."""
    target = model.target
    if control is None and isinstance(target, UpliftTarget) and name_key(name) == name_key(target.treatment):
        control = target.control
    rows = np.flatnonzero(is_known | tidy(as_text(batch.column(name))).is_not_null().to_numpy())
    treatment = read_treatment(batch, name, options, rows, control)
    treated = np.ones(len(is_known), bool)
    treated[rows] = treatment.treated
    return treatment._replace(treated=treated)


def flags_controls(cells: pl.Series) -> bool:
    """Whether a column named "control" marks any row as one."""
    keys = value_keys(tidy(as_text(cells.unique()))).drop_nulls().to_list()
    return any(DIGIT_OF_WORD.get(key) == "1" or key in CONTROL_WORDS for key in keys)


def read_outcomes(
    batch: RawBatch,
    name: str,
    options: ReadOptions,
    score: Score,
    blank_target: BlankTarget | None,
    treatment: str | None,
) -> FloatArray:
    """Each row's amount, or 1 for a response and 0 for none. NaN where it is not known."""
    target, positive = trained_outcomes(score.model), positive_label(score)
    if blank_target is None:  # it asks, if the blanks may stand for those who did not respond
        settle_blanks(batch, name, options, "regression" if positive is None else "classification", None, treatment)
    if positive is None:
        outcomes = ColumnParser(batch, options).read(ColumnType(name, "number")).values
    else:
        assert isinstance(target, ClassTarget)
        outcomes = _read_responses(batch, name, options, target, positive)
    if blank_target == "zero":
        return np.where(np.isnan(outcomes), float(positive is not None and _is_the_no(target, positive)), outcomes)
    if np.isnan(outcomes).all():
        raise InputError(f"The outcome {name!r} is blank in every row. Fill in what each customer did.")
    return outcomes


def _is_the_no(target: Target, label: Label) -> bool:
    labels = target.classes.tolist() if isinstance(target, ClassTarget) else []
    affirmative = affirmative_class(labels) if len(labels) == 2 else None
    return says_no(label) if affirmative is None else label != labels[affirmative]


def _read_responses(
    batch: RawBatch, name: str, options: ReadOptions, target: ClassTarget, positive: Label
) -> FloatArray:
    column = ColumnParser(batch, options).read(ColumnType(name, "category"))
    labels = target.classes.tolist()
    class_keys = value_keys(tidy(pl.Series([str(label) for label in labels]))).fill_null("")
    known = class_keys.unique().sort()
    positions = match_keys(column.distinct_keys, known)
    is_positive = (positions == known.index_of(class_keys[labels.index(positive)])).cast(pl.Float64)
    if len(labels) == 2 and affirmative_class(labels) is not None:  # so yes and no will do for "bought" or "lapsed"
        says_yes = column.distinct_keys.replace_strict(DIGIT_OF_WORD, default=None, return_dtype=pl.String) == "1"
        is_positive = is_positive.fill_null((says_yes != _is_the_no(target, positive)).cast(pl.Float64))
    if set(labels) == {positive, f"not {positive}"} and is_positive.min() == 1:
        is_positive = is_positive.fill_null(0)  # training set one class against all the others
    outcomes = np.append(is_positive.to_numpy(), np.nan)[column.values]
    is_unknown = np.isnan(outcomes) & ~column.missing
    if is_unknown.any():
        problem = f"is none of the model's outcomes, which are {list_classes(target)}. Correct it, or empty it."
        raise batch.cell_error(name, int(is_unknown.argmax()), problem)
    return outcomes
