"""A fitted model in words."""

from typing import Any

from nearkin.estimators.state import get_table_model
from nearkin.estimators.table import TableEstimator
from nearkin.report.text import type_lines, wrapped
from nearkin.report.wording import SCORE_NAMES, subject

MOST_SHARES = 20


def describe(estimator: Any) -> str:
    if not isinstance(estimator, TableEstimator):
        rows = getattr(estimator, "n_samples_fit_", None)
        return f"{estimator!r}" + (f", fitted on {rows:,} rows." if rows else "")
    model, target = get_table_model(estimator), get_table_model(estimator).target
    classes = None if target.classes is None else target.classes.tolist()
    facts = {
        "task": target.task,
        "target": target.name,
        "rows": model.rows.rows,
        "positive": target.positive_label,
        "classes": classes,
    }
    shares = [f"{name} {share:.1%}" for name, share in estimator.column_shares_.items() if share > 0][:MOST_SHARES]
    lines = [
        subject(facts),
        *type_lines(estimator.column_types_),
        f"k = {model.params.k}, {model.params.kernel} votes, smoothing of weight {model.params.smoothing:g}.",
        wrapped(", ".join(shares), "Share of the distance: "),
        wrapped(", ".join(column.name for column in model.required_columns), "Needs the columns: "),
    ]
    if own := model.condensed:
        lines.append(
            wrapped(
                f"Condensed from {own.rows_before:,} rows ({own.method}). "
                f"Held-out {SCORE_NAMES[target.headline]} went from "
                f"{own.score_before:.3f} to {own.score:.3f}; "
                f"a random sample of this size scores {own.score_of_random:.3f}."
            )
        )
    return "\n".join(lines)
