"""Right answers in another convention: signs, indices and scale; and slips in prediction."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from svmref.dual import group_biases, middle
from svmref.numerics.precision import FLOAT64
from svmref.oracle.audit.case import Case
from svmref.oracle.audit.comparison import line_through
from svmref.oracle.audit.standing import FLAT
from svmref.oracle.diagnosis.trial import (
    Trial,
    Trials,
    broken,
    holds,
    optimum,
    scaled,
    sizes,
    times,
)
from svmref.problems import NuClassification, OneClass, RealTargets, TwoClasses


def alpha_unsigned(case: Case) -> Trials:
    problem, coef = case.problem, case.answer.coef
    if coef is None or isinstance(problem, OneClass):
        return
    signed = "α − α*" if isinstance(problem, RealTargets) else "α·y"
    if holds(case):
        if not case.corrected(coef=times(coef, np.sign(FLOAT64.lift(coef)))).predictions.findings:
            yield Trial(f"The predictions use the multipliers α unsigned, where f sums {signed}.")
    elif FLOAT64.lift(coef).min() >= -1e-6 * sizes(case).max() and case.candidate.alpha is None:
        message = f"coef holds the multipliers α unsigned. It must be {signed}; or give alpha."
        if isinstance(problem, TwoClasses):
            yield Trial(message, case.corrected(coef=times(coef, problem.signs)))
        elif ours := optimum(case):
            signs = np.sign(FLOAT64.lift(ours.solution.coef))
            yield Trial(message, case.corrected(coef=times(coef, signs)))


def alpha_signed(case: Case) -> Trials:
    if case.candidate.alpha is not None and isinstance(case.problem, TwoClasses):
        message = "alpha is already multiplied by the labels. Give it as coef."
        yield Trial(message, case.corrected(coef=times(case.answer.coef, case.problem.signs)))


def coef_negated(case: Case) -> Trials:
    if case.answer.coef is not None and broken(case):
        message = (
            "The coefficients are negated, but not the bias. They are α·y, with y = +1 for the "
            "greater label, or α − α* in regression."
        )
        yield Trial(message, case.corrected(coef=times(case.answer.coef, -1)))


def one_based(case: Case) -> Trials:
    support = case.candidate.support
    if support is not None and np.min(support, initial=1) >= 1:
        candidate = replace(case.candidate, support=np.asarray(support) - 1)
        message = "support counts the rows from 1. Subtract 1: here they are counted from 0."
        yield Trial(message, replace(case, candidate=candidate).knowing(outputs=case.outputs))


def rescaled(case: Case) -> Trials:
    problem, advice = case.problem, "f is not scaled as a decision function is."
    if not broken(case):
        return
    if case.answer.coef is None:
        output, ours = case.outputs[0], optimum(case)
        if ours is None or output.labels is not None:
            return
        factor = line_through(output.values, ours.solution.decision_function(output.Z))[0]
    elif isinstance(problem, OneClass):
        factor = case.standing.delta / (sizes(case).sum() or 1)
        advice = "LIBSVM's scaling is used here: each α is at most its weight, and Σα = νΣw."
    elif isinstance(problem, NuClassification):
        g = FLOAT64.lift(case.evidence.response.g)
        positive, negative = (middle(*edge) for edge in group_biases(problem.dual(), -g, FLAT))
        factor = 2 / (negative - positive) if negative > positive else 0
        advice = "Divide by the margin ρ, as LIBSVM does, so that the margin lies at f = ±1."
    else:
        return
    if factor > 0:
        message = f"The answer is optimal once all of f is multiplied by {factor:.4g}. {advice}"
        yield Trial(message, scaled(case, factor), factor)


def predictions_negated(case: Case) -> Trials:
    if case.predictions.findings and holds(case):
        kept = 0 if case.answer.coef is not None else 1
        outputs = tuple(
            replace(o, values=-o.values) if k >= kept and case.departure(o) else o
            for k, o in enumerate(case.outputs)
        )
        message = "The predictions are negated: f must be positive for the greater label."
        yield Trial(message, case.corrected(outputs))


def predictions_bias(case: Case) -> Trials:
    if case.predictions.findings and holds(case) and case.answer.bias is not None:
        wrong = [output for output in case.outputs if case.departure(output)]
        for factor, fault in ((0, "leave out the bias"), (-1, "subtract the bias")):
            other = case.corrected(bias=times(case.answer.bias, factor))
            if not any(map(other.departure, wrong)):
                yield Trial(f"The predictions {fault}, where f adds it.")
