"""Answers that are right for other settings: C, ν, ε, the weights or the labels."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from svmref.dual import middle
from svmref.errors import Infeasible, InvalidInput, NotCertified
from svmref.numerics.arrays import Array
from svmref.oracle.audit.case import Case
from svmref.oracle.diagnosis.search import close_roundings, relation, resolved, search
from svmref.oracle.diagnosis.trial import SOLVED_ROWS, Trial, Trials, broken, sizes
from svmref.problems import (
    Classification,
    NuClassification,
    NuRegression,
    OneClass,
    RealTargets,
    Regression,
    TwoClasses,
)


def mean_loss(case: Case) -> Trials:
    problem = case.problem
    if isinstance(problem, Classification | RealTargets):
        for C in dict.fromkeys([problem.C / problem.n, problem.C / problem.weights.sum()]):
            message = (
                f"The answer is optimal for C/n = {C:g}, so the loss is a mean over the rows. "
                "Here C multiplies their sum."
            )
            yield Trial(message, case.restated(C=C), C)


def other_C(case: Case) -> Trials:
    problem = case.problem
    if not isinstance(problem, Classification | RealTargets):
        return
    if case.answer.coef is None:
        found = resolved(case, min(problem.C, 1e3 * problem.n), lambda C: {"C": C})
    elif isinstance(problem, NuRegression):
        found = close_roundings(sizes(case).sum() / (problem.nu * problem.weights.sum()))
        found += close_roundings(_largest(case))
    else:
        found = close_roundings(_largest(case))
    if "box" in broken(case) and isinstance(problem, Classification):
        message = (
            f"The answer is optimal for any C from {found[0]:g} up, not the stated {problem.C:g}: "
            "the upper bound is too high, or is not enforced."
        )
        yield Trial(message, case.restated(C=math.inf), found[0])
    names = {float(problem.n): "n times", problem.C**-2: "the reciprocal of"}
    for C in found:
        message = f"The answer is optimal for C = {C:g}{relation(C, problem.C, names)}."
        yield Trial(message, case.restated(C=C), C)


def other_nu(case: Case) -> Trials:
    problem = case.problem
    if not isinstance(problem, NuClassification | NuRegression | OneClass):
        return
    if case.answer.coef is None:
        found = resolved(case, problem.nu, lambda nu: {"nu": nu})
    else:
        C = _largest(case) if isinstance(problem, NuClassification) else getattr(problem, "C", 1)
        found = close_roundings(sizes(case).sum() / (C * problem.weights.sum()))
    for nu in found:
        message = f"The answer is optimal for ν = {nu:g}{relation(nu, problem.nu)}."
        yield Trial(message, case.restated(nu=nu), nu)


def epsilon_halved(case: Case) -> Trials:
    return _epsilon_times(case, 0.5, "halved")


def epsilon_doubled(case: Case) -> Trials:
    return _epsilon_times(case, 2, "doubled")


def other_epsilon(case: Case) -> Trials:
    problem = case.problem
    if not isinstance(problem, Regression):
        return
    if case.answer.coef is None:
        found = resolved(case, problem.epsilon or 0.01, lambda epsilon: {"epsilon": epsilon})
    else:
        s, side = case.standing, np.repeat([1, -1], problem.n)

        def misfit(epsilon: float) -> float:
            moved = replace(s, t=s.t - side * (epsilon - problem.epsilon))
            b = middle(*moved.allowed_biases(s.tol * s.u)) if s.bias is None else s.bias
            return float(moved.violations(b).max())

        found = search(misfit, problem.epsilon or s.u / 100, points=15)
    for epsilon in (0.0, *found):
        message = f"The answer is optimal for ε = {epsilon:g}{relation(epsilon, problem.epsilon)}."
        yield Trial(message, case.restated(epsilon=epsilon), epsilon)


def weights_ignored(case: Case) -> Trials:
    if (case.problem.weights != 1).any():
        message = (
            "The weights are ignored: the answer is optimal if every row has weight 1. "
            "A row's weight multiplies its upper bound."
        )
        yield Trial(message, case.restated(sample_weight=None))


def weights_swapped(case: Case) -> Trials:
    problem = case.problem
    if isinstance(problem, TwoClasses) and (problem.weights != 1).any():
        w, positive = problem.weights, problem.signs > 0
        ratio = w[~positive].mean() / w[positive].mean()
        message = "The weights are swapped: the answer is optimal if each class has the other's."
        yield Trial(message, case.restated(sample_weight=w * np.where(positive, ratio, 1 / ratio)))


def class_weights(case: Case) -> Trials:
    """Weights that nobody asked for lift one class's multipliers past their bound."""
    problem = case.problem
    if not isinstance(problem, Classification) or "box" not in broken(case):
        return
    low, high = (_largest(case, problem.signs == sign) for sign in (-1, 1))
    if min(low, high) > 0 and not math.isclose(low, high, rel_tol=0.01):
        negative, positive = problem.classes.tolist()
        message = (
            "The classes are weighted: the answer is optimal if each has its own C, "
            f"{low:.4g} for class {negative!r:.40} and {high:.4g} for class {positive!r:.40}. "
            f"Here both have {problem.C:g}."
        )
        weights = problem.weights * np.where(problem.signs > 0, high, low)
        yield Trial(message, case.restated(C=1, sample_weight=weights))


def labels_flipped(case: Case) -> Trials:
    problem = case.problem
    if isinstance(problem, TwoClasses):
        negative, positive = problem.classes.tolist()
        message = (
            f"The labels are flipped: the answer is optimal if {negative!r:.40} is the positive "
            f"class. Here f is positive for the greater label, {positive!r:.40}."
        )
        yield Trial(message, case.restated(y=-problem.signs))


def no_margin(case: Case) -> Trials:
    """The stated problem has no solution, or only w = 0, so a solver returns noise."""
    from svmref.solvers import solve

    problem = case.problem
    if problem.n > SOLVED_ROWS or not _may_have_no_margin(case):
        return
    try:
        solution = solve(problem, max_iter=100 * (100 + problem.n))
    except (Infeasible, InvalidInput) as error:
        yield Trial(f"No answer can be right, as the problem has no margin: {error}.")
    except NotCertified:
        return
    else:
        g = solution.decision_function(problem.X) - float(solution.bias)
        if isinstance(problem, OneClass) and np.abs(g).max() < 1e-3 * problem.unit(g):
            yield Trial(
                "The problem has no margin: the origin lies among the rows in feature space, so "
                "the optimal f is zero everywhere and any boundary is noise. "
                "Use an RBF kernel, or a larger ν."
            )


def _epsilon_times(case: Case, factor: float, word: str) -> Trials:
    if not isinstance(case.problem, Regression):
        return
    epsilon = factor * case.problem.epsilon
    advice = "The tube reaches ε to each side of f, so its full width is 2ε."
    message = f"The answer is optimal with ε {word}, to {epsilon:g}. {advice}"
    yield Trial(message, case.restated(epsilon=epsilon), epsilon)


def _may_have_no_margin(case: Case) -> bool:
    """Whether a solve is worth its time: the answer's own ‖w‖ is tiny, or it separates nothing."""
    problem, hard = case.problem, getattr(case.problem, "C", 1) == math.inf
    if not (hard or isinstance(problem, NuClassification | OneClass)):
        return False
    if case.answer.coef is None:
        return True
    s = case.standing
    if hard:
        return bool(s.violations(middle(*s.best_biases)).max() >= 1)
    square = abs(s.c @ case.evidence.response.g.astype(float))
    return bool(square <= (1e-3 if s.delta else 1e-6) * sizes(case).sum() ** 2 * s.geometry.kappa)


def _largest(case: Case, rows: Array | bool = True) -> float:
    """The least C whose box holds the coefficients of these rows."""
    weights = case.problem.weights
    counted = (weights > 0) & rows
    return float((sizes(case)[counted] / weights[counted]).max())
