"""A report's tables as cells of text, for the terminal and the page to lay out."""

from typing import NamedTuple

from nearkin.campaign.schema import CampaignSummary, UpliftSummary
from nearkin.report.schema import Measurements, ModelSummary, ScoreName, ValidationCurve, results_by_scheme
from nearkin.report.wording import (
    NO_VALUE,
    SCHEME_NAMES,
    SCORE_NAMES,
    format_interval,
    format_mean,
    format_money,
    format_percent,
    format_score,
    format_total,
)
from nearkin.tabular.explain.importance import Driver
from nearkin.voting.targets import Label


class TextTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]  # the first cell of each names it


def score_tables(measurements: Measurements) -> dict[str, TextTable]:
    """A table for each scheme, by its title."""
    tables = {}
    for scheme, results in results_by_scheme(measurements).items():
        title = f"{SCHEME_NAMES[scheme]} ({results[0]['splits']:,} splits)"
        if scheme == "loo" and any("roc_auc" in result["scores"] for result in results):
            title += "; AUC, average precision and lift by k-fold"
        tables[title] = _score_table(results, measurements["headline_score"])
    return tables


def _score_table(results: list[ModelSummary], headline_score: ScoreName) -> TextTable:
    """A column for each model. The rows are the headline score, the other scores, the training score and the times."""
    names = [name for name in SCORE_NAMES if any(name in result["scores"] for result in results)]
    names.sort(key=lambda name: name != headline_score)
    rows = [[SCORE_NAMES[name], *(_score_cell(result, name) for result in results)] for name in names]
    for name in results[0]["on_fitted_rows"]:
        training_scores = [format_score(name, result["on_fitted_rows"][name]) for result in results]
        rows.append([f"{SCORE_NAMES[name]}, fitted rows", *training_scores])
    times = [f"{result['fit_seconds']:.2f} + {result['predict_seconds']:.2f}" for result in results]
    rows.append(["fit + predict, seconds", *times])
    return TextTable(["Score (95% interval)", *(result["model"] for result in results)], rows)


def _score_cell(result: ModelSummary, name: ScoreName) -> str:
    return format_interval(name, result["scores"][name]) if name in result["scores"] else NO_VALUE


def confusion_table(confusion: list[list[int]], classes: list[Label], model: str) -> TextTable:
    rows = [
        [f"actual {label}", *(f"{count:,}" for count in counts)]
        for label, counts in zip(classes, confusion, strict=True)
    ]
    return TextTable([f"Predicted by {model}:", *map(str, classes)], rows)


def validation_curve_table(curve: ValidationCurve) -> TextTable:
    """The score at every other k, ending with the largest, so that the table fits a terminal."""
    shown = slice((len(curve["k"]) - 1) % 2, None, 2)
    scores = [format_score(curve["score"], value) for value in curve["mean"][shown]]
    return TextTable(["k", *map(str, curve["k"][shown])], [[SCORE_NAMES[curve["score"]], *scores]])


def driver_table(drivers: list[Driver]) -> TextTable:
    rows = [[driver["column"], f"{driver['importance']:.0%}", driver["direction"]] for driver in drivers]
    return TextTable(["Column", "Importance", "Direction"], rows)


def decile_table(ranking: CampaignSummary | UpliftSummary, counted: str) -> TextTable:
    """Each tenth of the list. The last column is its profit, given a cost and a gain."""
    table = _uplift_deciles(ranking) if "overall" in ranking else _response_deciles(ranking)
    table.header[:0] = "Decile", counted.capitalize()
    if "profit" in ranking:
        table.header.append("Profit")
        for row, decile in zip(table.rows, ranking["deciles"], strict=True):
            row.append(format_money(decile.get("profit")))
    return table


def _response_deciles(campaign: CampaignSummary) -> TextTable:
    outcome = campaign["outcome"]
    rows = [
        [
            str(decile["decile"]),
            f"{decile['contacts']:,}",
            format_total(outcome, decile["responses"]),
            format_mean(outcome, decile["predicted"]),
            format_mean(outcome, decile["observed"]),
            format_score("lift", decile["lift"]),
            format_percent(decile["gain"]),
        ]
        for decile in campaign["deciles"]
    ]
    total = "Amount" if outcome == "amount" else "Responses"
    return TextTable([total, "Predicted", "Observed", "Lift", "Reached so far"], rows)


def _uplift_deciles(uplift: UpliftSummary) -> TextTable:
    outcome = uplift["outcome"]
    rows = []
    for decile in uplift["deciles"]:
        means = [format_mean(outcome, mean) for mean in (decile["predicted"], decile["treated"], decile["control"])]
        change, low, high = (format_mean(outcome, mean) for mean in (decile["uplift"], decile["low"], decile["high"]))
        extra = format_total(outcome, decile["responses"])
        rows.append([str(decile["decile"]), f"{decile['contacts']:,}", *means, f"{change} ({low} to {high})", extra])
    return TextTable(["Predicted", "Contacted", "Controls", "Uplift (95%)", "Added"], rows)


def threshold_table(campaign: CampaignSummary, only_main: bool = False) -> TextTable:
    """Precision and recall at each threshold, or `only_main` at 0.5, and at the one that is recommended."""
    cuts = [(cut, "") for cut in campaign["thresholds"] if not only_main or cut["threshold"] == 0.5]
    if "recommended" in campaign:
        cuts = [
            (campaign["recommended"], ", recommended"),
            *(other for other in cuts if other[0] != campaign["recommended"]),
        ]
    rows = [
        [f"{cut['threshold']:.3g}{label}", *map(format_percent, (cut["contacted"], cut["precision"], cut["recall"]))]
        for cut, label in cuts
    ]
    return TextTable(["Probability from", "Contacted", "Precision", "Recall"], rows)
