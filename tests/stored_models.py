"""A small model of every kind that can be saved, and the answers that a stored one must keep giving.

`scripts/make_model_fixtures.py` saves these when a new file format is released. Only documented names are used here.
"""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.metrics import DistanceMetric
from sklearn.model_selection import RepeatedKFold, StratifiedKFold

import nearkin
from nearkin.names import NameClassifier

X = (np.arange(90).reshape(30, 3) ** 2 * 7 % 11) / 8
LABELS = np.where(X[:, 0] > X[:, 1], "high", "low")
QUERIES = np.array([[0.1, 0.5, 1], [1, 1, 0], [0.3, 0, 0.2]])
NAMES = ["Anna", "Maria", "Tom", "Tim", "Anna", "Carlos", "Carla", "Boris"]
TABLE_QUERIES = {
    "income": [9e3, 3e4, None],
    "region": ["North", "new", "Zürich"],
    "shop": ["s1", "s2", "s3"],
    "joined": ["2020-05-01", "2021-07-15", "2031-01-01"],
    "note": ["wants a refund now", "", "many thanks again"],
}


def customers(rows=120):
    """A table with a column of every type, and a hidden amount that depends on most of them."""
    rng = np.random.default_rng(0)
    words = np.array(["wants", "refund", "now", "many", "thanks", "again", "late", "parcel"])
    income, region = rng.lognormal(10, 0.5, rows).round(), rng.choice(["North", "South", "Zürich"], rows)
    shop, days = rng.integers(20, size=rows), rng.integers(1000, size=rows)
    notes = [" ".join(rng.choice(words, 4)) for _ in range(rows)]
    amount = 3 * np.log(income) + 2 * (region == "Zürich") + shop % 3 + days / 300
    amount += 2 * np.array(["thanks" in note for note in notes]) + rng.normal(size=rows)
    columns = {
        "customer_id": [f"C{number:04}" for number in range(rows)],
        "income": pl.Series(np.where(rng.random(rows) < 0.1, np.nan, income), nan_to_null=True),
        "region": region,
        "shop": [f"s{number}" for number in shop],
        "joined": np.datetime64("2020-01-01") + days,
        "note": notes,
    }
    return pl.DataFrame(columns), amount.round(6)  # since the last bit of a logarithm varies with NumPy's version


def with_scoring_date(model):
    """The queries are too few to show their own."""
    return model.set_params(as_of="2031-01-01")


def table_regressor():
    table, amount = customers()
    amount[5] = np.nan  # so that the model's rows are numbered differently from the table's
    return with_scoring_date(nearkin.TableRegressor().fit(table, amount))


def table_of_two_classes():
    table, amount = customers()
    sizes = np.where(amount > np.median(amount), "big", "small")
    return with_scoring_date(nearkin.TableClassifier(positive="big").fit(table, sizes))


def table_of_three_classes():
    table, amount = customers()
    classes = np.digitize(amount, np.quantile(amount, [0.3, 0.7]))
    model = nearkin.TableClassifier(scaling="robust", pca=3, max_rows=60)
    return with_scoring_date(model.fit(table.drop("note"), classes))


def table_of_gifts():
    """Two parts, a capped tail, weights and a weekday."""
    table, amount = customers(600)
    weekday = table["joined"].dt.weekday().to_numpy()
    gives = np.random.default_rng(1).random(600) < np.where(weekday > 4, 0.6, 0.15)
    gifts = gives * (amount - 25).clip(1)
    gifts[np.flatnonzero(gifts)[:2]] = 1e5
    return with_scoring_date(nearkin.TableRegressor().fit(table, gifts, sample_weight=1 + np.arange(600) % 3))


def table_uplift():
    table, amount = customers(300)
    treated = np.arange(300) % 2
    bought = amount + 3 * treated * (table["region"] == "North").to_numpy() > 36
    return with_scoring_date(nearkin.TableUplift().fit(table, bought, treated))


MAKERS = {
    "nearest_neighbors": lambda: nearkin.NearestNeighbors(metric_params={"w": np.arange(3.0)}, p=3).fit(X),
    "removed_rows": lambda: nearkin.NearestNeighbors(metric="inner_product").fit(X).remove([0, 4]).partial_fit(X + 1),
    "kneighbors_transformer": lambda: nearkin.KNeighborsTransformer(metric=DistanceMetric.get_metric("l1")).fit(X),
    "radius_transformer": lambda: nearkin.RadiusNeighborsTransformer(radius=0.8).fit(X),
    "kd_tree": lambda: nearkin.KDTree(X.astype(np.float32), leaf_size=5),
    "ball_tree": lambda: nearkin.BallTree(X, metric="seuclidean", V=[1.0, 2.0, 3.0]),
    "several_outputs": lambda: nearkin.KNeighborsClassifier(metric="cosine", class_weight="balanced").fit(
        X, np.column_stack([LABELS, LABELS[::-1]]).astype(object)
    ),
    "partial_fit": lambda: (
        nearkin.KNeighborsClassifier(ties="first")
        .partial_fit(pl.DataFrame(X, list("abc")), LABELS, classes=["unseen"])
        .partial_fit(pl.DataFrame(X + 0.5, list("abc")), ["new"] * len(X), sample_weight=np.arange(len(X)) % 3)
    ),
    "radius_classifier": lambda: nearkin.RadiusNeighborsClassifier(0.45, outlier_label="most_frequent").fit(X, LABELS),
    "radius_regressor": lambda: nearkin.RadiusNeighborsRegressor(weights="distance").fit(X, X[:, :2]),
    "classifier_cv": lambda: nearkin.KNeighborsClassifierCV(
        [1, 3, 5], cv=StratifiedKFold(3, shuffle=True, random_state=0), scoring="roc_auc"
    ).fit(X, LABELS),
    "regressor_cv": lambda: nearkin.KNeighborsRegressorCV(
        range(2, 6), weights=["uniform", "gaussian"], cv=RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)
    ).fit(X, X[:, 0]),
    "distances_cv": lambda: nearkin.KNeighborsClassifierCV(
        [1, 3],
        cv=3,
        metric=["minkowski", "cosine"],
        p=[1, 2.5],
        scoring=["accuracy", "roc_auc"],
        refit="roc_auc",
        class_weight="balanced",
    ).fit(X, LABELS),
    "outlier_factor": lambda: nearkin.LocalOutlierFactor(4, novelty=True, contamination=0.2).fit(X),
    "imputer": lambda: nearkin.KNNImputer(missing_values=QUERIES[0, 0].item(), add_indicator=True).fit(
        np.vstack([X, QUERIES, QUERIES])
    ),
    "table_regressor": table_regressor,
    "table_of_two_classes": table_of_two_classes,
    "table_of_three_classes": table_of_three_classes,
    "table_of_gifts": table_of_gifts,
    "table_uplift": table_uplift,
    "classic_names": lambda: NameClassifier("classic").fit(NAMES, list("ffmmmmfm"), counts=[9, 1, 1, 1, 1, 2, 3, 4]),
}
ATTRIBUTES = (
    *("classes_", "n_features_in_", "feature_names_in_", "n_samples_fit_", "effective_metric_", "outputs_2d_"),
    *("effective_metric_params_", "outlier_label_", "best_params_", "best_score_", "best_index_", "n_splits_"),
    *("n_neighbors_", "weights_", "smoothing_", "column_types_", "column_shares_", "condensed_", "positive_"),
    *("offset_", "negative_outlier_factor_"),
)
METHODS = (
    "predict",
    "predict_proba",
    "transform",
    "kneighbors",
    "radius_neighbors",
    "query",
    "out_of_range",
    "score_samples",
)


def queries_for(model):
    if isinstance(model, nearkin.TableClassifier | nearkin.TableRegressor | nearkin.TableUplift):
        return pl.DataFrame(TABLE_QUERIES)
    if isinstance(model, NameClassifier):
        return ["Anna", "Boris", "Carlotta"]
    return pl.DataFrame(QUERIES, list(model.feature_names_in_)) if hasattr(model, "feature_names_in_") else QUERIES


def answers(model):
    """All that a model says about its queries and about itself, as plain data."""
    queries = queries_for(model)
    said = {name: getattr(model, name) for name in ATTRIBUTES if hasattr(model, name)}
    said |= {name: getattr(model, name)(queries) for name in METHODS if hasattr(model, name)}
    if hasattr(model, "get_params"):
        said["parameters"] = {name: value for name, value in model.get_params().items() if np.isscalar(value)}
    if hasattr(model, "cv_results_"):
        said |= {key: means for key, means in model.cv_results_.items() if key.startswith("mean_test_")}
    if hasattr(model, "predict_interval"):
        said["predict_interval"] = model.predict_interval(queries, 0.8)
    if isinstance(model, NameClassifier):
        said["explain"] = model.explain(queries)
    elif hasattr(model, "explain"):
        said["explain"] = [explanation.to_dict()["neighbours"][:3] for explanation in model.explain(queries)]
    return plain({"kind": type(model).__name__} | said)


def plain(value):
    if sparse.issparse(value):
        value = value.toarray()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if hasattr(value, "pairwise"):
        return value.pairwise(QUERIES).tolist()
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def assert_same(actual, expected):
    """To float32's precision, in which table models keep their coordinates."""
    if isinstance(expected, dict):
        for name in expected:
            assert_same(actual[name], expected[name])
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    else:
        assert actual == (pytest.approx(expected, rel=1e-6) if isinstance(expected, float) else expected)
