"""One run of the program on one problem, and what came of it."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from svmref.errors import InvalidInput
from svmref.oracle.audit.auditor import audit
from svmref.oracle.campaign.program import Fault, Program
from svmref.oracle.candidate import Candidate
from svmref.oracle.diagnosis.table import fitting
from svmref.oracle.report import Cause, Finding, Report
from svmref.problems import Problem

#: A shortened time limit is at least this many times the slowest answer so far.
PATIENCE = 4


@dataclass(frozen=True, eq=False)
class Trial:
    """A problem, the program's answer and the verdict on it.

    Attributes:
        fault: Why there was no answer to judge, if there was none.
        output: The end of what the program printed, where that is worth showing.
    """

    problem: Problem
    report: Report
    candidate: Candidate | None = None
    fault: Fault | None = None
    output: str = ""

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


@dataclass
class Runner:
    """Runs a program and audits its answers.

    Attributes:
        limit: The seconds allowed for each problem.
        tol: The audit's tolerance.
        spent: The seconds that the program has taken so far.
    """

    program: Program
    limit: float
    tol: float
    spent: float = 0.0
    _seconds: list[float] = field(default_factory=list)

    def run(self, problem: Problem, hurry: float | None = None) -> Trial:
        """One trial. `hurry` shortens the time limit to about so many seconds."""
        try:
            candidate = self._fit(problem, self._shortened(hurry) if hurry else self.limit)
            return Trial(problem, self._audit(problem, candidate), candidate)
        except Fault as fault:
            return self._faulty(problem, fault)

    def finish(self, last: Trial) -> Trial | None:
        """End the program's process, and give the failure that this shows, if any."""
        try:
            self.program.finish()
        except Fault as fault:
            return self._faulty(last.problem, fault)
        return None

    def causes(self, trial: Trial, among: Collection[str] | None = None) -> dict[str, Cause]:
        """The causes that fit, by id. The trial must be the latest, as its functions get called."""
        if trial.kind != "wrong" or trial.candidate is None or among == set():
            return {}
        try:
            found = fitting(trial.problem, trial.candidate, among=among, tol=self.tol)
        except Fault:
            return {}
        return {cause.id: cause for cause in found}

    def _fit(self, problem: Problem, limit: float) -> Candidate:
        start = time.monotonic()
        try:
            candidate = self.program.fit(problem, limit)
        finally:
            self.spent += (seconds := time.monotonic() - start)
        self._seconds.append(seconds)
        return candidate

    def _audit(self, problem: Problem, candidate: Candidate) -> Report:
        try:
            return audit(problem, candidate, tol=self.tol, diagnose=False)
        except InvalidInput as error:
            raise Fault("malformed", f"Its answer cannot be used: {error}.") from None

    def _faulty(self, problem: Problem, fault: Fault) -> Trial:
        report = Report(findings=(Finding(fault.kind, fault.message),))
        return Trial(problem, report, None, fault, self.program.output())

    def _shortened(self, seconds: float) -> float:
        first, *later = self._seconds or [0.25]
        start_up = 2 * first if self.program.starts or not self._seconds else 0
        return min(self.limit, max(seconds, PATIENCE * max(later, default=0) + start_up))
