"""Names as numbers: the classic features, and character n-grams."""

from __future__ import annotations

import string
from collections.abc import Sequence
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from nearkin.estimators.public import PublicEstimator
from nearkin.names.alphabets import fold
from nearkin.runtime.docstrings import entries, shared_docs
from nearkin.runtime.errors import require
from nearkin.runtime.types import FloatArray, IntArray, ObjectArray

LETTERS = string.ascii_lowercase
VOWELS = "aeiou"
HARD_CONSONANTS = "bdgptk"
MAX_GRAM = 4  # characters, of 16 bits each, so that one fits in 64 bits; the shortest has 2

Names: TypeAlias = Sequence[str | None] | ArrayLike

NAME_DOCS = entries("""
    X : list, series, or frame or array of one column
        The names. Anything that is not text counts as a blank.
    """)


def folded(names: Names) -> list[str]:
    """Each name in lower-case letters without accents; empty for what is not text."""
    cells = np.asarray(names, dtype=object)
    require(cells.ndim and cells.shape[1:] in ((), (1,)), "names", "one column of names", type(names))
    return [fold(name) if isinstance(name, str) else "" for name in cells.ravel()]


def _code_points(names: list[str]) -> np.ndarray:
    """[name, position], with 0 after the end of a name."""
    return np.array(names, dtype=str).reshape(-1, 1).view(np.uint32)


class NameFeatures(PublicEstimator, TransformerMixin, BaseEstimator):
    """Turn names into the textbook features.

    They are a name's numbers of letters, vowels and hard consonants, the count of each letter from a to z, and its
    first and last letter, one-hot: 81 columns in all. Letter case and accents are ignored. It needs no fitting.

    Examples
    --------
    >>> from nearkin.names import NameFeatures
    >>> NameFeatures().transform(["Anna", "Robert"])[:, :3]
    array([[4., 2., 0.],
           [6., 2., 2.]])
    """

    @shared_docs(NAME_DOCS)
    def fit(self, X: Names, y: ArrayLike | None = None) -> Self:
        """Do nothing, since there is nothing to learn. It lets the transformer be a step of a pipeline.

        Parameters
        ----------
        {X}
        y : ignored
            Accepted so that the transformer fits in a pipeline.

        Returns
        -------
        self : object
            The transformer.

        Examples
        --------
        >>> from nearkin.names import NameFeatures
        >>> NameFeatures().fit(["Anna"])
        NameFeatures()
        """
        return self

    @shared_docs(NAME_DOCS)
    def transform(self, X: Names) -> FloatArray:
        """Return the features of each name.

        Parameters
        ----------
        {X}

        Returns
        -------
        features : ndarray of shape (n_names, 81)
            In the order of `get_feature_names_out`.

        Examples
        --------
        >>> from nearkin.names import NameFeatures
        >>> features = NameFeatures()
        >>> features.get_feature_names_out()[features.transform(["Bo"])[0] > 0].tolist()
        ['letters', 'vowels', 'hard_consonants', 'count_b', 'count_o', 'first_b', 'last_o']
        """
        points = _code_points(folded(X))
        lengths = (points > 0).sum(axis=1)
        alphabet = np.frombuffer(LETTERS.encode(), np.uint8)
        counts = np.column_stack([(points == letter).sum(axis=1) for letter in alphabet])
        vowels = counts[:, [LETTERS.index(letter) for letter in VOWELS]].sum(axis=1)
        hard_consonants = counts[:, [LETTERS.index(letter) for letter in HARD_CONSONANTS]].sum(axis=1)
        first = points[:, :1] == alphabet
        last = points[np.arange(len(points)), lengths - 1][:, None] == alphabet
        return np.column_stack([lengths, vowels, hard_consonants, counts, first, last]).astype(np.float64)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> ObjectArray:
        """Return the names of the columns that `transform` gives.

        Parameters
        ----------
        input_features : ignored
            Accepted as in scikit-learn.

        Returns
        -------
        names : ndarray of str, of shape (81,)
            The three totals, then `count_a` to `count_z`, `first_a` to `first_z` and `last_a` to `last_z`.

        Examples
        --------
        >>> from nearkin.names import NameFeatures
        >>> NameFeatures().get_feature_names_out()[:4].tolist()
        ['letters', 'vowels', 'hard_consonants', 'count_a']
        """
        by_letter = [f"{kind}_{letter}" for kind in ("count", "first", "last") for letter in LETTERS]
        return np.array(["letters", "vowels", "hard_consonants", *by_letter], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


def gram_keys(names: list[str]) -> tuple[np.ndarray, IntArray]:
    """Each n-gram of `^name$` packed into an integer, and the position of the name that it comes from."""
    points = (_code_points([f"^{name}$" for name in names]) & 0xFFFF).astype(np.uint64)
    keys, name_of_key, packed = [], [], points
    for size in range(2, MAX_GRAM + 1):
        last_characters = points[:, size - 1 :]
        packed = packed[:, :-1] << np.uint64(16) | last_characters  # each shorter n-gram, and the character after it
        within_name = last_characters > 0
        keys.append(packed[within_name])
        name_of_key.append(np.nonzero(within_name)[0])
    return np.concatenate(keys), np.concatenate(name_of_key)


def gram_matrix(names: list[str], vocabulary: np.ndarray) -> sparse.csr_array:
    """[name, n-gram], with 1 where a name holds an n-gram of the sorted `vocabulary`."""
    keys, name_of_key = gram_keys(names)
    distinct, positions = np.unique(keys, return_inverse=True)
    columns = np.searchsorted(vocabulary, distinct).clip(max=len(vocabulary) - 1)
    known = (vocabulary[columns] == distinct)[positions]
    ones = np.ones(known.sum(), bool)  # so that an n-gram that comes twice still adds up to 1
    matrix = sparse.csr_array((ones, (name_of_key[known], columns[positions[known]])), (len(names), len(vocabulary)))
    return matrix.astype(np.float64)
