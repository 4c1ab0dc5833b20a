"""Right answers that are handed over wrongly, and predictions that do not follow from them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from svmref.dual import group_biases, middle
from svmref.numerics.arrays import dense
from svmref.numerics.precision import FLOAT64, precision_of
from svmref.oracle.audit.assessment import Assessment, assess
from svmref.oracle.audit.function import line_through
from svmref.oracle.audit.outputs import Output
from svmref.oracle.audit.residuals import BIAS_SLACK
from svmref.oracle.candidate import Candidate
from svmref.oracle.diagnosis.hypothesis import (
    Hypotheses,
    Hypothesis,
    Rank,
    cheap_optimum,
    map_values,
    mistake,
    more_than_bias,
)
from svmref.problems import (
    Multiclass,
    Problem,
    RealTargets,
    TwoClasses,
)

#: What predictions that multiply the bias by each factor do wrong.
BIAS_MISUSES = {
    0: "The predictions leave out the bias, where f adds it.",
    -1: "The predictions subtract the bias, where f adds it.",
}


# Signs, indices and scale.


@mistake("alpha-unsigned", on=TwoClasses | RealTargets)
def alpha_unsigned(problem: Problem, failed: Assessment) -> Hypotheses:
    if failed.residuals is None:
        return
    coef, signed = failed.residuals.coef, "α·y" if problem.labels else "α − α*"
    if failed.model_is_right:
        if not failed.with_answer(coef=np.abs(coef)).prediction_report.findings:
            what = "The predictions are" if failed.answer.w is None else "w is"
            yield Hypothesis(f"{what} summed with the multipliers α unsigned. Use {signed}.")
    elif coef.min() >= -1e-6 * coef.max() and not _gave_alpha(failed):
        message = f"coef holds the multipliers α unsigned. It must be {signed}; or give alpha."
        if problem.labels:
            yield Hypothesis(message, _times(failed, coef=problem.alpha_signs))
        elif ours := cheap_optimum(failed):
            signs = np.sign(FLOAT64.lift(ours.solution.coef))
            yield Hypothesis(message, _times(failed, coef=signs))


@mistake("alpha-signed", on=TwoClasses)
def alpha_signed(problem: TwoClasses, failed: Assessment) -> Hypotheses:
    if failed.residuals and _gave_alpha(failed):
        message = "alpha is already multiplied by the labels. Give it as coef."
        yield Hypothesis(message, _times(failed, coef=problem.signs))


@mistake("coef-negated")
def coef_negated(problem: Problem, failed: Assessment) -> Hypotheses:
    if failed.residuals and failed.broken:
        message = (
            "The coefficients are negated, but not the bias. They are α·y, with y = +1 for the "
            "greater label, or α − α* in regression."
        )
        yield Hypothesis(message, _times(failed, coef=-1))


@mistake("one-based", on=Problem)
def one_based(problem: Problem, failed: Assessment) -> Hypotheses:
    given = failed.candidate
    if given and given.support is not None and np.min(given.support, initial=1) >= 1:
        message = "support counts the rows from 1. Subtract 1: here they are counted from 0."
        from_zero = replace(given, support=np.subtract(given.support, 1))
        yield Hypothesis(message, _reread(failed, from_zero))


@mistake("w-as-support-vector")
def w_as_support_vector(problem: Problem, failed: Assessment) -> Hypotheses:
    """OpenCV keeps a linear machine so, and its f is positive for the lesser label."""
    given = failed.candidate
    if given is None or given.support_vectors is None or not problem.kernel.linear:
        return
    V = np.asarray(dense(given.support_vectors), float)
    if len(V) == 1 and given.bias is not None:
        w = V[0] * np.asarray(given.alpha if given.coef is None else given.coef, float).ravel()[0]
        for sign, form in ((1, "w=coef·vector, bias=bias"), (-1, "w=−coef·vector, bias=−bias")):
            message = (
                "The one support vector is w itself, as OpenCV keeps a linear machine. "
                f"Give Candidate({form})."
            )
            plane = Candidate(w=sign * w, bias=sign * np.asarray(given.bias, float))
            yield Hypothesis(message, _reread(failed, plane), form=form)


@mistake("rescaled", Rank.FITTED)
def rescaled(problem: Problem, failed: Assessment) -> Hypotheses:
    r, advice = failed.residuals, "Undo whatever scales it."
    if not failed.broken:
        return
    if r is None:
        if failed.optimum is None or (output := failed.outputs[0]).labels is not None:
            return
        factor = line_through(output.values, failed.optimum.at(output.Z))[0]
    elif problem.is_one_class:
        factor = r.delta / (np.abs(r.c).sum() or 1)
        advice = "Use LIBSVM's scaling, in which each α is at most its weight v, and Σα = νΣv."
    elif problem.has_nu and problem.is_classification:
        edges = group_biases(problem.dual(), -r.g, BIAS_SLACK)
        positive, negative = (middle(*edge) for edge in edges)
        factor = 2 / (negative - positive) if negative > positive else 0
        advice = "Divide by the margin ρ, as LIBSVM does, so that the margin lies at f = ±1."
    else:
        return
    if factor > 0:
        message = f"The answer is optimal once all of f is multiplied by {factor:.4g}. {advice}"
        outputs = map_values(failed, lambda f: f * factor)
        changed = _times(failed, coef=factor, bias=factor, w=factor).with_answer(outputs=outputs)
        yield Hypothesis(message, changed, factor)


# Digits and multipliers that were lost after the solver had finished.


@mistake("coef-rounded")
def coef_rounded(problem: Problem, failed: Assessment) -> Hypotheses:
    if (
        failed.residuals is None
        or not (coef := failed.residuals.coef).any()
        or not more_than_bias(failed)
    ):
        return
    places = next((k for k in range(2, 9) if (coef.round(k) == coef).all()), None)
    if places is None or (ours := cheap_optimum(failed)) is None:
        return
    errors = np.abs(FLOAT64.lift(ours.solution.coef) - coef)
    # A solver's own tolerance leaves its multipliers a little off ours.
    if errors.max() <= 0.6 * 10.0**-places + 1e-3 * np.abs(coef).max():
        yield Hypothesis(
            f"The coefficients are the optimal ones rounded to {places} decimals, which is too few "
            "for this problem. Keep all their digits."
        )


@mistake("dropped-small")
def dropped_small(problem: Problem, failed: Assessment) -> Hypotheses:
    """Put our own small coefficients where the answer has zeros."""
    if (r := failed.residuals) is None or "box" in failed.broken or not more_than_bias(failed):
        return
    coef, size = r.coef, np.abs(r.coef)
    # Dropping leaves the sum off, unless nothing is left. That spares other answers a solve.
    if abs(r.imbalance) < 1e-7 * size.sum() or (ours := cheap_optimum(failed)) is None:
        return
    missing = np.where(size == 0, FLOAT64.lift(ours.solution.coef), 0)
    largest = float(np.abs(missing).max())
    # If none is left, only a threshold that a program might really have explains it.
    if not 0 < largest < 0.999 * (size[size > 0].min() if size.any() else 0.1):
        return
    # Our coefficients are not the program's to the last digit, so the sum needs a nudge.
    excess = r.imbalance + missing.sum()
    if abs(excess) <= 0.05 * np.abs(missing).sum():
        restored = coef + missing - excess * np.abs(missing) / np.abs(missing).sum()
        message = (
            "Small coefficients were dropped: the answer is optimal with "
            f"{np.count_nonzero(missing)} more, of up to {largest:.3g}. A fixed threshold for "
            "support vectors fails when C is small or the kernel's values are large. Keep them all."
        )
        yield Hypothesis(message, failed.with_answer(coef=restored), largest)
        if "balance" in failed.broken:
            unbiased = failed.with_answer(coef=restored, bias=None, outputs=())
            yield Hypothesis(message, unbiased, largest)


# Predictions.


@mistake("predictions-negated")
def predictions_negated(problem: Problem, failed: Assessment) -> Hypotheses:
    if wrong := _wrong_predictions(failed):
        outputs = tuple(o.negated() if o in wrong else o for o in failed.answer.outputs)
        message = "The predictions are negated: f must be positive for the greater label."
        yield Hypothesis(message, failed.with_answer(outputs=outputs))


@mistake("predictions-bias")
def predictions_bias(problem: Problem, failed: Assessment) -> Hypotheses:
    """Where labels are all that the program shows, our own model stands in for its model."""
    wrong, model = _wrong_predictions(failed), failed
    if failed.optimum and failed.answer.only_labels:
        wrong, solution = list(failed.outputs), failed.optimum.solution
        model = failed.with_answer(coef=solution.coef, bias=solution.bias)
    if wrong and model.answer.bias is not None:
        for factor, message in BIAS_MISUSES.items():
            if not any(map(_times(model, bias=factor).wrong_prediction, wrong)):
                yield Hypothesis(message, form=message)


@mistake("label-codes", on=TwoClasses | Multiclass)
def label_codes(problem: Problem, failed: Assessment) -> Hypotheses:
    outputs, k = failed.answer.outputs, len(problem.labels)
    if not outputs or (given := outputs[-1].labels) is None:
        return
    for codes in ([*range(k)], [*range(1, k + 1)], *([[-1, 1]] if k == 2 else [])):
        if set(given.tolist()) <= set(codes) and codes != problem.labels:
            message = (
                f"predict gives the codes {codes!r:.40} in place of the labels. Return the "
                "labels of y that they stand for, in sorted order."
            )
            decoded = replace(outputs[-1], values=np.searchsorted(codes, given.astype(float)))
            yield Hypothesis(message, failed.with_answer(outputs=(*outputs[:-1], decoded)))


def _wrong_predictions(failed: Assessment) -> list[Output]:
    """The outputs that do not follow from a model that is right."""
    wrong = failed.model_is_right and failed.prediction_report.findings
    return [output for output in failed.answer.outputs if wrong and failed.wrong_prediction(output)]


def _gave_alpha(failed: Assessment) -> bool:
    return failed.candidate is not None and failed.candidate.alpha is not None


def _reread(failed: Assessment, candidate: Candidate) -> Assessment:
    return assess(failed.problem, candidate, failed.tol, quick=True)


def _times(failed: Assessment, **factors: Any) -> Assessment:
    """The assessment with these fields of the answer multiplied, keeping all their digits."""
    products = {}
    for name, factor in factors.items():
        if (values := getattr(failed.answer, name)) is not None:
            with precision_of(np.asarray(values)).context():
                products[name] = values * factor
    return failed.with_answer(**products)
