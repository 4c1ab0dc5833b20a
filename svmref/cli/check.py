"""`svmref check`: test one program, or several, on drawn problems."""

from __future__ import annotations

import argparse
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import signature

from svmref.cli.options import add_objective_options
from svmref.cli.output import EXIT, print_report, print_result
from svmref.errors import InvalidInput
from svmref.oracle.audit.assessment import TOL
from svmref.oracle.campaign.check import EXAMPLES, campaign, check
from svmref.oracle.campaign.command import Command
from svmref.oracle.campaign.program import TIMEOUT
from svmref.oracle.campaign.scope import CONVEX_KERNELS, LEVELS
from svmref.oracle.campaign.table import check_many
from svmref.problems import PROBLEMS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the programs, and the choice of problems."""
    add = parser.add_argument
    add(
        "targets",
        nargs="*",
        metavar="PROGRAM",
        help="module:name or file.py:name, of a function fit(problem) or a scikit-learn "
        "estimator; several programs give a table",
    )
    add(
        "--command",
        action="append",
        default=[],
        help="a program in any language; one line of JSON each way",
    )
    add("--approximate", action="store_true", help="judge SGD and the like by their objective")
    add("--tol", type=float, default=TOL, help=f"the audit's tolerance (default: {TOL:g})")
    add(
        "--accept",
        action="append",
        default=[],
        metavar="A,B",
        help="known causes, or kinds of failure, that do not fail the run",
    )
    add("--csv", action="store_true", help="print the table as CSV")
    add_run_options(parser, "problem")
    add_objective_options(parser)

    add = parser.add_argument_group("the problems").add_argument
    add(
        *("--tasks", "--task"),
        action="append",
        metavar="A,B",
        help=f"{', '.join(PROBLEMS)} or all of those; multiclass "
        "(default: an estimator's own, or classification)",
    )
    add(
        *("--kernels", "--kernel"),
        action="append",
        metavar="A,B",
        help=f"{', '.join(CONVEX_KERNELS)} or all (default: linear,rbf)",
    )
    add("--weights", action="store_true", help="give the problems sample weights")
    add("--separable", action="store_true", help="only separable classes, with C = inf or -C")
    add("-C", "--C", type=float, help="the one C to pose")
    add("--min-features", type=int, default=1, metavar="D", help="the fewest features")
    add("--max-features", type=int, metavar="D", help="the most features")
    add("--max-rows", type=int, metavar="N", help="the most rows")
    add("--level", choices=LEVELS, default="default", help="hard adds ill-conditioned problems")
    add(
        "--examples",
        type=int,
        metavar="N",
        help=f"how many problems (default: {EXAMPLES} for each task and kernel)",
    )


def add_run_options(parser: argparse.ArgumentParser, case: str) -> None:
    """Add what every search for a counterexample takes."""
    add, limit = parser.add_argument, f"time limit for each {case} (default: {TIMEOUT:g})"
    add("--seed", type=int, default=0, help="seed of the draws (default: 0)")
    add("--timeout", type=float, default=TIMEOUT, metavar="SECONDS", help=limit)
    add("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> int:
    """Run the campaign on each program, and print the outcome or the table."""
    programs = [*args.targets, *map(Command, args.command)]
    if not programs:
        raise InvalidInput("a PROGRAM or --command is required")
    if args.csv and args.json:
        raise InvalidInput("give --csv or --json, not both")
    options = {k: v for k, v in vars(args).items() if k in signature(check).parameters}
    with _unwinding_on_signals():
        if len(programs) == 1 and not args.csv:
            return print_report(campaign(programs[0], isolate=True, **options), args.json)
        table = check_many(programs, **options)
    if not args.csv:
        return print_report(table, args.json)
    print_result(table.to_csv().rstrip())
    return EXIT[table.verdict]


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
