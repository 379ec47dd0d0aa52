"""What an evaluation's figures mean, in plain words."""

from nearkin.report.advice import campaign_advice, uplift_advice
from nearkin.report.schema import BASELINE, RANKING_SCORES, Comparison, Measurements, VoteSummary, first_result
from nearkin.report.wording import SCHEME_NAMES, SCORE_NAMES, format_interval, format_p_value, format_score

SIGNIFICANCE_LEVEL = 0.05
MODEL_WORDS = {"tuned": "nearkin's model (tuned)", "plain": "textbook nearest neighbours (plain)"}
K_FOLD_WORDS = "k-fold testing (each part of the rows is held back in turn)"


def verdict(measurements: Measurements) -> list[str]:
    """Sentences about the featured model, the most important first."""
    return [*warnings(measurements), *advice(measurements), *score_sentences(measurements)]


def warnings(measurements: Measurements) -> list[str]:
    """What a reader must know before acting on the advice."""
    sentences = []
    leaks = [finding["column"] for finding in measurements["findings"] if finding["kind"] == "leak"]
    if learned_from := [name for name in leaks if measurements["columns"].get(name) != "ignored"]:
        sentences.append(_leak_warning(learned_from))
    if any(finding["kind"] == "even_split" for finding in measurements["findings"]) and _has_profit(measurements):
        sentences.append("The file may hold more responders than a real campaign would, and so overstate the profit.")
    if "groups" in measurements and not measurements["groups"]["looks_random"]:
        sentences.append("The control group does not look randomised, so what contact adds may be misjudged.")
    return sentences


def _has_profit(measurements: Measurements) -> bool:
    return "profit" in (measurements.get("uplift") or measurements.get("campaign") or {})


def advice(measurements: Measurements) -> list[str]:
    """Whom to contact, how many, and what it earns. Nothing, unless the model ranks customers."""
    counted = what_is_counted(measurements)
    if "uplift" in measurements:
        sentences = uplift_advice(measurements["uplift"], measurements["target"], counted)
    elif "campaign" in measurements:
        sentences = campaign_advice(
            measurements["campaign"], measurements["target"], "weighting" in measurements, counted
        )
    else:
        return []
    if not beats_chance(measurements):
        sentences[0] += " But these data do not show that the model does better than chance."
    return sentences


def what_is_counted(measurements: Measurements) -> str:
    """Rows are customers, unless some customers have several."""
    has_repeats = any(finding["kind"] == "repeats" for finding in measurements["findings"])
    return "rows" if has_repeats and "weighting" not in measurements else "customers"


def beats_chance(measurements: Measurements) -> bool:
    model = measurements["featured"]
    return _ranks_amounts_well(measurements) or any(
        BASELINE in (comparison["a"], comparison["b"]) and (_real_lead(comparison, model) or 0) > 0
        for comparison in _headline_comparisons(measurements)
    )


def _ranks_amounts_well(measurements: Measurements) -> bool:
    p_value = measurements["campaign"].get("p_value") if "campaign" in measurements else None
    return p_value is not None and p_value < SIGNIFICANCE_LEVEL


def _headline_comparisons(measurements: Measurements) -> list[Comparison]:
    model = measurements["featured"]
    headline = first_result(measurements, model)["scheme"], measurements["headline_score"]
    return [
        comparison
        for comparison in measurements["comparisons"]
        if (comparison["scheme"], comparison["score"]) == headline and model in (comparison["a"], comparison["b"])
    ]


def _real_lead(comparison: Comparison, model: str) -> float | None:
    """By how much the model is ahead of the other. None if that could be chance."""
    p_value, difference = comparison["p_value"], comparison["difference"]
    if p_value is None or difference is None or p_value >= SIGNIFICANCE_LEVEL:
        return None
    return difference if comparison["a"] == model else -difference


def _leak_warning(columns: list[str]) -> str:
    pronoun = "it" if len(columns) == 1 else "they"
    return f"Check {', '.join(map(repr, columns))} before you trust these scores: {pronoun} may give the outcome away."


def score_sentences(measurements: Measurements) -> list[str]:
    """The featured model's headline score, and how it stands against each other model."""
    model = measurements["featured"]
    score = measurements["headline_score"]
    result = first_result(measurements, model)
    scheme = result["scheme"]
    interval = format_interval(score, result["scores"][score])
    method = K_FOLD_WORDS if scheme == "kfold" else SCHEME_NAMES[scheme]
    if scheme == "loo" and score in RANKING_SCORES:
        method = f"{K_FOLD_WORDS}, since {method} cannot rank rows fairly"
    sentences = [
        f"On unseen rows, {_in_words(measurements, model)} scores {SCORE_NAMES[score]} {interval} by {method}.",
        *(_comparison_sentence(measurements, comparison) for comparison in _headline_comparisons(measurements)),
    ]
    if _ranks_amounts_well(measurements):
        p_value = format_p_value(measurements["campaign"]["p_value"])
        sentences.append(f"Its ranking of the rows is really better than a random order ({p_value}).")
    return sentences


def _in_words(measurements: Measurements, model: str) -> str:
    """With its name in the tables. The estimators that a user compares keep the names that they were given."""
    return MODEL_WORDS.get(model, model) if "plain_k" in measurements else model


def _comparison_sentence(measurements: Measurements, comparison: Comparison) -> str:
    featured_is_a = comparison["a"] == measurements["featured"]
    other = comparison["b"] if featured_is_a else comparison["a"]
    score = comparison["score"]
    p_value = comparison["p_value"]

    other_name = "the no-skill baseline" if other == BASELINE else _in_words(measurements, other)
    if "uplift" in measurements:
        other_name = "a random order" if other == BASELINE else "ranking by response"
    other_score = format_score(score, first_result(measurements, other)["scores"][score]["mean"])
    rival = f"{other_name} ({other_score}, {format_p_value(p_value)})"
    if (lead := _real_lead(comparison, measurements["featured"])) is None:
        return f"These data cannot tell it from {rival}."
    return f"It is really {'better' if lead > 0 else 'worse'} than {rival}."


def vote_sentence(vote: VoteSummary) -> str:
    """What the neighbours add to the score model that adjusts their outcomes, or what they cost."""
    figures, is_better = [], set()
    for effect, sign in (vote["headline"], 1), (vote["loss"], -1):
        score, p_value, difference = effect["score"], effect["p_value"], effect["difference"]
        with_vote, without = format_score(score, effect["with_vote"]), format_score(score, effect["without_vote"])
        if with_vote == without:  # however sure a difference is, it is too small to speak of
            figures.append(f"{SCORE_NAMES[score]} is {with_vote} with or without their vote")
            continue
        figures.append(
            f"{SCORE_NAMES[score]} is {with_vote} with their vote and {without} without ({format_p_value(p_value)})"
        )
        if p_value is not None and difference and p_value < SIGNIFICANCE_LEVEL:
            is_better.add(sign * difference > 0)
    if not is_better:
        opening = "These data do not show that the neighbours add anything to"
    elif len(is_better) > 1:
        opening = "The neighbours do better by one score and worse by another than"
    else:
        opening = "The neighbours improve on" if True in is_better else "The neighbours do worse than"
    return f"{opening} the score model, which adjusts their votes: {'; '.join(figures)}."
