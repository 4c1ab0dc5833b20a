"""Show that a long run is alive: on a terminal, after a moment, and nowhere else."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(title: str, unit: str, total: int | None = None) -> Iterator[Callable[[str], None]]:
    """Give a function to call after each unit of work, with a short note on the state."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda note: None
        return
    from tqdm import tqdm

    with tqdm(desc=title, unit=f" {unit}", total=total, delay=1.5, leave=False) as bar:

        def tick(note: str) -> None:
            bar.set_postfix_str(note, refresh=False)
            bar.update()

        yield tick
