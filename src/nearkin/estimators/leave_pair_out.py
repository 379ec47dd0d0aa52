"""AUC and average precision under leave-one-out, by leaving out pairs of rows.

A row's vote lacks one row of its own class and none of its rival's, so pooled votes rank the two the wrong way round,
the more so the larger k is. Here two rows are compared only by votes in which neither takes part.

Rows are left out in *blocks*. In each *round*, a row is scored without its own block and that of its rivals. In a small
table a block is one row or group, which is exactly leave-pair-out. In a large one a row's own block has rivals enough.
"""

from typing import NamedTuple, Self

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.voting.targets import BinaryTarget, ClassifierTarget, ClassTarget, MultiOutputTarget, RegressionTarget

MAX_VOTES = 100_000  # rows × rounds, unless that gives too few blocks
MIN_BLOCKS = 20
MAX_GROUPS_FOR_ROUNDS = MAX_VOTES // MIN_BLOCKS
SHARE_STEPS = 1 << 30  # shares of the vote are rounded to this many, so that rounding error breaks no tie


class Ranking(NamedTuple):
    """What a scorer of AUC or average precision asks for."""

    precision: bool  # average precision, and not AUC
    one_vs_one: bool
    weighted: bool  # whether classes and outputs count by their size
    pos_label: object
    sign: int

    @classmethod
    def of(cls, scorer: object, target: ClassifierTarget | RegressionTarget) -> Self | None:
        """None for any other scorer, and for one that does not suit the target, which scikit-learn refuses."""
        parts = getattr(scorer, "__dict__", {})  # scikit-learn has no public way to look into a scorer
        metric = parts.get("_score_func")
        if metric not in (roc_auc_score, average_precision_score) or isinstance(target, RegressionTarget):
            return None
        options, precision = parts["_kwargs"], metric is average_precision_score
        if "predict_proba" not in parts["_response_method"] or options.get("max_fpr") not in (None, 1):
            return None
        average, multi_class = options.get("average", "macro"), options.get("multi_class")
        ranking = cls(
            precision, multi_class == "ovo", average == "weighted", options.get("pos_label", 1), parts["_sign"]
        )
        if not isinstance(target, BinaryTarget) and average not in ("macro", "weighted"):
            return None
        if all(isinstance(output, BinaryTarget) for output in target.outputs):
            suits = not precision or all(ranking.pos_label in output.classes.tolist() for output in target.outputs)
        else:
            has_many_classes = isinstance(target, ClassTarget) and len(target.classes) > 2
            suits = has_many_classes and (precision or multi_class in ("ovr", "ovo"))
        return ranking if suits else None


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
    ranking: Ranking, target: ClassifierTarget, tallies: FloatArray, rounds: Rounds, weights: FloatArray
) -> FloatArray:
    """The score of each setting, from `tallies[setting, round, row, column]`. Several outputs give their mean."""
    scores = np.zeros((len(tallies), len(target.outputs)))
    for setting, votes in enumerate(tallies):
        parts = target.split(votes) if isinstance(target, MultiOutputTarget) else [votes]
        for column, (output, part) in enumerate(zip(target.outputs, parts, strict=True)):
            scores[setting, column] = _score(ranking, output, output.probabilities(part), rounds, weights)
    by_size = ranking.weighted and len(target.outputs) > 1
    sizes = [output.class_totals(weights)[1] for output in target.outputs] if by_size else None
    return ranking.sign * np.average(scores, axis=1, weights=sizes)


def _score(ranking: Ranking, target: ClassTarget, shares: FloatArray, rounds: Rounds, weights: FloatArray) -> float:
    totals = target.class_totals(weights)
    labels = np.flatnonzero(totals)
    if isinstance(target, BinaryTarget):
        labels = np.array([target.classes.tolist().index(ranking.pos_label) if ranking.precision else 1])
    scores, importances = [], []
    with np.errstate(invalid="ignore"):  # a class without weight leaves the score undefined
        for label in labels:
            in_class = (target.values == label) & (weights > 0)
            contest = _Contest(np.rint(shares[..., label] * SHARE_STEPS).astype(np.int64), rounds, weights, in_class)
            if ranking.precision:
                hits, false_alarms = (contest.against(rivals)[:2].sum(axis=0) for rivals in (in_class, ~in_class))
                scores.append(weights[in_class] @ (hits / (hits + false_alarms)) / totals[label])
                importances.append(totals[label])
            elif ranking.one_vs_one and len(labels) > 1:
                others = labels[labels != label]
                scores += [contest.auc(target.values == other) for other in others]
                importances += list(totals[label] + totals[others])
            else:
                scores.append(contest.auc(~in_class))
                importances.append(totals[label])
    return float(np.average(scores, weights=importances if ranking.weighted else None))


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
