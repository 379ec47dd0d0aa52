"""Learning the distance: encode each column, drop those that carry nothing, add the score, and weigh them all."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.tables.spelling import name_key
from nearkin.tabular.distance import DistanceOptions, LearnedDistance, fit_encoder
from nearkin.tabular.encoders import FittedColumn, stack_bins
from nearkin.tabular.nca import refine_weights
from nearkin.tabular.sample import TrainingSample
from nearkin.tabular.score_model.importance import Importance, permutation_importance
from nearkin.tabular.score_model.model import ScoreFit, average_fits, fit_score_model

MIN_ROWS_TO_LEARN = 12

# Selecting columns
MIN_T_VALUE = 1.5  # at which a column counts as carrying something
MIN_RELATIVE_EFFECT = 0.25  # so does one whose effect is this share of the largest
MAX_KEPT_SHARES = (0.6, 0.9)  # of the columns, for each round of selection to be worth a trial
SURE_GAIN = 4.0  # rows' worth of loss for each column dropped; choosing on the held-out rows gains less by chance

# Weighing them
UNHELPFUL_DISCOUNT = 0.3  # for a column that moves the score but does not lower the loss
MAX_SCORE_SHARE = 0.8  # the rest keeps the neighbours like the query, not merely alike in score
MIN_SHARE = 2e-4  # a block with less is left out
MAX_ROWS_FOR_SPREAD = 20_000


class _ScoredColumns(NamedTuple):
    """Some columns, the score model that was fitted on them, and their importance to it."""

    columns: list[FittedColumn]
    fit: ScoreFit
    importance: Importance


def learn_distance(
    sample: TrainingSample, options: DistanceOptions, n_jobs: int | None
) -> tuple[LearnedDistance, np.ndarray]:
    """The distance, and the coordinates of the sample's rows, none of which depend on the row's own outcome."""
    if len(sample.rows) < MIN_ROWS_TO_LEARN:
        options = options._replace(learn=False, score_coordinate=False)
    # By name, so that the result does not depend on the order of the table's columns.
    features = sorted(sample.table.features, key=lambda column: name_key(column.type.name))
    columns = [fit_encoder(column, sample, options) for column in features]

    score_fit = importance = None
    if options.supervised:
        scored = _score_columns(columns, sample, n_jobs)
        if options.learn:
            scored = _select_columns(scored, sample, n_jobs)
            columns = scored.columns
            importance = scored.importance
        if options.score_coordinate:
            score_fit = scored.fit

    distance = _weighted_distance(columns, score_fit, importance, sample)
    scores = None if score_fit is None else score_fit.held_out
    weighted = distance.weigh([column.encoded for column in columns], scores)
    distance = _without_unused_columns(distance)
    if options.pca is not None:
        distance = replace(distance, projection=_principal_axes(weighted, options.pca))
    return distance, distance.project(weighted)


def _column_of_feature(columns: list[FittedColumn]) -> IntArray:
    """For each feature of the score model, the position of the column that it comes from."""
    return np.arange(len(columns)).repeat([len(column.encoded.bins) for column in columns])


def _score_columns(columns: list[FittedColumn], sample: TrainingSample, n_jobs: int | None) -> _ScoredColumns:
    bins = stack_bins([column.encoded for column in columns])
    ordered = [is_ordered for column in columns for is_ordered in column.encoded.ordered]
    fit = fit_score_model(bins, ordered, sample, n_jobs)
    importance = permutation_importance(fit, bins, _column_of_feature(columns), len(columns), sample)
    return _ScoredColumns(columns, fit, importance)


def _select_columns(scored: _ScoredColumns, sample: TrainingSample, n_jobs: int | None) -> _ScoredColumns:
    """Where many columns seem to carry nothing, see if the rest do better alone. Some pass by luck, so look twice."""
    for max_kept_share in MAX_KEPT_SHARES:
        effects, t_values = scored.importance
        useful = (t_values > MIN_T_VALUE) | (effects >= MIN_RELATIVE_EFFECT * effects.max())
        if useful.mean() > max_kept_share:
            break
        reduced = _score_columns(list(itertools.compress(scored.columns, useful)), sample, n_jobs)
        share_of_loss_saved = 1 - reduced.fit.loss / (scored.fit.loss or 1)
        gain = share_of_loss_saved * len(sample.rows) / max(1, (~useful).sum())
        if gain <= 0:
            break
        if gain < SURE_GAIN:  # it may be luck, so trust neither choice alone
            return _average(scored, reduced, useful)
        scored = reduced
    return scored


def _average(full: _ScoredColumns, reduced: _ScoredColumns, kept: BoolArray) -> _ScoredColumns:
    """All the columns, with the mean of the two score models and of their effects. `reduced` has those `kept`."""
    kept_features = np.flatnonzero(kept[_column_of_feature(full.columns)])
    total_effects = full.importance.effects.copy()
    total_effects[kept] += reduced.importance.effects
    importance = full.importance._replace(effects=total_effects / 2)
    return _ScoredColumns(full.columns, average_fits(full.fit, reduced.fit, kept_features), importance)


def _weighted_distance(
    columns: list[FittedColumn], score_fit: ScoreFit | None, importance: Importance | None, sample: TrainingSample
) -> LearnedDistance:
    """A distance on these columns and any score. The weights are learned only if `importance` is given."""
    score_block = np.zeros((1, 0)) if score_fit is None else score_fit.held_out.T
    blocks = [*(column.encoded.coordinates for column in columns), score_block]
    spreads = np.array([_spread(block) for block in blocks])
    if importance is not None and importance.effects.any():
        weights = _learned_weights(blocks, spreads, importance, sample)
    else:
        weights = _plain_weights(spreads)

    variances = (weights * spreads) ** 2
    return LearnedDistance(
        encoders=[column.encoder for column in columns],
        weights=weights,
        widths=np.where(weights > 0, [block.shape[1] for block in blocks], 0),
        shares=variances / (variances.sum() or 1),
        score_model=score_fit.model if score_fit is not None and weights[-1] > 0 else None,
    )


def _spread(block: np.ndarray) -> float:
    """The root mean square distance of the rows from their mean."""
    return np.sqrt(block[:MAX_ROWS_FOR_SPREAD].astype(np.float64).var(axis=0).sum())


def _plain_weights(spreads: FloatArray) -> FloatArray:
    """1 for each column. The score, if it varies, gets as much of the variance as all of them together."""
    score_weight = np.linalg.norm(spreads[:-1]) / (spreads[-1] or np.inf)
    return np.append(np.ones(len(spreads) - 1), score_weight)


def _learned_weights(
    blocks: list[np.ndarray], spreads: FloatArray, importance: Importance, sample: TrainingSample
) -> FloatArray:
    """Start each block with a spread equal to its effect on the score, and refine that by NCA."""
    column_effects = importance.effects * np.where(importance.t_values > 0, 1, UNHELPFUL_DISCOUNT)
    initial_weights = np.append(column_effects, spreads[-1]) / np.where(spreads > 0, spreads, np.inf)
    used = np.flatnonzero(initial_weights > 0)
    if not len(used):
        return np.append(np.ones(len(blocks) - 1), 0)

    used_blocks = [blocks[position] for position in used]
    coordinates = np.hstack(used_blocks, dtype=np.float32, casting="same_kind")
    block_of_dimension = np.arange(len(used)).repeat([block.shape[1] for block in used_blocks])
    weights = np.zeros(len(blocks))
    weights[used] = refine_weights(coordinates, block_of_dimension, initial_weights[used], sample)

    spread_of_columns = np.linalg.norm((weights * spreads)[:-1])
    if weights[-1] > 0 and spread_of_columns > 0:
        max_score_spread = spread_of_columns * np.sqrt(MAX_SCORE_SHARE / (1 - MAX_SCORE_SHARE))
        weights[-1] = min(weights[-1], max_score_spread / spreads[-1])
    weights /= np.linalg.norm(weights * spreads)  # to a total variance of 1
    return np.where((weights * spreads) ** 2 < MIN_SHARE, 0, weights)


def _without_unused_columns(distance: LearnedDistance) -> LearnedDistance:
    """Forget the columns of weight 0, unless there is a score model, which reads them all."""
    if distance.score_model is not None:
        return distance
    kept = np.append(distance.weights[:-1] > 0, True)  # the score always has an entry
    encoders = list(itertools.compress(distance.encoders, kept))
    return LearnedDistance(encoders, distance.weights[kept], distance.widths[kept], distance.shares[kept])


def _principal_axes(coordinates: np.ndarray, n_components: int) -> np.ndarray:
    from sklearn.decomposition import PCA

    if n_components > min(coordinates.shape):
        raise InputError(
            f"PCA to {n_components} components needs that many coordinates, but there are {min(coordinates.shape)}. "
            "Ask for fewer."
        )
    return np.ascontiguousarray(PCA(n_components, random_state=0).fit(coordinates).components_, np.float32)
