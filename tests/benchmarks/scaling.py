"""Start-up, Ctrl-C, reading files, and memory."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial

import numpy as np
from scipy.sparse import issparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from svmref.formats import read_data
from tests.benchmarks.data import curved, describe, problem_for, text, two_classes
from tests.benchmarks.measure import Timing, head, row, timed
from tests.benchmarks.oracle import audit_afresh
from tests.benchmarks.solving import solve_afresh


@contextlib.contextmanager
def _scratch():
    """Work in an empty folder."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield folder


def _python(*arguments, runs=5, **environment):
    """The best time of a fresh interpreter with these arguments."""
    options = {"env": os.environ | environment, "check": True, "stdout": subprocess.DEVNULL}

    def run():
        subprocess.run([sys.executable, *arguments], **options)

    return Timing(min(timed(run, runs=1).seconds for _ in range(runs)))


def startup(setting):
    """Start-up.

    Each command runs in a fresh process. The audit is of a LIBSVM model of heart_scale, or of
    generated data of its size. The first solve has an empty compiler cache. The first of 1,000
    rows comes after it, and compiles the loops for problems of that size and for many classes.
    """
    X, y = setting.files.get("heart_scale") or two_classes(270, 13)
    solve = "import svmref; svmref.solve(svmref.Classification([[0], [1]], [0, 1]))"
    rows = f"[[k] for k in range({setting.size(1_000)})], [0, 1] * {setting.size(1_000) // 2}"
    larger = f"from svmref import *; solve(Classification({rows}, kernel=RBF(0.1)))"
    runs = 1 if setting.quick else 5
    with _scratch() as folder:
        dump_svmlight_file(X, y, "data", zero_based=False)
        _python("-m", "svmref", "solve", "data", "--kernel", "rbf", "--libsvm", "model", runs=1)
        timings = {
            '`python -c "import numpy"`': _python("-c", "import numpy", runs=runs),
            "`svmref --help`": _python("-m", "svmref", "--help", runs=runs),
            "`svmref audit`": _python("-m", "svmref", "audit", "data", "model", "-C1", runs=runs),
            "the first solve": _python("-c", solve, runs=1, NUMBA_CACHE_DIR=folder),
            "a later solve": _python("-c", solve, runs=runs, NUMBA_CACHE_DIR=folder),
            "the first of 1,000 rows": _python("-c", larger, runs=1, NUMBA_CACHE_DIR=folder),
            "a later one": _python("-c", larger, runs=runs, NUMBA_CACHE_DIR=folder),
        }
    numpy = next(iter(timings.values()))
    head("command", "time", "times `import numpy`")
    for name, timing in timings.items():
        row(name, timing, f"{timing.seconds / numpy.seconds:.1f}")


def interrupt(setting):
    """Ctrl-C.

    A signal is sent every 10 ms during a solve. The longest wait for its handler is the longest
    that Ctrl-C could take.
    """
    head("problem", "solve", "longest wait")
    problems = {
        "RBF, mostly free": problem_for(*two_classes(setting.size(8_000), 30), "rbf", 1000),
        "linear, C = 1e10": problem_for(*two_classes(setting.size(2_000)), "linear", 1e10),
    }
    heard = []
    handler = signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    for name, problem in problems.items():
        heard[:] = [time.perf_counter()]
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        timing = timed(solve_afresh, problem, runs=1)
        signal.setitimer(signal.ITIMER_REAL, 0)
        row(name, timing, Timing(np.diff([*heard, time.perf_counter()]).max()))
    signal.signal(signal.SIGALRM, handler)


def reading(setting):
    """Reading files.

    200,000 rows of 21 numbers, beside `numpy.loadtxt` and scikit-learn's `load_svmlight_file`.
    """
    X, y = curved(setting.size(200_000))
    head("format", "svmref", "library", "times as long")
    with _scratch():
        dump_svmlight_file(X.round(6), y.round(6), "data", zero_based=False)
        np.savetxt("data.csv", np.column_stack([X, y]), "%.7g", ",")
        readers = {"data.csv": partial(np.loadtxt, delimiter=","), "data": load_svmlight_file}
        for name, (path, reader) in zip(["CSV", "LIBSVM"], readers.items(), strict=True):
            ours, theirs = timed(read_data, path), timed(reader, path)
            row(name, ours, theirs, f"{ours.seconds / theirs.seconds:.2f}")


def memory(setting):
    """Memory.

    The peak of what NumPy and SciPy allocate during the call, by `tracemalloc`. That counts all
    of the cache that the solver reserves, though the system supplies only the part that is used.
    """
    head("job", "data", "problem", "result", "time", "size of the data", "peak")
    X, y = two_classes(setting.size(100_000), 10, noise=0.05)
    rows, target = text(setting.size(1_000_000), 100_000, words=25)
    for problem in problem_for(X, y, "rbf", 1), problem_for(rows, target > 0, "linear", 1):
        size = 12 * problem.X.nnz if issparse(problem.X) else problem.X.nbytes
        solving, peak = _with_memory(solve_afresh, problem)
        gap = f"gap {solving.value.certificate.relative_gap:.0e}"
        row("solve", *describe(problem), gap, solving, _mebibytes(size), peak)
        answer = solving.value.coef, solving.value.bias
        auditing, peak = _with_memory(audit_afresh, problem, *answer)
        row("audit", *describe(problem), auditing.value.verdict, auditing, _mebibytes(size), peak)


def _with_memory(function, *arguments):
    tracemalloc.start()
    try:
        return timed(function, *arguments, runs=1), _mebibytes(tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()


def _mebibytes(size):
    return f"{size / 2**20:,.0f} MiB"
