"""Every change that mutmut makes to the functions of a file."""

import ast
import contextlib
import copy
import re
import tempfile
import zlib
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from types import FunctionType

import libcst
from mutmut.configuration import config
from mutmut.mutation.file_mutation import Mutation, create_mutations

from tests.claims.listings import functions_of
from tests.mutation.mutant import Mutant

# mutmut reads its settings once, from the current folder, and needs to find a source folder there.
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    Path("src").mkdir()
    config()


@dataclass(frozen=True)
class Change:
    """One of mutmut's mutations, in a statement that fills these `lines` of its file.

    Its `name` stays the same for as long as the function's code does.
    """

    name: str
    function: FunctionType
    source: str
    lines: range
    mutation: Mutation

    def control(self):
        """A mutant with no change, which no test may notice."""
        return Mutant(self.function, ast.parse(self.source).body[0], "none")

    def mutant(self):
        old, new = self.mutation.original_node, self.mutation.mutated_node
        changed = self.mutation.contained_by_top_level_function.deep_replace(old, new)
        before, after = self.source, libcst.Module([]).code_for_node(changed).rstrip()
        place = f"{Path(self.function.__code__.co_filename).name}:{self.lines.start}"
        return Mutant(
            self.function, ast.parse(after).body[0], f"{place}: {_difference(before, after)}"
        )


def changes_in(path):
    """The changes to each function and method in the file, whose path is relative to the root."""
    module = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    for node in ast.parse(Path(path).read_text("utf-8")).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            functions = {f.__name__: f for f in functions_of(f"{module}.{node.name}")}
            for member in node.body if isinstance(node, ast.ClassDef) else [node]:
                if isinstance(member, ast.FunctionDef):
                    yield from _changes_to(functions[member.name], member)


def _changes_to(function, definition):
    definition = copy.copy(definition)
    definition.decorator_list = []  # mutmut would skip a decorated function.
    source = ast.unparse(definition)
    statements = list(zip(*map(_statements, (ast.parse(source), definition)), strict=True))
    prefix = f"{function.__module__}.{function.__qualname__} {zlib.crc32(source.encode()):x}"
    for k, mutation in enumerate(create_mutations("", source)[1]):
        line = mutation.source_span.start_line
        *_, innermost = (real for s, real in statements if s.lineno <= line <= s.end_lineno)
        lines = range(innermost.lineno, innermost.end_lineno + 1)
        yield Change(f"{prefix} {k}", function, source, lines, mutation)


def _statements(tree):
    return [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]


def _difference(before, after):
    """Where two texts differ, as "x = ⟦old → new⟧ + 1", with some of the line on each side."""
    old, new = (re.findall(r"\w+|\W", text) for text in (before, after))
    head = _common_start(old, new)
    old, new = old[len(head) :], new[len(head) :]
    tail = _common_start(old[::-1], new[::-1])[::-1]
    old, new = ("".join(words[: len(words) - len(tail)])[:60] for words in (old, new))
    left, right = "".join(head).rpartition("\n")[2].lstrip(), "".join(tail).partition("\n")[0]
    return f"{left[-45:]}⟦{old} → {new}⟧{right[:30]}"


def _common_start(first, second):
    pairs = zip(first, second, strict=False)
    return [word for word, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
