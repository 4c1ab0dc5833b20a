"""A Python program in a process of its own."""

import ctypes
import os
import signal
import sys
import threading

import numpy as np
import pytest

import svmref
from svmref import Candidate

TWO_POINTS = svmref.Classification([[0], [2]], [-1, 1])


@pytest.fixture
def no_fork(monkeypatch):
    monkeypatch.delattr(os, "fork", raising=False)


def failure_of(fit, **options):
    with pytest.raises(svmref.CheckFailed) as raised:
        svmref.check_one(fit, TWO_POINTS, isolate=True, **options)
    return raised.value.outcome.failures[0]


def test_the_child_imports_the_program_so_its_threads_are_alive(tmp_path, no_fork):
    (tmp_path / "pooled.py").write_text(
        "from concurrent.futures import ThreadPoolExecutor\nimport svmref\n"
        "pool = ThreadPoolExecutor(1)\npool.submit(int).result()\n"
        "def fit(p):\n    return pool.submit(svmref.Candidate, w=[1], bias=-1).result()"
    )
    assert svmref.check_one(f"{tmp_path}/pooled.py:fit", TWO_POINTS, isolate=True)
    assert "pooled" not in sys.modules


def test_tensors_and_steps_come_through(no_fork):
    class Tensor:
        """As PyTorch's that track gradients, it can be neither pickled nor made an array."""

        def __init__(self, values):
            self.values, self.graph = np.asarray(values), threading.Lock()

        def tolist(self):
            return self.values.tolist()

    def fit(problem):
        return Candidate(
            alpha=Tensor([0.25, 0.25]),
            bias=Tensor(-0.5),
            steps=[Tensor([0, 0]), Tensor([0.25, 0.25])],
            decision_function=lambda Z: Tensor(Z[:, 0] / 2 - 0.5),
        )

    with pytest.raises(svmref.CheckFailed) as raised:
        svmref.check_one(fit, TWO_POINTS, isolate=True)
    (trial,) = raised.value.outcome.trials
    assert trial.kind == "wrong" and not trial.assessment.prediction_report.findings
    assert np.array_equal(trial.candidate.steps, [[0, 0], [0.25, 0.25]])


def test_digits_beyond_float64_come_through():
    rows = np.array([[1, 7e4], [2, 7e4], [2.5, 7e4 + 1], [0, 7e4 - 1]]) / 3
    problem = svmref.Classification(rows, [0, 1, 0, 1], kernel=svmref.Polynomial(3), C=10)
    (trial,) = svmref.check_one(svmref.solve, problem, isolate=True, timeout=None).trials
    assert list(trial.candidate.coef) == list(svmref.solve(problem).coef)


def test_the_death_of_the_process_is_a_crash_with_its_last_words(no_fork):
    def fit(problem):
        print("last words")
        os.kill(os.getpid(), signal.SIGKILL)

    failure = failure_of(fit)
    assert (failure.kind, failure.output) == ("crash", "last words")
    assert "signal" in failure.report.findings[0].message


@pytest.mark.parametrize(
    ("fit", "kind", "words"),
    [
        (lambda p: sum(range(10**15)), "hang", "no answer within 0.3 s"),
        (lambda p: Candidate(coef={1, 2}, bias=0), "malformed", "holds a set"),
        (lambda p: Candidate(w=[1], bias=-1, predict=lambda Z: 1 / 0), "crash", "ZeroDivision"),
        (lambda p: input(), "crash", "EOFError"),
    ],
)
def test_other_faults_are_findings(fit, kind, words):
    failure = failure_of(fit, timeout=0.3 if kind == "hang" else None)
    assert failure.kind == kind and words in failure.report.findings[0].message


def test_a_process_that_dies_on_import_is_bad_input(tmp_path):
    (tmp_path / "dies.py").write_text("import os\nprint('no licence')\nos._exit(4)")
    with pytest.raises(svmref.InvalidInput, match=r"(?s)cannot be imported.*status 4.*no licence"):
        svmref.check(f"{tmp_path}/dies.py:fit", isolate=True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_function_that_holds_a_native_handle_is_forked_where_that_can_be_done(monkeypatch):
    libc = ctypes.CDLL(None)
    assert svmref.check_one(
        lambda p: Candidate(w=[libc.abs(-1)], bias=-1), TWO_POINTS, isolate=True
    )
    assert failure_of(lambda p: libc._exit(3)).kind == "crash"
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(svmref.InvalidInput, match="give its name"):
        svmref.check_one(lambda p: libc, TWO_POINTS, isolate=True)
