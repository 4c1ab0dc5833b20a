"""What a campaign found."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from svmref.errors import SvmrefError
from svmref.formats.problem_json import problem_to_json
from svmref.kernels import name_of
from svmref.oracle.campaign.scope import Scope
from svmref.oracle.campaign.source import regression_test
from svmref.oracle.campaign.targets import Subject
from svmref.oracle.campaign.trial import Trial
from svmref.oracle.report import Report
from svmref.problems import Problem
from svmref.solution import Solution
from svmref.solvers import solve


@dataclass(frozen=True, eq=False)
class Failure:
    """One way in which the program fails, on its smallest case.

    Attributes:
        kind: "wrong", "not-finite", "crash", "hang", "malformed" or "changed-input".
        problem: The smallest problem found.
        report: The audit of the program's answer to it, with the causes that fit the most cases.
        cases: How many of the campaign's problems failed in this way.
        answer: The numbers in the program's answer, by the names that `Candidate` gives them.
        traceback: Where a Python program crashed or hung.
        output: The end of what the program printed, if it ran in a process of its own.
        certain: Whether one tested cause alone explains every failing case that it was tried on.
        agreeing: How many other failing cases the report's causes fit.
        others: How many other failing cases they were tried on.
    """

    kind: str
    problem: Problem
    report: Report
    cases: int
    answer: dict[str, Any]
    traceback: str
    output: str
    certain: bool = False
    agreeing: int = 0
    others: int = 0

    @classmethod
    def of(cls, trial: Trial, cases: int) -> Failure:
        """The failure that a trial shows."""
        fields = vars(trial.candidate) if trial.candidate else {}
        answer = {name: v for name, v in fields.items() if v is not None and not callable(v)}
        where = trial.fault.where if trial.fault else ""
        found = trial.kind or "undecided", trial.problem, trial.report
        return cls(*found, cases, answer, where, trial.output)

    @cached_property
    def solution(self) -> Solution | None:
        """The right answer to `problem`, if it has one."""
        try:
            return solve(self.problem)
        except SvmrefError:
            return None


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """The result of a campaign. It is true only when the verdict is "pass".

    Attributes:
        subject: The program, and how it was run.
        scope: The tasks, kernels, weights and level; None for a single given problem.
        seed: The seed of the draws.
        trials: Each problem that was posed, with the `report` on its answer.
        failures: Each way in which the program failed.
    """

    subject: Subject
    scope: Scope | None
    seed: int | None
    trials: tuple[Trial, ...]
    failures: tuple[Failure, ...]

    @cached_property
    def tally(self) -> dict[tuple[str, str], Counter[str]]:
        """How many answers got each verdict, for each task and kernel."""
        if self.scope is None:
            return {("", ""): Counter(trial.report.verdict for trial in self.trials)}
        tally: dict[tuple[str, str], Counter[str]] = {kind: Counter() for kind in self.scope.kinds}
        for trial in self.trials:
            kernel = name_of(trial.problem.kernel)
            tally[trial.problem.task, kernel][trial.report.verdict] += 1
        return tally

    @property
    def verdict(self) -> str:
        """A pass needs no failure, and most problems of each task and kernel to have passed."""
        if self.failures:
            return "fail"
        decided = all(2 * counts["pass"] > counts.total() for counts in self.tally.values())
        return "pass" if decided else "inconclusive"

    @property
    def undecided(self) -> list[Trial]:
        """The trials that could be neither passed nor failed."""
        return [trial for trial in self.trials if trial.report.verdict == "inconclusive"]

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __str__(self) -> str:
        from svmref.oracle.campaign.text import describe

        return describe(self)

    __repr__ = __str__

    def regression_test(self, failure: Failure) -> str:
        """A test to paste, which fails until the program is mended."""
        name = failure.report.causes[0].id if failure.certain else failure.kind
        name = "wrong answer" if name == "wrong" else name
        return regression_test(name, failure.problem, *self.subject.source(failure.kind))

    def to_json(self) -> dict[str, Any]:
        """The outcome as a dict, for `svmref.formats.json_text.dumps`."""
        verdicts = ("pass", "fail", "inconclusive")
        return {
            "verdict": self.verdict,
            "program": self.subject.name,
            **(self.scope.to_json() if self.scope else {}),
            "seed": self.seed,
            "tol": self.subject.tol,
            "problems": len(self.trials),
            "tally": [
                {"task": task, "kernel": kernel, **{v: counts[v] for v in verdicts}}
                for (task, kernel), counts in self.tally.items()
            ],
            "doubts": [doubt for trial in self.undecided[:1] for doubt in trial.report.doubts],
            "failures": [self._failure_to_json(failure) for failure in self.failures],
        }

    def _failure_to_json(self, failure: Failure) -> dict[str, Any]:
        right = failure.solution
        keys = ("kind", "cases", "certain", "agreeing", "others", "traceback", "output")
        return {key: getattr(failure, key) for key in keys} | {
            "problem": problem_to_json(failure.problem),
            "report": failure.report.to_json(),
            "solution": right and {k: getattr(right, k) for k in ("coef", "bias", "bias_interval")},
            "test": self.regression_test(failure),
        }


class CheckFailed(AssertionError):
    """The program did not pass.

    Attributes:
        problem: The smallest problem on which it fails. If the verdict is "inconclusive", one on
            which its answer could not be judged.
        report: The report on its answer to that problem.
        outcome: The whole result, with each way in which the program fails.
    """

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(str(outcome))
        first: Failure | Trial = (outcome.failures or outcome.undecided)[0]
        self.outcome, self.problem, self.report = outcome, first.problem, first.report

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the message alone, as the program may not survive pickling."""
        return AssertionError, self.args
