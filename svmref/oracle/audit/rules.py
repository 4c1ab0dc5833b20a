"""The rules that judge coefficients and a bias. They need no solver and no other answer."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from svmref.dual import middle
from svmref.oracle.audit.evidence import NEGLIGIBLE, deviation
from svmref.oracle.audit.standing import RELATIVE, Standing
from svmref.oracle.report import Finding, Report, worst
from svmref.problems import NuRegression, OneClass, Problem, RealTargets

#: A function may differ from another by this many times tol, and be the same answer.
FUNCTION = 5


class TooFlat(str):
    """The doubt that f is so flat that an answer within the tolerance may still be wrong."""

    __slots__ = ()


def judge(problem: Problem, s: Standing) -> Report:
    """Judge the coefficients and then, if they allow it, the bias."""
    limit = s.tol * s.u
    rounding = s.rounding if s.rounding > NEGLIGIBLE * limit else 0
    report = _judge(problem, s, limit + rounding)
    if rounding and report and (rounding >= limit or not _judge(problem, s, limit - rounding)):
        doubt = (
            f"Our own rounding error, {rounding:.3g}, hides the answer at the tolerance "
            f"{limit:.3g}, and the problem is too large for higher precision. Centre and scale X."
        )
        return Report(doubts=(doubt,))
    if report and isinstance(problem, OneClass):
        return report.adding(doubts=_too_flat(s))
    return report


def _judge(problem: Problem, s: Standing, limit: float) -> Report:
    least, most = s.allowed_biases(limit)
    findings = [box(s), balance(s)]
    if isinstance(problem, NuRegression):
        findings.append(_mass(problem, s, limit))
    if least > most:
        findings.append(_optimality(problem, s, middle(least, most), limit))
    if any(findings):
        return Report(findings=tuple(filter(None, findings)))
    if s.bias is None:
        return Report(confirmed=("The coefficients are optimal.",))

    violation = float(s.violations(s.bias).max())
    error = max(s.best_biases[0] - s.bias, s.bias - s.best_biases[1])
    if max(violation, error) <= limit:
        measured = f"the largest KKT residual is {abs(violation):.2g} (tolerance {limit:.3g})"
        return Report(confirmed=(f"The coefficients and the bias are optimal: {measured}.",))
    if error <= limit / 2:
        return Report(findings=(_optimality(problem, s, s.bias, limit),))
    finding = bias_finding(s.anchor, s.bias, s.best_biases, max(violation, error), limit)
    finding = replace(finding, rows=worst(s.violations(s.bias) - limit, s.row))
    return Report(findings=(finding,), confirmed=("The coefficients are optimal.",))


def box(s: Standing) -> Finding | None:
    """Each variable lies between its bounds."""
    outside = -np.minimum(s.above, s.below)
    allowed = s.tol * (RELATIVE * np.abs(s.c) + s.S / 10)
    if (outside <= allowed).all():
        return None
    j = int((outside - allowed).argmax())
    others = np.count_nonzero(outside > allowed) - 1
    c, lo, hi = distinguishable(s.c[j], s.lo[j], s.hi[j])
    message = f"The coefficient of row {s.row[j]} is {c}, outside its box [{lo}, {hi}]."
    message += f" So {'is' if others == 1 else 'are'} {others} more." * bool(others)
    rows = worst(outside - allowed, s.row)
    return Finding("box", message, "kkt-dual-feasible", float(outside[j]), float(allowed[j]), rows)


def balance(s: Standing) -> Finding | None:
    """The variables have their sum, so nearly that the difference cannot change f's shape."""
    allowed = s.tol * min(float(s.S.max()), s.u / s.geometry.leverage, s.delta or math.inf)
    if abs(s.imbalance) <= allowed:
        return None
    given, wanted = distinguishable(s.delta + s.imbalance, s.delta)
    message = (
        f"The coefficients sum to {given}, but must sum to {'νΣw = ' * bool(s.delta)}{wanted}."
    )
    return Finding("balance", message, "kkt-stationarity", abs(s.imbalance), allowed)


def bias_finding(
    anchor: float, bias: float, interval: tuple[float, float], size: float, limit: float
) -> Finding:
    """A bias outside its interval. Both are measured from the anchor."""
    shown = distinguishable(*(_tidy(anchor + b, limit) for b in (bias, *interval)))
    message = "The bias {} lies outside [{}, {}], the interval of optimal biases.".format(*shown)
    return Finding("bias", message, "bias", size, limit)


def stray_effect(s: Standing) -> float:
    """A bound on what the variables that should be on a bound, and are only near it, do to f.

    The rules let each one miss by a little. Thousands of them, or a huge C, can add up.
    """
    r = s.t - (middle(*s.best_biases) if s.bias is None else s.bias)
    limit = s.tol * s.u + s.rounding
    outside = np.maximum(-np.minimum(s.above, s.below), 0)
    stray = np.where(r > limit, s.above, np.where(r < -limit, s.below, outside))
    return float(np.abs(stray).sum()) * s.geometry.kappa


def only_crumbs(problem: Problem, s: Standing) -> bool:
    """Whether the rules hold once distances from a bound are ignored below a millionth of max|c|.

    An interior point under a huge C leaves such crumbs. They may or may not move f.
    """
    crumb = RELATIVE * s.tol * float(np.abs(s.c).max())
    above, below = (
        np.where(room < crumb, np.minimum(room, 0), room) for room in (s.above, s.below)
    )
    return bool(judge(problem, replace(s, above=above, below=below)))


def distinguishable(*values: float) -> list[str]:
    """The values with as many digits as it takes to tell the first from the others."""
    for digits in range(3, 18):
        shown = [f"{value + 0.0:.{digits}g}" for value in values]
        if shown[0] not in shown[1:]:
            break
    return shown


def _mass(problem: NuRegression, s: Standing, limit: float) -> Finding | None:
    """Σ|c| is at most CνΣw, and equals it unless the tube has closed."""
    used, budget = float(np.abs(s.c).sum()), problem.nu * float(s.hi.sum())
    allowed = s.tol * (2 * min(float(s.S.max()), budget) + RELATIVE * budget)
    if used - budget <= allowed and (budget - used <= allowed or (s.epsilon or 0) <= limit):
        return None
    message = "The sizes of the coefficients sum to {}, but must sum to CνΣw = {}."
    message = message.format(*distinguishable(used, budget))
    return Finding("balance", message, "nu-property", abs(used - budget), allowed)


def _optimality(problem: Problem, s: Standing, bias: float, limit: float) -> Finding:
    """Describe the worst violation, at the answer's own bias if it has one."""
    bias = bias if s.bias is None else s.bias
    violations = s.violations(bias)
    j = int(violations.argmax())
    upward = s.hi[j] > 0
    r, c = float(s.t[j] - bias), float(s.c[j] if upward else -s.c[j])
    should_grow = (r > 0) == upward
    if isinstance(problem, RealTargets):
        edge = "upper" if upward else "lower"
        place = f"lies {abs(r):.3g} {'above' if r > 0 else 'below'} the {edge} edge of the tube"
    elif isinstance(problem, OneClass):
        place = f"has f(x) = {-r:.3g}, {'outside' if r > 0 else 'inside'} the boundary"
    else:
        margin = distinguishable(1 - r if upward else 1 + r, 1)[0]
        place = f"has y·f(x) = {margin}, {'short of' if should_grow else 'beyond'} the margin"
    shown, bound = distinguishable(c, float(s.hi[j] - s.lo[j]) if should_grow else 0)
    duty = "which a hard margin forbids" if bound == "inf" else f"so its multiplier must be {bound}"
    message = (
        f"The coefficients are not optimal. Row {s.row[j]} {place}, {duty}"
        f"{f', but it is {shown}' * (bound != 'inf')}."
    )
    claim = "svr-points" if isinstance(problem, RealTargets) else "kkt-slackness"
    rows = worst(violations - limit, s.row)
    return Finding("optimality", message, claim, float(violations[j]), limit, rows)


def _tidy(value: float, limit: float) -> float:
    """Zero for what is only noise around it."""
    return value if abs(value) > NEGLIGIBLE * limit else 0.0


def _too_flat(s: Standing) -> tuple[str, ...]:
    """Under a small γ or a small ν, one-class's u can dwarf all that f does."""
    b = middle(*s.best_biases) if s.bias is None else s.bias
    scale = max(deviation(s.t[s.hi > 0]), s.delta * s.geometry.typical)
    violation = float(s.violations(b).max())
    if scale == 0 or violation <= FUNCTION * s.tol * scale + s.rounding:
        return ()
    doubt = TooFlat(
        f"The KKT residual {violation:.3g} is small beside the kernel sums ({s.u:.3g}), but f "
        f"varies by only about {scale:.3g} over the rows, so it may move the boundary. "
        "A smaller tol decides."
    )
    return (doubt,)
