"""The objective that a scikit-learn estimator's parameters state, whether it is fitted or not."""

from __future__ import annotations

import math
from typing import Any

from svmref.errors import InvalidInput
from svmref.formats.model import bias_penalty_of
from svmref.problems import Classification, Problem, Regression
from svmref.sklearn_terms import LOSSES, machine_of, parameters_of


def is_one_vs_rest(estimator: Any) -> bool:
    """Whether this is a OneVsRestClassifier, which trains a copy of `estimator` for each class."""
    return any(kind.__name__ == "OneVsRestClassifier" for kind in type(estimator).__mro__)


def is_linear(estimator: Any) -> bool:
    """Whether it has a choice of loss and no kernel, as LinearSVC and SGDClassifier have."""
    names = parameters_of(estimator)
    return {"loss", "fit_intercept"} <= names and "kernel" not in names


def is_sgd(estimator: Any) -> bool:
    """Whether it trains by stochastic gradient descent, with C = 1/(alpha·n) on n rows."""
    inner = _inner(estimator)
    return is_linear(inner) and {"alpha", "learning_rate"} <= parameters_of(inner)


def has_l1_penalty(estimator: Any) -> bool:
    """Whether it is a LinearSVC that penalises ‖w‖₁, which no problem of ours states."""
    inner = _inner(estimator)
    return getattr(inner, "penalty", None) == "l1" and not (is_sgd(inner) or _is_joint(inner))


def kind_of(estimator: Any) -> type[Problem]:
    """The class of the problem that each of the estimator's machines solves.

    Raises:
        InvalidInput: If it is not a support vector machine.
    """
    inner = _inner(estimator)
    if not is_linear(inner):
        return machine_of(inner)
    if inner.loss not in LOSSES:
        raise InvalidInput(
            f"{type(inner).__name__} with loss={inner.loss!r} is not a support vector machine"
        )
    return Classification if LOSSES[inner.loss] in Classification.losses else Regression


def objective_of(estimator: Any, allow_l1: bool = False) -> dict[str, Any]:
    """Whichever of `loss`, `bias_penalty` and `strategy` the estimator's parameters fix.

    Raises:
        InvalidInput: If its loss or its penalty is not that of a support vector machine.
    """
    if is_one_vs_rest(estimator):
        return objective_of(estimator.estimator, allow_l1) | {"strategy": "one-vs-rest"}
    kind = kind_of(estimator)
    if not is_linear(estimator):
        return {"strategy": "one-vs-one"} if hasattr(estimator, "decision_function_shape") else {}
    objective = {"loss": LOSSES[estimator.loss], "bias_penalty": _bias_penalty(estimator)}
    if _is_joint(estimator):  # LIBLINEAR then ignores the loss and the penalty.
        return objective | {"loss": "hinge", "strategy": "crammer-singer"}
    if (penalty := getattr(estimator, "penalty", "l2")) != "l2" and not (
        allow_l1 and has_l1_penalty(estimator)
    ):
        raise InvalidInput(
            f"{type(estimator).__name__} has penalty={penalty!r}, but an SVM's penalty is 'l2'"
        )
    return objective | ({"strategy": "one-vs-rest"} if kind is Classification else {})


def _inner(estimator: Any) -> Any:
    return estimator.estimator if is_one_vs_rest(estimator) else estimator


def _is_joint(estimator: Any) -> bool:
    return getattr(estimator, "multi_class", None) == "crammer_singer"


def _bias_penalty(estimator: Any) -> float:
    if not estimator.fit_intercept:
        return math.inf
    scaling = getattr(estimator, "intercept_scaling", None)
    return 0.0 if scaling is None else bias_penalty_of(scaling)
