"""Scoring prospects by a `LookalikeModel`: their resemblance to the buyers, and the reasons for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import polars as pl
from scipy.special import logit

from nearkin.campaign.lookalike.model import BUYER, LookalikeModel
from nearkin.campaign.scores import Reasons, Score
from nearkin.campaign.scoring import ScoredBatch, Scoring, ScoringOptions
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.io.source import TableSource
from nearkin.tables.result_columns import OUT_OF_RANGE
from nearkin.tables.table import Table
from nearkin.tabular.explain.effects import EffectFinder
from nearkin.tabular.explain.reasons import ReasonFinder
from nearkin.tabular.model import TableModel
from nearkin.tabular.vote import Prediction

MIN_PROBABILITY = 1e-6  # keeps a logit finite
POINTS = r"(\(\+[\d.e-]+?)(?:\.0)? points?\)"  # a reason's size, in hundredths


@dataclass(frozen=True)
class Resemblance(Score):
    """How many times as common such a row is among the buyers as among the prospects."""

    model: LookalikeModel
    column: ClassVar[str] = "resemblance"

    def results(self, prediction: Prediction) -> list[pl.Series]:
        as_buyer, as_prospect = prediction.values.T[[BUYER, 1 - BUYER]]
        return [pl.Series(self.column, as_buyer / as_prospect.clip(np.finfo(np.float64).eps))]

    def reason_finder(self) -> Reasons:
        """A row's reasons come from the model that scored it, as in "age is 61 (+80%)"."""
        finders = [ReasonFinder(_RelativeEffects(model)) for model in _citing_alike(self.model.halves)]

        def reasons(table: Table, values: FloatArray) -> pl.Series:
            texts = np.empty(table.n_rows, object)
            for half, rows, part in self.model.shared_out(table):
                texts[rows] = finders[half].reasons(part, values[rows]).to_numpy()
            return pl.Series("reasons", texts.tolist(), pl.String).str.replace_all(POINTS, "$1%)")

        return reasons

    def meaning(self) -> str:
        return "A resemblance of 2 means that such people are twice as common among the buyers as among the prospects."

    def caveats(self, contacts: pl.DataFrame) -> list[str]:
        return ["Buyers alone cannot tell how many will respond, so no number is promised."]


def _citing_alike(models: Sequence[TableModel]) -> Iterator[TableModel]:
    """Each may cite a column that any of them found to help, or else like rows would get unlike reasons."""
    cited = {
        encoder.name
        for distance in (model.distance for model in models)
        for position, encoder in enumerate(distance.encoders)
        if distance.informative is None or distance.informative[position]
    }
    for model in models:
        informative = np.array([encoder.name in cited for encoder in model.distance.encoders])
        yield replace(model, distance=replace(model.distance, informative=informative))


class _RelativeEffects(EffectFinder):
    """The share by which each column raises the odds of being a buyer, and so the resemblance.

    Effects on the probability would depend on how many prospects were sampled.
    """

    def of(self, table: Table, reported: IntArray) -> dict[str, FloatArray]:
        by_column, typical, total = self.on_vote.of(table, reported)
        typical, total = np.clip([typical, total], MIN_PROBABILITY, 1 - MIN_PROBABILITY)
        slope = 1 / (typical * (1 - typical))  # of the logit, on the way from the one to the other
        np.divide(logit(total) - logit(typical), total - typical, slope, where=~np.isclose(total, typical))
        return {name: np.expm1(effect * slope) for name, effect in by_column.items()}


class LookalikeScoring(Scoring):
    """The rows to score are those that were sampled, so none is out of range and nothing has drifted."""

    def __init__(self, model: LookalikeModel, source: TableSource, options: ScoringOptions) -> None:
        options = replace(options, refuse_lost_columns=False, note_drift=False)
        super().__init__(Resemblance(model), source, options)

    def batches(self) -> Iterator[ScoredBatch]:
        return (batch._replace(results=batch.results.drop(OUT_OF_RANGE)) for batch in super().batches())
