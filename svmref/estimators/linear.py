"""LinearSVC and LinearSVR: LIBLINEAR's objectives, in which the bias is penalised."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn import svm
from sklearn.utils.multiclass import check_classification_targets

from svmref.errors import InvalidInput
from svmref.estimators.base import checked_data, has_plain_labels
from svmref.labels import as_labels, class_factors, class_weighted, classes_of
from svmref.multiclass import OnePerClass
from svmref.numerics.arrays import Array, Matrix
from svmref.problems import Classification, Multiclass, Regression, as_weights
from svmref.sklearn_terms import LOSSES
from svmref.solution import Solution
from svmref.solvers import solve


class CertifiedLinear:
    """Put before one of scikit-learn's linear SVMs, it replaces the solver.

    So `dual`, `tol`, `max_iter` and `random_state`, which steer LIBLINEAR, have no effect.
    """

    C: float
    loss: str
    fit_intercept: bool
    intercept_scaling: float
    _validate_params: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve to rounding level, and certify the answer.

        Args:
            X: The training rows, dense or sparse.
            y: Each row's label or target.
            sample_weight: How many times each row counts.

        Raises:
            InvalidInput: For `penalty="l1"` or a negative weight.
            NotCertified: If the answer cannot be proved optimal.
        """
        for name in ("certificate_", "coef_"):  # If this fit fails, the last one is not kept.
            vars(self).pop(name, None)
        self._validate_params()
        X, y = checked_data(self, X, y)
        v = None if sample_weight is None else as_weights(sample_weight, X.shape[0])
        # LIBLINEAR's bias is the weight of a constant feature, times that feature's value.
        beta = self.intercept_scaling**-2.0 if self.fit_intercept else math.inf
        settings = {"C": self.C, "loss": LOSSES[self.loss], "bias_penalty": beta}
        self.solution_ = model = self._solve(X, y, v, settings)
        machines = model.solutions if isinstance(model, OnePerClass) else [model]
        self._show(np.array([s.w for s in machines]), np.array([float(s.bias) for s in machines]))
        self.n_iter_ = max(solution.iterations for solution in machines)
        self.certificate_ = model.certificate
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "certificate_")

    def _solve(
        self, X: Matrix, y: Array, v: Array | None, settings: dict[str, Any]
    ) -> Solution | OnePerClass:
        raise NotImplementedError

    def _show(self, normals: Array, biases: Array) -> None:
        self.coef_, self.intercept_ = normals, biases if self.fit_intercept else 0.0


class LinearSVC(CertifiedLinear, svm.LinearSVC):  # type: ignore[misc]
    """Linear classification, with the parameters and the objective of `sklearn.svm.LinearSVC`.

    Attributes:
        certificate_: The duality gap and the KKT violation, over all classes.
        solution_: The `Solution` or, with one function for each class, the `OnePerClass`.
    """

    def _solve(
        self, X: Matrix, y: Array, v: Array | None, settings: dict[str, Any]
    ) -> Solution | OnePerClass:
        if self.penalty != "l2":
            raise InvalidInput('penalty="l1" is not offered: its problem has no kernel dual')
        if not has_plain_labels(y):
            check_classification_targets(y)
        labels = as_labels(y, len(y))
        classes, factors = classes_of(labels), class_factors(self.class_weight, labels, v)
        weighted = v if self.class_weight is None else class_weighted(factors, labels, v)
        if self.multi_class == "crammer_singer":
            settings |= {"loss": "hinge", "strategy": "crammer-singer"}
            model = solve(Multiclass(X, labels, sample_weight=weighted, **settings))
            self.classes_ = model.classes.astype(y.dtype)
            return model
        self.classes_ = (classes if v is None else np.unique(labels[v > 0])).astype(y.dtype)
        if len(self.classes_) <= 2:
            # Any other class has weight zero, and may count as the negative one.
            two = labels if len(classes) == 2 else labels == self.classes_[-1]
            return solve(Classification(X, two, sample_weight=weighted, **settings))
        problem = Multiclass(X, labels, sample_weight=v, **settings, strategy="one-vs-rest")
        if self.class_weight is None:
            return solve(problem)
        # In one class against the rest, LIBLINEAR gives the class weight to that class alone.
        solutions = [
            solve(replace(machine, sample_weight=class_weighted({c: factors[c]}, labels, v)))
            for (_, machine), c in zip(problem.machines(), problem.classes.tolist(), strict=True)
        ]
        return OnePerClass(problem.strategy, problem.classes, tuple(solutions))

    def _show(self, normals: Array, biases: Array) -> None:
        if len(normals) == 2:
            normals, biases = np.diff(normals, axis=0), np.diff(biases)
        super()._show(normals, biases)


class LinearSVR(CertifiedLinear, svm.LinearSVR):  # type: ignore[misc]
    """Linear regression, with the parameters and the objective of `sklearn.svm.LinearSVR`.

    Attributes:
        certificate_: The duality gap and the KKT violation.
        solution_: The `Solution`.
    """

    def _solve(self, X: Matrix, y: Array, v: Array | None, settings: dict[str, Any]) -> Solution:
        return solve(Regression(X, y, sample_weight=v, epsilon=self.epsilon, **settings))

    def _show(self, normals: Array, biases: Array) -> None:
        super()._show(normals[0], biases)
