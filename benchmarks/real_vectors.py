"""Search speed on real vectors: `python benchmarks/real_vectors.py --data DIR [queries] [graphs] [avx2]`."""

import os
import subprocess
import sys
import warnings

from harness import AVX2_FEATURES, AVX2_ONLY, Table, machine, race, run_parts

# isort: split
import numpy as np
import vectors
from search import check, peers, search

import nearkin

N_QUERIES = 10_000
GRAPH_K = 15
MAX_TREE_COLUMNS = 32
LIMIT = ", with everyone limited to AVX2" * AVX2_ONLY


def queries(folder):
    table = Table(f"{N_QUERIES:,} queries, k=10{LIMIT}")
    for name in vectors.SETS:
        Q, X = np.split(vectors.load(name, folder), [N_QUERIES])
        check(X, Q, 10, "euclidean")
        others = peers(X, Q, 10, "euclidean", trees=X.shape[1] <= MAX_TREE_COLUMNS)
        table.add(f"{name}, {len(X):,} × {X.shape[1]}", *race(lambda: search(nearkin, X, Q, 10), others))
    table.close()
    print(f"\nMeasured on {machine()}.")


def graphs(folder):
    from pynndescent import NNDescent

    table = Table(f"The whole {GRAPH_K}-neighbour graph, against an approximate one{LIMIT}")
    for name in vectors.SETS:
        X = vectors.load(name, folder)

        def exact():
            return nearkin.NearestNeighbors().fit(X).kneighbors(None, GRAPH_K)

        def approximate():
            return NNDescent(X, n_neighbors=GRAPH_K + 1, n_jobs=-1).neighbor_graph  # it counts a row as its own

        # By distance, so that tied rows count alike. This first call also compiles pynndescent.
        recall = (approximate()[1][:, 1:] <= exact()[0][:, -1:] * (1 + 1e-5)).mean()
        table.add(name, *race(exact, {f"pynndescent (recall {recall:.3f})": approximate}, rounds=3))
    table.close()


def avx2(folder):
    """Both of those again, in a process of its own."""
    command = [sys.executable, __file__, "--data", folder, "queries", "graphs"]
    subprocess.run(command, env=os.environ | AVX2_FEATURES, check=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(__doc__, queries, graphs, avx2)
