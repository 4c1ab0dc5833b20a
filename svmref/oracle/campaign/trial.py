"""One trial: pose a problem to the program under test, and audit its answer."""

from __future__ import annotations

import keyword
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

from svmref.errors import InvalidInput
from svmref.oracle.audit.approximate import Share, judge_share
from svmref.oracle.audit.assessment import TOL, Assessment, as_tolerance, assess
from svmref.oracle.campaign.command import Command
from svmref.oracle.campaign.program import TIMEOUT, Fault, Program, as_limit
from svmref.oracle.campaign.python_program import InProcess, Isolated
from svmref.oracle.candidate import Candidate
from svmref.oracle.report import Finding, Report
from svmref.problems import Problem

#: A shortened time limit is at least this many times the slowest answer so far.
TIME_MARGIN = 4
#: The shortened limit once the program has hung.
AFTER_HANG_SECONDS = 0.2
NOT_RUN = Report(doubts=("The problem has not been posed yet.",))


class Purpose(Enum):
    """What a problem is there to try, in the words of a report. They are posed in this order."""

    SMALL = "small problems"
    ZERO_ONE = "labels 0 and 1"
    ONE_TWO = "labels 1 and 2"
    TEXT = "text labels"
    POLY = "the poly kernel"
    MULTICLASS = "three or more classes"
    SAME_ROWS = "the same rows twice"
    NEAR_DUPLICATES = "near-duplicate rows"
    WIDE = "more than 32 features"
    MANY_STEPS = "problems that take over 5,000 steps"
    MANY_ROWS = "several hundred rows"


LABELS: dict[Purpose, list[Any]] = {
    Purpose.ZERO_ONE: [0, 1],
    Purpose.ONE_TWO: [1, 2],
    Purpose.TEXT: ["no", "yes"],
}
#: An estimator may refuse the optional problems, and any program may be too slow for large ones.
OPTIONAL = (*LABELS, Purpose.POLY, Purpose.MULTICLASS)
LARGE = (Purpose.WIDE, Purpose.MANY_STEPS, Purpose.MANY_ROWS)


@dataclass(frozen=True, eq=False)
class Trial:
    """A problem to pose and, once it has been run, the program's answer and the verdict on it.

    Attributes:
        purpose: What the problem is there to try.
        after: A problem on the same rows that is posed just before, to test a second call.
        assessment: The audit's working, from which a failure is explained.
        share: How far the answer of an inexact solver is from the optimum.
        fault: Why there was no answer to judge, if there was none.
        output: The end of what the program printed, where that is worth showing.
        accepted: The known cause that explains this failure, if the user accepts it.
    """

    problem: Problem
    purpose: Purpose = Purpose.SMALL
    after: Problem | None = None
    report: Report = NOT_RUN
    candidate: Candidate | None = None
    assessment: Assessment | None = None
    share: Share | None = None
    fault: Fault | None = None
    output: str = ""
    accepted: str = ""

    def adding(self, **more: Iterable[Any]) -> Trial:
        """This trial with more in its report."""
        return replace(self, report=self.report.adding(**more))

    @property
    def kind(self) -> str | None:
        """How it failed: "wrong", "not-finite", or a `Fault`'s kind. None if it did not."""
        if self.fault is not None:
            return self.fault.kind
        ids = {finding.id for finding in self.report.findings}
        return "not-finite" if "not-finite" in ids else "wrong" if ids else None

    @property
    def signature(self) -> tuple[str | None, str]:
        """Equal for two trials that failed in the same way."""
        return self.kind, self.fault.variety if self.fault else ""


@dataclass(eq=False)
class Subject:
    """A program under test, and how it is run and judged.

    Attributes:
        given: What the user passed to name it.
        program: What runs it.
        tol: The audit's tolerance.
        limit: The seconds allowed for each problem.
        approximate: Whether answers are judged by their missed share.
    """

    given: Any
    program: Program
    tol: float
    limit: float
    approximate: bool = False
    _seconds: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, given: Any, tol: float, timeout: float | None, isolate: bool) -> Subject:
        """The subject for the arguments of `check`."""
        tol, limit = as_tolerance(tol), as_limit(timeout)
        if isinstance(given, Command):
            return cls(given, Command(given.command), tol, limit)
        return cls(given, Isolated(given, limit) if isolate else InProcess(given), tol, limit)

    def run(self, trial: Trial, short_limit: float | None = None, seed: int = 0) -> Trial:
        """The trial with a new answer and its verdict.

        Args:
            short_limit: About how many seconds to allow, in place of the full limit.
            seed: The seed of the global generators of a Python program.
        """
        problem, after = trial.problem, trial.after
        # Only its kernel and parameters count, so that it follows the rows as they are shrunk.
        after = after and problem.but(kernel=after.kernel, **after.scalars)
        trial = Trial(problem, trial.purpose, after)
        limit = self._shortened(short_limit) if short_limit else self.limit
        try:
            if after:
                self._fit(after, limit, seed)
            return self._audited(trial, self._fit(problem, limit, seed))
        except Fault as fault:
            return self._faulty(trial, fault)

    def finish(self, last: Trial) -> Trial | None:
        """End the program's process, and give the failure that this shows, if any."""
        try:
            self.program.finish()
        except Fault as fault:
            return self._faulty(Trial(last.problem), fault)
        return None

    def _fit(self, problem: Problem, limit: float, seed: int) -> Candidate:
        start = time.monotonic()
        candidate = self.program.fit(problem, limit, seed)
        self._seconds.append(time.monotonic() - start)
        return candidate

    def _audited(self, trial: Trial, candidate: Candidate) -> Trial:
        try:
            assessment = assess(trial.problem, candidate, self.tol)
        except InvalidInput as error:
            raise Fault("malformed", f"Its answer cannot be used: {error}.") from None
        report, share = judge_share(assessment) if self.approximate else (assessment.report, None)
        trial = replace(trial, report=report, share=share)
        if not report.findings:  # Only a failure needs its steps and its working, which are large.
            return replace(trial, candidate=replace(candidate, steps=None))
        return replace(trial, candidate=candidate, assessment=assessment)

    def _faulty(self, trial: Trial, fault: Fault) -> Trial:
        report = Report(findings=(Finding(fault.kind, fault.message),))
        return replace(trial, report=report, fault=fault, output=self.program.output())

    def _shortened(self, seconds: float) -> float:
        """At least so many seconds, and enough for an answer like those so far."""
        first, *later = self._seconds or [0.25]
        start_up = 2 * first if self.program.starts or not self._seconds else 0
        return min(self.limit, max(seconds, TIME_MARGIN * max(later, default=0) + start_up))

    @property
    def name(self) -> str:
        """What to call it."""
        return name_of_program(self.given)

    def reference(self) -> tuple[str, str]:
        """For a test's source: a line that imports the program, and the program's name there."""
        if isinstance(self.given, str | Command):
            return "", repr(self.given)
        module, name = (getattr(self.given, key, None) or "" for key in ("__module__", "__name__"))
        if not name.isidentifier():
            return "# `fit` stands for the program that was checked.\n", "fit"
        parts = module.split(".")
        if (
            all(p.isidentifier() and not keyword.iskeyword(p) for p in parts)
            and module != "__main__"
        ):
            for home in (".".join(parts[:k]) for k in range(1, len(parts) + 1)):
                if getattr(sys.modules.get(home), name, None) is self.given:
                    return f"from {home} import {name}\n", name
        return f"# Paste this where `{name}` is defined.\n", name

    def options(self, kind: str) -> dict[str, Any]:
        """The arguments with which `check_one` finds this kind of failure in the same way."""
        isolate = isinstance(self.program, Isolated) and kind in ("crash", "hang")
        options = {"tol": self.tol, "timeout": self.limit, "isolate": isolate}
        defaults = {"tol": TOL, "timeout": TIMEOUT, "isolate": False, "approximate": False}
        options["approximate"] = self.approximate
        return {name: value for name, value in options.items() if value != defaults[name]}


def name_of_program(given: Any) -> str:
    """What to call a program that was given to `check`."""
    if isinstance(given, str | Command):
        return given if isinstance(given, str) else f"`{given}`"
    name = getattr(given, "__name__", type(given).__name__)
    return name if name.isidentifier() else "the function"
