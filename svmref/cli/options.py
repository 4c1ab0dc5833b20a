"""The options that several commands share: how to read data, and which problem it poses."""

from __future__ import annotations

import argparse

from svmref.cli.output import print_notes
from svmref.formats import Data, Layout, read_data
from svmref.formats.model_files import KERNEL_TYPES
from svmref.formats.problem_json import TASKS
from svmref.kernels import KERNELS
from svmref.problems import STRATEGIES

KERNEL_SPELLINGS = {"polynomial": "poly", "gaussian": "rbf"}


def add_data_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that settle what a data file leaves open."""
    add = parser.add_argument_group("reading the data").add_argument
    add("--label", metavar="COLUMN", help="CSV target, by name or position from 1 (default: last)")
    add("--ignore", metavar="COLUMN", action="append", default=[], help="CSV column to leave out")
    add("--header", action=argparse.BooleanOptionalAction, help="whether a CSV file has a header")
    add("--decimal", choices=list(".,"), metavar="MARK", help="a CSV file's decimal mark: . or ,")
    add("--exact-labels", action="store_true", help="take labels such as Aa, AA and NA as written")
    add("--zero-based", action="store_true", help="a LIBSVM file counts features from 0")


def load_data(
    args: argparse.Namespace,
    task: str = "classification",
    precomputed: bool = False,
    like: Layout | None = None,
) -> Data:
    """Read the file `args.data` for a task, and say what was left out of it."""
    kind = TASKS[task]
    data = read_data(
        args.data,
        label=args.label,
        ignore=tuple(args.ignore),
        header=args.header,
        decimal=args.decimal,
        exact_labels=args.exact_labels,
        zero_based=args.zero_based,
        precomputed=precomputed,
        target="number" if kind.is_regression else "optional" if kind.is_one_class else "label",
        like=like,
    )
    print_notes(data.notes)
    return data


def _name(text: str) -> str:
    return text.lower().replace("_", "-")


def _kernel_name(text: str) -> str:
    by_number = {str(t): name for t, name in enumerate(KERNEL_TYPES)}
    name = by_number.get(text, _name(text))
    return KERNEL_SPELLINGS.get(name, name)


def _add_kernel_options(parser: argparse.ArgumentParser) -> None:
    """Add the kernel's options, which have svm-train's short names and defaults."""
    group = parser.add_argument_group("the kernel")
    group.add_argument(
        *("--kernel", "-t"),
        type=_kernel_name,
        choices=KERNELS,
        metavar="NAME",
        help=f"{', '.join(KERNELS)}, or svm-train's number (default: rbf)",
    )
    width = group.add_mutually_exclusive_group().add_argument
    width("--gamma", "-g", type=float, help="scale of rbf, poly and sigmoid (default: 1/features)")
    width("--sigma", type=float, help="width of rbf, in place of gamma = 1/(2 sigma^2)")
    group.add_argument("--degree", "-d", type=int, help="degree of poly (default: 3)")
    group.add_argument("--coef0", "-r", type=float, help="offset of poly and sigmoid (default: 0)")


def add_problem_options(parser: argparse.ArgumentParser) -> None:
    """Add the task and its parameters, the objective and the kernel."""
    group = parser.add_argument_group("the problem")
    task, add = group.add_mutually_exclusive_group().add_argument, group.add_argument
    task(
        "--task",
        type=_name,
        choices=TASKS,
        metavar="TASK",
        help=f"{', '.join(TASKS)} (default: classification)",
    )
    task("-s", type=int, dest="svm_type", metavar="N", help="the task by svm-train's number")
    add("-C", "-c", type=float, help="cost of a violation; inf is the hard margin")
    add("--nu", "-n", type=float, help="nu, in one-class and the nu tasks")
    add("--epsilon", "-p", type=float, help="half-width of the tube in regression")
    add(
        "--class-weight",
        metavar="LABEL=W",
        action="append",
        default=[],
        help="weigh a class's rows by W (also -wLABEL W), or 'balanced'",
    )
    add("-w", dest="tool_weights", action="append", default=[], help=argparse.SUPPRESS)
    add_objective_options(parser)
    _add_kernel_options(parser)


def add_objective_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose another member of the SVM family."""
    add = parser.add_argument_group("the objective").add_argument
    add(
        "--loss",
        type=_name,
        metavar="LOSS",
        help="hinge (the default), squared-hinge or least-squares; "
        "in regression, epsilon (the default) or squared-epsilon",
    )
    add(
        "--bias-penalty",
        type=float,
        metavar="BETA",
        help="add BETA b^2/2 to the objective; inf means no bias (default: 0)",
    )
    add(
        "--strategy",
        type=_name,
        choices=STRATEGIES,
        metavar="NAME",
        help="for many classes: one-vs-one (the default), one-vs-rest, crammer-singer or "
        "weston-watkins",
    )
