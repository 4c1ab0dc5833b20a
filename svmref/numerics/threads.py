"""Spread independent pieces of array work over the threads that the user allows BLAS."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

T = TypeVar("T")

_lock = threading.Lock()
_holders = 0
_allowed: dict[Any, int] = {}


@cache
def _blas_libraries(scipy_is_loaded: bool) -> list[Any]:
    """The BLAS libraries in this process. SciPy brings its own, so it renews the search."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def serial_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and give the number that it was allowed.

    Its idle threads would spin against ours, and its rounding depends on how many it has.
    The limit is the whole process's, so the last holder to leave lifts it.
    """
    global _holders
    with _lock:
        _holders += 1
        for library in _blas_libraries("scipy.linalg" in sys.modules):
            if all(library.filepath != held.filepath for held in _allowed):
                _allowed[library] = library.get_num_threads()
                library.set_num_threads(1)
        workers = min(_allowed.values(), default=1)
    try:
        yield workers
    finally:
        with _lock:
            _holders -= 1
            while _holders == 0 and _allowed:
                library, threads = _allowed.popitem()
                library.set_num_threads(threads)


@cache
def _pool(helpers: int, process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(helpers, "svmref")


def for_each(work: Callable[[T], object], pieces: Sequence[T], threaded: bool = True) -> None:
    """Do the work on each piece, in threads if `threaded`.

    The caller takes pieces too, so Ctrl-C is heard between pieces.
    """
    waiting = iter(pieces)

    def take_pieces() -> None:
        try:
            for piece in waiting:
                work(piece)
        finally:
            list(waiting)  # After a failure, leave the other threads nothing to start.

    if len(pieces) <= 1 or not threaded:
        for piece in pieces:
            work(piece)
        return
    with serial_blas() as workers:
        # The context carries NumPy's error settings into the threads.
        helpers = [
            _pool(workers - 1, os.getpid()).submit(copy_context().run, take_pieces)
            for _ in range(min(workers, len(pieces)) - 1)
        ]
        take_pieces()
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def even_slices(length: int, most: int, start: int = 0) -> list[slice]:
    """Cut a range into equal slices that hold at most so many."""
    count = -(-length // most)
    return [
        slice(start + k * length // count, start + (k + 1) * length // count) for k in range(count)
    ]
