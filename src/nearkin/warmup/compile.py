"""Filling the kernel cache before it is needed."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from nearkin.jit.background import HAS_INTERPRETER, run_module
from nearkin.jit.cache import INSTALLED_CACHE, cache_roots
from nearkin.metrics.registry import METRICS, MetricName
from nearkin.runtime.errors import InputError, require_one_of
from nearkin.runtime.progress import start_task
from nearkin.runtime.threads import parallel_map

DEFAULT_METRICS: tuple[MetricName, ...] = ("euclidean", "cosine")


def compile_kernels(metrics: MetricName | Iterable[MetricName] = DEFAULT_METRICS, n_jobs: int | None = None) -> Path:
    """Compile what table models, names, and searches by these distances need, for this processor.

    It takes a few minutes, and a few seconds if all is cached. Without it, each kernel is compiled when first needed.

    Parameters
    ----------
    metrics : str or list of str, default=("euclidean", "cosine")
        The distances that you search arrays by, in float32 or float64. Column weights, `w`, are not covered.
    n_jobs : int, default=None
        Number of processes. By default, one for each core.

    Returns
    -------
    folder : pathlib.Path
        The cache: NEARKIN_CACHE_DIR if that is set. Otherwise it is inside the installed package, where every user
        finds it, or if that cannot be written, in the user's cache folder.

    Examples
    --------
    >>> import nearkin
    >>> nearkin.compile_kernels(["euclidean", "manhattan"])  # doctest: +SKIP
    """
    names = [metrics] if isinstance(metrics, str) else list(metrics)
    for name in names:
        require_one_of("metrics", name, tuple(METRICS))
    if not HAS_INTERPRETER:
        raise InputError("This program embeds Python, and so cannot start another. Run `nearkin compile` instead.")
    folder = _writable_cache()
    searches = [(name, dtype) for name in names for dtype in ("float32", "float64")]
    jobs = [*dict.fromkeys([("euclidean", "float32"), *searches]), ("tables",)]  # table models search by the first
    advance = start_task("Compiling", len(jobs))

    def run(job: tuple[str, ...]) -> None:
        # Numba compiles one function at a time, so each core needs a process.
        done = run_module("nearkin.warmup.jobs", *job, NEARKIN_CACHE_DIR=str(folder), NEARKIN_EAGER_COMPILE="1")
        if done.returncode:
            raise RuntimeError(f"Compiling for {' '.join(job)} failed:\n{done.stderr.decode(errors='replace')}")
        advance(1)

    parallel_map(run, jobs, n_jobs)
    return folder


def _writable_cache() -> Path:
    roots = sorted(cache_roots(), key=lambda root: root != INSTALLED_CACHE)
    for root in roots:
        try:
            root.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=root).close()
        except OSError:
            continue
        return root
    raise InputError(f"Cannot write to {roots[-1]}. Set NEARKIN_CACHE_DIR to a folder that can be written.")
