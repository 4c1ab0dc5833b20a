"""Watch and end the processes that run a program under test."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

KEPT_BYTES, SHOWN_LINES = 4096, 20


class Tail:
    """Drain a stream so that its writer never blocks, and keep only the end."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._kept = b""
        self._thread = threading.Thread(target=self._drain, args=(stream,), daemon=True)
        self._thread.start()

    def clear(self) -> None:
        """Forget what has been read."""
        self._kept = b""

    def text(self) -> str:
        """The last lines, after a moment for those still on their way."""
        self._thread.join(0.01)
        return "\n".join(self._kept.decode(errors="replace").splitlines()[-SHOWN_LINES:])

    def _drain(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := os.read(stream.fileno(), 1 << 16):
                self._kept = (self._kept + chunk)[-KEPT_BYTES:]


def kill_group(leader: int) -> None:
    """Kill a process that leads its own session, with everything that it started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def ending(status: int | None) -> str:
    """How a process ended, in words."""
    if status is None:
        return "closed its output"
    if status < 0:
        return f"was ended by a signal ({signal.strsignal(-status)})"
    return f"exited with status {status}"
