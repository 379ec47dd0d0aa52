"""What contact adds down a ranked list: the treated customers at each depth, against the controls at that depth."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from nearkin.campaign.economics import Economics
from nearkin.campaign.qini import Experiment, QiniRanking
from nearkin.campaign.ranking import N_CURVE_POINTS, N_DECILES
from nearkin.campaign.schema import (
    Contrast,
    IncrementalCurve,
    IncrementalProfit,
    Outcome,
    QiniCurve,
    UpliftDecile,
    UpliftSummary,
)
from nearkin.runtime.types import FloatArray

DEPTHS = np.linspace(0, 1, N_CURVE_POINTS)


class UpliftScores(NamedTuple):
    """What models that had not seen an experiment's rows say of them."""

    predicted: FloatArray  # the change that contact makes
    order: FloatArray  # higher comes first in the list: for one fitted model, just `predicted`
    response_order: FloatArray | None = None  # the same for a rival list, ranked by response


def contrast(experiment: Experiment, included: np.ndarray) -> Contrast:
    """The mean outcome of the treated less that of the controls, counting this share of each row."""
    weights = experiment.balanced_weights() * included
    groups = weights * experiment.treated, weights * ~experiment.treated
    if not all(group.any() for group in groups):
        return Contrast(treated=None, control=None, uplift=None, low=None, high=None)
    treated, control = (float(np.average(experiment.outcomes, weights=group)) for group in groups)
    pulls = groups[0] * (experiment.outcomes - treated) / groups[0].sum()
    pulls -= groups[1] * (experiment.outcomes - control) / groups[1].sum()
    n_smaller = min(np.count_nonzero(np.bincount(experiment.customers, group)) for group in groups)
    uplift = treated - control
    if n_smaller < 2:
        return Contrast(treated=treated, control=control, uplift=uplift, low=None, high=None)
    variance = (np.bincount(experiment.customers, pulls) ** 2).sum() * n_smaller / (n_smaller - 1)
    margin = float(stdtrit(n_smaller - 1, 0.975) * np.sqrt(variance))
    return Contrast(treated=treated, control=control, uplift=uplift, low=uplift - margin, high=uplift + margin)


class _Places:
    """Where each row stands in the list. Tied rows share their places."""

    def __init__(self, order: FloatArray, weights: FloatArray) -> None:
        ties = np.unique(-order, return_inverse=True)[1]
        widths = np.bincount(ties, weights) / weights.sum()
        self._starts, self._widths = (widths.cumsum() - widths)[ties], widths[ties]

    def between(self, start: float, end: float) -> FloatArray:
        """How much of each row lies between two depths."""
        before_end, before_start = (((depth - self._starts) / self._widths).clip(0, 1) for depth in (end, start))
        return np.asarray(before_end - before_start).round(9)


def summarize_uplift(
    experiment: Experiment, scores: UpliftScores, outcome: Outcome, n_customers: int, economics: Economics | None
) -> UpliftSummary:
    """Counts and profit are for `n_customers` like these, all of whom could be contacted."""
    places = _Places(scores.order, experiment.weights)

    def predicted(start: float, end: float) -> float:
        return float(np.average(scores.predicted, weights=experiment.weights * places.between(start, end)))

    deciles = []
    for i in range(N_DECILES):
        span = i / N_DECILES, (i + 1) / N_DECILES
        effect = contrast(experiment, places.between(*span))
        contacts = round(span[1] * n_customers) - round(span[0] * n_customers)
        extra = None if effect["uplift"] is None else contacts * effect["uplift"]
        deciles.append(
            UpliftDecile(decile=i + 1, contacts=contacts, responses=extra, predicted=predicted(*span), **effect)
        )
        if economics is not None and extra is not None:
            deciles[-1]["profit"] = economics.profit(contacts, extra)

    uplifts = np.array([contrast(experiment, places.between(0, depth))["uplift"] for depth in DEPTHS], dtype=float)
    is_known = ~np.isnan(uplifts)  # the very top may lack one of the groups
    responses = n_customers * np.interp(DEPTHS, [0, *DEPTHS[is_known]], [0, *(DEPTHS * uplifts)[is_known]])
    summary = UpliftSummary(
        outcome=outcome,
        customers=n_customers,
        overall=contrast(experiment, np.ones(len(scores.order))),
        deciles=deciles,
        curve=IncrementalCurve(
            depth=DEPTHS.tolist(),
            responses=responses.tolist(),
            predicted=list(map(predicted, DEPTHS[:-1], DEPTHS[1:])),
        ),
        qini_curve=QiniCurve(depth=DEPTHS.tolist(), uplift=_qini_curve(experiment, scores.order, n_customers)),
    )
    if scores.response_order is not None:
        summary["qini_curve"]["response"] = _qini_curve(experiment, scores.response_order, n_customers)
    if economics is not None:
        summary["curve"]["profit"] = economics.profit(DEPTHS * n_customers, responses).tolist()
        summary["profit"] = _profit(experiment, scores.predicted, economics, n_customers, responses)
    return summary


def _qini_curve(experiment: Experiment, order: FloatArray, n_customers: int) -> list[float]:
    rows, extra = QiniRanking(experiment, order).curve()
    return (np.interp(DEPTHS * rows[-1], rows, extra) * n_customers / rows[-1]).tolist()


def _profit(
    experiment: Experiment, predicted: FloatArray, economics: Economics, n_customers: int, responses: FloatArray
) -> IncrementalProfit:
    """`responses` are the extra ones down to each of `DEPTHS`."""
    is_chosen = predicted >= economics.break_even
    contacts = round(n_customers * float(np.average(is_chosen, weights=experiment.weights)))
    effect = contrast(experiment, is_chosen)

    def profit_at(rate: float | None) -> float | None:
        return None if rate is None else economics.profit(contacts, contacts * rate)

    extra = contacts * (effect["uplift"] or 0.0)
    return IncrementalProfit(
        cost=economics.cost,
        gain=economics.gain,
        threshold=economics.break_even,
        break_even={
            "depth": contacts / n_customers,
            "contacts": contacts,
            "responses": extra,
            "profit": economics.profit(contacts, extra),
        },
        everyone={
            "depth": 1.0,
            "contacts": n_customers,
            "responses": responses[-1],
            "profit": economics.profit(n_customers, responses[-1]),
        },
        chosen=effect,
        low=profit_at(effect["low"]),
        high=profit_at(effect["high"]),
        counting_all_responses=profit_at(effect["treated"]),
    )
