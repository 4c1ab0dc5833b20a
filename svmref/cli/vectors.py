"""`svmref vectors`: write test problems with their certified answers."""

from __future__ import annotations

import argparse

from svmref.cli.output import print_result
from svmref.formats.text import write_text
from svmref.oracle.campaign.scope import CONVEX_KERNELS
from svmref.oracle.vectors import as_text, vectors
from svmref.problems import PROBLEMS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the file, and the choice of vectors."""
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", help="the JSON file to write (default: standard output)")
    for what, known in (("task", PROBLEMS), ("kernel", CONVEX_KERNELS)):
        summary = f"only these of {', '.join(known)}"
        add(f"--{what}s", f"--{what}", action="append", metavar="A,B", help=summary)


def run(args: argparse.Namespace) -> int:
    """Write the vectors."""
    text = as_text(vectors(args.tasks or "all", args.kernels or "all"))
    if args.output is None:
        print_result(text.removesuffix("\n"))
    else:
        write_text(args.output, text)
    return 0
