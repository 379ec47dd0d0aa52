"""Names as numbers: the classic features, and character n-grams."""

from __future__ import annotations

import string
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from nearkin.names.alphabets import fold
from nearkin.runtime.docstrings import entries
from nearkin.runtime.errors import require
from nearkin.runtime.types import FloatArray, IntArray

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


def classic_features(names: list[str]) -> FloatArray:
    """[name, feature] for folded names, as `NameFeatures` describes them."""
    points = _code_points(names)
    lengths = (points > 0).sum(axis=1)
    alphabet = np.frombuffer(LETTERS.encode(), np.uint8)
    counts = np.column_stack([(points == letter).sum(axis=1) for letter in alphabet])
    vowels = counts[:, [LETTERS.index(letter) for letter in VOWELS]].sum(axis=1)
    hard_consonants = counts[:, [LETTERS.index(letter) for letter in HARD_CONSONANTS]].sum(axis=1)
    first = points[:, :1] == alphabet
    last = points[np.arange(len(points)), lengths - 1][:, None] == alphabet
    return np.column_stack([lengths, vowels, hard_consonants, counts, first, last]).astype(np.float64)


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
