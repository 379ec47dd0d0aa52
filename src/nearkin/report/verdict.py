"""What an evaluation's figures mean, in plain words."""

from nearkin.campaign.schema import CampaignSummary, ProfitSummary
from nearkin.report.schema import BASELINE, RANKING_SCORES, Comparison, Measurements, VoteSummary, first_result
from nearkin.report.wording import SCHEME_NAMES, SCORE_NAMES, format_interval, format_p_value, format_score
from nearkin.runtime.text import format_number

SIGNIFICANCE_LEVEL = 0.05
MIN_NOTABLE_PROFIT_RATIO = 1.05  # of the break-even cut to the 0.5 cut


def verdict(measurements: Measurements) -> list[str]:
    """Sentences about the featured model, the most important first."""
    sentences = []
    leaks = [finding["column"] for finding in measurements["findings"] if finding["kind"] == "leak"]
    if learned_from := [name for name in leaks if measurements["columns"].get(name) != "ignored"]:
        sentences.append(_leak_warning(learned_from))
    campaign = measurements.get("campaign")
    if campaign is not None:
        sentences.append(_lift_sentence(campaign))
    sentences += _score_sentences(measurements)
    if campaign is not None and "profit" in campaign:
        sentences.append(_profit_sentences(campaign["profit"], campaign["rows"], "weighting" in measurements))
    return sentences


def _leak_warning(columns: list[str]) -> str:
    pronoun = "it" if len(columns) == 1 else "they"
    return f"Check {', '.join(map(repr, columns))} before you trust these scores: {pronoun} may give the outcome away."


def _lift_sentence(campaign: CampaignSummary) -> str:
    top = campaign["deciles"][0]
    return f"The top 10% hold {top['gain']:.0%} of responders, {top['lift']:.1f} times chance."


def _score_sentences(measurements: Measurements) -> list[str]:
    """The featured model's headline score, and how it stands against each other model."""
    model = measurements["featured"]
    score = measurements["headline_score"]
    result = first_result(measurements, model)
    scheme = result["scheme"]
    interval = format_interval(score, result["scores"][score])
    method = SCHEME_NAMES[scheme]
    if scheme == "loo" and score in RANKING_SCORES:
        method = f"{SCHEME_NAMES['kfold']}, since {method} cannot rank rows fairly"
    sentences = [f"On unseen rows, {model} scores {SCORE_NAMES[score]} {interval} by {method}."]
    for comparison in measurements["comparisons"]:
        is_headline = comparison["scheme"] == scheme and comparison["score"] == score
        if is_headline and model in (comparison["a"], comparison["b"]):
            sentences.append(_comparison_sentence(measurements, comparison))
    return sentences


def _comparison_sentence(measurements: Measurements, comparison: Comparison) -> str:
    featured_is_a = comparison["a"] == measurements["featured"]
    other = comparison["b"] if featured_is_a else comparison["a"]
    score = comparison["score"]
    p_value = comparison["p_value"]
    difference = comparison["difference"]

    other_name = "the no-skill baseline" if other == BASELINE else other
    other_score = format_score(score, first_result(measurements, other)["scores"][score]["mean"])
    rival = f"{other_name} ({other_score}, {format_p_value(p_value)})"
    if p_value is None or difference is None or p_value >= SIGNIFICANCE_LEVEL:
        return f"These data cannot tell it from {rival}."
    lead = difference if featured_is_a else -difference
    return f"It is really {'better' if lead > 0 else 'worse'} than {rival}."


def vote_sentence(vote: VoteSummary) -> str:
    """What the neighbours add to the model that adjusts their outcomes, or what they cost."""
    figures, is_better = [], set()
    for effect, sign in (vote["headline"], 1), (vote["loss"], -1):
        score, p_value, difference = effect["score"], effect["p_value"], effect["difference"]
        figures.append(
            f"{SCORE_NAMES[score]} is {format_score(score, effect['with_vote'])} with their vote and "
            f"{format_score(score, effect['without_vote'])} without ({format_p_value(p_value)})"
        )
        if p_value is not None and difference and p_value < SIGNIFICANCE_LEVEL:
            is_better.add(sign * difference > 0)
    if not is_better:
        opening = "These data do not show that the neighbours add anything to"
    elif len(is_better) > 1:
        opening = "The neighbours do better by one score and worse by another than"
    else:
        opening = "The neighbours improve on" if True in is_better else "The neighbours do worse than"
    return f"{opening} the adjusting model alone: {'; '.join(figures)}."


def _profit_sentences(profit: ProfitSummary, n_scored: int, is_weighted: bool) -> str:
    """What the break-even cut earns, beside the other ways of cutting the list."""
    break_even = profit["break_even"]
    best = profit["best"]
    at_half = profit["half"]["profit"]
    if at_half > 0 and break_even["profit"] > MIN_NOTABLE_PROFIT_RATIO * at_half:
        ratio = break_even["profit"] / at_half
        usual_cut = f"That is {ratio:.1f} times what the usual 0.5 cut earns ({format_number(at_half)})"
    else:
        usual_cut = f"The usual 0.5 cut earns {format_number(at_half)}"
    n_rows = profit["everyone"]["contacts"]
    scaled = f", scaled up from the {n_scored:,} that were scored" if n_scored < n_rows else ""
    audience = f"{n_rows:,} customers" if is_weighted else f"all {n_rows:,} rows{scaled}"
    return (
        f"At a cost of {format_number(profit['cost'])} and a gain of {format_number(profit['gain'])}, "
        f"contacting those above the break-even chance of {profit['threshold']:.1%} "
        f"(the top {break_even['depth']:.0%}) earns {format_number(break_even['profit'])}. "
        f"{usual_cut}; contacting everyone earns {format_number(profit['everyone']['profit'])}. "
        f"In hindsight the best depth was {best['depth']:.0%}, for {format_number(best['profit'])}. "
        f"These sums are for {audience}."
    )
