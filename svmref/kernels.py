"""Kernels, written as their definitions. `svmref.numerics.gram` evaluates them at scale."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from svmref.errors import InvalidInput
from svmref.numerics.arrays import (
    Array,
    Matrix,
    as_matrix,
    as_number,
    dense,
    is_sparse,
    used_columns,
)
from svmref.numerics.precision import exp, like, tanh


def inner_products(X: Matrix, Z: Matrix) -> Array:
    """x·z for each row x of X and each row z of Z."""
    return dense(X @ Z.T)


def squared_norms(X: Matrix) -> Array:
    """‖x‖² for each row x of X."""
    if not is_sparse(X):
        return np.vecdot(X, X)
    return type(X)((X.data**2, X.indices, X.indptr), X.shape).sum(axis=1)


def squared_distances(X: Matrix, Z: Matrix) -> Array:
    """‖x − z‖² from the differences, since ‖x‖² + ‖z‖² − 2x·z cancels far from the origin."""
    if is_sparse(X) or is_sparse(Z):
        X, Z = map(dense, used_columns(X, Z)[1])
    if X.dtype == object:
        return np.array([squared_norms(Z - x) for x in X]).reshape(len(X), len(Z))
    from scipy.spatial.distance import cdist

    return cdist(X, Z, "sqeuclidean")


class Kernel(ABC):
    """A similarity k(x, z). Calling it on two sets of rows gives the matrix of all pairs."""

    #: Whether it is x·z, so that a machine has a w among the features.
    linear: ClassVar[bool] = False
    #: Whether the rows hold features, which can be moved or scaled, and not kernel values.
    takes_features: ClassVar[bool] = True
    #: Whether it can be evaluated in any precision.
    has_formula: ClassVar[bool] = False
    #: Whether rational rows give rational values, as an exact certificate needs.
    rational: ClassVar[bool] = False
    #: Whether distinct rows are separable under any labels, so that only equal rows overlap.
    separates_distinct_rows: ClassVar[bool] = False

    @property
    def name(self) -> str:
        """The kernel's key in `KERNELS`, or "" for one of the user's own."""
        return next((name for name, kind in KERNELS.items() if type(self) is kind), "")

    @property
    def psd(self) -> bool:
        """Whether every Gram matrix is known to be positive semidefinite."""
        return False

    @property
    def convex(self) -> bool:
        """Whether every Gram matrix is known to be PSD on Σc = 0, which is all an SVM needs."""
        return self.psd

    def __call__(self, X: Any, Z: Any = None) -> Array:
        """The matrix k(xᵢ, zⱼ). Without Z, the Gram matrix of X."""
        X = as_matrix(X, "X")
        Z = X if Z is None else as_matrix(Z, "Z")
        if X.shape[1] != Z.shape[1]:
            raise InvalidInput(f"X has {X.shape[1]} features, but Z has {Z.shape[1]}")
        return self.matrix(X, Z)

    @abstractmethod
    def matrix(self, X: Matrix, Z: Matrix) -> Array:
        """The matrix k(xᵢ, zⱼ) for arrays that are already checked, in their own precision."""

    def subset(self, X: Matrix, rows: Array) -> Matrix:
        """The training data of these rows alone."""
        return X[rows]

    def for_subset(self, Z: Matrix, rows: Array) -> Matrix:
        """New data Z, as a machine that was trained on these rows alone takes it."""
        return Z

    def support_vectors(self, X: Matrix, support: Array) -> Matrix:
        """What a trained machine must keep of these training rows."""
        return X[support]


class InnerProductKernel(Kernel):
    """A kernel that is a function of x·z."""

    has_formula = True

    def matrix(self, X: Matrix, Z: Matrix) -> Array:
        return self.of_inner_product(inner_products(X, Z))

    @abstractmethod
    def of_inner_product(self, s: Array) -> Array:
        """k as a function of s = x·z."""

    @abstractmethod
    def magnitude(self, s: Array) -> Array:
        """The rounding error of k, in units of ε, where Σ|xₜzₜ| ≤ s."""


class DistanceKernel(Kernel):
    """A kernel that is a function of ‖x − z‖."""

    has_formula = True

    def matrix(self, X: Matrix, Z: Matrix) -> Array:
        return self.of_squared_distance(squared_distances(X, Z))

    @abstractmethod
    def of_squared_distance(self, d2: Array) -> Array:
        """k as a function of d² = ‖x − z‖²."""


@dataclass(frozen=True)
class Linear(InnerProductKernel):
    """k(x, z) = x·z."""

    psd = linear = rational = True

    def of_inner_product(self, s: Array) -> Array:
        return s

    def magnitude(self, s: Array) -> Array:
        return s


@dataclass(frozen=True)
class Polynomial(InnerProductKernel):
    """k(x, z) = (γ x·z + κ)^q.

    Args:
        degree: q, a whole number.
        gamma: γ, which must be positive.
        coef0: κ. If it is negative, the kernel need not be PSD.
    """

    rational = True
    degree: int = 3
    gamma: float = 1.0
    coef0: float = 1.0

    def __post_init__(self) -> None:
        degree = as_number(self.degree, "degree")
        if not degree.is_integer() or not 0 <= degree <= 1000:
            raise InvalidInput(f"degree must be a whole number from 0 to 1000, not {degree:g}")
        vars(self).update(degree=int(degree), **_gamma_and_coef0(self))

    @property
    def psd(self) -> bool:
        """Whether κ ≥ 0. The constructor has already required γ > 0 and a whole q."""
        return self.coef0 >= 0

    def of_inner_product(self, s: Array) -> Array:
        """(γs + κ)^q for s = x·z. `like` gives a constant the precision of s."""
        base = like(self.gamma, s) * s
        base += like(self.coef0, s)
        return _power(base, self.degree)

    def magnitude(self, s: Array) -> Array:
        return self.degree * _power(self.gamma * s + abs(self.coef0), self.degree)


@dataclass(frozen=True)
class Sigmoid(InnerProductKernel):
    """k(x, z) = tanh(γ x·z + κ). Not PSD in general.

    Args:
        gamma: γ, which must be positive.
        coef0: κ.
    """

    gamma: float = 1.0
    coef0: float = 0.0

    def __post_init__(self) -> None:
        vars(self).update(_gamma_and_coef0(self))

    def of_inner_product(self, s: Array) -> Array:
        """tanh(γs + κ) for s = x·z."""
        return tanh(self.gamma * s + self.coef0)

    def magnitude(self, s: Array) -> Array:
        return self.gamma * s + abs(self.coef0)


@dataclass(frozen=True, init=False)
class RBF(DistanceKernel):
    """k(x, z) = exp(−γ‖x − z‖²). Give exactly one of the two arguments.

    Args:
        gamma: γ, which must be positive.
        sigma: The width σ, with γ = 1/(2σ²).
    """

    gamma: float
    psd = separates_distinct_rows = True

    def __init__(self, gamma: float | None = None, *, sigma: float | None = None) -> None:
        if (gamma is None) == (sigma is None):
            raise InvalidInput("RBF takes exactly one of gamma and sigma")
        if sigma is not None:
            sigma = as_number(sigma, "sigma", above=0)
            gamma = 0.5 / sigma / sigma
        vars(self).update(gamma=as_number(gamma, "gamma", above=0))

    @property
    def sigma(self) -> float:
        """The width σ."""
        return math.sqrt(0.5 / self.gamma)

    def of_squared_distance(self, d2: Array) -> Array:
        """exp(−γ·d2) for d2 = ‖x − z‖²."""
        return exp(-self.gamma * d2)


@dataclass(frozen=True)
class NegativeDistance(DistanceKernel):
    """k(x, z) = −‖x − z‖. Not PSD, but PSD on Σc = 0, so its SVM is still convex."""

    convex = separates_distinct_rows = True

    def of_squared_distance(self, d2: Array) -> Array:
        return -(d2**0.5)


@dataclass(frozen=True)
class Precomputed(Kernel):
    """Each row of data already holds its kernel values against all the training rows."""

    takes_features = False
    rational = True

    def matrix(self, X: Matrix, Z: Matrix) -> Array:
        return dense(X)

    def subset(self, X: Matrix, rows: Array) -> Matrix:
        return X[np.ix_(rows, rows)]

    def for_subset(self, Z: Matrix, rows: Array) -> Matrix:
        return Z[:, rows]

    def support_vectors(self, X: Matrix, support: Array) -> Matrix:
        return np.empty((len(support), 0))


@dataclass(frozen=True)
class Custom(Kernel):
    """Any function from two sets of rows to their matrix. Problems wrap a callable in this.

    Its float64 values are taken as exact.

    Attributes:
        function: `function(X, Z)` returns the len(X) × len(Z) matrix.
        assume_psd: Take on trust that the function is symmetric and PSD. This skips a test
            that needs the whole Gram matrix, and the certificate then rests on your word.
    """

    function: Callable[[Any, Any], Any]
    assume_psd: bool = False

    @property
    def psd(self) -> bool:
        return self.assume_psd

    def matrix(self, X: Matrix, Z: Matrix) -> Array:
        K, shape = self.function(X, Z), (X.shape[0], Z.shape[0])
        if np.shape(K) != shape:
            raise InvalidInput(
                f"the kernel returned shape {np.shape(K)} for {shape[0]} and {shape[1]} rows; "
                "it must take two matrices and return the matrix of all their pairs"
            )
        return np.array(dense(as_matrix(K, "the kernel's matrix")))


#: The built-in kernels, by the names that files and the command line give them.
KERNELS: dict[str, Any] = {
    "linear": Linear,
    "poly": Polynomial,
    "rbf": RBF,
    "sigmoid": Sigmoid,
    "negative-distance": NegativeDistance,
    "precomputed": Precomputed,
}


def as_kernel(kernel: Any) -> Kernel:
    """The kernel itself, or a plain callable wrapped as one."""
    if isinstance(kernel, Kernel):
        return kernel
    if not callable(kernel) or isinstance(kernel, type):
        raise InvalidInput(
            f"kernel must be a kernel such as Linear() or RBF(gamma=0.5), or a function "
            f"of two matrices, not {kernel!r}"
        )
    return Custom(kernel)


def _gamma_and_coef0(kernel: Polynomial | Sigmoid) -> dict[str, float]:
    return {
        "gamma": as_number(kernel.gamma, "gamma", above=0),
        "coef0": as_number(kernel.coef0, "coef0"),
    }


def _power(base: Array, p: int) -> Array:
    """baseᵖ by squaring, since `**` calls the far slower `pow` for each entry."""
    if p <= 1:
        return base if p else base**0
    power = np.square(_power(base, p // 2))
    return np.multiply(power, base, out=power) if p % 2 else power
