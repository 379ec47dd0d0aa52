"""Against one machine, on a real cluster of worker processes on loopback."""

import copy
import json
import os
import pickle
import signal
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import nearkin
from nearkin import cluster

RNG = np.random.default_rng(0)
X, Q = RNG.integers(4, size=(1500, 3)) / 10, RNG.integers(8, size=(60, 3)) / 20
Y, WEIGHTS = (
    np.array(["a", "b", "c"])[np.arange(1500) % 2 + (np.arange(1500) > 1300)],
    RNG.integers(3, size=1500) * (np.arange(1500) >= 100),
)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(**options, scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"}) as workers,
        Client(workers) as client,
    ):
        yield client


@pytest.mark.parametrize("shard_rows", [1500, 400, 77])
def test_same_answers_as_one_machine(client, shard_rows):
    sharded = da.from_array(X, chunks=(shard_rows, 2))
    ours, local = cluster.NearestNeighbors(radius=0.15).fit(sharded), nearkin.NearestNeighbors(radius=0.15).fit(X)
    assert_array_equal(ours.kneighbors(Q, 100), local.kneighbors(Q, 100))
    assert_array_equal(ours.kneighbors(da.from_array(Q, chunks=25))[1].compute(), local.kneighbors(Q)[1])
    assert (
        ours.radius_neighbors_graph(Q, mode="distance") != local.radius_neighbors_graph(Q, mode="distance")
    ).nnz == 0
    for options in {"weights": "triangular", "class_weight": "balanced"}, {"ties": "first"}, {"weights": "distance"}:
        ours, local = (
            home.KNeighborsClassifier(30, **options).fit(rows, Y, WEIGHTS)
            for home, rows in ((cluster, sharded), (nearkin, X))
        )
        assert_allclose(ours.predict_proba(Q), local.predict_proba(Q), atol=1e-12)
        assert_array_equal(ours.predict(Q), local.predict(Q))


def test_frames_and_leave_one_out(client):
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=RNG.normal(size=1500))
    parts = dd.from_pandas(frame, npartitions=3)
    ours, local = (
        home.KNeighborsRegressor().fit(own[list("abc")], own["y"]) for home, own in ((cluster, parts), (nearkin, frame))
    )
    assert_allclose(ours.predict(parts[list("abc")]), local.predict(frame[list("abc")]), atol=1e-12)
    assert_allclose(ours.predict(None), local.predict(None), atol=1e-12)
    assert_array_equal(ours.kneighbors(), local.kneighbors())


def test_a_worker_dies_in_the_middle_of_a_job(client, tmp_path):
    fuse = tmp_path / "fuse"

    def distance(a, b):
        try:
            fuse.unlink()
        except FileNotFoundError:
            return float(np.abs(a - b).sum())
        os.kill(os.getpid(), signal.SIGKILL)

    model = cluster.NearestNeighbors(metric=distance).fit(da.from_array(X, chunks=300))
    fuse.touch()
    found = model.kneighbors(Q[:5], 40)
    assert not fuse.exists()
    assert_array_equal(found, nearkin.NearestNeighbors(metric=distance).fit(X).kneighbors(Q[:5], 40))


def test_commands_on_a_scheduler(client, cli, classifier, customers, prospects):
    nearkin.save(classifier, "model")
    Path("parts").mkdir()
    for number in range(11):
        prospects[number * 19 : number * 19 + 19].write_parquet(f"parts/part.{number}.parquet")
    prospects.write_parquet("whole.parquet")
    remote = ["--scheduler", client.scheduler.address]
    assert cli("predict", "model", "parts", *remote)[:2] == cli("predict", "model", "whole.parquet")[:2]
    prospects[:20].write_csv("gone.csv")
    cleaning = ["--top", 50, "--exclude", "gone.csv", "--skip", "kids=2", "--holdout", 0.2, "--columns", "kids,joined"]
    cleaning += ["--rename", "customer_id=Customer ID", "--rename", "spare=kids"]
    prospects.with_columns(spare=prospects["children"]).write_parquet("whole.parquet", row_group_size=30)
    listed = cli("predict", "model", "whole.parquet", *cleaning)
    assert listed[0] == 0 and cli("predict", "model", "whole.parquet", *cleaning, *remote) == listed
    customers.write_csv("customers.csv")
    command = ["evaluate", "customers.csv", "--target", "bought", "--cv", "kfold", "--folds", 3, "--json"]
    assert json.loads(cli(*command, *remote)[1])["comparisons"] == json.loads(cli(*command)[1])["comparisons"]


def test_a_scheduler_finds_the_as_of_date_of_the_whole_file(client, cli):
    ages = pd.to_timedelta(np.arange(300), "D")
    model = nearkin.TableClassifier().fit({"seen": pd.Series(pd.Timestamp("2025-09-01") - ages)}, ages.days < 60)
    nearkin.save(model, "model")
    pd.DataFrame({"seen": pd.Timestamp("2025-12-01") - ages, "x": 1}).to_parquet("later.parquet", row_group_size=40)
    _, scored, notes = cli("predict", "model", "later.parquet", "--scheduler", client.scheduler.address)
    assert "as of 2025-12-01" in notes and scored == cli("predict", "model", "later.parquet")[1]


def test_distances_that_learn_from_the_rows_need_their_parameters():
    with pytest.raises(ValueError, match="metric_params"):
        cluster.NearestNeighbors(metric="seuclidean").fit(da.from_array(X))


@pytest.mark.parametrize("step", ["merge", "shuffle"])
def test_features_and_target_from_one_lazy_frame_stay_paired(step, rng):
    left = pd.DataFrame({"id": np.arange(2000), "u": rng.normal(size=2000), "v": rng.normal(size=2000)})
    right = pd.DataFrame({"id": left["id"], "y": left["u"] > 0, "weight": 1.0 * (left["v"] > 0)}).sample(
        frac=1, random_state=0
    )
    if step == "merge":
        lazy = dd.from_pandas(left, npartitions=8).merge(dd.from_pandas(right, npartitions=8), on="id")
    else:
        lazy = dd.from_pandas(left.merge(right), npartitions=8).shuffle("id")
    model = cluster.KNeighborsClassifier(1).fit(lazy[["u", "v"]], lazy["y"], lazy["weight"])
    kept = left[left["v"] > 0]
    assert_array_equal(model.predict(kept[["u", "v"]]), kept["u"] > 0)
    assert model.score(lazy[["u", "v"]], lazy["y"], lazy["weight"]) == 1


def test_light_weights_and_a_later_class_weight_as_on_one_machine(rng):
    X, weights = rng.normal(size=(400, 3)), np.linspace(0, 0.01, 400)
    one, many = (
        home.KNeighborsClassifier().fit(rows, X[:, 0] > 1, weights).set_params(class_weight="balanced")
        for home, rows in ((nearkin, X), (cluster, da.from_array(X, chunks=(90, 3))))
    )
    assert_allclose(many.predict_proba(X), one.predict_proba(X), atol=1e-12)


def test_a_model_whose_rows_are_on_the_cluster_is_copied_but_not_pickled(client):
    model = cluster.NearestNeighbors().fit(da.from_array(X, chunks=(800, 3)))
    with pytest.raises(ValueError, match="rows are on the cluster"):
        pickle.dumps(model)
    assert_array_equal(copy.deepcopy(model).kneighbors(Q), model.kneighbors(Q))
