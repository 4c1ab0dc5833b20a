"""The numbers in the solutions of exercises, where a chapter's own module does not have them."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from docs.figures import example
from svmref import RBF, Classification, OneClass, Regression, certify, geometry, solve


def line(x: Any, y: Any, C: float = math.inf, weights: Any = None) -> SimpleNamespace:
    """The linear machine on points of a line, in TeX."""
    problem = Classification(np.c_[x], y, C=C, sample_weight=weights)
    found = example.describe(problem)
    found.w = found.w.strip("()")
    return found


def with_point(x: Any, y: int, C: float = math.inf) -> SimpleNamespace:
    """The worked example with a fifth point, in TeX."""
    return example.describe(example.with_point(x, y, C))


def scaled(s: float, C: float) -> SimpleNamespace:
    """The worked example with every point multiplied by s, in TeX."""
    return example.describe(Classification(s * np.array(example.X), example.Y, C=C))


def distance(x: Any, w: Any, b: float) -> float:
    return geometry.distance([x], w, b)[0]


def gap(C: float, alpha: Any, b: float) -> Any:
    """The certificate of an answer to the worked example."""
    return certify(example.problem(C), np.multiply(alpha, example.Y), b)


def objective(C: float, w: Any, b: float) -> str:
    return example.tex(geometry.primal_objective(example.problem(C), w, b))


def on_line(x: Any, y: Any, kernel: Any) -> SimpleNamespace:
    """The hard margin under a kernel, on points of a line."""
    found = solve(Classification(np.c_[x], y, kernel=kernel, C=math.inf))
    return SimpleNamespace(alpha=np.abs(found.coef), b=found.bias)


def rbf_pair(gamma: float) -> float:
    """The multiplier of each of two points that are 1 apart."""
    return on_line([0, 1], [1, -1], RBF(gamma)).alpha[0]


def narrow_rbf(positive: int, negative: int) -> SimpleNamespace:
    """The hard margin on so many points of each class, under a kernel so narrow that K = I."""
    y = np.repeat([1, -1], [positive, negative])
    found = on_line(range(len(y)), y, RBF(100))
    return SimpleNamespace(alpha=example.tex(found.alpha), b=example.tex(found.b))


def tube(x: Any, y: Any, C: float, epsilon: float) -> SimpleNamespace:
    """Linear regression on points of a line, in TeX."""
    found = solve(Regression(np.c_[x], y, C=C, epsilon=epsilon))
    values = {"w": found.w[0], "b": found.bias, "c": found.coef, "P": found.certificate.primal}
    return SimpleNamespace(**{name: example.tex(value) for name, value in values.items()})


def one_class(x: Any, nu: float) -> SimpleNamespace:
    """The linear one-class machine on points of a line, in TeX."""
    found = solve(OneClass(np.c_[x], nu=nu))
    values = {"alpha": found.coef, "w": found.w[0], "rho": -found.bias}
    return SimpleNamespace(**{name: example.tex(value) for name, value in values.items()})


def least_eigenvalue(K: Any) -> float:
    return np.linalg.eigvalsh(K)[0]
