"""Any number of classes: as several two-class problems, or as one joint problem."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmref.dual import Dual
from svmref.errors import InvalidInput
from svmref.labels import as_labels, classes_of
from svmref.numerics.arrays import Array, Matrix, frozen
from svmref.numerics.precision import FLOAT64, Precision
from svmref.pairs import pairs_of
from svmref.problems.base import CheckedRows, Problem, as_C, as_nu
from svmref.problems.classification import Classification, NuClassification, TwoClasses

#: The strategies that fit all classes in one problem.
JOINT = ("crammer-singer", "weston-watkins")
STRATEGIES = ("one-vs-one", "one-vs-rest", *JOINT)
#: The most classes. Their pairs, and so time and memory, grow with the square of this.
MAX_CLASSES = 1_000


@dataclass(frozen=True, eq=False)
class Multiclass(Problem):
    """Classification with two or more classes.

    "one-vs-one" and "one-vs-rest" are one `Classification` for each pair of classes, or for each
    class. The two joint strategies fit one function fₘ for each class m, and minimise

        ½ Σₘ ‖wₘ‖² + ½β Σₘ bₘ² + C Σᵢ vᵢ·lossᵢ

    Of the hinges max(0, 1 + fₘ(xᵢ) − fᵧ(xᵢ)) between row i's class y and the others,
    "crammer-singer" takes the largest as the loss, and "weston-watkins" their sum.

    Args:
        X: The training rows, dense or sparse; or the Gram matrix, for `Precomputed()`.
        y: Each row's label. A class whose rows all have weight zero is left out.
        kernel: A kernel, or any function from two sets of rows to their matrix.
        sample_weight: v, how many times each row counts.
        loss: As in `Classification`. The joint strategies take only "hinge".
        bias_penalty: β. 0 is a free bias, and `math.inf` is none.
        C: The weight of the loss; 1 by default.
        nu: Give this in place of C to make each machine a `NuClassification`.
        strategy: "one-vs-one", "one-vs-rest", "crammer-singer" or "weston-watkins".
    """

    task = "multiclass"
    is_classification = is_multiclass = True
    losses = Classification.losses
    y: Array
    _: KW_ONLY
    C: Any = None
    nu: Any = None
    strategy: str = "one-vs-one"

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(y=as_labels(self.y, self.n))
        if not isinstance(self.strategy, str) or self.strategy not in STRATEGIES:
            raise InvalidInput(
                f"strategy must be one of {', '.join(map(repr, STRATEGIES))}, not {self.strategy!r}"
            )
        if self.nu is None:
            C = 1.0 if self.C is None else self.C
            vars(self).update(C=as_C(C, self.weights, infinite=True))
        elif self.C is None:
            vars(self).update(nu=as_nu(self.nu))
        else:
            raise InvalidInput("give either C or nu, not both")
        if self.joint and (self.squared_loss or self.has_nu or self.hard_margin):
            raise InvalidInput(f"strategy={self.strategy!r} takes only loss='hinge' and a finite C")
        if len(self.classes) < 2:
            raise InvalidInput(
                f"at least two classes need a weight above zero, but only {self.classes.tolist()} "
                "has one, so one class or none is left"
            )
        if len(self.classes) > MAX_CLASSES:
            raise InvalidInput(
                f"y has {len(self.classes):,} classes, past the limit of {MAX_CLASSES:,}; "
                "if these are numbers to predict, use regression"
            )

    @cached_property
    def classes(self) -> Array:
        """The labels that have weight, in increasing order."""
        classes = classes_of(self.y)
        return classes if self.weights.all() else frozen(np.unique(self.y[self.weights > 0]))

    @cached_property
    def membership(self) -> Array:
        """Whether each row is in each class, as a classes × rows mask."""
        return frozen(self.classes[:, None] == self.y)

    @property
    def joint(self) -> bool:
        """Whether all classes are fitted in one problem."""
        return self.strategy in JOINT

    @property
    def by_votes(self) -> bool:
        return self.strategy == "one-vs-one"

    @property
    def labels(self) -> list[Any]:
        return self.classes.tolist()

    @property
    def alpha_signs(self) -> Array:
        if self.joint:
            raise InvalidInput(f"strategy={self.strategy!r} takes each class's coef, not alpha")
        k = len(self.classes)
        positive = [j for _, j in pairs_of(k)] if self.by_votes else list(range(k))
        return np.where(self.membership[positive], 1, -1)

    @property
    def machine_axis(self) -> tuple[int, ...]:
        return (len(self.machine_names),)

    @property
    def machine_names(self) -> list[str]:
        """What each machine separates, in words, in the order of `machines`."""
        labels = self.labels
        if not self.by_votes:
            return [f"class {label!r}" for label in labels]
        return [f"classes {labels[i]!r} and {labels[j]!r}" for i, j in pairs_of(len(labels))]

    def hinges(self, f: Array) -> Array:
        """1 + fₘ(xᵢ) − fᵧ(xᵢ) for each class m and row i, given f in that shape; 0 where m = y."""
        own = (f * self.membership).sum(axis=0)
        return np.where(self.membership, 0, 1 + f - own)

    def machines(self) -> Iterator[tuple[Array, TwoClasses]]:
        """Each two-class problem, after the training rows that it has."""
        return ((rows, self.machine(k)) for k, rows in enumerate(self.machine_rows))

    @cached_property
    def machine_rows(self) -> list[Array]:
        """Each machine's training rows: all of them or, for a pair, its own that have weight."""
        if self.joint:
            raise InvalidInput(f"strategy={self.strategy!r} is one problem, not several machines")
        if not self.by_votes:
            return [frozen(np.arange(self.n))] * len(self.classes)
        own = [np.flatnonzero((self.y == c) & (self.weights > 0)) for c in self.classes]
        return [frozen(np.sort(np.concatenate([own[i], own[j]]))) for i, j in pairs_of(len(own))]

    def machine(self, k: int) -> TwoClasses:
        """The kth two-class problem. A pair keeps its labels."""
        if not self.by_votes:
            return self.against_rest(k)
        rows = self.machine_rows[k]
        v = None if self.sample_weight is None else self.weights[rows]
        X = self.X if len(rows) == self.n else self.kernel.subset(self.X, rows)
        return self._machine(X, self.y[rows], v)

    def against_rest(self, m: int) -> TwoClasses:
        """The problem on all rows, labelled +1 in the mth class and −1 elsewhere."""
        return self._machine(self.X, np.where(self.y == self.classes[m], 1, -1), self.sample_weight)

    @property
    def centre(self) -> None:
        """Each two-class machine has a centre of its own, and a joint problem has none."""

    def dual(self, precision: Precision = FLOAT64) -> Dual:
        raise InvalidInput("a Multiclass problem is not one two-class dual; see its machines()")

    def _machine(self, X: Matrix, y: Array, weights: Array | None) -> TwoClasses:
        kind = NuClassification if self.has_nu else Classification
        settings = {name: value for name, value in self.settings.items() if name != "strategy"}
        return kind(CheckedRows(X), y, kernel=self.kernel, sample_weight=weights, **settings)
