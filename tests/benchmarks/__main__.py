"""Measure svmref beside its peers, and print Markdown tables."""

import argparse
import os
import platform
import time
from importlib import metadata
from pathlib import Path

from tests.benchmarks import hard, models, oracle, scaling, solving
from tests.benchmarks.data import Setting
from tests.benchmarks.peers import PEERS

SECTIONS = {
    "solve": solving.large,
    "small": solving.small,
    "sparse": solving.sparse,
    "estimators": models.estimators,
    "predict": models.predict,
    "audit": oracle.audit,
    "campaign": oracle.campaign,
    "hard": hard.score,
    "unscaled": hard.unscaled,
    "startup": scaling.startup,
    "interrupt": scaling.interrupt,
    "growth": scaling.growth,
    "memory": scaling.memory,
}


def hardware():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    packages = ["svmref", "numpy", "numba", "cvxpy", "clarabel", *PEERS]
    limits = [f"{k}={v}" for k, v in os.environ.items() if k.endswith(("NUM_THREADS", "CORETYPE"))]
    return (
        f"{names[0] if names else platform.machine()}, {cores} cores, {platform.system()}, "
        f"Python {platform.python_version()}. "
        + ", ".join([*(f"{name} {metadata.version(name)}" for name in packages), *limits])
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="LIBSVM and CSV files to add")
    parser.add_argument(
        "--cases",
        type=Path,
        metavar="FILE",
        help="recorded hard cases (default: FOLDER/../cases/hard.json, or else generated ones)",
    )
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to test the benchmark")
    args = parser.parse_args(arguments)
    for path in args.data, args.cases:
        if path and not path.exists():
            parser.error(f"{path} does not exist")
    start = time.perf_counter()
    print(f"{hardware()}. Times are wall-clock: the best of up to five runs, or of one long one.")
    setting = Setting(args.data, args.cases, args.quick)
    for name in args.only:
        title, _, method = SECTIONS[name].__doc__.partition("\n")
        print(f"\n## {title.rstrip('.')}\n\n{' '.join(method.split())}\n", flush=True)
        SECTIONS[name](setting)
    print(f"\nThe run took {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
