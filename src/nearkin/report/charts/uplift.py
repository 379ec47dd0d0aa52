"""Charts of what contact adds down a ranked list."""

from collections.abc import Sequence

import numpy as np

from nearkin.campaign.schema import UpliftSummary
from nearkin.report.charts.campaign import profit_chart
from nearkin.report.charts.chart import BLUE, ORANGE, Chart, tick_amounts, tick_percentages


def uplift_charts(uplift: UpliftSummary) -> dict[str, Chart]:
    """Every chart of an uplift ranking that applies, by name."""
    charts = {"qini": qini_chart(uplift), "uplift": uplift_chart(uplift)}
    if "profit" in uplift:
        charts["profit"] = profit_chart(uplift)
    return charts


def qini_chart(uplift: UpliftSummary) -> Chart:
    chart = Chart("Qini curve", "What contact added among those who were contacted, down to this depth of the list.")
    axes, curve = chart.axes, uplift["qini_curve"]
    axes.plot(curve["depth"], curve["uplift"], color=BLUE, label="by uplift")
    if "response" in curve:
        axes.plot(curve["depth"], curve["response"], color=ORANGE, linewidth=1.2, label="by response")
    axes.set(xlabel="depth of the list", ylabel="amount added" if uplift["outcome"] == "amount" else "responses added")
    tick_percentages(axes.xaxis)
    tick_amounts(axes.yaxis)
    chart.add_reference_line([0, 1], [0, curve["uplift"][-1]], "random")
    return chart


def plot_deciles(
    chart: Chart, intervals: np.ndarray, line: Sequence[float | None], everyone: float | None, labels: tuple[str, str]
) -> None:
    """Error bars from `intervals[decile, mean or low or high]`, beside a `line`. `labels` name the two."""
    axes, numbers = chart.axes, np.arange(1, len(line) + 1)
    mean, low, high = intervals.T
    axes.errorbar(numbers, mean, [mean - low, high - mean], fmt="o", color=BLUE, capsize=3, label=labels[0])
    axes.plot(numbers, np.array(line, dtype=float), color=ORANGE, linewidth=1.2, label=labels[1])
    axes.set_xticks(numbers)
    axes.set(xlabel="decile, best scores first")
    chart.add_reference_line([0.5, len(line) + 0.5], [everyone or 0.0] * 2, "everyone")


def uplift_chart(uplift: UpliftSummary) -> Chart:
    chart = Chart("Uplift by decile", "Contacted customers less controls in each tenth, with its 95% interval.")
    deciles = uplift["deciles"]
    intervals = np.array([[decile["uplift"], decile["low"], decile["high"]] for decile in deciles], dtype=float)
    predicted = [decile["predicted"] for decile in deciles]
    plot_deciles(chart, intervals, predicted, uplift["overall"]["uplift"], ("observed", "predicted"))
    chart.axes.set(ylabel="uplift")
    (tick_amounts if uplift["outcome"] == "amount" else tick_percentages)(chart.axes.yaxis)
    return chart
