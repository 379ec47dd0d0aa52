"""Names and number formats that the verdict, the terminal and the page share."""

from typing import Any

from nearkin.runtime.text import format_number

SCORE_NAMES = {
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
}
SCHEME_NAMES = {
    "kfold": "k-fold",
    "subsample": "random subsampling",
    "loo": "leave-one-out",
    "5x2": "5×2 folds",
    "time": "forward-in-time splits",
}


def score_text(name: str, value: float | None) -> str:
    if value is None or name in ("rmse", "mae"):
        return format_number(value)
    return f"{value:.2f}" if name == "lift" else f"{value:z.3f}"


def interval(name: str, score: dict[str, Any]) -> str:
    return "{} ({} to {})".format(*(score_text(name, score[part]) for part in ("mean", "low", "high")))


def p_words(p_value: float | None) -> str:
    return "untested" if p_value is None else "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def result_of(facts: dict[str, Any], model: str) -> dict[str, Any]:
    """Its result in the first scheme."""
    return next(result for result in facts["results"] if result["model"] == model)


def subject(facts: dict[str, Any]) -> str:
    words = f"{facts['task'].capitalize()} of {facts['target']!r} on {facts['rows']:,} rows"
    if facts["positive"] is not None:
        return f"{words}; the positive class is {facts['positive']!r}."
    return f"{words}, in {len(facts['classes'])} classes." if facts["classes"] else f"{words}."


def columns_by_type(types: dict[str, str]) -> dict[str, list[str]]:
    return {kind: [name for name, own in types.items() if own == kind] for kind in dict.fromkeys(types.values())}


def score_tables(facts: dict[str, Any]) -> dict[str, tuple[list[str], list[list[str]]]]:
    """For each scheme, a header and rows: the headline score first, then the others, then the costs."""
    tables = {}
    for scheme in dict.fromkeys(result["scheme"] for result in facts["results"]):
        results = [result for result in facts["results"] if result["scheme"] == scheme]
        names = [name for name in SCORE_NAMES if any(name in result["scores"] for result in results)]
        rows = [
            [
                SCORE_NAMES[name],
                *(interval(name, own["scores"][name]) if name in own["scores"] else "–" for own in results),
            ]
            for name in sorted(names, key=lambda name: name != facts["headline_score"])
        ]
        for name in results[0]["on_fitted_rows"]:
            rows.append(
                [
                    f"{SCORE_NAMES[name]}, fitted rows",
                    *(score_text(name, own["on_fitted_rows"][name]) for own in results),
                ]
            )
        rows.append(
            ["fit + predict, seconds", *(f"{own['fit_seconds']:.2f} + {own['predict_seconds']:.2f}" for own in results)]
        )
        title = f"{SCHEME_NAMES[scheme]} ({results[0]['splits']:,} splits)"
        tables[title] = ["Score (95% interval)", *(own["model"] for own in results)], rows
    return tables
