"""scikit-learn's names for kernels and machines, and ours. This module imports no scikit-learn."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from svmref.errors import InvalidInput
from svmref.kernels import RBF, Kernel, Linear, Polynomial, Precomputed, Sigmoid, as_kernel
from svmref.problems import Classification, NuClassification, NuRegression, OneClass, Regression

KERNELS: dict[str, Any] = {
    "linear": Linear,
    "poly": Polynomial,
    "rbf": RBF,
    "sigmoid": Sigmoid,
    "precomputed": Precomputed,
}

#: Each machine, by scikit-learn's kind of estimator and whether it has a parameter `nu`.
MACHINES: dict[tuple[str, bool], Any] = {
    ("classifier", False): Classification,
    ("classifier", True): NuClassification,
    ("regressor", False): Regression,
    ("regressor", True): NuRegression,
    ("outlier_detector", True): OneClass,
}


def kernel_of(estimator: Any, gamma: Any) -> Kernel:
    """The estimator's kernel, given the number that its `gamma` stands for."""
    if not isinstance(estimator.kernel, str):
        return as_kernel(estimator.kernel)
    if estimator.kernel not in KERNELS:
        raise InvalidInput(f"the kernel {estimator.kernel!r} is none of {', '.join(KERNELS)}")
    kind = KERNELS[estimator.kernel]
    names = [field.name for field in fields(kind)]
    return kind(**{name: gamma if name == "gamma" else getattr(estimator, name) for name in names})


def kernel_parameters(kernel: Kernel) -> dict[str, Any]:
    """The parameters that give an estimator this kernel. One with no name goes as a callable."""
    for name, kind in KERNELS.items():
        if type(kernel) is kind:
            return {"kernel": name, **vars(kernel)}
    return {"kernel": kernel}


def machine_of(estimator: Any) -> Any:
    """The class of the problem that the estimator claims to solve."""
    parameters = estimator.get_params(deep=False)
    tags = getattr(estimator, "__sklearn_tags__", None)
    kind = tags().estimator_type if tags else None
    if kind is None and "C" in parameters:
        kind = "regressor" if "epsilon" in parameters else "classifier"
    kind = kind or "outlier_detector"
    # scikit-learn's SVR has the attribute `nu` too, but not the parameter.
    machine = MACHINES.get((kind, "nu" in parameters))
    if machine is None or not set(settings_of(machine)) <= set(parameters):
        raise InvalidInput(
            f"{type(estimator).__name__} is not a support vector machine: it lacks the "
            "parameters of SVC, NuSVC, SVR, NuSVR, OneClassSVM, LinearSVC and LinearSVR"
        )
    return machine


def settings_of(machine: Any) -> list[str]:
    """Which of C, nu and epsilon a machine takes. The names are scikit-learn's too."""
    return [field.name for field in fields(machine) if field.name in ("C", "nu", "epsilon")]
