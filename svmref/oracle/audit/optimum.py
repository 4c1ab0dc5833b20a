"""The certified solution that an answer is compared with, and the labels that it allows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmref.dual import best_biases, group_biases
from svmref.errors import Infeasible, SvmrefError
from svmref.numerics.arrays import Array, Matrix
from svmref.numerics.precision import FLOAT64
from svmref.oracle.audit.residuals import (
    BIAS_SLACK,
    capped_unit,
    function_tolerance,
    magnitude,
    variation,
)
from svmref.oracle.report import Finding, Report
from svmref.pairs import pairs_of
from svmref.problems import Multiclass, Problem
from svmref.solution import Solution


@dataclass(frozen=True, eq=False)
class Optimum:
    """A certified solution, and the other optimal functions that differ from it by a constant.

    It sets the tolerances of a comparison, each as a distance in f: `allowed` for a value, and
    `row_band` and `probe_band` for the label of a training row and of any other point.

    Attributes:
        problem: One machine's problem. For one class of a joint `Multiclass`, the whole problem.
        solution: Its solution.
        rows: Which of the whole problem's rows the machine has.
    """

    problem: Problem
    solution: Solution
    rows: Array

    @cached_property
    def f(self) -> Array:
        """The decision values at the training rows."""
        return self.solution.decision_function(self.problem.X)

    def at(self, Z: Matrix) -> Array:
        """The decision values at any points."""
        return self.f if Z is self.problem.X else self.solution.decision_function(Z)

    @cached_property
    def u(self) -> float:
        """The unit of the decision function."""
        return capped_unit(self.problem, self.f - float(self.solution.bias))

    @cached_property
    def noise(self) -> float:
        """A difference in f that means nothing: our own error, and the seventh digit of b."""
        certificate, largest = self.solution.certificate, float(np.abs(self.solution.coef).max())
        rounding = certificate.rounding + math.ulp(np.abs(self.f).max())
        ours = 10 * (certificate.kkt_violation + rounding) + self.problem.ridge * largest
        return ours + 1e-6 * min(self.u, abs(float(self.solution.bias)))

    @cached_property
    def variation(self) -> float:
        """How much f varies over typical rows."""
        return variation(self.problem, self.f, self.noise)

    def row_band(self, tol: float) -> float:
        """The |f| below which a row is so near the boundary that it may have either label.

        It is a share of f's variation. LIBSVM's own tolerance, tol / 10, may widen it fivefold.
        """
        width = function_tolerance(tol) * min(self.u, self.variation)
        return max(width, min(tol / 10, 5 * width), self.noise)

    def probe_band(self, tol: float) -> float:
        """The same for a probe. It is placed at the boundary, so it needs a floor in units u."""
        return max(self.row_band(tol), function_tolerance(tol) * self.u / 10)

    def allowed(self, f: Array, tol: float) -> Array:
        """How far a function may be from the optimal values f. Where they are large, further."""
        return function_tolerance(tol) * np.maximum(self.u, magnitude(self.problem, f, self.f))

    @cached_property
    def edges(self) -> list[tuple[float, float]]:
        """For each sum in the dual, the interval of its multiplier, measured from our bias."""
        if self.problem.bias_penalty or self.problem.joint:
            return [(0, 0)]
        dual, coef = self.problem.dual(), FLOAT64.lift(self.solution.coef)
        t = dual.residuals(self.f + self.problem.ridge * coef, [0])
        if self.problem.has_nu and self.solution.epsilon == 0:
            return [best_biases(t, dual.lo, dual.hi, 0, BIAS_SLACK)]
        return group_biases(dual, t, BIAS_SLACK)

    @property
    def shifts(self) -> tuple[float, float]:
        """The least and the most that can be added to f while it stays optimal."""
        (a, b), (c, d) = self.edges[0], self.edges[-1]
        return min((a + c) / 2, 0), max((b + d) / 2, 0)


def optima_of(problem: Problem, tol: float, quick: bool = False) -> list[Optimum]:
    """The optimum of each of the problem's machines. If `quick`, give up soon on a hard one.

    Raises:
        SvmrefError: If there is none, or none that can be certified.
    """
    from svmref.solvers import solve
    from svmref.solvers.certified import solve_by_smo
    from svmref.solvers.plain import Budget

    def solve_one(machine: Problem) -> Solution:
        if not quick:
            return solve(machine, tol=tol / 100)
        budget = Budget(10_000 + 50 * machine.n, entries=1 << 24, max_precise_work=1_000_000)
        return solve_by_smo(machine, tol / 10, budget)

    if problem.joint:
        return [Optimum(problem, s, np.arange(problem.n)) for s in solve(problem).solutions]
    return [Optimum(machine, solve_one(machine), rows) for rows, machine in problem.machines()]


def quick_optimum(problem: Problem, tol: float) -> Optimum | None:
    """The optimum of one machine, if it has one that is soon found."""
    try:
        return optima_of(problem, tol, quick=True)[0]
    except SvmrefError:
        return None


def without_optimum(error: SvmrefError) -> Report:
    """The verdict on any answer to a problem for which `optima_of` raised this error."""
    if isinstance(error, Infeasible):
        message = "No plane separates the classes, so the hard margin has no solution to return."
        return Report((Finding("infeasible", message, "hard-infeasible"),))
    return Report(doubts=(f"There is no certified solution to compare with: {error}.",))


def optimal_range(
    problem: Problem, optima: Sequence[Optimum], Z: Matrix, tol: float, any_bias: bool = True
) -> tuple[Array, Array]:
    """The least and the greatest f that a right answer may have, as points × machines."""
    f = np.column_stack([o.at(problem.kernel.for_subset(Z, o.rows)) for o in optima])
    band = np.array([optimum.probe_band(tol) for optimum in optima])
    least, most = np.array([o.shifts if any_bias else (0, 0) for o in optima]).T
    return f + least - band, f + most + band


def possible_labels(
    low: Array, high: Array, k: int, by_votes: bool, any_tie: bool = False
) -> Array:
    """Which of k classes can win at each point, if each machine's f lies between low and high.

    Args:
        low: The least f, as points × machines.
        high: The greatest.
        k: The number of classes.
        by_votes: Whether the machines are pairs that vote. If not, the greatest f wins.
        any_tie: Whether a tied vote may go to any of the classes, and not only to the first.
    """
    if by_votes:
        first, second = np.eye(k)[np.array(pairs_of(k)).T]
        tie_break = 0 if any_tie else np.arange(k) / k
        fewest = (high <= 0) @ first + (low > 0) @ second
        most = (low <= 0) @ first + (high > 0) @ second
        low, high = fewest - tie_break, most - tie_break
    return high >= low.max(axis=1, keepdims=True)


def tied(problem: Multiclass, optima: Sequence[Optimum], Z: Matrix, tol: float) -> Array:
    """Whether the optimal vote at each point is tied, and its winner beyond doubt all the same."""
    low, high = optimal_range(problem, optima, Z, tol)
    f = (low + high) / 2
    is_tie = certain_labels(problem, f, f, any_tie=True) < 0
    return is_tie & (certain_labels(problem, low, high) >= 0)


def certain_labels(problem: Problem, low: Array, high: Array, any_tie: bool = False) -> Array:
    """The one class that can win at each point, or −1 if several can."""
    possible = possible_labels(low, high, len(problem.labels), problem.by_votes, any_tie)
    return np.where(possible.sum(axis=1) == 1, possible.argmax(axis=1), -1)
