"""AUC and average precision under leave-one-out, by leaving out pairs of rows.

A row's vote lacks one row of its own class and none of its rival's, so pooled votes rank the two the wrong way round,
the more so the larger k is. Here two rows are compared only by votes in which neither takes part.

Rows are left out in *blocks*. In each *round*, a row is scored without its own block and that of its rivals. In a small
table a block is one row or group, which is exactly leave-pair-out. In a large one a row's own block has rivals enough.
"""

from typing import NamedTuple, Self

import numpy as np

from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.voting.targets import BinaryTarget, ClassifierTarget, ClassTarget, MultiOutputTarget, RegressionTarget

MAX_VOTES = 100_000  # rows × rounds, unless that gives too few blocks
MIN_BLOCKS = 20
MAX_GROUPS_FOR_ROUNDS = MAX_VOTES // MIN_BLOCKS
SHARE_STEPS = 1 << 30  # shares of the vote are rounded to this many, so that rounding error breaks no tie

RANKING_SCORERS = (
    "roc_auc",
    "roc_auc_ovr",
    "roc_auc_ovr_weighted",
    "roc_auc_ovo",
    "roc_auc_ovo_weighted",
    "average_precision",
)


def ranks_rows(name: str | None, target: ClassifierTarget | RegressionTarget) -> bool:
    """Whether `name` is a ranking scorer that suits the target. scikit-learn refuses those that do not."""
    if name not in RANKING_SCORERS or isinstance(target, RegressionTarget):
        return False
    if all(isinstance(output, BinaryTarget) for output in target.outputs):
        return name != "average_precision" or all(1 in output.classes.tolist() for output in target.outputs)
    return name != "roc_auc" and isinstance(target, ClassTarget) and len(target.classes) > 2


class Rounds(NamedTuple):
    """Which rows are compared with which."""

    blocks: IntArray  # of each row
    rival_blocks: IntArray  # [round, row]

    @classmethod
    def draw(cls, groups: IntArray) -> Self:
        n_groups = groups.max() + 1
        blocks = np.random.default_rng(0).permutation(n_groups)[groups] % max(MIN_BLOCKS, MAX_VOTES // len(groups))
        if n_groups > MAX_GROUPS_FOR_ROUNDS:
            return cls(blocks, blocks[None])
        return cls(blocks, np.indices((blocks.max() + 1, len(blocks)))[0])

    def left_out_by_all(self) -> BoolArray:
        """[round, row]: the block that a round leaves out besides each query's own."""
        return (self.rival_blocks == self.blocks) & (len(self.rival_blocks) > 1)


def pair_scores(
    name: str, target: ClassifierTarget, tallies: FloatArray, rounds: Rounds, weights: FloatArray
) -> FloatArray:
    """The score of each setting, from `tallies[setting, round, row, column]`. Several outputs give their mean."""
    scores = np.zeros(len(tallies))
    for setting, votes in enumerate(tallies):
        parts = target.split(votes) if isinstance(target, MultiOutputTarget) else [votes]
        for output, part in zip(target.outputs, parts, strict=True):
            scores[setting] += _score(name, output, output.probabilities(part), rounds, weights)
    return scores / len(target.outputs)


def _score(name: str, target: ClassTarget, shares: FloatArray, rounds: Rounds, weights: FloatArray) -> float:
    totals = target.class_totals(weights)
    labels = np.flatnonzero(totals)
    if isinstance(target, BinaryTarget):
        labels = np.array([target.classes.tolist().index(1) if name == "average_precision" else 1])
    scores, importances = [], []
    with np.errstate(invalid="ignore"):  # a class without weight leaves the score undefined
        for label in labels:
            in_class = (target.values == label) & (weights > 0)
            contest = _Contest(np.rint(shares[..., label] * SHARE_STEPS).astype(np.int64), rounds, weights, in_class)
            if name == "average_precision":
                hits, false_alarms = (contest.against(rivals)[:2].sum(axis=0) for rivals in (in_class, ~in_class))
                scores.append(weights[in_class] @ (hits / (hits + false_alarms)) / totals[label])
            elif "ovo" in name and len(labels) > 1:
                others = labels[labels != label]
                scores += [contest.auc(target.values == other) for other in others]
                importances += list(totals[label] + totals[others])
            else:
                scores.append(contest.auc(~in_class))
                importances.append(totals[label])
    return float(np.average(scores, weights=importances if name.endswith("weighted") else None))


class _Contest(NamedTuple):
    """The rows of one class, to be ranked against rivals by that class's share of the vote."""

    shares: IntArray  # [round, row], in `SHARE_STEPS`
    rounds: Rounds
    weights: FloatArray
    in_class: BoolArray

    def against(self, rivals: BoolArray) -> FloatArray:
        """[above, tied or below; row of the class]: the weight of the rivals that rank so."""
        blocks, rival_blocks = self.rounds
        n_blocks, span = blocks.max() + 1, SHARE_STEPS + 1
        # One sorted list holds the rivals' shares, in a stretch for each pair of blocks.
        keys = ((blocks * n_blocks + rival_blocks) * span + self.shares)[:, rivals].ravel()
        order = np.argsort(keys)
        weight_before = np.append(0, np.tile(self.weights[rivals], len(rival_blocks))[order].cumsum())
        starts = ((rival_blocks * n_blocks + blocks) * span)[:, self.in_class]
        own = starts + self.shares[:, self.in_class]
        edges = np.searchsorted(keys[order], [starts, own, own + 1, starts + span])
        return np.diff(weight_before[edges], axis=0).sum(axis=1)[::-1]

    def auc(self, rivals: BoolArray) -> float:
        above, tied, below = self.against(rivals) @ self.weights[self.in_class]
        return (below + tied / 2) / (above + tied + below)
