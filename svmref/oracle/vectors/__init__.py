"""Small problems with certified answers, for projects that want no Python in their tests."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmref import __version__
from svmref.errors import InvalidInput
from svmref.formats.json_text import dumps, plain
from svmref.formats.problem_json import problem_to_json
from svmref.kernels import Linear, Precomputed, name_of
from svmref.numerics.arrays import Array
from svmref.oracle.audit.verdict import TOL
from svmref.oracle.campaign.scope import Names, Scope
from svmref.oracle.vectors.cases import CASES, MISTAKES, Case
from svmref.problems import Problem
from svmref.solvers import solve

FORMAT, VERSION = "svmref-vectors", 1
RULE = (
    "Train on problem. Let f be your decision values at points, and s = f[0] - decision[0] "
    "clipped to [-bias_slack, bias_slack]. Pass if every |f[i] - decision[i] - s| <= tolerance."
)
#: Digits past these are rounding, and would differ from one machine to the next.
DECIMALS = 10


def vectors(tasks: Names = "all", kernels: Names = "all") -> dict[str, Any]:
    """The file of test vectors, as a JSON object."""
    kinds = Scope.of(tasks, kernels, False, "default").kinds
    cases = [c for c in CASES if (c.problem.task, name_of(c.problem.kernel)) in kinds]
    if not cases:
        raise InvalidInput("no vector has one of these tasks with one of these kernels")
    caught = {mistake for case in cases for mistake in case.catches}
    return {
        "format": FORMAT,
        "version": VERSION,
        "svmref": __version__,
        "rule": RULE,
        "mistakes": {name: text for name, text in MISTAKES.items() if name in caught},
        "vectors": [_vector(case) for case in cases],
    }


def as_text(file: dict[str, Any]) -> str:
    """The file's JSON, with a line for each field of each vector."""

    def lines(value: Any, depth: int) -> str:
        margin = "\n" + "  " * depth
        if isinstance(value, dict) and depth < 4:
            items = [f"{dumps(key)}: {lines(item, depth + 1)}" for key, item in value.items()]
            return f"{{{margin}  " + f",{margin}  ".join(items) + f"{margin}}}"
        if isinstance(value, list) and depth < 2:
            items = [lines(item, depth + 1) for item in value]
            return f"[{margin}  " + f",{margin}  ".join(items) + f"{margin}]"
        return dumps(value)

    return lines(file, 0) + "\n"


def _vector(case: Case) -> dict[str, Any]:
    problem, solution = case.problem, solve(case.problem)
    points, (least, greatest) = _points(problem), solution.bias_interval
    u = problem.unit(solution.decision_function(problem.X) - solution.bias)
    answer = {"coef": solution.coef, "bias": solution.bias, "objective": solution.certificate.dual}
    if isinstance(problem.kernel, Linear):
        answer["w"] = solution.w
    return {
        "name": case.name,
        "about": case.about,
        "catches": list(case.catches),
        "problem": problem_to_json(problem),
        "points": plain(points),
        "decision": _rounded(solution.decision_function(points)),
        "bias_slack": _rounded((greatest - least) / 2),
        "tolerance": float(f"{2 * TOL * u:.2g}"),
        "answer": {name: _rounded(value) for name, value in answer.items()},
    }


def _points(problem: Problem) -> Array:
    """The training rows, and then the midpoint of each with the next."""
    X = problem.X
    return X if isinstance(problem.kernel, Precomputed) else np.vstack([X, (X[:-1] + X[1:]) / 2])


def _rounded(values: Any) -> Any:
    return plain(np.round(values, DECIMALS) + 0)
