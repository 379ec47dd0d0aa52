"""`NameFeatures`. It is apart from `features.py` so that guessing a gender does not import scikit-learn."""

from __future__ import annotations

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from nearkin.estimators.public import PublicEstimator
from nearkin.names.features import LETTERS, NAME_DOCS, Names, classic_features, folded
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.types import FloatArray, ObjectArray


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
        return classic_features(folded(X))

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
