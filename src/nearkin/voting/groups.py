"""Leaving out each training row's whole group, such as all the rows of its customer, in a single search."""

import numpy as np

from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.search.index import Index
from nearkin.search.topk import Neighbors
from nearkin.voting.driver import LabeledIndex, OnBatch, VoteJob
from nearkin.voting.targets import MultiOutputTarget, Target
from nearkin.voting.weighted_targets import NO_ROWS, IndexTargets


class OtherGroups:
    """A `NeighborSource` whose queries are the training rows, each of which hears only from other groups.

    A neighbour from the query's own group is replaced by an extra row that has no weight, which the vote passes over.
    """

    def __init__(
        self,
        index: Index,
        target: Target | MultiOutputTarget,
        sample_weight: FloatArray,
        groups: IntArray,
        n_jobs: int | None,
    ) -> None:
        if index.groups is not None:  # identical rows may belong to different groups, so they must not be merged
            search = index.metric_spec, index.parameters, index.algorithm, index.leaf_size
            index = Index(index.training_rows(), *search, n_jobs, merge=False, copy=False)
        self.all_groups = LabeledIndex.build(index, target, sample_weight)
        self.groups = groups
        self.n_rows = index.n_rows
        self.tally_width = target.tally_width
        self.total_weight = self.all_groups.total_weight
        self.max_weight = np.bincount(groups, sample_weight).max()  # the most that one query leaves out
        # The search chooses its first k by the weight that can vote.
        audible = self.all_groups.targets._replace(total_weight=max(self.total_weight - self.max_weight, 1.0))
        self.all_groups = self.all_groups._replace(targets=audible)

        by_row = self.all_groups.targets.by_row
        padded = by_row._replace(
            sample_weight=np.append(sample_weight, 0.0), offsets=np.append(by_row.offsets, by_row.offsets[-1])
        )
        self.padded_targets = IndexTargets.build(padded, self.tally_width)

    def search(self, job: VoteJob, on_batch: OnBatch) -> None:
        def without_own_group(
            chosen: IntArray, neighbors: Neighbors, complete: bool, targets: IndexTargets, left_out: IntArray
        ) -> BoolArray | None:
            is_own = self.groups.take(neighbors.rows, mode="clip") == self.groups[chosen, None]  # unfilled: anything
            others = neighbors._replace(rows=np.where(is_own, self.n_rows, neighbors.rows))
            return on_batch(chosen, others, complete, self.padded_targets, NO_ROWS)

        self.all_groups.search(job, without_own_group)
