"""The command line. It parses and prints, and the library does the rest.

Each command is a module with `add_arguments(parser)` and `run(args)`, which returns the exit
status. Only the chosen command's module is imported, so that the others cost no time.
"""

from __future__ import annotations

import argparse
import importlib
import io
import os
import re
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress

from svmref import __version__
from svmref.cli.output import BAD_INPUT, EXIT, STDOUT, print_error, results_only
from svmref.errors import NotCertified, SvmrefError

COMMANDS = {
    "solve": "solve an SVM problem, and certify the answer",
    "predict": "apply a saved model to a data file",
    "audit": "judge whether a model solves its training problem",
    "check": "test your own SVM code on generated problems",
    "vectors": "write test problems with their certified answers",
    "kernel": "test whether a function is a valid kernel",
    "loss": "test a function that returns the multiclass hinge loss and its gradient",
}
#: The commands that run a user's code, which may print.
RUN_USER_CODE = ("check", "kernel", "loss")
CRASHED = 70  # Python would exit with 1, which here is the verdict "fail".
INTERRUPTED, CLOSED_PIPE = 130, 141  # As a shell reports SIGINT and SIGPIPE.


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    """The parser, with the arguments of the chosen command only."""
    parser = argparse.ArgumentParser(
        prog="svmref",
        description="Certified support vector machines, and an oracle for your own.",
        epilog="Exit status: 0 pass, 1 fail, 2 bad input, 3 inconclusive.",
    )
    parser.add_argument("--version", action="version", version=f"svmref {__version__}")
    commands = parser.add_subparsers(dest="subcommand", title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            allow_abbrev=False,
            description=f"{summary[0].upper()}{summary[1:]}.",
        )
        if name == chosen:
            module = importlib.import_module(f"svmref.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def respell(argv: Sequence[str]) -> list[str]:
    """Rewrite what argparse would misread: `-w-1 5`, `-h 0`, and values such as `-1e-3`."""
    result: list[str] = []
    for word in argv:
        last = result[-1] if result else ""
        if re.fullmatch(r"-w[^\s=]+", last):
            result[-1] = f"-w={last[2:]}={word}"
        elif last == "-h" and word in ("0", "1"):
            result.pop()  # svm-train's shrinking, which does not change the problem.
        elif re.fullmatch(r"--?[A-Za-z][\w-]*", last) and re.match(r"-\.?\d", word):
            result[-1] = f"{last}={word}"
        else:
            result.append(word)
    return result


def _run(argv: Sequence[str]) -> int:
    parser = build_parser(argv[0] if argv else None)
    args = parser.parse_args(respell(argv))
    if args.subcommand is None:
        parser.print_help(sys.stderr)
        return BAD_INPUT
    as_json = getattr(args, "json", False)
    try:
        with results_only() if as_json or args.subcommand in RUN_USER_CODE else nullcontext():
            return args.run(args)
    except SvmrefError as error:
        print_error(error, as_json)
        return EXIT["inconclusive"] if isinstance(error, NotCertified) else BAD_INPUT
    except MemoryError as error:
        print_error(MemoryError(f"not enough memory. {error}".strip()), as_json)
        return BAD_INPUT


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return CLOSED_PIPE
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
        print("svmref: this is a fault in svmref, not a verdict on your model", file=sys.stderr)
        return CRASHED
    finally:
        if argv is None:
            _close_output()


def _close_output() -> None:
    """Discard what is flushed at exit: a C library's buffer, or text that a closed pipe refused."""
    with suppress(OSError):
        sys.stdout.flush()
    os.dup2(os.open(os.devnull, os.O_WRONLY), STDOUT)
