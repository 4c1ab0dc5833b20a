"""How fast the oracle is."""

import warnings
from dataclasses import replace

from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, SVR, LinearSVC

import svmref
from tests.benchmarks import peers
from tests.benchmarks.data import curved, describe, problem_for, text, two_classes
from tests.benchmarks.measure import head, row, timed


def audit(setting):
    """Auditing an answer that has coefficients.

    The answer is scikit-learn's. The share is of its own time to predict the training rows.
    """
    head("data", "problem", "audit", "verdict", "scikit-learn's prediction", "share")
    cases = [(two_classes, "rbf"), (two_classes, "poly"), (two_classes, "linear"), (curved, "rbf")]
    for make, kernel in setting.some(cases):
        problem = problem_for(*make(setting.size(6_000)), kernel, 1)
        fitted = peers.fit("scikit-learn", problem)
        ours = timed(audit_afresh, problem, *peers.answer(problem, fitted))
        theirs = timed(fitted.predict, problem.X)
        share = f"{ours.seconds / theirs.seconds:.2f}"
        row(*describe(problem), ours, ours.value.verdict, theirs, share)
    X, target = text(setting.size(20_000), 50_000)
    training = timed(LinearSVC().fit, X, target > 0)
    ours = timed(svmref.audit_estimator, training.value, X, target > 0)
    print(
        f"\nAuditing a `LinearSVC` on {X.shape[0]:,} rows of text takes {ours} "
        f"(verdict: {ours.value.verdict}), and training it {training}."
    )


def audit_afresh(problem, coef, bias):
    return svmref.audit(replace(problem), svmref.Candidate(coef=coef, bias=bias))


def campaign(setting):
    """Campaigns.

    `svmref.check` with its defaults. The time of a failure includes shrinking and diagnosis.
    """
    head("program", "time", "result")
    programs = {
        "scikit-learn's SVC": SVC,
        "scikit-learn's SVR": SVR,
        "stops after 20 steps": SVC(max_iter=20),
        "averages the bias over all support vectors": _mean_bias,
    }
    for name, program in setting.some(programs.items()):
        timing = timed(_check, program, 10 if setting.quick else None, runs=1)
        row(name, timing, timing.value)


def _check(program, examples):
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svmref.check(program, examples=examples)
    except svmref.CheckFailed as failure:
        return f"fails on {failure.problem.n} rows"
    return "passes"


def _mean_bias(problem):
    solution = svmref.solve(problem)
    residuals = problem.y - problem.kernel(problem.X) @ solution.coef
    return svmref.Candidate(coef=solution.coef, bias=residuals[solution.support].mean())
