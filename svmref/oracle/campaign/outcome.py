"""What a campaign found."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from svmref.errors import SvmrefError
from svmref.formats.json_text import plain
from svmref.formats.problem_json import problem_to_json
from svmref.kernels import KERNELS
from svmref.multiclass import MulticlassModel
from svmref.oracle.audit.approximate import typical_shares
from svmref.oracle.campaign.scope import Scope
from svmref.oracle.campaign.text import describe, regression_test
from svmref.oracle.campaign.trial import LABELS, Purpose, Subject, Trial
from svmref.oracle.report import Report
from svmref.problems import PROBLEMS, Problem
from svmref.solution import Solution
from svmref.solvers import solve

if TYPE_CHECKING:
    from svmref.oracle.loss import LossOutcome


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
        agreeing: How many of the campaign's failing cases the report's causes fit.
        others: How many of them they were tried on.
        evidence: Those two counts, in a sentence.
        after: The problem on the same rows that must be posed first, if the fault needs one.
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
    evidence: str = ""
    after: Problem | None = None

    @classmethod
    def of(cls, trial: Trial, cases: int) -> Failure:
        """The failure that a trial shows."""
        fields = vars(trial.candidate) | {"steps": None} if trial.candidate else {}
        answer = {name: v for name, v in fields.items() if v is not None and not callable(v)}
        where = trial.fault.where if trial.fault else ""
        found = trial.kind or "undecided", trial.problem, trial.report
        return cls(*found, cases, answer, where, trial.output, after=trial.after)

    @cached_property
    def solution(self) -> Solution | MulticlassModel | None:
        """What `solve` gives for `problem`, or None if it has no answer."""
        try:
            return solve(self.problem)
        except SvmrefError:
            return None

    @property
    def right_answer(self) -> dict[str, Any] | None:
        """The solution's numbers. With more than two classes, each is a list over the machines."""
        if (solution := self.solution) is None:
            return None
        names = ["coef", "bias", "bias_interval", *(["w"] if self.problem.kernel.linear else [])]
        if isinstance(solution, MulticlassModel):
            return {name: [getattr(s, name) for s in solution.solutions] for name in names}
        return {name: getattr(solution, name) for name in names}


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """The result of a campaign. It is true only when the verdict is "pass" or "accepted".

    Attributes:
        subject: The program, and how it was run.
        scope: The choice of problems; None for a single given problem.
        seed: The seed of the draws.
        trials: Each problem that was judged, with the `report` on its answer.
        failures: Each way in which the program failed.
        skipped: The large problems for which it was too slow, and those that an estimator refused.
    """

    subject: Subject
    scope: Scope | None
    seed: int | None
    trials: tuple[Trial, ...]
    failures: tuple[Failure, ...]
    skipped: tuple[Trial, ...] = ()

    @cached_property
    def tally(self) -> dict[tuple[str, str], Counter[str]]:
        """How many answers got each verdict, for each task and kernel."""
        tally: dict[tuple[str, str], Counter[str]] = {key: Counter() for key in self._required}
        for trial in self.trials:
            key = trial.problem.task, trial.problem.kernel.name
            verdict = "accepted" if trial.accepted else trial.report.verdict
            tally.setdefault(key, Counter())[verdict] += 1
        return tally

    @property
    def _required(self) -> list[tuple[str, str]]:
        given = self.trials[0].problem
        return self.scope.combinations if self.scope else [(given.task, given.kernel.name)]

    @property
    def answer_fields(self) -> set[str]:
        """The fields of `Candidate` that any answer gave."""
        answers = [vars(trial.candidate) for trial in self.trials if trial.candidate]
        return {name for answer in answers for name, value in answer.items() if value is not None}

    @property
    def labels_only(self) -> bool:
        """Whether the program showed nothing but the labels that it predicts."""
        classifies = any(trial.problem.is_classification for trial in self.trials)
        return classifies and self.answer_fields <= {"predict", "points"}

    @property
    def verdict(self) -> str:
        """One of "fail", "inconclusive", "accepted" and "pass".

        It is "inconclusive" if half the answers for some task and kernel could not be judged.
        For labels alone it takes over three quarters, as many optima have no boundary to show.
        """
        if self.failures:
            return "fail"
        counts = [self.tally[key] for key in self._required]
        shares = [count["inconclusive"] / count.total() if count else 1 for count in counts]
        if max(shares) > 3 / 4 if self.labels_only else max(shares) >= 1 / 2:
            return "inconclusive"
        return "accepted" if self.accepted else "pass"

    @property
    def posed(self) -> int:
        """How many problems there were, the skipped ones included."""
        return len(self.trials) + len(self.skipped)

    @property
    def passed(self) -> list[Trial]:
        """The trials that passed."""
        return [trial for trial in self.trials if trial.report]

    @property
    def undecided(self) -> list[Trial]:
        """The trials that could be neither passed nor failed."""
        return [trial for trial in self.trials if trial.report.verdict == "inconclusive"]

    @property
    def accepted(self) -> Counter[str]:
        """How many failures each accepted cause explains."""
        return Counter(trial.accepted for trial in self.trials if trial.accepted)

    @property
    def missed_share(self) -> dict[str, float] | None:
        """For an inexact solver, the median and the 90th percentile of its missed shares."""
        shares = [trial.share for trial in self.trials if trial.share]
        return dict(zip(("median", "p90"), typical_shares(shares), strict=True)) if shares else None

    @property
    def problem(self) -> Problem:
        """The smallest problem on which it fails, or else one that could not be judged."""
        return (self.failures or self.undecided or self.trials)[0].problem

    @property
    def report(self) -> Report:
        """The report on its answer to that problem."""
        return (self.failures or self.undecided or self.trials)[0].report

    @cached_property
    def not_tried(self) -> list[str]:
        """Everything on which no answer was judged, so that the verdict does not cover it."""
        if (scope := self.scope) is None:
            return []
        judged = [trial for trial in self.trials if trial.report.verdict != "inconclusive"]
        problems = [trial.problem for trial in judged]
        classifies = any(problem.is_classification for problem in problems)
        reasons = {trial.purpose: _why_skipped(trial, self.subject.limit) for trial in self.skipped}
        tried = {trial.purpose for trial in judged} | {Purpose.SMALL, Purpose.POLY}
        if not classifies or any(problem.is_multiclass for problem in problems):
            tried.add(Purpose.MULTICLASS)
        if not classifies:
            tried.update(LABELS)
        items = [p.value + reasons.get(p, "") for p in Purpose if p in reasons or p not in tried]

        kernels = scope.estimator.kernels if scope.estimator else list(KERNELS)
        kernels = [name for name in kernels if all(p.kernel.name != name for p in problems)]
        tasks = [name for name in PROBLEMS if all(p.task != name for p in problems)]
        answers = [trial.candidate for trial in judged if trial.candidate]
        predicts = any(a.predict is not None or a.decision_function is not None for a in answers)
        untried = {
            f"other kernels ({', '.join(kernels)})": kernels,
            f"other tasks ({', '.join(tasks)})": tasks and not scope.estimator,
            "overlapping classes": scope.separable,
            "other values of C": scope.C is not None,
            "a smaller λ": scope.approximate,
            "other parameters of the kernel": bool(scope.fixed),
            f"fewer than {scope.min_features} features": scope.min_features > 1,
            "C = inf": classifies and not any(problem.hard_margin for problem in problems),
            "its own predictions": not predicts,
            "its other parameters, such as class_weight": scope.estimator is not None,
            "sample weights": not scope.weights,
            "sparse input": True,
            "the hard level": scope.level != "hard",
        }
        return items + [what for what, holds in untried.items() if holds]

    def __bool__(self) -> bool:
        return self.verdict in ("pass", "accepted")

    def __str__(self) -> str:
        return describe(self)

    __repr__ = __str__

    def regression_test(self, failure: Failure) -> str:
        """A test to paste, which fails until the program is mended."""
        return regression_test(self, failure)

    def to_json(self) -> dict[str, Any]:
        """The outcome in the types of strict JSON."""
        verdicts = ("pass", "fail", "inconclusive", "accepted")
        tally = [
            {"task": task, "kernel": kernel, **{v: counts[v] for v in verdicts}}
            for (task, kernel), counts in self.tally.items()
        ]
        found = {
            "seed": self.seed,
            "tol": self.subject.tol,
            "problems": self.posed,
            "passed": len(self.passed),
            "tally": tally,
            "missed_share": self.missed_share,
            "accepted": self.accepted,
            "not_tried": self.not_tried,
            "doubts": [doubt for trial in self.undecided[:1] for doubt in trial.report.doubts],
            "failures": [self._failure_to_json(failure) for failure in self.failures],
        }
        choices = self.scope.to_json() if self.scope else {}
        return plain({"verdict": self.verdict, "program": self.subject.name} | choices | found)

    def _failure_to_json(self, failure: Failure) -> dict[str, Any]:
        keys = ("kind", "cases", "certain", "agreeing", "others", "traceback", "output")
        return {key: getattr(failure, key) for key in keys} | {
            "problem": problem_to_json(failure.problem),
            "after": failure.after and problem_to_json(failure.after),
            "report": failure.report.to_json(),
            "solution": failure.right_answer,
            "test": self.regression_test(failure),
        }


def _why_skipped(skipped: Trial, limit: float) -> str:
    if skipped.fault and skipped.fault.refusal:
        return f" (refused: {skipped.fault.refusal.splitlines()[0][:100]})"
    return f" (too slow: no answer to {skipped.problem.n} rows within {limit:g} s)"


class CheckFailed(AssertionError):
    """The program did not pass.

    Attributes:
        problem: The smallest problem on which it fails. If the verdict is "inconclusive", one on
            which its answer could not be judged.
        report: The report on its answer to that problem.
        outcome: The whole result, with each way in which the program fails.
    """

    def __init__(self, outcome: Outcome | LossOutcome) -> None:
        super().__init__(str(outcome))
        self.outcome, self.problem, self.report = outcome, outcome.problem, outcome.report

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the message alone, as the program may not survive pickling."""
        return AssertionError, self.args
