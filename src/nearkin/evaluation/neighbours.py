"""What the neighbours' vote adds to the score model that adjusts their outcomes."""

from dataclasses import replace

from nearkin.evaluation.cross_validation import CVResult
from nearkin.evaluation.scoring import compute_scores, weights_of
from nearkin.evaluation.significance import compare_score, difference_interval
from nearkin.report.schema import ScoreName, VoteEffect, VoteSummary

WITH, WITHOUT = "with", "without"


def summarize_vote(cv: CVResult, model: str, headline_score: ScoreName) -> VoteSummary | None:
    """None unless the model adjusts its votes on every split."""
    without_vote = []
    for split, result in zip(cv.splits, cv.split_results[model], strict=True):
        predictions = result.fold_predictions.without_vote
        if predictions is None:
            return None
        scores = compute_scores(
            cv.target, cv.target.values[split.test], predictions, weights_of(cv.weights, split.test)
        )
        without_vote.append(result._replace(predictions=predictions, fold_predictions=predictions, test_scores=scores))
    paired = replace(cv, split_results={WITH: cv.split_results[model], WITHOUT: without_vote})
    loss: ScoreName = "rmse" if cv.target.task == "regression" else "log_loss"
    return VoteSummary(headline=_effect(paired, headline_score), loss=_effect(paired, loss))


def _effect(cv: CVResult, score: ScoreName) -> VoteEffect:
    comparison = compare_score(cv, WITH, WITHOUT, score)
    low, high = difference_interval(cv, WITH, WITHOUT, score)
    return VoteEffect(
        score=score,
        with_vote=cv.estimates[WITH][score].value,
        without_vote=cv.estimates[WITHOUT][score].value,
        difference=comparison["difference"],
        low=low,
        high=high,
        p_value=comparison["p_value"],
    )
