"""Classifying first names. Imports are lazy, so that looking a name up needs nothing beyond the standard library."""

from typing import TYPE_CHECKING

from nearkin.runtime.lazy import lazy_names

if TYPE_CHECKING:
    from nearkin.names.classifier import NameClassifier as NameClassifier
    from nearkin.names.features import NameFeatures as NameFeatures
    from nearkin.names.gender import guess_gender as guess_gender

__all__, __getattr__, __dir__ = lazy_names(
    __name__, {"classifier": "NameClassifier", "features": "NameFeatures", "gender": "guess_gender"}
)
