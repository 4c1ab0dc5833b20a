"""Timing, time limits and tables."""

import math
import multiprocessing
import time
from dataclasses import dataclass
from importlib.util import find_spec
from statistics import geometric_mean

#: A row for each section that races a peer: its title, its cases, the mean and the cases lost.
SUMMARY = []


@dataclass(frozen=True)
class Timing:
    """How long a call took and what it gave. If it was `capped`, it took longer and gave None."""

    seconds: float
    value: object = None
    capped: bool = False

    def __str__(self):
        unit, scale = ("s", 1) if self.seconds >= 0.9995 else ("ms", 1000)
        return f"{'> ' * self.capped}{self.seconds * scale:.3g} {unit}"


def timed(function, *arguments, runs=5, warm_up=False):
    """The best of several calls. No more are started after half a second."""
    if warm_up:  # A first call may compile loops that no earlier case has needed.
        function(*arguments)
    best, began = math.inf, time.perf_counter()
    for _ in range(runs):
        start = time.perf_counter()
        value = function(*arguments)
        best = min(best, time.perf_counter() - start)
        if time.perf_counter() - began > 0.5:
            break
    return Timing(best, value)


def apart(limit, function, *arguments):
    """What the function gives in a process of its own, or None if that passes the limit."""
    context = multiprocessing.get_context("forkserver")
    heavy = ["sklearn.svm", "sklearnex.svm", "svmref.solvers.qp", "tests.benchmarks.peers"]
    context.set_forkserver_preload([name for name in heavy if find_spec(name.split(".")[0])])
    with context.Pool(1) as pool:
        pool.apply(int)  # The clock starts once the process is up.
        try:
            return pool.apply_async(function, arguments).get(limit)
        except multiprocessing.TimeoutError:
            return None


def quickest(entrants, limit):
    """The name and the timing of the quickest. Each entrant is a name, a timer and its arguments.

    Each runs in a process of its own, and is stopped once it cannot win.
    """
    winner, best = "–", Timing(limit, capped=True)
    for name, timer, *arguments in entrants:
        timing = apart(1.5 + best.seconds, timer, *arguments)
        if timing and timing.seconds < best.seconds:
            winner, best = name, timing
    return winner, best


def head(*columns):
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def speedup(ours, theirs):
    """How many times as fast we are. Against a capped run it is a lower bound."""
    return f"{'> ' * theirs.capped}{theirs.seconds / ours.seconds:.2f}×"


def summarise(title, races):
    """Print and record the speed-ups, given each case's name, our time and the quickest peer's."""
    ratios = [(theirs.seconds / ours.seconds, name) for name, ours, theirs in races]
    lost = "; ".join(f"{name} ({ratio:.2f}×)" for ratio, name in sorted(ratios) if ratio < 1)
    mean = f"{geometric_mean(ratio for ratio, _ in ratios):.2f}×"
    SUMMARY.append((title, len(ratios), mean, lost or "none"))
    print(f"\nThe geometric mean of the {len(ratios)} speed-ups is {mean}.")
