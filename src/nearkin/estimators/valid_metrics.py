"""The names that `metric` accepts under each `algorithm`, laid out as in `sklearn.neighbors`.

Every algorithm takes them all, since a scan stands in wherever a tree cannot serve.
"""

from nearkin.metrics.registry import METRICS, SPARSE_METRICS

ALGORITHMS = ("ball_tree", "kd_tree", "brute")

VALID_METRICS = {algorithm: sorted([*METRICS, "precomputed", "pyfunc"]) for algorithm in ALGORITHMS}
VALID_METRICS_SPARSE = {algorithm: sorted([*SPARSE_METRICS, "precomputed", "pyfunc"]) for algorithm in ALGORITHMS}
