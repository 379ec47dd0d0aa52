"""Learning the distance: encode each column, drop those that carry nothing, and weigh the rest."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.tables.spelling import name_key
from nearkin.tabular.distance import DistanceOptions, LearnedDistance, fit_encoder, spread
from nearkin.tabular.encoders import Encoded, FittedColumn, stack_bins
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

MIN_T_VALUE_TO_CITE = 2.0  # stricter, since a reason must not be a matter of luck
FALSE_REASON_RATE = 0.05  # at most, of the models, however many columns they have

# Weighing them
UNHELPFUL_DISCOUNT = 0.3  # for a column that moves the score but does not lower the loss
MIN_SHARE = 2e-4  # a block with less is left out
MAX_ROWS_FOR_SPREAD = 20_000


class _ScoredColumns(NamedTuple):
    """Some columns, the score model that was fitted on them, and their importance to it."""

    columns: list[FittedColumn]
    fit: ScoreFit
    importance: Importance


class Learned(NamedTuple):
    """A distance, with what it took to learn it."""

    distance: LearnedDistance
    columns: list[Encoded]  # the sample's rows under each of its encoders, owing nothing to their own outcomes
    score_fit: ScoreFit | None  # if a score model was fitted, whether or not the distance keeps it


def learn_distance(sample: TrainingSample, options: DistanceOptions, n_jobs: int | None) -> Learned:
    """The distance keeps the score model if it is asked for, unless there are too many classes to score each."""
    if len(sample.rows) < MIN_ROWS_TO_LEARN:
        options = options._replace(learn=False, score_coordinate=False)
    # By name, so that the result does not depend on the order of the table's columns.
    features = sorted(sample.table.features, key=lambda column: name_key(column.type.name))
    columns = [fit_encoder(column, sample, options) for column in features]
    weights = np.ones(len(columns))
    informative = score_fit = score_model = None
    if options.supervised:
        scored = _score_columns(columns, sample, n_jobs)
        if options.learn:
            scored = _select_columns(scored, sample, n_jobs)
            weights = _learned_weights(scored, sample)
        columns, score_fit, importance = scored
        informative = importance.t_values > max(MIN_T_VALUE_TO_CITE, -ndtri(FALSE_REASON_RATE / len(features)))
        if options.score_coordinate and (sample.link != "identity" or sample.target.task == "regression"):
            score_model = score_fit.model
        else:  # only a score model would read the columns of weight 0
            kept = weights > 0
            columns, weights, informative = list(itertools.compress(columns, kept)), weights[kept], informative[kept]

    encoded = [column.encoded for column in columns]
    variances = (weights * [spread(column.coordinates[:MAX_ROWS_FOR_SPREAD]) for column in encoded]) ** 2
    distance = LearnedDistance(
        encoders=[column.encoder for column in columns],
        weights=np.append(weights, 0),
        widths=np.append((weights > 0) * [column.coordinates.shape[1] for column in encoded], 0),
        shares=np.append(variances / (variances.sum() or 1), 0),
        score_model=score_model,
        informative=informative,
    )
    if options.pca is not None:
        distance = replace(distance, projection=_principal_axes(distance.weigh(encoded), options.pca))
    return Learned(distance, encoded, score_fit)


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


def _learned_weights(scored: _ScoredColumns, sample: TrainingSample) -> FloatArray:
    """Start each column with a spread equal to its effect on the score, and refine that by NCA."""
    blocks = [column.encoded.coordinates for column in scored.columns]
    spreads = np.array([spread(block[:MAX_ROWS_FOR_SPREAD]) for block in blocks])
    effects, t_values = scored.importance
    initial_weights = effects * np.where(t_values > 0, 1, UNHELPFUL_DISCOUNT) / np.where(spreads > 0, spreads, np.inf)
    used = np.flatnonzero(initial_weights > 0)
    if not len(used):
        return np.ones(len(blocks))

    used_blocks = [blocks[position] for position in used]
    coordinates = np.hstack(used_blocks, dtype=np.float32, casting="same_kind")
    block_of_dimension = np.arange(len(used)).repeat([block.shape[1] for block in used_blocks])
    weights = np.zeros(len(blocks))
    weights[used] = refine_weights(coordinates, block_of_dimension, initial_weights[used], sample)
    weights /= np.linalg.norm(weights * spreads)  # to a total variance of 1
    return np.where((weights * spreads) ** 2 < MIN_SHARE, 0, weights)


def _principal_axes(coordinates: np.ndarray, n_components: int) -> np.ndarray:
    from sklearn.decomposition import PCA

    n_components = min(n_components, *coordinates.shape)  # how many columns are kept is not known beforehand
    return np.ascontiguousarray(PCA(n_components, random_state=0).fit(coordinates).components_, np.float32)
