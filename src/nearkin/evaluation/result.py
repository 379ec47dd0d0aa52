"""`Evaluation`, which `evaluate` and `compare` return."""

import copy
from typing import TYPE_CHECKING

from nearkin.report.result import Result
from nearkin.report.schema import EvaluationSummary
from nearkin.report.text import render_text

if TYPE_CHECKING:  # Matplotlib is slow to import, so it waits until a chart is wanted
    from matplotlib.figure import Figure


class Evaluation(Result):
    """The scores, paired tests, findings and verdict of `evaluate` or `compare`.

    It prints as a verdict and tables, and shows as the full report in a notebook. It holds no row of the data.

    Parameters
    ----------
    summary : dict
        All the figures, as `to_dict` returns them.

    Examples
    --------
    >>> from nearkin import evaluate
    >>> ages = [20 + 7 * i % 60 for i in range(60)]
    >>> customers = {"age": ages, "bought": ["yes" if age > 55 else "no" for age in ages]}
    >>> print(evaluate(customers, "bought", cv="kfold", folds=3))  # doctest: +ELLIPSIS
    Verdict
      The top 10% hold 25% of responders, 2.5 times chance. ...
    Classification of 'bought' on 60 rows; the positive class is 'yes'.
      number: age
    ...
    """

    def __init__(self, summary: EvaluationSummary) -> None:
        self._summary = summary

    def to_dict(self) -> EvaluationSummary:
        """Give every figure as plain data, ready for JSON. A number that is undefined is None.

        Returns
        -------
        summary : dict
            A new copy. `nearkin.report.schema.EvaluationSummary` gives the type of every part.

            - "task", "target", "rows", "classes", "positive", "columns", "seed": what was evaluated.
            - "results": for each scheme and model, its "scores" with their 95% intervals, and its times.
            - "comparisons": for each scheme, pair of models and score, the "difference" and its "p_value".
            - "findings": reasons to doubt the scores, and what was left out. Each has a "kind" and a "message".
            - "verdict": sentences about the "featured" model, judged by the "headline_score".
            - "campaign": for two classes or an amount, the deciles, thresholds, gains curve and profit.
            - "uplift", "groups": given a treatment, in place of "campaign", what contact adds and who was contacted.
            - "source", "date": the name of the file, if one was read, and the day of the evaluation.
            - "fit": for regression, predicted against actual amounts, and the residuals.
            - "plain_k", "chosen", "column_shares", "k_curve": from `evaluate`, what its k-NN models used.
            - "drivers": from `evaluate`, each main column's "importance" and "direction".
            - "neighbours": from `evaluate`, the "headline" score and the "loss" with and without the neighbours' vote.
            - "weighting": given a weight or a base rate, the "response_rate" and how many "customers" counts are for.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from nearkin import KNeighborsClassifier, compare
        >>> result = compare({"knn": KNeighborsClassifier()}, *load_iris(return_X_y=True), cv="kfold", folds=3)
        >>> baseline, knn = result.to_dict()["results"]
        >>> knn["model"], knn["rows_scored"], knn["scores"]["accuracy"]["mean"] > 0.9
        ('knn', 150, True)
        """
        return copy.deepcopy(self._summary)

    def figures(self) -> dict[str, "Figure"]:
        """Draw the report's charts, to restyle or save.

        Returns
        -------
        figures : dict of matplotlib.figure.Figure
            New figures, by name. Which there are depends on the evaluation:

            - always: "comparison".
            - from `evaluate`: "score_against_k" and "column_weights".
            - for up to 100 classes: "confusion".
            - for two classes with probabilities: "gains", "lift", "roc", "precision_recall" and "calibration", and
              "profit" if a cost and a gain were given.
            - for regression: "predicted_against_actual" and "residuals"; for amounts, also "gains", "lift",
              "calibration" and "profit".
            - given a treatment, only "comparison", "column_weights", "qini", "uplift" and "profit".

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from nearkin import KNeighborsClassifier, compare
        >>> result = compare({"knn": KNeighborsClassifier()}, *load_iris(return_X_y=True), cv="kfold", folds=3)
        >>> figures = result.figures()
        >>> list(figures)
        ['comparison', 'confusion']
        >>> figures["confusion"].savefig("confusion.png")
        """
        from nearkin.report.charts.catalog import draw_charts

        return {name: chart.figure for name, chart in draw_charts(self._summary).items()}

    def __repr__(self) -> str:
        return render_text(self._summary)

    def _render_html(self) -> str:
        from nearkin.report.page import render_html  # Matplotlib is slow to import

        return render_html(self._summary)
