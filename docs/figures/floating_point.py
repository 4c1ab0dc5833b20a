"""What rounding does to an ordinary solver. scikit-learn's wrapper of LIBSVM plays that part."""

import warnings
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from docs.figures import canvas, example, table
from docs.figures.datasets import clouds
from svmref import (
    RBF,
    Classification,
    Linear,
    Polynomial,
    Regression,
    certify,
    plot,
    solve,
)
from svmref.certificate import Certificate
from svmref.kernels import squared_distances
from svmref.numerics.precision import FLOAT64
from svmref.solvers.trace import trace

MAX_ITER = 200_000
CLOUDS = Classification(*clouds(0, 30, 2, apart=1.5))
X = CLOUDS.X
HARD = {
    "none": CLOUDS,
    "offset $10^6$": replace(CLOUDS, X=X + 1e6),
    "RBF, offset $10^9$": replace(CLOUDS, X=X + 1e9, kernel=RBF(1)),
    "scales 1 and $10^6$": replace(CLOUDS, X=X * [1, 1e6]),
    "$C = 10^{10}$": replace(CLOUDS, C=1e10),
    r"RBF, $\gamma = 10^{-8}$ and $C = 10^8$": replace(CLOUDS, kernel=RBF(1e-8), C=1e8),
    "cubic, features near 100": replace(CLOUDS, X=100 + 10 * X, kernel=Polynomial(3)),
}

solved = cache(solve)


def peer(problem: Classification, tol: float = 1e-9) -> tuple[float, bool]:
    """How far scikit-learn's f is from an optimal one, and whether it claims to have converged."""
    kernel = problem.kernel
    name = {Linear: "linear", RBF: "rbf", Polynomial: "poly"}[type(kernel)]
    model = SVC(C=problem.C, kernel=name, tol=tol, max_iter=MAX_ITER, **vars(kernel))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        f = model.fit(problem.X, problem.y).decision_function(problem.X)
    best = solved(problem)
    miss = f - best.decision_function(problem.X)
    play = float(best.bias_interval[1] - best.bias)
    shift = np.clip((miss.max() + miss.min()) / 2, -play, play)
    return np.abs(miss - shift).max(), model.fit_status_ == 0


def floor(problem: Classification) -> float:
    """ε·max|K||c| at the optimum."""
    size = np.abs(FLOAT64.lift(solved(problem).coef))
    return FLOAT64.eps * (np.abs(problem.kernel(problem.X)) @ size).max()


def power(x: float) -> str:
    """The nearest power of ten."""
    exponent = round(np.log10(x))
    return f"$10^{{{exponent}}}$" if exponent else "1"


def reported(error: float, converged: bool) -> str:
    return power(error) + ("" if converged else " †")


def contest() -> str:
    rows = []
    for name, problem in HARD.items():
        outcome = reported(*peer(problem))
        rows.append([name, outcome, power(floor(problem)), solved(problem).precision.bits])
    return table(["difficulty", "LIBSVM's error", "floor", "bits"], rows)


def unit_distance(offset: float, expanded: bool) -> float:
    """The squared distance from x = offset to z = offset + 1."""
    x, z = np.array([[offset]]), np.array([[offset + 1]])
    return (x * x + z * z - 2 * x * z if expanded else squared_distances(x, z)).item()


def offsets() -> Any:
    """Errors in f as the same points move away. They are on a grid, so moving them is exact."""
    shifts, ax = 10.0 ** np.arange(10), canvas(height=2.9)
    near = replace(CLOUDS, X=np.round(X * 2**16) / 2**16)
    truth = solved(near).decision_function(near.X)
    far = [replace(near, X=near.X + shift) for shift in shifts]
    ours = [np.abs(solved(p).decision_function(p.X) - truth).max() for p in far]
    ax.loglog(shifts, [peer(p)[0] for p in far], "s-", color=plot.ORANGE, label="LIBSVM")
    ax.loglog(shifts, np.maximum(ours, FLOAT64.eps), "o-", color=plot.BLUE, label="svmref")
    ax.set(xlabel="offset", ylabel="largest error in f")
    ax.legend()
    return ax


def tolerances() -> str:
    problem, tols = replace(CLOUDS, kernel=RBF(0.1), C=1000), (1e-1, 1e-3, 1e-6, 1e-9, 1e-12)
    runs = [peer(problem, tol) for tol in tols]
    errors = [reported(*run) for run in runs]
    return table(["`tol`", *map(power, tols)], [["error in $f$", *errors]])


def three(C: float) -> Classification:
    return Classification([[-1], [0], [1]], [1, -1, 1], C=C)


def smo_steps(C: float) -> int:
    return len(list(trace(three(C)))) - 1


def zigzag() -> Any:
    C, ax = 20, canvas(height=3.2)
    path = np.array([step.coef for step in trace(three(C))])
    ax.fill([0, C, 0], [0, 0, C], color="grey", alpha=0.15, linewidth=0)
    ax.plot([0, C / 2], [0, C / 2], "--", color=plot.GREEN, label="the flat direction")
    ax.plot(path[:, 0], path[:, 2], ".-", color=plot.BLUE, label="SMO")
    ax.set(xlabel="α₁", ylabel="α₃", aspect="equal", xticks=[0, 10, 20], yticks=[0, 10, 20])
    ax.legend()
    return ax


def rounding_damage() -> float:
    """How far f moves, in exact arithmetic, if the cubic's coefficients are rounded to float64."""
    problem = HARD["cubic, features near 100"]
    best = solved(problem)
    with best.precision.context():
        lost = best.coef - best.precision.lift(FLOAT64.lift(best.coef))
        return float(np.abs(problem.gram(best.precision).matvec(lost)).max())


def spoiled(problem: Any, by: float) -> Certificate:
    """The certificate of the optimum with this much added to its bias."""
    best = solved(problem)
    return certify(problem, best.coef, best.bias + by)


def wild_target() -> Regression:
    return Regression([[0], [1], [2], [3]], [0, 2, 4, 1e12])


def huge_penalty() -> Classification:
    return Classification([[0], [2]], [-1, 1], C=1e10)


def largest_multiplier(scale: float) -> float:
    """The hard margin's largest α on the worked example, with its points multiplied by `scale`."""
    return solve(replace(example.problem(), X=scale * example.problem().X)).coef.max()
