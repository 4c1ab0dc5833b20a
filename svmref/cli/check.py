"""`svmref check`: test a program on drawn problems."""

from __future__ import annotations

import argparse
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from svmref.cli.output import print_report
from svmref.oracle.audit.verdict import TOL
from svmref.oracle.campaign.check import EXAMPLES_OF_EACH_KIND, check
from svmref.oracle.campaign.command import Command
from svmref.oracle.campaign.function import CAN_ISOLATE
from svmref.oracle.campaign.outcome import CheckFailed
from svmref.oracle.campaign.program import TIMEOUT
from svmref.oracle.campaign.scope import CONVEX_KERNELS, LEVELS
from svmref.problems import PROBLEMS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the program, and the choice of problems."""
    program, add = parser.add_mutually_exclusive_group(required=True), parser.add_argument
    program.add_argument(
        "target",
        nargs="?",
        metavar="PROGRAM",
        help="module:name or file.py:name, of a function fit(problem) or a scikit-learn estimator",
    )
    program.add_argument("--command", help="a program in any language; one line of JSON each way")
    add(
        *("--tasks", "--task"),
        action="append",
        metavar="A,B",
        help=f"{', '.join(PROBLEMS)} or all (default: an estimator's own, or classification)",
    )
    add(
        *("--kernels", "--kernel"),
        action="append",
        metavar="A,B",
        help=f"{', '.join(CONVEX_KERNELS)} or all (default: linear,rbf)",
    )
    add("--weights", action="store_true", help="give the problems sample weights")
    add("--level", choices=LEVELS, default="default", help="hard adds ill-conditioned problems")
    add(
        "--examples",
        type=int,
        metavar="N",
        help=f"how many problems (default: {EXAMPLES_OF_EACH_KIND} for each task and kernel)",
    )
    add("--tol", type=float, default=TOL, help=f"the audit's tolerance (default: {TOL:g})")
    add_run_options(parser, "problem")


def add_run_options(parser: argparse.ArgumentParser, case: str) -> None:
    """Add what every search for a counterexample takes."""
    add, limit = parser.add_argument, f"time limit for each {case} (default: {TIMEOUT:g})"
    add("--seed", type=int, default=0, help="seed of the draws (default: 0)")
    add("--timeout", type=float, default=TIMEOUT, metavar="SECONDS", help=limit)
    add("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> int:
    """Run the campaign, and print its outcome."""
    names = ("tasks", "kernels", "weights", "level", "seed", "examples", "tol", "timeout")
    program = args.target if args.command is None else Command(args.command)
    try:
        with redirect_stdout(sys.stderr), _unwinding_on_signals():
            outcome = check(program, isolate=CAN_ISOLATE, **{n: getattr(args, n) for n in names})
    except CheckFailed as failed:
        outcome = failed.outcome
    return print_report(outcome, args.json)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Treat a request to end like Ctrl-C, so that the program's process is ended too."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
