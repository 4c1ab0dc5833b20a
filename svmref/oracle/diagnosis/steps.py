"""The first of a solver's recorded steps that goes wrong, and how."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from svmref.numerics.arrays import Array
from svmref.oracle.audit.answer import read_answer
from svmref.oracle.audit.assessment import Assessment
from svmref.oracle.audit.residuals import residuals_of
from svmref.oracle.candidate import Candidate
from svmref.oracle.diagnosis.hypothesis import (
    SOLVED_ROWS,
    Hypotheses,
    Hypothesis,
    Rank,
    Test,
    mistake,
    more_than_bias,
    steps_of,
)
from svmref.oracle.diagnosis.solver import ZERO_ETA_ADVICE, SmoPairs
from svmref.problems import (
    Problem,
)

#: The most numbers that are read from the steps, from the first step on.
MAX_ENTRIES = 2_000_000
#: An error below this share of the multipliers, or of the unit of f, is taken for rounding.
SLACK = 1e-4


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A solver's states in the dual. Step k leads from state k − 1 to state k.

    Attributes:
        problem: The problem.
        coef: The coefficients in each state.
        c: The dual's variables in each state.
        E: Their errors without the bias, which are minus the dual's gradient.
        lo: Their lower bounds.
        hi: Their upper bounds.
    """

    problem: Problem
    coef: Array
    c: Array
    E: Array
    lo: Array
    hi: Array

    @classmethod
    def of(cls, problem: Problem, coef: Array) -> Trajectory:
        dual = problem.dual()
        c = np.column_stack([coef, -coef.sum(axis=1)])[:, dual.row]
        if problem.is_regression:  # A coefficient belongs to α if it is positive, and else to α*.
            c *= (dual.row == problem.n) | ((c > 0) == (np.arange(len(dual.row)) < problem.n))
        g = np.pad(coef @ problem.gram().matrix(), ((0, 0), (0, 1)))[:, dual.row]
        return cls(problem, coef, c, g + dual.diagonal * c - dual.p, dual.lo, dual.hi)

    def faults(self) -> dict[str, Array]:
        """For each way of going wrong, the states that show it. The more basic come first."""
        c, u = self.c, self.problem.unit(self.E[-1])
        slack = SLACK * np.abs(c).max(axis=1, keepdims=True)
        moves, before = np.diff(c, axis=0, prepend=c[:1]), np.vstack([self.E[:1], self.E[:-1]])
        distance = np.abs(moves).sum(axis=1)
        # The dual is quadratic, so its mean slope along a step is the mean of those at the ends.
        first, last = (-(moves * E).sum(axis=1) for E in (before, self.E))
        blocked = ((moves != 0) & (np.minimum(self.hi - c, c - self.lo) <= slack)).any(axis=1)
        missed = np.where(blocked, -last, np.abs(last)) > SLACK * u * distance
        # A step that misses the best on its line is no fault, unless old errors explain it.
        stale = missed & (np.count_nonzero(moves, axis=1) == 2)
        stale &= stale.any() and self.stale_errors(int(stale.argmax())) is not None
        return {
            "not-finite": ~np.isfinite(c).all(axis=1),
            "sum": np.abs(c.sum(axis=1) - self.problem.coef_sum) > slack[:, 0],
            "box": (np.maximum(c - self.hi, self.lo - c) > slack).any(axis=1),
            "stale": stale,
            "fall": (first + last) / 2 < -SLACK * u * distance,
        }

    def first_fault(self) -> tuple[str, int] | None:
        """How the first bad state is wrong, which is "start" for state 0, and its number."""
        firsts = {fault: int(bad.argmax()) for fault, bad in self.faults().items() if bad.any()}
        if not firsts:
            return None
        fault, k = min(firsts.items(), key=lambda first: first[1])
        return fault if k else "start", k

    def moved(self, k: int) -> Array:
        """The variables that step k changed, the one that ends further outside its box first."""
        moved = np.flatnonzero(self.c[k] != self.c[k - 1])
        outside = np.maximum(self.c[k] - self.hi, self.lo - self.c[k])[moved]
        return moved[np.argsort(-outside.clip(0), kind="stable")]

    def pair(self, k: int) -> SmoPairs | None:
        """The pair of step k as it was before that step, if the step changed two variables."""
        if len(moved := self.moved(k)) != 2:
            return None
        r = residuals_of(self.problem, self.coef[k - 1], None, SLACK)
        return SmoPairs(r, moved[:1], moved[1:])

    def table(self, k: int) -> str:
        """The end of a message: step k beside the right one, if it is a step on a pair."""
        return pair.table(self.c[k]) if (pair := self.pair(k)) else ""

    def stale_errors(self, k: int) -> tuple[float, float] | None:
        """Old values of Eᵢ and Eⱼ that give step k, if there are any.

        A cache that is refreshed only for the pair holds each row's error from its own last step.
        That may include the bias of the time, from before or after that step.
        """
        if (pair := self.pair(k)) is None:
            return None
        i, j = self.moved(k)
        d = self.c[k, j] - self.c[k - 1, j]
        last = [int(np.flatnonzero(np.diff(self.c[:k, m])).max(initial=-1)) + 1 for m in (i, j)]
        for lag, (s, t) in product((None, 0, 1), (last, (k - 1, last[1]), (last[0], k - 1))):
            b_s, b_t = (0 if lag is None else self._platts_bias(time - lag) for time in (s, t))
            E_i, E_j = self.E[s, i] + b_s, self.E[t, j] + b_t
            if min(s, t) < k - 1 and abs(pair.moves(E_i - E_j)[0, 0] - d) <= SLACK * abs(d):
                return E_i, E_j
        return None

    def _platts_bias(self, k: int) -> float:
        """The bias after step k: the one that a free variable of its pair gives, else the mean."""
        if k < 1 or not len(moved := self.moved(k)):
            return 0.0 if k < 1 else self._platts_bias(k - 1)
        free = moved[((self.lo < self.c[k]) & (self.c[k] < self.hi))[moved]]
        return float(-self.E[k, free if len(free) else moved].mean())


Describe = Callable[[Trajectory, int], Hypothesis]


def bad_step(id: str, fault: str, rank: Rank = Rank.TRACED) -> Callable[[Describe], Test]:
    """Enter a mistake that fits if the first bad step has this fault. Its function describes it."""

    def enter(describe: Describe) -> Test:
        @mistake(id, rank)
        def test(problem: Problem, failed: Assessment) -> Hypotheses:
            if (steps := _steps(failed)) is not None:
                path = Trajectory.of(problem, steps[: MAX_ENTRIES // problem.n])
                if (first := path.first_fault()) and first[0] == fault:
                    yield describe(path, first[1])

        return test

    return enter


@bad_step("infeasible-start", "start", Rank.NAMED)
def infeasible_start(path: Trajectory, k: int) -> Hypothesis:
    start, wanted = np.abs(path.coef[0]), path.problem.coef_sum
    at = f"Every multiplier starts at {start[0]:.4g}. " if not np.ptp(start) else ""
    if path.faults()["sum"][0]:
        fault = f"Σαy = {path.coef[0].sum():.4g}, where it must be {wanted:g}"
    else:
        fault = "a multiplier is outside its box"
    advice = "" if wanted else " Start at α = 0, which meets every constraint."
    return Hypothesis(f"{at}The start is infeasible: {fault}.{advice}")


@bad_step("step-not-finite", "not-finite")
def step_not_finite(path: Trajectory, k: int) -> Hypothesis:
    if (pair := path.pair(k)) and pair.curvatures()[1].all():
        return Hypothesis(f"Step {k} divides by η = 0. {ZERO_ETA_ADVICE}{path.table(k)}")
    return Hypothesis(f"Step {k} gives NaN or infinity.{path.table(k)}", tested=False)


@bad_step("step-outside-box", "box")
def step_outside_box(path: Trajectory, k: int) -> Hypothesis:
    message = f"Step {k} takes a multiplier outside its box."
    if (pair := path.pair(k)) is None:
        return Hypothesis(message, tested=False)
    C_i, C_j = ("C", "C") if (path.problem.weights == 1).all() else ("C_i", "C_j")
    if pair.r.signs[pair.i] == pair.r.signs[pair.j]:
        limits = f"equal labels, L = max(0, α_j + α_i − {C_i}) and H = min({C_j}, α_j + α_i)"
    else:
        limits = f"unequal labels, L = max(0, α_j − α_i) and H = min({C_j}, {C_i} + α_j − α_i)"
    return Hypothesis(f"{message} Clip α_j to [L, H]: for {limits}.{path.table(k)}")


@bad_step("step-breaks-sum", "sum")
def step_breaks_sum(path: Trajectory, k: int) -> Hypothesis:
    moved, sums = path.moved(k), path.c[k - 1 : k + 1].sum(axis=1)
    message = f"Step {k} breaks the sum: Σαy goes from {sums[0].round(12):.4g} to {sums[1]:.4g}."
    if len(moved) == 1:
        message += (
            f" Only the multiplier of row {moved[0] % path.problem.n} moves. Change both of "
            "a pair or neither: store α_j only once the step is sure to be taken."
        )
    elif len(moved) == 2:
        message += " Move α_i by y_i·y_j·(old α_j − new α_j), with α_j already clipped."
    return Hypothesis(message + path.table(k), tested=len(moved) <= 2)


@bad_step("stale-errors", "stale")
def stale_errors(path: Trajectory, k: int) -> Hypothesis:
    E_i, E_j = path.stale_errors(k) or (0, 0)
    return Hypothesis(
        f"Step {k} comes from a stale error cache. It is right for E = {E_i:.4g}, {E_j:.4g}, "
        "which are the errors from when these rows last moved. A step changes every row's "
        f"error, so refresh them all, and not only those of i and j.{path.table(k)}"
    )


@bad_step("dual-falls", "fall")
def dual_falls(path: Trajectory, k: int) -> Hypothesis:
    fall = (path.c[k] - path.c[k - 1]) @ (path.E[k] + path.E[k - 1]) / 2
    message = f"Step {k} makes the dual fall by {fall:.4g}, where each step should raise it."
    if table := path.table(k):
        message += " The right step adds y_j·(E_i − E_j)/η to α_j, with η = K_ii + K_jj − 2K_ij."
    return Hypothesis(message + table, tested=False)


def _steps(failed: Assessment) -> Array | None:
    """The steps of a solver whose multipliers are wrong. ν-machines scale theirs afterwards."""
    problem, given = failed.problem, failed.candidate
    if given is None or given.steps is None or not more_than_bias(failed):
        return None
    if problem.n > SOLVED_ROWS or (problem.has_nu and not problem.is_one_class):
        return None
    if failed.answer.steps is not None:
        return steps_of(failed)
    # The answer itself could not be read, as it holds NaN.
    form = "coef" if given.alpha is None else "alpha"
    return read_answer(problem, Candidate(**{form: np.zeros(problem.n)}, steps=given.steps)).steps
