"""The first path of an audit: judge coefficients and a bias by the KKT conditions.

They are never compared with ours, since neither is unique. Only f is, and only where the
conditions leave a doubt.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from svmref.dual import best_multipliers, middle
from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array, spaced
from svmref.numerics.gram import gram_operator
from svmref.oracle.audit.answer import Answer
from svmref.oracle.audit.function import bias_finding, compare_values, shape_doubts
from svmref.oracle.audit.optimum import Optimum
from svmref.oracle.audit.outputs import MANY, NO_BIAS, ROWS_ONLY, probes
from svmref.oracle.audit.residuals import (
    RELATIVE,
    Residuals,
    function_tolerance,
    magnitude,
    variation,
)
from svmref.oracle.report import Finding, Report, distinguishable, worst
from svmref.problems import Problem

#: An error in a coefficient is gross from this many times tol, as a share of the largest one.
GROSS = 3
#: Up to so many rows a solve is cheap, so the residuals alone pass only an exact answer.
SMALL = 1_000

_NOT_OPTIMAL = "The coefficients are not optimal. "


def judge_conditions(r: Residuals) -> Report | None:
    """The verdict by the KKT conditions alone, or None if they leave a doubt."""
    findings = kkt_findings(r)
    try:
        r.problem.require_convex()
    except InvalidInput as error:
        return _not_convex(error, findings)
    if {finding.id for finding in findings} == {"bias"}:
        return Report(findings, confirmed=("The coefficients are optimal.",))
    if findings:
        return Report(gross) if (gross := gross_findings(r)) else None
    return Report(confirmed=(_conditions_hold(r),)) if residuals_suffice(r) else None


def kkt_findings(r: Residuals) -> tuple[Finding, ...]:
    """The conditions that the answer breaks. Its bias is judged only if the rest is right."""
    least, most = r.allowed_biases(r.limit)
    findings = [_box(r), _balance(r)]
    if r.epsilon is not None:
        findings.append(_nu_sum(r))
    if least > most:
        findings.append(_optimality(r, middle(least, most) if r.bias is None else r.bias))
    if any(findings) or r.bias is None:
        return tuple(filter(None, findings))

    violations, error = r.violations(r.bias), _bias_error(r)
    if error > r.limit:
        finding = bias_finding(r.offset, r.bias, r.best_biases, r.limit)
        return (replace(finding, rows=worst(violations - r.limit, _rows(r))),)
    return (_optimality(r, r.bias),) if violations.max() > r.limit else ()


def gross_findings(r: Residuals) -> tuple[Finding, ...]:
    """What is wrong with the coefficients even if each is taken to be slightly off.

    An interior point leaves none on its bound, and a file may hold only a few of their digits.
    """
    typical = max(float(np.median(r.lengths)) ** 2, 1e-16 * r.kappa)
    # If the optimal coefficients are all zero, the largest is itself only an error.
    size = max(np.abs(r.c).max(), min((r.hi - r.lo).max(), r.u / typical))
    findings = kkt_findings(replace(r, coef_error=GROSS * r.tol * size))
    return tuple(finding for finding in findings if finding.id != "bias")


def residuals_suffice(r: Residuals) -> bool:
    """Whether the residuals are so small that f need not be compared with the optimum.

    An error in the residuals can move f by many times as much, above all at rows far from the
    rest. So they must be small beside the variation of f. A variable with a larger residual must
    lie so near its bound that putting all such variables on theirs would not move f.
    """
    bias = middle(*r.best_biases) if r.bias is None else r.bias
    problem, f = r.problem, r.g + (r.offset + bias)
    scale = min(r.u, variation(problem, f))
    if problem.n <= SMALL:
        limit = min(1e-6, r.tol / 5) * scale
    else:
        at_rows = np.maximum(magnitude(problem, f, f), scale) / r.relative_lengths
        limit = r.tol / 5 * min(scale, at_rows.min())
    # How far each variable is from the bound that its residual points to, or else from its box.
    residual, outside = r.t - bias, np.maximum(-np.minimum(r.room_to_rise, r.room_to_fall), 0)
    misplaced = np.where(
        residual > limit, r.room_to_rise, np.where(residual < -limit, r.room_to_fall, outside)
    )
    effect = r.kappa * (np.abs(misplaced).sum() + abs(r.imbalance))
    return bool(effect <= r.tol * scale and max(_bias_error(r), r.product.rounding) <= limit)


def judge_by_effect(optimum: Optimum, answer: Answer, r: Residuals) -> Report:
    """Where the conditions leave a doubt, compare the coefficients' f with the optimum.

    Small violations are excused only if f is right to a fifth of the usual tolerance. If there are
    none, a row far from the origin gets a wider one, as it magnifies the solver's stopping error.
    """
    if r.product.rounding > r.tol * r.u / 10:
        doubt = (
            f"Our own rounding error, {r.product.rounding:.3g}, hides the answer, and the problem "
            "is too large for higher precision. Centre and scale X."
        )
        return Report(doubts=(doubt,))
    small_errors = kkt_findings(r)
    Z, rows = probes(r.problem, MANY if small_errors else ROWS_ONLY)
    output = answer.as_output(r.problem, Z, rows, r.product.precision)
    row_factor = 1 / 5 if small_errors else r.relative_lengths[rows]
    report = compare_values(optimum, output, r.tol, row_factor=row_factor)
    if report:
        report = report.adding(notes=shape_doubts(optimum, output))
    if not small_errors:
        return Report(confirmed=(_conditions_hold(r),) if report else ()) + report
    not_optimal = tuple(finding for finding in small_errors if finding.id == "optimality")
    if report.findings and not report.confirmed and not_optimal:
        return Report(not_optimal)  # It tells the author more than a wrong value of f does.
    effect = "and do not move f" if report else "but may be what moves f"
    errors = " ".join(finding.message.removeprefix(_NOT_OPTIMAL) for finding in small_errors)
    note = f"The coefficients have errors that are small beside the largest, {effect}. {errors}"
    return report.adding(notes=[note])


def with_caveats(report: Report, answer: Answer, r: Residuals) -> Report:
    """The report, with what limits it: rounded support vectors, or no bias."""
    if answer.ambiguous and report.findings:
        doubt = (
            "The support vectors are rounded so much that they fit several rows. With the nearest "
            "rows the answer fails. Give the rows as support, or more digits."
        )
        return Report(doubts=(doubt,))
    if (moved := _effect_of_rounded_vectors(r.problem, answer)) > function_tolerance(r.tol) * r.u:
        note = (
            "The support vectors were matched to the training rows, and the verdict is on those. "
            f"Their rounding moves f by {moved:.3g}, so keep more digits in a model that predicts."
        )
        report = report.adding(notes=[note])
    return report.adding(doubts=[NO_BIAS]) if r.bias is None else report


def _conditions_hold(r: Residuals) -> str:
    if r.bias is None:
        return "The coefficients are optimal."
    measured = f"{abs(r.violations(r.bias).max()):.2g} (tolerance {r.limit:.3g})"
    return f"The coefficients and the bias are optimal: the largest KKT residual is {measured}."


def _not_convex(error: InvalidInput, findings: tuple[Finding, ...]) -> Report:
    """A KKT point need not be optimal, so what the conditions say is only a remark."""
    met = "The answer meets the KKT conditions, as a solver for convex problems would leave it."
    notes = [f"It is not even a KKT point. {finding.message}" for finding in findings] or [met]
    return Report(doubts=(f"{str(error)[0].upper()}{str(error)[1:]}.",), notes=tuple(notes))


def _effect_of_rounded_vectors(problem: Problem, answer: Answer) -> float:
    if answer.rounded_vectors is None or not problem.kernel.takes_features:
        return 0.0
    (V, coef), Z = answer.rounded_vectors, problem.X[spaced(problem.n, 32)]
    g = replace(answer, bias=None).decision_values(problem, Z)
    return float(np.abs(gram_operator(problem.kernel, V, Z).matvec(coef) - g).max())


def _bias_error(r: Residuals) -> float:
    return 0 if r.bias is None else max(r.best_biases[0] - r.bias, r.bias - r.best_biases[1], 0)


def _rows(r: Residuals) -> Array:
    """Each variable's training row, and −1 for the origin's."""
    return np.where(r.of_rows, r.row, -1)


def _box(r: Residuals) -> Finding | None:
    """Each variable lies between its bounds."""
    outside = -np.minimum(r.room_to_rise, r.room_to_fall)
    allowed = r.tol * (RELATIVE * np.abs(r.c) + r.S / 10) + r.coef_error
    if (outside <= allowed).all():
        return None
    j = int((outside - allowed).argmax())
    c, lo, hi = distinguishable(r.c[j], r.lo[j], r.hi[j])
    message = f"The coefficient of row {r.number(j)} is {c}, outside its box [{lo}, {hi}]."
    if others := np.count_nonzero(outside > allowed) - 1:
        message += f" So {'is' if others == 1 else 'are'} {others} more."
    rows = worst(outside - allowed, r.row)
    return Finding("box", message, "kkt-dual-feasible", float(outside[j]), float(allowed[j]), rows)


def _balance(r: Residuals) -> Finding | None:
    """The variables have their sum, so nearly that the difference cannot move f."""
    allowed = r.tol * min(float(r.S.max()), r.delta or math.inf) + r.sum_error
    if abs(r.imbalance) <= allowed:
        return None
    given, wanted = distinguishable(r.delta + r.imbalance, r.delta)
    wanted = f"νΣv = {wanted}" if r.delta else wanted
    message = f"The coefficients sum to {given}, but must sum to {wanted}."
    return Finding("balance", message, "kkt-stationarity", abs(r.imbalance), allowed)


def _nu_sum(r: Residuals) -> Finding | None:
    """In ν-regression Σ|c| is at most CνΣv, and equals it unless the tube has closed."""
    used, budget = float(np.abs(r.c).sum()), r.problem.scalars["nu"] * float(r.hi.sum())
    allowed = r.tol * (2 * min(float(r.S.max()), budget) + RELATIVE * budget) + r.sum_error
    if used - budget <= allowed and (budget - used <= allowed or (r.epsilon or 0) <= r.limit):
        return None
    message = "The sizes of the coefficients sum to {}, but must sum to CνΣv = {}."
    message = message.format(*distinguishable(used, budget))
    return Finding("balance", message, "nu-property", abs(used - budget), allowed)


def _optimality(r: Residuals, bias: float) -> Finding:
    """Describe the worst violation at this bias."""
    violations = r.violations(bias)
    j = int(violations.argmax())
    if r.of_rows[j]:
        fault = _describe_row(r, j, bias)
    else:
        given, wanted = distinguishable(r.offset + bias, r.offset + r.t[j])
        fault = f"With the penalty β on the bias, b must be Σc/β = {wanted}, but they need {given}."
    claim = "svr-points" if r.problem.is_regression else "kkt-slackness"
    rows = worst(violations - r.limit, _rows(r))
    return Finding("optimality", _NOT_OPTIMAL + fault, claim, float(violations[j]), r.limit, rows)


def _describe_row(r: Residuals, j: int, bias: float) -> str:
    """Where variable j's row lies, and the multiplier that this calls for."""
    problem, side = r.problem, r.signs[j]
    error = float(r.t[j] + r.diagonal[j] * r.c[j] - bias)
    if problem.is_regression:
        edge = "upper" if side > 0 else "lower"
        place = f"lies {abs(error):.3g} {'above' if error > 0 else 'below'} the tube's {edge} edge"
    elif problem.is_one_class:
        place = f"has f(x) = {-error:.3g}, {'outside' if error > 0 else 'inside'} the boundary"
    else:
        margin = distinguishable(1 - side * error, 1)[0]
        place = f"has y·f(x) = {margin}, {'short of' if side * error > 0 else 'beyond'} the margin"
    best = best_multipliers(np.array([error]), r.lo[[j]], r.hi[[j]], r.diagonal[[j]])[0]
    if math.isinf(best):
        return f"Row {r.number(j)} {place}, which a hard margin forbids."
    given, wanted = distinguishable(side * r.c[j], side * best)
    return f"Row {r.number(j)} {place}, so its multiplier must be {wanted}, but it is {given}."
