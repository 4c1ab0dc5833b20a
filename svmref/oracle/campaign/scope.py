"""Which problems a campaign may pose: the user's choices, checked."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from itertools import product
from typing import Any

import numpy as np

from svmref.errors import InvalidInput, SvmrefError
from svmref.formats.json_text import choice
from svmref.formats.problem_json import kernel_to_json
from svmref.kernels import KERNELS, Kernel
from svmref.numerics.arrays import as_number
from svmref.oracle.adapters.sklearn_fit import Capabilities
from svmref.oracle.audit.approximate import reference_values
from svmref.oracle.campaign.datasets import is_ordinary, suits_liblinear
from svmref.problems import (
    OBJECTIVE,
    PROBLEMS,
    TASKS,
    Classification,
    Multiclass,
    Problem,
    Regression,
)
from svmref.solvers import solve

Names = str | Iterable[str]
Kernels = str | Kernel | type[Kernel] | Iterable[str | Kernel | type[Kernel]]

LEVELS = ("default", "hard")
CONVEX_KERNELS = tuple(name for name in KERNELS if name != "sigmoid")
DEFAULT_KERNELS: Sequence[str] = ("linear", "rbf")
#: The fields of a scope that come from an estimator, and not from the user.
DERIVED = ("estimator", "optional", "other_labels")

#: A hard problem that takes our own solver more steps than this is not posed.
MAX_HARD_STEPS = 50_000
#: An inexact solver is asked only where the optimum is this far below the best constant model.
MAX_OPTIMUM_OVER_CONSTANT = 0.8


@dataclass(frozen=True)
class Scope:
    """The choices that `check` describes. Make one with `Scope.of`, which checks them.

    Attributes:
        fixed: The kernels that were given with their parameters, which are then not drawn.
        objective: Those of `loss`, `bias_penalty` and `strategy` that were declared.
        estimator: What an estimator says that it can solve.
        optional: Further tasks and kernels that an estimator has parameters for, but may refuse.
        other_labels: Whether to try it with labels other than ±1, which it may also refuse.
    """

    tasks: tuple[str, ...]
    kernels: tuple[str, ...]
    fixed: tuple[Kernel, ...]
    objective: dict[str, Any]
    weights: bool = False
    level: str = "default"
    approximate: bool = False
    separable: bool = False
    C: float | None = None
    min_features: int = 1
    max_features: int | None = None
    max_rows: int | None = None
    estimator: Capabilities | None = None
    optional: tuple[tuple[str, str], ...] = ()
    other_labels: bool = False

    @classmethod
    def of(
        cls,
        estimator: Capabilities | None = None,
        *,
        tasks: Names | None = None,
        kernels: Kernels | None = None,
        **choices: Any,
    ) -> Scope:
        """The scope for the arguments of `check`. An estimator supplies those that are None."""
        choices = {name: value for name, value in choices.items() if value is not None}
        objective = {name: choices.pop(name) for name in OBJECTIVE if name in choices}
        usual_task = _usual_task(estimator, objective)
        if estimator:
            objective = estimator.objective | objective
            choices["approximate"] = choices.get("approximate") or estimator.approximate
        usual_kernels = ["linear"] if choices.get("approximate") else DEFAULT_KERNELS
        usual_kernels = [k for k in usual_kernels if not estimator or k in estimator.kernels]
        given = _as_list(usual_kernels if kernels is None else kernels)
        drawn = [kernel for kernel in given if not isinstance(kernel, Kernel)]
        drawn_names = kernel_names(drawn) if drawn else ()
        scope = cls(
            task_names(usual_task if tasks is None else tasks),
            kernel_names(given),
            tuple(k for k in given if isinstance(k, Kernel) and k.name not in drawn_names),
            objective,
            estimator=estimator,
            **choices,
        )
        return scope._with_optional(tasks is None, kernels is None) if estimator else scope

    def __post_init__(self) -> None:
        for name in ("weights", "approximate", "separable"):
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise InvalidInput(f"{name} must be True or False, not {value!r}")
        C = math.inf if self.C is None and self.separable else self.C
        C = C if C is None else as_number(C, "C", above=0, infinite=True)
        level = choice(self.level, "level", LEVELS)
        vars(self).update(C=C, level=level, separable=self.separable or math.inf == C)
        as_count(self.min_features, "min_features")
        for name, least in (("max_features", self.min_features), ("max_rows", 6)):
            if getattr(self, name) is not None:
                as_count(getattr(self, name), name, least)
        for task in self.tasks:
            self._require_possible(task)
        if self.approximate and (level == "hard" or math.inf == C):
            raise InvalidInput("approximate=True takes neither the hard level nor C = inf")

    def _require_possible(self, task: str) -> None:
        """Raise `InvalidInput` unless the other choices make sense for this task."""
        kind, estimator = TASKS[task], self.estimator
        more_classes = kind.is_multiclass and estimator and estimator.classifies
        if estimator and task != estimator.task and not more_classes:
            raise InvalidInput(f"{estimator.name} does {estimator.task} only")
        if estimator and self.weights and not estimator.weights:
            raise InvalidInput(f"{estimator.name} takes no sample_weight")
        if "C" not in self.scalar_names(task) and self.C is not None:
            raise InvalidInput(f"{task} has no C, so it takes neither C nor separable=True")
        if "nu" in self.scalar_names(task) and self.approximate:
            raise InvalidInput(f"approximate=True is for machines with C and no ν, not {task}")
        if self.separable and not kind.is_classification:
            raise InvalidInput(f"only classes can be separable, and {task} has none")
        y: dict[str, Any] = {} if kind.is_one_class else {"y": [-1, 1]}
        kind([[0], [1]], **y, **self.settings(task))  # A problem checks its own settings.

    def _with_optional(self, more_tasks: bool, more_kernels: bool) -> Scope:
        """This scope, and whatever else the estimator has the parameters for."""
        assert self.estimator is not None
        task, optional = self.estimator.task, []
        if self.tasks != (task,):
            return self
        if more_kernels and "poly" in self.estimator.kernels:
            optional.append((task, "poly"))
        if more_tasks and self.estimator.classifies:
            optional += [("multiclass", kernel) for kernel in self.kernels]
        return replace(self, optional=tuple(optional), other_labels=self.estimator.classifies)

    @property
    def combinations(self) -> list[tuple[str, str]]:
        """Each pair of a task and a kernel that was chosen."""
        return list(product(self.tasks, self.kernels))

    def scalar_names(self, task: str) -> list[str]:
        """Which of C, nu and epsilon a problem of this task has."""
        if TASKS[task].is_multiclass:
            task = self.estimator.task if self.estimator else "classification"
        return list(TASKS[task].scalar_names())

    def settings(self, task: str) -> dict[str, Any]:
        """The arguments that every problem of this task gets."""
        fixed = self.objective | ({} if self.C is None else {"C": self.C})
        return {k: v for k, v in fixed.items() if k != "strategy" or TASKS[task].is_multiclass}

    def fixed_as(self, name: str) -> list[Kernel]:
        """The fixed kernels that have this name."""
        return [kernel for kernel in self.fixed if kernel.name == name]

    def arguments(self) -> dict[str, Any]:
        """The arguments of `check` that give this scope."""
        chosen = {f.name: getattr(self, f.name) for f in fields(self) if f.default is not MISSING}
        changed = {k: v for k, v in chosen.items() if v != getattr(Scope, k) and k not in DERIVED}
        kernels = [*self.fixed, *(name for name in self.kernels if not self.fixed_as(name))]
        named = {"tasks": list(self.tasks), "kernels": kernels}
        return ({} if self.optional else named) | self.objective | changed

    def to_json(self) -> dict[str, Any]:
        """The choices, as a dict."""
        choices = {k: v for k, v in vars(self).items() if k not in ("objective", *DERIVED)}
        return choices | self.objective | {"fixed": [kernel_to_json(k) for k in self.fixed]}

    def admits(self, problem: Problem) -> bool:
        """Whether the problem obeys the choices, has a certified answer, and suits the level."""
        fixed, (n, d) = self.fixed_as(problem.kernel.name), problem.X.shape
        right_width = self.min_features <= d <= (self.max_features or d)
        if (
            n > (self.max_rows or n)
            or (problem.kernel.takes_features and not right_width)
            or (problem.is_multiclass and len(problem.labels) < 3)
            or (fixed and problem.kernel not in fixed)
            or self.C not in (None, problem.scalars.get("C"))
        ):
            return False
        try:
            if self.approximate:
                optimum, constant = reference_values(problem)
                if optimum > MAX_OPTIMUM_OVER_CONSTANT * constant:
                    return False
            # One class against the rest stands in for a joint strategy, which is slow to solve.
            separate = problem.but(strategy="one-vs-rest") if problem.joint else problem
            return all(self._suits_the_level(machine) for _, machine in separate.machines())
        except SvmrefError:
            return False

    def _suits_the_level(self, problem: Problem) -> bool:
        if self.separable and not problem.hard_margin:
            solve(problem.but(C=math.inf))  # It raises if the classes overlap.
        if self.level == "hard":
            return bool(solve(problem, max_iter=MAX_HARD_STEPS))
        if self.approximate:
            return True
        return (self.C is not None or suits_liblinear(problem)) and is_ordinary(problem)


def _usual_task(estimator: Capabilities | None, objective: dict[str, Any]) -> str:
    if "strategy" in objective:
        return Multiclass.task
    if estimator:
        return estimator.task
    return (Regression if objective.get("loss") in Regression.losses else Classification).task


def as_count(value: Any, name: str, least: int = 1) -> int:
    """value, which must be a whole number of at least `least`."""
    if not isinstance(value, int | np.integer) or value < least:
        raise InvalidInput(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def task_names(tasks: Names) -> tuple[str, ...]:
    """The tasks that are named in a list, or in a text with commas. "all" is LIBSVM's five."""
    return _names(
        [getattr(task, "task", task) for task in _as_list(tasks)], "task", TASKS, PROBLEMS
    )


def kernel_names(kernels: Kernels) -> tuple[str, ...]:
    """The names of kernels that are given by name, by class or as objects."""
    names = [_kernel_name(kernel) for kernel in _as_list(kernels)]
    return _names(names, "kernel", CONVEX_KERNELS, CONVEX_KERNELS)


def _as_list(given: Any) -> list[Any]:
    return [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)


def _kernel_name(kernel: Any) -> Any:
    """The name of one of our kernels, or of its class. Anything else stays as it is."""
    if not callable(kernel):
        return kernel
    name = next((name for name, kind in KERNELS.items() if kind in (kernel, type(kernel))), None)
    if name is None:
        raise InvalidInput(
            'a campaign cannot pose a kernel of your own; test the solver with "precomputed", '
            "and the kernel with check_kernel"
        )
    if isinstance(kernel, Kernel) and kernel.has_formula and not kernel.convex:
        raise InvalidInput(f"{kernel} is not PSD, so its answers cannot be judged")
    return name


def _names(
    given: list[Any], what: str, known: Collection[str], everything: Collection[str]
) -> tuple[str, ...]:
    names: list[str] = []
    for text in given:
        if not isinstance(text, str):
            raise InvalidInput(f"give each {what} by name ({', '.join(known)}), not as {text!r}")
        for name in text.lower().replace("_", "-").replace(",", " ").split():
            names += {"all": everything, "polynomial": ["poly"]}.get(name, [name])
    if not names:
        raise InvalidInput(f"no {what} was chosen, so there is nothing to check")
    if "sigmoid" in names:
        raise InvalidInput("the sigmoid kernel is not PSD, so its answers cannot be judged")
    return tuple(choice(name, f"the {what}", known) for name in dict.fromkeys(names))
