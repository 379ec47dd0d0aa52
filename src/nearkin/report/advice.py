"""Whom to contact, how many, and what it earns, in plain words. Each list of paragraphs starts with its headline."""

from nearkin.campaign.economics import NO_CONTROL_GROUP
from nearkin.campaign.schema import (
    CampaignSummary,
    Contrast,
    IncrementalProfit,
    Outcome,
    ProfitSummary,
    UpliftSummary,
)
from nearkin.report.wording import format_mean, format_money, format_total, money_decimals
from nearkin.runtime.text import format_number

MIN_NOTABLE_PROFIT_RATIO = 1.05  # of the break-even cut to the 0.5 cut


def campaign_advice(campaign: CampaignSummary, target: str, is_weighted: bool, counted: str) -> list[str]:
    outcome, top = campaign["outcome"], campaign["deciles"][0]
    whole = f"all {target!r}" if outcome == "amount" else "responders"
    lift = (
        f"The top 10% hold {top['gain']:.0%} of {whole}, {top['lift']:.1f} times chance. "
        f"Those {top['contacts']:,} {counted} bring {_total(outcome, top['responses'], target)}."
    )
    if "profit" not in campaign:
        return [lift]
    profit = campaign["profit"]
    n_rows, n_scored = campaign["customers"], campaign["rows"]
    scaled = f", scaled up from the {n_scored:,} that were scored" if n_scored < n_rows else ""
    audience = f"{n_rows:,} customers" if is_weighted else f"all {n_rows:,} rows{scaled}"
    rule = f"expected {target!r}" if outcome == "amount" else "chance of responding"
    return [
        _headline(profit, "earn", counted) + ("" if is_weighted else _profit_range(campaign)),
        f"{_cut(profit, outcome, rule, target, 'bring')} {_other_cuts(profit)}",
        f"These sums are for {audience}. {assumption(campaign, target)}",
        lift,
    ]


def uplift_advice(uplift: UpliftSummary, target: str, counted: str) -> list[str]:
    outcome, top = uplift["outcome"], uplift["deciles"][0]
    overall = f"Over all customers, {_change(outcome, uplift['overall'], target)}."
    best = f"In the top 10% ({top['contacts']:,} {counted}), {_change(outcome, top, target)}."
    if "profit" not in uplift:
        return [overall] if top["uplift"] is None else [best, overall]
    profit = uplift["profit"]
    headline = _headline(profit, "add", counted)
    details = [_cut(profit, outcome, "predicted uplift", target, "add")]
    if profit["break_even"]["contacts"] and profit["chosen"]["uplift"] is None:
        headline = "Too few customers are above break-even to tell what contacting them adds."
        details = []
    if profit["low"] is not None:
        details.append(f"The profit's 95% interval is {format_money(profit['low'])} to {format_money(profit['high'])}.")
    if (promised := profit["counting_all_responses"]) is not None:
        details.append(
            "Counting all their responses, even those that would have come anyway, would have promised "
            f"{format_money(promised)}."
        )
    details.append(f"Contacting everyone adds {format_money(profit['everyone']['profit'])}.")
    return [headline, " ".join(details), assumption(uplift, target), overall]


def assumption(ranking: CampaignSummary | UpliftSummary, target: str) -> str:
    """What any profit from this ranking takes for granted."""
    outcome = ranking["outcome"]
    if "overall" in ranking:
        treated, control = ranking["overall"]["treated"], ranking["overall"]["control"]
        return (
            f"The profit assumes a {_mean_name(outcome, target)} of {format_mean(outcome, treated)} with contact and "
            f"{format_mean(outcome, control)} without, over all customers. It counts only what contact adds."
        )
    mean = ranking["curve"]["responses"][-1] / ranking["customers"]
    amount = f" and a mean {target!r} of {format_mean(outcome, mean)}" if outcome == "amount" else ""
    rate = f"{100 * ranking['response_rate']:.3g}%"
    return f"The profit assumes a response rate of {rate}{amount} over all customers. {NO_CONTROL_GROUP}"


def _mean_name(outcome: Outcome, target: str) -> str:
    return f"mean {target!r}" if outcome == "amount" else "response rate"


def _total(outcome: Outcome, total: float, target: str) -> str:
    number = format_total(outcome, total)
    return f"{number} in {target!r}" if outcome == "amount" else f"{number} response{'s' * (number != '1')}"


def _change(outcome: Outcome, effect: Contrast, target: str) -> str:
    def points(change: float | None) -> str:
        return format_mean(outcome, change).removesuffix("%")

    return (
        f"contact takes the {_mean_name(outcome, target)} from {format_mean(outcome, effect['control'])} to "
        f"{format_mean(outcome, effect['treated'])}: an uplift of {points(effect['uplift'])}"
        f"{' points' * (outcome == 'response')} (95% interval {points(effect['low'])} to {points(effect['high'])})"
    )


def _headline(profit: ProfitSummary | IncrementalProfit, verb: str, counted: str) -> str:
    cut, n_customers = profit["break_even"], profit["everyone"]["contacts"]
    if not cut["contacts"]:
        return "Contact nobody: no customer is expected to repay the cost."
    depth = f"{cut['depth']:.0%}" if 0.01 <= cut["depth"] <= 0.99 else f"{cut['depth']:.2%}"
    whom = f"the top {cut['contacts']:,} of {n_customers:,} {counted} ({depth})"
    if cut["contacts"] == n_customers:
        whom = f"all {n_customers:,} {counted}"
    if cut["profit"] <= 0:
        return f"Do not count on a profit: contacting {whom} would have made {format_money(cut['profit'])}."
    return f"Contact {whom}, to {verb} a profit of about {format_money(cut['profit'])}."


def _profit_range(campaign: CampaignSummary) -> str:
    """From Wilson's interval for the list's response rate. The summary does not hold the spread of amounts."""
    profit = campaign["profit"]
    contacts = profit["break_even"]["contacts"]
    n_scored = round(contacts * min(1, campaign["rows"] / campaign["customers"]))
    if campaign["outcome"] == "amount" or not n_scored:
        return ""
    n_responses = min(n_scored, round(n_scored * profit["break_even"]["responses"] / contacts))
    from scipy.stats import binomtest  # slow to import, and `train` and `info` do without it

    rates = binomtest(n_responses, n_scored).proportion_ci(method="wilson")
    ends = [contacts * (rate * profit["gain"] - profit["cost"]) for rate in rates]
    low, high = (f"{end:z,.{money_decimals(ends)}f}" for end in ends)
    return f" Allowing for chance, it is between {low} and {high}."


def _cut(profit: ProfitSummary | IncrementalProfit, outcome: Outcome, score: str, target: str, verb: str) -> str:
    """Who is on the list, and where its profit comes from."""
    cut = profit["break_even"]
    unit = f"each unit of {target!r}" if outcome == "amount" else "a response"
    rule = (
        f"At a cost of {format_number(profit['cost'])} a contact and a gain of {format_number(profit['gain'])} for "
        f"{unit}, the list takes everyone whose {score} reaches the break-even of "
        f"{format_mean(outcome, profit['threshold'])}."
    )
    if not cut["contacts"]:
        return rule
    spent = format_money(profit["cost"] * cut["contacts"])
    return f"{rule} Those contacts cost {spent} and {verb} {_total(outcome, cut['responses'], target)}."


def _other_cuts(profit: ProfitSummary) -> str:
    best = profit["best"]
    sentences = [f"Contacting everyone earns {format_money(profit['everyone']['profit'])}."]
    if "half" in profit:
        earned, at_half = profit["break_even"]["profit"], profit["half"]["profit"]
        is_notable = at_half > 0 and earned > MIN_NOTABLE_PROFIT_RATIO * at_half
        ratio = f", so this list earns {earned / at_half:.1f} times that" if is_notable else ""
        sentences.append(
            f"Contacting only those who are more likely than not to respond earns {format_money(at_half)}{ratio}."
        )
    sentences.append(f"In hindsight the best depth was {best['depth']:.0%}, for {format_money(best['profit'])}.")
    return " ".join(sentences)
