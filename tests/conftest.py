import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["scan", "filter", "kd_tree", "ball_tree"])
def algorithm(request, monkeypatch):
    """A value for `algorithm` that, however small the data, takes the path named."""
    from nearkin.search import dense

    if request.param in ("scan", "filter"):
        monkeypatch.setattr(dense, "FILTER_CALL_SECONDS", np.inf if request.param == "scan" else -1e9)
        return "brute"
    return request.param
