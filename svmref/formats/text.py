"""Text files: one way to read them, and one way to write them."""

from __future__ import annotations

import csv
import importlib
import io
import os
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from svmref.errors import InvalidInput

FilePath = str | os.PathLike[str]

COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
#: The start of a cell that a spreadsheet would run. A lone sign and a signed number are harmless.
FORMULA = re.compile(r"\s*(?:[=@]|[-+](?![\d.]*\Z))|[\t\r]")


def _open(path: Path, mode: str, encoding: str) -> IO[str]:
    module = COMPRESSORS.get(path.suffix.lower())
    opener = importlib.import_module(module) if module else io
    return opener.open(path, mode, encoding=encoding, newline=None if mode == "rt" else "\n")


@contextmanager
def about(path: FilePath) -> Iterator[None]:
    """Put the file's name before the message of any InvalidInput raised inside."""
    try:
        yield
    except InvalidInput as error:
        error.args = (f"{os.fspath(path)}: {error}",)
        raise


def read_lines(path: FilePath) -> list[str]:
    """The lines of a UTF-8 file, which is unpacked if its name ends in .gz, .bz2 or .xz."""
    from lzma import LZMAError

    try:
        with _open(Path(path), "rt", "utf-8-sig") as file:
            lines = file.readlines()
    except UnicodeDecodeError:
        raise InvalidInput("not UTF-8 text; save it as text in UTF-8") from None
    except (OSError, EOFError, zlib.error, LZMAError) as error:
        raise InvalidInput(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None
    if "\0" in "".join(lines):
        number = next(number for number, line in enumerate(lines, 1) if "\0" in line)
        raise InvalidInput(f"line {number}: holds a NUL byte; save the file as text in UTF-8")
    if all(line.isspace() for line in lines):
        raise InvalidInput("the file is empty")
    return lines


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str]) -> None:
    """Refuse, before any work, to write over an input, twice to one file, or into no folder."""
    written = set()
    for path in (Path(name) for name in outputs if name is not None):
        try:
            if path.is_dir() or not path.parent.is_dir():
                raise InvalidInput(f"{path}: cannot be written: it is not a file in any folder")
            if path.is_file() and any(Path(n).exists() and path.samefile(n) for n in inputs):
                raise InvalidInput(f"{path}: this is an input, so it will not be overwritten")
            if path.resolve() in written:
                raise InvalidInput(f"{path}: two outputs cannot share one file")
            written.add(path.resolve())
        except (OSError, RuntimeError) as error:
            raise InvalidInput(f"{path}: cannot be written: {error}") from None


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds.

    A failure or an interruption leaves the old file whole. Links are followed and permissions
    are kept. A device or a pipe cannot be replaced, so it is written directly.
    """
    given = Path(path)
    try:
        if given.exists() and not given.is_file():
            yield given
            return
        target = given.resolve()
        if target.exists() and not os.access(target, os.W_OK):
            raise InvalidInput(f"{given}: cannot be written: the file is read-only")
        scratch = target.with_name(f".svmref-{os.urandom(8).hex()}{given.suffix}")
        scratch.touch(exist_ok=False)
        try:
            if target.exists():
                shutil.copymode(target, scratch)
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InvalidInput(f"{given}: cannot be written: {error.strerror or error}") from None


def write_text(path: FilePath, text: str) -> None:
    """Write a UTF-8 file atomically, packed if its name ends in .gz, .bz2 or .xz."""
    with replacing(path) as scratch, _open(scratch, "wt", "utf-8") as file:
        file.write(text)


def csv_text(rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    """Rows as CSV. Text that a spreadsheet would take for a formula gets an apostrophe first."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell

    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerows(map(as_text, row) for row in rows)
    return text.getvalue()
