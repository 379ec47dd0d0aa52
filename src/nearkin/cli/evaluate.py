"""The `evaluate` command."""

from typing import TYPE_CHECKING, Annotated, cast

from typer import Option

import nearkin
from nearkin.cli import options
from nearkin.cli.console import show_result, showing_progress
from nearkin.runtime.files import check_output

if TYPE_CHECKING:
    from nearkin.report.schema import SchemeName


def evaluate(
    file: options.File,
    target: options.Target,
    k: Annotated[int, Option("--k", metavar="N", help="The textbook model's k. The tuned model chooses its own.")] = 5,
    folds: Annotated[int, Option(metavar="N", help="Each split holds out one row in N.")] = 10,
    repeats: Annotated[int, Option(metavar="N", help="Repeat kfold and subsample N times.")] = 1,
    cv: options.Schemes = None,
    time: Annotated[str | None, Option(metavar="COL", help="The column that orders rows in time.")] = None,
    cost: options.Cost = None,
    gain: options.Gain = None,
    report: options.Report = None,
    json: options.Json = False,
    drop: options.Drop = None,
    keep: options.Keep = None,
    task: options.Task = None,
    positive: options.Positive = None,
    group: options.Group = None,
    weight: options.Weight = None,
    base_rate: options.BaseRate = None,
    blank_target: options.BlankTarget = None,
    treatment: options.Treatment = None,
    control: options.Control = None,
    seed: options.Seed = 0,
    scaling: options.Scaling = "rank",
    learn: options.Learn = True,
    score_coordinate: options.ScoreCoordinate = True,
    pca: options.Pca = None,
    max_rows: options.MaxRows = None,
    types: options.Types = None,
    as_of: options.AsOf = None,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    sheet: options.Sheet = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Cross-validate a baseline, textbook k-NN and tuned k-NN."""
    check_output(report, file)
    with showing_progress():
        result = nearkin.evaluate(
            file,
            target,
            k=k,
            folds=folds,
            repeats=repeats,
            cv=cast("list[SchemeName] | None", cv),  # `evaluate` checks the names
            time=time,
            as_of=as_of,
            cost=cost,
            gain=gain,
            drop=drop or (),
            keep=keep or (),
            task=task,
            positive=positive,
            group=group,
            weight=weight,
            base_rate=base_rate,
            blank_target=blank_target,
            treatment=treatment,
            control=control,
            seed=seed,
            scaling=scaling,
            learn=learn,
            score_coordinate=score_coordinate,
            pca=pca,
            max_rows=max_rows,
            types=options.parse_types(types),
            encoding=encoding,
            decimal=decimal,
            date_order=date_order,
            sheet=sheet,
            scheduler=scheduler,
        )
    show_result(result, json, report)
