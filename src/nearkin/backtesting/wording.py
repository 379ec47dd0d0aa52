"""A back-test's verdict, and the phrases that its text and its page share."""

from collections.abc import Iterable

from nearkin.backtesting.schema import Estimate, Figures, Results
from nearkin.campaign.economics import NO_CONTROL_GROUP
from nearkin.campaign.schema import Outcome
from nearkin.report.wording import NO_VALUE, format_mean, format_money, format_total, money_decimals

WARNINGS = ("training_rows", "not_randomised")  # the findings that go before the verdict's own sentences


def _numbers(estimate: Estimate) -> tuple[float, float, float]:
    return estimate["value"], estimate["low"], estimate["high"]


def decimals_for(outcome: Outcome, estimates: Iterable[Estimate | None]) -> int:
    """How many decimals totals that stand together all get."""
    return money_decimals(number for one in estimates if one for number in _numbers(one)) if outcome == "amount" else 0


def format_count(count: float) -> str:
    """Whole, unless equal scores share a place."""
    return f"{count:,.2f}".removesuffix(".00")


def format_estimate(outcome: Outcome, estimate: Estimate | None, decimals: int | None = None) -> str:
    """Such as "120 (101 to 142)". Money is an "amount". By default the three numbers settle their `decimals`."""
    if estimate is None:
        return NO_VALUE
    decimals = decimals_for(outcome, [estimate]) if decimals is None else decimals
    value, low, high = (f"{number:z,.{decimals}f}" for number in _numbers(estimate))
    return f"{value} ({low} to {high})"


def scope_sentences(figures: Figures) -> str:
    """What was tested on what."""
    source = f" of {figures['source']}" if figures["source"] else ""
    response = "" if figures["positive"] is None else f", with {figures['positive']!r} as the response"
    sentences = (
        f"Back-test of {figures['model'] or 'the model'} on {figures['rows']:,} rows{source}. "
        f"The outcome is {figures['target']!r}{response}."
    )
    if group := figures["control_group"]:
        value = repr(group["value"]) if group["value"] else "blank"
        sentences += f" The controls are those whose {group['column']!r} is {value}."
    if figures["gain"] is not None:
        unit = "a response" if figures["outcome"] == "response" else "each unit"
        sentences += f" A contact costs {figures['cost']:,.12g}, and {unit} brings {figures['gain']:,.12g}."
    is_steady = not figures["drift"] and all(finding["kind"] != "own_scores" for finding in figures["findings"])
    return f"{sentences} Ranges are 95% intervals." + " No drift was found." * is_steady


def warnings(figures: Figures) -> list[str]:
    return [finding["message"] for finding in figures["findings"] if finding["kind"] in WARNINGS]


def conclusions(figures: Figures) -> list[str]:
    """First what contact added, if controls show it; then the promise, what it earned, and the ranking."""
    results = figures["selected"] or figures["overall"]
    if results["contacts"]:
        sentences = [_added(figures, results), _against_controls(figures, results)]
        sentences += [_judgement(results), _promise(figures, results), _profit(figures, results)]
    else:  # the scores can still be judged, but what contacting everyone earned is not this list's profit
        everyone = figures["overall"]
        sentences = [_empty_list(figures), f"{_judgement(everyone)} {_promise(figures, everyone)}"]
    return list(filter(None, [*sentences, _ranking(figures)]))


def _empty_list(figures: Figures) -> str:
    if figures["blank_outcomes"]:
        return "The cut selects no contact whose outcome is known, so the list has no result to report."
    return "The cut selects nobody to contact, so the list costs nothing and earns nothing."


def _judgement(results: Results) -> str:
    if (actual := results["actual"]) is None:
        return "The list has no control, so its promise cannot be judged."
    if not results["beyond_chance"]:
        return "The model's promise held, within chance."
    return f"The model promised too {'much' if results['promised'] > actual['value'] else 'little'}, beyond chance."


def _added(figures: Figures, results: Results) -> str:
    """It leads, since a promise can be kept by people who would have bought anyway."""
    if (incremental := results["incremental"]) is None:
        return ""
    extra = _quantity(figures, format_estimate(figures["outcome"], incremental), is_extra=True)
    if (profit := results["profit"]["incremental"] if "profit" in results else None) is None:
        return f"Against the controls, contact brought {extra}."
    if profit["high"] < 0 or profit["low"] > 0:
        result = "lost money" if profit["high"] < 0 else "made money"
    else:
        result = f"seems {'not ' * (profit['value'] <= 0)}to have paid, though chance leaves that open"
    return (
        f"Against the controls, contact {result}. It brought {extra}, and an incremental profit of "
        f"{format_estimate('amount', profit)}."
    )


def _quantity(figures: Figures, text: str, is_extra: bool) -> str:
    if figures["outcome"] == "amount":
        return f"{'an extra' if is_extra else 'a total'} {figures['target']} of {text}"
    return f"{text} {'extra ' * is_extra}responses"


def _promise(figures: Figures, results: Results) -> str:
    who = "the list's" if results is figures["selected"] else "all"
    promised = _quantity(figures, format_total(figures["outcome"], results["promised"]), figures["uplift"])
    got = f", and got {format_estimate(figures['outcome'], results['actual'])}" if results["actual"] else ""
    return f"From {who} {results['contacts']:,.0f} contacts it promised {promised}{got}."


def _profit(figures: Figures, results: Results) -> str:
    sentences = []
    if (profit := results.get("profit")) and profit["actual"]:
        subject = "The incremental" if figures["uplift"] else "The"
        if results["incremental"] and not figures["uplift"]:
            subject = "Counting those who would have bought anyway, the"
        sentences.append(
            f"{subject} profit was {format_estimate('amount', profit['actual'])}, "
            f"against a promised {format_money(profit['promised'])}, after a cost of {format_money(profit['cost'])}."
        )
    if results["incremental"] is None and not figures["uplift"]:
        sentences.append(NO_CONTROL_GROUP)
    return " ".join(sentences)


def _against_controls(figures: Figures, results: Results) -> str:
    if (incremental := results["incremental"]) is None:
        return ""
    outcome = figures["outcome"]
    rate = "response rate" if outcome == "response" else f"mean {figures['target']}"
    sentences = (
        f"The contacts' {rate} was {format_mean(outcome, results['contact_rate'])}, against "
        f"{format_mean(outcome, results['control_rate'])} for {results['controls']:,.0f} controls."
    )
    if incremental["low"] <= 0 <= incremental["high"]:
        sentences += " Chance alone could explain that difference."
    return sentences


def _ranking(figures: Figures) -> str:
    sentences, top, outcome = [], figures["deciles"][0], figures["outcome"]
    if figures["uplift"] and top["actual_rate"] is not None:
        sentences.append(
            f"The uplift was {format_mean(outcome, top['actual_rate'])} in the top tenth, and "
            f"{format_mean(outcome, figures['overall']['actual_rate'])} over all."
        )
    if (share := figures["top_tenth_share"]) is not None:
        whole = "the responses" if outcome == "response" else f"the total {figures['target']}"
        sentences.append(f"The top tenth of these customers brought {share:.0%} of {whole}, where chance gives 10%.")
    if auc := figures["auc"]:
        sentences.append(
            f"The AUC is {auc['value']:.3f} ({auc['low']:.3f} to {auc['high']:.3f}), where chance gives 0.5."
        )
    return " ".join(sentences)
