"""Weights, more than two classes, the ν-machines and one class."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from hypothesis import strategies as st

from svmref import (
    RBF,
    Classification,
    InvalidInput,
    Linear,
    NuClassification,
    NuRegression,
    OneClass,
    OneVsOne,
    Regression,
    certify,
    solve,
)
from svmref.solvers.qp import solve_dual, solve_primal
from tests.claims.harness import claim, control, pinned
from tests.claims.machines import is_optimal
from tests.claims.strategies import (
    classifications,
    labelled,
    labels,
    lists,
    penalties,
    points,
    psd_kernels,
    rbfs,
    regressions,
    separable,
)
from tests.claims.tolerances import (
    QP_GAP,
    TOL,
    close,
    f_error,
    qp_error,
    qp_residual,
    r_error,
    value_error,
    w_error,
)

LINE = np.arange(6.0)[:, None]
NU_CLASSIFIER = NuClassification(LINE, [-1, -1, -1, 1, 1, 1], nu=0.5)
NU_REGRESSION = NuRegression(LINE, [0, 3, 1, 5, 2, 4], nu=0.5)
ONE_CLASS = OneClass(LINE, kernel=RBF(1), nu=0.25)

shares = st.integers(1, 16).map(lambda k: k / 16)
spaced_points = st.lists(
    st.tuples(st.integers(-4, 4), st.integers(-4, 4)), min_size=2, max_size=8, unique=True
).map(np.array)
nu_regressions = st.builds(
    lambda p, nu: NuRegression(p.X, p.y, kernel=p.kernel, C=p.C, nu=nu), regressions(), shares
)
one_classes = st.builds(
    OneClass, labelled().map(lambda data: data[0]), kernel=psd_kernels, nu=shares
)


@st.composite
def nu_classifications(draw):
    """Classes that are apart in feature space, so that every feasible ν gives a margin."""
    apart = draw(separable() | classifications(rbfs, X=spaced_points))
    most = 2 * min(apart.class_weights) / apart.n
    return NuClassification(apart.X, apart.y, kernel=apart.kernel, nu=draw(shares) * most)


@st.composite
def weighted(draw):
    """Problems with whole-number weights, zero among them, that leave both classes."""
    problem = draw(classifications() | regressions() | nu_regressions)
    v = draw(lists(st.integers(0, 3), problem.n))
    ends = [problem.y.argmin(), problem.y.argmax()]
    v[ends] = np.maximum(v[ends], 1)
    return replace(problem, sample_weight=v)


@claim(problem=weighted())
def test_weights(problem, solver=solve):
    rows = np.repeat(range(problem.n), problem.weights.astype(int))
    copies = replace(problem, X=problem.X[rows], y=problem.y[rows], sample_weight=None)
    by_weight, by_copy = solver(problem), solve(copies)

    values = by_weight.certificate.primal, by_copy.certificate.primal
    assert close(*values, 2 * value_error(problem, by_copy))
    K = problem.kernel(problem.X)
    error = 2 * w_error(problem, by_copy) * np.sqrt(K.diagonal())
    assert close(K @ by_weight.coef, K[:, rows] @ by_copy.coef, error)
    error = qp_error(problem, by_copy) + QP_GAP
    assert close(solve_primal(problem).value, by_copy.certificate.primal, error)


@control(test_weights)
def test_weights_control():
    """Ignore the weights."""
    problem = Classification([[0], [1], [2]], [-1, 1, 1], sample_weight=[2, 0, 1])
    return pinned(problem=problem).but(
        solver=lambda problem: solve(replace(problem, sample_weight=None))
    )


@st.composite
def many_classes(draw):
    X = draw(points(n=st.integers(3, 10)))
    y = [0, 1, 2, *draw(lists(st.integers(0, 3), len(X) - 3))]
    return X, np.array(draw(st.permutations(y)))


def pair_machines(X, y, kernel, C):
    return OneVsOne.solve(X, y, kernel=kernel, C=C).solutions


@claim(data=many_classes(), kernel=psd_kernels, C=penalties)
def test_one_vs_one(data, kernel, C, train=pair_machines):
    X, y = data
    pairs, votes = combinations(np.unique(y), 2), np.zeros((len(y), 4))
    undecided = np.zeros(len(y), bool)
    for (lesser, greater), machine in zip(pairs, train(X, y, kernel, C), strict=True):
        rows = np.isin(y, (lesser, greater))
        pair = Classification(X[rows], y[rows], kernel=kernel, C=C)
        optimum = solve(pair).certificate.primal
        assert close(machine.certificate.primal, optimum, value_error(pair, machine))
        assert is_optimal(pair, machine)

        f = machine.decision_function(X)
        votes[range(len(y)), np.where(f > 0, greater, lesser)] += 1
        undecided |= np.abs(f) <= TOL

    elected = OneVsOne.solve(X, y, kernel=kernel, C=C).predict(X)
    assert np.all((elected == votes.argmax(axis=1)) | undecided)


@control(test_one_vs_one)
def test_one_vs_one_control():
    """Train each pair's machine on all the rows, with the other classes as negatives."""

    def on_all_rows(X, y, kernel, C):
        return [solve(Classification(X, y == k, kernel=kernel, C=C)) for k in (1, 2, 2)]

    case = pinned(data=(LINE, np.array([0, 0, 1, 1, 2, 2])), kernel=Linear(), C=1)
    return case.but(train=on_all_rows)


@claim(problem=nu_classifications() | nu_regressions | one_classes)
def test_nu_duality(problem, dual=solve_dual):
    P = solve_primal(problem).value
    assert close(dual(problem).value, P, 2 * qp_residual(P))

    # SMO's answer attains the same value. A ν-classifier's comes divided by ρ.
    c = solve(problem).coef.astype(float)
    if problem.is_classification:
        c *= problem.nu * problem.n / np.abs(c).sum()
    linear_term = problem.y @ c if problem.is_regression else 0
    assert close(linear_term - c @ problem.kernel(problem.X) @ c / 2, P, 2 * qp_residual(P))


@control(test_nu_duality)
def test_nu_duality_control():
    """Give each class the sum νn, in place of νn/2."""
    case = pinned(problem=NU_CLASSIFIER)
    return case.but(dual=lambda problem: solve_dual(replace(problem, nu=2 * problem.nu)))


@control(test_nu_duality)
def test_nu_duality_tube_control():
    """In regression, leave out the constraint on Σ(α + α*), as if ν were 1."""
    case = pinned(problem=NU_REGRESSION)
    return case.but(dual=lambda problem: solve_dual(replace(problem, nu=1)))


@control(test_nu_duality)
def test_nu_duality_one_class_control():
    """For one class, let the multipliers sum to 1, in place of νn."""
    case = pinned(problem=ONE_CLASS)
    return case.but(dual=lambda problem: solve_dual(replace(problem, nu=1 / problem.n)))


def between(fewer, count, more):
    """fewer ≤ count ≤ more, where the count is a rounded product."""
    return fewer - TOL <= count <= more + TOL


@claim(problem=nu_classifications())
def test_nu_property(problem, ordered=between):
    solution = solve(problem)
    margins = problem.signs * solution.decision_function(problem.X)
    errors = np.sum(margins < 1 - TOL)
    assert ordered(errors, problem.nu * problem.n, len(solution.support))

    alpha = solve_dual(problem).alpha
    error = qp_residual(problem.n)
    assert close([alpha.sum(), alpha @ problem.signs], [problem.nu * problem.n, 0], error)
    assert alpha.max() <= 1 + error


@control(test_nu_property)
def test_nu_property_control():
    """Swap the two bounds."""
    return pinned(problem=NU_CLASSIFIER).but(ordered=lambda a, b, c: between(c, b, a))


@st.composite
def contradictions(draw):
    """Distinct labelled points, of which the first m come again with the other label."""
    X = draw(spaced_points)
    y, m = draw(labels(len(X))), draw(st.integers(0, len(X)))
    return np.vstack([X, X[:m]]), np.concatenate([y, -y[:m]]), m


def has_margin(X, y, nu):
    try:
        return bool(solve(NuClassification(X, y, kernel=RBF(1), nu=nu)).coef.any())
    except InvalidInput:
        return False


@claim(data=contradictions(), nu=shares)
def test_nu_range(data, nu, usable=lambda least, nu, most: least < nu <= most):
    X, y, m = data
    n, smaller_class = len(y), min(sum(y > 0), sum(y < 0))
    assert NuClassification(X, y, nu=1 / n).max_nu == 2 * smaller_class / n
    assert has_margin(X, y, nu) == usable(2 * m / n, nu, 2 * smaller_class / n)


@control(test_nu_range)
def test_nu_range_large_control():
    """Allow any ν up to 1: one positive point among six cannot carry ν = ½."""
    case = pinned(data=(LINE, np.array([1, -1, -1, -1, -1, -1]), 0), nu=0.5)
    return case.but(usable=lambda least, nu, most: least < nu <= 1)


@control(test_nu_range)
def test_nu_range_small_control():
    """Allow any ν above 0: one contradiction among four points absorbs ν = ¼."""
    case = pinned(data=(LINE[[0, 1, 2, 0]], np.array([1, 1, -1, -1]), 1), nu=0.25)
    return case.but(usable=lambda least, nu, most: 0 < nu <= most)


@claim(problem=nu_regressions)
def test_nu_tube(problem, is_open=lambda epsilon: epsilon > TOL):
    solution = solve(problem)
    miss = np.abs(problem.y - solution.decision_function(problem.X))
    outside = np.sum(miss > solution.epsilon + r_error(problem))
    assert outside <= problem.nu * problem.n
    if is_open(solution.epsilon):
        assert problem.nu * problem.n <= len(solution.support)

    qp, total = solve_dual(problem), problem.C * problem.nu * problem.n
    assert close([qp.alpha.sum(), qp.alpha_star.sum()], total / 2, qp_residual(total))


@control(test_nu_tube)
def test_nu_tube_control():
    """Count support vectors when the tube has closed: constant targets need none."""
    case = pinned(problem=NU_REGRESSION)
    return case.but(problem=replace(NU_REGRESSION, y=np.ones(6)), is_open=lambda _: True)


def margin_of(problem, solution):
    """ρ, from an answer that is already divided by it: Σ|c| = νn/ρ."""
    return problem.nu * problem.n / float(np.abs(solution.coef).sum())


@claim(classifier=nu_classifications(), regression=nu_regressions)
def test_nu_equivalence(classifier, regression, penalty=lambda rho: 1 / rho):
    solution = solve(classifier)
    rho = margin_of(classifier, solution)
    X, y, kernel = classifier.X, classifier.y, classifier.kernel
    assert is_optimal(Classification(X, y, kernel=kernel, C=penalty(rho)), solution)

    solution = solve(regression)
    X, y, kernel, C = regression.X, regression.y, regression.kernel, regression.C
    fixed_tube = Regression(X, y, kernel=kernel, C=C, epsilon=solution.epsilon)
    found = certify(fixed_tube, solution.coef, solution.bias)
    assert found.kkt_violation <= r_error(regression)


@control(test_nu_equivalence)
def test_nu_equivalence_control():
    """Do not scale: keep the ν-problem's own upper bound of 1."""
    case = pinned(classifier=NU_CLASSIFIER, regression=NU_REGRESSION)
    return case.but(penalty=lambda rho: 1)


@claim(problem=one_classes)
def test_one_class(problem, is_outlier=lambda f, error: f < -error):
    solution = solve(problem)
    f = solution.decision_function(problem.X)
    outliers = np.sum(is_outlier(f, f_error(problem, solution)))
    assert outliers <= problem.nu * problem.n <= len(solution.support)
    error = qp_error(problem, solution) + QP_GAP
    assert close(solve_primal(problem).value, solution.certificate.dual, error)


@control(test_one_class)
def test_one_class_control():
    """Count points on the boundary as outliers: here that is all six."""
    return pinned(problem=ONE_CLASS).but(is_outlier=lambda f, error: f <= error)


def squared_distances_to_w(K, alpha):
    """‖φ(xᵢ) − w‖² for each point, where w = Σαφ(x)."""
    return K.diagonal() - 2 * K @ alpha + alpha @ K @ alpha


@claim(X=points(), kernel=rbfs)
def test_one_class_ball(X, kernel):
    problem = OneClass(X, kernel=kernel, nu=1 / len(X))
    solution = solve(problem)
    alpha = solution.coef.astype(float)
    distances = squared_distances_to_w(kernel(X), alpha)
    # No ball about any centre is smaller than the mean, so a ball that small is the least.
    error = 4 * f_error(problem, solution)
    assert close(distances.max(), alpha @ distances, error)
    assert close(distances.max(), 1 - alpha @ kernel(X) @ alpha, error)
    assert close(distances.max() - distances, 2 * solution.decision_function(X), error)


@control(test_one_class_ball)
def test_one_class_ball_control():
    """Under the linear kernel, w is the point nearest the origin and no centre at all."""
    return pinned(X=LINE + 1, kernel=RBF(1)).but(kernel=Linear())
