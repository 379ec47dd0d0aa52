"""`nearkin compile` loads every kernel that the README needs, into a cache that other users can use."""

import os
import subprocess
import sys

import pytest

from nearkin.jit import cache
from nearkin.metrics.registry import METRICS
from nearkin.warmup import jobs

LIST_LOADED = """
import gc
from nearkin.jit.first_call import Kernel
for kernel in [each for each in gc.get_objects() if type(each) is Kernel]:
    for types in kernel.dispatcher.signatures:
        print("loaded", kernel.files.function.__module__, kernel.dispatcher.__name__, types)
"""
JOBS = """
from nearkin.warmup import jobs
jobs.compile_search("euclidean", "float32"), jobs.compile_search("euclidean", "float64"), jobs.compile_tables()
"""
README = """
from sklearn.datasets import load_iris
import nearkin
from nearkin.cli.commands import app
X, y = load_iris(return_X_y=True)
nearkin.KNeighborsClassifier().fit(X, y).predict(X[:3])
for line in (
    "evaluate customers.csv --target bought --report report.html --folds 2 --repeats 2",
    "train customers.csv --target bought -o model.nearkin",
    "predict model.nearkin prospects.csv --top 100 --reasons -o contacts.xlsx",
    "names Maria Zorvanna",
):
    app(line.split(), standalone_mode=False)
"""


def test_the_jobs_load_all_that_the_readme_does(tmp_path, customers, prospects):
    def loaded(program):
        done = subprocess.run(
            [sys.executable, "-c", program + LIST_LOADED], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return {line for line in done.stdout.splitlines() if line.startswith("loaded")}

    customers.write_csv(tmp_path / "customers.csv")
    prospects.write_csv(tmp_path / "prospects.csv")
    needed = loaded(README)
    assert needed
    assert needed - loaded(JOBS) == set()


@pytest.mark.parametrize("metric", METRICS)
def test_the_jobs_suit_every_distance(metric, monkeypatch):
    """Only their inputs are checked, since compiling them all would take most of an hour."""
    searched = []
    monkeypatch.setattr(jobs, "MANY_ROWS", 50)
    monkeypatch.setattr(jobs, "k_nearest", lambda index, *_: searched.append(index.metric_spec))
    monkeypatch.setattr(jobs.Index, "distances", lambda *_: None)
    jobs.compile_search(metric, "float64")
    assert set(searched) == {metric}


def test_the_command_fills_the_installation_unless_told_otherwise(cli, tmp_path, monkeypatch):
    calls = []

    def run(command, env, **_):
        calls.append((command[4:], env["NEARKIN_CACHE_DIR"]))
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.delenv("NEARKIN_CACHE_DIR", raising=False)
    assert cli("compile", "--metric", "chi2")[:2] == (0, f"The compiled code is in {cache.INSTALLED_CACHE}.\n")
    expected = [["chi2", "float32"], ["chi2", "float64"], ["euclidean", "float32"], ["tables"]]
    assert sorted(calls) == [(job, str(cache.INSTALLED_CACHE)) for job in expected]
    assert cache.INSTALLED_CACHE in cache.cache_roots()

    (tmp_path / "file").touch()
    monkeypatch.setenv("NEARKIN_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert "Cannot write" in cli("compile")[2]
    assert "'cosine'" in cli("compile", "--metric", "cosin")[2]


@pytest.mark.skipif(not hasattr(os, "geteuid"), reason="needs POSIX owners")
def test_another_user_reads_a_cache_that_root_or_the_installer_wrote(tmp_path, monkeypatch):
    monkeypatch.setenv("NEARKIN_CACHE_DIR", str(tmp_path))
    cache.KernelFiles(cache.cache_roots).write("variant", b"code")
    (written,) = tmp_path.glob("*/*")
    assert written.stat().st_mode & 0o777 == 0o644
    monkeypatch.setattr(os, "geteuid", lambda: 54321)
    monkeypatch.setattr(cache, "SOURCE_ROOT", tmp_path)  # as if its owner had installed nearkin
    assert cache.KernelFiles(cache.cache_roots).read("variant") == b"code"
