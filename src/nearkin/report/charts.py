"""The report's charts, each drawn from the facts alone."""

from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from nearkin.report.wording import SCHEME_NAMES, SCORE_NAMES, result_of
from nearkin.runtime.text import format_number, printable, shortened

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#767676"
PALETTE = [BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9"]  # Okabe and Ito's, safe for colour-blind readers
STYLE: Any = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "lines.linewidth": 2,
    "svg.fonttype": "none",
    "svg.hashsalt": "nearkin",
    "text.parse_math": False,
}
ABOVE: Any = {
    "loc": "lower left",
    "bbox_to_anchor": (0, 1),
    "ncols": 3,
    "columnspacing": 1,
    "handlelength": 1.4,
    "borderaxespad": 0,
    "fontsize": 9,
}
MOST_BARS, MOST_CLASSES, LONGEST_LABEL = 14, 12, 22
AMOUNT = FuncFormatter(
    lambda value, _: f"{value / 1e3:,.0f}k" if abs(value) >= 1e3 and not value % 1e3 else format_number(value)
)


class Chart(NamedTuple):
    title: str
    caption: str
    needs: Callable[[dict], Any]
    draw: Callable[[Axes, dict], None]


CHARTS: dict[str, Chart] = {}


def chart(title: str, caption: str, needs: Callable[[dict], Any]) -> Callable:
    def register(draw: Callable[[Axes, dict], None]) -> None:
        CHARTS[draw.__name__] = Chart(title, caption, needs, draw)

    return register


def _label(value: Any) -> str:
    return shortened(printable(str(value)), LONGEST_LABEL)


def _axes(axes: Axes, x: str, y: str, percent: str = "") -> None:
    axes.set(xlabel=x, ylabel=y)
    for name in percent:
        getattr(axes, f"{name}axis").set_major_formatter(PercentFormatter(1, decimals=None))


def _reference(axes: Axes, x: Any, y: Any, label: str = "chance") -> None:
    axes.plot(x, y, color=GREY, linestyle="--", linewidth=1, label=label)
    axes.legend(**ABOVE)


def _campaign(facts: dict) -> Any:
    return facts.get("campaign")


def _curve(facts: dict) -> tuple[np.ndarray, np.ndarray, float]:
    campaign = facts["campaign"]
    return np.array(campaign["curve"]["depth"]), np.array(campaign["curve"]["gain"]), campaign["response_rate"]


@chart("Models and schemes", "The mean on unseen rows, with its 95% interval.", lambda facts: True)
def comparison(axes: Axes, facts: dict) -> None:
    name, models = facts["headline_score"], list(dict.fromkeys(own["model"] for own in facts["results"]))
    schemes = list(dict.fromkeys(own["scheme"] for own in facts["results"]))
    for place, scheme in enumerate(schemes):
        scores = [own["scores"][name] for own in facts["results"] if own["scheme"] == scheme]
        mean, low, high = np.array([[own[part] for own in scores] for part in ("mean", "low", "high")], dtype=float)
        heights = np.arange(len(models)) + (place - (len(schemes) - 1) / 2) * 0.18
        style: Any = {"fmt": "osD^v"[place], "color": PALETTE[place], "capsize": 3, "markersize": 5}
        axes.errorbar(mean, heights, xerr=[mean - low, high - mean], label=SCHEME_NAMES[scheme], **style)
    axes.set_yticks(range(len(models)), map(_label, models))
    axes.set(xlabel=SCORE_NAMES[name], ylim=(-0.6, len(models) - 0.4))
    axes.legend(**ABOVE)


@chart(
    "Score against k",
    "On rows held out inside each training fold.",
    lambda facts: facts.get("k_curve"),
)
def score_against_k(axes: Axes, facts: dict) -> None:
    curve, chosen = facts["k_curve"], int(np.median(facts["chosen"]["k"]))
    axes.semilogx(curve["k"], np.array(curve["mean"], dtype=float), "o-", color=BLUE, markersize=4)
    axes.xaxis.set_major_formatter(AMOUNT)
    axes.tick_params(which="minor", labelbottom=False)
    _axes(axes, "neighbours, k", SCORE_NAMES[curve["score"]])
    _reference(axes, [chosen] * 2, axes.get_ylim(), f"chosen: {chosen}")


@chart("Gains", "The share of all responders reached by going this far down the list.", _campaign)
def gains(axes: Axes, facts: dict) -> None:
    depth, gain, _ = _curve(facts)
    axes.plot(depth, gain, color=BLUE, label=_label(facts["featured"]))
    _axes(axes, "customers contacted", "responders reached", "xy")
    _reference(axes, [0, 1], [0, 1])


@chart("Lift by decile", "The response rate of each tenth of the list, over the average.", _campaign)
def lift(axes: Axes, facts: dict) -> None:
    bars = axes.bar(range(1, 11), [decile["lift"] for decile in facts["campaign"]["deciles"]], color=BLUE)
    axes.bar_label(bars, fmt="%.1f", fontsize=9, padding=2, bbox={"color": "white", "pad": 0})
    axes.set_xticks(range(1, 11))
    axes.margins(y=0.1)
    _axes(axes, "decile, best scores first", "times chance")
    _reference(axes, [0.5, 10.5], [1, 1])


@chart(
    "Profit",
    "What contacting this share of these customers would have earned.",
    lambda facts: "profit" in facts.get("campaign", ()),
)
def profit(axes: Axes, facts: dict) -> None:
    campaign = facts["campaign"]
    axes.plot(campaign["curve"]["depth"], campaign["curve"]["profit"], color=BLUE)
    for name, label, style in ("break_even", "break-even", "o"), ("half", "0.5 cut", "s"):
        cut = campaign["profit"][name]
        axes.plot(cut["depth"], cut["profit"], style, color=ORANGE, label=f"{label}: {format_number(cut['profit'])}")
    axes.yaxis.set_major_formatter(AMOUNT)
    _axes(axes, "customers contacted", "profit", "x")
    _reference(axes, [0, 1], [0, campaign["profit"]["everyone"]["profit"]])


@chart("ROC curve", "Responders reached against others contacted. AUC is the area beneath.", _campaign)
def roc(axes: Axes, facts: dict) -> None:
    depth, gain, rate = _curve(facts)
    axes.plot((depth - gain * rate) / (1 - rate), gain, color=BLUE, label=_label(facts["featured"]))
    _axes(axes, "false positive rate", "true positive rate", "xy")
    _reference(axes, [0, 1], [0, 1])


@chart("Precision and recall", "How many of those contacted respond, as more of the responders are reached.", _campaign)
def precision_recall(axes: Axes, facts: dict) -> None:
    depth, gain, rate = _curve(facts)
    axes.plot(gain[1:], gain[1:] * rate / depth[1:], color=BLUE, label=_label(facts["featured"]))
    axes.set_ylim(bottom=0)
    _axes(axes, "recall", "precision", "xy")
    _reference(axes, [0, 1], [rate, rate])


@chart(
    "Calibration",
    "Each point is a tenth of the list. On the line, the probabilities can be taken at face value.",
    _campaign,
)
def calibration(axes: Axes, facts: dict) -> None:
    predicted, observed = (
        [decile[part] for decile in facts["campaign"]["deciles"]] for part in ("predicted", "observed")
    )
    axes.plot(predicted, observed, "o-", color=BLUE, markersize=5)
    _axes(axes, "predicted response", "observed response", "xy")
    diagonal = [0, max(predicted + observed)]
    _reference(axes, diagonal, diagonal, "perfect")


@chart(
    "Confusion matrix",
    "Each row predicted as its likeliest class. Shading is the share of the actual class.",
    lambda facts: "confusion" in result_of(facts, facts["featured"]),
)
def confusion(axes: Axes, facts: dict) -> None:
    counts = np.array(result_of(facts, facts["featured"])["confusion"])
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:MOST_CLASSES])
    shares = (counts / counts.sum(axis=1, keepdims=True).clip(1))[np.ix_(shown, shown)]
    axes.pcolormesh(*[np.arange(len(shown))] * 2, shares, cmap="Blues", vmin=0, vmax=1.1)
    for (row, column), share in np.ndenumerate(shares):
        style: Any = {"color": "white" if share > 0.6 else "black", "fontsize": 11 if len(shown) < 5 else 7}
        axes.text(column, row, f"{counts[shown[row], shown[column]]:,}", ha="center", va="center", **style)
    labels = [_label(facts["classes"][own]) for own in shown]
    axes.set_xticks(range(len(shown)), labels, **({"rotation": 40, "ha": "right"} if len(shown) > 3 else {}))  # type: ignore[arg-type]
    axes.set_yticks(range(len(shown)), labels)
    axes.invert_yaxis()
    axes.grid(False)
    _axes(axes, "predicted" + f" (the {MOST_CLASSES} largest classes)" * (len(counts) > MOST_CLASSES), "actual")


@chart(
    "Predicted against actual",
    "Rows in bands of prediction: the mean outcome, and the range that holds 80%.",
    lambda facts: facts.get("fit"),
)
def predicted_against_actual(axes: Axes, facts: dict) -> None:
    fit = facts["fit"]
    axes.fill_between(
        fit["predicted"], fit["low"], fit["high"], color=BLUE, alpha=0.18, linewidth=0, label="80% of rows"
    )
    axes.plot(fit["predicted"], fit["actual"], "o-", color=BLUE, markersize=4, label="mean")
    axes.xaxis.set_major_formatter(AMOUNT)
    axes.yaxis.set_major_formatter(AMOUNT)
    _axes(axes, "predicted", "actual")
    _reference(axes, fit["predicted"], fit["predicted"], "perfect")


@chart(
    "Residuals",
    "Actual less predicted. The outermost bars take in the furthest 0.5% on each side.",
    lambda facts: facts.get("fit"),
)
def residuals(axes: Axes, facts: dict) -> None:
    axes.stairs(facts["fit"]["residual_counts"], facts["fit"]["residual_edges"], fill=True, color=BLUE)
    axes.xaxis.set_major_formatter(AMOUNT)
    _axes(axes, "residual", "rows")


@chart(
    "What makes customers alike",
    "Each column's share of the learned distance. (score) is what all of them predict together.",
    lambda facts: facts.get("column_shares"),
)
def column_weights(axes: Axes, facts: dict) -> None:
    names, shares = zip(*list(facts["column_shares"].items())[:MOST_BARS][::-1], strict=True)
    bars = axes.barh(range(len(names)), shares, color=[ORANGE if name == "(score)" else BLUE for name in names])
    axes.bar_label(bars, [f"{share:.1%}" for share in shares], padding=2, fontsize=8)
    axes.set_yticks(range(len(names)), map(_label, names), fontsize=9)
    axes.margins(x=0.16, y=0.02)
    axes.grid(False, axis="y")
    _axes(axes, "share of the distance", "", "x")


def figures(facts: dict[str, Any]) -> dict[str, Figure]:
    drawn = {}
    with matplotlib.rc_context(STYLE):
        for name, own in CHARTS.items():
            if own.needs(facts):
                drawn[name] = Figure(figsize=(4.6, 3.3), layout="constrained", label=own.title)
                own.draw(drawn[name].add_subplot(), facts)
    return drawn
