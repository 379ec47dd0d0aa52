"""Summing up one model over the splits: its scores with their intervals, its errors, and what it learned."""

from collections import Counter

import numpy as np

from nearkin.evaluation.candidates import Tuning
from nearkin.evaluation.cross_validation import CVResult
from nearkin.evaluation.intervals import score_intervals
from nearkin.evaluation.scoring import default_score_name, weights_of
from nearkin.report.schema import ModelSummary, RegressionFit, ScoreName, ScoreSummary, TuningSummary
from nearkin.runtime.compat import weighted_quantiles
from nearkin.runtime.types import FloatArray, IntArray

MAX_CONFUSION_CLASSES = 100
MIN_BAND_ROWS = 30
MAX_BANDS = 25
BAND_QUANTILES = (0.1, 0.9)
RESIDUAL_QUANTILES = (0.005, 0.995)  # residuals beyond these are counted in the outermost bins
N_RESIDUAL_BINS = 40


def summarize_model(cv: CVResult, model: str, customers_per_row: float) -> ModelSummary:
    results = cv.split_results[model]
    y_true, predictions = cv.out_of_fold(model)
    summary = ModelSummary(
        model=model,
        scheme=cv.scheme,
        splits=len(y_true) if cv.scheme == "loo" else len(cv.splits),
        rows_scored=len(y_true),
        fit_seconds=float(np.median([result.fit_seconds for result in results])),  # the first may include compiling
        predict_seconds=float(np.median([result.predict_seconds for result in results])),
        scores=_summarize_scores(cv, model),
        on_fitted_rows={default_score_name(cv.target): float(np.mean([result.train_score for result in results]))},
    )
    if cv.target.task == "classification" and len(cv.target.classes) <= MAX_CONFUSION_CLASSES:
        confusion = _confusion_matrix(y_true, predictions.y_pred, len(cv.target.classes), cv.out_of_fold_weights)
        summary["confusion"] = [_whole_numbers(counts * customers_per_row) for counts in confusion]
    return summary


def _summarize_scores(cv: CVResult, model: str) -> dict[ScoreName, ScoreSummary]:
    split_scores = cv.split_scores(model)
    summaries = {}
    for name, (low, high) in score_intervals(cv, model).items():
        estimate = cv.estimates[model][name]
        values = estimate.samples if estimate.is_bootstrapped else split_scores[name]
        defined = values[~np.isnan(values)]
        sd = defined.std(ddof=1) if len(defined) > 1 else np.nan
        summaries[name] = ScoreSummary(mean=estimate.value, sd=sd, low=low, high=high)
        if cv.scheme != "loo":
            summaries[name]["values"] = values.tolist()
    return summaries


def _confusion_matrix(y_true: IntArray, y_pred: IntArray, n_classes: int, weights: FloatArray | None) -> np.ndarray:
    return np.bincount(y_true * n_classes + y_pred, weights, n_classes**2).reshape(n_classes, n_classes)


def _whole_numbers(counts: np.ndarray) -> list[int]:
    return [round(count) for count in counts.tolist()]


def _quantiles(values: FloatArray, shares: tuple[float, float], weights: FloatArray | None) -> FloatArray:
    return np.quantile(values, shares) if weights is None else weighted_quantiles(values, shares, weights)


def summarize_regression_fit(
    y_true: FloatArray, y_pred: FloatArray, weights: FloatArray | None, customers_per_row: float
) -> RegressionFit:
    """Bands of rows in order of prediction, and a histogram of the residuals."""
    n_bands = int(np.clip(len(y_pred) // MIN_BAND_ROWS, 1, MAX_BANDS))
    bands = np.array_split(np.argsort(y_pred, kind="stable"), n_bands)
    band_ranges = np.array([_quantiles(y_true[band], BAND_QUANTILES, weights_of(weights, band)) for band in bands])
    residuals = y_true - y_pred
    residuals = residuals.clip(*_quantiles(residuals, RESIDUAL_QUANTILES, weights))
    counts, edges = np.histogram(residuals, N_RESIDUAL_BINS, weights=weights)
    return RegressionFit(
        predicted=[np.average(y_pred[band], weights=weights_of(weights, band)) for band in bands],
        actual=[np.average(y_true[band], weights=weights_of(weights, band)) for band in bands],
        low=band_ranges[:, 0].tolist(),
        high=band_ranges[:, 1].tolist(),
        residual_edges=edges.tolist(),
        residual_counts=_whole_numbers(counts * customers_per_row),
    )


def summarize_tuning(cv: CVResult, model: str) -> TuningSummary:
    """What a table model chose on each split, and the mean of what it learned."""
    return summarize_tunings([result.tuning for result in cv.split_results[model]], cv.target.headline)


def summarize_tunings(by_split: list[Tuning | None], score: ScoreName | None) -> TuningSummary:
    """`score` is what k was chosen by. Without it there is no curve against k."""
    tunings = [tuning for tuning in by_split if tuning is not None]
    commonest_kernel, _ = Counter(tuning.kernel for tuning in tunings).most_common(1)[0]
    mean_shares = {
        name: float(np.mean([tuning.column_shares[name] for tuning in tunings])) for name in tunings[0].column_shares
    }
    ks_always_tried = [k for k in tunings[0].score_by_k if all(k in tuning.score_by_k for tuning in tunings)]
    summary = TuningSummary(
        chosen={"k": [tuning.k for tuning in tunings], "kernel": commonest_kernel},
        column_shares=dict(sorted(mean_shares.items(), key=lambda item: -item[1])),
    )
    if score is not None:
        means: list[float | None] = [
            float(np.mean([tuning.score_by_k[k] for tuning in tunings])) for k in ks_always_tried
        ]
        summary["k_curve"] = {"score": score, "k": ks_always_tried, "mean": means}
    return summary
