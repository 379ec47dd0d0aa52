import logging
import os
import signal
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from samples import make_customers
from search_problems import DENSE_ENGINES

import nearkin
from nearkin.search.index import ALGORITHMS
from nearkin.search.planner import force_engine

os.environ["NEARKIN_EAGER_COMPILE"] = "1"  # or small tests would run as plain Python, and not test the machine code

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=DENSE_ENGINES)
def algorithm(request):
    """Run the test with each engine forced, however small the data. Gives the `algorithm` that a user would pass."""
    engine = request.param
    with force_engine(engine):
        yield engine if engine in ALGORITHMS else "brute"


@pytest.fixture(scope="session")
def customers():
    return make_customers()


@pytest.fixture(scope="session")
def prospects():
    return make_customers(200, seed=1).drop("bought")


@pytest.fixture(scope="session")
def classifier(customers):
    return nearkin.TableClassifier().fit(customers.drop("bought"), customers["bought"])


@pytest.fixture
def cli(monkeypatch, capfd, tmp_path):
    """Run a command in this process, in an empty folder. Returns (exit code, standard output, standard error)."""
    from nearkin.cli.main import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["nearkin", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        logging.getLogger("nearkin").handlers.clear()
        return (ending.value.code or 0, *capfd.readouterr())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    return run
