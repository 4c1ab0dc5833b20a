"""scikit-learn's names for kernels and machines, and ours. This module imports no scikit-learn."""

from __future__ import annotations

from dataclasses import fields
from inspect import signature
from typing import Any

import numpy as np

from svmref import kernels
from svmref.errors import InvalidInput
from svmref.kernels import Kernel, Precomputed
from svmref.numerics.arrays import Array, Matrix, as_matrix, is_sparse
from svmref.problems import Classification, NuClassification, NuRegression, OneClass, Regression

#: scikit-learn has all our kernels but one, under the same names.
KERNELS = {name: kind for name, kind in kernels.KERNELS.items() if name != "negative-distance"}
#: Our name for each loss of LinearSVC, LinearSVR and the SGD estimators.
LOSSES = {
    "hinge": "hinge",
    "squared_hinge": "squared-hinge",
    "epsilon_insensitive": "epsilon",
    "squared_epsilon_insensitive": "squared-epsilon",
}
#: Each class of problem, by scikit-learn's kind of estimator and whether it has a parameter `nu`.
PROBLEM_CLASSES: dict[tuple[str, bool], Any] = {
    ("classifier", False): Classification,
    ("classifier", True): NuClassification,
    ("regressor", False): Regression,
    ("regressor", True): NuRegression,
    ("outlier_detector", True): OneClass,
}


def kernel_of(estimator: Any, gamma: Any) -> Kernel:
    """The estimator's kernel, given the number that its `gamma` stands for.

    A plain function counts as precomputed, with `function_values` as the matrix.
    """
    given = getattr(estimator, "kernel", "linear")
    if not isinstance(given, str):
        return given if isinstance(given, Kernel) else Precomputed()
    if given not in KERNELS:
        raise InvalidInput(f"the kernel {given!r} is none of {', '.join(KERNELS)}")
    kind = KERNELS[given]
    names = [field.name for field in fields(kind)]
    return kind(**{name: gamma if name == "gamma" else getattr(estimator, name) for name in names})


def kernel_parameters(kernel: Kernel) -> dict[str, Any]:
    """The parameters that give an estimator this kernel. One with no name goes as a callable."""
    name = kernel.name
    return {"kernel": name, **vars(kernel)} if name in KERNELS else {"kernel": kernel}


def gamma_of(estimator: Any, X: Matrix, weights: Array | None) -> float:
    """The number that `gamma` stands for, or 0 if the kernel has no use for one."""
    if getattr(estimator, "kernel", None) not in ("poly", "rbf", "sigmoid"):
        return 0.0
    if estimator.gamma == "scale":
        return scale_gamma(X, weights)
    return 1 / X.shape[1] if estimator.gamma == "auto" else estimator.gamma


def scale_gamma(X: Matrix, weights: Array | None) -> float:
    """1 / (d·variance of all entries), where each row counts as often as its weight says."""
    n, d = X.shape
    share = np.full(n, 1 / (n * d)) if weights is None else weights / (weights.sum() * d)
    if is_sparse(X):
        X = as_matrix(X)
        stored = np.diff(X.indptr)
        mean = np.repeat(share, stored) @ X.data
        variance = np.repeat(share, stored) @ (X.data - mean) ** 2 + share @ (d - stored) * mean**2
    else:
        # Measured from one of the entries, constant data has a variance of exactly zero.
        deviations = X - X[share.argmax(), 0]
        deviations -= (share @ deviations).sum()
        variance = share @ np.vecdot(deviations, deviations)
    if not np.isfinite(variance):
        raise InvalidInput("the variance of X overflows float64; scale the features")
    return 1 / (d * float(variance)) if variance else 1.0


def has_function_kernel(estimator: Any) -> bool:
    """Whether the kernel is a plain function. It sees X as it was given, which may be texts."""
    return not isinstance(getattr(estimator, "kernel", "linear"), str | Kernel)


def function_values(estimator: Any, Z: Any, X: Any) -> Matrix:
    """The matrix that such a function gives for two sets of rows."""
    return as_matrix(estimator.kernel(Z, X), "the kernel's matrix")


def parameters_of(estimator: Any) -> set[str]:
    """The names that the estimator's constructor takes."""
    if hasattr(estimator, "get_params"):
        return set(estimator.get_params(deep=False))
    return set(signature(type(estimator)).parameters)


def problem_class_of(estimator: Any) -> Any:
    """The class of the problem that the estimator claims to solve."""
    names = parameters_of(estimator)
    kind = hasattr(estimator, "__sklearn_tags__") and estimator.__sklearn_tags__().estimator_type
    if not kind and {"C", "nu"} <= names:
        kind = "regressor"
    elif not kind and "C" in names:
        kind = "regressor" if "epsilon" in names else "classifier"
    elif not kind:
        labelled = signature(estimator.fit).parameters.get("y") if "nu" in names else None
        kind = "classifier" if labelled and labelled.default is not None else "outlier_detector"
    problem_class = PROBLEM_CLASSES.get((kind, "nu" in names))
    if problem_class is None or not set(problem_class.scalar_names()) <= names:
        raise InvalidInput(
            f"{type(estimator).__name__} is not a support vector machine: it lacks the "
            "parameters of SVC, NuSVC, SVR, NuSVR, OneClassSVM, LinearSVC and LinearSVR"
        )
    return problem_class
