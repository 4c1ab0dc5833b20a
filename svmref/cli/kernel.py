"""`svmref kernel`: test whether a function is a valid kernel."""

from __future__ import annotations

import argparse
import sys
from contextlib import redirect_stdout

from svmref.cli.check import add_run_options
from svmref.cli.options import add_data_options, load_data
from svmref.cli.output import print_report
from svmref.oracle.campaign.kernel_check import SETS, check_kernel
from svmref.oracle.campaign.loading import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the function, and the choice of points."""
    add = parser.add_argument
    add(
        "target",
        metavar="KERNEL",
        help="module:name or file.py:name, of k(x, z) for vectors or k(X, Z) for matrices",
    )
    add("data", nargs="?", metavar="DATA", help="a LIBSVM or CSV file to draw the points from")
    add("--features", type=int, metavar="D", help="features of made-up points (default: 1 to 8)")
    add("--positive", action="store_true", help="make up positive features only")
    add("--examples", type=int, default=SETS, metavar="N", help=f"sets to try (default: {SETS})")
    add_run_options(parser, "set")
    add_data_options(parser)


def run(args: argparse.Namespace) -> int:
    """Search for a counterexample, and print the report."""
    X = None if args.data is None else load_data(args, "one-class").X
    names = ("features", "positive", "examples", "seed", "timeout")
    with redirect_stdout(sys.stderr):
        report = check_kernel(load(args.target), X, **{n: getattr(args, n) for n in names})
    return print_report(report, args.json)
