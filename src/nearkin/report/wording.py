"""Names, phrases and number formats that the verdict, the terminal and the page share."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from nearkin.campaign.schema import Outcome
from nearkin.report.schema import SchemeName, ScoreName, ScoreSummary, TargetSummary, TreatmentGroups, WeightingSummary
from nearkin.runtime.text import format_number
from nearkin.voting.targets import Label

NO_VALUE = "–"

SCORE_NAMES: dict[ScoreName, str] = {  # in the order that tables list them
    "roc_auc": "AUC",
    "average_precision": "average precision",
    "lift": "lift in the top tenth",
    "log_loss": "log loss",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "qini": "Qini coefficient",
}
SCHEME_NAMES: dict[SchemeName, str] = {
    "kfold": "k-fold",
    "subsample": "random subsampling",
    "loo": "leave-one-out",
    "5x2": "5×2 folds",
    "time": "forward-in-time splits",
}


def file_name(source: object) -> str | None:
    """The name of a file without its folder, in valid Unicode. None for a table or a model in memory."""
    if not isinstance(source, str | os.PathLike):
        return None
    return Path(source).name.encode(errors="replace").decode()


def format_score(name: ScoreName, value: float | None) -> str:
    if value is None or name in ("rmse", "mae"):  # those are in the target's units
        return format_number(value)
    return f"{value:.2f}" if name == "lift" else f"{value:z.3f}"


def format_interval(name: ScoreName, score: ScoreSummary) -> str:
    """Such as "0.812 (0.790 to 0.834)"."""
    mean, low, high = (format_score(name, value) for value in (score["mean"], score["low"], score["high"]))
    return f"{mean} ({low} to {high})"


def format_percent(share: float | None) -> str:
    return NO_VALUE if share is None else f"{share:z.1%}"


def format_money(value: float | None) -> str:
    """Whole from 100 up, and otherwise to at most two decimals. The page's script does the same."""
    if value is None:
        return NO_VALUE
    return f"{value:z,.0f}" if abs(value) >= 100 else f"{value:z.2f}".removesuffix(".00")


def money_decimals(values: Iterable[float]) -> int:
    """For sums that stand together: none if one is 100 or more or all are whole, and otherwise two."""
    sizes = [round(abs(value), 2) for value in values]
    return 0 if any(size >= 100 for size in sizes) or all(size % 1 == 0 for size in sizes) else 2


def format_total(outcome: Outcome, total: float | None) -> str:
    """A number of responses, or a sum of amounts."""
    return format_money(total) if outcome == "amount" or total is None else f"{total:z,.0f}"


def format_mean(outcome: Outcome, mean: float | None) -> str:
    """A response rate, or a mean amount."""
    if outcome == "response" or mean is None:
        return format_percent(mean)
    return format_money(mean) if abs(mean) >= 0.1 else f"{mean:z.2g}"


def groups_sentence(groups: TreatmentGroups) -> str:
    return (
        f"Of the rows, {groups['treated_rows']:,} were contacted, and {groups['control_rows']:,} are controls, whose "
        f"{groups['treatment']!r} is {groups['control']!r}."
    )


def format_p_value(p_value: float | None) -> str:
    if p_value is None:
        return "untested"
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def task_sentence(target: TargetSummary, classes: list[Label] | None) -> str:
    """Such as "Regression of 'spent' on 600 rows."."""
    opening = f"{target['task'].capitalize()} of {target['target']!r} on {target['rows']:,} rows"
    if target["positive"] is not None:
        return f"{opening}; the positive class is {target['positive']!r}."
    return f"{opening}, in {len(classes)} classes." if classes else f"{opening}."


def weighting_sentences(weighting: WeightingSummary) -> str:
    """How the rows are weighted, and whom the counts and the profit are for."""
    column, rate = weighting["column"], weighting["response_rate"]
    by_column = "" if column is None else f" by {column!r}"
    to_rate = "" if rate is None else f" to a response rate of {100 * rate:.3g}%"
    source = "the weights add up to" if weighting["customers_from"] == "weights" else "the table has rows"
    return (
        f"In every model and score, the rows are weighted{by_column}{to_rate}. "
        f"Counts and sums are for {weighting['customers']:,} customers, as many as {source}."
    )


def columns_by_type(column_types: Mapping[str, str]) -> dict[str, list[str]]:
    """The names of the columns of each type, in order of first appearance."""
    by_type: dict[str, list[str]] = {}
    for name, kind in column_types.items():
        by_type.setdefault(kind, []).append(name)
    return by_type
