"""Model files record neither C, ν, ε nor class weights. Read them from the coefficients.

Each is taken at the value that suits the answer best, and the report says so: the audit then shows
that the model is the optimum of *some* problem, not that it is the one that was meant.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array, dense
from svmref.numerics.precision import FLOAT64
from svmref.oracle.adapters.parts import Part, Training, audit_parts
from svmref.oracle.audit.answer import Unusable, read_answer
from svmref.oracle.audit.evidence import gather
from svmref.oracle.audit.standing import half_widths, stand
from svmref.oracle.report import Report
from svmref.problems import Classification, NuClassification, Problem, Regression

SYMBOLS = {"C": "C", "nu": "ν", "epsilon": "ε"}


def audit_unstated(
    training: Training, parts: Sequence[Part], given: Mapping[str, float | None], tol: float
) -> Report:
    """Audit a model with whichever of C, nu and epsilon are given, and infer the others.

    Args:
        training: The data, the kernel and the kind of machine.
        parts: The model's machines. Their candidates need coefficients if anything is inferred.
        given: Values by name. None, or no entry, means that it is not known.
        tol: The tolerance of `audit`.
    """
    needed = training.machine.scalar_names()
    known = {name: value for name, value in given.items() if value is not None}
    unused = unused_notes([name for name in known if name not in needed], training.machine.task)
    settings = {name: known[name] for name in needed if name in known}
    if len(settings) == len(needed):
        return audit_parts(training, parts, settings, tol).adding(notes=unused)
    try:
        sizes = [_sizes(training, part) for part in parts]
    except Unusable as error:
        return Report(findings=(error.finding,))
    inferred = _infer(training, parts, sizes, settings, tol)
    report = audit_parts(training, parts, settings | inferred, tol)
    if report.findings and training.machine is Classification and (training.weights == 1).all():
        return _with_class_weights(training, parts, sizes, tol) or _inferring(report, inferred)
    return _inferring(report, inferred).adding(notes=unused)


def inference_note(values: str, names: Sequence[str]) -> str:
    """Say what was inferred, and what the verdict therefore does not show."""
    symbols, one = " and ".join(SYMBOLS.get(name, name) for name in names), len(names) == 1
    return (
        f"{values} {'was' if one else 'were'} inferred from the model. A wrong value "
        f"cannot be caught this way: give {symbols} to check {'it' if one else 'them'} too."
    )


def unused_notes(names: Sequence[str], task: str) -> list[str]:
    """Say which options have no part in the task. The training tools ignore them too."""
    return [f"{SYMBOLS.get(name, name)} was given, but {task} does not use it." for name in names]


def _inferring(report: Report, inferred: Mapping[str, float]) -> Report:
    digits = {name: 3 if name == "epsilon" else 6 for name in inferred}
    values = " and ".join(f"{SYMBOLS[k]} = {value:.{digits[k]}g}" for k, value in inferred.items())
    return report.adding(notes=[inference_note(values, list(inferred))])


def _sizes(training: Training, part: Part) -> Array:
    """|coef| for each of a part's rows, read against a problem that any answer fits into."""
    stand_in, settings = training, {}
    if training.machine is NuClassification:
        stand_in = replace(training, machine=Classification)
    elif part.candidate.support_vectors is not None and "C" in training.machine.scalar_names():
        # Equal rows share their coefficients by filling their boxes in turn.
        given = part.candidate.alpha if part.candidate.coef is None else part.candidate.coef
        largest = float(np.abs(FLOAT64.lift(dense(given))).max(initial=0))
        settings = {"C": largest} if 1e-100 < largest < 1e100 else {}
    coef = read_answer(stand_in.problem(part.rows, settings), part.candidate).coef
    if coef is None:
        raise InvalidInput("an answer without coefficients does not show C, ν or ε; give them")
    return np.abs(FLOAT64.lift(coef))


def _infer(
    training: Training,
    parts: Sequence[Part],
    sizes: Sequence[Array],
    known: Mapping[str, float],
    tol: float,
) -> dict[str, float]:
    """The missing settings. The largest |coef|/weight is C, if any coefficient is on its bound.

    If none is, every larger C has the same answer, and so this one serves as well.
    """
    weights = [training.weights[part.rows] for part in parts]
    caps = [float((c[w > 0] / w[w > 0]).max()) or 1.0 for c, w in zip(sizes, weights, strict=True)]
    means = [float(c.sum() / w.sum()) for c, w in zip(sizes, weights, strict=True)]
    needed, found = training.machine.scalar_names(), {}
    if "C" in needed and "C" not in known:
        found["C"] = max(*caps, means[0] / known["nu"] if known.get("nu", 0) > 0 else 0)
    if "nu" in needed and "nu" not in known:
        if training.machine is NuClassification:
            nu = min(mean / cap for mean, cap in zip(means, caps, strict=True))
            nu = min(nu, *(_max_nu(training, part) for part in parts))
        else:
            nu = means[0] / {**known, **found}.get("C", 1.0)
        found["nu"] = min(max(nu, 1e-12), 1.0)
    if "epsilon" in needed and "epsilon" not in known:
        problem = training.problem(parts[0].rows, {**known, **found, "epsilon": 0.0})
        found["epsilon"] = _epsilon(problem, parts[0], tol)
    return found


def _max_nu(training: Training, part: Part) -> float:
    y, w = training.y[part.rows], training.weights[part.rows]
    share = math.fsum(w[y == y[0]]) / math.fsum(w)
    return 2 * min(share, 1 - share)


def _epsilon(problem: Problem, part: Part, tol: float) -> float:
    """The half-width of the tube: no row with room to grow lies outside, and no support inside."""
    assert isinstance(problem, Regression)
    answer = read_answer(problem, part.candidate)
    assert answer.coef is not None
    s = stand(problem, gather(problem, answer.coef, tol), None, tol)
    (rise, fall), edges = s.freedom, []
    for side in (slice(problem.n), slice(problem.n, None)):
        t = s.t[side]
        least = t.max(where=rise[side] > 0.5, initial=-math.inf)
        edges.append((least, t.min(where=fall[side] > 0.5, initial=math.inf)))
    if answer.bias is None:
        (top_least, top_most), (low_least, low_most) = edges
        least, most = (top_least - low_most) / 2, (top_most - low_least) / 2
    else:
        least, most = half_widths(edges, float(answer.bias) - s.anchor)
    least = max(least, 0)
    return float(least if most == math.inf else max(least + most, 0) / 2)


def _with_class_weights(
    training: Training, parts: Sequence[Part], sizes: Sequence[Array], tol: float
) -> Report | None:
    """The report under one C for each class, if the classes' largest coefficients differ."""
    classes, code = np.unique(training.y, return_inverse=True)
    caps = np.zeros(len(classes))
    for part, size in zip(parts, sizes, strict=True):
        np.maximum.at(caps, code[part.rows], size)
    if caps.min() == 0 or np.allclose(caps, caps[0], rtol=1e-6, atol=0):
        return None
    report = audit_parts(replace(training, weights=caps[code]), parts, {"C": 1.0}, tol)
    each = ", ".join(f"{C:.6g} for class {k}" for k, C in zip(classes.tolist(), caps, strict=True))
    note = inference_note(f"No single C fits. With class weights, C = {each}", ["C", "the weights"])
    return report.adding(notes=[note])
