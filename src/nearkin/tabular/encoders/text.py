"""Free text: TF-IDF with supervised term weights, reduced by a truncated SVD and scaled to length 1.

Between such rows, Euclidean distance ranks as cosine does. An empty text gets a dimension of its own, since at the
origin it would be near everything. The score model sees only what a ridge regression predicts from the text.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from nearkin.runtime.errors import require_equal
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.table import Column
from nearkin.tabular.encoders.base import Encoded, FittedColumn
from nearkin.tabular.encoders.ranks import Ranks, fit_ranks_by_outcome, rank_by_outcome
from nearkin.tabular.sample import TrainingSample

WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]|\w\w+"  # scripts written without spaces count by the character
WORDS = pl.col("text").str.to_lowercase().str.extract_all(WORD).alias("word")
MAX_FEW_TEXTS = 100
MAX_TERMS = 30_000
MAX_DIMENSIONS = 64
RIDGE_PENALTY = 0.5


@dataclass(frozen=True)
class TextEncoder:
    """A vocabulary, and arrays with an entry for each of its terms."""

    name: str
    terms: pl.Series
    idf: FloatArray
    term_weights: FloatArray  # larger for terms that predict the outcomes
    projection: np.ndarray  # [term, dimension], the weights included
    coefficients: FloatArray  # [term, outcome], of the ridge regression; with no outcomes if unsupervised
    prediction_ranks: list[Ranks]  # for each of those outcomes

    def __post_init__(self) -> None:
        arrays = self.idf, self.term_weights, self.projection, self.coefficients
        require_equal("a text's encoder", len(self.terms), *map(len, arrays))

    @classmethod
    def fit(cls, column: Column, sample: TrainingSample, supervised: bool) -> FittedColumn:
        """`column` holds the sample's rows. Unless `supervised`, all terms weigh the same."""
        words = _split_into_words(column)
        terms = _vocabulary(words)
        counts = _term_counts(words, terms)
        n_rows = len(column.values)
        idf = 1 + np.log((1 + n_rows) / (1 + np.bincount(counts.indices, minlength=len(terms))))
        vectors = _tf_idf(counts, idf)

        if supervised:
            coefficients, held_out = _cross_fitted_ridge(vectors, sample)
            term_weights = np.sqrt(np.linalg.norm(coefficients, axis=1))
        else:
            coefficients = np.zeros((len(terms), 0))
            held_out = np.zeros((n_rows, 0))
            term_weights = np.ones(len(terms))
        projection = _fit_projection(vectors, term_weights, sample.seed)
        ranks = fit_ranks_by_outcome(held_out)
        encoder = cls(column.type.name, terms, idf, term_weights, projection, coefficients, ranks)
        return FittedColumn(encoder, encoder._encode_vectors(vectors, held_out))

    def tf_idf(self, column: Column) -> sparse.csr_array:
        """[row, term], without the term weights."""
        if max(len(column.values), len(column.distinct_labels)) <= MAX_FEW_TEXTS:
            return _tf_idf(self._few_term_counts(column), self.idf)
        return _tf_idf(_term_counts(_split_into_words(column), self.terms), self.idf)

    def _few_term_counts(self, column: Column) -> sparse.csr_array:
        """`_term_counts` with one call into polars, and without indexing the vocabulary again."""
        words = column.distinct_labels.to_frame("text").select(WORDS).to_series().to_list()
        words.append([])  # for a blank, whose code is -1
        numbers = self._number_of_term
        rows = [Counter(sorted(numbers[word] for word in words[code] if word in numbers)) for code in column.values]
        counts = np.array([count for row in rows for count in row.values()], np.float64)
        terms = np.array([term for row in rows for term in row], np.int32)
        offsets = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        return sparse.csr_array((counts, terms, offsets), shape=(len(rows), len(self.terms)))

    @cached_property
    def _number_of_term(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms.to_list())}

    def encode(self, column: Column) -> Encoded:
        vectors = self.tf_idf(column)
        return self._encode_vectors(vectors, vectors @ self.coefficients)

    def _encode_vectors(self, vectors: sparse.csr_array, predictions: FloatArray) -> Encoded:
        reduced = vectors @ self.projection
        lengths = np.linalg.norm(reduced, axis=1, keepdims=True)
        is_empty = lengths < 1e-12
        coordinates = np.hstack([reduced / np.where(is_empty, np.inf, lengths), is_empty])
        bins = [ranked.bins for ranked in rank_by_outcome(self.prediction_ranks, predictions)]
        return Encoded(coordinates, bins, ordered=[True] * len(bins))


class _Words(NamedTuple):
    """A column's words. A text that many rows share is split only once."""

    occurrences: pl.DataFrame  # for each word of each distinct text: "text", its number, and "word"
    text_of_row: IntArray


def _split_into_words(column: Column) -> _Words:
    in_use, text_of_row = np.unique(column.values, return_inverse=True)
    texts = replace(column, values=in_use).series().fill_null("")
    word_lists = texts.to_frame("text").select(WORDS).with_row_index("text")
    return _Words(word_lists.filter(pl.col("word").list.len() > 0).explode("word"), text_of_row)


def _vocabulary(words: _Words) -> pl.Series:
    """The words that most distinct texts use. Those in only one are left out, if any are in more. Never empty."""
    usage = words.occurrences.unique().group_by("word").len("n_texts")
    if usage.is_empty():
        return pl.Series([""])
    shared = usage.filter(pl.col("n_texts") > 1)
    candidates = usage if shared.is_empty() else shared
    return candidates.sort("n_texts", "word", descending=[True, False])["word"].head(MAX_TERMS)


def _term_counts(words: _Words, terms: pl.Series) -> sparse.csr_array:
    """[row, term]. Words that are not terms are ignored."""
    term_number = pl.col("word").cast(pl.Enum(terms), strict=False).to_physical()
    known = words.occurrences.with_columns(term_number).drop_nulls()
    positions = known["text"].to_numpy(), known["word"].to_numpy()
    n_texts = words.text_of_row.max() + 1
    by_text = sparse.csr_array((np.ones(len(known)), positions), shape=(n_texts, len(terms)))
    return by_text[words.text_of_row]


def _tf_idf(counts: sparse.csr_array, idf: FloatArray) -> sparse.csr_array:
    """With sublinear term frequency, and each row scaled to length 1."""
    from sklearn.utils.sparsefuncs_fast import inplace_csr_row_normalize_l2  # `normalize`, without its slow checks

    values = (1 + np.log(counts.data)) * idf[counts.indices]
    vectors = sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)
    inplace_csr_row_normalize_l2(vectors)
    return vectors


def _cross_fitted_ridge(vectors: sparse.csr_array, sample: TrainingSample) -> tuple[FloatArray, FloatArray]:
    """The folds' mean coefficients, as [term, outcome], and each row's prediction from the other folds."""
    from sklearn.linear_model import Ridge

    n_terms = vectors.shape[1]
    folds = sample.splits()
    mean_coefficients = np.zeros((n_terms, sample.outcomes.shape[1]))
    held_out = np.zeros(sample.outcomes.shape)
    for train, test in folds:
        ridge = Ridge(alpha=RIDGE_PENALTY, solver="lsqr", tol=1e-3)
        ridge.fit(vectors[train], sample.outcomes[train], sample.weights[train])
        coefficients = ridge.coef_.reshape(-1, n_terms).T
        held_out[test] = (vectors[test] @ coefficients) - (vectors[train].mean(axis=0) @ coefficients)
        mean_coefficients += coefficients / len(folds)
    held_out += vectors.mean(axis=0) @ mean_coefficients  # each fold was centred; a new row's prediction will not be
    return mean_coefficients, held_out


def _fit_projection(vectors: sparse.csr_array, term_weights: FloatArray, seed: int) -> np.ndarray:
    """[term, dimension]: the main axes of the weighted vectors, for use on unweighted ones."""
    from sklearn.utils.extmath import randomized_svd

    n_dimensions = min(MAX_DIMENSIONS, *vectors.shape)
    _, _, axes = randomized_svd(vectors * term_weights, n_dimensions, n_iter=3, random_state=seed)
    return (axes * term_weights).T.astype(np.float32, order="C")
