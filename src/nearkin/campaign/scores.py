"""All that differs between kinds of model in a list: its result columns, the one it is ranked by, and its promise."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, TypeAlias

import numpy as np
import polars as pl

from nearkin.campaign.economics import NO_CONTROL_GROUP, WITH_CONTROL_GROUP
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.text import format_number
from nearkin.runtime.types import FloatArray
from nearkin.tables.result_columns import CONTROL, RANK
from nearkin.tables.table import Table
from nearkin.tabular.explain.explainer import Explainer
from nearkin.tabular.model import TableModel
from nearkin.tabular.positive import find_class, list_classes, require_clear_positive
from nearkin.tabular.target import class_amounts, with_positive
from nearkin.tabular.uplift.target import UpliftTarget
from nearkin.tabular.vote import Prediction
from nearkin.voting.targets import BinaryTarget, ClassTarget, Label

Reasons: TypeAlias = Callable[[Table, FloatArray], pl.Series]  # from rows and their `values_to_explain`


@dataclass(frozen=True)
class Score:
    """How one model's predictions become columns and words. Each kind of model has a subclass."""

    model: TableModel
    column: ClassVar[str] = "prediction"  # of `results`: what a list is ranked by, and what its promise adds up

    def results(self, prediction: Prediction) -> list[pl.Series]:
        labels = self.model.labels(prediction)
        return [pl.Series("prediction", labels.tolist() if labels.dtype.kind == "O" else labels)]

    def values_to_explain(self, prediction: Prediction) -> FloatArray:
        """`Prediction.values`, or a stand-in whose largest in each row is the class to give reasons for."""
        return prediction.values

    def reason_finder(self) -> Reasons:
        """It studies the training rows, so keep it for all of a table's batches."""
        return Explainer(self.model).reasons

    def meaning(self) -> str | None:
        """A sentence on what the score is, if the column's name does not say."""
        return None

    def promise(self, total: float) -> str | None:
        """What contacts whose scores add up to `total` will bring, to follow "Expect". None promises nothing."""
        return None

    def caveats(self, contacts: pl.DataFrame) -> list[str]:
        """Sentences that must go with the promise."""
        return []


class Amount(Score):
    """A predicted number."""

    def results(self, prediction: Prediction) -> list[pl.Series]:
        results = super().results(prediction)
        if prediction.size is not None:
            results += [pl.Series("probability", prediction.chance), pl.Series("size", prediction.size)]
        return results

    def promise(self, total: float) -> str:
        return f"a total {self.model.target.name} of {format_number(total)}"

    def caveats(self, contacts: pl.DataFrame) -> list[str]:
        amounts, weights = self._training_amounts(), self.model.training.sample_weight
        rate, mean = np.average(amounts != 0, weights=weights), np.average(amounts, weights=weights)
        assumption = _assumption(rate, f" and a mean {self.model.target.name} of {format_number(mean)}")
        return [assumption, _would_buy_anyway(contacts)]

    def _training_amounts(self) -> FloatArray:
        return self.model.target.values.astype(np.float64)


class LikeliestClass(Score):
    """One of many classes, none of which is preferred. It cannot rank a list."""

    def results(self, prediction: Prediction) -> list[pl.Series]:
        return [*super().results(prediction), _chance_of_likeliest(prediction)]

    def meaning(self) -> str:
        return f"The probability is that of each row's predicted class. For one class's, give {option('positive')}."


@dataclass(frozen=True)
class ExpectedAmount(Amount):
    """From classes that are amounts, such as gifts of 0, 10, 25 and 50."""

    amounts: FloatArray  # of each class
    column: ClassVar[str] = "expected_amount"

    def results(self, prediction: Prediction) -> list[pl.Series]:
        expected = pl.Series(self.column, (prediction.values * self.amounts).sum(axis=1))
        return [*super().results(prediction), _chance_of_likeliest(prediction), expected]

    def values_to_explain(self, prediction: Prediction) -> FloatArray:
        return prediction.values * self.amounts

    def meaning(self) -> str:
        return f"The classes are amounts, so {self.column} is their mean, each weighted by its probability."

    def _training_amounts(self) -> FloatArray:
        return self.amounts[self.model.target.values.astype(np.int64)]


@dataclass(frozen=True)
class Chance(Score):
    """The probability of the positive class."""

    positive: int  # its position among the classes
    label: Label
    column: ClassVar[str] = "probability"

    def results(self, prediction: Prediction) -> list[pl.Series]:
        return [*super().results(prediction), pl.Series(self.column, prediction.values[:, self.positive])]

    def values_to_explain(self, prediction: Prediction) -> FloatArray:
        return prediction.values + 2 * (np.arange(prediction.values.shape[1]) == self.positive)

    def meaning(self) -> str:
        return f"The probability is that of {self.label!r}."

    def promise(self, total: float) -> str:
        return f"{total:,.0f} responses"

    def caveats(self, contacts: pl.DataFrame) -> list[str]:
        caveats = [_assumption(self.model.prior[self.positive]), _would_buy_anyway(contacts)]
        if n_others := (contacts["prediction"] != self.label).sum():
            caveats.append(
                f"For {n_others:,} of the contacts the prediction is not {self.label!r}, since it names the likeliest "
                "outcome. They are rightly on the list, which goes by probability."
            )
        return caveats


@dataclass(frozen=True)
class Uplift(Score):
    """The change that contact makes, so its break-even and its profit are incremental."""

    target: UpliftTarget
    column: ClassVar[str] = "uplift"

    def results(self, prediction: Prediction) -> list[pl.Series]:
        return [pl.Series(self.column, prediction.values[:, 0])]

    def meaning(self) -> str:
        outcomes = self.target.outcomes
        if isinstance(outcomes, BinaryTarget):
            return f"The uplift is what contact adds to the chance that {outcomes.name} is {outcomes.positive_label!r}."
        return f"The uplift is what contact adds to {outcomes.name}."

    def promise(self, total: float) -> str:
        if self.model.predicts_amounts:
            return f"an extra {self.target.name} of {format_number(total)}"
        return f"{total:,.0f} extra responses"

    def caveats(self, contacts: pl.DataFrame) -> list[str]:
        caveats = ["That is incremental: it leaves out what these customers would do without contact."]
        treated, controls = self.target.group_means(self.model.training.sample_weight)
        if treated is not None and controls is not None:
            if self.model.predicts_amounts:
                measure, rates = f"mean {self.target.name}", [format_number(treated), format_number(controls)]
            else:
                measure, rates = "response rate", [f"{100 * treated:.3g}%", f"{100 * controls:.3g}%"]
            caveats.append(
                f"It assumes a {measure} of {rates[0]} with contact and {rates[1]} without, "
                "among customers like those it was trained on."
            )
        if n_put_off := (contacts[self.column] < 0).sum():
            caveats.append(
                f"For {n_put_off:,} of the contacts the uplift is below 0, so contact may put them off. "
                f"{option('cost')} with {option('gain')} ends the list before them."
            )
        return caveats


def _uplift_score(model: TableModel, target: UpliftTarget, named: Label | None, ranks: bool) -> Uplift:
    outcomes = target.outcomes
    wanted = with_positive(outcomes, named)
    if isinstance(outcomes, BinaryTarget) and isinstance(wanted, BinaryTarget):
        if named is not None and wanted.positive != outcomes.positive:
            raise InputError(
                f"This model learned how contact raises the chance of {outcomes.positive_label!r}. For that of "
                f"{wanted.positive_label!r}, train it again with {option('positive', str(wanted.positive_label))}."
            )
        if ranks:
            require_clear_positive(outcomes, named, model.training.weights)
    return Uplift(model, target)


def choose_score(model: TableModel, positive: Label | None, trained_positive: Label | None, ranks: bool) -> Score:
    """The score that suits a model. `positive` overrides the one named in training. One that `ranks` must be sure."""
    named = trained_positive if positive is None else positive
    if isinstance(model.target, UpliftTarget):
        return _uplift_score(model, model.target, named, ranks)
    if positive is not None:
        model = replace(model, training=replace(model.training, target=with_positive(model.target, positive)))
    target = model.target
    if not isinstance(target, ClassTarget):
        return Amount(model)
    if isinstance(target, BinaryTarget):
        if ranks:
            require_clear_positive(target, named, model.training.weights)
        return Chance(model, target.positive, target.positive_label)
    if named is not None:
        position = find_class(target, named)
        return Chance(model, position, target.classes.tolist()[position])
    if (amounts := class_amounts(target)) is not None:
        return ExpectedAmount(model, amounts)
    if ranks:
        raise InputError(
            f"Which class of {target.name!r} should the list be ranked by? Its classes are {list_classes(target)}. "
            f"Name one with {option('positive', 'VALUE')}. If they are amounts, train a regression instead."
        )
    return LikeliestClass(model)


def _chance_of_likeliest(prediction: Prediction) -> pl.Series:
    return pl.Series("probability", prediction.values.max(axis=1))


def _would_buy_anyway(contacts: pl.DataFrame) -> str:
    """A list's own `control` follows its `rank`. One before that came with the table."""
    has_controls = CONTROL in contacts.columns[contacts.get_column_index(RANK) :]
    return WITH_CONTROL_GROUP if has_controls else NO_CONTROL_GROUP


def _assumption(rate: float, more: str = "") -> str:
    return (
        f"This assumes a response rate of {100 * rate:.3g}%{more} among customers like those it was trained on. "
        f"If the true rate is another, train with {option('base_rate')}."
    )
