import numpy as np
import pytest

from nearkin.campaign.economics import Economics
from nearkin.campaign.ranking import Audience, Ranking, summarize_rankings


def test_a_worked_example():
    # Twenty customers, five responders. Places 2 to 5 are tied and hold two responders: half a responder each.
    scores = np.array([0.9, 0.6, 0.6, 0.6, 0.6, 0.4, 0.3, 0.2] + [0.05] * 12)
    responded = np.array([1, 0, 1, 0, 1, 0, 1, 0] + [0] * 11 + [1], dtype=bool)
    for order in np.arange(20), np.random.default_rng(0).permutation(20):
        ranking = Ranking(responded[order], scores[order])
        summary = summarize_rankings([ranking], Audience(20, 5, 20), Economics(cost=1, gain=4))
        assert [decile["gain"] for decile in summary["deciles"][:4]] == pytest.approx([1.5 / 5, 2.5 / 5, 3 / 5, 4 / 5])
        assert [decile["lift"] for decile in summary["deciles"]] == pytest.approx([3, 2, 1, 2] + [1 / 3] * 6)
        assert summary["deciles"][0]["predicted"] == pytest.approx(0.75)
        profits = {
            name: (cut["contacts"], cut["profit"]) for name, cut in summary["profit"].items() if isinstance(cut, dict)
        }
        assert profits == {"break_even": (7, 9), "half": (5, 7), "everyone": (20, 0), "best": (7, 9)}
        assert summary["thresholds"][5] == {"threshold": 0.5, "contacted": 0.25, "precision": 0.6, "recall": 0.6}
