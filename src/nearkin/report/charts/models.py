"""Charts of how the models compare, where one of them errs, and what it learned."""

import numpy as np

from nearkin.report.charts.chart import BLUE, PALETTE, Chart, short_label, tick_amounts, tick_percentages
from nearkin.report.schema import ChosenParams, Measurements, RegressionFit, ValidationCurve, results_by_scheme
from nearkin.report.wording import SCHEME_NAMES, SCORE_NAMES
from nearkin.voting.targets import Label

SCHEME_MARKERS = "osD^v"
SCHEME_SPACING = 0.18  # between one model's error bars, where the models are 1 apart
MAX_COLUMNS_DRAWN = 14
MAX_CLASSES_DRAWN = 12


def comparison_chart(measurements: Measurements) -> Chart:
    chart = Chart("Models and schemes", "The score on unseen rows, with its 95% interval.")
    axes = chart.axes
    score_name = measurements["headline_score"]
    models = list(dict.fromkeys(result["model"] for result in measurements["results"]))
    by_scheme = results_by_scheme(measurements)
    for i, (scheme, results) in enumerate(by_scheme.items()):
        scores = [result["scores"][score_name] for result in results]
        mean, low, high = np.array([[score["mean"], score["low"], score["high"]] for score in scores], dtype=float).T
        offset = (i - (len(by_scheme) - 1) / 2) * SCHEME_SPACING
        axes.errorbar(
            mean,
            np.arange(len(models)) + offset,
            xerr=[mean - low, high - mean],
            label=SCHEME_NAMES[scheme],
            fmt=SCHEME_MARKERS[i],
            color=PALETTE[i],
            capsize=3,
            markersize=5,
        )
    axes.set_yticks(range(len(models)), map(short_label, models))
    axes.set(xlabel=SCORE_NAMES[score_name], ylim=(-0.6, len(models) - 0.4))
    chart.add_legend()
    return chart


def validation_curve_chart(curve: ValidationCurve, chosen: ChosenParams) -> Chart:
    chart = Chart("Score against k", "On rows held out inside each training fold.")
    axes = chart.axes
    axes.semilogx(curve["k"], np.array(curve["mean"], dtype=float), "o-", color=BLUE, markersize=4)
    axes.set(xlabel="neighbours, k", ylabel=SCORE_NAMES[curve["score"]])
    tick_amounts(axes.xaxis)
    axes.tick_params(which="minor", labelbottom=False)
    median_k = int(np.median(chosen["k"]))
    chart.add_reference_line([median_k, median_k], axes.get_ylim(), f"chosen: {median_k}")
    return chart


def confusion_chart(confusion: list[list[int]], classes: list[Label]) -> Chart:
    chart = Chart(
        "Confusion matrix", "Each row predicted as its likeliest class. Shading is the share of the actual class."
    )
    axes = chart.axes
    all_counts = np.array(confusion)
    class_sizes = all_counts.sum(axis=1)
    largest = np.sort(np.argsort(-class_sizes, kind="stable")[:MAX_CLASSES_DRAWN])
    counts = all_counts[np.ix_(largest, largest)]
    shares = counts / class_sizes[largest, None].clip(1)

    positions = np.arange(len(largest))
    axes.pcolormesh(positions, positions, shares, cmap="Blues", vmin=0, vmax=1.1)
    font_size = 11 if len(largest) < 5 else 7
    for (row, column), count in np.ndenumerate(counts):
        color = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, f"{count:,}", ha="center", va="center", color=color, fontsize=font_size)

    labels = [short_label(classes[position]) for position in largest]
    if len(labels) > 3:
        axes.set_xticks(positions, labels, rotation=40, ha="right")
    else:
        axes.set_xticks(positions, labels)
    axes.set_yticks(positions, labels)
    axes.invert_yaxis()
    axes.grid(False)
    x_label = "predicted"
    if len(classes) > MAX_CLASSES_DRAWN:
        x_label += f" (the {MAX_CLASSES_DRAWN} largest classes)"
    axes.set(xlabel=x_label, ylabel="actual")
    return chart


def predicted_against_actual_chart(fit: RegressionFit) -> Chart:
    chart = Chart(
        "Predicted against actual", "Rows in bands of prediction: the mean outcome, and the range that holds 80%."
    )
    axes = chart.axes
    predicted = fit["predicted"]
    axes.fill_between(predicted, fit["low"], fit["high"], color=BLUE, alpha=0.18, linewidth=0, label="80% of rows")
    axes.plot(predicted, fit["actual"], "o-", color=BLUE, markersize=4, label="mean")
    axes.set(xlabel="predicted", ylabel="actual")
    tick_amounts(axes.xaxis, axes.yaxis)
    chart.add_reference_line(predicted, predicted, "perfect")
    return chart


def residuals_chart(fit: RegressionFit) -> Chart:
    chart = Chart("Residuals", "Actual less predicted. The outermost bars take in the furthest 0.5% on each side.")
    axes = chart.axes
    axes.stairs(fit["residual_counts"], fit["residual_edges"], fill=True, color=BLUE)
    axes.set(xlabel="residual", ylabel="rows")
    tick_amounts(axes.xaxis)
    return chart


def column_shares_chart(column_shares: dict[str, float]) -> Chart:
    chart = Chart("What makes customers alike", "Each column's share of the learned distance.")
    axes = chart.axes
    names = list(column_shares)[:MAX_COLUMNS_DRAWN]
    names.reverse()  # bars are drawn from the bottom up
    shares = [column_shares[name] for name in names]
    bars = axes.barh(range(len(names)), shares, color=BLUE)
    axes.bar_label(bars, [f"{share:.1%}" for share in shares], padding=2, fontsize=8)
    axes.set_yticks(range(len(names)), map(short_label, names), fontsize=9)
    axes.margins(x=0.16, y=0.02)
    axes.grid(False, axis="y")
    axes.set(xlabel="share of the distance")
    tick_percentages(axes.xaxis)
    return chart
