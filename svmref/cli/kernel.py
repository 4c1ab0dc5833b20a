"""`svmref kernel`: test whether a function is a valid kernel."""

from __future__ import annotations

import argparse
from typing import Any

from svmref.cli.check import add_run_options
from svmref.cli.options import add_data_options, load_data
from svmref.cli.output import print_report
from svmref.formats.text import about, read_lines
from svmref.oracle.campaign.kernel_check import SETS, check_kernel
from svmref.oracle.campaign.program import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the function, and the choice of points."""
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
    add_run_options(parser, "set")
    add_data_options(parser)


def run(args: argparse.Namespace) -> int:
    """Search for a counterexample, and print the report."""
    options = {n: getattr(args, n) for n in ("features", "positive", "examples", "seed", "timeout")}
    return print_report(check_kernel(load(args.target), _points(args), **options), args.json)


def _points(args: argparse.Namespace) -> Any:
    if args.lines is not None:
        with about(args.lines):
            return [line.rstrip("\n") for line in read_lines(args.lines) if not line.isspace()]
    if args.objects is not None:
        return load(args.objects)
    return None if args.data is None else load_data(args, "one-class").X
