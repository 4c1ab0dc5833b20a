"""Code for the pages, taken from the source by name."""

import ast
import inspect
import pkgutil
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from docs.literate.faults import Fault, report


def source_of(name: str) -> str:
    """The source of the function, method, property or class with this dotted name."""
    try:
        found = pkgutil.resolve_name(name)
        for wrapped in ("fget", "func", "py_func"):  # property, cached_property, Numba
            found = getattr(found, wrapped, found)
        return textwrap.dedent(inspect.getsource(found))
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise Fault(f"no source for the name {name}: {error}") from error


def highlighted(code: str, language: str = "python") -> str:
    """Code as HTML."""
    return highlight(code, get_lexer_by_name(language), HtmlFormatter(wrapcode=True))


@dataclass(frozen=True)
class Test:
    """A test function, with the definitions in its own file that it uses."""

    name: str
    summary: str
    source: str
    helpers: dict[str, str]


@dataclass(frozen=True)
class ClaimTests:
    """The test of one claim and its negative controls."""

    path: Path
    test: Test
    controls: list[Test] = field(default_factory=list)


def claim_tests(root: Path) -> dict[str, ClaimTests]:
    """Every `@claim` under tests/claims by its id, found without running any of them."""
    found: dict[str, ClaimTests] = {}
    for path in sorted(root.glob("tests/claims/test_*.py")):
        try:
            for claim_id, tests in _read(path.read_text("utf-8"), path.relative_to(root)):
                if found.setdefault(claim_id, tests) is not tests:
                    report(f"claim {claim_id} has two tests")
        except SyntaxError as error:
            report(f"{path}: {error}")
    return found


def _read(text: str, path: Path) -> Iterator[tuple[str, ClaimTests]]:
    lines = text.splitlines()
    definitions = {name: node for node in ast.parse(text).body for name in _defines(node)}

    def source(node: ast.stmt) -> str:
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        return "\n".join(lines[first - 1 : node.end_lineno])

    def test(node: ast.FunctionDef) -> Test:
        used = _used(node, definitions)
        helpers = {name: source(other) for name, other in definitions.items() if name in used}
        summary = (ast.get_docstring(node) or "").partition("\n")[0]
        return Test(node.name, summary, source(node), helpers)

    claims: dict[str, ClaimTests] = {}
    for node in definitions.values():
        match node:
            case ast.FunctionDef(decorator_list=[*_, ast.Call(func=ast.Name("claim"))]):
                claims[node.name] = ClaimTests(path, test(node))
            case ast.FunctionDef(
                decorator_list=[*_, ast.Call(func=ast.Name("control"), args=[ast.Name(target)])]
            ) if target in claims:
                claims[target].controls.append(test(node))
    for name, tests in claims.items():
        yield name.removeprefix("test_").replace("_", "-"), tests


def _defines(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Assign([ast.Name(name)]):
            return [name]
    return []


def _used(test: ast.FunctionDef, definitions: dict[str, ast.stmt]) -> set[str]:
    """The definitions that a test reaches, other than through its strategies."""
    used: set[str] = set()
    pending: list[ast.AST] = [test.args, *test.body]
    while pending:
        for node in ast.walk(pending.pop()):
            if isinstance(node, ast.Name) and node.id in definitions.keys() - used:
                used.add(node.id)
                pending.append(definitions[node.id])
    return used
