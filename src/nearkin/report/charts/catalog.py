"""Which charts an evaluation gets."""

from nearkin.report.charts import models
from nearkin.report.charts.campaign import campaign_charts
from nearkin.report.charts.chart import Chart, chart_style
from nearkin.report.charts.uplift import uplift_charts
from nearkin.report.schema import Measurements, first_result


def draw_charts(measurements: Measurements) -> dict[str, Chart]:
    """Every chart that there are data for, under the names that `Evaluation.figures` and `page.html` use."""
    featured = measurements["featured"]
    classes = measurements["classes"]
    confusion = first_result(measurements, featured).get("confusion")
    with chart_style():
        charts = {"comparison": models.comparison_chart(measurements)}
        if "k_curve" in measurements:
            charts["score_against_k"] = models.validation_curve_chart(measurements["k_curve"], measurements["chosen"])
        if "campaign" in measurements:
            charts |= campaign_charts(measurements["campaign"], featured)
        if "uplift" in measurements:
            charts |= uplift_charts(measurements["uplift"])
        if confusion and classes:
            charts["confusion"] = models.confusion_chart(confusion, classes)
        if "fit" in measurements:
            charts["predicted_against_actual"] = models.predicted_against_actual_chart(measurements["fit"])
            charts["residuals"] = models.residuals_chart(measurements["fit"])
        if "column_shares" in measurements:
            charts["column_weights"] = models.column_shares_chart(measurements["column_shares"])
        for chart in charts.values():
            chart.settle()
    return charts
