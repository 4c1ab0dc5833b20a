"""More than two classes, and probabilities from decision values."""

import math

import numpy as np
from hypothesis import strategies as st

from docs.figures import example
from svmref import Classification, Multiclass, solve
from svmref.joint import row_losses
from svmref.learning import class_hinges, multiclass_hinge
from svmref.probability import fit_platt, fit_sigmoid
from tests.claims.harness import claim, control, pinned
from tests.claims.strategies import (
    amounts,
    classifications,
    labels,
    linear,
    lists,
    penalties,
    points,
    vectors,
)
from tests.claims.tolerances import QP_GAP, TOL, close, rounding


def on_a_line(steps):
    """Points from left to right, `steps` apart, in three classes of equal size."""
    return np.cumsum(steps)[:, None], np.arange(len(steps)) * 3 // len(steps)


@claim(steps=st.sampled_from([3, 6, 9]).flatmap(lambda n: lists(amounts, n)), C=penalties)
def test_ovr_masking(steps, C, place=on_a_line):
    X, y = place(steps + 0.1)
    f = solve(Multiclass(X, y, C=C, strategy="one-vs-rest")).decision_function(X)
    assert close(f[:, 1], -1, TOL)
    ends = np.flatnonzero(y == 1)[[0, -1]]
    assert all(np.maximum(f[ends, 0], f[ends, 2]) >= -1 - TOL)
    assert all(solve(Multiclass(X, y, C=1000)).predict(X) == y)


@control(test_ovr_masking)
def test_ovr_masking_control():
    """Put the classes at the corners of a triangle."""
    case = pinned(steps=np.array([-2.1, 0, 1.8, 0, 1.8, 0]), C=1)
    return case.but(place=lambda steps: (np.array([[0, 0], [2, 3], [4, 0]]), np.arange(3)))


@claim(problem=classifications(linear, X=points()))
def test_crammer_singer(problem, factor=2):
    X, y, C = problem.X, problem.signs, problem.C
    joint = Multiclass(X, y, C=C, strategy="crammer-singer", bias_penalty=math.inf)
    W = np.array([solution.w for solution in solve(joint).solutions])
    binary = solve(Classification(X, y, C=factor * C, bias_penalty=math.inf))
    P = np.sum(W**2) / 2 + C * row_losses(joint, W @ X.T).sum()
    error = QP_GAP * (1 + P)
    assert close(2 * P, binary.certificate.primal, 2 * error)
    # By strong convexity, ½‖W − W*‖² is at most the gap.
    assert close(W, [-binary.w / 2, binary.w / 2], math.sqrt(2 * error))


@control(test_crammer_singer)
def test_crammer_singer_control():
    """Compare with the SVM at the same C."""
    return pinned(problem=example.problem(0.1)).but(factor=1)


@st.composite
def scored(draw):
    """W, X and y. Whole X, and W in steps of 0.3, keep 1 + fⱼ − f_y at least 0.1 from zero."""
    X, M = draw(points()).round(), draw(st.integers(2, 5))
    W = 0.3 * draw(points(X.shape[1], M)).round()
    return W, X, draw(lists(st.integers(0, M - 1), len(X)))


@claim(case=scored(), lam=amounts)
def test_weston_watkins(case, lam, objective=multiclass_hinge):
    W, X, y = case
    xi, M = class_hinges(X @ W, y), W.shape[1]
    largest, total, error = xi.max(axis=1), xi.sum(axis=1), 1e-9
    assert all(((X @ W).argmax(axis=1) != y) <= largest + error)
    assert all((largest <= total) & (total <= (M - 1) * largest + error))

    value, gradient = objective(W, X, y, lam)
    assert close(value, total.mean() + lam / 2 * np.sum(W**2), error)
    assert objective(0 * W, X, y, lam)[0] == M - 1
    # Between kinks it is quadratic, so central differences are exact.
    for E in np.eye(W.size).reshape(-1, *W.shape):
        up, down = (objective(W + t * E, X, y, lam)[0] for t in (0.01, -0.01))
        assert close(np.sum(gradient * E), (up - down) / 0.02, error)


@control(test_weston_watkins)
def test_weston_watkins_control():
    """Count the true class once in the gradient."""

    def once(W, X, y, lam):
        slopes = 1.0 * (class_hinges(X @ W, y) > 0)
        slopes[np.arange(len(y)), y] = -slopes.max(axis=1)
        return multiclass_hinge(W, X, y, lam)[0], lam * W + X.T @ slopes / len(y)

    case = np.array([[0, 0.3, 0.6]]), np.array([[1]]), np.array([0])
    return pinned(case=case, lam=1).but(objective=once)


@claim(case=st.integers(2, 12).flatmap(lambda n: st.tuples(vectors(n), labels(n))))
def test_platt_fit(case, fit=fit_platt):
    f, y = case
    n_plus, n_minus = sum(y > 0), sum(y < 0)
    t = np.where(y > 0, (n_plus + 1) / (n_plus + 2), 1 / (n_minus + 2))
    sigmoid = fit(f, y)
    pi = 1 / (1 + np.exp(sigmoid.A * f + sigmoid.B))
    error = rounding(sigmoid.A * f, sigmoid.B, len(f))
    assert close(sigmoid(f), pi, error)
    assert close(np.sum(pi - t), 0, error)
    assert close(f @ (pi - t), 0, 4 * error)


@control(test_platt_fit)
def test_platt_fit_control():
    """Fit to targets of 0 and 1, on scores that separate the classes."""
    case = pinned(case=(np.array([-2.0, -1, 1, 2]), np.array([-1, -1, 1, 1])))
    return case.but(fit=lambda f, y: fit_sigmoid(f, 1.0 * (y > 0)))
