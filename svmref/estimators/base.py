"""What the kernel estimators share: scikit-learn's input checks, kernels and fitted attributes."""

from __future__ import annotations

from copy import deepcopy
from inspect import Parameter, signature
from typing import Any, Self, TypeVar

import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted, validate_data

from svmref.kernels import Kernel
from svmref.numerics.arrays import Array, Matrix, frozen, is_sparse
from svmref.problems import as_weights
from svmref.sklearn_terms import (
    function_values,
    gamma_of,
    has_function_kernel,
    kernel_of,
)

AS_FLOATS = {"accept_sparse": "csr", "dtype": np.float64}


Estimator = TypeVar("Estimator", bound=Any)


def takes_allow_indefinite(cls: Estimator) -> Estimator:
    """Add the parameter `allow_indefinite` to those of the installed scikit-learn's constructor."""
    inherited = cls.__init__

    def __init__(self: Any, *args: Any, allow_indefinite: bool = False, **kwargs: Any) -> None:
        inherited(self, *args, **kwargs)
        self.allow_indefinite = allow_indefinite

    known = signature(inherited)
    added = Parameter("allow_indefinite", Parameter.KEYWORD_ONLY, default=False)
    vars(__init__)["__signature__"] = known.replace(parameters=[*known.parameters.values(), added])
    cls.__init__ = __init__
    cls._parameter_constraints = cls._parameter_constraints | {"allow_indefinite": ["boolean"]}
    return cls


class Certified:
    """Put before one of scikit-learn's SVMs, it keeps the parameters and replaces the solver.

    Args:
        allow_indefinite: Accept a kernel that is not PSD, as the sigmoid seldom is. The fit is
            then a KKT point that need not be optimal, and its certificate has an infinite gap.
    """

    kernel: Any
    gamma: Any
    cache_size: float
    max_iter: int
    allow_indefinite: bool
    solution_: Any
    _validate_params: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve to rounding level, and certify the answer.

        Args:
            X: The training rows, dense or sparse; or the Gram matrix, if precomputed.
            y: Each row's label or target.
            sample_weight: How many times each row counts.

        Raises:
            InvalidInput: For an indefinite kernel, a negative weight, or a ν with no margin.
            Infeasible: For `C=inf` on classes that cannot be separated.
            NotCertified: If the answer cannot be proved optimal, as when `max_iter` is reached.
        """
        vars(self).pop("certificate_", None)  # If this fit fails, the last one is not kept.
        self._validate_params()
        by_function = has_function_kernel(self)
        data, y = self._training_data(function_values(self, X, X) if by_function else X, y)
        v = None if sample_weight is None else as_weights(sample_weight, data.shape[0])
        gamma = gamma_of(self, data, v)
        kernel = kernel_of(self, gamma)
        steps = None if self.max_iter == -1 else self.max_iter
        options = {"cache_size": self.cache_size, "allow_indefinite": self.allow_indefinite}
        self._solve(data, y, kernel, v, options | {"max_iter": steps})
        self._gamma, self._rows = gamma, deepcopy(X) if by_function else None
        if by_function:  # What was checked was the Gram matrix, whose columns are not features.
            vars(self).pop("n_features_in_")
        self.certificate_ = self.solution_.certificate
        self.shape_fit_, self.fit_status_ = getattr(X, "shape", data.shape), 0
        return self

    @property
    def coef_(self) -> Matrix:
        """Each machine's w, as a row. Only the linear kernel has one."""
        check_is_fitted(self)
        if not self.solution_.kernel.linear:
            raise AttributeError("coef_ is only available when using a linear kernel")
        normals = self._normals()
        return _as_sparse(normals) if is_sparse(self.dual_coef_) else frozen(normals)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "certificate_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = True
        return tags

    def _solve(self, X: Matrix, y: Any, kernel: Kernel, v: Any, options: dict[str, Any]) -> None:
        """Set `solution_`, and the attributes that follow from it."""
        raise NotImplementedError

    def _normals(self) -> Array:
        return self.solution_.w[None]

    def _training_data(self, X: Any, y: Any) -> tuple[Matrix, Any]:
        return checked_data(self, X, y)

    def _new_data(self, X: Any) -> Matrix:
        check_is_fitted(self)
        if self._rows is not None:
            return function_values(self, X, self._rows)
        return validate_data(self, X, reset=False, skip_check_array=_is_clean(X), **AS_FLOATS)

    def _show(self, support: Array, counts: Any, vectors: Matrix, coef: Array, bias: Any) -> None:
        """Set scikit-learn's attributes. As there, they are sparse if the training rows were."""
        self.support_, self._n_support = support.astype(np.int32), np.array(counts, np.int32)
        self.intercept_ = np.array(bias, dtype=np.float64)
        if is_sparse(vectors):
            self.support_vectors_, self.dual_coef_ = _as_sparse(vectors), _as_sparse(coef)
        else:
            self.support_vectors_ = vectors.copy() if vectors.shape[1] else np.empty((0, 0))
            self.dual_coef_ = coef


def checked_data(estimator: Any, X: Any, y: Any) -> tuple[Matrix, Any]:
    """X and y after scikit-learn's checks, which also record the features on the estimator."""
    numbers = type(y) is np.ndarray and y.ndim == 1 and _is_clean(y[None])
    clean = _is_clean(X) and (numbers or has_plain_labels(y)) and len(y) == len(X)
    return validate_data(estimator, X, y, skip_check_array=clean, **AS_FLOATS)


def has_plain_labels(y: Any) -> bool:
    """Whether y is an array of whole numbers or text, which scikit-learn would accept as it is."""
    if type(y) is not np.ndarray or y.ndim != 1:
        return False
    whole = y.dtype.kind == "f" and bool(((y == np.trunc(y)) & (np.abs(y) < 2**53)).all())
    return whole or y.dtype.kind in "biuU"


def _is_clean(X: Any) -> bool:
    """Whether X would pass scikit-learn's checks unchanged. They cost as much as a small solve."""
    plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype == np.float64
    return plain and X.size > 0 and bool(np.isfinite(X).all())


def _as_sparse(M: Matrix) -> Matrix:
    arrays = get_config().get("sparse_interface") == "sparray"
    return (csr_array if arrays else csr_matrix)(M, copy=True)
