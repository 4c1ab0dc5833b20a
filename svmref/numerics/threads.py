"""Spread independent pieces of array work over the threads that the user allows BLAS."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

T = TypeVar("T")

_lock = threading.Lock()
#: Inside `serial_blas`, the number of threads that are ours to use.
_workers: ContextVar[int | None] = ContextVar("workers", default=None)


@cache
def _blas(scipy_is_loaded: bool) -> Any:
    """The threaded BLAS libraries in this process. SciPy brings its own, so it renews the search.

    One that was built without threads, as SCS's is, says nothing about the user's limit.
    """
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    threaded = [lib["filepath"] for lib in blas.info() if lib.get("threading_layer") != "disabled"]
    return blas.select(filepath=threaded)


@contextmanager
def serial_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and give the number of threads to use in its place.

    Its idle threads would spin against ours, and its rounding depends on how many it has.
    The limit may be the whole process's, so only the caller that lowers it raises it again. One
    that overlaps finds it at 1, leaves it alone, and has one worker.
    """
    blas = _blas("scipy.linalg" in sys.modules)

    def limits() -> list[int]:
        return [library.get_num_threads() or 1 for library in blas.lib_controllers]

    with ExitStack() as stack:
        with _lock:
            before = limits()
            if max(before, default=1) > 1:
                stack.enter_context(blas.limit(limits=1))
                if max(limits()) > 1:  # Another thread holds the limits, so BLAS keeps its threads.
                    stack.close()
                    before = [1]
        workers = _workers.get() or min(before, default=0) or _cores()
        stack.callback(_workers.reset, _workers.set(workers))
        yield workers


def _cores() -> int:
    """The threads to use where there is no BLAS to ask, as with Apple's Accelerate."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(limit), 1) if limit.isdecimal() else os.cpu_count() or 1


@cache
def _pool(helpers: int, process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(helpers, "svmref")


def _submit(work: Callable[[], None], helpers: int) -> Future[None]:
    pool = _pool(helpers, os.getpid())
    try:
        return pool.submit(copy_context().run, work)  # The context has NumPy's error settings.
    except KeyboardInterrupt:
        # A pool loses track of a thread that it was starting, and Python would wait for it at exit.
        _pool.cache_clear()
        pool.shutdown(wait=False)
        raise


def for_each(
    work: Callable[[T], object],
    pieces: Sequence[T],
    threaded: bool = True,
    most: int = sys.maxsize,
    on_failure: Callable[[], None] = lambda: None,
) -> None:
    """Do the work on each piece, in at `most` so many threads if `threaded`.

    The caller takes pieces too, so Ctrl-C is heard between pieces. Inside a piece there is one
    worker, so work that is nested there takes no more threads. If the caller fails or is
    interrupted, `on_failure` can cut short the pieces that are still running.
    """
    if len(pieces) <= 1 or not threaded:
        for piece in pieces:
            work(piece)
        return
    waiting = iter(pieces)

    def take_pieces() -> None:
        _workers.set(1)
        try:
            with serial_blas():  # Some libraries keep a limit for each thread.
                for piece in waiting:
                    work(piece)
        finally:
            list(waiting)  # After a failure, leave the other threads nothing to start.

    with serial_blas() as workers:
        helpers: list[Future[None]] = []
        try:
            for _ in range(min(workers, len(pieces), most) - 1):
                helpers.append(_submit(take_pieces, workers - 1))
            copy_context().run(take_pieces)
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        except BaseException:
            on_failure()
            raise
        finally:
            list(waiting)
            for helper in helpers:
                if not helper.cancel():
                    helper.exception()  # Wait, so that none outlives the limit on BLAS.


def even_slices(length: int, most: int, start: int = 0) -> list[slice]:
    """Cut a range into equal slices that hold at most so many."""
    count = -(-length // most)
    return [
        slice(start + k * length // count, start + (k + 1) * length // count) for k in range(count)
    ]
