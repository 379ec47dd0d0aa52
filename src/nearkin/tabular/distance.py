"""The learned distance: code each column, weigh it, drop what carries nothing, and add the score coordinate."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.runtime.memory import require_memory
from nearkin.runtime.threads import parallel_map, slices
from nearkin.tables.spelling import name_key
from nearkin.tables.table import Column, Table
from nearkin.tabular.encoders import CategoryEncoder, Encoded, NumberEncoder
from nearkin.tabular.nca import refine_weights
from nearkin.tabular.sample import TrainingSample
from nearkin.tabular.score_model import Scored, ScoreModel, fit_scorer, halfway, permutation_importance
from nearkin.tabular.text_encoder import TextEncoder

SCORE = "(score)"
FEWEST_TO_LEARN = 12  # rows
MOST_SCORE_SHARE = 0.8  # the rest keeps the neighbours like the query, not merely alike in score
LEAST_SHARE = 2e-4
SURE_GAIN = 4.0  # rows' worth of loss for each column dropped; choosing on the held-out rows gains less by chance
MOST_KEPT = (0.6, 0.9)  # of the columns, for each round of selection to be worth a trial
EVIDENCE = 1.5  # the t value at which a column counts as carrying something
CHUNK_CELLS = 1 << 18


class DistanceOptions(NamedTuple):
    scaling: str
    learn: bool
    score_coordinate: bool
    pca: int | None


@dataclass(frozen=True)
class LearnedDistance:
    """Coordinates are those of each code times its weight, then the score's, and then any `projection` of them all."""

    codes: list[Any]
    weights: np.ndarray  # 0 for a column that only the score uses; the last is the score's
    widths: np.ndarray  # the dimensions of each, before any projection
    shares: np.ndarray  # of the variance of the coordinates
    scorer: ScoreModel | None = None
    projection: np.ndarray | None = None

    @property
    def names(self) -> list[str]:
        return [*(code.name for code in self.codes), SCORE]

    def weighted(self, table: Table) -> np.ndarray:
        coded = [code.code(table.columns[code.name]) for code in self.codes]
        return self._joined(coded, self.scorer.scores(_bins(coded)) if self.scorer else None)

    def _joined(self, coded: list[Encoded], scores: np.ndarray | None) -> np.ndarray:
        blocks = [own.coordinates for own in coded] + ([] if scores is None else [scores.T])
        out = np.empty((len(blocks[0]), self.widths.sum()), np.float32)
        for block, weight, width, end in zip(blocks, self.weights, self.widths, self.widths.cumsum(), strict=False):
            if width:
                np.multiply(block, np.float32(weight), out=out[:, end - width : end], casting="same_kind")
        return out

    def by_column(self, values: np.ndarray) -> np.ndarray:
        """Add up `values[row, weighted dimension]` for each of `names`."""
        return values @ np.eye(len(self.widths)).repeat(self.widths, axis=0)

    def projected(self, weighted: np.ndarray) -> np.ndarray:
        # einsum adds in one order whatever the batch, so that equal rows stay equal.
        return weighted if self.projection is None else np.einsum("ij,kj->ik", weighted, self.projection)

    def coordinates(self, table: Table, n_jobs: int | None) -> np.ndarray:
        width = int(self.widths.sum()) if self.projection is None else len(self.projection)
        require_memory(5 * table.rows * width, "The model", "Train on a sample of the rows, or drop columns.")
        out = np.empty((table.rows, width), np.float32)

        def fill(rows: slice) -> None:
            out[rows] = self.projected(self.weighted(table.span(rows)))

        parallel_map(fill, slices(table.rows, max(2048, CHUNK_CELLS // len(self.codes))), n_jobs)
        return out


def _bins(coded: list[Encoded]) -> np.ndarray:
    return np.stack([bins for own in coded for bins in own.bins])


def fit_encoder(column: Column, lesson: TrainingSample, recipe: DistanceOptions) -> tuple[Any, Encoded]:
    if column.type.kind in ("number", "date"):
        code = NumberEncoder.fit(column, recipe.scaling)
        return code, code.code(column)
    kind: Any = TextEncoder if column.type.kind == "text" else CategoryEncoder
    return kind.fit(column, lesson, recipe.learn or recipe.score_coordinate)


def _score(coded: list[Encoded], lesson: TrainingSample, n_jobs: int | None) -> tuple[Scored, np.ndarray, np.ndarray]:
    bins, owners = _bins(coded), np.arange(len(coded)).repeat([len(own.bins) for own in coded])
    scored = fit_scorer(bins, [kind for own in coded for kind in own.ordered], lesson, n_jobs)
    return scored, *permutation_importance(scored, bins, owners, len(coded), lesson)


def _spreads(blocks: list[np.ndarray]) -> np.ndarray:
    return np.sqrt([block[:20_000].astype(np.float64).var(axis=0).sum() for block in blocks])


def learn_distance(
    lesson: TrainingSample, recipe: DistanceOptions, n_jobs: int | None
) -> tuple[LearnedDistance, np.ndarray]:
    """The distance, and the coordinates of the lesson's rows, none of which depend on the row's own outcome."""
    if len(lesson.rows) < FEWEST_TO_LEARN:
        recipe = recipe._replace(learn=False, score_coordinate=False)
    columns = sorted(lesson.table.features, key=lambda column: name_key(column.type.name))
    codes, coded = map(list, zip(*(fit_encoder(column, lesson, recipe) for column in columns), strict=True))
    scored = None
    if recipe.learn or recipe.score_coordinate:
        scored, effects, evidence = _score(coded, lesson, n_jobs)
        # Where many columns seem to carry nothing, see if the rest do better alone. Some pass by luck, so look twice.
        for most_kept in MOST_KEPT if recipe.learn else ():
            useful = (evidence > EVIDENCE) | (effects >= 0.25 * effects.max())
            if useful.mean() > most_kept:
                break
            fewer = _score(list(itertools.compress(coded, useful)), lesson, n_jobs)
            gain = (1 - fewer[0].loss / (scored.loss or 1)) * len(lesson.rows) / max(1, (~useful).sum())
            if gain < SURE_GAIN:
                if gain > 0:  # it may be luck, so trust neither choice alone
                    features = np.flatnonzero(useful.repeat([len(own.bins) for own in coded]))
                    scored, effects[useful] = halfway(scored, fewer[0], features), (effects[useful] + fewer[1]) / 2
                    effects[~useful] /= 2
                break
            codes, coded = (list(itertools.compress(part, useful)) for part in (codes, coded))
            scored, effects, evidence = fewer

    scores = scored.held_out if scored and recipe.score_coordinate else None
    blocks = [own.coordinates for own in coded] + [np.zeros((1, 0)) if scores is None else scores.T]
    spreads, widths = _spreads(blocks), np.array([block.shape[1] for block in blocks])
    weights = np.append(np.ones(len(coded)), np.linalg.norm(spreads[:-1]) / (spreads[-1] or np.inf))
    if recipe.learn and effects.any():
        effects = np.append(effects * np.where(evidence > 0, 1, 0.3), spreads[-1])
        weights = _learned_weights(blocks, effects / np.where(spreads > 0, spreads, np.inf), spreads, lesson)

    variances = (weights * spreads) ** 2
    distance = LearnedDistance(codes, weights, widths * (weights > 0), variances / (variances.sum() or 1))
    if weights[-1] > 0:
        distance = replace(distance, scorer=scored.scorer)  # type: ignore[union-attr]
    weighted = distance._joined(coded, scores)
    if distance.scorer is None:
        used = np.append(weights[:-1] > 0, True)
        codes = [code for code, kept in zip(codes, used, strict=False) if kept]
        distance = LearnedDistance(codes, weights[used], distance.widths[used], distance.shares[used])
    if recipe.pca is not None:
        distance = replace(distance, projection=_principal_axes(weighted, recipe.pca))
    return distance, distance.projected(weighted)


def _learned_weights(
    blocks: list[np.ndarray], first: np.ndarray, spreads: np.ndarray, lesson: TrainingSample
) -> np.ndarray:
    weights, used = np.zeros(len(first)), np.flatnonzero(first > 0)
    if not len(used):
        return np.append(np.ones(len(first) - 1), 0)
    coordinates = np.hstack([blocks[column] for column in used], dtype=np.float32, casting="same_kind")
    owners = np.arange(len(used)).repeat([blocks[column].shape[1] for column in used])
    weights[used] = refine_weights(coordinates, owners, first[used], lesson)
    of_columns = np.linalg.norm((weights * spreads)[:-1])
    if weights[-1] > 0 and of_columns > 0:
        weights[-1] = min(weights[-1], of_columns * np.sqrt(MOST_SCORE_SHARE / (1 - MOST_SCORE_SHARE)) / spreads[-1])
    weights /= np.linalg.norm(weights * spreads)
    return np.where((weights * spreads) ** 2 < LEAST_SHARE, 0, weights)


def _principal_axes(coordinates: np.ndarray, count: int) -> np.ndarray:
    from sklearn.decomposition import PCA

    if count > min(coordinates.shape):
        raise InputError(
            f"PCA to {count} components needs that many coordinates, but there are {min(coordinates.shape)}. "
            "Ask for fewer."
        )
    return np.ascontiguousarray(PCA(count, random_state=0).fit(coordinates).components_, np.float32)
