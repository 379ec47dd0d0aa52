"""The peers of the search benchmarks, each at its best, and the check of nearkin's answers."""

import functools
import os
from concurrent.futures import ThreadPoolExecutor

from harness import AVX2_ONLY, race

# isort: split
import faiss
import napf
import numpy as np
import pykdtree.kdtree
import sklearn.metrics
import sklearn.neighbors
import sklearnex.neighbors
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize
from threadpoolctl import ThreadpoolController

import nearkin
from nearkin.search.planner import force_engine

FAISS_METRICS = {"euclidean": faiss.METRIC_L2, "manhattan": faiss.METRIC_L1, "chebyshev": faiss.METRIC_Linf}
FAISS_METRICS["inner_product"] = faiss.METRIC_INNER_PRODUCT
TUNED_FAISS = "FAISS, hand-tuned"
THREAD_POOLS = ThreadpoolController()
POWERS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}


def search(home, X, Q, k, **options):
    return home.NearestNeighbors(n_neighbors=k, **options).fit(X).kneighbors(Q)


def split_knn(queries, rows, k, metric):
    """FAISS at its best: a share of the queries for each thread, in blocks that stay in the cache."""

    def search_share(share):
        faiss.omp_set_num_threads(1)
        return faiss.knn(share, rows, k, metric)

    settings, n_threads = faiss.cvar, len(os.sched_getaffinity(0))
    usual = settings.distance_compute_blas_query_bs, settings.distance_compute_blas_database_bs
    settings.distance_compute_blas_query_bs, settings.distance_compute_blas_database_bs = 1024, 512
    with THREAD_POOLS.limit(limits=1), ThreadPoolExecutor(n_threads) as pool:
        parts = list(pool.map(search_share, np.array_split(queries, n_threads)))
    settings.distance_compute_blas_query_bs, settings.distance_compute_blas_database_bs = usual
    return list(map(np.vstack, zip(*parts, strict=True)))


def peers(X, Q, k, metric, trees):
    def flat(knn=faiss.knn):
        rows, queries = X.astype("f4", copy=False), Q.astype("f4", copy=False)
        if metric == "cosine":
            return knn(normalize(queries), normalize(rows), k, faiss.METRIC_INNER_PRODUCT)
        return knn(queries, rows, k, FAISS_METRICS[metric])

    jobs = {}
    if X.shape[1] > 4:
        jobs["FAISS"] = flat
        jobs[TUNED_FAISS] = lambda: flat(split_knn)
        if metric in ("euclidean", "cosine") and not AVX2_ONLY:  # intelex cannot be held to AVX2
            jobs["intelex"] = lambda: search(sklearnex.neighbors, X, Q, k, metric=metric, algorithm="brute", n_jobs=-1)
        if metric == "euclidean":
            jobs["scikit-learn"] = lambda: search(sklearn.neighbors, X, Q, k, algorithm="brute")
    if trees:
        jobs["cKDTree"] = lambda: cKDTree(X, balanced_tree=False, compact_nodes=False).query(
            Q, k, p=POWERS[metric], workers=-1
        )
        if metric != "chebyshev":  # napf builds on one thread: its threaded build corrupts the heap
            jobs["napf"] = lambda: napf.KDT(X, metric=POWERS[metric]).knn_search(Q, k, nthread=-1)
        if metric == "euclidean":
            jobs["pykdtree"] = lambda: pykdtree.kdtree.KDTree(X).query(Q, k)
    return jobs


def check(X, Q, k, metric, **parameters):
    some = slice(None, None, len(Q) // 20)
    truth = np.sort(cdist(Q[some], X, {"manhattan": "cityblock"}.get(metric, metric), **parameters), axis=1)[:, :k]
    found = search(nearkin, X, Q, k, metric=metric, p=None, metric_params=parameters)[0][some]
    np.testing.assert_allclose(found, truth, rtol=1e-9, atol=1e-14)


def against_scikit_learn(table, name, job, **timing):
    peer = {"scikit-learn": lambda: job(sklearn.neighbors, n_jobs=-1)}
    peer["scikit-learn, one job"] = lambda: job(sklearn.neighbors)
    ours, theirs, _ = race(lambda: job(nearkin), peer, **timing)
    table.add(name, ours, theirs, "scikit-learn")


def against_own_engines(X, Q, k, engines, **timing):
    def forced(engine):
        with force_engine(engine):
            return search(nearkin, X, Q, k)

    jobs = {engine: functools.partial(forced, engine) for engine in engines}
    for job in jobs.values():
        job()  # so that none drops out for compiling
    return race(lambda: search(nearkin, X, Q, k), jobs, **timing)
