"""Any number of classes, by one certified machine for each pair of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from svmref.certificate import Certificate
from svmref.errors import InvalidInput, SvmrefError
from svmref.kernels import Kernel, Linear, Precomputed
from svmref.labels import as_labels, class_factors, classes_of
from svmref.numerics.arrays import Array, Matrix, as_matrix, frozen, stacked
from svmref.numerics.gram import gram_operator
from svmref.numerics.precision import FLOAT64
from svmref.numerics.threads import serial_blas
from svmref.pairs import groups_of, pairs_of, rows_of, votes
from svmref.problems import Classification, NuClassification, Problem, as_training_data, as_weights
from svmref.progress import progress
from svmref.solution import Solution
from svmref.solvers import solve

#: The most classes. Their pairs, and so time and memory, grow with the square of this.
MAX_CLASSES = 1_000
#: The most decision values that `predict` holds at once.
BATCH_ENTRIES = 1 << 22


@dataclass(frozen=True, eq=False)
class SupportLayout:
    """All the pairs' coefficients in LIBSVM's layout, rounded to float64.

    Attributes:
        support: The training rows that support any pair, grouped by class.
        counts: How many of them each class has.
        vectors: Those rows; with a precomputed kernel they have no columns.
        coef: For each of them, its signed coefficient against each other class in turn. It is
            positive where its own class is the greater.
    """

    support: Array
    counts: tuple[int, ...]
    vectors: Matrix
    coef: Array


@dataclass(frozen=True, eq=False)
class OneVsOne:
    """A classifier that lets one machine for each pair of classes vote. `solve` trains it.

    A pair votes for its greater label where its f > 0, and otherwise for its lesser one. The class
    with the most votes wins, and **a tie goes to the least label**.

    Attributes:
        classes: The labels in increasing order. A class of total weight zero is left out.
        solutions: One for each pair, in the order (0, 1), (0, 2), …, (1, 2), … of `classes`.
        rows: For each pair, the training rows that its solution's `coef` refers to.
        n: The number of training rows.
    """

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
        if C is not None and nu is not None:
            raise InvalidInput("give either C or nu, not both")
        X, kernel = as_training_data(X, kernel)
        n = X.shape[0]
        y = as_labels(y, n)
        weights = np.ones(n) if sample_weight is None else as_weights(sample_weight, n)
        classes, code = classes_of(y), np.unique(y, return_inverse=True)[1]
        weights = weights * class_factors(class_weight, classes, np.bincount(code, weights))[code]
        kept = _classes_with_weight(classes, np.bincount(code, weights))
        members = [np.flatnonzero((code == k) & (weights > 0)) for k in kept]
        rows = [frozen(np.sort(np.append(members[i], members[j]))) for i, j in pairs_of(len(kept))]
        machine: Any = partial(Classification, C=1.0 if C is None else C)
        machine = machine if nu is None else partial(NuClassification, nu=nu)

        def problem_of(pair: Array) -> Problem:
            w = None if sample_weight is None and class_weight is None else weights[pair]
            return machine(rows_of(X, pair, kernel), y[pair], kernel=kernel, sample_weight=w)

        solutions = _solve_pairs(problem_of, rows, y, options)
        return cls(frozen(classes[kept]), solutions, tuple(rows), n)

    @property
    def task(self) -> str:
        """The `task` of each pair's problem."""
        return self.solutions[0].task

    @property
    def kernel(self) -> Kernel:
        """The kernel that all pairs share."""
        return self.solutions[0].kernel

    @property
    def n_features(self) -> int:
        """The columns that new rows must have; with a precomputed kernel, the training rows."""
        return self.n if isinstance(self.kernel, Precomputed) else self.solutions[0].n_features

    @cached_property
    def certificate(self) -> Certificate:
        """The pairs' certificates as one: objectives and gaps add, and the rest is the worst."""
        each = [vars(solution.certificate) for solution in self.solutions]
        sums: dict[str, Any] = {
            name: sum(c[name] for c in each) for name in ("primal", "dual", "gap")
        }
        worst = {name: max(c[name] for c in each) for name in each[0]}
        finest = max(self.solutions, key=lambda solution: solution.precision).certificate
        return replace(Certificate(**worst | sums), precision=finest.precision)

    @cached_property
    def layout(self) -> SupportLayout:
        """Each distinct support vector once, with its coefficients in every pair."""
        k = len(self.classes)
        coef = np.zeros((self.n, k - 1))
        own_class = np.full(self.n, k)  # It stays k for a row that supports no pair.
        vectors, rows_of_vectors = [], []
        for (i, j), solution, rows in zip(pairs_of(k), self.solutions, self.rows, strict=True):
            rows, c = rows[solution.support], FLOAT64.lift(solution.coef[solution.support])
            new = np.flatnonzero(own_class[rows] == k)
            vectors.append(solution.support_vectors[new])
            rows_of_vectors.append(rows[new])
            own_class[rows] = np.where(c > 0, j, i)
            coef[rows, np.where(c > 0, i, j - 1)] = c
        found = np.concatenate(rows_of_vectors)
        order = np.lexsort((found, own_class[found]))
        counts = tuple(np.bincount(own_class[found], minlength=k).tolist())
        return SupportLayout(found[order], counts, stacked(vectors)[order], coef[found[order]])

    def decision_function(self, Z: Any) -> Array:
        """One column for each pair: its f, which is positive for the greater label."""
        return self._values(self._checked(Z))

    def predict(self, Z: Any) -> Array:
        """The label with the most votes at each row of Z, and the least such label in a tie."""
        Z, step = self._checked(Z), BATCH_ENTRIES // len(self.solutions)
        chosen = np.empty(Z.shape[0], int)
        for start in range(0, len(chosen), step):
            f = self._values(Z[start : start + step])
            chosen[start : start + step] = votes(f > 0, len(self.classes)).argmax(axis=1)
        return self.classes[chosen]

    def _checked(self, Z: Any) -> Matrix:
        Z = as_matrix(Z, "Z")
        if Z.shape[1] != self.n_features:
            raise InvalidInput(f"Z has {Z.shape[1]} columns, but the model takes {self.n_features}")
        return Z

    def _values(self, Z: Matrix) -> Array:
        """Pairs share their kernel values, unless they need a centre or more than float64."""
        precomputed = isinstance(self.kernel, Precomputed)
        alone = [s.centre is not None or s.precision != FLOAT64 for s in self.solutions]
        f = np.zeros((len(alone), Z.shape[0])) if all(alone) else self._shared_sums(Z)
        for p, (solution, rows) in enumerate(zip(self.solutions, self.rows, strict=True)):
            if alone[p]:
                f[p] = solution.decision_function(Z[:, rows] if precomputed else Z)
            else:
                f[p] += solution.bias
        if not np.isfinite(f).all():
            raise InvalidInput(f"{self.kernel} overflows float64 on Z; scale it like X")
        return f.T

    def _shared_sums(self, Z: Matrix) -> Array:
        """Σ coef·k(x, z) for each pair and each z, from one kernel value for each x and z."""
        layout, pairs = self.layout, np.array(pairs_of(len(self.classes)))
        X = layout.support if isinstance(self.kernel, Precomputed) else layout.vectors
        sums = np.zeros((len(pairs), Z.shape[0]))
        for k, group in enumerate(groups_of(layout.counts)):
            gram = gram_operator(self.kernel, X[group], Z)
            sums[(pairs == k).any(axis=1)] += gram.matvec(layout.coef[group]).T
        return sums


def _classes_with_weight(classes: Array, totals: Array) -> Array:
    kept = np.flatnonzero(totals)
    if len(kept) < 2:
        raise InvalidInput(
            f"at least two classes need a weight above zero, but only {classes[kept].tolist()} "
            "has one, so one class or none is left"
        )
    if len(kept) > MAX_CLASSES:
        raise InvalidInput(
            f"y has {len(kept):,} classes, past the limit of {MAX_CLASSES:,}; "
            "if these are numbers to predict, use regression"
        )
    return kept


def _solve_pairs(
    problem_of: Callable[[Array], Problem], rows: list[Array], y: Array, options: dict[str, Any]
) -> tuple[Solution, ...]:
    """In turn: small pairs would only queue for the interpreter, and large ones use threads."""
    solutions = []
    with serial_blas(), progress("Solving", "pairs", len(rows)) as tick:
        for pair in rows:
            try:
                solutions.append(solve(problem_of(pair), **options))
            except SvmrefError as error:
                _place(error, pair, y, name_pair=len(rows) > 1)
                raise
            tick("")
    return tuple(solutions)


def _place(error: Any, rows: Array, y: Array, name_pair: bool) -> None:
    """Make a pair's error speak of the whole training set."""
    if getattr(error, "witness", None) is not None:
        error.witness = np.bincount(rows, FLOAT64.lift(error.witness), minlength=len(y))
    if name_pair:
        first, second = np.unique(y[rows]).tolist()
        error.args = (f"for classes {first!r} and {second!r}: {error}",)
