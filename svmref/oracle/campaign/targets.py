"""Turn whatever names a program into one that a campaign can run."""

from __future__ import annotations

import keyword
import sys
from dataclasses import dataclass
from inspect import signature
from typing import Any

from svmref.errors import InvalidInput
from svmref.numerics.arrays import as_number
from svmref.oracle.adapters.sklearn_fit import EstimatorFit, fit_function, is_estimator
from svmref.oracle.audit.verdict import TOL
from svmref.oracle.campaign.command import Command
from svmref.oracle.campaign.function import CAN_ISOLATE, Function, Isolated
from svmref.oracle.campaign.loading import load
from svmref.oracle.campaign.program import TIMEOUT, Program
from svmref.oracle.campaign.scope import (
    DEFAULT_KERNELS,
    DEFAULT_TASKS,
    Kernels,
    Names,
    Scope,
    as_limit,
)
from svmref.oracle.campaign.source import literal

EXAMPLE = """\
    def fit(problem):
        alpha, b = train(problem.X, problem.y, problem.C, problem.kernel)
        return svmref.Candidate(alpha=alpha, bias=b)"""


@dataclass(frozen=True, eq=False)
class Subject:
    """A program under test, and how it is run.

    Attributes:
        given: What the user passed to name it.
        program: What runs it.
        estimator: What it can be asked, if it is an estimator.
        tol: The audit's tolerance.
        limit: The seconds allowed for each problem.
    """

    given: Any
    program: Program
    estimator: EstimatorFit | None
    tol: float
    limit: float

    @classmethod
    def of(cls, given: Any, tol: float, timeout: float | None, isolate: bool) -> Subject:
        """The subject for the arguments of `check`."""
        settings = as_number(tol, "tol", above=0), as_limit(timeout)
        fit = load(given) if isinstance(given, str) else given
        if isinstance(fit, Command):
            return cls(given, Command(fit.command), None, *settings)
        if isolate and not CAN_ISOLATE:
            raise InvalidInput("isolate needs Linux; elsewhere, run the program as a Command")
        factory = callable(fit) and not _takes(fit, 1) and _takes(fit, 0)
        estimator = fit_function(fit) if is_estimator(fit) or factory else None
        fit = estimator or fit
        if not callable(fit) or not _takes(fit, 1):
            found = (
                f"a function of {signature(fit)}" if callable(fit) else f"a {type(fit).__name__}"
            )
            raise InvalidInput(
                f"the program must be a function of one problem, an estimator or a Command, not "
                f"{found}. For example:\n{EXAMPLE}"
            )
        return cls(given, Isolated(fit) if isolate else Function(fit), estimator, *settings)

    def scope(
        self, tasks: Names | None, kernels: Kernels | None, weights: bool, level: str
    ) -> Scope:
        """The user's choices, or the defaults that suit the program."""
        own = self.estimator
        usual = [name for name in DEFAULT_KERNELS if own is None or name in own.kernels]
        tasks = (own.tasks if own else DEFAULT_TASKS) if tasks is None else tasks
        scope = Scope.of(tasks, usual if kernels is None else kernels, weights, level)
        if own and scope.tasks != own.tasks:
            raise InvalidInput(f"{self.name} does {own.tasks[0]} only")
        if own and weights and not own.weights:
            raise InvalidInput(f"{self.name} takes no sample_weight")
        return scope

    @property
    def name(self) -> str:
        """What to call it."""
        given = self.given
        if isinstance(given, Command):
            return (
                f"`{given.command if isinstance(given.command, str) else ' '.join(given.command)}`"
            )
        if isinstance(given, str):
            return given
        name = getattr(given, "__name__", type(given).__name__)
        return name if name.isidentifier() else "the function"

    def source(self, kind: str) -> tuple[str, str, str]:
        """For a test of this kind of failure: an import, the program, and its other arguments."""
        options = f", tol={self.tol!r}" * (self.tol != TOL)
        options += f", timeout={literal(self.limit)}" * (self.limit != TIMEOUT)
        options += ", isolate=True" * (
            isinstance(self.program, Isolated) and kind in ("crash", "hang")
        )
        if isinstance(self.given, str | Command):
            return "", repr(self.given), options
        module, name = (getattr(self.given, key, None) or "" for key in ("__module__", "__name__"))
        if not name.isidentifier():
            return "# `fit` stands for the program that was checked.\n", "fit", options
        importable = getattr(sys.modules.get(module), name, None) is self.given
        plain = all(p.isidentifier() and not keyword.iskeyword(p) for p in module.split("."))
        if importable and plain and module != "__main__":
            return f"from {module} import {name}\n", name, options
        return f"# Paste this where `{name}` is defined.\n", name, options


def _takes(function: Any, count: int) -> bool:
    """Whether it can be called with this many arguments, as far as its signature tells."""
    try:
        signature(function).bind(*range(count))
    except ValueError:
        return True
    except TypeError:
        return False
    return True
