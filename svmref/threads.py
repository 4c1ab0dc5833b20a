"""Spread independent pieces of array work over the threads that the user allows BLAS."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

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


def for_each(work: Callable[[T], object], pieces: Sequence[T]) -> None:
    """Do the work on each piece. The caller takes its share, so Ctrl-C is heard between pieces."""
    if len(pieces) == 1:
        work(pieces[0])
        return
    from concurrent.futures import ThreadPoolExecutor

    waiting = iter(pieces)

    def take_pieces() -> None:
        try:
            for piece in waiting:
                work(piece)
        finally:
            list(waiting)  # After a failure, leave the other threads nothing to start.

    with serial_blas() as workers, ThreadPoolExecutor(workers) as pool:
        others = [pool.submit(take_pieces) for _ in range(min(workers, len(pieces)) - 1)]
        take_pieces()
        for other in others:
            other.result()
