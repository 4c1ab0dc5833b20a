"""The first of a solver's recorded steps that goes wrong, and how."""

from __future__ import annotations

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
    mistake,
    steps_of,
)
from svmref.oracle.diagnosis.solver import FLAT_ADVICE, SmoPairs
from svmref.problems import Problem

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
        return {
            "not-finite": ~np.isfinite(c).all(axis=1),
            "sum": np.abs(c.sum(axis=1) - self.problem.coef_sum) > slack[:, 0],
            "box": (np.maximum(c - self.hi, self.lo - c) > slack).any(axis=1),
            "inexact": missed & (np.count_nonzero(moves, axis=1) == 2),
            "fall": (first + last) / 2 < -SLACK * u * distance,
        }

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
        return SmoPairs(self.problem, r, moved[:1], moved[1:])

    def shown(self, k: int) -> str:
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


@mistake("infeasible-start")
def infeasible_start(failed: Assessment) -> Hypotheses:
    if found := _first_bad_step(failed, "start"):
        path, _ = found
        start, problem = np.abs(path.coef[0]), failed.problem
        at = f"Every multiplier starts at {start[0]:.4g}. " if not np.ptp(start) else ""
        if path.faults()["sum"][0]:
            fault = f"Σαy = {path.coef[0].sum():.4g}, where it must be {problem.coef_sum:g}"
        else:
            fault = "a multiplier is outside its box"
        advice = "" if problem.coef_sum else " Start at α = 0, which meets every constraint."
        yield Hypothesis(f"{at}The start is infeasible: {fault}.{advice}")


@mistake("step-not-finite", Rank.TRACED)
def step_not_finite(failed: Assessment) -> Hypotheses:
    if found := _first_bad_step(failed, "not-finite"):
        path, k = found
        flat = (pair := path.pair(k)) is not None and pair.curvatures()[1].all()
        fault = f"divides by η = 0. {FLAT_ADVICE}" if flat else "gives NaN or infinity."
        yield Hypothesis(f"Step {k} {fault}{path.shown(k)}", tested=bool(flat))


@mistake("step-outside-box", Rank.TRACED)
def step_outside_box(failed: Assessment) -> Hypotheses:
    if found := _first_bad_step(failed, "box"):
        path, k = found
        message = f"Step {k} takes a multiplier outside its box."
        if (pair := path.pair(k)) is None:
            yield Hypothesis(message, tested=False)
            return
        C_i, C_j = ("C", "C") if (failed.problem.weights == 1).all() else ("C_i", "C_j")
        if pair.y[pair.i] == pair.y[pair.j]:
            limits = f"equal labels, L = max(0, α_j + α_i − {C_i}) and H = min({C_j}, α_j + α_i)"
        else:
            limits = f"unequal labels, L = max(0, α_j − α_i) and H = min({C_j}, {C_i} + α_j − α_i)"
        yield Hypothesis(f"{message} Clip α_j to [L, H]: for {limits}.{path.shown(k)}")


@mistake("step-breaks-sum", Rank.TRACED)
def step_breaks_sum(failed: Assessment) -> Hypotheses:
    if found := _first_bad_step(failed, "sum"):
        path, k = found
        moved, sums = path.moved(k), path.c[k - 1 : k + 1].sum(axis=1)
        message = (
            f"Step {k} breaks the sum: Σαy goes from {sums[0].round(12):.4g} to {sums[1]:.4g}."
        )
        if len(moved) == 1:
            message += (
                f" Only the multiplier of row {moved[0] % failed.problem.n} moves. Change both of "
                "a pair or neither: store α_j only once the step is sure to be taken."
            )
        elif len(moved) == 2:
            message += " Move α_i by y_i·y_j·(old α_j − new α_j), with α_j already clipped."
        yield Hypothesis(message + path.shown(k), tested=len(moved) <= 2)


@mistake("stale-errors", Rank.TRACED)
def stale_errors(failed: Assessment) -> Hypotheses:
    if found := _first_bad_step(failed, "stale"):
        path, k = found
        E_i, E_j = path.stale_errors(k) or (0, 0)
        yield Hypothesis(
            f"Step {k} comes from a stale error cache. It is right for E = {E_i:.4g}, {E_j:.4g}, "
            "which are the errors from when these rows last moved. A step changes every row's "
            f"error, so refresh them all, and not only those of i and j.{path.shown(k)}"
        )


@mistake("dual-falls", Rank.TRACED)
def dual_falls(failed: Assessment) -> Hypotheses:
    if found := _first_bad_step(failed, "fall"):
        path, k = found
        fall = (path.c[k] - path.c[k - 1]) @ (path.E[k] + path.E[k - 1]) / 2
        message = f"Step {k} makes the dual fall by {fall:.4g}, where each step should raise it."
        if table := path.shown(k):
            message += (
                " The right step adds y_j·(E_i − E_j)/η to α_j, with η = K_ii + K_jj − 2K_ij."
            )
        yield Hypothesis(message + table, tested=False)


def _first_bad_step(failed: Assessment, fault: str) -> tuple[Trajectory, int] | None:
    """The path and its first bad step, if that goes wrong in this way."""
    if (steps := _steps(failed)) is None:
        return None
    path = Trajectory.of(failed.problem, steps[: MAX_ENTRIES // failed.problem.n])
    firsts = {name: int(bad.argmax()) for name, bad in path.faults().items() if bad.any()}
    # A step that stops short of the best on its line is no fault in itself.
    if "inexact" in firsts and path.stale_errors(firsts["inexact"]):
        firsts = {"stale" if name == "inexact" else name: k for name, k in firsts.items()}
    firsts.pop("inexact", None)
    if firsts:
        name = min(firsts, key=firsts.__getitem__)
        if (name if firsts[name] else "start") == fault:
            return path, firsts[name]
    return None


def _steps(failed: Assessment) -> Array | None:
    """The steps of a solver whose multipliers are wrong. ν-machines scale theirs afterwards."""
    problem, given = failed.problem, failed.candidate
    if given is None or given.steps is None or not failed.broken - {"bias"}:
        return None
    if problem.n > SOLVED_ROWS or (problem.has_nu and not problem.is_one_class):
        return None
    if failed.answer.steps is not None:
        return steps_of(failed)
    # The answer itself could not be read, as it holds NaN.
    form = "coef" if given.alpha is None else "alpha"
    return read_answer(problem, Candidate(**{form: np.zeros(problem.n)}, steps=given.steps)).steps
