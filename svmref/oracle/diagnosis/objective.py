"""Answers that are optimal for another objective: its loss, bias, C, ν, ε, weights or labels."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from svmref.errors import Infeasible, InvalidInput, NotCertified
from svmref.numerics.precision import FLOAT64
from svmref.oracle.audit.assessment import Assessment
from svmref.oracle.diagnosis import fitting
from svmref.oracle.diagnosis.hypothesis import (
    SOLVED_ROWS,
    Hypotheses,
    Hypothesis,
    Rank,
    as_options,
    can_restate,
    coef_of,
    for_problem,
    mistake,
    nearest_optimum,
)
from svmref.oracle.diagnosis.solver import OUTSIDE_BOX
from svmref.problems import Classification, TwoClasses
from svmref.solvers import solve

LOSS_WORDS = {
    "hinge": "the hinge, C·Σξ",
    "squared-hinge": "the squared hinge, C·Σξ²",
    "least-squares": "least squares, C·Σ(y − f)²",
    "epsilon": "the ε-insensitive loss, C·Σξ",
    "squared-epsilon": "the squared ε-insensitive loss, C·Σξ²",
}


@mistake("no-margin")
def no_margin(failed: Assessment) -> Hypotheses:
    """The stated problem has no solution, or only w = 0, so a solver returns noise."""
    problem = failed.problem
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
        if problem.is_one_class and np.abs(g).max() < 1e-3 * problem.unit(g):
            yield Hypothesis(
                "The problem has no margin: the origin lies among the rows in feature space, so "
                "the optimal f is zero everywhere and any boundary is noise. "
                "Use an RBF kernel, or a larger ν."
            )


# Another loss, or another penalty on the bias.


@mistake("bias-missing", on="either", about="objective")
def machine_without_bias(failed: Assessment) -> Hypotheses:
    return _other_objectives(failed, [failed.problem.loss], [math.inf])


@mistake("bias-regularised", on="either", about="objective")
def bias_regularised(failed: Assessment) -> Hypotheses:
    return _other_objectives(failed, [failed.problem.loss], [1.0])


@mistake("bias-regularised", Rank.FITTED)
def bias_regularised_by_any_penalty(failed: Assessment) -> Hypotheses:
    return _other_objectives(failed, [failed.problem.loss], _fitted_penalty(failed))


@mistake("bias-free", on="either", about="objective")
def bias_free(failed: Assessment) -> Hypotheses:
    return _other_objectives(failed, [failed.problem.loss], [0.0])


@mistake("squared-hinge", on="either", about="objective")
def squared_loss(failed: Assessment) -> Hypotheses:
    return _other_loss(failed, failed.problem.losses[1:2])


@mistake("least-squares", on="either", about="objective")
def least_squares(failed: Assessment) -> Hypotheses:
    return _other_loss(failed, failed.problem.losses[2:])


@mistake("loss-not-squared", on="either", about="objective")
def loss_not_squared(failed: Assessment) -> Hypotheses:
    return _other_loss(failed, failed.problem.losses[:1])


def _other_loss(failed: Assessment, losses: Iterable[str]) -> Hypotheses:
    others = [loss for loss in losses if loss != failed.problem.loss]
    return _other_objectives(failed, others, [0.0, 1.0, math.inf, *_fitted_penalty(failed)])


def _fitted_penalty(failed: Assessment) -> list[float]:
    """The β that the answer shows by βb = Σc, unless it is one of 0, 1 and ∞."""
    coef, bias = coef_of(failed), failed.answer.bias
    beta = float(f"{coef.sum() / float(bias):.2g}") if coef is not None and bias else 0
    return [beta] if 1e-5 < beta < 1e5 and beta != 1 else []


def _other_objectives(failed: Assessment, losses: list[str], betas: list[float]) -> Hypotheses:
    """The members of the family with these losses and penalties, but not the stated one."""
    stated = failed.problem
    for loss, beta in ((loss, beta) for loss in losses for beta in betas):
        if not stated.has_nu and (loss, beta) != (stated.loss, stated.bias_penalty):
            member: dict[str, Any] = {"loss": loss, "bias_penalty": beta}
            options = as_options(**{k: v for k, v in member.items() if v != getattr(stated, k)})
            message = (
                f"The answer is optimal for another objective: {LOSS_WORDS[loss]}, with "
                f"{_bias(beta)}. If that is meant, test the program with {options}."
            )
            yield from for_problem(failed, message, None, options, **member)


def _bias(beta: float) -> str:
    if beta == math.inf:
        return "no bias, which is what the dual gives without its equality constraint"
    return (
        f"a regularised bias, ½βb² for β = {beta:g}, as from a constant feature"
        if beta
        else "a free bias"
    )


# Another C, ν or ε.


@mistake("mean-loss", on="either", about="C")
def mean_loss(failed: Assessment) -> Hypotheses:
    problem = failed.problem
    if (C := problem.scalars.get("C", math.inf)) < math.inf:
        for count in dict.fromkeys([problem.n, float(problem.weights.sum())]):
            message = (
                f"The answer is optimal for C/n = {C / count:g}, so the loss is a mean over the "
                "rows. Here C multiplies their sum: give the solver C·n."
            )
            yield from for_problem(failed, message, C / count, C=C / count)


@mistake("no-upper-bound", about="C")
def no_upper_bound(failed: Assessment) -> Hypotheses:
    if not isinstance(failed.problem, Classification):
        return
    message = (
        "The answer is optimal for the hard margin: the upper bound α ≤ C is not enforced, or is "
        "too high. Add that bound or, if only the hard margin is meant, test the program with "
        f"{as_options(separable=True)}."
    )
    yield from for_problem(failed, message, C=math.inf)


@mistake("outside-box", Rank.FITTED)
def past_the_bound(failed: Assessment) -> Hypotheses:
    """One multiplier beyond its bound does not tell another C from a step that overshoots."""
    problem, coef = failed.problem, coef_of(failed)
    if coef is not None and "box" in failed.broken and not problem.has_nu and not _capped(failed):
        wider = np.maximum(problem.weights, np.abs(coef) / problem.scalars["C"])
        yield from for_problem(failed, OUTSIDE_BOX, sample_weight=wider)


@mistake("other-C", Rank.FITTED, on="either", about="C")
def other_C(failed: Assessment) -> Hypotheses:
    yield from likely_C(failed)
    stated = failed.problem.scalars.get("C")
    if stated and failed.answer.coef is None and failed.answer.w is None:
        guess = min(stated, 1e3 * failed.problem.n)
        for C in nearest_optimum(failed, guess, lambda C: {"C": C}):
            yield from for_problem(failed, _optimal_for("C", C, stated), C, C=C)


def likely_C(failed: Assessment) -> Hypotheses:
    """The values that need no long search. A plane's C is worth finding at any size."""
    if (stated := failed.problem.scalars.get("C")) and not failed.holds:
        for C in _likely_costs(failed, stated):
            yield Hypothesis(_optimal_for("C", C, stated), failed.with_problem(C=C), C)


def _likely_costs(failed: Assessment, stated: float) -> list[float]:
    problem, answer, r = failed.problem, failed.answer, failed.residuals
    if r is not None:
        found = fitting.fitted_C(problem, r.coef, FLOAT64.lift(r.product.g))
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
def other_nu(failed: Assessment) -> Hypotheses:
    if stated := failed.problem.scalars.get("nu"):
        if (coef := coef_of(failed)) is None:
            found = nearest_optimum(failed, stated, lambda nu: {"nu": nu})
        else:
            found = fitting.roundings(fitting.fitted_nu(failed.problem, coef))[:1]
        for nu in found:
            yield from for_problem(failed, _optimal_for("ν", nu, stated), nu, nu=nu)


@mistake("epsilon-halved")
def epsilon_halved(failed: Assessment) -> Hypotheses:
    return _epsilon_times(failed, 0.5, "halved")


@mistake("epsilon-doubled")
def epsilon_doubled(failed: Assessment) -> Hypotheses:
    return _epsilon_times(failed, 2, "doubled")


@mistake("other-epsilon", Rank.FITTED, about="epsilon")
def other_epsilon(failed: Assessment) -> Hypotheses:
    stated, r = failed.problem.scalars.get("epsilon"), failed.residuals
    if stated is None:
        return
    if r is None:
        found = nearest_optimum(failed, stated or 0.01, lambda epsilon: {"epsilon": epsilon})
    else:
        g = FLOAT64.lift(r.product.g)
        fitted = fitting.fitted_epsilon(failed.problem, r.coef, failed.answer.bias, g)
        found = fitting.roundings(fitted, 0.02)[:3]
    for epsilon in (0.0, *found):
        yield from for_problem(failed, _optimal_for("ε", epsilon, stated), epsilon, epsilon=epsilon)


def _epsilon_times(failed: Assessment, factor: float, word: str) -> Hypotheses:
    if epsilon := factor * failed.problem.scalars.get("epsilon", 0):
        message = (
            f"The answer is optimal with ε {word}, to {epsilon:g}. The tube reaches ε to each side "
            "of f, so its full width is 2ε."
        )
        yield from for_problem(failed, message, epsilon, epsilon=epsilon)


def _optimal_for(symbol: str, found: float, stated: float) -> str:
    relation = {stated / 2: "half", 2 * stated: "twice"}.get(found, "not")
    return f"The answer is optimal for {symbol} = {found:.6g}, {relation} the stated {stated:g}."


def _capped(failed: Assessment) -> bool:
    """Whether several multipliers share the largest value, as they do on a bound."""
    sizes = np.abs(FLOAT64.lift(failed.answer.coef)) / np.maximum(failed.problem.weights, 1e-300)
    return failed.problem.n > 2 and int(np.sum(sizes > 0.9999 * sizes.max())) > 1


# Other weights or labels.


@mistake("weights-ignored", on="either")
def weights_ignored(failed: Assessment) -> Hypotheses:
    if (failed.problem.weights != 1).any():
        message = (
            "The weights are ignored: the answer is optimal if every row has weight 1. "
            "A row's weight multiplies its C."
        )
        yield from for_problem(failed, message, sample_weight=None)


@mistake("weights-swapped")
def weights_swapped(failed: Assessment) -> Hypotheses:
    problem = failed.problem
    if isinstance(problem, TwoClasses) and (problem.weights != 1).any():
        v, positive = problem.weights, problem.signs > 0
        ratio = v[~positive].mean() / v[positive].mean()
        message = "The weights are swapped: the answer is optimal if each class has the other's."
        yield from for_problem(failed, message, sample_weight=v * ratio**problem.signs)


@mistake("class-weights", Rank.COMBINED)
def class_weights(failed: Assessment) -> Hypotheses:
    """Weights that nobody asked for lift one class's multipliers past their bound."""
    problem, coef = failed.problem, coef_of(failed)
    if not isinstance(problem, Classification) or coef is None or "box" not in failed.broken:
        return
    low, high = fitting.class_costs(problem, coef)
    if min(low, high) > 0 and not math.isclose(low, high, rel_tol=0.01):
        negative, positive = problem.classes.tolist()
        message = (
            "The classes are weighted: the answer is optimal if each has its own C, "
            f"{low:.4g} for class {negative!r:.40} and {high:.4g} for class {positive!r:.40}. "
            "Turn the class weights off."
        )
        weights = problem.weights * np.where(problem.signs > 0, high, low)
        yield from for_problem(failed, message, C=1, sample_weight=weights)


@mistake("labels-flipped")
def labels_flipped(failed: Assessment) -> Hypotheses:
    problem = failed.problem
    if isinstance(problem, TwoClasses):
        negative, positive = problem.classes.tolist()
        message = (
            f"The labels are flipped: the answer is optimal if {negative!r:.40} is the positive "
            f"class. Here f is positive for the greater label, {positive!r:.40}."
        )
        yield from for_problem(failed, message, y=-problem.signs)
