"""Refitting the tuned model without some columns, or on other splits, to see what its score rests on."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from nearkin.evaluation.cross_validation import fit_and_score
from nearkin.evaluation.runners import SplitRunner
from nearkin.evaluation.splits import Split
from nearkin.evaluation.table_candidate import TUNED, TableCandidate
from nearkin.report.schema import ScoreName


@dataclass(frozen=True)
class Ablation:
    candidate: TableCandidate
    runner: SplitRunner

    @property
    def score_name(self) -> ScoreName:
        """The score that guards judge by."""
        return "r2" if self.candidate.target.task == "regression" else "roc_auc"

    def scores(self, splits: list[Split], without: Sequence[str] = ()) -> list[float]:
        """That score on each split, of a model fitted without these columns."""
        candidate = replace(self.candidate, table=self.candidate.table.without(*without))
        work = functools.partial(fit_and_score, {TUNED: candidate}, candidate.target, weights=candidate.weights)
        by_split = self.runner.map(work, splits, "Checking for traps")
        return [results[TUNED].test_scores[self.score_name] for results in by_split]
