"""`svmref loss`: test a function that returns the multiclass hinge loss and its gradient."""

from __future__ import annotations

import argparse

from svmref.cli.check import add_run_options
from svmref.cli.output import print_report
from svmref.oracle.campaign.command import Command
from svmref.oracle.campaign.outcome import CheckFailed
from svmref.oracle.loss import check_loss


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the function, or the command that stands for it."""
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add(
        "target",
        nargs="?",
        metavar="FUNCTION",
        help="module:name or file.py:name, of a function (W, X, y, reg) -> (loss, gradient)",
    )
    add("--command", metavar="COMMAND", help="a program that answers one line of JSON with another")
    add_run_options(parser, "call")


def run(args: argparse.Namespace) -> int:
    """Test the function, and print the outcome."""
    function = args.target if args.command is None else Command(args.command)
    try:
        outcome = check_loss(function, seed=args.seed, timeout=args.timeout)
    except CheckFailed as failure:
        outcome = failure.outcome
    return print_report(outcome, args.json)
