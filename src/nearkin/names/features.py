"""Names as numbers: the classic features, and character n-grams."""

import string
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from nearkin.names.parsing import fold
from nearkin.runtime.errors import require

LETTERS, VOWELS, HARD_CONSONANTS = string.ascii_lowercase, "aeiou", "bdgptk"
SHORTEST_GRAM, LONGEST_GRAM = 2, 4


def folded(names: Any) -> list[str]:
    """From a list, a series, or a frame or array of one column. What is not text counts as a blank."""
    require(
        not isinstance(names, str) and np.shape(names)[1:] in ((), (1,)), "names", "one column of names", type(names)
    )
    return [fold(name) if isinstance(name, str) else "" for name in np.asarray(names, dtype=object).ravel()]


def _code_points(names: list[str]) -> np.ndarray:
    """[name, place], 0 after the end."""
    return np.array(names, dtype=str).reshape(-1, 1).view(np.uint32)


class NameFeatures(TransformerMixin, BaseEstimator):
    """The textbook features of a name: its length, its vowels and hard consonants, the count of each letter, and its
    first and last letter, one-hot. Case and accents are ignored."""

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> np.ndarray:
        points = _code_points(folded(X))
        lengths = (points > 0).sum(axis=1)
        letters = np.frombuffer(LETTERS.encode(), np.uint8)
        counts = np.column_stack([(points == letter).sum(axis=1) for letter in letters])
        kinds = [
            counts[:, [LETTERS.index(letter) for letter in kind]].sum(axis=1) for kind in (VOWELS, HARD_CONSONANTS)
        ]
        ends = [points[np.arange(len(points)), place][:, None] == letters for place in (0, lengths - 1)]
        return np.column_stack([lengths, *kinds, counts, *ends]).astype(np.float64)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        by_letter = [f"{kind}_{letter}" for kind in ("count", "first", "last") for letter in LETTERS]
        return np.array(["letters", "vowels", "hard_consonants", *by_letter], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.string, tags.input_tags.two_d_array = False, True, False
        return tags


def gram_keys(names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each n-gram of `^name$` packed into an integer, and the number of its name."""
    points = (_code_points([f"^{name}$" for name in names]) & 0xFFFF).astype(np.uint64)
    keys, owners, packed = [], [], points
    for size in range(SHORTEST_GRAM, LONGEST_GRAM + 1):
        packed = packed[:, :-1] << np.uint64(16) | points[:, size - 1 :]
        whole = points[:, size - 1 :] > 0
        keys.append(packed[whole])
        owners.append(np.nonzero(whole)[0])
    return np.concatenate(keys), np.concatenate(owners)


def gram_matrix(names: list[str], vocabulary: np.ndarray) -> Any:
    """Ones where a name holds an n-gram of the sorted `vocabulary`."""
    keys, owners = gram_keys(names)
    distinct, numbers = np.unique(keys, return_inverse=True)
    places = np.searchsorted(vocabulary, distinct).clip(max=len(vocabulary) - 1)
    known = (vocabulary[places] == distinct)[numbers]
    entries = np.ones(known.sum(), bool), (owners[known], places[numbers[known]])
    return sparse.csr_array(entries, shape=(len(names), len(vocabulary))).astype(np.float64)
