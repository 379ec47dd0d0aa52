"""Guessing the gender of a name that is not listed, by a vote of similar names."""

import io
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from nearkin.names.model import GramWeights, NameIndex, NameModel, learn_gram_weights
from nearkin.runtime.types import FloatArray

N_NEIGHBORS = 30
N_NEIGHBORS_SHOWN = 5
FEMALE = 0  # the other class is male
NAMES_MEMBER = "neighbors/names.txt"
STORED_TYPES = {"female": np.float16, "vocabulary": np.uint64, "weights": np.float16, "coefficients": np.float16}


class Guess(NamedTuple):
    female: float  # the share of the vote
    neighbors: list[str]


def _shares(female: FloatArray) -> sparse.csr_array:
    return sparse.csr_array(np.column_stack([female, 1 - female]))


def _model(names: list[str], female: FloatArray, grams: GramWeights) -> NameModel:
    return NameModel(pl.Series(names), np.arange(2), min(N_NEIGHBORS, len(names)), _shares(female), grams)


def learn(female_by_name: Mapping[str, float]) -> NameModel:
    """A model of these names, each with the share of its bearers who are women."""
    names = sorted(female_by_name)
    female = np.array([female_by_name[name] for name in names])
    return _model(names, female, learn_gram_weights(names, _shares(female)))


def to_members(model: NameModel) -> dict[str, bytes]:
    """The model as files of the world list's archive, so that no user waits for it to be learned."""
    assert model.grams is not None
    arrays = {"female": model.shares.toarray()[:, FEMALE], **model.grams._asdict()}
    arrays["vocabulary"] = np.diff(arrays["vocabulary"], prepend=np.uint64(0))  # small steps pack well
    members = {NAMES_MEMBER: "\n".join(model.names).encode()}
    for field, stored_type in STORED_TYPES.items():
        np.save(file := io.BytesIO(), arrays[field].astype(stored_type))
        members[f"neighbors/{field}.npy"] = file.getvalue()
    return members


def from_members(read: Callable[[str], bytes]) -> NameModel:
    """The inverse of `to_members`."""
    female, steps, weights, coefficients = (
        np.load(io.BytesIO(read(f"neighbors/{field}.npy"))) for field in STORED_TYPES
    )
    grams = GramWeights(steps.cumsum(), weights.astype(np.float64), coefficients.astype(np.float64))
    return _model(read(NAMES_MEMBER).decode().split("\n"), female.astype(np.float64), grams)


class Guesser:
    """A model, ready to vote."""

    def __init__(self, model: NameModel) -> None:
        self.k = model.k
        self.index = NameIndex(model, None)

    def female_shares(self, probabilities: FloatArray) -> FloatArray:
        """Each vote's share for female, as if the model held as many names of each gender.

        Lists hold more spellings of women's names than of men's, which says nothing about the person asked after.
        """
        balanced = probabilities / self.index.prior.clip(1e-9)
        return balanced[:, FEMALE] / balanced.sum(axis=1)

    def guess(self, keys: list[str]) -> list[Guess]:
        probabilities, voters = self.index.predict(keys, self.k, None, with_voters=True)
        return [
            Guess(female, self.index.names[rows[votes > 0][:N_NEIGHBORS_SHOWN]].tolist())
            for female, (rows, votes) in zip(self.female_shares(probabilities).tolist(), voters, strict=True)
        ]
