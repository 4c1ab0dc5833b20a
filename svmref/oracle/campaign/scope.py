"""Which problems a campaign may pose: the user's choices, and what an ordinary solver can pass."""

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
from svmref.kernels import KERNELS, Kernel, squared_norms
from svmref.numerics.arrays import as_number
from svmref.numerics.precision import FLOAT32_ROUNDING
from svmref.oracle.adapters.sklearn_fit import Capabilities
from svmref.oracle.audit.approximate import reference_values
from svmref.oracle.audit.assessment import TOL
from svmref.oracle.audit.function import function_tolerance
from svmref.oracle.audit.residuals import variation
from svmref.problems import (
    OBJECTIVE,
    PROBLEMS,
    TASKS,
    Classification,
    Multiclass,
    NuClassification,
    Problem,
    Regression,
)
from svmref.psd import centred
from svmref.solvers import solve

Names = str | Iterable[str]
Kernels = str | Kernel | type[Kernel] | Iterable[str | Kernel | type[Kernel]]

LEVELS = ("default", "hard")
CONVEX_KERNELS = tuple(name for name in KERNELS if name != "sigmoid")
DEFAULT_KERNELS: Sequence[str] = ("linear", "rbf")
#: The fields of a scope that come from an estimator, and not from the user.
DERIVED = ("estimator", "offered", "other_labels")

#: The most, in units of the decision function, that LIBSVM's stopping rule and its float32
#: kernels may move f on an ordinary problem. The audit allows 0.01.
STOPPING_ALLOWANCE, FLOAT32_ALLOWANCE = 2.5e-3, 1e-4
LIBSVM_TOLERANCE = 1e-3
#: At the largest feasible ν the bias is unbounded, and LIBSVM returns infinity.
MAX_SHARE_OF_NU = 0.95
#: Where a one-class f varies less than this, LIBSVM's tolerance can move the boundary far.
MIN_ONE_CLASS_SPREAD = 0.05
#: The most that C Σ v(‖x‖² + 1/β) may be, which bounds the condition of a linear problem.
MAX_LINEAR_CONDITION = 300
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
        offered: Further tasks and kernels that an estimator seems to offer, and may refuse.
        other_labels: Whether to offer it labels other than ±1.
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
    offered: tuple[tuple[str, str], ...] = ()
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
        given = _listed(usual_kernels if kernels is None else kernels)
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
        return scope._with_offers(tasks is None, kernels is None) if estimator else scope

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
        more_classes = kind is Multiclass and estimator and estimator.classifies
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

    def _with_offers(self, more_tasks: bool, more_kernels: bool) -> Scope:
        """This scope, and whatever else the estimator has the parameters for."""
        assert self.estimator is not None
        task, offered = self.estimator.task, []
        if self.tasks != (task,):
            return self
        if more_kernels and "poly" in self.estimator.kernels:
            offered.append((task, "poly"))
        if more_tasks and self.estimator.classifies:
            offered += [("multiclass", kernel) for kernel in self.kernels]
        return replace(self, offered=tuple(offered), other_labels=self.estimator.classifies)

    @property
    def kinds(self) -> list[tuple[str, str]]:
        """Each pair of a task and a kernel that was chosen."""
        return list(product(self.tasks, self.kernels))

    def scalar_names(self, task: str) -> list[str]:
        """Which of C, nu and epsilon a problem of this task has."""
        if TASKS[task] is Multiclass:
            task = self.estimator.task if self.estimator else "classification"
        return list(TASKS[task].scalar_names())

    def settings(self, task: str) -> dict[str, Any]:
        """The arguments that every problem of this task gets."""
        fixed = self.objective | ({} if self.C is None else {"C": self.C})
        return {k: v for k, v in fixed.items() if k != "strategy" or TASKS[task] is Multiclass}

    def fixed_as(self, name: str) -> list[Kernel]:
        """The fixed kernels that have this name."""
        return [kernel for kernel in self.fixed if kernel.name == name]

    def arguments(self) -> dict[str, Any]:
        """The arguments of `check` that give this scope."""
        chosen = {f.name: getattr(self, f.name) for f in fields(self) if f.default is not MISSING}
        changed = {k: v for k, v in chosen.items() if v != getattr(Scope, k) and k not in DERIVED}
        kernels = [*self.fixed, *(name for name in self.kernels if not self.fixed_as(name))]
        named = {"tasks": list(self.tasks), "kernels": kernels}
        return ({} if self.offered else named) | self.objective | changed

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
            or (fixed and problem.kernel not in fixed)
            or self.C not in (None, problem.scalars.get("C"))
        ):
            return False
        try:
            if self.approximate:
                optimum, constant = reference_values(problem)
                if optimum > MAX_OPTIMUM_OVER_CONSTANT * constant:
                    return False
            return all(map(self._suits_the_level, _machines(problem)))
        except SvmrefError:
            return False

    def _suits_the_level(self, problem: Problem) -> bool:
        if self.separable and not problem.hard_margin:
            solve(problem.but(C=math.inf))  # It raises if the classes overlap.
        if self.level == "hard":
            return bool(solve(problem, max_iter=MAX_HARD_STEPS))
        if self.approximate:
            return True
        return (self.C is not None or _suits_liblinear(problem)) and is_ordinary(problem)


def _usual_task(estimator: Capabilities | None, objective: dict[str, Any]) -> str:
    if "strategy" in objective:
        return Multiclass.task
    if estimator:
        return estimator.task
    return (Regression if objective.get("loss") in Regression.losses else Classification).task


def _machines(problem: Problem) -> list[Problem]:
    """The two-class problems that it consists of. One-vs-rest stands in for a joint strategy."""
    if not isinstance(problem, Multiclass):
        return [problem]
    if len(problem.classes) < 3:
        raise InvalidInput("a multiclass campaign poses three classes or more")
    separate = replace(problem, strategy="one-vs-rest") if problem.joint else problem
    return [machine for _, machine in separate.machines()]


def is_ordinary(problem: Problem) -> bool:
    """Whether a right solver passes even with float32 kernels and LIBSVM's default tolerance."""
    if problem.scalars.get("nu", 0) > MAX_SHARE_OF_NU * getattr(problem, "max_nu", 1):
        return False
    if isinstance(problem, NuClassification) and problem.nu <= 1.001 * _least_nu(problem):
        return False
    # Whatever float64 cannot certify is far from ordinary, so no higher precision is asked for.
    K, solution = problem.kernel(problem.X), solve(problem, tol=10)
    c = solution.coef.astype(float)
    f = K @ c + float(solution.bias)
    # Where f hardly varies, the audit holds to their labels even rows that the tolerance can flip.
    near = function_tolerance(TOL) * variation(problem, f, noise=1e-9)
    flips = (np.abs(f) > near / 2) & (np.abs(f) < 2 * LIBSVM_TOLERANCE)
    if flips.any() and not problem.is_regression:
        return False
    if problem.is_one_class and c.sum() * np.median(centred(K).diagonal()) < MIN_ONE_CLASS_SPREAD:
        return False
    u, noise = problem.unit(K @ c), FLOAT32_ROUNDING * (np.abs(K) @ np.abs(c)).max()
    return bool(u * STOPPING_ALLOWANCE >= LIBSVM_TOLERANCE and u * FLOAT32_ALLOWANCE >= noise)


def _suits_liblinear(problem: Problem) -> bool:
    """Whether LIBLINEAR's methods converge at their default settings, if it is their problem."""
    if not (problem.kernel.linear and problem.bias_penalty):
        return True
    curvatures = squared_norms(problem.X) + 1 / problem.bias_penalty
    return bool(problem.scalars["C"] * problem.weights @ curvatures <= MAX_LINEAR_CONDITION)


def _least_nu(problem: NuClassification) -> float:
    """The least ν whose margin ρ is wide enough, as LIBSVM's error is its tolerance over ρ.

    A ν-SVC is the C-SVC with C = 1/ρ and ν = Σ|c| / (CΣv), and this ν falls as C grows.
    """
    C, v = STOPPING_ALLOWANCE / LIBSVM_TOLERANCE, problem.weights
    twin = Classification(problem.X, problem.y, kernel=problem.kernel, sample_weight=v, C=C)
    return float(np.abs(solve(twin).coef).sum() / (C * v.sum()))


def as_count(value: Any, name: str, least: int = 1) -> int:
    """value, which must be a whole number of at least `least`."""
    if not isinstance(value, int | np.integer) or value < least:
        raise InvalidInput(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def as_limit(timeout: float | None) -> float:
    """A time limit in seconds. None means no limit."""
    return math.inf if timeout is None else as_number(timeout, "timeout", above=0, infinite=True)


def task_names(tasks: Names) -> tuple[str, ...]:
    """The tasks that are named in a list, or in a text with commas. "all" is LIBSVM's five."""
    return _names([getattr(task, "task", task) for task in _listed(tasks)], "task", TASKS, PROBLEMS)


def kernel_names(kernels: Kernels) -> tuple[str, ...]:
    """The names of kernels that are given by name, by class or as objects."""
    names = [_kernel_name(kernel) for kernel in _listed(kernels)]
    return _names(names, "kernel", CONVEX_KERNELS, CONVEX_KERNELS)


def _listed(given: Any) -> list[Any]:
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
