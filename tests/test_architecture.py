"""Imports point down the layers, the judges stay independent, and heavy libraries load late."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import svmref
from tests.samples import run_python

PACKAGE = Path(svmref.__file__).parent
#: From the top down. A part that is not listed belongs to the core, which lies below them all.
LAYERS = [
    "__main__",
    "cli",
    "plot strategies",
    "oracle",
    "estimators",
    "formats",
    "solvers",
]
HEAVY = {"cvxpy", "gmpy2", "hypothesis", "matplotlib", "numba", "scipy", "sklearn", "tqdm"}


def name_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


def imported_names(node):
    """Every dotted name that the code imports, at any depth, except for type annotations."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported_names(child)


FILES = {name_of(path): path for path in PACKAGE.rglob("*.py")}


def imports_of(module):
    """The modules of svmref that this one imports."""
    names = imported_names(ast.parse(FILES[module].read_text(encoding="utf-8")))
    ours = [name.removeprefix("svmref.") for name in names if name.startswith("svmref.")]
    return {name if name in FILES else name.rpartition(".")[0] for name in ours} & set(FILES)


def reached_from(module):
    reached = frontier = imports_of(module)
    while frontier := set().union(*map(imports_of, frontier)) - reached:
        reached |= frontier
    return reached


def depth(module):
    part = module.split(".")[0]
    return next((k for k, layer in enumerate(LAYERS) if part in layer.split()), len(LAYERS))


def test_imports_point_down():
    edges = [(module, other) for module in FILES for other in imports_of(module)]
    assert ("certificate", "problems") in edges
    assert [edge for edge in edges if depth(edge[0]) > depth(edge[1])] == []


def test_imports_form_no_cycle():
    graph = {module: imports_of(module) for module in FILES}
    assert set(TopologicalSorter(graph).static_order()) == set(FILES)


def test_the_certificate_reaches_no_solver():
    assert "kernels" in reached_from("certificate")
    assert not any(module.startswith("solvers") for module in reached_from("certificate"))


def test_the_qp_shares_with_smo_only_how_answers_and_refusals_are_made():
    solvers = {module for module in reached_from("solvers.qp") if module.startswith("solvers")}
    borrowed = {module for module in solvers if not module.startswith("solvers.qp")}
    assert borrowed == {"solvers.answers", "solvers.hulls"}


@pytest.mark.parametrize("module", ["solvers.qp.primal", "solvers.qp.dual"])
def test_the_textbook_programs_do_not_use_the_reduction(module):
    assert "dual" not in imports_of(module)
    assert ".dual(" not in FILES[module].read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("code", "allowed"),
    [
        ("pass", set()),
        ("svmref.certify(problem, [-0.5, 0.5], -1)", set()),
        ("svmref.audit(problem, svmref.Candidate(coef=[-0.5, 0.5], bias=-1))", set()),
        ("svmref.solve(problem)", {"numba", "scipy"}),
        ("svmref.solve(problem, 'qp')", {"cvxpy", "scipy"}),
    ],
)
def test_heavy_libraries_load_only_when_they_are_used(code, allowed):
    problem = "problem = svmref.Classification([[0], [2]], [0, 1])"
    loaded = run_python(f"import sys, svmref; {problem}; {code}; print(*sys.modules)")
    assert set(loaded.split()) & HEAVY <= allowed


def test_every_public_name_exists_and_is_documented():
    assert all(getattr(svmref, name).__doc__ for name in svmref.__all__)
    assert not hasattr(svmref, "SVM")
