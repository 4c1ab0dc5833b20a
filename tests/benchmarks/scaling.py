"""Start-up, Ctrl-C, growth with size, and memory."""

import contextlib
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import dump_svmlight_file

import svmref
from svmref.formats import read_data, read_model
from tests.benchmarks.data import curved, problem_for, two_classes
from tests.benchmarks.measure import Timing, apart, head, row, timed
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
    generated data of its size. The first solve has an empty compiler cache.
    """
    X, y = setting.files.get("heart_scale") or two_classes(270, 13)
    solve = "import svmref; svmref.solve(svmref.Classification([[0], [1]], [0, 1]))"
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
        }
    numpy, *_, first, later = timings.values()
    head("command", "time", "times `import numpy`")
    for name, timing in timings.items():
        row(name, timing, f"{timing.seconds / numpy.seconds:.1f}")
    print(f"\nCompiling takes {Timing(first.seconds - later.seconds)}, once.")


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


def growth(setting):
    """Ten times the size.

    Under RBF the support grows with the rows here, so solving and auditing need 100 times the
    kernel values. Everything else has 10 times the work.
    """
    head("job", "rows", "time", "rows", "time", "growth")
    for jobs, rows in (_solver_jobs, 4_000), (_file_jobs, 20_000):
        n = setting.size(rows)
        with _scratch():
            small, large = list(jobs(n)), list(jobs(10 * n))
        for (name, before), (_, after) in zip(small, large, strict=True):
            factor = f"{after.seconds / before.seconds:.0f}×"
            row(name, f"{n:,}", before, f"{10 * n:,}", after, factor)


def _solver_jobs(n):
    X, y = two_classes(n, 10)
    for kernel in "linear", "rbf":
        problem = problem_for(X, y, kernel, 1)
        timing = timed(solve_afresh, problem)
        yield f"solve, {kernel}", timing
        yield f"audit, {kernel}", timed(audit_afresh, problem, timing.value.coef, timing.value.bias)
    model = svmref.solve(problem_for(*two_classes(1000, 10), "rbf", 1))
    yield "predict with one model", timed(model.decision_function, X)


def _file_jobs(n):
    X, y = curved(n)
    dump_svmlight_file(X, y, "data", zero_based=False)
    np.savetxt("data.csv", np.column_stack([X, y]), "%.16g", ",")
    header = f"svm_type epsilon_svr\nkernel_type linear\nnr_class 2\ntotal_sv {n}\nrho 0\nSV\n"
    Path("model").write_text(header + Path("data").read_text())
    yield "read LIBSVM data", timed(read_data, "data")
    yield "read CSV data", timed(read_data, "data.csv")
    yield "read a LIBSVM model", timed(read_model, "model")


def memory(setting):
    """Memory.

    RBF on 10 features, with C = 1 and the default cache. Each job has a process of its own, and
    the peak includes what that process held before, which is mostly the libraries of the peers.
    """
    problem = problem_for(*two_classes(setting.size(200_000), 10, noise=0.05), "rbf", 1)
    head("job", "rows", "result", "time", "before", "peak")
    solving, *held = apart(None, _with_memory, svmref.solve, problem)
    solution = solving.value
    result = f"{len(solution.support):,} support, gap {solution.certificate.relative_gap:.0e}"
    row("solve", f"{problem.n:,}", result, solving, *held)
    auditing, *held = apart(None, _with_memory, audit_afresh, problem, solution.coef, solution.bias)
    row("audit", f"{problem.n:,}", auditing.value.verdict, auditing, *held)


def _with_memory(function, *arguments):
    def peak():
        unit = 2**20 if sys.platform == "darwin" else 2**10
        return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit:,.0f} MiB"

    before = peak()
    return timed(function, *arguments, runs=1), before, peak()
