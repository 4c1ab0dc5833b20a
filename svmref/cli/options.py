"""The options that several commands share: how to read data, and which problem it poses."""

from __future__ import annotations

import argparse
from typing import Any

from svmref.cli.output import print_notes
from svmref.errors import InvalidInput
from svmref.formats import Data, Layout, libsvm_model, read_data
from svmref.formats.problem_json import arguments
from svmref.kernels import KERNELS, RBF, Kernel, Precomputed
from svmref.problems import PROBLEMS, SCALARS

KERNEL_PARAMETERS = ("degree", "gamma", "coef0")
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
    data = read_data(
        args.data,
        label=args.label,
        ignore=tuple(args.ignore),
        header=args.header,
        decimal=args.decimal,
        exact_labels=args.exact_labels,
        zero_based=args.zero_based,
        precomputed=precomputed,
        target="number" if "regression" in task else "optional" if task == "one-class" else "label",
        like=like,
    )
    print_notes(data.notes)
    return data


def _name(text: str) -> str:
    return text.lower().replace("_", "-")


def _kernel_name(text: str) -> str:
    by_number = {str(t): name for t, name in enumerate(libsvm_model.KERNELS)}
    name = by_number.get(text, _name(text))
    return KERNEL_SPELLINGS.get(name, name)


def add_kernel_options(parser: argparse.ArgumentParser) -> None:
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


def kernel(args: argparse.Namespace, width: int, known: Kernel | None = None) -> Kernel:
    """The kernel that the options name. What they leave open comes from `known` or svm-train."""
    kind = KERNELS[args.kernel] if args.kernel else type(known) if known else RBF
    values = {"degree": 3, "gamma": 1 / max(width, 1), "coef0": 0.0}
    if isinstance(known, kind):
        values |= vars(known)
    given = {key: getattr(args, key) for key in KERNEL_PARAMETERS if getattr(args, key) is not None}
    if args.sigma is not None:
        if kind is not RBF:
            raise InvalidInput("--sigma is the width of the rbf kernel only")
        given["gamma"] = RBF(sigma=args.sigma).gamma
    unused = [key for key in given if key not in arguments(kind)]
    print_notes(f"the {kind.__name__} kernel has no {key}, so it is ignored" for key in unused)
    return kind(**{key: (values | given)[key] for key in arguments(kind)})


def is_precomputed(args: argparse.Namespace, known: Kernel | None = None) -> bool:
    """Whether the data file holds kernel values."""
    return args.kernel == "precomputed" if args.kernel else isinstance(known, Precomputed)


def add_problem_options(parser: argparse.ArgumentParser) -> None:
    """Add the task and its parameters, and the kernel's options."""
    group = parser.add_argument_group("the problem")
    task, add = group.add_mutually_exclusive_group().add_argument, group.add_argument
    task(
        "--task",
        type=_name,
        choices=PROBLEMS,
        metavar="TASK",
        help=f"{', '.join(PROBLEMS)} (default: classification)",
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
    add_kernel_options(parser)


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
        metavar="NAME",
        help="for many classes: one-vs-one (the default), one-vs-rest, crammer-singer or "
        "weston-watkins",
    )


def stated_task(args: argparse.Namespace) -> str | None:
    """The task that the options name, if they name one."""
    if args.svm_type is None:
        return args.task
    if not 0 <= args.svm_type < len(PROBLEMS):
        raise InvalidInput(f"-s must be from 0 to {len(PROBLEMS) - 1}, not {args.svm_type}")
    return list(PROBLEMS)[args.svm_type]


def stated_scalars(args: argparse.Namespace) -> dict[str, Any]:
    """Whichever of C, nu and epsilon the options give."""
    return {key: getattr(args, key) for key in SCALARS if getattr(args, key) is not None}
