"""The options that several commands share: how to read data, and which problem they state."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmref.cli.output import print_notes
from svmref.errors import InvalidInput
from svmref.formats import Data, Layout, read_data
from svmref.formats.csv.cells import folded, number
from svmref.formats.model_files import KERNEL_TYPES
from svmref.formats.problem_json import arguments
from svmref.kernels import KERNELS, RBF, Kernel
from svmref.labels import as_labels, class_factors, class_weighted
from svmref.numerics.arrays import Array, as_number
from svmref.problems import (
    OBJECTIVE,
    PROBLEMS,
    SCALARS,
    STRATEGIES,
    TASKS,
    Multiclass,
    Problem,
    as_weights,
)
from svmref.quoting import listed, shown

SETTINGS = (*SCALARS, *OBJECTIVE)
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


@dataclass(frozen=True, eq=False)
class StatedProblem:
    """Data, and everything that was said of its problem.

    Attributes:
        data: The training file's contents.
        kind: The class of each machine's problem.
        kernel: The kernel.
        settings: Whichever of a problem's `settings` were given.
        named_weights: The values of `--class-weight`.
        tool_weights: The values of `-w`, whose class may be absent, as `svm-train` allows.
    """

    data: Data
    kind: type[Problem]
    kernel: Kernel
    settings: dict[str, Any]
    named_weights: Sequence[str]
    tool_weights: Sequence[str]

    @cached_property
    def y(self) -> Array:
        """The targets, which every task but one-class needs."""
        if self.data.y is None:
            raise InvalidInput(f"{self.kind.task} needs targets, but the data has none")
        return as_labels(self.data.y, self.data.X.shape[0])

    @cached_property
    def classes(self) -> Array | None:
        """The distinct labels, if the task has labels."""
        return np.unique(self.y) if self.kind.is_classification else None

    @property
    def multiclass(self) -> bool:
        """Whether the problem is a `Multiclass`."""
        many = self.classes is not None and len(self.classes) > 2
        return many or self.settings.get("strategy", Multiclass.strategy) != Multiclass.strategy

    @cached_property
    def own_weights(self) -> Array | None:
        """The rows' weights in a problem's JSON."""
        own = self.data.settings.get("sample_weight")
        return None if own is None else as_weights(own, self.data.X.shape[0])

    @cached_property
    def class_weight(self) -> dict[Any, float]:
        """The factor for every class, or nothing if none was asked for."""
        if self.named_weights and self.classes is None:
            raise InvalidInput(f"{self.kind.task} has no classes to weigh")
        labels = [] if self.classes is None else self.classes.tolist()
        absent = [t for t in self.tool_weights if not _classes_named(t.rpartition("=")[0], labels)]
        print_notes(f"-w names no class in {shown(text)}, so it is ignored" for text in absent)
        given = [*self.named_weights, *(text for text in self.tool_weights if text not in absent)]
        if not given or self.classes is None:
            return {}
        rule = "balanced" if list(map(folded, given)) == ["balanced"] else _weights(given, labels)
        return class_factors(rule, self.y, self.own_weights)

    def problem(self) -> Problem:
        """The problem, with the library's defaults for what was not said."""
        weights = self.own_weights
        if self.class_weight:
            weights = class_weighted(self.class_weight, self.y, weights)
        data = [self.data.X] if self.kind.is_one_class else [self.data.X, self.y]
        settings = {name: getattr(self.kind, name) for name in self.kind.scalar_names()}
        settings |= {**self.settings, "kernel": self.kernel, "sample_weight": weights}
        if self.multiclass:
            return Multiclass(self.data.X, self.y, **settings)
        settings.pop("strategy", None)
        return self.kind(*data, **settings)

    def summary(self, settings: Mapping[str, Any]) -> list[tuple[str, str]]:
        """A heading and a line of text for each part of the problem."""
        (rows, features), layout = self.data.X.shape, self.data.layout
        data = f"{rows} rows, {features} {'feature' if features == 1 else 'features'}"
        if "target" in layout.roles:
            column = layout.roles.index("target")
            name = shown(layout.names[column]) if layout.names else column + 1
            data += f", {'without' if self.kind.is_one_class else 'target in'} column {name}"
        lines = [
            ("problem", _with_values(self.kind.task, settings)),
            ("kernel", _with_values(self.kernel.name, vars(self.kernel))),
            ("data", data),
        ]
        weights = ", ".join(f"{w:g} for class {label}" for label, w in self.class_weight.items())
        return [*lines, ("weights", weights)] if weights else lines


def read_stated_problem(
    args: argparse.Namespace, known: Mapping[str, Any], like: Layout | None = None
) -> StatedProblem:
    """Read the data. The options overrule a problem's JSON, and that overrules `known`.

    Args:
        args: The options.
        known: Whatever a model file says of the task, the kernel, the settings and class_weight.
        like: The layout of the file that the model was trained on.
    """
    task, kernel = stated_task(args), known.get("kernel")
    precomputed = not (KERNELS[args.kernel] if args.kernel else kernel or RBF).takes_features
    data = load_data(args, task or known.get("task", "classification"), precomputed, like)
    recorded = {**known, **data.settings}
    task = task or recorded.get("task", "classification")
    stated = {key: getattr(args, key) for key in SETTINGS if getattr(args, key) is not None}
    if TASKS[task] is Multiclass:
        task = "nu-classification" if "nu" in recorded | stated else "classification"
    kind = PROBLEMS[task]
    if "strategy" in stated and not kind.is_classification:
        raise InvalidInput(f"{task} has no classes, so it takes no --strategy")
    unused = set(SCALARS) - set(kind.scalar_names())
    settings = {key: recorded[key] for key in SETTINGS if key in recorded and key not in unused}
    kernel = _kernel(args, data.X.shape[1], recorded.get("kernel"))
    weights = args.class_weight
    if not (weights or args.tool_weights):
        weights = [f"{label}={w!r}" for label, w in known.get("class_weight", {}).items()]
    return StatedProblem(data, kind, kernel, settings | stated, weights, args.tool_weights)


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
