"""SVR, NuSVR and OneClassSVM: the estimators that are one machine each."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn import svm
from sklearn.utils.validation import validate_data

from svmref.estimators.base import AS_FLOATS, Certified, takes_allow_indefinite
from svmref.kernels import Kernel
from svmref.numerics.arrays import Array, Matrix
from svmref.numerics.precision import FLOAT64
from svmref.sklearn_terms import problem_class_of
from svmref.solvers import solve


class Single(Certified):
    """An estimator whose `solution_` is one `Solution`."""

    def predict(self, X: Any) -> Array:
        """f at each row of X."""
        Z = self._new_data(X)
        return self.solution_.decision_function(Z)

    def _solve(self, X: Matrix, y: Any, kernel: Kernel, v: Any, options: dict[str, Any]) -> None:
        kind, data = problem_class_of(self), [X] if y is None else [X, y]
        settings = {name: getattr(self, name) for name in kind.scalar_names()}
        problem = kind(*data, kernel=kernel, sample_weight=v, **settings)
        self.solution_ = solution = solve(problem, **options)
        self.n_iter_ = solution.iterations
        support, coef = solution.support, FLOAT64.lift(solution.coef[solution.support])
        self._show(support, [len(support)], solution.support_vectors, coef[None], [solution.bias])


@takes_allow_indefinite
class SVR(Single, svm.SVR):  # type: ignore[misc]
    """ε-support vector regression, with the parameters of `sklearn.svm.SVR`.

    Attributes:
        certificate_: The duality gap and the KKT violation.
        solution_: The `Solution`.
    """


@takes_allow_indefinite
class NuSVR(Single, svm.NuSVR):  # type: ignore[misc]
    """ν-support vector regression, with the parameters of `sklearn.svm.NuSVR`.

    Attributes:
        certificate_: The duality gap and the KKT violation.
        solution_: The `Solution`, whose `epsilon` is the half-width of the tube that was found.
    """


@takes_allow_indefinite
class OneClassSVM(Single, svm.OneClassSVM):  # type: ignore[misc]
    """Outlier detection, with the parameters of `sklearn.svm.OneClassSVM`.

    Attributes:
        certificate_: The duality gap and the KKT violation.
        solution_: The `Solution`.
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Solve to rounding level, and certify the answer. `y` is ignored."""
        super().fit(X, None, sample_weight)
        self.offset_ = -self.intercept_
        return self

    def decision_function(self, X: Any) -> Array:
        """f at each row of X: negative for an outlier, and 0 on the boundary.

        Every free support vector lies on the boundary, where rounding would pick the sign of f.
        So a value within the certificate's error of zero is given as zero.
        """
        f = super().predict(X)
        return np.where(np.abs(f) <= self.solution_.boundary_width, 0.0, f)

    def predict(self, X: Any) -> Array:
        """−1 for an outlier, and +1 for a row inside or on the boundary."""
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def _training_data(self, X: Any, y: Any) -> tuple[Matrix, Any]:
        return validate_data(self, X, **AS_FLOATS), None
