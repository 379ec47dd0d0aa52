"""The traps that make a cross-validated score a lie: leaks, repeated customers and drift."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from nearkin.evaluation.cross_validation import Scheme
from nearkin.evaluation.scoring import all_scores
from nearkin.evaluation.splits import Plan, Split, forward
from nearkin.report.wording import SCORE_NAMES
from nearkin.runtime.errors import InputError
from nearkin.tables.groups import find_repeats
from nearkin.tabular.dataset import Dataset
from nearkin.tabular.distance import DistanceOptions, fit_encoder
from nearkin.tabular.encoders import target_encoding
from nearkin.tabular.sample import draw_sample
from nearkin.voting import scores

# By AUC for two classes, else R²: a column alone that is worth a trial without it, and one that is all but the target.
STRONG, NEAR_PERFECT = {True: 0.72, False: 0.2}, {True: 0.995, False: 0.98}
LEAK_ERROR_RATIO = 1.6  # without a leak, what the score lacks of 1 grows at least this much
TRIAL_SPLITS = 2
PERIODS = 10

Retrial = Callable[[list[str], list[Split]], list[dict[str, float]]]  # the tuned model's scores without some columns


def repeated_customers(data: Dataset, folds: int) -> tuple[np.ndarray | None, list[dict]]:
    too_coarse: list[str]
    if data.groups is not None:
        groups, causes, too_coarse = data.group_numbers, [f"the same {data.groups.type.name}"], []
    else:
        groups, causes, too_coarse = find_repeats(data.table, folds)
    messages = [
        f"Rows with {cause} form groups too few or too large to keep together, so they are split."
        for cause in too_coarse
    ]
    if groups is not None:
        repeats = len(groups) - groups.max() - 1
        messages.append(
            f"{repeats:,} rows repeat another, having {' or '.join(causes)}. "
            "Each group stays on one side of every split."
        )
    return groups, [{"kind": "repeats", "message": message} for message in messages]


def _alone(data: Dataset, groups: np.ndarray | None, seed: int) -> tuple[dict[str, float], list[str]]:
    """Each column's held-out score by itself, and the columns with a common value that always means a response."""
    sample, alone, decisive = draw_sample(data.table, data.target, groups, seed), {}, []
    for column in sample.table.features:
        if column.type.kind == "text":
            continue
        coded, predicted = (
            fit_encoder(column, sample, DistanceOptions("rank", True, True, None))[1],
            np.empty(sample.outcomes.shape),
        )
        bins = coded.bins[-1].astype(np.int64)
        if coded.ordered[-1] and bins.max() > (levels := max(8, min(64, len(bins) // 20))):
            bins = -(-bins * levels // bins.max())
        for train, test in sample.splits():
            predicted[test] = target_encoding(bins[train], sample.outcomes[train], bins.max() + 1)[bins[test]]
        if sample.binary:
            alone[column.type.name] = float(scores.roc_auc(sample.outcomes[:, 0] > 0, predicted)[0])
            counts = np.bincount(bins)
            if counts[(np.bincount(bins, sample.outcomes[:, 0]) == counts) & (counts >= 5)].sum() >= 100:
                decisive.append(column.type.name)
        else:
            alone[column.type.name] = 1 - ((sample.outcomes - predicted) ** 2).sum(axis=1).mean()
    return alone, decisive


def leaks(data: Dataset, scheme: Scheme, retrial: Retrial) -> list[dict]:
    if len(data.table.features) < 2 or data.table.rows < 50:
        return []
    score, binary = "r2" if data.target.classes is None else "roc_auc", data.target.positive is not None
    alone, decisive = _alone(data, scheme.groups, scheme.seed)
    splits = scheme.splits[-TRIAL_SPLITS:] if data.table.rows > 10_000 else scheme.splits[-10:]
    known = [own["tuned"].scores for own in scheme.outcomes[-len(splits) :]]
    with_all = np.nanmean([own[score] for own in (known if known[0] else retrial([], splits))])

    # Columns that each give the outcome away would hide one another, so they are left out together.
    plain = [name for name in alone if alone[name] >= NEAR_PERFECT[binary]]
    plain += [
        name
        for name in decisive
        if name not in plain and with_all < 0.85 and (data.target.values == data.target.positive).mean() < 0.5
    ]
    strong = [name for name in sorted(alone, key=alone.__getitem__)[-2:] if alone[name] >= STRONG[binary]]
    trials = [plain] if plain else [[name] for name in strong] + [strong] * (len(strong) == 2 and _alike(data, strong))
    findings: list[dict] = []
    for names in trials:
        if findings or len(names) == len(data.table.features):
            continue
        without = np.nanmean([own[score] for own in retrial(names, splits)])
        if plain or (1 - without > LEAK_ERROR_RATIO * (1 - with_all) and with_all - without > 0.05):
            for name in names:
                others = "".join(f" and {other!r}" for other in names if other != name)
                message = (
                    f"Column {name!r} looks like a leak: {SCORE_NAMES[score]} is {with_all:.3f} with it "
                    f"and {without:.3f} without it{others}. If it is known only after the outcome, "
                    "leave it out with --drop."
                )
                findings.append(
                    {
                        "kind": "leak",
                        "column": name,
                        "score": score,
                        "with": with_all,
                        "without": without,
                        "message": message,
                    }
                )
    return findings


def _alike(data: Dataset, names: list[str]) -> bool:
    """Whether two columns are one measurement in two units."""
    one, other = (data.table.columns[name] for name in names)
    known = ~(one.missing | other.missing)
    return bool(known.sum() > 2 and abs(np.corrcoef(one.values[known], other.values[known])[0, 1]) > 0.995)


def drift(data: Dataset, plan: Plan, scheme: Scheme, retrial: Retrial) -> list[dict]:
    """Whether the outcome changes down the file (or with time) by more than chance, and by enough to matter."""
    target, rows = data.target, data.table.rows
    times = np.arange(rows) if data.times is None else data.times
    values = target.values[np.argsort(times, kind="stable")]
    if rows < 10 * PERIODS or scheme.name == "time":
        return []
    if (
        (np.diff(values) >= 0).all()
        or (np.diff(values) <= 0).all()
        or np.count_nonzero(np.diff(values)) < len(np.unique(values))
    ):
        return [
            {"kind": "sorted", "message": "The rows are sorted by the target, so drift over time cannot be checked."}
        ]
    label = np.bincount(values).argmax() if target.classes is not None and target.positive is None else target.positive
    periods = np.array_split(values if label is None else values == label, PERIODS)
    means = np.array([period.mean() for period in periods])
    explained = means.var() / np.concatenate(periods).var()
    if explained < 0.01 or special.chdtrc(PERIODS - 1, rows * explained) > 1e-5:
        return []
    score = "r2" if target.classes is None else "roc_auc"
    what = (
        f"mean of {target.name!r}"
        if label is None
        else "response rate"
        if label == target.positive
        else "share of the largest class"
    )
    shown = "{:,.4g}".format if label is None else "{:.0%}".format
    message = f"The {what} drifts {'down the file' if data.times is None else 'over time'}: "
    message += f"{shown(means[0])} in the first tenth, {shown(means[-1])} in the last"
    swings = np.ptp(means) > 1.5 * abs(means[-1] - means[0])
    message += f", and from {shown(means.min())} to {shown(means.max())} on the way." if swings else "."
    finding: dict[str, Any] = {"kind": "drift", "score": score, "by_period": means}
    try:
        finding["forward"] = retrial([], [plan.split(*forward(times, 1, scheme.groups, start=0.75)[0])])[0][score]
    except InputError as error:
        return [finding | {"message": f"{message} It cannot be scored forward in time: {error}"}]
    rows_held, predicted = scheme.pooled("tuned")
    finding["shuffled"] = all_scores(target, target.values[rows_held], predicted)[score]
    message += f" Trained on the first 75% and tested on the rest, {SCORE_NAMES[score]} is {finding['forward']:.3f},"
    message += (
        f" against {finding['shuffled']:.3f} shuffled. If the rows are in time order, expect the former; see --cv time."
    )
    return [finding | {"message": message}]
