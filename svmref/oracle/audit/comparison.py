"""Judge a function without its coefficients, against a certified solution."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmref.dual import best_biases, group_biases
from svmref.errors import Infeasible, InvalidInput, NotCertified
from svmref.numerics.arrays import Array
from svmref.oracle.audit.evidence import geometry, unit
from svmref.oracle.audit.old_outputs import Output
from svmref.oracle.audit.old_probes import spreads
from svmref.oracle.audit.rules import FUNCTION, TooFlat, bias_finding
from svmref.oracle.audit.standing import FLAT
from svmref.oracle.report import Finding, Report
from svmref.problems import NuClassification, NuRegression, OneClass, Problem, RealTargets
from svmref.solution import Solution


@dataclass(frozen=True, eq=False)
class Optimum:
    """A certified solution, and the other optimal functions that differ from it by a constant."""

    problem: Problem
    solution: Solution

    @cached_property
    def f(self) -> Array:
        """The decision values at the training rows."""
        return self.solution.decision_function(self.problem.X)

    @cached_property
    def u(self) -> float:
        """The unit of the decision function."""
        problem, g = self.problem, self.f - float(self.solution.bias)
        if not isinstance(problem, OneClass):
            return problem.unit(g)
        return unit(problem, g, geometry(problem, problem.gram().column_bounds))

    @cached_property
    def edges(self) -> list[tuple[float, float]]:
        """For each sum in the dual, the interval of its multiplier, measured from our bias."""
        dual = self.problem.dual()
        t = dual.p - self.f[dual.row]
        if isinstance(self.problem, NuRegression) and not self.solution.epsilon:
            return [best_biases(t, dual.lo, dual.hi, 0, FLAT)]
        return group_biases(dual, t, FLAT)

    @property
    def shifts(self) -> tuple[float, float]:
        """The least and the most that can be added to f while it stays optimal."""
        (a, b), (c, d) = self.edges[0], self.edges[-1]
        return min((a + c) / 2, 0), max((b + d) / 2, 0)

    def nearest(self, output: Output, f: Array) -> tuple[float, float, tuple[float, float]]:
        """The optimal s·f + d that is most like the output: s, d, and the shifts still allowed.

        Only ν-classification has a choice of s, when a class has no free support vector.
        """
        if not isinstance(self.problem, NuClassification) or output.labels is not None:
            return 1, 0, self.shifts
        s, d = line_through(f, output.values)
        if not s > 0:
            return 1, 0, (0, 0)
        d = 0 if output.floating else d
        low, high = (
            min(max((d + side) / s, edge[0]), edge[1])
            for side, edge in zip((-1, 1), self.edges, strict=True)
        )
        return 2 / (high - low), (high + low) / (high - low), (0, 0)


def optimum_of(problem: Problem, tol: float, frugal: bool = False) -> Optimum | Report:
    """The optimum or, if there is none to compare with, the report that says why."""
    from svmref.solvers import solve

    try:
        return Optimum(problem, guess(problem, tol) if frugal else solve(problem, tol=tol / 100))
    except Infeasible:
        message = "No plane separates the classes, so the hard margin has no solution to return."
        return Report(findings=(Finding("infeasible", message, "hard-infeasible"),))
    except (NotCertified, InvalidInput) as error:
        return Report(doubts=(f"There is no certified solution to compare with: {error}.",))


def guess(problem: Problem, tol: float) -> Solution:
    """Solve a convex problem that a diagnosis has guessed at, and give up soon if it is hard."""
    from svmref.solvers.budget import Budget
    from svmref.solvers.ladder import solve_by_smo

    budget = Budget(10_000 + 50 * problem.n, entries=2**24, max_precise_work=1_000_000)
    return solve_by_smo(problem, tol / 10, budget)


def compare(optimum: Optimum, output: Output, tol: float, w: Array | None = None) -> Report:
    """Whether the output is that of an optimal function. `w` is its normal, if it gave one."""
    problem, u = optimum.problem, optimum.u
    f = optimum.solution.decision_function(output.Z)
    s, d, shifts = optimum.nearest(output, f)
    f = s * f + d
    allowed = leeway(problem, f, u, tol)
    errors = output.errors(f, allowed, shifts)
    if not (errors <= allowed).all():
        return _mismatch(optimum, output, f, errors, allowed, shifts)
    if output.labels is not None:
        doubt = "The labels are right, but labels cannot show that a solver is. Give coef and bias."
        return Report(doubts=(doubt,))
    if w is not None and (finding := _other_normal(optimum, w, s, tol)):
        return Report(findings=(finding,))

    error = float(output.errors(f, 0, shifts).max())
    where = "the rows and points around them" if output.thorough else "the points given"
    return Report(
        confirmed=(f"At {where}, {output.name} is within {error:.2g} of the optimum.",),
        doubts=_doubts(optimum, output, error, s * tol),
    )


def leeway(problem: Problem, f: Array, u: float, tol: float) -> Array:
    """How far a function may be from the optimal f at each point."""
    size = 0 * f if isinstance(problem, RealTargets) else np.abs(f)
    return FUNCTION * tol * np.maximum(u, size)


def line_through(x: Array, y: Array) -> tuple[float, float]:
    """The slope and the intercept that fit y to x best. The slope is 0 if x is constant."""
    dx = x - x.mean()
    slope = float(dx @ (y - y.mean()) / (dx @ dx)) if dx.any() else 0.0
    return slope, float(y.mean() - slope * x.mean())


def _mismatch(
    optimum: Optimum,
    output: Output,
    f: Array,
    errors: Array,
    allowed: Array,
    shifts: tuple[float, float],
) -> Report:
    """Tell a wrong bias from a wrong shape."""
    if output.labels is None:
        shift = float(np.mean(output.values - f))
        # Only a shape that is right to a fifth of the tolerance puts all the blame on the bias.
        if (replace(output, floating=True).errors(f, allowed) <= allowed / FUNCTION).all():
            ours, size = float(optimum.solution.bias), max(shifts[0] - shift, shift - shifts[1])
            finding = bias_finding(ours, shift, shifts, size, float(np.min(allowed)))
            return Report((finding,), confirmed=("f is optimal but for a constant.",))
    objective = "svr-duality" if isinstance(optimum.problem, RealTargets) else "uniqueness"
    id = "function" if output.labels is None else "labels"
    return Report((output.finding(id, objective, f, errors, allowed, "the optimum has"),))


def _other_normal(optimum: Optimum, w: Array, scale: float, tol: float) -> Finding | None:
    """Probes can miss a direction, above all in sparse data. This looks along the worst one."""
    step, ours = spreads(optimum.problem) / 2, scale * optimum.solution.w
    error = step * (w.astype(float) - ours)
    size = float(np.linalg.norm(error))
    allowed = FUNCTION * tol * max(optimum.u, float(np.linalg.norm(step * ours)))
    if size <= allowed:
        return None
    j = int(np.abs(error).argmax())
    message = (
        f"w is right at the training rows, but not away from them: w[{j}] is {float(w[j]):.6g}, "
        f"where the optimum has {ours[j]:.6g}."
    )
    return Finding("w", message, "w-recovery", size, allowed)


def _doubts(optimum: Optimum, output: Output, error: float, tol: float) -> tuple[str, ...]:
    f = optimum.f[optimum.problem.weights > 0]
    span, certificate = float(np.ptp(f)), optimum.solution.certificate
    noise = 10 * (certificate.kkt_violation + certificate.rounding + math.ulp(np.abs(f).max()))
    if isinstance(optimum.problem, OneClass):
        # Where every row is on the boundary, f falls only away from the rows.
        span = max(span, float(np.ptp(optimum.solution.decision_function(output.Z))))
    doubts: list[str] = []
    if noise < span < optimum.u and error > FUNCTION * tol * span:
        flat = (
            f"The optimal f spans only {span:.3g} over the rows, so an error of {error:.3g} may be "
            "all that matters. Give coef and bias."
        )
        doubts.append(TooFlat(flat))
    if output.floating:
        doubts.append("Without a bias, f is known only up to a constant.")
    if not output.thorough:
        doubts.append(
            "Values at so few points do not fix f. Give coef and bias, or list the training rows "
            "and as many others in points."
        )
    return tuple(doubts)
