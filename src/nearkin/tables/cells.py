"""A column as its distinct cells, so that slow work on text is done once for each."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.tables.ids import as_text
from nearkin.tables.spelling import BLANKS, blanks_to_null, trim


class DistinctCells(NamedTuple):
    """Each distinct cell as text, and which of them each row holds."""

    text: pl.Series  # without stray spaces
    codes: np.ndarray  # for each row, the index of its cell in `text`

    @classmethod
    def of(cls, series: pl.Series) -> Self:
        """The cells of a column of any type. Those that may stand for blanks are still there."""
        series = (series.dt.to_string("iso") if series.dtype == pl.Duration else as_text(series)).fill_null("")
        distinct = series.unique()
        return cls(trim(distinct), series.cast(pl.Enum(distinct)).to_physical().to_numpy())

    def with_nulls(self, blanks: Sequence[str] = BLANKS, kept: Sequence[str] = ()) -> Self:
        """With null for each cell that is one of the `blanks` in any case, unless it is exactly one of the `kept`."""
        return self._replace(text=blanks_to_null(self.text, blanks, kept))

    def first_row(self, is_chosen: pl.Series) -> int:
        """The first row that holds one of the chosen distinct cells."""
        return int(is_chosen.to_numpy()[self.codes].argmax())

    def count_rows(self, is_chosen: pl.Series) -> int:
        """How many rows hold one of the chosen distinct cells."""
        return int(is_chosen.fill_null(False).to_numpy()[self.codes].sum())

    def has_commas(self) -> bool:
        return self.text.str.contains(",", literal=True).any()
