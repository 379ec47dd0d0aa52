"""Dividing rows into training and test sets. A group of rows, such as a repeated customer, stays on one side."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, Self, cast, get_args

import numpy as np

from nearkin.report.schema import SchemeName
from nearkin.runtime.errors import InputError, require_count, require_one_of
from nearkin.runtime.option_names import option
from nearkin.runtime.types import BoolArray, IntArray
from nearkin.voting.targets import ClassTarget, Target

if TYPE_CHECKING:
    from sklearn.model_selection import BaseCrossValidator

SCHEMES: tuple[SchemeName, ...] = get_args(SchemeName)
MAX_TEST_ROWS = 20_000  # a larger test fold is scored on a sample


class Split(NamedTuple):
    """The rows to train on, and the rows to score."""

    packed_train_mask: np.ndarray  # a bit for each row, since twenty lists of row numbers would outweigh a large table
    test: IntArray
    is_sampled: bool  # whether `test` is only a sample of the rows held out

    @classmethod
    def from_masks(cls, in_train: BoolArray, held_out: BoolArray, seed: int) -> Self:
        test = np.flatnonzero(held_out)
        is_sampled = len(test) > MAX_TEST_ROWS
        if is_sampled:
            test = np.sort(np.random.default_rng(seed).choice(test, MAX_TEST_ROWS, replace=False))
        return cls(np.packbits(in_train), test, is_sampled)

    @property
    def train(self) -> IntArray:
        return np.flatnonzero(np.unpackbits(self.packed_train_mask))

    @property
    def n_train(self) -> int:
        return int.from_bytes(self.packed_train_mask.tobytes()).bit_count()


class CVOptions(NamedTuple):
    """How the user wants the rows split."""

    schemes: tuple[SchemeName, ...]  # the first is the one that the verdict, the charts and the guards use
    n_folds: int
    n_repeats: int
    seed: int
    has_task_option: bool = True  # whether a message may suggest `task`, which `compare` does not have

    @classmethod
    def validated(
        cls, cv: SchemeName | Iterable[SchemeName] | None, folds: int, repeats: int, seed: int, has_times: bool = False
    ) -> Self:
        """From the parameters of `evaluate` or `compare`."""
        if isinstance(cv, str | int):  # an integer, as scikit-learn's `cv` takes, is refused below
            cv = [cast(SchemeName, cv)]
        elif not cv:
            cv = ["kfold", "subsample", "time"] if has_times else ["kfold", "subsample"]
        schemes = tuple(dict.fromkeys(cv))
        for scheme in schemes:
            require_one_of("cv", scheme, SCHEMES)
        require_count("folds", folds, minimum=2)
        require_count("repeats", repeats)
        require_count("seed", seed, minimum=0)
        return cls(schemes, folds, repeats, seed % 2**32)  # scikit-learn takes no larger seed


def make_splits(
    scheme: SchemeName, options: CVOptions, target: Target, groups: IntArray | None, times: np.ndarray | None = None
) -> list[Split]:
    """The splits of one scheme. `groups` numbers each row's group from 0. Without `times`, rows are in time order.

    For "loo" the splits are k folds, within which each model leaves out one row at a time. The folds themselves
    give the ranking scores.
    """
    row_numbers = np.arange(len(target.values))
    if scheme == "time":
        return time_splits(row_numbers if times is None else times, options.n_folds, groups, options.seed)

    # scikit-learn splits the groups, and each row follows its group.
    groups = row_numbers if groups is None else groups
    strata = _group_strata(target, groups, 2 if scheme == "5x2" else options.n_folds, options.has_task_option)
    splitter = _sklearn_splitter(scheme, options, strata, stratified=target.task == "classification")
    splits = []
    for _, test_groups in splitter.split(strata, strata):
        is_test_group = np.zeros(len(strata), bool)
        is_test_group[test_groups] = True
        held_out = is_test_group[groups]
        splits.append(Split.from_masks(~held_out, held_out, options.seed))
    return splits


def _sklearn_splitter(
    scheme: SchemeName, options: CVOptions, strata: IntArray, stratified: bool
) -> "BaseCrossValidator":
    # Imported here, since `train` runs some of the guards but makes no splits, and so can start a second sooner.
    from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, ShuffleSplit, StratifiedShuffleSplit

    n_folds = options.n_folds
    n_repeats = options.n_repeats
    if scheme == "subsample":
        test_size = max(round(len(strata) / n_folds), len(np.unique(strata)))  # room for every class
        shuffle_split = StratifiedShuffleSplit if stratified else ShuffleSplit
        return shuffle_split(n_folds * n_repeats, test_size=test_size, random_state=options.seed)
    if scheme == "5x2":
        n_folds = 2
        n_repeats = 5
    elif scheme == "loo":
        n_repeats = 1
    k_fold = RepeatedStratifiedKFold if stratified else RepeatedKFold
    return k_fold(n_splits=n_folds, n_repeats=n_repeats, random_state=options.seed)


def _group_strata(target: Target, groups: IntArray, n_folds: int, has_task_option: bool) -> IntArray:
    """For each group, the class of one of its rows, or 0 in regression. Too few groups for the folds are refused."""
    n_groups = groups.max() + 1
    unit = "rows" if n_groups == len(groups) else "separate customers"
    strata = np.zeros(n_groups, np.int64)
    if target.task == "regression":
        if len(groups) < 2 * n_folds or n_groups < n_folds:
            raise InputError(
                f"{n_groups} {unit} are too few for {n_folds} folds. Lower {option('folds')}, or add rows."
            )
        return strata
    _require_each_class_in_each_fold(target, groups, n_folds, unit, has_task_option)
    strata[groups] = target.values
    # Where groups mix classes, a stratum can still be too small to reach every fold. It joins the largest.
    sizes = np.bincount(strata)
    return np.where(sizes[strata] < n_folds, sizes.argmax(), strata)


def _require_each_class_in_each_fold(
    target: ClassTarget, groups: IntArray, n_folds: int, unit: str, has_task_option: bool
) -> None:
    n_classes = len(target.classes)
    group_class_pairs = np.unique(groups * n_classes + target.values)
    groups_per_class = np.bincount(group_class_pairs % n_classes)
    if groups_per_class.min() < n_folds:
        label = target.classes.tolist()[groups_per_class.argmin()]
        regression = option("task", "regression") if has_task_option else "regressors"
        raise InputError(
            f"Class {label!r} of {target.name!r} has only {groups_per_class.min()} {unit}, "
            f"too few for {n_folds} folds. Lower {option('folds')}, merge or remove the rare class, or, "
            f"if the target is an amount, use {regression}."
        )


def time_splits(
    times: np.ndarray, n_splits: int, groups: IntArray | None, seed: int, first_train_share: float | None = None
) -> list[Split]:
    """Splits that train on the past and test on the next period, like scikit-learn's `TimeSeriesSplit`.

    The first trains on `first_train_share` of the rows, by default one period's worth. Rows of one moment stay
    together, so there may be fewer than `n_splits`. A group that is in the test period is not trained on.
    """
    if first_train_share is None:
        first_train_share = 1 / (n_splits + 1)
    sorted_times = np.sort(times)
    train_shares = np.linspace(first_train_share, 1, n_splits + 1)[:-1]
    starts = np.unique(sorted_times[(train_shares * len(times)).astype(int)])
    starts = starts[starts > sorted_times[0]]
    if len(starts) < min(2, n_splits):
        raise InputError(f"The rows have too few distinct times to split on. Use {option('cv', 'kfold')}.")
    splits = []
    for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
        in_past = times < start
        in_period = (times >= start) & (times < end)
        if groups is not None:
            in_past &= ~np.isin(groups, groups[in_period])
            if in_past.sum() < 2:
                raise InputError(
                    "The same customers recur throughout, so no past rows are free of them. "
                    f"Use {option('cv', 'kfold')}."
                )
        splits.append(Split.from_masks(in_past, in_period, seed))
    return splits
