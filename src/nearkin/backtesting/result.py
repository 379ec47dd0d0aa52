"""`Backtest`, which `backtest` returns."""

import copy

from nearkin.backtesting.schema import BacktestSummary
from nearkin.backtesting.text import render_text
from nearkin.report.result import Result


class Backtest(Result):
    """What a model promised beside what happened, from `backtest`.

    It prints as a verdict and tables, and shows as the full report in a notebook. It holds no row of the data.

    Parameters
    ----------
    summary : dict
        All the figures, as `to_dict` returns them.

    Examples
    --------
    >>> from nearkin import TableRegressor, backtest
    >>> model = TableRegressor().fit({"age": range(20, 80)}, [age % 7 + age / 4 for age in range(20, 80)])
    >>> print(backtest(model, {"age": [25, 45, 65], "spent": [0, 1, 2]}, target="spent"))  # doctest: +ELLIPSIS
    Verdict
      The model promised too much, beyond chance.
    ...
    """

    def __init__(self, summary: BacktestSummary) -> None:
        self._summary = summary

    def to_dict(self) -> BacktestSummary:
        """Give every figure as plain data, ready for JSON. A number that is undefined is None.

        Returns
        -------
        summary : dict
            A new copy. `nearkin.backtesting.schema.BacktestSummary` gives the type of every part.

            - "verdict", "findings": sentences, and reasons to doubt them, each with a "kind" and a "message".
            - "overall", "selected", "deciles": for everyone, the list if it was cut, and each tenth, the "contacts",
              "promised", "actual", "beyond_chance", "incremental" and "profit". What really happened has a "value",
              and a 95% interval from "low" to "high".
            - "auc", "top_tenth_share", "curve": how well the ranking held.
            - "drift": the columns that have drifted, the most first.
            - "by": for each such column, each value's "selection_rate" and "results".
            - "rows", "repeats", "blank_outcomes", "control_group": what was read, and what was left out.

        Examples
        --------
        >>> from nearkin import TableClassifier, backtest
        >>> model = TableClassifier().fit({"age": range(20, 80)}, [age > 55 for age in range(20, 80)])
        >>> result = backtest(model, {"age": [25, 45, 65, 75], "bought": [0, 0, 1, 1]}, target="bought")
        >>> result.to_dict()["auc"]["value"]
        1.0
        """
        return copy.deepcopy(self._summary)

    def __repr__(self) -> str:
        return render_text(self._summary)

    def _render_html(self) -> str:
        from nearkin.backtesting.page import render_html  # Matplotlib is slow to import

        return render_html(self._summary)
