"""What slack measures, and what its penalty C does."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from numpy.linalg import norm

from docs.figures import example
from docs.figures.soft_margin import fickle
from svmref import solve
from svmref.geometry import hull_points, margins, primal_objective, slack
from svmref.solvers.qp import solve_primal
from tests.claims.harness import claim, control, pinned
from tests.claims.strategies import classifications, linear, penalties, planes, separable, shares
from tests.claims.tolerances import close, f_error, qp_error, rounding, value_error, w_error


@claim(problem=classifications(linear))
def test_slack_cases(problem, slack=slack):
    best, qp = solve(problem), solve_primal(problem)
    error = qp_error(problem, best) / problem.C
    assert close(qp.xi, slack(problem, qp.w, qp.b), error)

    xi, error = slack(problem, best.w, best.bias), f_error(problem, best)
    wrong = best.predict(problem.X) != problem.y
    assert not wrong[xi < 1 - error].any()
    assert wrong[xi > 1 + error].all()
    assert wrong.sum() <= xi.sum() + problem.n * error


@control(test_slack_cases)
def test_slack_cases_control():
    """Flip the sign: max(0, yf − 1)."""
    case = pinned(problem=example.problem(0.5))
    return case.but(slack=lambda *plane: np.maximum(0, margins(*plane) - 1))


@claim(case=planes(classifications(linear)), t=shares)
def test_hinge(case, t, risk=primal_objective):
    problem, w, b = case
    best = solve(problem)
    least = risk(problem, best.w, best.bias)
    nearby = (1 - t) * best.w + t * w, (1 - t) * best.bias + t * b
    assert least <= risk(problem, *nearby) + value_error(problem, best)
    assert close(least, solve_primal(problem).value, qp_error(problem, best))


@control(test_hinge)
def test_hinge_control():
    """The squared hinge is another machine: it prefers another bias."""

    def squared(problem, w, b):
        return w @ w / 2 + problem.C * sum(slack(problem, w, b) ** 2)

    case = pinned(case=(example.problem(0.5), np.full(2, 0.5), -1.75), t=1)
    return case.but(risk=squared)


@claim(problem=separable(), times=st.just(1) | st.floats(1, 100))
def test_large_c(problem, times):
    hard = solve(problem)
    penalised = replace(problem, C=times * abs(hard.coef).max())
    soft = solve(penalised)
    error = w_error(penalised, soft) + w_error(problem, hard)
    assert norm(soft.w - hard.w) <= error
    assert abs(soft.bias - hard.bias) <= error * norm(problem.X, axis=1).max()
    error = qp_error(penalised, soft) + value_error(problem, hard)
    assert close(solve_primal(penalised).value, hard.certificate.primal, error)


@control(test_large_c)
def test_large_c_control():
    """C just below the largest α."""
    return pinned(problem=example.problem(), times=1).but(times=0.99)


@claim(cheap=classifications(linear), times=st.floats(1.1, 100))
def test_c_tradeoff(cheap, times, loss=np.sum):
    dear = replace(cheap, C=times * cheap.C)
    one, two = solve(cheap), solve(dear)
    assert norm(two.w) >= norm(one.w) - w_error(cheap, one) - w_error(dear, two)
    error = (value_error(cheap, one) + value_error(dear, two)) / (dear.C - cheap.C)
    before, after = slack(cheap, one.w, one.bias), slack(dear, two.w, two.bias)
    assert loss(after) <= loss(before) + error

    # The proof's step: the dearer solution is no bargain at the cheaper C.
    own = primal_objective(cheap, one.w, one.bias)
    assert close(own, one.certificate.dual, value_error(cheap, one))
    assert own <= primal_objective(cheap, two.w, two.bias) + value_error(cheap, one)


@control(test_c_tradeoff)
def test_c_tradeoff_control():
    """Count the training errors in place of the total slack."""
    return pinned(cheap=fickle(0.1), times=100).but(loss=lambda xi: sum(xi >= 1))


@claim(problem=classifications(linear), s=st.floats(0.1, 10))
def test_c_scale(problem, s, penalty=lambda C, s: C / s**2):
    scaled = replace(problem, X=s * problem.X, C=penalty(problem.C, s))
    before, after = solve(problem), solve(scaled)
    error = w_error(problem, before) + s * w_error(scaled, after)
    assert norm(s * after.w - before.w) <= error
    P = primal_objective(scaled, before.w / s, before.bias)
    error = value_error(problem, before) / s**2 + value_error(scaled, after)
    assert close(P, after.certificate.dual, error)


@control(test_c_scale)
def test_c_scale_control():
    """Halve the data and keep C."""
    return pinned(problem=example.problem(1), s=0.5).but(penalty=lambda C, s: C)


@claim(clean=separable(), t=st.floats(0.01, 1), C=penalties)
def test_outlier(clean, t, C, bound=lambda C: C):
    x_plus, x_minus = hull_points(clean, abs(solve(clean).coef))
    outlier = x_minus + t * (x_plus - x_minus)
    X, y = np.vstack([clean.X, outlier]), np.append(clean.y, 1)
    spoilt = replace(clean, X=X, y=y)
    hard = solve(spoilt)
    width = t * norm(x_plus - x_minus)
    error = 4 * width * f_error(spoilt, hard) + rounding(X)
    assert close(2 / norm(hard.w), width, error)

    penalised = replace(spoilt, C=bound(C))
    soft, old = solve(penalised), solve(replace(clean, C=C))
    assert soft.coef[-1] <= C
    xi = slack(spoilt, old.w, old.bias)[-1]
    assert close(xi, max(0, 1 - old.w @ outlier - old.bias), rounding(1, old.w * outlier, old.bias))
    most = old.certificate.primal + C * xi
    assert soft.w @ soft.w / 2 <= most + value_error(penalised, soft)


@control(test_outlier)
def test_outlier_control():
    """C = ∞ puts no bound on the outlier's multiplier."""
    return pinned(clean=example.problem(), t=0.1, C=1).but(bound=lambda C: np.inf)
