"""A back-test as one HTML page, with its charts. `report/backtest.html` is the template."""

import numpy as np

from nearkin.backtesting import wording
from nearkin.backtesting.schema import Figures
from nearkin.backtesting.tables import group_tables, result_tables
from nearkin.report.charts.chart import BLUE, ORANGE, Chart, chart_style, tick_amounts, tick_percentages
from nearkin.report.charts.uplift import plot_deciles
from nearkin.report.page import render_page


def render_html(figures: Figures) -> str:
    with chart_style():
        charts = {"deciles": _decile_chart(figures), "curve": _curve_chart(figures)}
        for chart in charts.values():
            chart.settle()
    return render_page(
        "backtest.html",
        summary=figures,
        phrases=wording,
        charts=charts,
        result_tables=result_tables(figures),
        group_tables=group_tables(figures),
    )


def _decile_chart(figures: Figures) -> Chart:
    is_amount = figures["outcome"] == "amount"
    measure = "uplift" if figures["uplift"] else "mean amount" if is_amount else "response rate"
    chart = Chart("By decile", f"The actual {measure} of each tenth, with its 95% interval, beside the promise.")
    deciles = figures["deciles"]
    rates = np.full((len(deciles), 3), np.nan)
    for row, decile in enumerate(deciles):
        if actual := decile["actual"]:
            rates[row] = np.array([actual["value"], actual["low"], actual["high"]]) / decile["contacts"]
    promised = [decile["promised_rate"] for decile in deciles]
    plot_deciles(chart, rates, promised, figures["overall"]["actual_rate"], ("actual", "promised"))
    chart.axes.set(ylabel=measure)
    (tick_amounts if is_amount else tick_percentages)(chart.axes.yaxis)
    return chart


def _curve_chart(figures: Figures) -> Chart:
    title, verb = (
        ("Qini curve", "What contact added among the contacts")
        if figures["uplift"]
        else ("Gains", "What the contacts brought")
    )
    chart = Chart(title, f"{verb}, down to this depth of the ranking.")
    axes, curve = chart.axes, figures["curve"]
    axes.plot(curve["depth"], curve["actual"], color=BLUE, label="actual")
    axes.plot(curve["depth"], curve["promised"], color=ORANGE, linewidth=1.2, label="promised")
    total = "amount" if figures["outcome"] == "amount" else "responses"
    axes.set(xlabel="depth of the ranking", ylabel=f"{total} added" if figures["uplift"] else total)
    tick_percentages(axes.xaxis)
    tick_amounts(axes.yaxis)
    chart.add_reference_line([0, 1], [0, curve["actual"][-1]])
    return chart
