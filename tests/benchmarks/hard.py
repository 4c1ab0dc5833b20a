"""Who is right on inputs that defeat float64, and how long it takes."""

import json
import warnings
from collections import Counter
from pathlib import Path

from svmref import RBF, Classification, Infeasible, Linear, SvmrefError, certify, solve
from svmref.formats import problem_from_json
from tests.benchmarks import peers
from tests.benchmarks.data import describe
from tests.benchmarks.measure import Timing, apart, head, row, timed
from tests.benchmarks.solving import solve_afresh
from tests.solvers.hard_families import draw
from tests.solvers.referee import Truth, is_right

OUTCOMES = RIGHT, WRONG, SAYS_SO, TOO_SLOW = "right", "silently wrong", "says so", "no answer"
LIMIT = 1


def score(setting):
    """Hard cases.

    An answer is right if its decision values and its objective are within 1e-6 of the optimum,
    or if it shows that there is none. "Says so" is an error or a warning. scikit-learn runs with
    tol = 1e-9; it and the QP are stopped after 1 s.
    """
    solvers = ["svmref", "scikit-learn", "QP"]
    solve(draw("huge_C", 0))
    tallies, slowest = [Counter() for _ in solvers], Timing(0)
    for problem, optimum in setting.some(_cases(setting)):
        results = [timed(_ours, problem, optimum, "smo", runs=1)]
        for judge, *options in [_scikit_learn], [_ours, "qp"]:
            result = apart(LIMIT, _once, judge, problem, optimum, *options)
            results.append(result or Timing(LIMIT, TOO_SLOW, capped=True))
        for tally, result in zip(tallies, results, strict=True):
            tally[result.value] += 1
        slowest = max(slowest, results[0], key=lambda timing: timing.seconds)
    head("solver", *OUTCOMES)
    for solver, tally in zip(solvers, tallies, strict=True):
        row(solver, *(tally[outcome] for outcome in OUTCOMES))
    print(f"\nsvmref's slowest case took {slowest}. Times include judging the answer.")


def unscaled(setting):
    """Real data that is not scaled.

    Spam with the linear kernel, and svmguide1 at the corners of the usual grid.
    """
    cases = [("spam", Linear(), C) for C in (1, 32)]
    cases += [("svmguide1", RBF(2.0**g), 2.0**c) for g in (-15, 3) for c in (-5, 15)]
    if not (cases := [case for case in cases if case[0] in setting.files]):
        print("Left out: --data holds neither file.")
        return
    head("case", "data", "problem", "γ", "svmref", "gap", "precision")
    for name, kernel, C in setting.some(cases):
        problem = Classification(*setting.files[name], kernel=kernel, C=C)
        timing = timed(solve_afresh, problem)
        proof, gamma = timing.value.certificate, getattr(kernel, "gamma", None)
        cells = f"{gamma:.2g}" if gamma else "", timing, f"{proof.relative_gap:.0e}"
        row(name, *describe(problem), *cells, proof.precision)


def _cases(setting):
    """Each case's problem and optimum, which is None if it is infeasible."""
    path = setting.cases or Path(__file__).parents[1] / "cases" / "hard.json"
    for case in json.loads(path.read_text(encoding="utf-8")):
        optimum = Truth.of(case) if case["status"] == "optimal" else None
        yield problem_from_json(case["problem"]), optimum


def _once(judge, *arguments):
    return timed(judge, *arguments, runs=1)


def _ours(problem, optimum, method):
    try:
        solution = solve_afresh(problem, method)
    except Infeasible:
        return WRONG if optimum else RIGHT
    except SvmrefError:
        return SAYS_SO
    return RIGHT if optimum and is_right(optimum, problem, solution) else WRONG


def _scikit_learn(problem, optimum):
    try:
        with warnings.catch_warnings(action="error"):
            fitted = peers.fit("scikit-learn", problem, tol=1e-9)
    except (ValueError, Warning):
        return SAYS_SO
    if not len(fitted.support_):  # It then refuses to predict, but its answer is its bias.
        f = fitted.intercept_
    else:
        f = getattr(fitted, "decision_function", fitted.predict)(problem.X)
    value = certify(problem, *peers.answer(problem, fitted)).dual
    return RIGHT if optimum and optimum.accepts(f, value) else WRONG
