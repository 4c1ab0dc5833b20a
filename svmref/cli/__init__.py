"""The command line. It parses and prints, and the library does the rest.

Each command has a function that adds its arguments to a parser. That sets `run` to the function
which carries it out and returns the exit status. Only the chosen command's module is imported.
"""

from __future__ import annotations

import argparse
import errno
import gc
import io
import os
import pkgutil
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from svmref import __version__
from svmref.errors import InvalidInput, NotCertified, SvmrefError
from svmref.quoting import printable

#: For each command, the function that adds its arguments, and what it does.
COMMANDS = {
    "solve": ("solve:add_solve", "solve an SVM problem, and certify the answer"),
    "predict": ("predict:add_predict", "apply a saved model to a data file"),
    "audit": ("audit:add_audit", "judge whether a model solves its training problem"),
    "check": ("checks:add_check", "test your own SVM code on generated problems"),
    "vectors": ("checks:add_vectors", "write test problems with their certified answers"),
    "kernel": ("checks:add_kernel", "test whether a function is a valid kernel"),
    "loss": (
        "checks:add_loss",
        "test a function that returns the multiclass hinge loss and its gradient",
    ),
}
STDOUT, STDERR = 1, 2
#: The exit status of each verdict.
EXIT = {"pass": 0, "accepted": 0, "fail": 1, "inconclusive": 3}
BAD_INPUT = 2
CRASHED = 70  # Python would exit with 1, which here is the verdict "fail".
INTERRUPTED, CLOSED_PIPE = 130, 141  # As a shell reports SIGINT and SIGPIPE.
#: A keyword argument in a message, with its name and its value.
ARGUMENT = re.compile(r'((\w+)=("[^"]*"|[\w.+-]*\w))')


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    """The parser, with the arguments of the chosen command only."""
    parser = argparse.ArgumentParser(
        prog="svmref",
        description="Certified support vector machines, and an oracle for your own.",
        epilog="Exit status: 0 pass, 1 fail, 2 bad input, 3 inconclusive.",
    )
    parser.add_argument("--version", action="version", version=f"svmref {__version__}")
    commands = parser.add_subparsers(dest="subcommand", title="commands", metavar="COMMAND")
    for name, (add_arguments, summary) in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            allow_abbrev=False,
            description=f"{summary[0].upper()}{summary[1:]}.",
        )
        if name == chosen:
            pkgutil.resolve_name(f"{__name__}.{add_arguments}")(command)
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
        return args.run(args)
    except SvmrefError as error:
        _print_error(error, as_json)
        return EXIT["inconclusive"] if isinstance(error, NotCertified) else BAD_INPUT
    except MemoryError as error:
        _print_error(MemoryError(f"not enough memory. {error}".strip()), as_json)
        return BAD_INPUT


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if argv is None:  # The process is ours. Collecting during imports costs much and frees nothing.
        gc.set_threshold(100_000)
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


def print_result(result: object) -> None:
    """Print one or more lines of the command's result."""
    try:
        print(result, flush=True)
    except OSError as error:
        if error.errno in (errno.EPIPE, errno.EINVAL):  # Windows gives EINVAL for a closed pipe.
            raise BrokenPipeError from error
        raise InvalidInput(f"the output cannot be written: {error.strerror}") from None


def print_json(value: Any) -> None:
    """Print one strict JSON value."""
    from svmref.formats.json_text import dumps

    print_result(dumps(value))


def print_notes(notes: Iterable[str]) -> None:
    """Print remarks that are no part of the result."""
    for note in notes:
        print(f"svmref: note: {note}", file=sys.stderr)


def _print_error(error: Exception, as_json: bool) -> None:
    """Print an error's cause. Under --json it is also the result, with any witness."""
    from svmref.formats.data import NeedsChoice

    message = error.reworded(as_option) if isinstance(error, NeedsChoice) else str(error)
    print(f"svmref: error: {message}", file=sys.stderr)
    if as_json:
        witness = getattr(error, "witness", None)
        name = "InvalidInput" if isinstance(error, NeedsChoice) else type(error).__name__
        print_json({"error": name, "message": message, "witness": witness})


def as_option(name: str, value: object) -> str:
    """An argument of the library as it is typed on the command line."""
    option = name.replace("_", "-")
    if name == "precomputed":
        return "--kernel precomputed"
    if isinstance(value, bool):
        return f"--{option}" if value else f"--no-{option}"
    values = value if isinstance(value, list) else [value]
    return " ".join(f"--{option} {shlex.quote(printable(item))}" for item in values)


def print_options_for(advice: str, args: argparse.Namespace) -> None:
    """Say which of the command's options stands for each Python argument that the advice names."""
    for argument, name, value in dict.fromkeys(ARGUMENT.findall(advice)):
        if name in args and not args.json:
            option = as_option(name, value == "True" or value.strip('"').removeprefix("math."))
            print_notes([f"on the command line, {argument} is {option}"])


def print_report(report: Any, args: argparse.Namespace, advice: str = "") -> int:
    """Print any of the oracle's reports, and return the exit status of its verdict."""
    if args.json:
        print_json(report.to_json())
    else:
        print_result(report)
    print_options_for(advice, args)
    return EXIT[report.verdict]
