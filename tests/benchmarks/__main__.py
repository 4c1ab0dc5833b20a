"""Measure svmref beside its peers, and print Markdown tables."""

import argparse
import io
import os
import platform
import time
from contextlib import redirect_stdout
from importlib import metadata
from pathlib import Path

from tests.benchmarks import hard, models, oracle, scaling, solving, wide
from tests.benchmarks.data import Setting
from tests.benchmarks.measure import SUMMARY, head, row
from tests.benchmarks.peers import PEERS

SECTIONS = {
    "wide": wide.tuned_on,
    "held-out": wide.held_out,
    "kernels": solving.large,
    "small": solving.small,
    "estimators": models.estimators,
    "predict": models.predict,
    "audit": oracle.audit,
    "campaign": oracle.campaign,
    "reading": scaling.reading,
    "hard": hard.score,
    "unscaled": hard.unscaled,
    "startup": scaling.startup,
    "interrupt": scaling.interrupt,
    "memory": scaling.memory,
}
RESULTS = "## Results\n"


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
        help="recorded hard cases (default: those of the tests)",
    )
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to test the benchmark")
    parser.add_argument("--page", type=Path, metavar="FILE", help="a page whose results to replace")
    args = parser.parse_args(arguments)
    for path in args.data, args.cases, args.page:
        if path and not path.exists():
            parser.error(f"{path} does not exist")
    start, setting, folded = time.perf_counter(), Setting(args.data, args.cases, args.quick), []
    for name in args.only:
        title, _, method = SECTIONS[name].__doc__.partition("\n")
        title, text = title.rstrip("."), " ".join(method.split()) + "\n\n"
        text += printed(SECTIONS[name], setting)
        print(f"## {title}\n\n{text}", flush=True)
        heading = f"<summary>{title.replace('`', '')}</summary>"
        folded.append(f'<details markdown="1">{heading}\n\n{text}\n</details>\n')
    seconds = time.perf_counter() - start
    summary = f"{hardware()}. The run took {seconds:.0f} s.\n\n{printed(summary_table)}"
    print(summary)
    if args.page:
        before = args.page.read_text(encoding="utf-8").partition(RESULTS)[0]
        args.page.write_text("\n".join([before + RESULTS, summary, *folded]), encoding="utf-8")


def summary_table():
    head("benchmark", "cases", "speed-up, geometric mean", "cases in which svmref is slower")
    for cells in SUMMARY:
        row(*cells)


def printed(function, *arguments):
    with redirect_stdout(io.StringIO()) as output:
        function(*arguments)
    return output.getvalue()


if __name__ == "__main__":
    main()
