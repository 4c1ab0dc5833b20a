"""Trained classifiers for any number of classes: pairs that vote, or one function a class."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

import svmref
from svmref.certificate import Certificate, combined
from svmref.errors import InvalidInput
from svmref.kernels import Kernel, Linear
from svmref.labels import class_factors, class_weighted
from svmref.numerics.arrays import Array, Matrix, as_matrix, stacked
from svmref.numerics.gram import gram_operator
from svmref.numerics.precision import FLOAT64
from svmref.pairs import groups_of, pairs_of, votes
from svmref.problems import JOINT, Multiclass
from svmref.solution import Solution

#: The most decision values that `predict` holds at once.
BATCH_ENTRIES = 1 << 22


class MulticlassModel(ABC):
    """Several solutions on the same training data, which together choose a class."""

    strategy: str
    classes: Array
    solutions: tuple[Solution, ...]
    rows: Sequence[Array]
    n: int

    @property
    def task(self) -> str:
        """The `task` of each solution."""
        return self.solutions[0].task

    @property
    def kernel(self) -> Kernel:
        """The kernel that all solutions share."""
        return self.solutions[0].kernel

    @property
    def n_features(self) -> int:
        """The columns that new rows must have; with a precomputed kernel, the training rows."""
        return self.solutions[0].n_features if self.kernel.takes_features else self.n

    @cached_property
    def certificate(self) -> Certificate:
        """The machines' certificates as one: objectives and gaps add, and the rest is the worst."""
        each = [solution.certificate for solution in self.solutions]
        return each[0] if self.strategy in JOINT else combined(each)

    def decision_function(self, Z: Any) -> Array:
        """One column for each solution: its f. A pair's is positive for the greater label."""
        return self._values(self._checked(Z))

    def predict(self, Z: Any) -> Array:
        """The winning label at each row of Z, and the least such label in a tie."""
        Z, step = self._checked(Z), BATCH_ENTRIES // len(self.solutions)
        chosen = np.empty(Z.shape[0], int)
        for start in range(0, len(chosen), step):
            f = self._values(Z[start : start + step])
            chosen[start : start + step] = self._scores(f).argmax(axis=1)
        return self.classes[chosen]

    @abstractmethod
    def _scores(self, f: Array) -> Array:
        """Each class's score at each row, given the solutions' decision values."""

    @abstractmethod
    def _shared_sums(self, Z: Matrix) -> Array:
        """Σ coef·k(x, z) for each solution and each z, from one kernel value for each x and z."""

    def _checked(self, Z: Any) -> Matrix:
        Z = as_matrix(Z, "Z", keep=False)
        if Z.shape[1] != self.n_features:
            raise InvalidInput(f"Z has {Z.shape[1]} columns, but the model takes {self.n_features}")
        return Z

    def _values(self, Z: Matrix) -> Array:
        """Solutions share their kernel values, unless they need a centre or more than float64."""
        alone = [s.centre is not None or s.precision != FLOAT64 for s in self.solutions]
        f = np.zeros((len(alone), Z.shape[0])) if all(alone) else self._shared_sums(Z)
        for m, (solution, rows) in enumerate(zip(self.solutions, self.rows, strict=True)):
            if alone[m]:
                f[m] = solution.decision_function(self.kernel.for_subset(Z, rows))
            else:
                f[m] += solution.bias
        if not np.isfinite(f).all():
            raise InvalidInput(f"{self.kernel} overflows float64 on Z; scale it like X")
        return f.T

    def _sums(self, support: Array, vectors: Matrix, coef: Array, Z: Matrix) -> Array:
        X = vectors if self.kernel.takes_features else support
        return gram_operator(self.kernel, X, Z).matvec(coef).T


@dataclass(frozen=True, eq=False)
class SupportLayout:
    """All the pairs' coefficients in LIBSVM's layout, rounded to float64.

    Attributes:
        support: The training rows that support any pair, grouped by class.
        counts: How many of them each class has.
        vectors: Those rows; with a precomputed kernel they have no columns.
        coef: For each of them, its signed coefficient against each other class in turn. It counts
            for the greater class of the two.
    """

    support: Array
    counts: tuple[int, ...]
    vectors: Matrix
    coef: Array


@dataclass(frozen=True, eq=False)
class OneVsOne(MulticlassModel):
    """A classifier that lets one machine for each pair of classes vote. `solve` trains it.

    A pair votes for its greater label where its f > 0, and otherwise for its lesser one. The class
    with the most votes wins, and **a tie goes to the least label**.

    Attributes:
        classes: The labels in increasing order. A class of total weight zero is left out.
        solutions: One for each pair, in the order (0, 1), (0, 2), …, (1, 2), … of `classes`.
        rows: For each pair, the training rows that its solution's `coef` refers to.
        n: The number of training rows.
    """

    strategy = "one-vs-one"
    classes: Array
    solutions: tuple[Solution, ...] = field(repr=False)
    rows: tuple[Array, ...] = field(repr=False)
    n: int

    @classmethod
    def solve(
        cls,
        X: Any,
        y: Any,
        *,
        kernel: Any = Linear(),  # noqa: B008 (immutable)
        C: float | None = None,
        nu: float | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        sample_weight: Any = None,
        **options: Any,
    ) -> OneVsOne:
        """Solve and certify the problem of every pair of classes.

        Args:
            X: The training rows, dense or sparse; or the Gram matrix, for `Precomputed()`.
            y: Each row's label.
            kernel: A kernel, or any function from two sets of rows to their matrix.
            C: The penalty of `Classification`, 1 by default.
            nu: Give this in place of C for `NuClassification`. It holds within each pair.
            class_weight: A factor for the weights of each label's rows, 1 where none is given;
                or "balanced", which gives every class the same total weight.
            sample_weight: How many times each row counts.
            **options: Passed to `svmref.solve`. Its errors are raised with the pair's labels.
        """
        problem = Multiclass(X, y, kernel=kernel, C=C, nu=nu, sample_weight=sample_weight)
        if class_weight is not None:
            factors = class_factors(class_weight, problem.y, problem.weights)
            if not (weights := class_weighted(factors, problem.y, problem.weights)).any():
                raise InvalidInput("class_weight leaves no class with a weight above zero")
            problem = replace(problem, sample_weight=weights)
        # The solvers import this module, so `solve` is looked up only now.
        return svmref.solve(problem, **options)

    @cached_property
    def layout(self) -> SupportLayout:
        """Each distinct support vector once, with its coefficients in every pair."""
        k, own_class = len(self.classes), self._class_of_rows()
        each = [rows[s.support] for s, rows in zip(self.solutions, self.rows, strict=True)]
        rows, (i, j) = np.concatenate(each), np.repeat(pairs_of(k), list(map(len, each)), axis=0).T
        coef = np.zeros((self.n, k - 1))
        values = [FLOAT64.lift(s.coef[s.support]) for s in self.solutions]
        coef[rows, np.where(own_class[rows] == j, i, j - 1)] = np.concatenate(values)
        first = np.unique(own_class[rows] * self.n + rows, return_index=True)[1]
        support, vectors = rows[first], stacked([s.support_vectors for s in self.solutions])[first]
        counts = tuple(np.bincount(own_class[support], minlength=k).tolist())
        return SupportLayout(support, counts, vectors, coef[support])

    def _class_of_rows(self) -> Array:
        """A row's class is the one that its pairs share. With one pair, its coefficient tells."""
        own_class, k = np.zeros(self.n, int), len(self.classes)
        if k == 2:
            own_class[self.rows[0]] = self.solutions[0].coef > 0
            return own_class
        # The first pairs are (0, 1), (0, 2), …, and the rows of class 0 are in all of them.
        for j in range(1, k):
            own_class[self.rows[j - 1]] = j
        own_class[np.intersect1d(self.rows[0], self.rows[1], assume_unique=True)] = 0
        return own_class

    def _scores(self, f: Array) -> Array:
        return votes(f > 0, len(self.classes))

    def _shared_sums(self, Z: Matrix) -> Array:
        layout, pairs = self.layout, np.array(pairs_of(len(self.classes)))
        sums = np.zeros((len(pairs), Z.shape[0]))
        for k, group in enumerate(groups_of(layout.counts)):
            own = layout.support[group], layout.vectors[group], layout.coef[group]
            sums[(pairs == k).any(axis=1)] += self._sums(*own, Z)
        return sums


@dataclass(frozen=True, eq=False)
class OnePerClass(MulticlassModel):
    """A classifier with one function a class. The greatest wins, or the least label in a tie.

    Attributes:
        strategy: "one-vs-rest", "crammer-singer" or "weston-watkins".
        classes: The labels in increasing order.
        solutions: One for each class. Under a joint strategy all hold the one certificate.
    """

    strategy: str
    classes: Array
    solutions: tuple[Solution, ...] = field(repr=False)

    @property
    def n(self) -> int:  # type: ignore[override]
        """The number of training rows."""
        return len(self.solutions[0].coef)

    @property
    def rows(self) -> list[Array]:  # type: ignore[override]
        """For each class, the training rows that its solution's `coef` refers to: all of them."""
        return [np.arange(self.n)] * len(self.solutions)

    def _scores(self, f: Array) -> Array:
        return f

    def _shared_sums(self, Z: Matrix) -> Array:
        return self._sums(*self._support, Z)

    @cached_property
    def _support(self) -> tuple[Array, Matrix, Array]:
        """The rows that support any class, their vectors, and their coefficients in each class."""
        every = np.concatenate([solution.support for solution in self.solutions])
        support, first = np.unique(every, return_index=True)
        vectors = stacked([solution.support_vectors for solution in self.solutions])[first]
        coef = np.column_stack([FLOAT64.lift(s.coef[support]) for s in self.solutions])
        return support, vectors, coef
