"""Timing contestants side by side, each at its best. Import this before NumPy."""

import argparse
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

CPU_INFO = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
AVX2_FEATURES = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt"}
AVX2_ONLY = "NUMBA_CPU_NAME" in os.environ
LIMIT = ", with everyone limited to AVX2" * AVX2_ONLY  # for titles

os.environ["NEARKIN_EAGER_COMPILE"] = "1"  # so that one call warms up whatever it needs

# FAISS ships an old OpenBLAS that does not know new processors, and is two to three times slower if left alone.
os.environ.pop("OPENBLAS_L2_SIZE", None)
os.environ.pop("OPENBLAS_CORETYPE", None)
if "avx512f" in CPU_INFO:
    os.environ["OPENBLAS_CORETYPE"] = "Haswell" if AVX2_ONLY else "SkylakeX"
if AVX2_ONLY:
    os.environ |= {"FAISS_OPT_LEVEL": "avx2", "FAISS_SIMD_LEVEL": "AVX2"}

MEASURE = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(str(usage.ru_maxrss))
sys.exit(status > 0)"""
SETTLE_SECONDS = 0.12  # OpenMP and OpenBLAS threads spin for a while after a call, and would slow the next contestant


def machine():
    import llvmlite.binding

    name = re.search(r"model name\s*: (.*)", CPU_INFO)
    design = llvmlite.binding.get_host_cpu_name()
    return f"{len(os.sched_getaffinity(0))} cores of an {name[1] if name else platform.machine()} ({design})"


def seconds(job, repeats=1):
    time.sleep(SETTLE_SECONDS)
    began = time.perf_counter()
    for _ in range(repeats):
        job()
    return (time.perf_counter() - began) / repeats


def median_seconds(ours, peers, rounds=5, repeats=1):
    """By name, with "nearkin" for `ours`. Contestants alternate.

    After a first round, peers over 1.6 times as slow as the best drop out, and keep that time.
    """
    ours()
    first = {name: seconds(job, repeats) for name, job in peers.items()}
    contestants = {name: job for name, job in peers.items() if first[name] < 1.6 * min(first.values()) + 0.02}
    times = {name: [] for name in ["nearkin", *contestants]}
    for _ in range(rounds):
        for name, job in ({"nearkin": ours} | contestants).items():
            slow = first.get(name, 0) > 1.5  # one timing of a long job is steady enough
            times[name].append(first[name] if slow else seconds(job, repeats))
    return first | {name: statistics.median(values) for name, values in times.items()}


def fastest(medians, without=None):
    """The seconds of nearkin and of the fastest peer, with its name."""
    best = min(medians.keys() - {"nearkin", without}, key=medians.get)
    return medians["nearkin"], medians[best], best


def race(ours, peers, **timing):
    return fastest(median_seconds(ours, peers, **timing))


class Table:
    """A Markdown table of ratios, printed as it grows."""

    def __init__(self, title):
        self.ratios = []
        print(f"\n### {title}\n\n| Case | nearkin | Fastest peer | Ratio |\n|---|---:|---|---:|", flush=True)

    def add(self, case, ours, theirs, peer):
        self.ratios.append(theirs / ours)
        print(f"| {case} | {duration(ours)} | {peer} {duration(theirs)} | {theirs / ours:.1f}× |", flush=True)

    def close(self):
        print(
            f"| **Geometric mean** (least {min(self.ratios):.1f}×) | | | "
            f"**{statistics.geometric_mean(self.ratios):.1f}×** |"
        )


def duration(value):
    return f"{value:.2f} s" if value >= 1 else f"{value * 1e3:.3g} ms"


class Run(NamedTuple):
    seconds: float
    peak_megabytes: float


def command(program, *arguments, **options):
    """Run "python" or "nearkin" as a whole process."""
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with tempfile.NamedTemporaryFile("r") as report:
        # A child's peak starts at its parent's size, so a small process stands between.
        line = [
            sys.executable,
            "-S",
            "-c",
            MEASURE,
            report.name,
            str(Path(sys.executable).with_name(program)),
            *map(str, arguments),
        ]
        subprocess.run(line, check=True, **quiet, **options)
        return Run(time.perf_counter() - began, int(report.read()) / 1000)


def run_parts(description, *parts):
    """Call each part named on the command line with the data folder, in a scratch folder."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(by_name)}; by default all")
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in arguments.parts or by_name:
            by_name[name](data)
