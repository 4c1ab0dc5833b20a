"""Answers that are optimal for another objective: its loss, its bias, or its C, ν or ε."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from svmref.errors import Infeasible, InvalidInput, NotCertified
from svmref.numerics.arrays import Array
from svmref.oracle.audit.assessment import Assessment
from svmref.oracle.diagnosis import fitting
from svmref.oracle.diagnosis.hypothesis import (
    SOLVED_ROWS,
    Hypotheses,
    Hypothesis,
    Rank,
    can_restate,
    for_problem,
    mistake,
    search_parameter,
)
from svmref.oracle.diagnosis.solver import OUTSIDE_BOX
from svmref.oracle.report import as_arguments
from svmref.problems import (
    Classification,
    Problem,
    Regression,
)
from svmref.solvers import solve

LOSS_WORDS = {
    "hinge": "the hinge, C·Σξ",
    "squared-hinge": "the squared hinge, C·Σξ²",
    "least-squares": "least squares, C·Σ(y − f)²",
    "epsilon": "the ε-insensitive loss, C·Σξ",
    "squared-epsilon": "the squared ε-insensitive loss, C·Σξ²",
}


@mistake("no-margin")
def no_margin(problem: Problem, failed: Assessment) -> Hypotheses:
    """The stated problem has no solution, or only w = 0, so a solver returns noise."""
    if problem.n > SOLVED_ROWS or not (problem.solved_by_hulls or problem.is_one_class):
        return
    try:
        solution = solve(problem, max_iter=100 * (100 + problem.n))
    except (Infeasible, InvalidInput) as error:
        yield Hypothesis(f"No answer can be right, as the problem has no margin: {error}.")
    except NotCertified:
        return
    else:
        g = solution.decision_function(problem.X) - float(solution.bias)
        if problem.is_one_class and _vanishes(problem, g):
            # At ν = 1 every multiplier is on its bound, so w is the rows' weighted sum.
            at_any_nu = _vanishes(problem.but(nu=1), problem.gram().matvec(problem.weights))
            yield Hypothesis(
                "The problem has no margin: the origin lies among the rows in feature space, so "
                "the optimal f is zero everywhere and any boundary is noise. "
                f"Use an RBF kernel{'' if at_any_nu else ', or a larger ν'}."
            )


def _vanishes(problem: Problem, g: Array) -> bool:
    return bool(np.abs(g).max() < 1e-3 * problem.unit(g))


# Another loss, or another penalty on the bias.


@mistake("bias-missing", on=Problem, about="objective")
def machine_without_bias(problem: Problem, failed: Assessment) -> Hypotheses:
    return _other_objectives(failed, [problem.loss], [math.inf])


@mistake("bias-regularised", on=Problem, about="objective")
def bias_regularised(problem: Problem, failed: Assessment) -> Hypotheses:
    return _other_objectives(failed, [problem.loss], [1.0])


@mistake("bias-regularised", Rank.FITTED)
def bias_regularised_by_any_penalty(problem: Problem, failed: Assessment) -> Hypotheses:
    return _other_objectives(failed, [problem.loss], _fitted_penalty(failed))


@mistake("bias-free", on=Problem, about="objective")
def bias_free(problem: Problem, failed: Assessment) -> Hypotheses:
    return _other_objectives(failed, [problem.loss], [0.0])


@mistake("squared-hinge", on=Problem, about="objective")
def squared_loss(problem: Problem, failed: Assessment) -> Hypotheses:
    return _other_loss(failed, problem.losses[1:2])


@mistake("least-squares", on=Problem, about="objective")
def least_squares(problem: Problem, failed: Assessment) -> Hypotheses:
    return _other_loss(failed, problem.losses[2:])


@mistake("loss-not-squared", on=Problem, about="objective")
def loss_not_squared(problem: Problem, failed: Assessment) -> Hypotheses:
    return _other_loss(failed, problem.losses[:1])


def _other_loss(failed: Assessment, losses: Iterable[str]) -> Hypotheses:
    others = [loss for loss in losses if loss != failed.problem.loss]
    return _other_objectives(failed, others, [0.0, 1.0, math.inf, *_fitted_penalty(failed)])


def _fitted_penalty(failed: Assessment) -> list[float]:
    """The β that the answer shows by βb = Σc, unless it is one of 0, 1 and ∞."""
    r, bias = failed.residuals, failed.answer.bias
    beta = float(f"{r.coef.sum() / float(bias):.2g}") if r and bias else 0
    return [beta] if 1e-5 < beta < 1e5 and beta != 1 else []


def _other_objectives(failed: Assessment, losses: list[str], betas: list[float]) -> Hypotheses:
    """The members of the family with these losses and penalties, but not the stated one."""
    stated = failed.problem
    for loss, beta in ((loss, beta) for loss in losses for beta in betas):
        if not stated.has_nu and (loss, beta) != (stated.loss, stated.bias_penalty):
            member: dict[str, Any] = {"loss": loss, "bias_penalty": beta}
            options = as_arguments(**{k: v for k, v in member.items() if v != getattr(stated, k)})
            message = (
                f"The answer is optimal for another objective: {LOSS_WORDS[loss]}, with "
                f"{_bias_words(beta)}. If that is meant, test the program with {options}."
            )
            yield from for_problem(failed, message, None, options, **member)


def _bias_words(beta: float) -> str:
    if beta == math.inf:
        return "no bias, which is what the dual gives without its equality constraint"
    return (
        f"a regularised bias, ½βb² for β = {beta:g}, as from a constant feature"
        if beta
        else "a free bias"
    )


# Another C, ν or ε.


@mistake("mean-loss", on=Problem, about="C")
def mean_loss(problem: Problem, failed: Assessment) -> Hypotheses:
    if (C := problem.scalars.get("C", math.inf)) < math.inf:
        for count in dict.fromkeys([problem.n, float(problem.weights.sum())]):
            message = (
                f"The answer is optimal for C/n = {C / count:g}, so the loss is a mean over the "
                "rows. Here C multiplies their sum: give the solver C·n."
            )
            yield from for_problem(failed, message, C / count, C=C / count)


@mistake("no-upper-bound", on=Classification, about="C")
def no_upper_bound(problem: Classification, failed: Assessment) -> Hypotheses:
    message = (
        "The answer is optimal for the hard margin: the upper bound α ≤ C is not enforced, or is "
        "too high. Add that bound or, if only the hard margin is meant, test the program with "
        f"{as_arguments(separable=True)}."
    )
    yield from for_problem(failed, message, C=math.inf)


@mistake("outside-box", Rank.FITTED, on=Classification | Regression)
def past_the_bound(problem: Classification | Regression, failed: Assessment) -> Hypotheses:
    """One multiplier beyond its bound does not tell another C from a step that overshoots."""
    if failed.residuals is None or "box" not in failed.broken:
        return
    sizes = np.abs(failed.residuals.coef)
    costs = sizes / np.maximum(problem.weights, 1e-300)
    if problem.n <= 2 or np.sum(costs > 0.9999 * costs.max()) <= 1:  # A bound would hold several.
        wider = np.maximum(problem.weights, sizes / problem.C)
        yield from for_problem(failed, OUTSIDE_BOX, sample_weight=wider)


@mistake("other-C", Rank.FITTED, on=Problem, about="C")
def other_C(problem: Problem, failed: Assessment) -> Hypotheses:
    yield from likely_C(problem, failed)
    if (stated := problem.scalars.get("C")) and not failed.answer.has_coef_or_w:
        found = search_parameter(failed, min(stated, 1e3 * problem.n), lambda C: {"C": C})
        yield from _other_values(failed, "C", found)


def likely_C(problem: Problem, failed: Assessment) -> Hypotheses:
    """The values that need no long search. A plane's C is worth finding at any size."""
    if (stated := problem.scalars.get("C")) and not failed.model_is_right:
        for C in _likely_costs(failed, stated):
            yield Hypothesis(_optimal_for("C", C, stated), failed.with_problem(C=C), C)


def _likely_costs(failed: Assessment, stated: float) -> list[float]:
    problem, answer, r = failed.problem, failed.answer, failed.residuals
    if r is not None:
        found = fitting.fitted_C(problem, r.coef, r.g)
        costs = [*fitting.roundings(found, 2e-3)[:1], found]
        if problem.has_nu:  # With no multiplier on its bound, only Σ|c| = CνΣv shows C.
            found = stated * fitting.fitted_nu(problem, r.coef) / problem.scalars["nu"]
            costs += fitting.roundings(found)[:1]
    elif answer.w is not None and answer.w.ndim == 1 and answer.bias is not None:
        found = fitting.fitted_C_of_plane(problem, answer.w, answer.bias) or 0
        costs = fitting.roundings(found, 0.02)[:3]
    else:
        costs = [stated / 2, 2 * stated, 1] if can_restate(failed) else []
    return [C for C in dict.fromkeys(costs) if C > 0 and not math.isclose(C, stated, rel_tol=2e-3)]


@mistake("other-nu", Rank.FITTED, about="nu")
def other_nu(problem: Problem, failed: Assessment) -> Hypotheses:
    if stated := problem.scalars.get("nu"):
        if r := failed.residuals:
            found = fitting.roundings(fitting.fitted_nu(problem, r.coef))[:1]
        else:
            found = search_parameter(failed, stated, lambda nu: {"nu": nu})
        yield from _other_values(failed, "nu", found)


@mistake("epsilon-halved", on=Regression)
def epsilon_halved(problem: Regression, failed: Assessment) -> Hypotheses:
    return _scaled_epsilon(failed, problem.epsilon / 2, "halved")


@mistake("epsilon-doubled", on=Regression)
def epsilon_doubled(problem: Regression, failed: Assessment) -> Hypotheses:
    return _scaled_epsilon(failed, 2 * problem.epsilon, "doubled")


@mistake("other-epsilon", Rank.FITTED, on=Regression, about="epsilon")
def other_epsilon(problem: Regression, failed: Assessment) -> Hypotheses:
    if r := failed.residuals:
        fitted = fitting.fitted_epsilon(problem, r.coef, failed.answer.bias, r.g)
        found = fitting.roundings(fitted, 0.02)[:3]
    else:
        found = search_parameter(failed, problem.epsilon or 0.01, lambda x: {"epsilon": x})
    yield from _other_values(failed, "epsilon", [0.0, *found])


def _scaled_epsilon(failed: Assessment, epsilon: float, how: str) -> Hypotheses:
    if epsilon:
        message = (
            f"The answer is optimal with ε {how}, to {epsilon:g}. The tube reaches ε to each side "
            "of f, so its full width is 2ε."
        )
        yield from for_problem(failed, message, epsilon, epsilon=epsilon)


def _other_values(failed: Assessment, name: str, values: Iterable[float]) -> Hypotheses:
    for value in values:
        message = _optimal_for(name, value, failed.problem.scalars[name])
        yield from for_problem(failed, message, value, "", **{name: value})


def _optimal_for(name: str, found: float, stated: float) -> str:
    symbol, relation = (
        fitting.SYMBOLS[name],
        {stated / 2: "half", 2 * stated: "twice"}.get(found, "not"),
    )
    return f"The answer is optimal for {symbol} = {found:.6g}, {relation} the stated {stated:g}."
