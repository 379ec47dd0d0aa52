"""Whether a table's rows are those that the model was trained on, which would flatter it."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import bdtrc

from nearkin.backtesting.outcomes import trained_numbers
from nearkin.campaign.headings import heading
from nearkin.campaign.scores import Score
from nearkin.runtime.types import FloatArray
from nearkin.tables.bad_cells import BadCells
from nearkin.tables.conventions import SettledConventions
from nearkin.tables.hashing import float_words, row_hashes, splitmix64
from nearkin.tables.ids import id_keys
from nearkin.tables.io.source import TableSource
from nearkin.tables.parse import read_as
from nearkin.tables.raw import RawBatch
from nearkin.tables.table import Table
from nearkin.tabular.rescoring import with_inputs_restored

FALSE_ALARM_RATE = 1e-4
MIN_AGREEMENT = 0.9  # of the responders who are in both. With less, they are the same customers in another campaign
DAY_DECIMALS = 3  # a stored date is an age, and so has rounding errors


class TrainingRows:
    """Recognises training rows by the columns in use, and by their ID if the table has it too."""

    def __init__(self, score: Score, source: TableSource) -> None:
        self._score, self._options, self._settled = score, source.options, SettledConventions()
        rows = score.model.rows
        # Postcodes are stored as their areas.
        self._types = [
            column
            for column in score.model.required_columns
            if column.name in rows.columns and not column.style.postcode
        ]
        self._id_column = heading(source, rows.identifiers[0].type.name) if rows.identifiers else None
        self._trained = self._hashes(rows, rows.identifiers[0].series() if self._id_column else None)

    def hashes(self, batch: RawBatch) -> np.ndarray:
        batch = with_inputs_restored(batch, self._score.model)
        table = read_as(batch, self._types, self._options, self._settled, BadCells())
        return self._hashes(table, batch.column(self._id_column) if self._id_column else None)

    def count(self, hashes: np.ndarray, outcomes: FloatArray) -> int:
        """How many of these rows are training rows, outcome and all. 0 if chance could explain so many."""
        trained = splitmix64(self._trained) + float_words(trained_numbers(self._score))
        is_same = np.isin(splitmix64(hashes) + float_words(outcomes), trained)
        responders_agree = is_same[np.isin(hashes, self._trained) & (outcomes != 0)]
        if responders_agree.sum() < MIN_AGREEMENT * len(responders_agree):
            return 0
        # A new row has a twin among the training rows about as often as one of those has.
        counts = np.unique(trained, return_counts=True)[1]
        twin_rate = (counts[counts > 1].sum() + 1) / (len(trained) + 1)
        n_same = int(is_same.sum())
        return n_same if bdtrc(n_same - 1, len(hashes), twin_rate) < FALSE_ALARM_RATE else 0

    def _hashes(self, table: Table, ids: pl.Series | None) -> np.ndarray:
        columns = {column.name: table.columns[column.name] for column in self._types}
        for name, column in columns.items():
            if column.type.kind == "date":
                columns[name] = replace(column, values=column.days.round(DAY_DECIMALS))
        hashes = row_hashes(Table(columns, table.n_rows))
        return hashes if ids is None else hashes + id_keys(ids).hash().to_numpy()
