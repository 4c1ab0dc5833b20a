"""The options that several commands share: how to read data, and which problem they state."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from svmref.cli import print_notes
from svmref.errors import InvalidInput
from svmref.formats import Data, Layout, read_data
from svmref.formats.csv.cells import folded, number
from svmref.formats.model_files import KERNEL_TYPES
from svmref.formats.problem_json import arguments
from svmref.kernels import KERNELS, RBF, Kernel
from svmref.labels import class_factors
from svmref.numerics.arrays import as_number
from svmref.problems import (
    OBJECTIVE,
    PROBLEMS,
    SCALARS,
    STRATEGIES,
    TASKS,
    Problem,
)
from svmref.quoting import listed, shown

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
    kind: type[Problem],
    precomputed: bool = False,
    like: Layout | None = None,
) -> Data:
    """Read the file `args.data` for a kind of problem, and say what was left out of it."""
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


def load_stated_data(
    args: argparse.Namespace, known: Mapping[str, Any], like: Layout | None = None
) -> Data:
    """The data with its settings. The options overrule a problem's JSON, and that, `known`.

    Args:
        args: The options.
        known: Whatever a model file says of the task, the kernel, the settings and class_weight.
        like: The layout of the file that the model was trained on.
    """
    task = stated_task(args)
    precomputed = not KERNELS.get(args.kernel, known.get("kernel", RBF)).takes_features
    data = load_data(args, TASKS[task or known.get("task", "classification")], precomputed, like)
    recorded: dict[str, Any] = {**known, **data.settings, **({"task": task} if task else {})}
    stated = {key: x for key in (*SCALARS, *OBJECTIVE) if (x := getattr(args, key)) is not None}
    kind = replace(data, settings=recorded | stated).kind
    if "strategy" in stated and not kind.is_classification:
        raise InvalidInput(f"{kind.task} has no classes, so it takes no --strategy")
    unused = set(SCALARS) - set(kind.scalar_names())
    settings = {key: value for key, value in recorded.items() if key not in unused} | stated
    settings["kernel"] = _kernel(args, data.X.shape[1], recorded.get("kernel"))
    data = replace(data, settings=settings)
    return replace(data, settings=settings | {"class_weight": _class_weight(args, data)})


def summary(data: Data, parameters: Mapping[str, Any]) -> list[tuple[str, str]]:
    """A heading and a line of text for each part of the problem."""
    (rows, features), layout = data.X.shape, data.layout
    size = f"{rows} rows, {features} {'feature' if features == 1 else 'features'}"
    if "target" in layout.roles:
        column = layout.roles.index("target")
        name = shown(layout.names[column]) if layout.names else column + 1
        size += f", {'without' if data.kind.is_one_class else 'target in'} column {name}"
    lines = [
        ("problem", _with_values(data.kind.task, parameters)),
        ("kernel", _with_values(data.kernel.name, vars(data.kernel))),
        ("data", size),
    ]
    weights = ", ".join(f"{w:g} for class {label}" for label, w in data.class_weight.items())
    return [*lines, ("weights", weights)] if weights else lines


def stated_task(args: argparse.Namespace) -> str | None:
    """The task that the options name, if they name one."""
    if args.svm_type is None:
        return args.task
    if not 0 <= args.svm_type < len(PROBLEMS):
        raise InvalidInput(f"-s must be from 0 to {len(PROBLEMS) - 1}, not {args.svm_type}")
    return list(PROBLEMS)[args.svm_type]


def _kernel(args: argparse.Namespace, width: int, known: Kernel | None) -> Kernel:
    """The kernel that the options name. What they leave open comes from `known` or svm-train."""
    kind = KERNELS[args.kernel] if args.kernel else type(known) if known else RBF
    values = {"degree": 3, "gamma": 1 / max(width, 1), "coef0": 0.0}
    given = {key: getattr(args, key) for key in values if getattr(args, key) is not None}
    if given.get("gamma") == 0:  # svm-train's way of asking for the default.
        del given["gamma"]
    if isinstance(known, kind):
        values |= vars(known)
    if args.sigma is not None:
        if kind is not RBF:
            raise InvalidInput("--sigma is the width of the rbf kernel only")
        given["gamma"] = RBF(sigma=args.sigma).gamma
    unused = [key for key in given if key not in arguments(kind)]
    print_notes(f"the {kind.__name__} kernel has no {key}, so it is ignored" for key in unused)
    return kind(**{key: (values | given)[key] for key in arguments(kind)})


def _with_values(name: str, values: Mapping[str, Any]) -> str:
    each = (f"{key} = {x if isinstance(x, str) else format(x, 'g')}" for key, x in values.items())
    return ", ".join([name, *each])


def _class_weight(args: argparse.Namespace, data: Data) -> dict[Any, float]:
    """The factor for every class: from the options or else the model's file; or nothing."""
    named = args.class_weight
    if not (named or args.tool_weights) and data.classes is not None:
        named = [f"{label}={w!r}" for label, w in data.class_weight.items()]
    if named and data.classes is None:
        raise InvalidInput(f"{data.kind.task} has no classes to weigh")
    labels = [] if data.classes is None else data.classes.tolist()
    # As in svm-train, -w may name a class that the data lacks.
    absent = [t for t in args.tool_weights if not _classes_named(t.rpartition("=")[0], labels)]
    print_notes(f"-w names no class in {shown(text)}, so it is ignored" for text in absent)
    if not (given := [*named, *(text for text in args.tool_weights if text not in absent)]):
        return {}
    rule = "balanced" if list(map(folded, given)) == ["balanced"] else _weights(given, labels)
    return class_factors(rule, data.targets, data.sample_weight)


def _weights(given: Sequence[str], labels: list[Any]) -> dict[Any, float]:
    weights = {}
    for text in given:
        name, equals, weight = text.rpartition("=")
        if not equals:
            raise InvalidInput(f"--class-weight takes LABEL=W or 'balanced', not {shown(text)}")
        if len(found := _classes_named(name, labels)) != 1:
            raise InvalidInput(f"there is no class {shown(name)} to weigh, only {listed(labels)}")
        if found[0] in weights:
            raise InvalidInput(f"class {shown(found[0])} is weighted twice")
        weights[found[0]] = as_number(weight, f"the weight of class {shown(found[0])}")
    return weights


def _classes_named(name: str, labels: list[Any]) -> list[Any]:
    """The labels that a name means exactly or, if there are none, in another letter case."""
    exact = [label for label in labels if label in (name, number(name, "."))]
    return exact or [label for label in labels if folded(str(label)) == folded(name)]
