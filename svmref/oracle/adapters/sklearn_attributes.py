"""Read an estimator's attributes: the objective that it states and, once fitted, its model."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.data import Layout
from svmref.formats.model import Machine, TrainedModel, bias_penalty_of, pair_machines
from svmref.kernels import Kernel, Linear
from svmref.numerics.arrays import Array, Matrix, as_matrix, dense
from svmref.numerics.precision import FLOAT64
from svmref.oracle.adapters.machines import stacked_candidate
from svmref.oracle.candidate import Candidate
from svmref.problems import Classification, Multiclass, Problem, Regression
from svmref.sklearn_terms import LOSSES, parameters_of, problem_class_of
from svmref.solution import Solution

#: A linear kernel's `coef_` is dense, so it is checked only up to so many entries.
MAX_NORMAL_ENTRIES = 10_000_000
#: The attributes that hold a fitted kernel machine, and a fitted linear one.
KERNEL_ATTRIBUTES = ("intercept_", "dual_coef_", "support_")
LINEAR_ATTRIBUTES = ("intercept_", "coef_")


def is_one_vs_rest(estimator: Any) -> bool:
    """Whether this is a OneVsRestClassifier, which trains a copy of `estimator` for each class."""
    return any(kind.__name__ == "OneVsRestClassifier" for kind in type(estimator).__mro__)


def is_linear_model(estimator: Any) -> bool:
    """Whether it has a choice of loss and no kernel, as LinearSVC and SGDClassifier have."""
    names = parameters_of(estimator)
    return {"loss", "fit_intercept"} <= names and "kernel" not in names


def is_sgd(estimator: Any) -> bool:
    """Whether it trains by stochastic gradient descent, with C = 1/(alpha·n) on n rows."""
    inner = svm_of(estimator)
    return is_linear_model(inner) and {"alpha", "learning_rate"} <= parameters_of(inner)


def has_l1_penalty(estimator: Any) -> bool:
    """Whether it is a LinearSVC that penalises ‖w‖₁, which no problem of ours states."""
    inner = svm_of(estimator)
    return getattr(inner, "penalty", None) == "l1" and not (is_sgd(inner) or _is_joint(inner))


def kind_of(estimator: Any) -> type[Problem]:
    """The class of the problem that each of the estimator's machines solves.

    Raises:
        InvalidInput: If it is not a support vector machine.
    """
    inner = svm_of(estimator)
    if not is_linear_model(inner):
        return problem_class_of(inner)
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
    if not is_linear_model(estimator):
        return {"strategy": "one-vs-one"} if hasattr(estimator, "decision_function_shape") else {}
    objective = {"loss": LOSSES[estimator.loss], "bias_penalty": _bias_penalty(estimator)}
    if _is_joint(estimator):  # LIBLINEAR then ignores the loss and the penalty.
        return objective | {"loss": "hinge", "strategy": "crammer-singer"}
    penalty = getattr(estimator, "penalty", "l2")
    if penalty != "l2" and not (allow_l1 and has_l1_penalty(estimator)):
        raise InvalidInput(
            f"{type(estimator).__name__} has penalty={penalty!r}, but an SVM's penalty is 'l2'"
        )
    return objective | ({"strategy": "one-vs-rest"} if kind is Classification else {})


def kernel_model(fitted: Any, kernel: Kernel, X: Matrix, y: Any, weights: Array) -> TrainedModel:
    """The model in a fitted SVC, NuSVC, SVR, NuSVR or OneClassSVM, given its training data."""
    kind, support = kind_of(fitted), support_rows(fitted, X, weights)
    labels = np.asarray(fitted.classes_).tolist() if kind.is_classification else []
    k = max(len(labels), 2)
    coef = np.asarray(dense(fitted.dual_coef_), dtype=float)
    biases = np.ravel(np.asarray(fitted.intercept_, dtype=float)).tolist()
    if coef.size != (k - 1) * len(support) or len(biases) != k * (k - 1) // 2:
        raise InvalidInput(
            f"dual_coef_ of shape {coef.shape} and {len(biases)} intercepts do not fit "
            f"{len(support)} support vectors in scikit-learn's layout"
        )
    coef = coef.reshape(k - 1, len(support)).T
    if k == 2:  # With two classes, and only then, the second is the positive one.
        classes = tuple(labels[::-1])
        machines = [Machine(classes=classes, bias=biases[0], coef=coef[:, 0], support=support)]
    else:
        counts = np.ravel(getattr(fitted, "n_support_", ())).tolist()
        if len(counts) != k or sum(counts) != len(support):
            # Other libraries need not group their support vectors by class.
            code = np.searchsorted(labels, y[support])
            order, counts = np.argsort(code, kind="stable"), np.bincount(code, minlength=k).tolist()
            coef, support = coef[order], support[order]
        machines = list(pair_machines(labels, counts, coef, biases, support=support))
    shows_w = kernel.linear and len(support) and len(machines) * X.shape[1] <= MAX_NORMAL_ENTRIES
    if shows_w and (normals := getattr(fitted, "coef_", None)) is not None:
        normals = np.reshape(dense(normals), (len(machines), -1))
        machines = [replace(m, w=w) for m, w in zip(machines, normals, strict=True)]
    machines = [machine if k == 2 else machine.negated() for machine in machines]
    if solutions := solutions_of(fitted):
        machines = list(map(_with_all_digits, machines, solutions))
    return TrainedModel(
        source="scikit-learn",
        task=kind.task,
        kernel=kernel,
        labels=tuple(labels),
        machines=tuple(machines),
        layout=Layout(X.shape[1]),
        settings={name: getattr(fitted, name) for name in kind.scalar_names()},
    )


def linear_model(fitted: Any) -> TrainedModel:
    """The model in a fitted LinearSVC, LinearSVR or SGD estimator. Its C is left to the caller."""
    kind, settings = kind_of(fitted), objective_of(fitted, allow_l1=True)
    W = np.atleast_2d(np.asarray(dense(fitted.coef_), dtype=float))
    biases = np.broadcast_to(np.asarray(fitted.intercept_, dtype=float), len(W))
    labels = tuple(np.asarray(getattr(fitted, "classes_", ())).tolist())
    if len(labels) == 2 and settings["strategy"] == "crammer-singer":
        # Only the difference of the two opposite functions is kept.
        W, biases = W * [[-0.5], [0.5]], biases * [-0.5, 0.5]
    classes = [labels[::-1]] if len(W) == 1 else [(label,) for label in labels]
    each = zip(classes, W, biases.tolist(), strict=True)
    return TrainedModel(
        source="scikit-learn",
        task=kind.task,
        kernel=Linear(),
        labels=labels,
        machines=tuple(Machine(classes=c, w=w, bias=b) for c, w, b in each),
        layout=Layout(W.shape[1]),
        settings=settings | ({"epsilon": fitted.epsilon} if kind.is_regression else {}),
        l1=has_l1_penalty(fitted),
    )


def candidate_of(fitted: Any, problem: Problem) -> Candidate:
    """All that a fitted estimator shows of its answer to a problem. It may be only `predict`."""
    if not isinstance(problem, Multiclass):
        (inner,) = fitted.estimators_ if is_one_vs_rest(fitted) else [fitted]
        values = getattr(fitted, "decision_function", None)
        return Candidate(
            **_numbers(inner, problem), predict=fitted.predict, decision_function=values
        )
    if is_one_vs_rest(fitted):
        each = [_numbers(inner, problem) for inner in fitted.estimators_]
        if not all("support" in numbers or "w" in numbers for numbers in each):
            return Candidate(predict=fitted.predict)
        machines = tuple(
            Machine(classes=(label,), **numbers)
            for label, numbers in zip(problem.classes.tolist(), each, strict=True)
        )
    elif is_linear_model(fitted) and hasattr(fitted, "coef_"):
        machines = linear_model(fitted).machines
    elif all(hasattr(fitted, name) for name in (*KERNEL_ATTRIBUTES, "classes_")):
        data = problem.X, problem.y, problem.weights
        machines = kernel_model(fitted, problem.kernel, *data).machines
    else:
        return Candidate(predict=fitted.predict)
    return replace(stacked_candidate(machines, problem.n), predict=fitted.predict)


def support_rows(fitted: Any, X: Matrix, weights: Array) -> Array:
    """The training rows that `support_` means.

    scikit-learn drops the rows of weight zero and then numbers the rest, so its `support_` may
    have to be shifted back. The support vectors show whether it does.
    """
    support, kept = np.asarray(fitted.support_, dtype=int), np.flatnonzero(weights)
    if len(kept) == len(weights) or not len(support) or support.max() >= len(kept):
        return support
    if (vectors := stored_vectors(fitted, X)) is None:
        shifted = not solutions_of(fitted)
    else:
        error, literal = (abs(X[rows] - vectors).sum() for rows in (kept[support], support))
        shifted = error < literal or (error == literal and not solutions_of(fitted))
    return kept[support] if shifted else support


def stored_vectors(fitted: Any, X: Matrix) -> Matrix | None:
    """`support_vectors_`, if it has one like the rows of X for each entry of `support_`."""
    vectors, count = getattr(fitted, "support_vectors_", ()), len(fitted.support_)
    fits = count and np.shape(vectors) == (count, X.shape[1])
    return as_matrix(vectors, "support_vectors_") if fits else None


def solutions_of(fitted: Any) -> tuple[Solution, ...]:
    """The solution of each machine, if this is one of our own estimators."""
    own = getattr(fitted, "solution_", None)
    return (own,) if isinstance(own, Solution) else getattr(own, "solutions", ())


def svm_of(estimator: Any) -> Any:
    """The estimator that holds the SVM's parameters."""
    return estimator.estimator if is_one_vs_rest(estimator) else estimator


def _is_joint(estimator: Any) -> bool:
    return getattr(estimator, "multi_class", None) == "crammer_singer"


def _bias_penalty(estimator: Any) -> float:
    if not estimator.fit_intercept:
        return math.inf
    scaling = getattr(estimator, "intercept_scaling", None)
    return 0.0 if scaling is None else bias_penalty_of(scaling)


def _with_all_digits(machine: Machine, solution: Solution) -> Machine:
    """Our estimators' attributes are float64. Take their solution's digits, if it is the same."""
    if solution.precision == FLOAT64 or machine.support is None:
        return machine
    order, coef = np.argsort(machine.support), solution.coef[solution.support]
    rounded = np.ravel(np.asarray(machine.coef))
    same = len(rounded) == len(order) and np.array_equal(FLOAT64.lift(coef), rounded[order])
    if not same or float(solution.bias) != machine.bias:
        return machine
    return replace(machine, support=machine.support[order], coef=coef, bias=solution.bias, w=None)


def _numbers(fitted: Any, problem: Problem) -> dict[str, Any]:
    """As much of one machine as the fitted attributes show, as fields of a `Candidate`."""
    numbers: dict[str, Any] = {}
    if hasattr(fitted, "dual_coef_") and hasattr(fitted, "support_"):
        numbers["support"] = support_rows(fitted, problem.X, problem.weights)
    elif hasattr(fitted, "dual_coef_") and hasattr(fitted, "support_vectors_"):
        numbers["support_vectors"] = fitted.support_vectors_
    if numbers:
        numbers["coef"] = np.ravel(dense(fitted.dual_coef_))
    if problem.kernel.linear and hasattr(fitted, "coef_"):
        numbers["w"] = np.ravel(dense(fitted.coef_))
    if numbers and hasattr(fitted, "intercept_"):
        numbers["bias"] = np.squeeze(fitted.intercept_)[()]
    if solutions := solutions_of(fitted):
        machine = _with_all_digits(Machine(**numbers), solutions[0])
        numbers = {name: getattr(machine, name) for name in numbers}
    return numbers
