"""The styles in which people write SVMs. Each is right as it stands, and has switches for slips."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from numba import njit

from svmref import Candidate, Classification, solve
from tests.oracle.campaign import peers


def right(problem, **changes):
    """The optimum of the problem or, with changes, of another one."""
    solution = solve(replace(problem, **changes))
    return Candidate(coef=solution.coef, bias=solution.bias)


def order_statistic(problem, coef):
    """The bias as the reports advise it."""
    errors = problem.y - problem.kernel(problem.X) @ coef
    if problem.is_regression:
        return np.median([errors - problem.epsilon, errors + problem.epsilon])
    p = np.count_nonzero(problem.y > 0)
    return np.sort(errors)[p - 1 : p + 1].mean()


# SMO on the most violating pair, as in LIBSVM.


def smo(problem, K=None, start=None, **slips):
    K = problem.kernel(problem.X) if K is None else K
    c = np.zeros(problem.n) if start is None else start.copy()
    most = problem.y * problem.C * problem.weights
    bias = _smo(K, problem.y - K @ c, c, np.minimum(most, 0), np.maximum(most, 0), **SMO | slips)
    return Candidate(coef=c, bias=bias)


SMO = {
    "tol": 1e-4,
    "max_steps": 200_000,
    "clip_both": True,
    "flat": "max",  # Or "stop" at η ≤ 0, or guard against "zero" alone.
    "least_step": 0.0,
    "slots": 10**6,  # The rows in a kernel cache that never checks which row a slot holds.
    "shrink_every": 10**9,  # Variables that are shrunk never come back.
}


@njit(cache=True)
def _smo(K, r, c, lo, hi, tol, max_steps, clip_both, flat, least_step, slots, shrink_every):
    n = len(c)
    active, held = np.ones(n, np.bool_), np.full(min(slots, n), -1)
    for step in range(max_steps + 1):
        top, bottom, i, j = -np.inf, np.inf, 0, 0
        for k in range(n):
            if active[k] and c[k] < hi[k] and r[k] > top:
                top, i = r[k], k
            if active[k] and c[k] > lo[k] and r[k] < bottom:
                bottom, j = r[k], k
        eta = K[i, i] + K[j, j] - 2 * K[i, j]
        if top - bottom < tol or step == max_steps or (eta <= 0 and flat == "stop"):
            break
        eta = eta if eta < 0 and flat == "zero" else max(eta, 1e-12)
        t = min((top - bottom) / eta, c[j] - lo[j], hi[i] - c[i] if clip_both else np.inf)
        if t == (top - bottom) / eta and abs(t) < least_step:
            break
        c[i], c[j] = c[i] + t, c[j] - t
        if t < 0:
            break
        for k in (i, j):
            held[k % slots] = k if held[k % slots] < 0 else held[k % slots]
        for k in range(n):
            r[k] -= t * (K[held[i % slots], k] - K[held[j % slots], k])
        if (step + 1) % shrink_every == 0:
            active &= ~(((c >= hi) & (r > top)) | ((c <= lo) & (r < bottom)))
    return (r[i] + r[j]) / 2


# Platt's SMO: sweep over the rows that violate the KKT conditions, with a cache of errors.


def platt(problem, record=True, **slips):
    """Its steps are recorded for small problems only, and only the first few hundred."""
    y, K = problem.y.astype(float), problem.kernel(problem.X)
    steps = np.empty((400 if record and problem.n <= 60 else 0, problem.n))
    alpha, count = _platt(K, y, problem.C, steps, np.random.randint(2**31), **PLATT | slips)  # noqa: NPY002
    bias = order_statistic(problem, alpha * y)
    return Candidate(alpha=alpha, bias=bias, steps=steps[:count] if len(steps) else None)


PLATT = {
    "start": 0.0,
    "refresh": "all",  # Or only the "pair".
    "partners": "all",  # Or only the "best" by |Ei − Ej|, or one at "random".
    "sign_in_H": -1.0,
    "cross_terms": 2.0,  # Of Kij in η.
    "store_first": False,  # Whether αj is stored before a small step is abandoned.
    "least_step": 1e-12,
    "floor": 1e-12,  # Of η.
    "max_sweeps": 100_000,
}


@njit(cache=True, error_model="numpy")
def _platt(
    K, y, C, steps, seed, start, refresh, partners, sign_in_H, cross_terms, store_first,
    least_step, floor, max_sweeps,
):  # fmt: skip
    np.random.seed(seed)  # noqa: NPY002
    n, b, count, idle = len(y), 0.0, min(1, len(steps)), 0
    alpha = np.full(n, start)
    E = (K * (alpha * y)).sum(axis=1) - y
    steps[:count] = alpha
    for _ in range(max_sweeps):
        idle += 1
        for i in range(n):
            if not (
                (y[i] * E[i] < -2e-4 and alpha[i] < C) or (y[i] * E[i] > 2e-4 and alpha[i] > 0)
            ):
                continue
            first = np.random.randint(n) if partners == "random" else np.abs(E[i] - E).argmax()  # noqa: NPY002
            offset = np.random.randint(n)  # noqa: NPY002
            for attempt in range(n + 1 if partners == "all" else 1):
                j = (offset + attempt) % n if attempt else first
                a_i, a_j = alpha[i], alpha[j]
                if y[i] == y[j]:
                    L, H = max(0, a_j + a_i - C), min(C, a_j + a_i)
                else:
                    L, H = max(0, a_j - a_i), min(C, C + a_j + sign_in_H * a_i)
                eta = max(K[i, i] + K[j, j] - cross_terms * K[i, j], floor)
                new = min(max(a_j + y[j] * (E[i] - E[j]) / eta, L), H)
                if i == j or abs(E[i] - E[j]) < 2e-4:
                    continue
                small = abs(new - a_j) < least_step
                if small and not (store_first and new != a_j):
                    continue
                alpha[j] = new
                alpha[i] += 0 if small else y[i] * y[j] * (a_j - new)
                if count < len(steps):
                    steps[count], count = alpha, count + 1
                change = (alpha[i] - a_i) * y[i] * K[i] + (new - a_j) * y[j] * K[j]
                shift_i, shift_j = -E[i] - change[i], -E[j] - change[j]
                shift = (
                    shift_i
                    if 0 < alpha[i] < C
                    else shift_j
                    if 0 < new < C
                    else (shift_i + shift_j) / 2
                )
                b += shift
                if refresh == "all":
                    E += change + shift
                else:
                    for k in (i, j):
                        E[k] = (K[k] * alpha * y).sum() + b - y[k]
                idle = idle if small else 0
                break
        if idle >= (5 if partners == "random" else 1):
            break
    return alpha, count


# The dual, handed to an interior-point solver. No multiplier comes back exactly on its bound.


def interior_point(problem):
    """The coefficients αy."""
    return problem.y * peers.interior_point(problem).alpha


def qp(problem, bias=order_statistic, threshold=0.0):
    coef = interior_point(problem)
    return Candidate(coef=coef * (np.abs(coef) > threshold), bias=bias(problem, coef))


# One multiplier at a time, with no equality constraint: LIBLINEAR's dual coordinate descent.


def coordinate_descent(problem, constant=1.0, squared=False):
    """`constant` is added to the kernel, as a constant feature would be."""
    y, cost = problem.y.astype(float), problem.C * problem.weights
    Q = (problem.kernel(problem.X) + constant) * np.outer(y, y) + squared * np.diag(0.5 / cost)
    coef = y * _descend(Q, np.full(problem.n, np.inf) if squared else cost)
    return Candidate(coef=coef, bias=constant * coef.sum())


@njit(cache=True)
def _descend(Q, most):
    alpha, gradient = np.zeros(len(Q)), -np.ones(len(Q))
    for _ in range(200_000):
        worst = 0.0
        for i in range(len(Q)):
            new = min(max(alpha[i] - gradient[i] / max(Q[i, i], 1e-12), 0), most[i])
            if new != alpha[i]:
                worst = max(worst, abs(gradient[i]))
                for k in range(len(Q)):
                    gradient[k] += (new - alpha[i]) * Q[i, k]
                alpha[i] = new
        if worst < 1e-4:
            break
    return alpha


# The least-squares SVM: one linear system.


def least_squares(problem, ridge=0.5):
    """The ridge is 1/(2C) for the loss C·Σξ². Suykens's own, 1/γ, is for ½γ·Σξ²."""
    K = problem.kernel(problem.X) + ridge * np.eye(problem.n) / problem.C
    system = np.pad(K, (0, 1), constant_values=1)
    system[-1, -1] = 0
    *coef, bias = np.linalg.solve(system, np.append(problem.y, 0))
    return Candidate(coef=np.array(coef), bias=bias)


# Many classes, and models that are exported to show their labels alone.


def most_votes(f, pairs, k):
    ballots = np.where(f > 0, *np.array(pairs).T[::-1])
    return (ballots[:, :, None] == np.arange(k)).sum(axis=1)


def one_vs_one(problem, score=most_votes, order=list, read=list, show="labels", **changes):
    """`order` arranges the pairs as they are trained, and `read` as the vote takes them."""
    k, code = len(problem.classes), np.searchsorted(problem.classes, problem.y)
    pairs = order(combinations(range(k), 2))
    coef, bias = np.zeros((len(pairs), problem.n)), np.zeros(len(pairs))
    for m, (i, j) in enumerate(pairs):
        rows = (code == i) | (code == j)
        settings = {"kernel": problem.kernel, "C": problem.C} | changes
        solution = solve(Classification(problem.X[rows], code[rows] == j, **settings))
        coef[m, rows], bias[m] = solution.coef, solution.bias

    def predict(Z):
        f = problem.kernel(Z, problem.X) @ coef.T + bias
        return problem.classes[score(f, read(pairs), k).argmax(axis=1)]

    return Candidate(predict=predict, **({"coef": coef, "bias": bias} if show == "all" else {}))


def one_vs_rest(problem, score=lambda f: f):
    machines = [
        solve(Classification(problem.X, problem.y == label, kernel=problem.kernel, C=problem.C))
        for label in problem.classes
    ]

    def predict(Z):
        f = np.column_stack([machine.decision_function(Z) for machine in machines])
        return problem.classes[score(f).argmax(axis=1)]

    return Candidate(predict=predict)


def exported(problem, bias_factor=1, **changes):
    solution = solve(replace(problem, **changes))
    shift = (bias_factor - 1) * solution.bias
    return Candidate(predict=lambda Z: np.where(solution.decision_function(Z) + shift > 0, 1, -1))
