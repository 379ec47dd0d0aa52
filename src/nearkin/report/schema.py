"""The JSON of an evaluation, and ways to look things up in it. `EvaluationSummary` is the whole."""

from typing import Literal, NotRequired, TypeAlias, TypedDict

from nearkin.campaign.schema import CampaignSummary, UpliftSummary
from nearkin.tables.raw import ColumnKind
from nearkin.tabular.dataset import LeftOutFinding
from nearkin.tabular.explain.importance import Driver
from nearkin.voting.rule import Weighting
from nearkin.voting.targets import BinaryTarget, Label, Target, Task

SchemeName: TypeAlias = Literal["kfold", "subsample", "loo", "5x2", "time"]  # a way of splitting: a value of `cv`
ScoreName: TypeAlias = Literal[
    "roc_auc",
    "average_precision",
    "lift",
    "log_loss",
    "accuracy",
    "balanced_accuracy",
    "precision",
    "recall",
    "f1",
    "r2",
    "rmse",
    "mae",
    "qini",
]
PairedTestName: TypeAlias = Literal["corrected t", "5x2 t", "McNemar", "bootstrap", "none"]

# These compare rows with each other, so they are only ever taken among rows that one fitted model has scored.
RANKING_SCORES: tuple[ScoreName, ...] = ("roc_auc", "average_precision", "lift")

BASELINE = "baseline"  # the name of the no-skill model

# Below, `float | None` marks a number that can be undefined, as AUC is on rows of one class. JSON has no NaN.


class ScoreSummary(TypedDict):
    """One score of one model, with its 95% interval."""

    mean: float | None  # over the splits; for amounts, and under "loo" unless it is a ranking score, of all rows
    sd: float | None
    low: float | None
    high: float | None
    values: NotRequired[list[float | None]]  # on each split, except under "loo"


class ModelSummary(TypedDict):
    """How one model did under one scheme."""

    model: str
    scheme: SchemeName
    splits: int
    rows_scored: int
    fit_seconds: float  # the median over the splits
    predict_seconds: float
    scores: dict[ScoreName, ScoreSummary]
    on_fitted_rows: dict[ScoreName, float | None]  # the training score: accuracy or R²
    confusion: NotRequired[list[list[int]]]  # [actual class, predicted class]


class Comparison(TypedDict):
    """A paired test of whether two models differ in one score."""

    a: str
    b: str
    scheme: SchemeName
    score: ScoreName
    difference: float | None  # a's score less b's
    p_value: float | None
    test: PairedTestName


class Note(TypedDict):
    """A finding that has no figures of its own."""

    kind: Literal["repeats", "sorted", "imbalance", "sampled", "not_randomised", "kept", "even_split"]
    message: str


# A column that seems to give the outcome away, and the score with and without it. `with` cannot be a class's field.
LeakFinding = TypedDict(
    "LeakFinding",
    {
        "kind": Literal["leak"],
        "column": str,
        "score": ScoreName,
        "with": float | None,
        "without": float | None,
        "message": str,
    },
)


class DriftFinding(TypedDict):
    """The outcome changes with time. The two scores are absent if the rows cannot be split by time."""

    kind: Literal["drift"]
    score: ScoreName
    by_period: list[float]  # the mean outcome in each tenth of the rows
    forward: NotRequired[float | None]  # trained on the earlier rows and tested on the later
    shuffled: NotRequired[float | None]
    message: str


Finding: TypeAlias = LeakFinding | DriftFinding | LeftOutFinding | Note


class ChosenParams(TypedDict):
    """What the tuned model chose."""

    k: list[int]  # on each split
    kernel: Weighting  # the commonest choice


class ValidationCurve(TypedDict):
    """The score at each k, on rows held out inside the training folds."""

    score: ScoreName
    k: list[int]
    mean: list[float | None]


class RegressionFit(TypedDict):
    """Predicted against actual amounts, by bands of rows, so that a report holds no customer's own values."""

    predicted: list[float]  # each band's mean
    actual: list[float]
    low: list[float]  # with `high`, bounds 80% of the band's actual amounts
    high: list[float]
    residual_edges: list[float]  # a histogram of actual less predicted
    residual_counts: list[int]


class TargetSummary(TypedDict):
    """What is predicted, and from how many rows."""

    task: Task
    target: str
    rows: int
    positive: Label | None  # None unless there are two classes


class TuningSummary(TypedDict, total=False):
    """What the tuned model learned. `evaluate` has all these keys, and `compare` none."""

    chosen: ChosenParams
    column_shares: dict[str, float]  # of the learned distance, largest first
    drivers: list[Driver]  # the main ones in a model of all the rows, most important first
    k_curve: ValidationCurve


class VoteEffect(TypedDict):
    """One score of the tuned model, beside that of its score model alone."""

    score: ScoreName
    with_vote: float | None
    without_vote: float | None
    difference: float | None  # the first less the second
    low: float | None  # with `high`, its 95% interval
    high: float | None
    p_value: float | None


class VoteSummary(TypedDict):
    """What the neighbours' vote adds, under the first scheme."""

    headline: VoteEffect
    loss: VoteEffect  # log loss or RMSE, so lower is better


class WeightingSummary(TypedDict):
    """How the rows are weighted, and whom the counts and the profit are for."""

    column: str | None
    base_rate: float | None
    response_rate: float | None  # the base rate, or else the weighted share of the positive class
    customers: int
    customers_from: Literal["weights", "rows"]  # whether that is the sum of the weights or the number of rows


class TreatmentGroups(TypedDict):
    """Who was contacted."""

    treatment: str  # the column that says so
    control: str  # its value for those who were not
    treated_rows: int
    control_rows: int
    looks_random: bool  # if not, every figure weights the rows by their chances of being treated


class RunSettings(TuningSummary):
    """The part that `evaluate` and `compare` each fill in their own way."""

    columns: dict[str, ColumnKind]  # empty for `compare`
    seed: int
    source: NotRequired[str]  # the name of the file, without its folder
    plain_k: NotRequired[int]  # the textbook model's k
    as_of: NotRequired[str]  # the table's as-of date, as year-month-day
    weighting: NotRequired[WeightingSummary]  # given a weight column or a base rate


class Measurements(TargetSummary, RunSettings):
    """All that an evaluation found."""

    findings: list[Finding]  # reasons to doubt the scores, and what was left out
    classes: list[Label] | None  # None for regression
    results: list[ModelSummary]  # by scheme, then by model
    comparisons: list[Comparison]
    headline_score: ScoreName  # what the verdict judges by
    featured: str  # the model that the verdict and the charts are about, under the first scheme
    neighbours: NotRequired[VoteSummary]  # unless the vote is plain
    fit: NotRequired[RegressionFit]
    campaign: NotRequired[CampaignSummary]  # for amounts, and for two classes if there are probabilities
    groups: NotRequired[TreatmentGroups]  # given a treatment
    uplift: NotRequired[UpliftSummary]  # given a treatment, in place of `campaign`


class EvaluationSummary(Measurements):
    """What `Evaluation.to_dict` returns."""

    date: str  # of the evaluation, as year-month-day
    verdict: list[str]  # sentences, the most important first


def summarize_target(target: Target) -> TargetSummary:
    positive = target.positive_label if isinstance(target, BinaryTarget) else None
    return TargetSummary(task=target.task, target=target.name, rows=len(target.values), positive=positive)


def class_labels(target: Target) -> list[Label] | None:
    return target.classes.tolist() if target.task == "classification" else None


def first_result(measurements: Measurements, model: str) -> ModelSummary:
    """How a model did under the first scheme."""
    return next(result for result in measurements["results"] if result["model"] == model)


def results_by_scheme(measurements: Measurements) -> dict[SchemeName, list[ModelSummary]]:
    by_scheme: dict[SchemeName, list[ModelSummary]] = {}
    for result in measurements["results"]:
        by_scheme.setdefault(result["scheme"], []).append(result)
    return by_scheme
