"""Limits that the caller or the system sets on threads and memory."""

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import nearkin
from nearkin.runtime import memory, threads
from nearkin.runtime.threads import thread_count


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(threads, "_n_cores", lambda: 4)
    with threadpool_limits(4, user_api="openmp"):
        yield


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        (lambda: threadpool_limits(1), 1),
        (lambda: threadpool_limits(2, user_api="openmp"), 2),
        (lambda: threadpool_limits(1, user_api="blas"), 4),
        (lambda: joblib.parallel_config(n_jobs=1), 1),
        (lambda: joblib.parallel_config("threading", n_jobs=-2), 3),
        (lambda: joblib.parallel_config(verbose=1), 4),
    ],
)
def test_a_limit_holds_unless_n_jobs_is_given(limit, expected):
    with limit():
        assert (thread_count(None), thread_count(3)) == (expected, 3)
    assert thread_count(None) == 4


def test_with_one_job_a_table_model_uses_no_other_thread(rng, monkeypatch):
    X = rng.normal(size=(30_000, 8))
    monkeypatch.setattr(threads, "_pool", lambda: pytest.fail("it asked for the pool"))
    model = nearkin.TableRegressor(400, learn=False, score_coordinate=False, max_rows=25_000, n_jobs=1).fit(X, X[:, 0])
    assert len(model.explain(X[:40])) == 40 and len(model.out_of_range(X[:3000] * 2)) == 3000


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "1000"}),
        ("0::/jobs/ours", {"memory.max": "max", "jobs/memory.max": "1000", "jobs/ours/memory.max": "max"}),
        ("0::/jobs/ours", {"jobs/memory.max": "5000", "jobs/ours/memory.max": "1000", "jobs/other/memory.max": "1"}),
        ("4:cpu,memory:/a/b\n3:cpuset:/\n0::/", {"memory/a/memory.limit_in_bytes": "1000"}),
        ("4:memory:/docker/not-visible-inside", {"memory/memory.limit_in_bytes": "1000"}),
    ],
)
def test_the_tightest_control_group_sets_the_limit(membership, files, tmp_path):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert min(memory._cgroup_limits(tmp_path / "membership", tmp_path)) == 1000


def test_a_model_that_cannot_fit_is_refused_with_its_size(tmp_path, monkeypatch):
    nearkin.save(nearkin.KDTree(np.eye(9)), tmp_path / "model")
    monkeypatch.setattr(memory, "MIN_CHECKED_BYTES", 0)
    monkeypatch.setattr(memory, "memory_limit", lambda: 100)
    with pytest.raises(ValueError, match=r"^The model in .* needs"):
        nearkin.load(tmp_path / "model")
