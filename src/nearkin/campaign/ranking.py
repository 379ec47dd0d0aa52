"""What comes of contacting customers in order of score. Tied scores share their places."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.runtime.errors import InputError

CURVE_POINTS = 101
THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9)


class Ranking:
    """Running totals at each distinct score, highest first. Between them, a tied group is taken in proportion."""

    def __init__(self, positive: np.ndarray, scores: np.ndarray) -> None:
        order = np.argsort(-scores)
        ends = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
        self.scores, self.rows, self.responders = scores[order][ends], len(order), int(positive.sum())
        self.contacts, self.hits = np.append(0, ends + 1), np.append(0, positive[order].cumsum()[ends])

    def hits_in(self, contacts: Any) -> Any:
        return np.interp(contacts, self.contacts, self.hits)

    def gain(self, depth: Any) -> Any:
        """The share of responders in this top share of the list."""
        return self.hits_in(depth * self.rows) / self.responders

    def roc_auc(self) -> float:
        return float(
            np.trapezoid(self.hits, self.contacts - self.hits) / self.responders / (self.rows - self.responders)
        )

    def average_precision(self) -> float:
        return float(np.diff(self.hits) @ (self.hits[1:] / self.contacts[1:]) / self.responders)

    def at_threshold(self, threshold: float) -> tuple[int, int]:
        """The contacts and hits of those that score this or more."""
        stop = np.count_nonzero(self.scores >= threshold)
        return int(self.contacts[stop]), int(self.hits[stop])


class Economics(NamedTuple):
    cost: float  # of a contact
    gain: float  # from a response

    @classmethod
    def given(cls, cost: float | None, gain: float | None) -> "Economics | None":
        if cost is None and gain is None:
            return None
        if cost is None or gain is None:
            raise InputError("Give --cost and --gain together: what a contact costs, and what a response brings.")
        if not (0 <= cost < np.inf and 0 < gain < np.inf):
            raise InputError("--cost must be 0 or more, and --gain above 0.")
        return cls(float(cost), float(gain))

    @property
    def break_even(self) -> float:
        return self.cost / self.gain

    def profit(self, contacts: Any, hits: Any) -> Any:
        return self.gain * hits - self.cost * contacts


def campaign_facts(positive: np.ndarray, probabilities: np.ndarray, economics: Economics | None) -> dict[str, Any]:
    ranking, rows = Ranking(positive, probabilities), len(positive)
    edges, depths = np.linspace(0, rows, 11), np.linspace(0, 1, CURVE_POINTS)
    observed = np.diff(ranking.hits_in(edges)) / (rows / 10)
    expected = np.append(0, (np.diff(ranking.contacts) * ranking.scores).cumsum())
    predicted = np.diff(np.interp(edges, ranking.contacts, expected)) / (rows / 10)
    rate = ranking.responders / rows
    facts: dict[str, Any] = {"rows": rows, "response_rate": rate, "thresholds": []}
    facts["deciles"] = [
        {
            "decile": n + 1,
            "predicted": predicted[n],
            "observed": observed[n],
            "lift": observed[n] / rate,
            "gain": ranking.gain((n + 1) / 10),
        }
        for n in range(10)
    ]
    for threshold in THRESHOLDS:
        contacts, hits = ranking.at_threshold(threshold)
        shares = {
            "contacted": contacts / rows,
            "precision": hits / contacts if contacts else None,
            "recall": hits / ranking.responders,
        }
        facts["thresholds"].append({"threshold": threshold, **shares})
    facts["curve"] = {"depth": depths, "gain": ranking.gain(depths)}  # ROC and precision follow from these
    if economics:
        profits = economics.profit(ranking.contacts, ranking.hits)
        cuts = {"break_even": ranking.at_threshold(economics.break_even), "half": ranking.at_threshold(0.5)}
        cuts |= {
            "everyone": (rows, ranking.responders),
            "best": (ranking.contacts[profits.argmax()], ranking.hits[profits.argmax()]),
        }
        facts["curve"]["profit"] = economics.profit(depths * rows, ranking.hits_in(depths * rows))
        facts["profit"] = {**economics._asdict(), "threshold": economics.break_even}
        for name, (contacts, hits) in cuts.items():
            facts["profit"][name] = {
                "depth": contacts / rows,
                "contacts": contacts,
                "responses": hits,
                "profit": economics.profit(contacts, hits),
            }
    return facts
