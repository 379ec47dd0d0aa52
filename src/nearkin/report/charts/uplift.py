"""Charts of what contact adds down a ranked list."""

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


def uplift_chart(uplift: UpliftSummary) -> Chart:
    chart = Chart("Uplift by decile", "Contacted customers less controls in each tenth, with its 95% interval.")
    axes, deciles = chart.axes, uplift["deciles"]
    numbers = [decile["decile"] for decile in deciles]
    mean, low, high = np.array([[own["uplift"], own["low"], own["high"]] for own in deciles], dtype=float).T
    axes.errorbar(numbers, mean, [mean - low, high - mean], fmt="o", color=BLUE, capsize=3, label="observed")
    axes.plot(numbers, [decile["predicted"] for decile in deciles], color=ORANGE, linewidth=1.2, label="predicted")
    axes.set_xticks(numbers)
    axes.set(xlabel="decile, best scores first", ylabel="uplift")
    (tick_amounts if uplift["outcome"] == "amount" else tick_percentages)(axes.yaxis)
    chart.add_reference_line(
        [numbers[0] - 0.5, numbers[-1] + 0.5], [uplift["overall"]["uplift"] or 0.0] * 2, "everyone"
    )
    return chart
