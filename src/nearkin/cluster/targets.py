"""Encoding a target that is spread over a cluster, so that every shard numbers the classes alike."""

from collections.abc import Sequence
from typing import NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed
from sklearn.base import BaseEstimator, clone, is_classifier

from nearkin.cluster.blocks import Rows, blocks_of_sizes, constant, task
from nearkin.cluster.shard import ShardTarget
from nearkin.estimators.inputs import ALL_WEIGHTS_ZERO, validated_target, validated_weights, weight_scale
from nearkin.estimators.labels import checked_labels, checked_numbers, encode_labels
from nearkin.runtime.errors import InputError
from nearkin.runtime.types import FloatArray
from nearkin.voting.targets import ClassifierTarget, RegressionTarget


class ShardedTarget(NamedTuple):
    blocks: list[Delayed]  # a `ShardTarget` for each shard
    decoder: ClassifierTarget | RegressionTarget  # of a single row, but with every class, so it reads merged tallies
    class_totals: list[FloatArray]  # for each output; empty in regression
    weight_scale: float  # which the weights below and in the blocks include
    total_weight: float
    max_weight: float


class BlockSummary(NamedTuple):
    """What the calling machine needs to know of one block."""

    first_y: np.ndarray
    classes: list[np.ndarray]  # for each output; empty in regression
    class_totals: list[FloatArray]
    n_weighted: int  # rows whose weight is above 0
    total_weight: float
    max_weight: float


def _encode(
    estimator: BaseEstimator,
    y: Rows,
    sample_weight: Rows | None,
    known_classes: Sequence[np.ndarray] | None = None,
    scale: float = 1.0,
) -> ShardTarget:
    values = validated_target(estimator, np.asarray(y), len(y))
    if sample_weight is not None and not np.any(sample_weight):  # one shard may well have no weight at all
        weights = np.zeros(len(values))
    else:
        weights = validated_weights(sample_weight, len(values)) * scale
    if is_classifier(estimator):
        return ShardTarget(encode_labels(checked_labels(values), known_classes), weights)
    return ShardTarget(RegressionTarget("y", checked_numbers(values)), weights)


def _summarize(estimator: BaseEstimator, y: Rows, sample_weight: Rows | None) -> BlockSummary:
    target, weights = _encode(estimator, y, sample_weight)
    outputs = () if target.task == "regression" else target.outputs
    return BlockSummary(
        target.labels()[:1],
        [output.classes for output in outputs],
        [output.class_totals(weights) for output in outputs],
        int(np.count_nonzero(weights)),
        weights.sum(),
        weights.max(),
    )


def _merge_classes(summaries: Sequence[BlockSummary]) -> tuple[ClassifierTarget, list[FloatArray]]:
    """A target with the classes of all blocks, and the total weight of each."""
    by_output = zip(*(summary.classes for summary in summaries), strict=True)
    target = encode_labels(summaries[0].first_y, [np.concatenate(classes) for classes in by_output])
    totals = [np.zeros(len(output.classes)) for output in target.outputs]
    for summary in summaries:
        for number, output in enumerate(target.outputs):
            totals[number][np.searchsorted(output.classes, summary.classes[number])] += summary.class_totals[number]
    return target, totals


def shard_target(
    estimator: BaseEstimator, y: Rows, sample_weight: Rows | None, sizes: tuple[int, ...]
) -> ShardedTarget:
    """Cut y and the weights into blocks of these sizes. It takes two passes: one to find the classes, one to encode."""
    unfitted = constant(clone(estimator))
    weights = [None] * len(sizes) if sample_weight is None else blocks_of_sizes(sample_weight, sizes, "sample_weight")
    pairs = list(zip(blocks_of_sizes(y, sizes, "y"), weights, strict=True))
    summaries = dask.compute(*(task(_summarize, unfitted, *pair) for pair in pairs))

    decoder: ClassifierTarget | RegressionTarget
    if is_classifier(estimator):
        decoder, class_totals = _merge_classes(summaries)
        classes = constant([output.classes for output in decoder.outputs])
    else:
        decoder, class_totals, classes = RegressionTarget("y", summaries[0].first_y), [], None
    total_weight = sum(summary.total_weight for summary in summaries)
    if not total_weight:
        raise InputError(ALL_WEIGHTS_ZERO)
    scale = weight_scale(total_weight, sum(summary.n_weighted for summary in summaries))
    blocks = [task(_encode, unfitted, *pair, classes, scale) for pair in pairs]
    max_weight = max(summary.max_weight for summary in summaries)
    return ShardedTarget(blocks, decoder, class_totals, scale, total_weight * scale, max_weight * scale)
