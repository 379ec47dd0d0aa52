"""The outcome of `evaluate` or `compare`."""

import copy
import html
import math
import os
from typing import Any

import numpy as np

from nearkin.campaign.ranking import Economics, campaign_facts
from nearkin.evaluation.cross_validation import Scheme
from nearkin.evaluation.splits import MOST_SCORED
from nearkin.evaluation.verdict import headline_score, imbalance, verdict
from nearkin.report.text import as_text
from nearkin.runtime.files import atomic_write


class Evaluation:
    """Prints as a table and a verdict, and renders as the full report in a notebook."""

    def __init__(
        self, schemes: list[Scheme], facts: dict[str, Any], economics: Economics | None, featured: str | None = None
    ) -> None:
        """`featured` is the model that the verdict and the charts are about; by default the best."""
        target = schemes[0].target
        results, comparisons = (
            [own for part in parts for own in part] for parts in zip(*map(Scheme.summary, schemes), strict=True)
        )
        facts = {
            "task": target.task,
            "target": target.name,
            "rows": len(target.values),
            "positive": target.positive_label,
        } | facts
        facts |= {"classes": target.classes, "results": results, "comparisons": comparisons}
        facts["findings"] = facts.get("findings", []) + imbalance(target)
        if any(split.sampled for scheme in schemes for split in scheme.splits):
            message = f"Each test fold is scored on a random {MOST_SCORED:,} of its rows. The intervals allow for that."
            facts["findings"].append({"kind": "sampled", "message": message})
        score = facts["headline_score"] = headline_score(target, results)
        rivals = [own for own in results if own["scheme"] == schemes[0].name and own["model"] != "baseline"]
        facts["featured"] = featured or max(rivals, key=lambda own: own["scores"][score]["mean"])["model"]
        rows, predicted = schemes[0].pooled(facts["featured"])
        if target.classes is None:
            facts["fit"] = _fit_facts(target.values[rows], predicted.decided)
        elif target.positive is not None and predicted.probabilities is not None and np.ptp(target.values[rows]):
            facts["campaign"] = campaign_facts(
                target.values[rows] == target.positive, predicted.probabilities[:, target.positive], economics
            )
        self._facts = _plain(facts)
        self._facts["verdict"] = verdict(self._facts)

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as plain data ready for JSON."""
        return copy.deepcopy(self._facts)

    def to_html(self, path: str | os.PathLike | None = None) -> str:
        """The report, as one page that needs no network. It is also written to `path` if one is given."""
        from nearkin.report.page import as_html

        page = as_html(self._facts)
        if path is not None:
            with atomic_write(path) as file:
                file.write(page.encode())
        return page

    def figures(self) -> dict[str, Any]:
        """The report's charts, as Matplotlib figures."""
        from nearkin.report.charts import figures

        return figures(self._facts)

    def __repr__(self) -> str:
        return as_text(self._facts)

    def _repr_html_(self) -> str:
        page = html.escape(self.to_html())
        return (
            f'<iframe srcdoc="{page}" sandbox title="nearkin report" style="width:100%;height:900px;border:0"></iframe>'
        )


def _fit_facts(truth: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    """Summaries of bands of rows, so that the report holds no customer's own values."""
    order = np.argsort(predicted, kind="stable")
    bands = np.array_split(order, int(np.clip(len(order) // 30, 1, 25)))
    residuals = truth - predicted
    counts, edges = np.histogram(residuals.clip(*np.quantile(residuals, [0.005, 0.995])), 40)
    low, high = np.transpose([np.quantile(truth[band], [0.1, 0.9]) for band in bands])
    means = {
        name: [values[band].mean() for band in bands] for name, values in (("predicted", predicted), ("actual", truth))
    }
    return means | {"low": low, "high": high, "residual_edges": edges, "residual_counts": counts}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: _plain(own) for name, own in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(own) for own in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)
