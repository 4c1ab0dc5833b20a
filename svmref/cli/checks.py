"""The commands that test a user's own code: `check`, `loss`, `kernel` and `vectors`."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from inspect import signature
from typing import Any

from svmref.cli import (
    EXIT,
    STDERR,
    STDOUT,
    print_options_for,
    print_report,
    print_result,
)
from svmref.cli.options import add_data_options, add_objective_options, load_data
from svmref.errors import InvalidInput
from svmref.formats.text import about, read_lines, write_text
from svmref.oracle.audit.assessment import TOL
from svmref.oracle.campaign.check import EXAMPLES, campaign, check
from svmref.oracle.campaign.command import Command
from svmref.oracle.campaign.kernel_check import SETS, check_kernel
from svmref.oracle.campaign.program import TIMEOUT, load
from svmref.oracle.campaign.scope import CONVEX_KERNELS, LEVELS
from svmref.oracle.campaign.table import check_many
from svmref.oracle.loss import judge_loss
from svmref.oracle.vectors import as_text, vectors
from svmref.problems import PROBLEMS, OneClass


def add_check(parser: argparse.ArgumentParser) -> None:
    """`svmref check`: test one program, or several, on drawn problems."""
    parser.set_defaults(run=_check)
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
    _add_search_options(parser, "problem")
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


def _check(args: argparse.Namespace) -> int:
    programs = [*args.targets, *map(Command, args.command)]
    if not programs:
        raise InvalidInput("a PROGRAM or --command is required")
    if args.csv and args.json:
        raise InvalidInput("give --csv or --json, not both")
    options = _arguments_for(check, args)
    with _unwinding_on_signals():
        if len(programs) == 1 and not args.csv:
            outcome = campaign(programs[0], isolate=True, **options)
            reports = [failure.report for failure in outcome.failures]
            advice = [str(text) for report in reports for text in (*report.causes, *report.notes)]
            return print_report(outcome, args, advice=" ".join(advice))
        table = check_many(programs, **options)
    if not args.csv:
        return print_report(table, args)
    print_result(table.to_csv().rstrip())
    return EXIT[table.verdict]


def add_loss(parser: argparse.ArgumentParser) -> None:
    """`svmref loss`: test a function that returns the multiclass hinge loss and its gradient."""
    parser.set_defaults(run=_loss)
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add(
        "target",
        nargs="?",
        metavar="FUNCTION",
        help="module:name or file.py:name, of a function (W, X, y, reg) -> (loss, gradient)",
    )
    add("--command", metavar="COMMAND", help="a program that answers one line of JSON with another")
    _add_search_options(parser, "call")


def _loss(args: argparse.Namespace) -> int:
    function = args.target if args.command is None else Command(args.command)
    with _printing_to_stderr():
        outcome = judge_loss(function, args.seed, args.timeout)
    return print_report(outcome, args)


def add_kernel(parser: argparse.ArgumentParser) -> None:
    """`svmref kernel`: test whether a function is a valid kernel."""
    parser.set_defaults(run=_kernel)
    add = parser.add_argument
    add(
        "target",
        metavar="KERNEL",
        help="module:name or file.py:name, of k(x, z) for two points or k(X, Z) for two sets",
    )
    points = parser.add_mutually_exclusive_group().add_argument
    points("data", nargs="?", metavar="DATA", help="a LIBSVM or CSV file to draw the points from")
    points("--lines", metavar="FILE", help="a text file, each of whose lines is a point")
    points("--objects", metavar="FILE.py:NAME", help="a list of any objects to use as points")
    add("--features", type=int, metavar="D", help="features of made-up points (default: 1 to 8)")
    add("--positive", action="store_true", help="make up positive features only")
    add("--examples", type=int, default=SETS, metavar="N", help=f"sets to try (default: {SETS})")
    _add_search_options(parser, "set")
    add_data_options(parser)


def _kernel(args: argparse.Namespace) -> int:
    options = _arguments_for(check_kernel, args)
    try:
        with _printing_to_stderr():
            report = check_kernel(load(args.target), _points(args), **options)
    except InvalidInput as error:
        print_options_for(str(error), args)
        raise
    return print_report(report, args, advice=report.message)


def _points(args: argparse.Namespace) -> Any:
    if args.lines is not None:
        with about(args.lines):
            return [line.rstrip("\n") for line in read_lines(args.lines) if not line.isspace()]
    if args.objects is not None:
        return load(args.objects)
    return None if args.data is None else load_data(args, OneClass).X


def add_vectors(parser: argparse.ArgumentParser) -> None:
    """`svmref vectors`: write test problems with their certified answers."""
    parser.set_defaults(run=_vectors)
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", help="the JSON file to write (default: standard output)")
    for what, known in (("task", PROBLEMS), ("kernel", CONVEX_KERNELS)):
        summary = f"only these of {', '.join(known)}"
        add(f"--{what}s", f"--{what}", action="append", metavar="A,B", help=summary)


def _vectors(args: argparse.Namespace) -> int:
    text = as_text(vectors(args.tasks or "all", args.kernels or "all"))
    if args.output is None:
        print_result(text.removesuffix("\n"))
    else:
        write_text(args.output, text)
    return 0


def _add_search_options(parser: argparse.ArgumentParser, case: str) -> None:
    """Add what every search for a counterexample takes."""
    add, limit = parser.add_argument, f"time limit for each {case} (default: {TIMEOUT:g})"
    add("--seed", type=int, default=0, help="seed of the draws (default: 0)")
    add("--timeout", type=float, default=TIMEOUT, metavar="SECONDS", help=limit)
    add("--json", action="store_true", help="print the result as JSON")


def _arguments_for(function: Callable[..., Any], args: argparse.Namespace) -> dict[str, Any]:
    """The options that are named like the function's parameters."""
    return {name: x for name, x in vars(args).items() if name in signature(function).parameters}


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Keep whatever a user's code prints, even in native code, out of the command's result."""
    saved = os.dup(STDOUT)
    os.dup2(STDERR, STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, STDOUT)
        os.close(saved)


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
