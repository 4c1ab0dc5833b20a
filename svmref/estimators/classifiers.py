"""SVC and NuSVC: one certified machine for each pair of classes."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn import svm
from sklearn.utils.multiclass import check_classification_targets

from svmref.errors import InvalidInput
from svmref.estimators.base import Certified, has_plain_labels, takes_allow_indefinite
from svmref.kernels import Kernel
from svmref.labels import class_factors
from svmref.multiclass import OneVsOne
from svmref.numerics.arrays import Array, Matrix
from svmref.pairs import class_sums, votes


class Classifier(Certified):
    """What SVC and NuSVC share."""

    class_weight: Any
    decision_function_shape: str
    break_ties: bool
    _penalty: str

    def decision_function(self, X: Any) -> Array:
        """With two classes f, positive for `classes_[1]`. With more, as the shape parameter says.

        "ovo" gives each pair's f, positive for its first class. "ovr" gives each class's votes,
        plus less than ⅓ of a vote that grows with its pairs' values.
        """
        Z = self._new_data(X)
        f, k = self.solution_.decision_function(Z), len(self.classes_)
        if k == 2:
            return f[:, 0]
        if self.decision_function_shape == "ovo":
            return -f
        confidence = class_sums(-f, f, k)
        return votes(f > 0, k) + confidence / (3 * (np.abs(confidence) + 1))

    def predict(self, X: Any) -> Array:
        """The class with the most votes. A tie goes to the first, unless `break_ties` is set."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InvalidInput("break_ties must be False when decision_function_shape is 'ovo'")
        if self.break_ties and len(getattr(self, "classes_", ())) > 2:
            return self.classes_[self.decision_function(X).argmax(axis=1)]
        Z = self._new_data(X)
        return self.solution_.predict(Z).astype(self.classes_.dtype)

    def _solve(self, X: Matrix, y: Any, kernel: Kernel, v: Any, options: dict[str, Any]) -> None:
        if getattr(self, "probability", False) not in (False, "deprecated"):
            raise InvalidInput(
                "probability=True is not offered; use "
                f"CalibratedClassifierCV({type(self).__name__}(), ensemble=False)"
            )
        if not has_plain_labels(y):
            check_classification_targets(y)
        options |= {self._penalty: getattr(self, self._penalty), "class_weight": self.class_weight}
        self.solution_ = model = OneVsOne.solve(X, y, kernel=kernel, sample_weight=v, **options)
        self.classes_ = model.classes.astype(y.dtype)
        factors = class_factors(self.class_weight, y, v)
        self.class_weight_ = np.array([factors[label] for label in model.classes.tolist()])
        self.n_iter_ = np.array([solution.iterations for solution in model.solutions])
        layout, bias = model.layout, [self._sign * float(s.bias) for s in model.solutions]
        coef = np.ascontiguousarray(self._sign * layout.coef.T) + 0.0
        self._show(layout.support, layout.counts, layout.vectors, coef, bias)

    def _normals(self) -> Array:
        return self._sign * np.array([solution.w for solution in self.solution_.solutions])

    @property
    def _sign(self) -> int:
        """With more than two classes, scikit-learn makes each pair's first class the positive."""
        return 1 if len(self.classes_) == 2 else -1


@takes_allow_indefinite
class SVC(Classifier, svm.SVC):  # type: ignore[misc]
    """C-support vector classification, with the parameters of `sklearn.svm.SVC`.

    Attributes:
        certificate_: The duality gap and the KKT violation, over all pairs of classes.
        solution_: The `OneVsOne` model, with each pair's `Solution`.
    """

    _penalty = "C"


@takes_allow_indefinite
class NuSVC(Classifier, svm.NuSVC):  # type: ignore[misc]
    """ν-support vector classification, with the parameters of `sklearn.svm.NuSVC`.

    Attributes:
        certificate_: The duality gap and the KKT violation, over all pairs of classes.
        solution_: The `OneVsOne` model, with each pair's `Solution`.
    """

    _penalty = "nu"
