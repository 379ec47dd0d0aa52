"""The numbers behind the page's profit planner, which `planner.js` works on. They hold none of the user's text."""

from typing import TypedDict

from nearkin.campaign.schema import CampaignSummary, UpliftSummary

DEPTH_WITHOUT_COST = 0.1


class Plan(TypedDict):
    customers: int
    has_amounts: bool
    points: list[tuple[float, float]]  # contacts and responses, in ascending order of contacts
    predicted: list[float]  # the mean score of each equal part of the list
    deciles: list[tuple[int, float | None]]  # contacts and responses
    cost: float | None
    gain: float | None
    contacts: int  # where the planner starts


def make_plan(ranking: CampaignSummary | UpliftSummary) -> Plan:
    """The recommended cut is one of the points, so that the planner starts from the verdict's very figures."""
    curve, n_customers, profit = ranking["curve"], ranking["customers"], ranking.get("profit")
    points = {
        round(depth * n_customers, 6): total for depth, total in zip(curve["depth"], curve["responses"], strict=True)
    }
    contacts = round(DEPTH_WITHOUT_COST * n_customers)
    if profit is not None:
        cut = profit["break_even"]
        contacts = cut["contacts"]
        points[contacts] = (cut["profit"] + profit["cost"] * contacts) / profit["gain"]  # `responses` may be rounded
    return Plan(
        customers=n_customers,
        has_amounts=ranking["outcome"] == "amount",
        points=sorted(points.items()),
        predicted=curve["predicted"],
        deciles=[(decile["contacts"], decile["responses"]) for decile in ranking["deciles"]],
        cost=None if profit is None else profit["cost"],
        gain=None if profit is None else profit["gain"],
        contacts=contacts,
    )
