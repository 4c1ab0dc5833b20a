"""The true optimum of a small problem, in 200-digit `decimal` arithmetic that svmref never uses.

It reads only the problem's arguments. The answer under test is merely the point from which an
active-set method starts, and that method stops only where the KKT conditions hold to 70 digits.
"""

import math
from dataclasses import dataclass
from decimal import Decimal, localcontext

import numpy as np

from svmref import RBF, Linear, Polynomial

DIGITS = 200
TINY = Decimal("1e-70")
RIDGE = Decimal("1e-100")
INFINITY = Decimal("Infinity")
decimals = np.frompyfunc(Decimal, 1, 1)


@dataclass(frozen=True)
class Truth:
    """The optimal value, and f at the rows for the middle of the optimal biases."""

    objective: float
    decision: np.ndarray
    bias_halfwidth: float

    @classmethod
    def of(cls, case):
        """The truth that is recorded with a case."""
        return cls(case["objective"], np.array(case["decision"]), case["bias_halfwidth"])

    def errors(self, decision, objective):
        """How far off an answer's f is, for the kindest optimal bias, and how far its value."""
        off = decision - self.decision
        shift = np.clip((off.max() + off.min()) / 2, -self.bias_halfwidth, self.bias_halfwidth)
        return (
            np.abs(off - shift).max() / max(1, np.abs(self.decision).max()),
            abs(objective - self.objective) / (self.objective if self.objective > 1e-20 else 1),
        )

    def accepts(self, decision, objective):
        return all(error <= 1e-6 for error in self.errors(decision, objective))


def is_right(truth, problem, solution):
    """Whether a solution's f, and both bounds in its certificate, are right to 1e-6."""
    f, certificate = solution.decision_function(problem.X), solution.certificate
    return truth.accepts(f, certificate.primal) and truth.accepts(f, certificate.dual)


def gram(problem):
    X, kernel = decimals(problem.X), problem.kernel
    if isinstance(kernel, Linear):
        return X @ X.T
    if isinstance(kernel, Polynomial):
        return (Decimal(kernel.gamma) * (X @ X.T) + Decimal(kernel.coef0)) ** kernel.degree
    assert isinstance(kernel, RBF)
    K = np.empty((len(X), len(X)), object)
    with localcontext(prec=80):  # `exp` is slow, and 80 digits are still five times float64's.
        for i, x in enumerate(X):
            exponents = -Decimal(kernel.gamma) * ((X[: i + 1] - x) ** 2).sum(axis=1)
            K[i, : i + 1] = K[: i + 1, i] = [max(e, Decimal(-999)).exp() for e in exponents]
    return K


def truth(problem, start):
    """The optimum of a classification or a regression, searched for from these coefficients."""
    with localcontext(prec=DIGITS):
        K, n, beta = gram(problem), problem.n, Decimal(problem.bias_penalty)
        cost = np.array([Decimal(problem.C) * v if v else v for v in decimals(problem.weights)])
        zero, c = decimals(np.zeros(n)), np.array([_decimal(x) for x in start])
        most, D = cost, zero
        if problem.loss not in ("hinge", "epsilon"):
            most = np.array([INFINITY if x else x for x in cost])
            D = np.array([1 / (2 * x) if x else x for x in cost])
        if problem.task == "regression":
            y, epsilon = decimals(problem.y), Decimal(problem.epsilon)
            p, c, H = np.r_[y - epsilon, y + epsilon], np.r_[c, c], np.tile(K, (2, 2))
            lo, hi, D = np.r_[zero, -most], np.r_[most, zero], np.r_[D, D]
        else:
            p = y = decimals(np.where(problem.y == problem.y.max(), 1.0, -1.0))
            H, other = K, most if problem.loss == "least-squares" else zero
            lo, hi = np.where(p > 0, -other, -most), np.where(p > 0, most, other)
        if beta:
            H, D = np.pad(H, (0, 1), constant_values=zero[0]), np.append(D, 1 / beta)
            p, c = np.append(p, zero[0]), np.append(c, -c[:n].sum())
            lo, hi = np.append(lo, -INFINITY), np.append(hi, INFINITY)
        c, r, least, greatest = _maximise(H + np.diag(D), p, lo, hi, _feasible(c, lo, hi))
        b, value = (least + greatest) / 2, c @ (p + r) / 2
        f = (H @ c)[:n] + b
        if math.inf > problem.C:
            # The primal, as the docs state it, vouches for the dual that was set up above.
            penalty = beta * b * b / 2 if beta < INFINITY else 0
            primal = c @ H @ c / 2 + penalty + cost @ _losses(problem, y, f)
            assert abs(primal - value) <= Decimal("1e-30") * (1 + abs(value))
        return Truth(float(value), f.astype(float), max(float(greatest - least) / 2, 0))


def _losses(problem, y, f):
    xi = abs(y - f) - Decimal(problem.epsilon) if problem.task == "regression" else 1 - y * f
    xi = xi if problem.loss == "least-squares" else np.maximum(xi, 0)
    return xi if problem.loss in ("hinge", "epsilon") else xi * xi


def hulls_meet(problem, witness):
    """Whether the witness weights each class convexly, to means within 1e-12 of their spread."""
    sides = [problem.y == label for label in np.unique(problem.y)]
    if witness.min() < 0 or witness[problem.weights == 0].any():
        return False
    if not all(math.isclose(witness[side].sum(), 1) for side in sides):
        return False
    with localcontext(prec=DIGITS):
        K, weights = gram(problem), decimals(witness)
        first, second = (weights * side / weights[side].sum() for side in sides)
        spread = (K.diagonal() + K[0, 0] - 2 * K[0]).max()
        return (first - second) @ K @ (first - second) <= Decimal("1e-24") * spread + TINY


def _decimal(x):
    top, bottom = x.as_integer_ratio()
    return Decimal(int(top)) / int(bottom)


def _feasible(c, lo, hi):
    """c in its box with Σc = 0. What is within float64's rounding of a bound starts on it."""
    c = np.minimum(np.maximum(c, lo), hi)
    for bound in lo, hi:
        c = np.where(abs(c - bound) <= abs(c) / 10**14, bound, c)
    for j in np.argsort((c == lo) | (c == hi), kind="stable"):
        c[j] = min(max(c[j] - c.sum(), lo[j]), hi[j])
    return c


def _maximise(K, p, lo, hi, c):
    """The maximiser of p·c − ½ cᵀKc in the box with Σc = 0, its gradient, and its biases."""
    free = set(np.flatnonzero((lo < c) & (c < hi)).tolist())
    r = p - K @ c
    for _ in range(20 * len(c) + 100):
        rising, falling = np.flatnonzero(hi - c > TINY), np.flatnonzero(c - lo > TINY)
        i, j = rising[r[rising].argmax()], falling[r[falling].argmin()]
        if r[i] - r[j] <= TINY:
            return c, r, r[i], r[j]
        F = sorted(free)
        if not F:
            free = {i, j}
        elif r[F].max() - r[F].min() <= TINY / 4:
            free.add(i if r[i] - r[F[0]] > r[F[0]] - r[j] else j)
        F = sorted(free)
        d = _newton(K[np.ix_(F, F)], r[F])
        reach = [
            ((hi[k] if dk > 0 else lo[k]) - c[k]) / dk if dk else 2
            for k, dk in zip(F, d, strict=True)
        ]
        t = min(*reach, 1)
        c[F] += t * d
        r -= K[:, F] @ (t * d)
        if t < 1:
            free.remove(F[reach.index(t)])
    raise AssertionError("the referee found no optimum")


def _newton(K, r):
    """The d with Σd = 0 that maximises r·d − ½ dᵀKd, by Gaussian elimination."""
    H = K[1:, 1:] - K[1:, :1] - K[:1, 1:] + K[0, 0] + RIDGE * np.eye(len(K) - 1, dtype=object)
    A = np.column_stack([H, r[1:] - r[0]])
    for k in range(len(A)):
        A[k, k:] /= A[k, k]
        A[k + 1 :, k:] -= np.outer(A[k + 1 :, k], A[k, k:])
    d = A[:, -1]
    for k in reversed(range(len(A))):
        d[:k] -= A[:k, k] * d[k]
    return np.r_[[-d.sum()], d]
