"""Which problems a campaign may pose."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from svmref.errors import InvalidInput, SvmrefError
from svmref.formats.json_text import choice
from svmref.formats.problem_json import kernel_to_json
from svmref.kernels import KERNELS, Kernel, name_of
from svmref.numerics.arrays import as_number
from svmref.numerics.precision import FLOAT32_ROUNDING
from svmref.problems import PROBLEMS, Classification, NuClassification, OneClass, Problem
from svmref.psd import centred
from svmref.solvers import solve

Names = str | Iterable[str]
Kernels = str | Kernel | type[Kernel] | Iterable[str | Kernel | type[Kernel]]

LEVELS = ("default", "hard")
CONVEX_KERNELS = tuple(name for name in KERNELS if name != "sigmoid")
DEFAULT_TASKS, DEFAULT_KERNELS = ("classification",), ("linear", "rbf")

#: The most, in units u, that LIBSVM's stopping rule and its float32 kernels may move f on an
#: ordinary problem. The audit allows 0.01.
STOPPING_ALLOWANCE, FLOAT32_ALLOWANCE = 2.5e-3, 1e-4
LIBSVM_TOLERANCE = 1e-3
#: At the largest feasible ν the bias is unbounded, and LIBSVM returns infinity.
MAX_SHARE_OF_NU = 0.95
#: Where a one-class f varies less than this, LIBSVM's tolerance can move the boundary far.
MIN_RELIEF = 0.05
#: A hard problem that takes our own solver more steps than this is not posed.
MAX_HARD_STEPS = 50_000


@dataclass(frozen=True)
class Scope:
    """The tasks, kernels, weights and level that a user chose.

    Attributes:
        fixed: The kernels that were given with their parameters, which are then not drawn.
    """

    tasks: tuple[str, ...]
    kernels: tuple[str, ...]
    weights: bool
    level: str
    fixed: tuple[Kernel, ...] = ()

    @classmethod
    def of(cls, tasks: Names, kernels: Kernels, weights: bool, level: str) -> Scope:
        """Check the choices. Names come as a list, or as one text with commas, or as "all"."""
        if not isinstance(weights, bool | np.bool_):
            raise InvalidInput(f"weights must be True or False, not {weights!r}")
        given = _listed(kernels)
        names = _names([_kernel_name(kernel) for kernel in given], "kernel", CONVEX_KERNELS)
        drawn = [_kernel_name(kernel) for kernel in given if not isinstance(kernel, Kernel)]
        drawn = list(_names(drawn, "kernel", CONVEX_KERNELS)) if drawn else []
        return cls(
            _names([getattr(task, "task", task) for task in _listed(tasks)], "task", PROBLEMS),
            names,
            bool(weights),
            choice(level, "level", LEVELS),
            tuple(k for k in given if isinstance(k, Kernel) and name_of(k) not in drawn),
        )

    def fixed_as(self, name: str) -> list[Kernel]:
        """The fixed kernels that have this name."""
        return [kernel for kernel in self.fixed if name_of(kernel) == name]

    @property
    def kinds(self) -> list[tuple[str, str]]:
        """Each pair of a task and a kernel."""
        return list(product(self.tasks, self.kernels))

    def to_json(self) -> dict[str, Any]:
        """The choices, as a dict."""
        return vars(self) | {"fixed": [kernel_to_json(kernel) for kernel in self.fixed]}

    def admits(self, problem: Problem) -> bool:
        """Whether the problem has a certified answer and, at the default level, is ordinary."""
        if (fixed := self.fixed_as(name_of(problem.kernel))) and problem.kernel not in fixed:
            return False
        try:
            if self.level == "hard":
                return bool(solve(problem, max_iter=MAX_HARD_STEPS))
            return is_ordinary(problem)
        except SvmrefError:
            return False


def is_ordinary(problem: Problem) -> bool:
    """Whether a right solver passes even with float32 kernels and LIBSVM's default tolerance."""
    if getattr(problem, "nu", 0) > MAX_SHARE_OF_NU * getattr(problem, "max_nu", 1):
        return False
    if isinstance(problem, NuClassification) and problem.nu <= 1.001 * _least_nu(problem):
        return False
    # Whatever float64 cannot certify is far from ordinary, so no higher precision is asked for.
    K, c = problem.kernel(problem.X), solve(problem, tol=10).coef.astype(float)
    u = problem.unit(K @ c)
    if isinstance(problem, OneClass) and c.sum() * np.median(centred(K).diagonal()) < MIN_RELIEF:
        return False
    noise = FLOAT32_ROUNDING * (np.abs(K) @ np.abs(c)).max()
    return u * STOPPING_ALLOWANCE >= LIBSVM_TOLERANCE and u * FLOAT32_ALLOWANCE >= noise


def _least_nu(problem: NuClassification) -> float:
    """The least ν whose margin ρ is wide enough, as LIBSVM's error is its tolerance over ρ.

    A ν-SVC is the C-SVC with C = 1/ρ and ν = Σ|c| / (CΣw), and this ν falls as C grows.
    """
    C, w = STOPPING_ALLOWANCE / LIBSVM_TOLERANCE, problem.weights
    twin = Classification(problem.X, problem.y, kernel=problem.kernel, sample_weight=w, C=C)
    return float(np.abs(solve(twin).coef).sum() / (C * w.sum()))


def as_count(value: Any, name: str, least: int = 1) -> int:
    """value, which must be a whole number of at least `least`."""
    if not isinstance(value, int | np.integer) or value < least:
        raise InvalidInput(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def as_limit(timeout: float | None) -> float:
    """A time limit in seconds. None means no limit."""
    return math.inf if timeout is None else as_number(timeout, "timeout", above=0, infinite=True)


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
    if name == "poly" and isinstance(kernel, Kernel) and not kernel.psd:
        raise InvalidInput(f"{kernel} is not PSD, so its answers cannot be judged")
    return name


def _names(given: Names, what: str, known: Collection[str]) -> tuple[str, ...]:
    names: list[str] = []
    for text in _listed(given):
        if not isinstance(text, str):
            raise InvalidInput(f"give each {what} by name ({', '.join(known)}), not as {text!r}")
        names += text.lower().replace("_", "-").replace(",", " ").split()
    if "all" in names:
        return tuple(known)
    if not names:
        raise InvalidInput(f"no {what} was chosen, so there is nothing to check")
    if what == "kernel" and "sigmoid" in names:
        raise InvalidInput("the sigmoid kernel is not PSD, so its answers cannot be judged")
    names = ["poly" if name == "polynomial" else name for name in names]
    return tuple(choice(name, f"the {what}", known) for name in dict.fromkeys(names))
