"""The second path of an audit: judge a function by comparing it with a certified solution."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64
from svmref.oracle.audit.optimum import Optimum
from svmref.oracle.audit.outputs import Output
from svmref.oracle.audit.residuals import (
    NEGLIGIBLE,
    function_tolerance,
    spreads,
)
from svmref.oracle.report import Finding, Report, distinguishable, worst


def judge_output(optimum: Optimum, output: Output, tol: float, w: Array | None) -> Report:
    """The verdict on an answer that shows this output, and perhaps w, but no coefficients."""
    if output.labels is not None:
        return compare_labels(optimum, output, tol)
    report = compare_values(optimum, output, tol, w=w)
    if report and (doubts := shape_doubts(optimum, output)):
        report = Report(doubts=doubts)
    return report.adding(doubts=output.doubts)


def compare_values(
    optimum: Optimum, output: Output, tol: float, *, row_factor: Any = 1, w: Array | None = None
) -> Report:
    """Whether these values are an optimal f's. `row_factor` scales the tolerance at the rows."""
    problem, ours = optimum.problem, optimum.at(output.Z)
    s, d, shifts = nearest_optimal(optimum, output, ours)
    ours = s * ours + d
    allowed = optimum.allowed(ours, tol) * np.where(output.rows >= 0, row_factor, 1) + optimum.noise
    claim = "svr-duality" if problem.is_regression else "uniqueness"
    finding = _mismatch(output, ours, allowed, shifts, "function", claim)
    if not finding and problem.labels:
        band = np.where(output.rows >= 0, s * optimum.row_band(tol), 1e300)  # Only rows count.
        finding = _mismatch(output.as_labels(), ours, band, shifts)
    outliers = _outliers(optimum, output, tol)
    if finding := finding or next(iter(outliers.findings), None):
        return _finding_or_bias(optimum, output, ours, shifts, finding)
    if w is not None and (finding := _wrong_w(optimum, w, s, tol)):
        return Report((finding,))

    if optimum.noise > optimum.allowed(ours, tol).min():
        return Report(doubts=(f"The optimum itself is known only to {optimum.noise:.3g}.",))
    f = output.aligned(ours, allowed, shifts)
    error = float((output.errors(f) * allowed.min() / allowed).max())
    measured = f"within {error:.2g} of the optimum (tolerance {allowed.min():.3g})"
    return Report(confirmed=(f"At {len(f)} points, {output.name} is {measured}.",)) + outliers


def nearest_optimal(
    optimum: Optimum, output: Output, f: Array
) -> tuple[float, float, tuple[float, float]]:
    """The optimal s·f + d that is most like the output: s, d, and the shifts still allowed.

    Only ν-classification has a choice of s, when a class has no free support vector.
    """
    has_scale = optimum.problem.has_nu and optimum.problem.is_classification
    if not has_scale or output.labels is not None:
        return 1, 0, optimum.shifts
    s, d = line_through(f, output.values, weights=1 / np.maximum(f**2, 1))
    if not s > 0:
        return 1, 0, (0, 0)
    d = 0 if output.lacks_bias else d
    low, high = (
        min(max((d + side) / s, edge[0]), edge[1])
        for side, edge in zip((-1, 1), optimum.edges, strict=True)
    )
    return 2 / (high - low), (high + low) / (high - low), (0, 0)


def shape_doubts(optimum: Optimum, output: Output) -> tuple[str, ...]:
    """Where f is nearly constant, values within the tolerance may still have the wrong shape."""
    at_rows, spread = output.rows >= 0, optimum.variation
    if not at_rows.any() or not optimum.noise < spread < optimum.u:
        return ()
    f, values = optimum.f[output.rows[at_rows]], output.values[at_rows]
    f = f * nearest_optimal(optimum, replace(output, values=values), f)[0]
    error = np.abs(values - f - np.median(values - f))
    if (error <= np.maximum(spread, np.abs(f - np.median(f))) / 4 + optimum.noise).all():
        return ()
    return (
        f"The optimal f varies by only about {spread:.3g} over the rows, and the answer's shape "
        f"differs from it by {error.max():.3g}. A smaller tol decides whether that matters.",
    )


def compare_labels(optimum: Optimum, output: Output, tol: float) -> Report:
    """Whether these labels are those of an optimal function, except near its boundary."""
    f, probe_band = optimum.at(output.Z), optimum.probe_band(tol)
    band = np.where(output.rows >= 0, optimum.row_band(tol), probe_band)
    if finding := _mismatch(output, f, band, optimum.shifts):
        return Report((finding,))
    same_boundary = bool((output.errors(f) <= band).all())
    return boundary_seen(output, np.sign(f[np.abs(f) > band]), probe_band, same_boundary)


def boundary_seen(output: Output, certain: Array, band: float, same_boundary: bool) -> Report:
    """The report on labels that are right for some optimal bias; if `same_boundary`, for ours.

    `certain` holds the optimum's labels at the points that are not within `band` of its boundary.
    """
    if len(np.unique(certain)) < 2:
        doubt = "The optimum has no clear boundary among these points. Give coef and bias."
        return Report(doubts=(doubt,))
    if not same_boundary:
        doubt = (
            "Many biases are optimal, and the boundary is not that of the middle one, where it was "
            "probed. Give coef and bias."
        )
        return Report(doubts=(doubt,))
    report = Report(confirmed=(f"At {len(output.rows)} points, the labels are the optimum's.",))
    if not output.covers_data:
        doubt = (
            "Labels at these points do not show where the boundary lies. Give predict as a "
            "function, or its labels at svmref.probe_points(problem)."
        )
        return report.adding(doubts=[doubt])
    seen = (
        f"Only the boundary was seen: it lies where the optimum has |f| ≤ {band:.2g}. "
        "The values of f and the coefficients were not checked."
    )
    return report.adding(notes=[seen])


def bias_finding(
    offset: float, bias: float, interval: tuple[float, float], limit: float
) -> Finding:
    """A bias outside its interval. Both are measured from the offset."""
    values = (offset + b for b in (bias, *interval))
    shown = distinguishable(*(b if abs(b) > NEGLIGIBLE * limit else 0.0 for b in values))
    message = "The bias {} lies outside [{}, {}], the interval of optimal biases.".format(*shown)
    return Finding("bias", message, "bias", max(interval[0] - bias, bias - interval[1]), limit)


def line_through(x: Array, y: Array, weights: Array | None = None) -> tuple[float, float]:
    """The slope and the intercept that fit y to x best. The slope is 0 if x is constant."""
    x_mean, y_mean = np.average(x, weights=weights), np.average(y, weights=weights)
    square = np.average((x - x_mean) ** 2, weights=weights)
    slope = np.average((x - x_mean) * (y - y_mean), weights=weights) / square if square else 0
    return float(slope), float(y_mean - slope * x_mean)


def _mismatch(
    output: Output,
    f: Array,
    allowed: Array,
    shifts: tuple[float, float],
    id: str = "labels",
    claim: str = "uniqueness",
) -> Finding | None:
    """The finding, if the output is not within what is allowed of f at any of its shifts."""
    shifted = output.aligned(f, allowed, shifts)
    finding = output.mismatch(shifted, allowed, id, claim)
    if finding and not output.lacks_bias and (np.abs(shifted - f) > allowed).any():
        remark = " Many biases are optimal, and this f has the one that suits the answer best."
        return replace(finding, message=finding.message + remark)
    return finding


def _outliers(optimum: Optimum, output: Output, tol: float) -> Report:
    """A one-class model may not leave far more than a share ν of the rows clearly outside."""
    problem = optimum.problem
    if not problem.is_one_class or output.lacks_bias:
        return Report()
    nu = problem.scalars["nu"]
    depth = tol / 5 * min(optimum.u, abs(float(optimum.solution.bias))) + optimum.noise
    outside = np.where(output.rows >= 0, -output.values, 0)
    rejected, clearly = (
        problem.weights[np.unique(output.rows[outside > least])].sum() / problem.weights.sum()
        for least in (optimum.noise, depth)
    )
    message = f"It rejects {rejected:.0%} of the training rows, where ν is {nu:g}."
    if clearly > (most := nu + max(0.1, 5 / problem.n)):
        rows = worst(outside - depth, output.rows)
        return Report((Finding("labels", message, "nu-property", outside.max(), depth, rows),))
    note = f"{message} The surplus lie on the boundary, where the solver's tolerance decides."
    return Report(notes=(note,) if rejected > most else ())


def _finding_or_bias(
    optimum: Optimum, output: Output, f: Array, shifts: tuple[float, float], finding: Finding
) -> Report:
    """Report the finding, or only the bias if f has its shape to a fifth of the tolerance."""
    assert finding.tolerance is not None
    shift = float(np.median(output.values - f))
    allowed = optimum.allowed(f, 1)
    allowed *= finding.tolerance / allowed.min() / 5
    if output.lacks_bias or (output.errors(f + shift) > allowed).any():
        return Report((finding,))
    bias = bias_finding(float(optimum.solution.bias), shift, shifts, finding.tolerance)
    return Report((bias,), confirmed=("f is optimal but for a constant.",))


def _wrong_w(optimum: Optimum, w: Array, scale: float, tol: float) -> Finding | None:
    """Compare w itself, since the rows may not span the direction in which it is wrong."""
    step, ours = spreads(optimum.problem) / 2, scale * optimum.solution.w
    error = step * (FLOAT64.lift(w) - ours)
    size = float(np.linalg.norm(error))
    allowed = function_tolerance(tol) * max(optimum.u, float(np.linalg.norm(step * ours)))
    if size <= allowed:
        return None
    j = int(np.abs(error).argmax())
    message = (
        f"w is right at the training rows, but not away from them: w[{j}] is {float(w[j]):.6g}, "
        f"where the optimum has {ours[j]:.6g}."
    )
    return Finding("w", message, "w-recovery", size, allowed)
