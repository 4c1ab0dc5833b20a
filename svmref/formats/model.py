"""The one shape of a trained model, whichever library or file it came from, and its predictions."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.data import Layout
from svmref.formats.libsvm_data import padded
from svmref.kernels import DistanceKernel, Kernel
from svmref.numerics.arrays import Array, Matrix
from svmref.numerics.gram import gram_operator
from svmref.pairs import pairs_of, unpack, votes
from svmref.probability import Platt, couple
from svmref.problems import JOINT, PROBLEMS, Problem

Source = Literal["svmref", "libsvm", "liblinear", "svmlight", "scikit-learn", "candidate"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Machine:
    """One decision function: f(x) = Σ coefᵢ·k(xᵢ, x) + bias, or f(x) = w·x + bias.

    Attributes:
        classes: The label for f > 0, and then the label for f < 0 unless that is all the rest.
            It is empty in regression and one-class.
        bias: The bias.
        coef: The coefficient of each support vector.
        support: Their training rows, if those are known.
        support_vectors: The vectors themselves, if the rows are not known.
        w: The normal of the plane, if the model stores one.
        extra: Any further fields of its `Candidate`, such as the program's own predictions.
    """

    classes: tuple[Any, ...] = ()
    bias: Any = None
    coef: Array | None = None
    support: Array | None = None
    support_vectors: Matrix | None = None
    w: Array | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)

    def rows(self, y: Array | None, n: int) -> Array:
        """The rows that it is trained on, of n rows with the labels y."""
        if y is None or len(self.classes) < 2:
            return np.arange(n)
        return np.flatnonzero(np.isin(y, self.classes))

    def negated(self) -> Machine:
        """The machine of a pair, with f positive for the other class."""
        parts = {"bias": self.bias, "coef": self.coef, "w": self.w}
        opposite = {name: -value for name, value in parts.items() if value is not None}
        return replace(self, classes=self.classes[::-1], **opposite)

    def decision_function(self, kernel: Kernel, Z: Matrix) -> Array:
        """f at each row of Z."""
        if self.w is not None:
            return Z @ self.w + self.bias
        X = self.support_vectors if kernel.takes_features else self.support
        return gram_operator(kernel, X, Z).matvec(np.asarray(self.coef)) + self.bias


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedModel:
    """A trained model as a list of machines, with whatever it records of its training.

    Attributes:
        source: The library or the format that it came from.
        task: The task of each machine.
        kernel: The kernel.
        labels: The classes in the model's own order; empty for regression and one-class.
        machines: One for each pair of classes or for each class, in that order; or only one.
        layout: What is known of the training data's columns.
        settings: Whichever of a problem's `settings` it records, and any `class_weight`.
        l1: Whether its objective has ‖w‖₁ in place of ½‖w‖².
        solver: In a LIBLINEAR model, the `-s` that it was trained with.
        sigmoids: Platt's sigmoid for each pair, in a classifier that gives probabilities.
        deciles: Ten values that divide f into tenths, in a one-class model that gives them.
        notes: Remarks on how its file was read.
    """

    source: Source
    task: str
    kernel: Kernel
    labels: tuple[Any, ...]
    machines: tuple[Machine, ...] = field(repr=False)
    layout: Layout
    settings: dict[str, Any] = field(default_factory=dict)
    l1: bool = False
    solver: int | None = None
    sigmoids: tuple[Platt, ...] = ()
    deciles: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def kind(self) -> type[Problem]:
        """The class of each machine's problem."""
        return PROBLEMS[self.task]

    @property
    def has_nu(self) -> bool:
        """Whether ν is one of its parameters."""
        return "nu" in self.kind.scalar_names()

    @property
    def only_planes(self) -> bool:
        """Whether it keeps each machine's w and no coefficients, as LIBLINEAR does."""
        return all(m.w is not None and m.coef is None for m in self.machines)

    @property
    def by_votes(self) -> bool:
        """Whether pairs of classes vote. Otherwise the class with the largest f wins."""
        return len(self.machines[0].classes) == 2

    @property
    def joint(self) -> bool:
        """Whether all its machines were fitted in one problem."""
        return self.settings.get("strategy") in JOINT

    def decision_function(self, Z: Matrix) -> Array:
        """f at each row of Z, with a column for each machine if there are several."""
        with np.errstate(over="ignore", invalid="ignore"):
            f = np.column_stack([m.decision_function(self.kernel, Z) for m in self.machines])
        if not np.isfinite(f).all():
            raise InvalidInput(
                "the decision values overflow float64; scale the data as in training"
            )
        return f[:, 0] if len(self.machines) == 1 else f

    def predict(self, Z: Matrix) -> Array:
        """The value or the label at each row of Z, by the rules of LIBSVM and LIBLINEAR.

        f = 0 is an outlier, or a vote for the pair's second class. A tie goes to the first label.
        """
        f = self.decision_function(Z)
        if not self.labels:
            return np.where(f > 0, 1, -1) if self.kind.is_one_class else f
        scores = votes(f.reshape(len(f), -1) <= 0, len(self.labels)) if self.by_votes else f
        return np.array(self.labels)[scores.argmax(axis=1)]

    def probabilities(self, Z: Matrix) -> Array:
        """What `svm-predict -b 1` gives: a column for each label, or for inside and outside."""
        if not (self.sigmoids or self.deciles):
            raise InvalidInput(
                "the model holds no probability estimates; svm-train -b 1 adds them to a classifier"
            )
        f = self.decision_function(Z)
        if self.deciles:
            inside = np.clip(np.searchsorted(self.deciles, f, "right") / 10, 0.001, 0.999)
            return np.column_stack([inside, 1 - inside])
        pairs = zip(self.sigmoids, f.reshape(len(f), -1).T, strict=True)
        return couple(np.column_stack([sigmoid(values) for sigmoid, values in pairs]))

    def score(self, predicted: Array, y: Array | None) -> dict[str, Any]:
        """The number of outliers among its predictions, or how far they agree with any targets."""
        if self.kind.is_one_class:
            return {"outliers": int((predicted < 0).sum())}
        if y is None:
            return {}
        if self.kind.is_regression:
            return {"mean_squared_error": float(np.mean((predicted - y) ** 2))}
        if "U" in (y.dtype.kind, predicted.dtype.kind):
            y, predicted = y.astype(str), predicted.astype(str)
        correct = int((predicted == y).sum())
        return {"accuracy": correct / len(y), "correct": correct}

    def aligned(self, Z: Matrix, first_index: int | None) -> tuple[TrainedModel, Matrix]:
        """The model and some data with the same columns. A sparse file leaves out what is zero.

        Args:
            Z: The data.
            first_index: The feature index of Z's first column, or None for a table's columns.
        """
        width = self.layout.width
        # Support vectors in a sparse file show neither the data's width nor its first index.
        open_ended = self.source in ("libsvm", "svmlight")
        differs = Z.shape[1] < width or (Z.shape[1] > width and not open_ended)
        if differs and (first_index is None or self.layout.roles):
            raise InvalidInput(f"the model has {width} features, but the data has {Z.shape[1]}")
        if open_ended and self.kernel.takes_features:
            if first_index == 1 and self.layout.first_index == 0:
                raise InvalidInput("the model uses feature index 0, but the data counts from 1")
            before = int(first_index == 0 and self.layout.first_index != 0)
            width = max(width + before, Z.shape[1])
            return self.widened(width, before), padded(Z, width)
        if Z.shape[1] <= width:
            return self, padded(Z, width)
        # Features that were zero in training add nothing to an inner product, but do to a distance.
        if isinstance(self.kernel, DistanceKernel):
            return self.widened(Z.shape[1]), Z
        return self, Z[:, :width]

    def widened(self, width: int, before: int = 0) -> TrainedModel:
        """The model with more features, zero in every support vector; `before` of them go first."""
        machines = tuple(
            replace(m, support_vectors=padded(m.support_vectors, width, before))
            for m in self.machines
        )
        return replace(self, machines=machines, layout=replace(self.layout, width=width))


def pair_machines(
    labels: Sequence[Any], counts: Sequence[int], coef: Array, biases: Sequence[float], **each: Any
) -> Iterator[Machine]:
    """The machines of a model in the layout that LIBSVM and scikit-learn share.

    Args:
        labels: The classes in the model's order; empty for regression and one-class.
        counts: How many support vectors each class has.
        coef: A row for each support vector, with a column for each other class.
        biases: Each machine's bias. With `coef`, it is positive for the pair's first class.
        **each: `support` or `support_vectors`, with an entry for each row of `coef`.
    """
    if not labels:
        yield Machine(bias=biases[0], coef=coef[:, 0], **each)
        return
    pairs = zip(pairs_of(len(labels)), unpack(coef, counts), biases, strict=True)
    for (i, j), (both, values), bias in pairs:
        used = {name: entries[both[values != 0]] for name, entries in each.items()}
        yield Machine(classes=(labels[i], labels[j]), bias=bias, coef=values[values != 0], **used)


def bias_penalty_of(constant: float) -> float:
    """LIBLINEAR's bias is B times the weight of a constant feature B, which adds ½(b/B)²."""
    return 1 / constant / constant if constant > 0 else math.inf
