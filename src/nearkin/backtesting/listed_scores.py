"""Judging a list by the scores that it holds, which are what was promised."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from nearkin.backtesting.outcomes import is_contact_list
from nearkin.campaign.headings import heading, missing_columns
from nearkin.campaign.scores import Chance, Score
from nearkin.campaign.scoring import ScoredBatch, Scoring
from nearkin.runtime.types import FloatArray
from nearkin.tables.conventions import SettledConventions
from nearkin.tables.io.source import TableSource
from nearkin.tables.parse import read_as
from nearkin.tables.raw import RawBatch
from nearkin.tables.result_columns import OUT_OF_RANGE, RANK
from nearkin.tables.table import ColumnType


class ListedScores(Scoring):
    """Reads each row's score from the table."""

    @staticmethod
    def are_needed(source: TableSource, score: Score, has_date: bool) -> bool:
        """Whether the rows cannot be scored again: they lack columns, or are a list, which does not show its date."""
        is_output = heading(source, score.column) and (heading(source, RANK) or heading(source, OUT_OF_RANGE))
        lacks_date = not has_date and score.model.date_finder.date_matters and is_contact_list(source, score)
        return bool(is_output and (lacks_date or missing_columns(source, score.model)))

    def batches(self) -> Iterator[ScoredBatch]:
        settled = SettledConventions()
        for batch in self.source.map(iter):
            scores = read_scores(batch, self, settled)
            self.n_rows += len(scores)
            yield ScoredBatch(batch.frame, batch.first_row, pl.DataFrame({self.score.column: scores}))


def read_scores(batch: RawBatch, scoring: Scoring, settled: SettledConventions) -> FloatArray:
    score, source = scoring.score, scoring.source
    name = source.find_column(score.column)
    scores = read_as(batch, [ColumnType(name, "number")], source.options, settled).columns[name].values
    is_valid = (scores >= 0) & (scores <= 1) if isinstance(score, Chance) else np.isfinite(scores)
    if not is_valid.all():
        lacking = ", ".join(missing_columns(source, score.model))
        remedy = f"add the columns to score it from: {lacking}" if lacking else "delete the column to score afresh"
        raise batch.cell_error(name, int(is_valid.argmin()), f"is no score of this model's. Restore it, or {remedy}.")
    return scores
