"""What every machine has: checked rows, a kernel, weights, and a reduction to the one dual."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from svmref.dual import Dual, best_multipliers
from svmref.errors import IndefiniteKernel, InvalidInput
from svmref.kernels import Kernel, Linear, Precomputed, as_kernel, squared_norms
from svmref.numerics.arrays import (
    Array,
    Matrix,
    as_matrix,
    as_number,
    as_vector,
    frozen,
    is_sparse,
)
from svmref.numerics.gram import Gram, gram_operator
from svmref.numerics.precision import FLOAT64, Precision, like, total
from svmref.psd import convexity

#: The most rows on which a kernel that is not known to be PSD is tested, which takes n² memory.
MAX_TESTED_ROWS = 8_000
#: The numbers that a machine may take besides its data and its kernel.
SCALARS = ("C", "nu", "epsilon")
#: The arguments that choose a member of the family.
OBJECTIVE = ("loss", "bias_penalty", "strategy")


@dataclass(frozen=True, eq=False)
class Problem(ABC):
    """What every machine has. A problem keeps its own read-only copy of each array.

    Attributes:
        X: The training rows, dense or sparse; or the Gram matrix, for `Precomputed()`.
        kernel: A kernel, or any function from two sets of rows to their matrix.
        sample_weight: How many times each row counts. It need not be whole, and may be zero.
        loss: One of the machine's `losses`.
        bias_penalty: β, which adds ½βb² to the objective.
    """

    task: ClassVar[str]
    #: The losses that the machine takes, its default first.
    losses: ClassVar[tuple[str, ...]] = ("hinge",)
    #: Whether y holds class labels, and whether it holds real targets. One-class has neither.
    is_classification: ClassVar[bool] = False
    is_regression: ClassVar[bool] = False
    is_one_class: ClassVar[bool] = False
    is_multiclass: ClassVar[bool] = False

    X: Matrix
    _: KW_ONLY
    kernel: Kernel = Linear()  # noqa: RUF009 (immutable)
    sample_weight: Array | None = None
    loss: str = "hinge"
    bias_penalty: float = 0.0

    def __post_init__(self) -> None:
        X, kernel = _as_training_data(self.X, self.kernel)
        vars(self).update(X=X, kernel=kernel, bias_penalty=_as_bias_penalty(self.bias_penalty))
        if self.sample_weight is not None:
            vars(self).update(sample_weight=as_weights(self.sample_weight, self.n))
        if self.has_nu and (self.loss != self.losses[0] or self.bias_penalty):
            raise InvalidInput(
                f"a machine with ν takes only loss={self.losses[0]!r} and bias_penalty=0, not "
                f"loss={self.loss!r} and bias_penalty={self.bias_penalty:g}; "
                "Classification and Regression take the others, with C"
            )
        if not isinstance(self.loss, str) or self.loss not in self.losses:
            raise InvalidInput(
                f"the loss of {self.task} must be one of {', '.join(map(repr, self.losses))}, "
                f"not {self.loss!r}"
            )

    @property
    def n(self) -> int:
        """The number of training rows."""
        return self.X.shape[0]

    @classmethod
    def scalar_names(cls) -> list[str]:
        """Which of C, nu and epsilon this machine takes."""
        return [name for name in SCALARS if name in cls.__dataclass_fields__]

    @property
    def scalars(self) -> dict[str, float]:
        """Their values, by name."""
        values = {name: getattr(self, name) for name in self.scalar_names()}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def settings(self) -> dict[str, Any]:
        """The `scalars`, and those of loss, bias_penalty and strategy that are not the default."""
        chosen = (self.__dataclass_fields__[name] for name in OBJECTIVE if hasattr(self, name))
        changed = [f.name for f in chosen if getattr(self, f.name) != f.default]
        return self.scalars | {name: getattr(self, name) for name in changed}

    @property
    def has_nu(self) -> bool:
        """Whether ν is one of the machine's parameters."""
        return getattr(self, "nu", None) is not None

    @property
    def max_nu(self) -> float:
        """The largest feasible ν."""
        return 1.0

    @property
    def hard_margin(self) -> bool:
        """Whether C is infinite."""
        return getattr(self, "C", None) == math.inf

    @property
    def solved_by_hulls(self) -> bool:
        """Whether the answer comes from the nearest points of the two classes' hulls."""
        return False

    @property
    def squared_loss(self) -> bool:
        """Whether the loss is squared, so that the multipliers have no upper bound."""
        return self.loss != self.losses[0]

    @property
    def targets(self) -> Array | None:
        """What f is held against at each row: ±1, a real target, or None for one class."""
        return None

    @property
    def labels(self) -> list[Any]:
        """What a trained model can predict, in increasing order. Regression has no labels."""
        return []

    @property
    def alpha_signs(self) -> Any:
        """What turns the multipliers α into signed coefficients: y in classification, else 1."""
        return 1

    @property
    def joint(self) -> bool:
        """Whether several classes are fitted in one problem."""
        return False

    @property
    def by_votes(self) -> bool:
        """Whether each machine votes for one of two labels. Otherwise the greatest f wins."""
        return True

    @property
    def machine_axis(self) -> tuple[int, ...]:
        """The shape of the biases: () here, and (machines,) in a `Multiclass`."""
        return ()

    def machines(self) -> Iterator[tuple[Array, Problem]]:
        """Each machine's training rows and its problem. All but a `Multiclass` are one machine."""
        yield np.arange(self.n), self

    @property
    def coef_sum(self) -> float:
        """Σc at any feasible point, the origin's variable included."""
        return 0.0

    @cached_property
    def weights(self) -> Array:
        """Each row's weight v: `sample_weight`, or all ones."""
        return frozen(np.ones(self.n)) if self.sample_weight is None else self.sample_weight

    def total_loss(self, f: Array) -> float:
        """The primal's loss term, C Σ v·loss, given f at the training rows. It needs a finite C."""
        dual = self.dual()
        e, of_rows = dual.residuals(f, [0]), dual.row < self.n
        best = best_multipliers(e, dual.lo, dual.hi, dual.diagonal)[of_rows]
        return float(best @ (e[of_rows] - dual.diagonal[of_rows] * best / 2))

    @property
    def arrays(self) -> dict[str, Matrix]:
        """The arguments with an entry for each row: X, and any y and sample_weight."""
        given = {name: getattr(self, name, None) for name in ("X", "y", "sample_weight")}
        return {name: values for name, values in given.items() if values is not None}

    def but(self, **changes: Any) -> Self:
        """The same problem with other values for some arguments: `dataclasses.replace`."""
        return replace(self, **changes)

    def subset(self, rows: Array) -> Self:
        """The same problem on these rows alone."""
        kept = {name: values[rows] for name, values in self.arrays.items() if name != "X"}
        return replace(self, X=self.kernel.subset(self.X, rows), **kept)

    @abstractmethod
    def dual(self, precision: Precision = FLOAT64) -> Dual:
        """The problem in the form of the one dual."""

    def working_dual(self, precision: Precision) -> Dual:
        """The dual that SMO maximises. It differs from `dual` only under a hard margin."""
        return self._shared_dual(precision)

    def variables(self, coef: Array, precision: Precision = FLOAT64) -> tuple[Dual, Array]:
        """The dual that judges an answer, and the answer's variables in it."""
        return self._shared_dual(precision), self._with_origin(precision.lift(coef))

    def unit(self, g: Array) -> float:
        """The unit u of the decision function, given g = Kc at the optimum."""
        return 1.0

    def gram(self, precision: Precision = FLOAT64, centre: Array | None = None) -> Gram:
        """The Gram operator of the training rows, less any `centre`, plus any `ridge`."""
        if self.ridge:
            return gram_operator(Precomputed(), self._matrix_with_ridge, precision=precision)
        return gram_operator(self.kernel, self.X, precision=precision, centre=centre)

    @cached_property
    def centre(self) -> Array | None:
        """The mean row, where subtracting it changes only the bias and saves digits."""
        if not self.kernel.linear or is_sparse(self.X) or self.is_one_class or self.bias_penalty:
            return None
        with np.errstate(over="ignore", invalid="ignore"):
            mean = self.weights @ self.X / self.weights.sum()
            mean_square = self.weights @ squared_norms(self.X) / self.weights.sum()
            return frozen(mean) if mean @ mean > 0.75 * mean_square else None

    @property
    def ridge(self) -> float:
        """δ, if the Gram matrix is indefinite only by its own rounding. K + δI stands for K."""
        return self._convexity[0] if self._needs_test and self._can_test else 0.0

    def require_convex(self) -> None:
        """Raise `IndefiniteKernel` unless K is PSD: on Σc = 0, where the bias is free."""
        if not self._needs_test:
            return
        if not self._can_test:
            raise InvalidInput(
                f"this kernel is not known to be PSD, and can be tested on at most "
                f"{MAX_TESTED_ROWS:,} rows, not {np.count_nonzero(self.weights):,}. If you know "
                "that it is, pass Custom(function, assume_psd=True)"
            )
        if (u := self._convexity[1]) is not None:
            where = "" if self.bias_penalty else ", which has Σu = 0"
            raise IndefiniteKernel(
                "the kernel is indefinite on this data (not positive semidefinite): "
                f"uᵀKu = {u @ self.gram().matvec(u):.3g} for the witness u{where}. "
                "The problem is not convex, so no answer can be certified optimal",
                witness=u,
            )

    @property
    def _needs_test(self) -> bool:
        return not (self.kernel.psd if self.bias_penalty else self.kernel.convex)

    @property
    def _can_test(self) -> bool:
        rows = int(np.count_nonzero(self.weights))
        return not self.kernel.takes_features or rows <= MAX_TESTED_ROWS

    @cached_property
    def _convexity(self) -> tuple[float, Array | None]:
        rows = np.flatnonzero(self.weights)
        K = gram_operator(self.kernel, self.X).block(rows, rows)
        # A formula's values are ours, so only a matrix that was given to us can be a rounded one.
        ridge, u = convexity(K, zero_sum=not self.bias_penalty, given=not self.kernel.has_formula)
        return ridge, None if u is None else np.bincount(rows, u, minlength=self.n)

    @cached_property
    def _matrix_with_ridge(self) -> Array:
        K = gram_operator(self.kernel, self.X).matrix()
        return (K + K.T) / 2 + self.ridge * np.eye(self.n)

    def _shared_dual(self, precision: Precision) -> Dual:
        """The dual, for code that will not change it. The solver and its judge then build one."""
        return self._float64_dual if precision == FLOAT64 else self.dual(precision)

    @cached_property
    def _float64_dual(self) -> Dual:
        return self.dual()

    def _with_origin(self, c: Array) -> Array:
        return np.append(c, -total(c)) if self.bias_penalty else c

    def _bound_and_diagonal(self, C: Any, precision: Precision) -> tuple[Array, Array]:
        """The most that each row's α can be, and its D: Cv and 0, or if squared ∞ and 1/(2Cv)."""
        counted, zero = self.weights > 0, precision.lift(np.zeros(self.n))
        cost = np.where(counted, C, zero) * precision.lift(self.weights)
        if not self.squared_loss:
            return cost, zero
        diagonal = np.divide(1, 2 * cost, out=zero.copy(), where=counted)
        return np.where(counted, precision.lift(math.inf), zero), diagonal

    def _dual(
        self, p: Array, lo: Array, hi: Array, D: Array, *sums: Any, first: Any = None
    ) -> Dual:
        """The dual with one group, or with two of which `first` marks the first."""
        groups = np.ones((1, len(p)), bool) if first is None else np.array([first, ~first])
        dual = Dual(p, lo, hi, groups, np.array(sums), np.arange(len(p)) % self.n, self.n, D)
        return dual.with_origin(like(self.bias_penalty, p)) if self.bias_penalty else dual


class CheckedRows(NamedTuple):
    """Training rows that come from a problem, so that another can have them without a copy."""

    X: Matrix


def _as_training_data(X: Any, kernel: Any) -> tuple[Matrix, Kernel]:
    """Checked training rows, and their kernel."""
    if isinstance(X, CheckedRows):
        return X.X if is_sparse(X.X) else frozen(np.ascontiguousarray(X.X)), kernel
    X, kernel = as_matrix(X), as_kernel(kernel)
    if 0 in X.shape:
        raise InvalidInput(f"X has no {'features' if X.shape[0] else 'rows'}")
    if not kernel.takes_features and X.shape[0] != X.shape[1]:
        raise InvalidInput(f"a precomputed X must be square, but has shape {X.shape}")
    return X, kernel


def as_weights(sample_weight: Any, rows: int) -> Array:
    """Checked sample weights: finite, not negative and not all zero."""
    v = as_vector(sample_weight, "sample_weight", rows)
    if v.min() < 0:
        raise InvalidInput(f"sample_weight[{v.argmin()}] = {v.min():g} is negative")
    if not v.any():
        raise InvalidInput("every sample_weight is zero")
    if not 1e-150 < v.max() < 1e150:
        raise InvalidInput("the largest sample_weight must lie between 1e-150 and 1e150")
    return v


def as_C(C: Any, weights: Array, infinite: bool = False) -> float:
    """A checked C, whose box leaves room in float64 for its square."""
    C = as_number(C, "C", above=0, infinite=infinite)
    if math.inf > C and not 1e-150 < C * float(weights.max()) < 1e150:
        raise InvalidInput(f"C = {C:g} times the largest weight must lie between 1e-150 and 1e150")
    return C


def as_nu(nu: Any) -> float:
    """A checked ν, in (0, 1]."""
    nu = as_number(nu, "nu", above=0)
    if nu > 1:
        raise InvalidInput(f"nu must be at most 1, not {nu:g}")
    return nu


def _as_bias_penalty(beta: Any) -> float:
    beta = as_number(beta, "bias_penalty", infinite=True)
    if beta not in (0, math.inf) and not 1e-150 < beta < 1e150:
        raise InvalidInput(
            f"bias_penalty must be 0 (a free bias), math.inf (no bias) or a positive number "
            f"between 1e-150 and 1e150, not {beta:g}"
        )
    return beta + 0.0
