"""The distance between a table's rows: its options, the encoder for each kind of column, and the fitted result.

The distance is Euclidean, between *coordinates* that are laid out in *blocks*: one for each column.
`distance_learning.py` chooses the columns and the blocks' weights. A last block is for the score model's output, but
only models saved in format 1 give it any weight.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nearkin.runtime import costs
from nearkin.runtime.memory import require_memory
from nearkin.runtime.threads import parallel_map, slices
from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.tables.table import Column, Table
from nearkin.tabular.encoders import (
    CategoryEncoder,
    Encoded,
    Encoder,
    FittedColumn,
    NumberEncoder,
    Scaling,
    TextEncoder,
    stack_bins,
)
from nearkin.tabular.encoders.postcode import fit_postcodes
from nearkin.tabular.sample import TrainingSample
from nearkin.tabular.score_model.model import ScoreModel

SCORE_NAME = "(score)"  # the name of the score's block, where it is listed among the columns
BYTES_PER_COORDINATE = 5  # a float32, and some room to work
CHUNK_CELLS = 1 << 18  # encoded at a time
MIN_CHUNK_ROWS = 2048


class DistanceOptions(NamedTuple):
    """The fields are parameters of `TableClassifier`, which describes them."""

    scaling: Scaling
    learn: bool
    score_coordinate: bool
    pca: int | None

    @property
    def supervised(self) -> bool:
        """Whether the distance may depend on the outcomes."""
        return self.learn or self.score_coordinate


class Points(NamedTuple):
    """Rows as the vote takes them."""

    coordinates: np.ndarray  # [row, dimension], in float32: among these, neighbours are searched for
    scores: np.ndarray | None  # [outcome, row], from the score model, where it adjusts the vote


def fit_encoder(column: Column, sample: TrainingSample, options: DistanceOptions) -> FittedColumn:
    """Fit the encoder that suits one of the sample's columns."""
    if column.type.kind in ("number", "date"):
        return NumberEncoder.fit(column, options.scaling)
    if column.type.kind == "text":
        return TextEncoder.fit(column, sample, options.supervised)
    if column.type.style.postcode:
        return fit_postcodes(column, sample, options.supervised)
    return CategoryEncoder.fit(column, sample, options.supervised)


@dataclass(frozen=True)
class LearnedDistance:
    """Turns rows into coordinates and scores: encode each column, weigh each block, and apply any projection.

    `weights`, `widths` and `shares` have an entry for each encoder and a last one for the score, even if it is unused.
    """

    encoders: list[Encoder]
    weights: FloatArray  # 0 for a column that only the score model uses
    widths: IntArray  # the number of dimensions, before any projection; 0 where the weight is 0
    shares: FloatArray  # of the variance of the coordinates
    score_model: ScoreModel | None = None
    projection: np.ndarray | None = None  # [component, weighted dimension], from PCA
    informative: BoolArray | None = None  # for each encoder, whether held-out rows showed that it helps, if any did

    @property
    def names(self) -> list[str]:
        """The name of each block."""
        return [*(encoder.name for encoder in self.encoders), SCORE_NAME]

    def locate(self, table: Table, n_jobs: int | None) -> Points:
        """Where the score is a coordinate, it does not adjust the vote too."""
        models = [] if self.score_model is None or self.widths[-1] else [self.score_model]
        coordinates, scores = self.locate_with(table, models, n_jobs)
        return Points(coordinates, scores[0] if models else None)

    def locate_with(self, table: Table, models: list[ScoreModel], n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The coordinates, and the scores of each of these models, as [model, outcome, row]."""
        n_dimensions = int(self.widths.sum()) if self.projection is None else len(self.projection)
        n_outcomes = models[0].tables.shape[1] if models else 0
        n_bytes = BYTES_PER_COORDINATE * table.n_rows * (n_dimensions + len(models) * n_outcomes)
        require_memory(n_bytes, "The model", "Train on a sample of the rows, or drop columns.")
        coordinates = np.empty((table.n_rows, n_dimensions), np.float32)
        scores = np.empty((len(models), n_outcomes, table.n_rows), np.float32)

        def fill(rows: slice) -> None:
            columns = self.encode(table.span(rows))
            coordinates[rows] = self.project(self.weigh(columns))
            bins = stack_bins(columns) if models else np.empty(0)
            for model, model_scores in zip(models, scores, strict=True):
                model_scores[:, rows] = model.scores(bins)

        chunk_rows = max(MIN_CHUNK_ROWS, CHUNK_CELLS // len(self.encoders))
        parallel_map(fill, slices(table.n_rows, chunk_rows), n_jobs)
        return coordinates, scores

    def encode(self, table: Table) -> list[Encoded]:
        return [encoder.encode(table.columns[encoder.name]) for encoder in self.encoders]

    def weighted_coordinates(self, table: Table) -> np.ndarray:
        """The coordinates before any projection, in which each dimension still belongs to one block."""
        return self.weigh(self.encode(table))

    def weigh(self, columns: list[Encoded]) -> np.ndarray:
        """Weighted coordinates, from the encoded columns."""
        blocks = [column.coordinates for column in columns]
        if self.score_model is not None and self.widths[-1]:
            blocks.append(self.score_model.scores(stack_bins(columns)).T)
        weighted = np.empty((len(blocks[0]), self.widths.sum()), np.float32)
        for block, weight, width, end in zip(blocks, self.weights, self.widths, self.widths.cumsum(), strict=False):
            if width:
                np.multiply(block, np.float32(weight), out=weighted[:, end - width : end], casting="same_kind")
        return weighted

    def project(self, weighted: np.ndarray) -> np.ndarray:
        """The final coordinates, from weighted ones."""
        if self.projection is None:
            return weighted
        # einsum adds in one order whatever the batch, so that equal rows stay equal.
        return np.einsum("ij,kj->ik", weighted, self.projection)

    def sum_by_block(self, values: np.ndarray) -> FloatArray:
        """[..., block], from `values[..., weighted dimension]`."""
        block_of_dimension = np.arange(len(self.widths)).repeat(self.widths)
        return values @ sparse.csr_array(sparse.identity(len(self.widths)))[block_of_dimension]


def spread(coordinates: np.ndarray) -> float:
    """The root mean square distance of the rows from their mean."""
    n_rows, width = coordinates.shape
    mean = np.einsum("rc->c", coordinates, dtype=np.float64) / n_rows
    gaps = (coordinates[rows] - mean for rows in slices(n_rows, 1 + costs.CACHED_VALUES // (width + 1)))
    return math.sqrt(sum(np.einsum("rc,rc->", part, part) for part in gaps) / n_rows)
