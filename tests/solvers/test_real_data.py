"""Known optima on public data, and both solvers side by side on it."""

import pytest
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import scale

from svmref import RBF, Classification, Linear, Polynomial, Regression, solve
from svmref.formats import read_data


def load(shared, name):
    data = read_data(shared / "data" / name)
    return data.X, data.y


def test_heart_scale_has_its_known_optimum(shared):
    solution = solve(Classification(*load(shared, "heart_scale"), kernel=RBF(1 / 13)))
    assert solution.certificate.primal == pytest.approx(100.877291556940, abs=1e-11)
    assert solution.bias == pytest.approx(-0.424507713074, abs=1e-12)
    assert (len(solution.support), sum(abs(solution.coef) == 1)) == (132, 107)


@pytest.mark.parametrize("name", ["diabetes", "sonar.csv", "spam.csv.gz"])
@pytest.mark.parametrize("kind", [Linear, Polynomial, RBF])
def test_smo_reaches_rounding_level_and_the_qp_agrees(name, kind, request):
    if name == "diabetes":
        machine, (X, y) = Regression, load_diabetes(return_X_y=True)
    else:
        machine, (X, y) = Classification, load(request.getfixturevalue("shared"), name)
    kernel = Linear() if kind is Linear else kind(gamma=1 / X.shape[1])
    problem = machine(scale(X), y, kernel=kernel)
    certificate = solve(problem).certificate
    assert certificate.relative_gap <= 1e-11
    if problem.n <= 1000:
        assert solve(problem, "qp").certificate.primal == pytest.approx(certificate.dual, rel=1e-7)


@pytest.mark.parametrize(
    ("name", "kernel", "C"),
    [
        ("spam.csv.gz", Linear(), 1),
        ("spam.csv.gz", Linear(), 32),
        *(("svmguide1", RBF(2.0**g), 2.0**c) for g in (-15, 3) for c in (-5, 15)),
    ],
    ids=str,
)
def test_unscaled_data_is_certified(shared, name, kernel, C):
    certificate = solve(Classification(*load(shared, name), kernel=kernel, C=C)).certificate
    assert certificate.kkt_violation + certificate.rounding <= 1e-6
    assert certificate.relative_gap <= 1e-6
