"""Charts of a ranking of customers, some of whom responded."""

import numpy as np

from nearkin.campaign.schema import CampaignSummary, UpliftSummary
from nearkin.report.charts.chart import BLUE, ORANGE, Chart, short_label, tick_amounts, tick_percentages
from nearkin.report.wording import format_money
from nearkin.runtime.text import format_number


def campaign_charts(campaign: CampaignSummary, model: str) -> dict[str, Chart]:
    """Every chart of this module that applies, by name. `model` made the ranking."""
    charts = {"gains": gains_chart(campaign, model), "lift": lift_chart(campaign)}
    if "profit" in campaign:
        charts["profit"] = profit_chart(campaign)
    if campaign["outcome"] == "response":
        charts["roc"] = roc_chart(campaign, model)
        charts["precision_recall"] = precision_recall_chart(campaign, model)
    charts["calibration"] = calibration_chart(campaign)
    return charts


def gains_chart(campaign: CampaignSummary, model: str) -> Chart:
    whole, reached = (
        ("the whole amount", "amount") if campaign["outcome"] == "amount" else ("all responders", "responders")
    )
    chart = Chart("Gains", f"The share of {whole} reached by going this far down the list.")
    axes, curve = chart.axes, campaign["curve"]
    axes.plot(curve["depth"], curve["gain"], color=BLUE, label=short_label(model))
    axes.set(xlabel="customers contacted", ylabel=f"{reached} reached")
    tick_percentages(axes.xaxis, axes.yaxis)
    chart.add_reference_line([0, 1], [0, 1])
    return chart


def lift_chart(campaign: CampaignSummary) -> Chart:
    mean = "mean amount" if campaign["outcome"] == "amount" else "response rate"
    chart = Chart("Lift by decile", f"The {mean} of each tenth of the list, over the average.")
    axes = chart.axes
    numbers = [decile["decile"] for decile in campaign["deciles"]]
    bars = axes.bar(numbers, [decile["lift"] for decile in campaign["deciles"]], color=BLUE)
    axes.bar_label(bars, fmt="%.1f", fontsize=9, padding=2, bbox={"color": "white", "pad": 0})
    axes.set_xticks(numbers)
    axes.margins(y=0.1)
    axes.set(xlabel="decile, best scores first", ylabel="times chance")
    chart.add_reference_line([numbers[0] - 0.5, numbers[-1] + 0.5], [1, 1])
    return chart


def profit_chart(ranking: CampaignSummary | UpliftSummary) -> Chart:
    curve, profit = ranking["curve"], ranking["profit"]
    chart = Chart(
        "Profit",
        f"What contacting this share of these customers would have {'added' if 'overall' in ranking else 'earned'}, "
        f"at a cost of {format_number(profit['cost'])} and a gain of {format_number(profit['gain'])}.",
    )
    axes = chart.axes
    axes.plot(curve["depth"], curve["profit"], color=BLUE)
    cuts = [(profit["break_even"], "break-even", "o")]
    if "overall" not in ranking and "half" in ranking["profit"]:
        cuts.append((ranking["profit"]["half"], "0.5 cut", "s"))
    for cut, name, marker in cuts:
        axes.plot(cut["depth"], cut["profit"], marker, color=ORANGE, label=f"{name}: {format_money(cut['profit'])}")
    axes.set(xlabel="customers contacted", ylabel="profit")
    tick_percentages(axes.xaxis)
    tick_amounts(axes.yaxis)
    chart.add_reference_line([0, 1], [0, profit["everyone"]["profit"]])
    return chart


def roc_chart(campaign: CampaignSummary, model: str) -> Chart:
    chart = Chart("ROC curve", "Responders reached against others contacted. AUC is the area beneath.")
    axes = chart.axes
    rate = campaign["response_rate"]
    depth = np.array(campaign["curve"]["depth"])
    true_positive_rate = np.array(campaign["curve"]["gain"])
    false_positive_rate = (depth - true_positive_rate * rate) / (1 - rate)
    axes.plot(false_positive_rate, true_positive_rate, color=BLUE, label=short_label(model))
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    tick_percentages(axes.xaxis, axes.yaxis)
    chart.add_reference_line([0, 1], [0, 1])
    return chart


def precision_recall_chart(campaign: CampaignSummary, model: str) -> Chart:
    chart = Chart("Precision and recall", "How many of those contacted respond, as more of the responders are reached.")
    axes = chart.axes
    rate = campaign["response_rate"]
    depth = np.array(campaign["curve"]["depth"][1:])  # at depth 0 there is no precision
    recall = np.array(campaign["curve"]["gain"][1:])
    precision = recall * rate / depth
    axes.plot(recall, precision, color=BLUE, label=short_label(model))
    axes.set_ylim(bottom=0)
    axes.set(xlabel="recall", ylabel="precision")
    tick_percentages(axes.xaxis, axes.yaxis)
    chart.add_reference_line([0, 1], [rate, rate])
    return chart


def calibration_chart(campaign: CampaignSummary) -> Chart:
    chart = Chart(
        "Calibration", "Each point is a tenth of the list. On the line, the predictions can be taken at face value."
    )
    axes = chart.axes
    predicted = [decile["predicted"] for decile in campaign["deciles"]]
    observed = [decile["observed"] for decile in campaign["deciles"]]
    axes.plot(predicted, observed, "o-", color=BLUE, markersize=5)
    outcome = campaign["outcome"]
    axes.set(xlabel=f"predicted {outcome}", ylabel=f"observed {outcome}")
    (tick_amounts if outcome == "amount" else tick_percentages)(axes.xaxis, axes.yaxis)
    diagonal = [0, max(predicted + observed)]
    chart.add_reference_line(diagonal, diagonal, "perfect")
    return chart
