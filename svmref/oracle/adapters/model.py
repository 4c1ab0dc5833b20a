"""`audit_model`: judge a trained model of any source, and infer the settings that it lacks.

Model files record neither C, ν, ε nor class weights, so those are guessed from the model's numbers.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from svmref.errors import InvalidInput, NotCertified, SvmrefError
from svmref.formats.data import Data
from svmref.formats.model import TrainedModel
from svmref.joint import row_losses
from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64
from svmref.oracle.adapters.l1 import audit_l1, l1_norm, l1_optimum
from svmref.oracle.adapters.machines import (
    PartAudit,
    audit_machines,
    audit_part,
    known_settings,
    parts_of,
    require_labels,
    unmatched_support,
    unused_note,
    wrong_data,
)
from svmref.oracle.audit.answer import read_answer
from svmref.oracle.audit.assessment import as_tolerance
from svmref.oracle.diagnosis import fitting
from svmref.oracle.diagnosis.fitting import SYMBOLS
from svmref.oracle.report import Report, Unusable
from svmref.problems import SCALARS, Multiclass, Problem

#: What is tried for a LIBLINEAR model: the defaults of `train`, and LinearSVR's ε.
USUAL = {"epsilon": (0.1, 0.0), "nu": (0.5,)}
#: Values that every training set allows. They stand in while the real ones are sought.
PLACEHOLDERS = {"C": 1.0, "nu": 1e-12, "epsilon": 0.0}
#: The most costs that a search tries, and the most steps a row that it gives each solve.
SEARCH_ROUNDS, SEARCH_STEPS = 60, 200

#: Settings to try, and the note that tells the reader of them.
Guess = tuple[Data, str]


def audit_model(
    model: TrainedModel, data: Data, tol: float, audit_one: PartAudit | None = None
) -> Report:
    """Judge whether every machine of a model solves its training problem.

    Whichever of C, ν and ε is neither stated nor recorded is inferred, and the report says so.

    Args:
        model: The model.
        data: What it was trained on. Its settings overrule the model's own.
        tol: As in `audit`.
        audit_one: The audit of each machine. By default `audit_part`, or else `audit_l1`.

    Raises:
        InvalidInput: If the data cannot be the model's.
    """
    tol, audit_one = as_tolerance(tol), audit_one or (audit_l1 if model.l1 else audit_part)
    if (width := data.X.shape[1]) != (own := model.layout.width):
        raise wrong_data(f"X has {width} features, but the model was fitted on {own}")
    if model.labels:  # It may leave out a class that has no weight.
        counted = (data.weights > 0) | np.isin(data.targets, model.labels)
        require_labels(model.labels, data.targets[counted])
    if len(rows := _support_in_other_classes(model, data)):
        return unmatched_support("have another label in the data than in the model", rows)
    needed, known = model.kind.scalar_names(), known_settings(model, data)
    if missing := [name for name in needed if name not in known]:
        report = _audit_inferring(model, data, missing, tol, audit_one)
    else:
        report = audit_machines(model, data, tol, audit_one)
    unused = [SYMBOLS[name] for name in SCALARS if name in data.settings and name not in needed]
    return report.adding(notes=[unused_note(symbol, model.task) for symbol in unused])


def _support_in_other_classes(model: TrainedModel, data: Data) -> Array:
    """The support rows that are not among the rows of their machine."""
    n, indexed = data.X.shape[0], (m for m in model.machines if m.support is not None)
    strays = [np.setdiff1d(np.asarray(m.support), m.rows(data.y, n)) for m in indexed]
    return np.unique(np.concatenate([np.empty(0, int), *strays]))


def _audit_inferring(
    model: TrainedModel,
    data: Data,
    missing: Sequence[str],
    tol: float,
    audit_one: PartAudit,
) -> Report:
    """Take the first guess at the missing settings under which the model does not fail.

    The audit then shows that the model is the optimum of some problem, and not that this is the
    problem that was meant.
    """
    tried, guesses = [], _from_planes if model.only_planes else _from_coefficients
    try:
        for guess, note in guesses(model, data, missing):
            report = audit_machines(model, guess, tol, audit_one, seek_causes=False)
            if not report.findings:
                return report.adding(notes=[note])
            tried.append((guess, note))
    except Unusable as error:
        return error.report
    if not model.only_planes:
        return audit_machines(model, tried[0][0], tol, audit_one).adding(notes=[tried[0][1]])
    if assumed := [SYMBOLS[name] for name in missing if name != "C"]:
        doubt = f"The file does not record {assumed[0]}, and the usual values do not fit. Give it."
        return Report(doubts=(doubt,))
    note = "C was not given, and no C fits. The findings are for the default, C = 1."
    return audit_machines(model, data.stating(C=1.0), tol, audit_one).adding(notes=[note])


# Guesses at the missing settings, the likeliest first. The last may add class weights.


def likely_C(model: TrainedModel, data: Data) -> list[float]:
    """Round values of C that suit the first few planes of a LIBLINEAR model."""
    few = model if model.joint else replace(model, machines=model.machines[:3])
    if model.l1 or model.joint:
        found = _costs(few, data, by_class=False)
    else:
        parts = parts_of(few, data.stating(C=1.0))
        each = (
            fitting.fitted_C_of_plane(p.problem, p.candidate.w, p.candidate.bias) for p in parts
        )
        found = [C for C in each if C]
    rounded = (fitting.roundings(C, within=0.02)[:3] for C in sorted(found, reverse=True))
    return list(dict.fromkeys(C for values in rounded for C in values))


def _from_coefficients(model: TrainedModel, data: Data, missing: Sequence[str]) -> Iterator[Guess]:
    """The least C whose box holds the coefficients, and then the ν or ε that goes with it."""

    def answers(**values: float) -> Iterator[tuple[Problem, Array, Any]]:
        guess = data.stating(**{name: PLACEHOLDERS[name] for name in missing} | values)
        for _, _, problem, candidate in parts_of(model, guess):
            if model.joint or (answer := read_answer(problem, candidate)).coef is None:
                raise InvalidInput(f"this answer does not show {' or '.join(missing)}; give it")
            yield problem, answer.coef, answer.bias

    found: dict[str, float] = {}
    if "C" in missing:
        # Equal rows share a coefficient by filling their boxes in turn, so the box must be near.
        given = (m.extra.get("coef", m.extra.get("alpha", m.coef)) for m in model.machines)
        sizes = [np.abs(FLOAT64.lift(coef)).max(initial=0) for coef in given if coef is not None]
        box = float(max(sizes, default=0))
        box = box if 1e-100 < box < 1e100 else 1.0
        found["C"] = max(_least_C(problem, coef, data) for problem, coef, _ in answers(C=box))
    if "nu" in missing:
        found["nu"] = min(_feasible_nu(problem, coef) for problem, coef, _ in answers(**found))
    if "epsilon" in missing:
        found["epsilon"] = fitting.fitted_epsilon(*next(answers(**found)))
    yield _with_values(data, found)

    if _may_have_class_weights(model, data) and model.by_votes:
        costs = dict.fromkeys(model.labels, 0.0)
        for machine, (problem, coef, _) in zip(model.machines, answers(**found), strict=True):
            pair = fitting.class_costs(problem, coef)
            for label, cost in zip(sorted(machine.classes), pair, strict=True):
                costs[label] = max(costs[label], cost)
        if 0 < min(costs.values()) < max(costs.values()) * (1 - 1e-6):
            yield _with_costs(data, costs)


def _least_C(problem: Problem, coef: Array, data: Data) -> float:
    """In ν-regression with a known ν, C must also allow the sum of the coefficients' sizes."""
    C = fitting.fitted_C(problem, coef)
    if problem.has_nu and data.settings.get("nu"):
        C = max(C, problem.scalars["C"] * fitting.fitted_nu(problem, coef) / problem.scalars["nu"])
    return C or 1.0


def _feasible_nu(problem: Problem, coef: Array) -> float:
    nu = min(fitting.fitted_nu(problem, coef), problem.max_nu)
    return max(nu, PLACEHOLDERS["nu"])


def _from_planes(model: TrainedModel, data: Data, missing: Sequence[str]) -> Iterator[Guess]:
    """The usual values of ε or ν, each with the values of C that suit it, and the default C."""
    usual = [{name: value} for name in missing for value in USUAL.get(name, ())]
    for values in usual or [{}]:
        if "C" not in missing:
            yield _with_values(data, values)
            continue
        for C in dict.fromkeys([*likely_C(model, data.stating(**values)), 1.0]):
            yield _with_values(data, {"C": C, **values})
    if not _may_have_class_weights(model, data):
        return
    against_rest = len(model.machines) > 1 and not model.joint
    # Where no costs suit the first machine, the search over all of them is spared.
    if against_rest and not _costs(replace(model, machines=model.machines[:1]), data):
        return
    if costs := _costs(model, data):
        if against_rest:
            yield _with_costs(data, dict(zip(model.labels, costs[1:], strict=True)), costs[0])
        else:
            yield _with_costs(data, dict(zip(sorted(model.labels), costs, strict=True)))


def _costs(model: TrainedModel, data: Data, by_class: bool = True) -> list[float]:
    """The C for each group of rows under which a classifier's planes are optimal, if any.

    The groups are all rows; or each class; or, against the rest, the rest and then each class.
    The planes' objective less the optimal one is convex in these costs. Its slope in a group's
    cost is that group's loss less its loss at the optimum.
    """
    from scipy.optimize import minimize

    def planes() -> Iterator[tuple[Problem, Array, float, Array]]:
        for m, (_, _, problem, plane) in enumerate(parts_of(model, data.stating(C=1.0))):
            groups = by_class * np.unique(problem.arrays["y"], return_inverse=True)[1]
            groups *= 1 if model.joint else m + 1
            yield problem, groups, *_terms(problem, plane.w, plane.bias, model.l1)

    count, total_penalty, total_loss = 0, 0.0, 0.0
    for problem, groups, penalty, losses in planes():
        count = max(count, groups.max() + 1)
        total_penalty, total_loss = total_penalty + penalty, total_loss + problem.weights @ losses
    if not 0 < total_penalty < math.inf:
        return []
    scale = total_penalty / max(total_loss, 1)

    def excess(costs: Array) -> tuple[float, Array]:
        value, slopes = 0.0, np.zeros(count)
        for problem, groups, penalty, losses in planes():
            weighted = replace(problem, sample_weight=problem.weights * scale * costs[groups])
            least_penalty, least_losses = _terms(problem, *_optimum(weighted, model.l1), model.l1)
            value += penalty - least_penalty
            slopes += scale * np.bincount(groups, problem.weights * (losses - least_losses), count)
        return float(value + costs @ slopes) / total_penalty, slopes / total_penalty

    limits = {"bounds": [(1e-4, 1e4)] * count, "options": {"maxfun": SEARCH_ROUNDS, "gtol": 1e-6}}
    try:
        best = minimize(excess, np.ones(count), jac=True, **limits)
    except SvmrefError:
        return []
    return [float(f"{cost:.3g}") for cost in scale * best.x] if best.fun < 0.05 else []


def _terms(problem: Problem, w: Array, bias: Any, l1: bool) -> tuple[float, Array]:
    """A classifier's penalty, and each row's loss. A joint one has a plane for each class."""
    f = (problem.X @ w.T + bias).T
    if isinstance(problem, Multiclass):
        losses = row_losses(problem, f)
    else:
        losses = np.maximum(1 - problem.targets * f, 0) ** (2 if problem.squared_loss else 1)
    if l1:
        return l1_norm(problem, w, bias), losses
    beta = problem.bias_penalty if problem.bias_penalty < math.inf else 0
    return float(np.sum(w**2) + beta * np.sum(bias**2)) / 2, losses


def _optimum(problem: Problem, l1: bool) -> tuple[Array, Any]:
    from svmref.solvers import solve

    if l1:
        if (optimum := l1_optimum(problem)) is None:
            raise NotCertified("the L1 objective could not be solved")
        return optimum
    model = solve(problem, tol=1e-4, max_iter=10_000 + SEARCH_STEPS * problem.n)
    if isinstance(problem, Multiclass):
        return np.array([s.w for s in model.solutions]), np.array([s.bias for s in model.solutions])
    return model.w, float(model.bias)


def _with_values(data: Data, values: Mapping[str, float]) -> Guess:
    shown = (f"{SYMBOLS[k]} = {x:.{3 if k == 'epsilon' else 6}g}" for k, x in values.items())
    return data.stating(**values), _note(" and ".join(shown), [SYMBOLS[k] for k in values])


def _with_costs(data: Data, costs: Mapping[Any, float], C: float = 1.0) -> Guess:
    each = ", ".join(f"{cost:.6g} for class {label}" for label, cost in sorted(costs.items()))
    factors = {label: cost / C for label, cost in costs.items()}
    note = _note(f"No single C fits. With class weights, C = {each}", ["C", "the weights"])
    return data.stating(C=C, class_weight=factors), note


def _note(values: str, names: Sequence[str]) -> str:
    verb, pronoun = ("was", "it") if len(names) == 1 else ("were", "them")
    return (
        f"{values} {verb} inferred from the model. A wrong value cannot be caught this way: "
        f"give {' and '.join(names)} to check {pronoun} too."
    )


def _may_have_class_weights(model: TrainedModel, data: Data) -> bool:
    return bool(model.labels) and not model.has_nu and (data.weights == 1).all()
