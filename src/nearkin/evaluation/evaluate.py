"""`evaluate`: cross-validating k-NN on a raw table, and checking whether the scores can be trusted."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypedDict, Unpack

import numpy as np

from nearkin.campaign.economics import Economics
from nearkin.estimators.table_docs import TABLE_DOCS
from nearkin.evaluation.candidates import Baseline, CandidateModel
from nearkin.evaluation.cross_validation import CrossValidator
from nearkin.evaluation.guards.ablation import Ablation
from nearkin.evaluation.guards.drift import find_drift
from nearkin.evaluation.guards.even_split import find_even_split
from nearkin.evaluation.guards.leaks import find_leaks
from nearkin.evaluation.guards.repeats import group_repeated_customers
from nearkin.evaluation.model_summary import summarize_tuning
from nearkin.evaluation.parameter_docs import CV_DOCS
from nearkin.evaluation.result import Evaluation
from nearkin.evaluation.runners import runner_for
from nearkin.evaluation.splits import CVOptions, make_splits
from nearkin.evaluation.summary import RunDetails, summarize
from nearkin.evaluation.table_candidate import PLAIN, TUNED, TableCandidate, textbook_options
from nearkin.evaluation.uplift import evaluate_uplift
from nearkin.report.schema import BASELINE, SchemeName, WeightingSummary
from nearkin.report.wording import file_name
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.errors import InputError, require_count
from nearkin.runtime.option_names import option
from nearkin.runtime.types import FilePath
from nearkin.tables.raw import ColumnKind, DateOrder, DecimalMark, ReadOptions, TableLike
from nearkin.tables.read import READ_OPTION_DOCS
from nearkin.tabular.blank_targets import BlankTarget
from nearkin.tabular.dataset import Dataset, DatasetOptions, left_out_findings, read_dataset
from nearkin.tabular.dates.as_of import DateLike
from nearkin.tabular.encoders import Scaling
from nearkin.tabular.fit import TableOptions
from nearkin.tabular.positive import require_clear_positive
from nearkin.tabular.uplift.outcomes import check_experiment
from nearkin.voting.rule import Weighting
from nearkin.voting.targets import BinaryTarget, Label, Task


class TunedOptions(TypedDict, total=False):
    """The keywords that `evaluate` passes to the tuned model: the fields of `TableOptions` but `as_of`."""

    n_neighbors: int | None
    weights: Weighting | None
    smoothing: float | None
    scaling: Scaling
    learn: bool
    score_coordinate: bool
    pca: int | None
    max_rows: int | None
    random_state: int
    n_jobs: int | None


@shared_docs(TABLE_DOCS, READ_OPTION_DOCS, CV_DOCS)
def evaluate(
    table: FilePath | TableLike,
    target: str,
    *,
    drop: Iterable[str] = (),
    keep: Iterable[str] = (),
    task: Task | None = None,
    positive: Label | None = None,
    group: str | None = None,
    time: str | None = None,
    as_of: DateLike | None = None,
    weight: str | None = None,
    base_rate: float | None = None,
    blank_target: BlankTarget | None = None,
    treatment: str | None = None,
    control: Label | None = None,
    cv: SchemeName | Iterable[SchemeName] | None = None,
    folds: int = 10,
    repeats: int = 1,
    k: int = 5,
    cost: float | None = None,
    gain: float | None = None,
    seed: int = 0,
    types: Mapping[str, ColumnKind] | None = None,
    encoding: str = "utf-8",
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    sheet: str | None = None,
    scheduler: str | None = None,
    **tuned: Unpack[TunedOptions],
) -> Evaluation:
    """Cross-validate a no-skill baseline, textbook k-NN and tuned k-NN on the same splits of a file or frame.

    "baseline" ignores the columns. "plain" is an equal vote of the `k` nearest rows by standardised columns. "tuned"
    is the model that `TableClassifier` or `TableRegressor` would fit. All that they learn, they learn inside each
    training fold. Repeated customers stay on one side of every split, and leaks and drift are reported as findings.

    Parameters
    ----------
    table : str, path-like, pandas or polars frame, or dict of columns
        The rows, with their outcomes. A file is read as by `read_table`.
    target : str
        The column to predict.
    drop : list of str, default=()
        Columns not to learn from, such as those known only after the outcome.
    {keep}
    task : {"classification", "regression"}, default=None
        None means regression for a numeric target with over 10 distinct values.
    {positive}
    group : str, default=None
        A column, such as the customer, whose equal values keep rows on one side of every split. By default, repeated
        customers are found from the rows.
    time : str, default=None
        A column of dates or numbers that orders the rows in time. It adds "time" to the default `cv`. Without it, the
        order of the rows stands for time.
    as_of : str, date or datetime, default=None
        The day on which the table was exported. By default its latest past event.
    weight : str, default=None
        A column that says how much each row counts, in every model and every score. Counts and profit are for as many
        customers as the weights add up to or, if they are below 1 on average, as the table has rows.
    base_rate : float, default=None
        The true share of responders, where the table holds more or fewer than that. Rows are weighted to match it, and
        counts and profit are for as many customers as the table has rows.
    {blank_target}
    treatment : str, default=None
        A column that says who was contacted. The model that `TableUplift` would fit, "uplift", is then held against
        ranking by "response" and at random, by the Qini coefficient. Profit counts only what contact adds, and `cv` is
        "kfold" by default.
    control : label, default=None
        The value of `treatment` for those who were not contacted. It is needed unless the values make that plain.
    {cv}
    {folds}
    {repeats}
    k : int, default=5
        Number of neighbours of the plain model. `n_neighbors` is the tuned model's.
    {cost}
    {gain}
    {seed}
    {types}
    {encoding}
    {decimal}
    {date_order}
    {sheet}
    scheduler : str, default=None
        Address of a Dask scheduler to run the splits on. None runs them on this machine.
    **tuned
        Parameters of the tuned model, as listed below.

    Returns
    -------
    {result}

    Other Parameters
    ----------------
    {n_neighbors}
    {weights}
    {smoothing}
    {scaling}
    {learn}
    {score_coordinate}
    {pca}
    max_rows : int, default=None
        Keep only this many rows of each training fold, each weighted by how many it stands for.
    random_state : int, default=seed
        Seed of the tuned model alone.
    {n_jobs}

    Raises
    ------
    ValueError
        If the table cannot be read or split as asked. The message names the cause and the remedy.

    See Also
    --------
    compare : The same report for any scikit-learn estimators.

    Examples
    --------
    >>> from nearkin import evaluate
    >>> ages = [20 + 7 * i % 60 for i in range(60)]
    >>> customers = {"age": ages, "bought": ["yes" if age > 55 else "no" for age in ages]}
    >>> summary = evaluate(customers, "bought", cv="kfold", folds=3).to_dict()
    >>> [(result["model"], round(result["scores"]["roc_auc"]["mean"], 1)) for result in summary["results"]]
    [('baseline', 0.5), ('plain', 1.0), ('tuned', 1.0)]
    """
    if unknown := tuned.keys() - TunedOptions.__optional_keys__:
        raise TypeError(f"evaluate() got an unexpected keyword argument {min(unknown)!r}")
    if treatment is not None and not cv:
        cv = ["kfold"] if time is None else ["kfold", "time"]
    cv_options = CVOptions.validated(cv, folds, repeats, seed, has_times=time is not None)
    economics = Economics.from_options(cost, gain)
    require_count("k", k)
    read_options = ReadOptions(encoding, decimal, date_order, sheet, types or {})
    dataset_options = DatasetOptions(
        drop=drop,
        keep=keep,
        task=task,
        positive=positive,
        blank_target=blank_target,
        group=group,
        time=time,
        as_of=as_of,
        weight=weight,
        base_rate=base_rate,
        treatment=treatment,
        control=control,
    )
    data = read_dataset(table, target, read_options, dataset_options)
    if data.treatment is not None:
        check_experiment(data.target, data.treatment)
    if economics is not None and data.target.task == "classification":
        if not isinstance(data.target, BinaryTarget):
            raise InputError(
                f"{option('cost')} and {option('gain')} need two classes or an amount, but {data.target.name!r} has "
                f"{len(data.target.classes)} classes. Name the one that counts as a response with {option('positive')}."
            )
        require_clear_positive(data.target, data.chosen_positive)
    tuned.setdefault("random_state", cv_options.seed)
    tuned_options = TableOptions(as_of=as_of, **tuned)
    return _evaluate_dataset(data, cv_options, tuned_options, k, economics, scheduler, seed, file_name(table))


def _evaluate_dataset(
    data: Dataset,
    cv_options: CVOptions,
    tuned_options: TableOptions,
    plain_k: int,
    economics: Economics | None,
    scheduler: str | None,
    seed: int,
    source: str | None,
) -> Evaluation:
    """Cross-validate the three models and run the guards. `seed` is as the user gave it, for the report to state."""
    groups, repeat_findings = group_repeated_customers(data, cv_options.n_folds)
    # Every scheme is split first, so that one that the rows do not allow is refused before any fitting.
    splits = {scheme: make_splits(scheme, cv_options, data.target, groups, data.times) for scheme in cv_options.schemes}

    tuned = TableCandidate(data.table, data.target, groups, tuned_options, data.weights)
    plain = replace(tuned, options=textbook_options(plain_k, tuned_options.n_jobs))
    featured = replace(tuned, treatment=data.treatment)
    candidates: dict[str, CandidateModel] = {BASELINE: Baseline(data.target, data.weights)}
    candidates |= {PLAIN: plain, TUNED: tuned} if data.treatment is None else {TUNED: tuned}
    runner = runner_for(data.table, tuned_options.n_jobs, scheduler)
    validator = CrossValidator(candidates, data.target, groups, cv_options.seed, runner, data.weights)
    cv_results = [validator.run(scheme, scheme_splits) for scheme, scheme_splits in splits.items()]

    first = cv_results[0]
    ablation = Ablation(tuned, runner)
    overview = featured.overview(runner)
    details: RunDetails = {
        "columns": overview.column_types | dict.fromkeys(data.dropped, "ignored"),
        "findings": [
            *find_leaks(data, first, ablation),
            *find_drift(data, first, ablation),
            *find_even_split(data),
            *repeat_findings,
            *left_out_findings(data.table, data.rows_without_target),
        ],
        "drivers": overview.drivers,
        "seed": seed,
    }
    if source is not None:
        details["source"] = source
    if overview.as_of is not None:
        details["as_of"] = overview.as_of.isoformat()
    if data.weight_column is not None or data.base_rate is not None:
        details["weighting"] = _summarize_weighting(data)
    if data.treatment is not None:
        return Evaluation(evaluate_uplift(featured, cv_results, runner, details, economics))
    details = {**details, "plain_k": plain_k, **summarize_tuning(first, TUNED)}
    return Evaluation(summarize(cv_results, details, economics, featured=TUNED))


def _summarize_weighting(data: Dataset) -> WeightingSummary:
    response_rate = data.base_rate
    if response_rate is None and isinstance(data.target, BinaryTarget):
        response_rate = float(np.average(data.target.values == data.target.positive, weights=data.weights))
    return WeightingSummary(
        column=data.weight_column,
        base_rate=data.base_rate,
        response_rate=response_rate,
        customers=data.population or data.table.n_rows,
        customers_from="rows" if data.population is None else "weights",
    )
