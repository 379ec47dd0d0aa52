"""How one column becomes numbers: coordinates for the distance, and small integer bins for the score model.

A new kind of column needs a class that follows `Encoder`, a branch in `distance.fit_encoder`, and a record in
`storage/schema.py`.
"""

from nearkin.tabular.encoders.base import N_BINS, Encoded, Encoder, FittedColumn, stack_bins
from nearkin.tabular.encoders.category import CategoryEncoder, target_encoding
from nearkin.tabular.encoders.number import SCALINGS, NumberEncoder, Scaling
from nearkin.tabular.encoders.ranks import Ranks
from nearkin.tabular.encoders.text import TextEncoder

__all__ = [
    "N_BINS",
    "SCALINGS",
    "CategoryEncoder",
    "Encoded",
    "Encoder",
    "FittedColumn",
    "NumberEncoder",
    "Ranks",
    "Scaling",
    "TextEncoder",
    "stack_bins",
    "target_encoding",
]
