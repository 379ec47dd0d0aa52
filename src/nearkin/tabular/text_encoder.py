"""Free text: TF-IDF with supervised term weights, reduced to a few dimensions and scaled to length 1.

Between such rows, Euclidean distance ranks as cosine does. An empty text gets a dimension of its own, since at the
origin it would be near everything.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from nearkin.runtime.errors import require_equal
from nearkin.tables.table import Column
from nearkin.tabular.encoders import Encoded, Ranks, coded_effects
from nearkin.tabular.sample import TrainingSample

MOST_TERMS = 30_000
DIMENSIONS = 64
WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]|\w\w+"


def _words(column: Column) -> tuple[pl.DataFrame, np.ndarray]:
    """Each word of each distinct text in use, and which text each row has."""
    used, text_of_row = np.unique(column.values, return_inverse=True)
    texts = Column(column.type, used, column.labels).series().fill_null("")
    words = pl.DataFrame({"word": texts.str.to_lowercase().str.extract_all(WORD)}).with_row_index("text")
    return words.filter(pl.col("word").list.len() > 0).explode("word"), text_of_row


def _counts(words: pl.DataFrame, text_of_row: np.ndarray, terms: pl.Series) -> Any:
    known = words.with_columns(pl.col("word").cast(pl.Enum(terms), strict=False).to_physical()).drop_nulls()
    places = known["text"].to_numpy(), known["word"].to_numpy()
    return sparse.csr_array((np.ones(len(known)), places), shape=(text_of_row.max() + 1, len(terms)))[text_of_row]


def _tf_idf(counts: Any, idf: np.ndarray) -> Any:
    from sklearn.preprocessing import normalize

    weighted = sparse.csr_array(
        ((1 + np.log(counts.data)) * idf[counts.indices], counts.indices, counts.indptr), counts.shape
    )
    return normalize(weighted)


@dataclass(frozen=True)
class TextEncoder:
    name: str
    terms: pl.Series
    idf: np.ndarray
    weights: np.ndarray  # supervised, for each term
    projection: np.ndarray  # [term, dimension], the weights included
    coefficients: np.ndarray  # [term, outcome]: what the text predicts on its own
    effect_ranks: list[Ranks]

    def __post_init__(self) -> None:
        by_term: tuple = self.terms, self.idf, self.weights, self.projection, self.coefficients
        require_equal("a text's code", *map(len, by_term))

    @classmethod
    def fit(cls, column: Column, lesson: TrainingSample, learn: bool) -> tuple["TextEncoder", Encoded]:
        """The code, and the lesson's rows coded without knowledge of their own outcomes."""
        from sklearn.linear_model import Ridge
        from sklearn.utils.extmath import randomized_svd

        words, text_of_row = _words(column)
        spread = words.unique().group_by("word").len().sort("len", "word", descending=[True, False])
        terms = spread.filter(pl.col("len") >= min(2, spread["len"].max() or 0))["word"].head(MOST_TERMS)
        terms = terms if len(terms) else pl.Series([""])
        counts = _counts(words, text_of_row, terms)
        idf = 1 + np.log((1 + len(text_of_row)) / (1 + np.bincount(counts.indices, minlength=len(terms))))
        rows = _tf_idf(counts, idf)

        outcomes = lesson.outcomes if learn else lesson.outcomes[:, :0]
        held_out, coefficients = np.zeros(outcomes.shape), np.zeros((len(terms), outcomes.shape[1]))
        for train, test in lesson.splits() if learn else ():
            own = (
                Ridge(alpha=0.5, solver="lsqr", tol=1e-3)
                .fit(rows[train], outcomes[train])
                .coef_.reshape(-1, len(terms))
                .T
            )
            held_out[test] = (rows[test] @ own) - (rows[train].mean(axis=0) @ own)
            coefficients += own / len(lesson.splits())
        weights = np.sqrt(np.linalg.norm(coefficients, axis=1)) if learn else np.ones(len(terms))
        axes = randomized_svd(rows * weights, min(DIMENSIONS, *rows.shape), n_iter=3, random_state=lesson.seed)[2]
        held_out += rows.mean(axis=0) @ coefficients
        projection = (axes * weights).T.astype(np.float32, order="C")
        code = cls(column.type.name, terms, idf, weights, projection, coefficients, list(map(Ranks.fit, held_out.T)))
        return code, code._coded(rows, held_out)

    def tf_idf(self, column: Column) -> Any:
        return _tf_idf(_counts(*_words(column), self.terms), self.idf)

    def code(self, column: Column) -> Encoded:
        rows = self.tf_idf(column)
        return self._coded(rows, rows @ self.coefficients)

    def _coded(self, rows: Any, effects: np.ndarray) -> Encoded:
        reduced = rows @ self.projection
        lengths = np.linalg.norm(reduced, axis=1, keepdims=True)
        empty = lengths < 1e-12
        return coded_effects(
            self.effect_ranks, effects, np.hstack([reduced / np.where(empty, np.inf, lengths), empty]), []
        )
