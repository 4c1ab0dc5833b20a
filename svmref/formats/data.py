"""What a data file holds, how to read it, and how it was laid out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import Kernel
from svmref.labels import as_labels, class_weighted
from svmref.numerics.arrays import Array, Matrix
from svmref.problems import OBJECTIVE, PROBLEMS, SCALARS, Multiclass, Problem, as_weights

Role = Literal["feature", "target", "ignored"]


@dataclass(frozen=True)
class Layout:
    """Where a training file kept its features, so that a test file can be matched to it.

    Attributes:
        width: The number of features.
        first_index: In a LIBSVM file, the index of the first feature: 0 or 1. None if unknown.
        serials: In a precomputed LIBSVM file, the index that stands for each training row.
        roles: In a CSV file, what each column is.
        names: In a CSV file with a header, each column's name.
    """

    width: int
    first_index: int | None = None
    serials: tuple[int, ...] = ()
    roles: tuple[Role, ...] = ()
    names: tuple[str, ...] = ()

    @property
    def is_json(self) -> bool:
        """Whether the file is a problem in JSON, which has neither indices nor columns."""
        return self.first_index is None and not self.roles

    @property
    def feature_names(self) -> list[str]:
        """The names of the feature columns; empty if there was no header."""
        columns = zip(self.names, self.roles, strict=False)
        return [name for name, role in columns if role == "feature"]


@dataclass(frozen=True)
class Reading:
    """The choices that a data file may leave open.

    Attributes:
        label: The CSV target column, by name or by position from 1. Negative positions count
            from the end. By default it is the last.
        ignore: CSV columns to leave out, named in the same way.
        header: Whether the first row of a CSV table holds names. By default its cells decide.
        decimal: A CSV file's decimal mark, "." or ",". By default its numbers decide.
        exact_labels: Keep apart text labels that differ only in letter case or a final stop.
        zero_based: A LIBSVM file counts features from 0, even if it never uses index 0.
        precomputed: The rows are kernel values, with LIBSVM's serial numbers at index 0.
        target: "label" for numbers or text, "number" for numbers only, and "optional" if the
            file need not have a target at all.
        like: The training file's layout, when this is a test file.
    """

    label: str | int | None = None
    ignore: tuple[str | int, ...] = ()
    header: bool | None = None
    decimal: Literal[".", ","] | None = None
    exact_labels: bool = False
    zero_based: bool = False
    precomputed: bool = False
    target: Literal["label", "number", "optional"] = "label"
    like: Layout | None = None

    @property
    def needs_target(self) -> bool:
        """Whether a file without targets is an error."""
        return self.target != "optional" and self.like is None


@dataclass(frozen=True, eq=False)
class Data:
    """The contents of a data file, and what is stated of the problem on it.

    Attributes:
        X: The features: a NumPy array, or a SciPy CSR array for a large sparse file.
        y: The targets, as integers, floats or text; None if the file has none.
        layout: Where the file kept its features.
        notes: What was left out of the file, in words.
        settings: If the file is a problem in JSON, its task and its other arguments. The command
            line adds its options, and any `class_weight` as a factor for each label.
    """

    X: Matrix
    y: Array | None
    layout: Layout
    notes: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> type[Problem]:
        """The class of each machine's problem."""
        if (task := self.settings.get("task", "classification")) == Multiclass.task:
            task = "nu-classification" if "nu" in self.settings else "classification"
        return PROBLEMS[task]

    @property
    def kernel(self) -> Kernel:
        """The stated kernel."""
        return self.settings.get("kernel", self.kind.kernel)

    @property
    def parameters(self) -> dict[str, Any]:
        """Whichever of C, nu, epsilon, loss, bias_penalty and strategy are stated."""
        return {key: self.settings[key] for key in (*SCALARS, *OBJECTIVE) if key in self.settings}

    @property
    def class_weight(self) -> dict[Any, float]:
        """The factor for each class, or nothing if none is stated."""
        return self.settings.get("class_weight", {})

    @cached_property
    def sample_weight(self) -> Array | None:
        """The rows' own weights, checked."""
        weights = self.settings.get("sample_weight")
        return None if weights is None else as_weights(weights, self.X.shape[0])

    @cached_property
    def weights(self) -> Array:
        """Each row's own weight times its class's."""
        v = np.ones(self.X.shape[0]) if self.sample_weight is None else self.sample_weight
        return class_weighted(self.class_weight, self.targets, v) if self.class_weight else v

    @cached_property
    def targets(self) -> Array:
        """y, checked. Every task but one-class needs it."""
        if self.y is None:
            raise InvalidInput(f"{self.kind.task} needs targets, but the data has none")
        return as_labels(self.y, self.X.shape[0])

    @cached_property
    def classes(self) -> Array | None:
        """The distinct labels, if the task has labels."""
        return np.unique(self.targets) if self.kind.is_classification else None

    @property
    def multiclass(self) -> bool:
        """Whether the problem is a `Multiclass`."""
        many = self.classes is not None and len(self.classes) > 2
        return many or self.settings.get("strategy", Multiclass.strategy) != Multiclass.strategy

    def stating(self, **settings: Any) -> Data:
        """The same data with these settings too. One that is None is not stated."""
        stated = {name: value for name, value in settings.items() if value is not None}
        return replace(self, settings=self.settings | stated)

    def problem(self) -> Problem:
        """The problem on this data, with the library's defaults for what is not stated."""
        weights = self.weights if self.class_weight else self.sample_weight
        arguments = {name: getattr(self.kind, name) for name in self.kind.scalar_names()}
        arguments |= {**self.parameters, "kernel": self.kernel, "sample_weight": weights}
        arguments |= {} if self.kind.is_one_class else {"y": self.targets}
        if self.multiclass:
            return Multiclass(self.X, **arguments)
        arguments.pop("strategy", None)
        return self.kind(self.X, **arguments)


class NeedsChoice(InvalidInput):
    """A file cannot be read until one of the choices of `Reading` is made.

    The message ends by offering each choice as a Python argument.

    Attributes:
        choices: The name and the value of each choice that would do.
    """

    def __init__(self, cause: str, *choices: tuple[str, object]) -> None:
        self.choices = choices
        super().__init__(cause + self._offer("{}={!r}".format))

    def reworded(self, spell: Callable[[str, object], str]) -> str:
        """The message with each choice spelled in another way, such as a command's option."""
        return str(self).removesuffix(self._offer("{}={!r}".format)) + self._offer(spell)

    def _offer(self, spell: Callable[[str, object], str]) -> str:
        offers = " or ".join(spell(name, value) for name, value in self.choices)
        return f"; pass {offers}" if offers else ""


def whole_if_possible(y: Array) -> Array:
    """Targets as integers if all are whole, so that the label 1 is never shown as 1.0."""
    return y.astype(np.int64) if np.all((y == np.round(y)) & (np.abs(y) <= 2**53)) else y
