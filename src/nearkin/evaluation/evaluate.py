"""Comparative cross-validation of k-NN on a raw table."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nearkin.campaign.ranking import Economics
from nearkin.evaluation import guards
from nearkin.evaluation.cross_validation import Baseline, Fitted, Scheme, from_values, run_split
from nearkin.evaluation.result import Evaluation
from nearkin.evaluation.scoring import Predicted
from nearkin.evaluation.splits import Plan, Split
from nearkin.runtime.dask import map_on_cluster
from nearkin.runtime.errors import InputError, require_count
from nearkin.runtime.progress import start_task as progress
from nearkin.runtime.threads import parallel_map, serial_blas
from nearkin.tables.groups import group_numbers
from nearkin.tables.raw import ReadOptions
from nearkin.tables.table import Table
from nearkin.tabular.dataset import left_out_findings, read_dataset
from nearkin.tabular.fit import TableOptions, fit_table_model
from nearkin.tabular.model import TableModel
from nearkin.voting.targets import Target

PLAIN = TableOptions(weights="uniform", smoothing=0.0, scaling="standard", learn=False, score_coordinate=False)
SIDE_BY_SIDE_CELLS = 10_000_000  # above this, splits take turns and share the cores, to save memory


@dataclass(frozen=True)
class TableContestant:
    table: Table
    target: Target
    groups: np.ndarray | None
    options: TableOptions

    def __call__(self, train: np.ndarray) -> Fitted:
        groups = None if self.groups is None else group_numbers(self.groups[train])
        model = fit_table_model(self.table.take(train), self.target.take(train), self.options, groups)
        n_jobs = self.options.n_jobs

        def predict(rows: np.ndarray) -> Predicted:
            return from_values(self.target, model.predict(self.table.take(rows), n_jobs).values)

        def leave_one_out(rows: np.ndarray) -> Predicted:
            """The distance and k never saw these rows. Each row's neighbours are all the others, these included."""
            prediction = model.predict_leave_one_out(self.table.take(rows), self.target.values[rows], n_jobs)
            return from_values(self.target, prediction.values)

        return Fitted(predict, leave_one_out if self.groups is None else None, _model_facts(model))


def _model_facts(model: TableModel) -> dict[str, Any]:
    curve = dict(zip(model.validation.ks.tolist(), model.validation.scores.tolist(), strict=True))
    return {"k": model.params.k, "kernel": model.params.kernel, "shares": model.column_shares, "curve": curve}


def _tuned_facts(scheme: Scheme) -> dict[str, Any]:
    """What the folds chose, and the mean of what they learned."""
    folds, target = [own["tuned"].facts for own in scheme.outcomes], scheme.target
    shares = {name: np.mean([fold["shares"][name] for fold in folds]) for name in folds[0]["shares"]}
    ks = [k for k in folds[0]["curve"] if all(k in fold["curve"] for fold in folds)]
    return {
        "chosen": {
            "k": [fold["k"] for fold in folds],
            "kernel": Counter(fold["kernel"] for fold in folds).most_common(1)[0][0],
        },
        "column_shares": dict(sorted(shares.items(), key=lambda item: -item[1])),
        "k_curve": {
            "score": target.headline,
            "k": ks,
            "mean": [np.mean([fold["curve"][k] for fold in folds]) for k in ks],
        },
    }


def evaluate(
    table: Any,
    target: str,
    *,
    drop: Iterable[str] = (),
    task: str | None = None,
    positive: Any = None,
    group: str | None = None,
    time: str | None = None,
    cv: str | Iterable[str] | None = None,
    folds: int = 10,
    repeats: int = 1,
    k: int = 5,
    cost: float | None = None,
    gain: float | None = None,
    seed: int = 0,
    types: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    scheduler: str | None = None,
    **tuned: Any,
) -> Evaluation:
    """Cross-validate a no-skill baseline, textbook k-NN and tuned k-NN on the same splits of a file or frame.

    `cv` is any of "kfold", "subsample", "loo", "5x2" and "time"; by default the first two. `k` is the textbook
    model's. `group` and `time` name columns. `cost` and `gain` add the profit curve. Reading options are those of
    `read_table`. `scheduler` is the address of a Dask scheduler to run the splits on. Other keywords go to the tuned
    model: see `TableClassifier`.
    """
    plan, economics = Plan.of(cv, folds, repeats, seed, time is not None), Economics.given(cost, gain)
    require_count("k", k)
    data = read_dataset(
        table, target, ReadOptions(encoding, decimal, date_order, sheet, types or {}), drop, task, positive, group, time
    )
    if economics and data.target.positive is None:
        raise InputError("--cost and --gain need a target with two classes, such as yes and no. Leave them out.")
    groups, findings = guards.repeated_customers(data, folds)
    splits = {name: plan.splits(name, data.target, groups, data.times) for name in plan.schemes}
    n_jobs, options = tuned.get("n_jobs"), TableOptions(**{"random_state": plan.seed} | tuned)
    contestant = TableContestant(data.table, data.target, groups, options)
    plain = replace(contestant, options=replace(PLAIN, n_neighbors=k, n_jobs=n_jobs))
    contestants: dict[str, Any] = {"baseline": Baseline(data.target), "plain": plain, "tuned": contestant}

    def run_all(work: Callable, jobs: list, description: str) -> list:
        advance = progress(description, len(jobs))
        if scheduler is not None:
            return map_on_cluster(work, jobs, scheduler, advance)
        small = data.table.rows * len(data.table.columns) < SIDE_BY_SIDE_CELLS

        def counted(job: Any) -> Any:
            outcome = work(job)
            advance(1)
            return outcome

        with serial_blas:
            return parallel_map(counted, jobs, n_jobs if small else 1)

    def retrial(names: list[str], some: list[Split]) -> list[dict[str, float]]:
        fewer: dict[str, Any] = {"tuned": replace(contestant, table=data.table.without(*names))}
        outcomes = run_all(functools.partial(run_split, fewer, data.target), some, "Checking for traps")
        return [outcome["tuned"].scores for outcome in outcomes]

    schemes = []
    for name, own in splits.items():
        work = functools.partial(run_split, contestants, data.target, one_out=name == "loo")
        schemes.append(
            Scheme(name, data.target, own, run_all(work, own, f"Cross-validating: {name}"), groups, plan.seed)
        )
    findings = guards.leaks(data, schemes[0], retrial) + guards.drift(data, plan, schemes[0], retrial) + findings
    findings += left_out_findings(data.table, data.rows_without_target)
    facts = {
        "columns": {column.name: column.kind for column in data.table.types} | dict.fromkeys(data.dropped, "ignored")
    }
    facts |= {"findings": findings, "seed": seed, "plain_k": k, **_tuned_facts(schemes[0])}  # type: ignore[dict-item]
    return Evaluation(schemes, facts, economics, featured="tuned")
