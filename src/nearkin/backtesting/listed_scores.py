"""Judging a list by the scores that it holds, where it lacks the columns to score it again."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from nearkin.campaign.headings import heading, missing_columns
from nearkin.campaign.scores import Chance, Score
from nearkin.campaign.scoring import ScoredBatch, Scoring
from nearkin.tables.conventions import SettledConventions
from nearkin.tables.io.source import TableSource
from nearkin.tables.parse import read_as
from nearkin.tables.result_columns import OUT_OF_RANGE, RANK
from nearkin.tables.table import ColumnType


class ListedScores(Scoring):
    """Reads each row's score from the table."""

    @staticmethod
    def are_needed(source: TableSource, score: Score) -> bool:
        is_output = heading(source, score.column) and (heading(source, RANK) or heading(source, OUT_OF_RANGE))
        return bool(is_output and missing_columns(source, score.model))

    def batches(self) -> Iterator[ScoredBatch]:
        name, settled = self.source.find_column(self.score.column), SettledConventions()
        for batch in self.source.map(iter):
            scores = read_as(batch, [ColumnType(name, "number")], self.source.options, settled).columns[name].values
            is_valid = (scores >= 0) & (scores <= 1) if isinstance(self.score, Chance) else np.isfinite(scores)
            if not is_valid.all():
                lacking = ", ".join(missing_columns(self.source, self.score.model))
                problem = f"is no score of this model's. Restore it, or add the columns to score it from: {lacking}."
                raise batch.cell_error(name, int(is_valid.argmin()), problem)
            self.n_rows += len(scores)
            yield ScoredBatch(batch.frame, batch.first_row, pl.DataFrame({self.score.column: scores}))
