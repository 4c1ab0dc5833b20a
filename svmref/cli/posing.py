"""The problem that a data file and the options pose together."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmref.cli import options
from svmref.errors import InvalidInput
from svmref.formats import Data, Layout
from svmref.formats.csv.cells import folded, number
from svmref.kernels import Kernel, name_of
from svmref.labels import as_labels, class_factors
from svmref.numerics.arrays import Array, as_number
from svmref.problems import PROBLEMS, Problem, as_weights
from svmref.quoting import listed, shown


@dataclass(frozen=True, eq=False)
class Posed:
    """Data, and everything that was said of its problem.

    Attributes:
        data: The training file's contents.
        task: The task's name.
        kernel: The kernel.
        scalars: Whichever of the task's C, nu and epsilon were given.
        weighing: The values of `--class-weight`.
    """

    data: Data
    task: str
    kernel: Kernel
    scalars: dict[str, float]
    weighing: Sequence[str]

    @cached_property
    def y(self) -> Array:
        """The targets, which every task but one-class needs."""
        if self.data.y is None:
            raise InvalidInput(f"{self.task} needs targets, but the data has none")
        return as_labels(self.data.y, self.data.X.shape[0])

    @cached_property
    def classes(self) -> Array | None:
        """The distinct labels, if the task has labels."""
        return np.unique(self.y) if "classification" in self.task else None

    @property
    def multiclass(self) -> bool:
        """Whether there are more than two classes."""
        return self.classes is not None and len(self.classes) > 2

    @cached_property
    def class_weight(self) -> dict[Any, float]:
        """The factor for every class, or nothing if none was asked for."""
        if not self.weighing:
            return {}
        if self.classes is None:
            raise InvalidInput(f"{self.task} has no classes to weigh")
        balanced = [folded(text) for text in self.weighing] == ["balanced"]
        rule = "balanced" if balanced else _named_weights(self.weighing, self.classes.tolist())
        totals = np.bincount(self.classes.searchsorted(self.y), self._own_weights)
        factors = class_factors(rule, self.classes, totals)
        return dict(zip(self.classes.tolist(), factors.tolist(), strict=True))

    @property
    def sample_weight(self) -> Array | None:
        """Each row's weight: its own in a problem's JSON, times its class's."""
        if not self.class_weight:
            return self._own_weights
        factors = np.array([self.class_weight[label] for label in self.y.tolist()])
        return factors if self._own_weights is None else factors * self._own_weights

    @property
    def _own_weights(self) -> Array | None:
        own = self.data.settings.get("sample_weight")
        return None if own is None else as_weights(own, self.data.X.shape[0])

    def summary(self, scalars: Mapping[str, float]) -> list[tuple[str, str]]:
        """A heading and a line of text for each part of the problem."""
        (rows, features), layout = self.data.X.shape, self.data.layout
        data = f"{rows} rows, {features} feature{'s' * (features != 1)}"
        if "target" in layout.roles:
            column = layout.roles.index("target")
            name = shown(layout.names[column]) if layout.names else column + 1
            data += f", {'without' if self.task == 'one-class' else 'target in'} column {name}"
        lines = [
            ("problem", _with_values(self.task, scalars)),
            ("kernel", _with_values(name_of(self.kernel), vars(self.kernel))),
            ("data", data),
        ]
        weights = ", ".join(f"{w:g} for class {label}" for label, w in self.class_weight.items())
        return [*lines, ("weights", weights)] if weights else lines

    def problem(self) -> Problem:
        """The problem, with the library's defaults for what was not said."""
        data = [self.data.X] if self.task == "one-class" else [self.data.X, self.y]
        settings = {"kernel": self.kernel, "sample_weight": self.sample_weight, **self.scalars}
        return PROBLEMS[self.task](*data, **settings)


def pose(
    args: argparse.Namespace,
    known: Mapping[str, Any],
    like: Layout | None = None,
    spare_scalars: bool = False,
) -> Posed:
    """Read the data. The options overrule a problem's JSON, and that overrules `known`.

    Args:
        args: The options.
        known: Whatever a model file says of the task, the kernel, C, nu, epsilon and class_weight.
        like: The layout of the file that the model was trained on.
        spare_scalars: Let pass an option that the task has no use for, as `svm-train` does.
    """
    task = options.stated_task(args)
    precomputed = options.is_precomputed(args, known.get("kernel"))
    data = options.load_data(args, task or known.get("task", "classification"), precomputed, like)
    settings = {**known, **data.settings}
    task = task or settings.get("task", "classification")
    wanted, stated = PROBLEMS[task].scalar_names(), options.stated_scalars(args)
    if not spare_scalars and (key := min(stated.keys() - wanted, default=None)):
        tasks = [name for name, kind in PROBLEMS.items() if key in kind.scalar_names()]
        raise InvalidInput(f"{task} has no {key}; it belongs to --task {' or '.join(tasks)}")
    scalars = {key: settings[key] for key in wanted if key in settings} | stated
    kernel = options.kernel(args, data.X.shape[1], settings.get("kernel"))
    weighing = [f"{label}={w!r}" for label, w in known.get("class_weight", {}).items()]
    return Posed(data, task, kernel, scalars, args.class_weight or weighing)


def _with_values(name: str, values: Mapping[str, float]) -> str:
    return ", ".join([name, *(f"{key} = {value:g}" for key, value in values.items())])


def _named_weights(given: Sequence[str], labels: list[Any]) -> dict[Any, float]:
    weights = {}
    for text in given:
        name, equals, weight = text.rpartition("=")
        if not equals:
            raise InvalidInput(f"--class-weight takes LABEL=W or 'balanced', not {shown(text)}")
        label = _class_named(name, labels)
        if label in weights:
            raise InvalidInput(f"class {shown(label)} is weighted twice")
        weights[label] = as_number(weight, f"the weight of class {shown(label)}")
    return weights


def _class_named(name: str, labels: list[Any]) -> Any:
    exact = [label for label in labels if label in (name, number(name, "."))]
    found = exact or [label for label in labels if folded(str(label)) == folded(name)]
    if len(found) != 1:
        raise InvalidInput(f"there is no class {shown(name)} to weigh, only {listed(labels)}")
    return found[0]
