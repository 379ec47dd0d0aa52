"""What the figures mean, in plain words."""

from typing import Any

import numpy as np

from nearkin.report.wording import SCHEME_NAMES, SCORE_NAMES, interval, p_words, result_of, score_text
from nearkin.runtime.text import format_number
from nearkin.voting.targets import Target

IMBALANCED = 0.7  # the largest class's share
SIGNIFICANT = 0.05


def _largest_share(target: Target) -> float:
    return 0.0 if target.classes is None else np.bincount(target.values).max() / len(target.values)


def headline_score(target: Target, results: list[dict]) -> str:
    if target.classes is None:
        return "r2"
    if target.positive is None and _largest_share(target) < IMBALANCED:
        return "accuracy"
    ranked = all(np.isfinite(own["scores"].get("roc_auc", {"mean": np.nan})["mean"]) for own in results)
    return "roc_auc" if ranked else "balanced_accuracy"


def imbalance(target: Target) -> list[dict]:
    if target.classes is None or _largest_share(target) < IMBALANCED:
        return []
    label = target.classes.tolist()[np.bincount(target.values).argmax()]
    message = f"Always answering {label!r} is right {_largest_share(target):.1%} of the time, so accuracy misleads."
    return [
        {"kind": "imbalance", "message": message + " Judge by the ranking scores: AUC, average precision and lift."}
    ]


def verdict(facts: dict[str, Any]) -> list[str]:
    model, score, scheme = facts["featured"], facts["headline_score"], facts["results"][0]["scheme"]
    own = result_of(facts, model)["scores"][score]
    sentences = [
        f"On unseen rows, {model} scores {SCORE_NAMES[score]} {interval(score, own)} by {SCHEME_NAMES[scheme]}."
    ]
    for test in facts["comparisons"]:
        if (test["scheme"], test["score"]) == (scheme, score) and model in (test["a"], test["b"]):
            other, sign = (test["b"], 1) if test["a"] == model else (test["a"], -1)
            theirs = score_text(score, result_of(facts, other)["scores"][score]["mean"])
            rival = (
                f"{'the no-skill baseline' if other == 'baseline' else other} ({theirs}, {p_words(test['p_value'])})"
            )
            if test["p_value"] is None or test["p_value"] >= SIGNIFICANT:
                sentences.append(f"These data cannot tell it from {rival}.")
            else:
                sentences.append(f"It is really {'better' if sign * test['difference'] > 0 else 'worse'} than {rival}.")
    if campaign := facts.get("campaign"):
        top = campaign["deciles"][0]
        sentences.insert(0, f"The top 10% hold {top['gain']:.0%} of responders, {top['lift']:.1f} times chance.")
        sentences += [_profit(campaign["profit"])] if "profit" in campaign else []
    if leaks := [finding["column"] for finding in facts["findings"] if finding["kind"] == "leak"]:
        sentences.insert(
            0,
            f"Check {', '.join(map(repr, leaks))} before you trust these scores: "
            f"{'it' if len(leaks) == 1 else 'they'} may give the outcome away.",
        )
    return sentences


def _profit(profit: dict[str, Any]) -> str:
    even, half = profit["break_even"], profit["half"]["profit"]
    words = f"At a cost of {format_number(profit['cost'])} and a gain of {format_number(profit['gain'])}, "
    words += f"contacting those above the break-even chance of {profit['threshold']:.1%} "
    words += f"(the top {even['depth']:.0%}) earns {format_number(even['profit'])}. "
    if half > 0 and even["profit"] > 1.05 * half:
        words += f"That is {even['profit'] / half:.1f} times what the usual 0.5 cut earns ({format_number(half)}); "
    else:
        words += f"The usual 0.5 cut earns {format_number(half)}; "
    best = profit["best"]
    words += f"contacting everyone earns {format_number(profit['everyone']['profit'])}. "
    return words + f"In hindsight the best depth was {best['depth']:.0%}, for {format_number(best['profit'])}."
