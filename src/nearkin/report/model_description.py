"""A table model in words, as `nearkin train` and `nearkin info` print it."""

from nearkin.report.schema import class_labels, summarize_target
from nearkin.report.tables import driver_table
from nearkin.report.text import column_type_lines, wrapped
from nearkin.report.wording import SCORE_NAMES, task_sentence
from nearkin.runtime.text import format_number, plain_table
from nearkin.tabular.dates.calendar import Calendar
from nearkin.tabular.dates.wording import as_of_sentence
from nearkin.tabular.explain.explainer import Explainer
from nearkin.tabular.model import TableModel
from nearkin.tabular.uplift.target import UpliftTarget
from nearkin.voting.targets import Target

MAX_SHARES_LISTED = 20
MAX_DRIVERS_LISTED = 12


def _task_lines(target: Target) -> list[str]:
    if not isinstance(target, UpliftTarget):
        return [task_sentence(summarize_target(target), class_labels(target))]
    n_treated = int(target.treated.sum())
    uplift = (
        f"It predicts the change that contact makes, from {n_treated:,} contacted rows and "
        f"{len(target.treated) - n_treated:,} controls, whose {target.treatment!r} is {target.control!r}."
    )
    return [*_task_lines(target.outcomes), uplift]


def _date_lines(calendar: Calendar) -> list[str]:
    lines = [] if calendar.as_of is None else [as_of_sentence(calendar.as_of)]
    if calendar.derived:
        lines.append(wrapped(", ".join(column.name for column in calendar.derived), "Worked out from dates: "))
    return lines


def _vote_lines(model: TableModel, base_rate: float | None) -> list[str]:
    params = model.params
    lines = [f"k = {params.k}, {params.kernel} votes, smoothing of weight {params.smoothing:g}."]
    if (adjustment := model.training.adjustment) is not None:
        kriging = ", and the nearest share their votes by kriging" if params.kriging else ""
        lines.append(f"A score model adjusts each neighbour's outcome for how it differs from the row{kriging}.")
        adjustment = model.sizes.training.adjustment if model.sizes else adjustment
    if model.sizes is not None:
        lines.append(
            f"That vote gives the chance of an amount other than 0. {model.sizes.params.k} responders vote on its size."
        )
    if adjustment is not None and adjustment.cap is not None:
        lines.append(f"A few amounts are extreme, so none votes for more than {format_number(adjustment.cap.high)}.")
    if base_rate is not None:
        lines.append(f"The rows are weighted to a response rate of {100 * base_rate:g}%.")
    return lines


def _driver_lines(model: TableModel) -> list[str]:
    drivers = Explainer(model).drivers[:MAX_DRIVERS_LISTED]
    if not drivers:
        return ["No column was shown to carry anything."]
    return ["", plain_table(*driver_table(drivers))]


def describe_model(model: TableModel, base_rate: float | None) -> str:
    """Its task, columns and settings."""
    shares = [f"{name} {share:.1%}" for name, share in model.column_shares.items() if share > 0]
    lines = [
        *_task_lines(model.target),
        *column_type_lines(model.column_types),
        *_date_lines(model.calendar),
        *_vote_lines(model, base_rate),
        wrapped(", ".join(shares[:MAX_SHARES_LISTED]), "Share of the distance: "),
        wrapped(", ".join(column.name for column in model.required_columns), "Needs the columns: "),
    ]
    if (condensed := model.condensed) is not None:
        score = SCORE_NAMES[model.target.headline]
        sentences = (
            f"Condensed from {condensed.rows_before:,} rows ({condensed.method}). "
            f"Held-out {score} went from {condensed.score_before:.3f} to {condensed.score:.3f}; "
            f"a random sample of this size scores {condensed.score_of_random:.3f}."
        )
        lines.append(wrapped(sentences))
    return "\n".join(lines + _driver_lines(model))
