"""The solver in the process around it: no compiler, no writable folder, Ctrl-C, BLAS threads."""

import itertools
import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import svmref
from svmref.numerics import threads
from svmref.numerics.gram import GaussianGram
from tests.samples import TASKS, run_python, sample


def test_the_same_answers_come_without_the_compiler():
    printed = run_python(
        """
        import svmref
        from svmref.solvers.smo import step
        from tests.samples import TASKS, sample

        assert not hasattr(step, "py_func")
        print([svmref.solve(sample(task, kernel=svmref.RBF(1))).coef.tolist() for task in TASKS])
        """,
        NUMBA_DISABLE_JIT="1",
    )
    compiled = [svmref.solve(sample(task, kernel=svmref.RBF(1))).coef for task in TASKS]
    np.testing.assert_allclose(json.loads(printed), compiled, atol=1e-10)


def test_an_install_that_cannot_be_written_to_still_runs(tmp_path):
    # A file in the place of each cache folder stops even the superuser, as permissions do not.
    package = tmp_path / "svmref"
    shutil.copytree(Path(svmref.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    for module in list(package.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    blocked = str(package / "__pycache__")
    printed = run_python(
        f"""
        import sys
        sys.path.insert(0, {str(tmp_path)!r})
        import svmref

        print(svmref.__file__, svmref.solve(svmref.Classification([[0], [2]], [0, 1])).bias)
        """,
        **dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked),
    )
    assert printed == f"{package / '__init__.py'} -1.0"
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_full_disk_under_the_compilers_cache_costs_only_time(tmp_path):
    pytest.importorskip("resource")
    printed = run_python(
        """
        import resource
        import svmref

        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))  # Longer writes now fail.
        print(svmref.solve(svmref.Classification([[0], [2]], [0, 1])).bias)
        """,
        NUMBA_CACHE_DIR=str(tmp_path),
        PYTHONDONTWRITEBYTECODE="1",
    )
    assert printed == "-1.0"
    assert not list(tmp_path.rglob("*.nbc"))


def test_ctrl_c_ends_a_long_solve_and_leaves_nothing_behind(monkeypatch):
    small, long = sample("classification"), sample("regression", 8_000, 20, kernel=svmref.RBF(1))
    expected, tile, tiles = svmref.solve(small).coef.tolist(), GaussianGram.tile, itertools.count()

    def tile_with_ctrl_c(*arguments):
        if next(tiles) == 20:
            signal.raise_signal(signal.SIGINT)
        return tile(*arguments)

    monkeypatch.setattr(GaussianGram, "tile", tile_with_ctrl_c)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with threadpool_limits(2):
        before = threadpool_info()
        try:
            with pytest.raises(KeyboardInterrupt):
                svmref.solve(long)
        finally:
            signal.signal(signal.SIGINT, handler)
        assert threadpool_info() == before
    assert svmref.solve(small).coef.tolist() == expected


def test_the_number_of_threads_does_not_change_one_bit(monkeypatch):
    monkeypatch.setattr("svmref.tuning.MIN_THREADED_WORK", 0)
    problem = sample("classification", n=1500, kernel=svmref.RBF(0.5))

    def answer(count):
        with threadpool_limits(count):
            solution = svmref.solve(problem)
            return solution.coef.tolist(), solution.decision_function(problem.X).tolist()

    assert answer(1) == answer(3)


def test_overlapping_solves_leave_the_limits_as_they_found_them():
    """The first to start is the first to end, so the second sees its limit and outlives it."""
    problem = sample("classification")
    svmref.solve(problem)
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        restore = first.submit(threadpool_limits, 2).result()
        before, holds = (
            threadpool_info(),
            {first: threads.serial_blas(), second: threads.serial_blas()},
        )
        workers = [pool.submit(hold.__enter__).result() for pool, hold in holds.items()]
        for pool, hold in holds.items():
            pool.submit(svmref.solve, problem).result()
            pool.submit(hold.__exit__, None, None, None).result()
        after = threadpool_info()
        first.submit(restore.restore_original_limits).result()
    assert (workers, after) == ([2, 1], before)


def test_after_a_solve_another_thread_can_set_the_limits():
    code = """
        import threading
        import svmref
        from threadpoolctl import threadpool_info, threadpool_limits

        def limit():
            with threadpool_limits(3, "blas"):
                print({i["num_threads"] for i in threadpool_info() if i["user_api"] == "blas"})

        svmref.solve(svmref.Classification([[0], [2]], [0, 1]))
        threading.Thread(target=limit).start()
        """
    assert run_python(code, OPENBLAS_NUM_THREADS="2") in ("{3}", "set()")


@pytest.mark.parametrize(("limit", "workers"), [("", 6), ("3", 3)])
def test_with_no_blas_to_ask_every_allowed_core_is_used(monkeypatch, limit, workers):
    monkeypatch.setattr(threads, "_blas", lambda _: ThreadpoolController().select(prefix="none"))
    monkeypatch.setattr("os.cpu_count", lambda: 6)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    with threads.serial_blas() as found:
        assert found == workers


def test_the_serial_blas_that_comes_with_cvxpy_takes_no_worker_away():
    code = """
        import cvxpy
        from threadpoolctl import threadpool_limits
        from svmref.numerics.threads import serial_blas

        with threadpool_limits(3), serial_blas() as workers:
            print(workers)
        """
    assert run_python(code, OMP_NUM_THREADS="3") == "3"
