"""Break each listing of the book, and run only the test of the claim that shows it.

A listing is broken in two ways. Making all its results zero must fail the claim's test. Then its
operators and constants are changed one at a time. Some of those must fail it too, but not all:
a listing may also serve cases that the claim is not about.
"""

import ast
import copy
import importlib
import inspect
import random
import sys
import textwrap
import time

from hypothesis import Phase, settings

from tests.claims.listings import functions_of, stated_claims
from tests.mutation.modules import ROOT
from tests.mutation.mutant import Mutant, limit_processor_time, outcome

OPPOSITES = [
    (ast.Add, ast.Sub),
    (ast.Mult, ast.Div),
    (ast.USub, ast.UAdd),
    (ast.Lt, ast.GtE),
    (ast.Gt, ast.LtE),
    (ast.Eq, ast.NotEq),
    (ast.BitAnd, ast.BitOr),
]
OPPOSITE = {a: b for pair in OPPOSITES for a, b in (pair, pair[::-1])}


def run(only, sample, seed):
    """Print what each claim's test misses, and say whether every listing is guarded."""
    importlib.import_module("tests.conftest")  # It registers the profile.
    settings.register_profile("mutants", settings.get_profile("quick"), phases=[Phase.generate])
    settings.load_profile("mutants")
    tests, claims = _claim_tests(), stated_claims(ROOT)
    if unknown := set(only or ()) - claims.keys():
        sys.exit(f"no claim has the id {unknown.pop()!r}")
    unguarded, killed, tried = [], 0, 0
    for claim_id in only or claims:
        start = time.process_time()
        tests[claim_id]()  # It must pass before its failures mean anything.
        seconds = time.process_time() - start
        for listing in claims[claim_id].listings:
            for function in functions_of(listing):
                if not _survives(tests[claim_id], Mutant(function, _tree(function), ""), seconds):
                    sys.exit(f"{claim_id} fails with {listing} put in place unchanged")
            zeroed, changed = _mutants(listing, sample, seed)
            missed = [m for m in zeroed + changed if _survives(tests[claim_id], m, seconds)]
            total = len(zeroed) + len(changed)
            killed, tried = killed + total - len(missed), tried + total
            print(f"{claim_id}: {listing}: killed {total - len(missed)} of {total}", flush=True)
            for mutant in missed:
                print(f"    survives: {mutant.change}")
            if len(missed) == total or any(mutant in zeroed for mutant in missed):
                unguarded.append(f"{claim_id}: {listing}")
    print(f"claims: killed {killed} of {tried} mutants, each by its own claim's test.")
    print(f"Listings that their claim's test does not guard: {', '.join(unguarded) or 'none'}")
    return not unguarded


def _claim_tests():
    """Each claim on its drawn examples. Its checks against the chapter must not count as kills."""
    paths = sorted(ROOT.glob("tests/claims/test_*.py"))
    modules = [importlib.import_module(f"tests.claims.{path.stem}") for path in paths]
    members = (member for module in modules for member in vars(module).values())
    return {test.claim_id: test.on_examples for test in members if hasattr(test, "statement")}


def _mutants(listing, sample, seed):
    """The listing with zero results, and with one change."""
    zeroed, changed = [], []
    for function in functions_of(listing):
        tree = _tree(function)
        broken = copy.deepcopy(tree)
        results = [n for n in _nodes(broken) if isinstance(n, ast.Return | ast.Yield) and n.value]
        for node in results:
            node.value = ast.BinOp(ast.Constant(0), ast.Mult(), node.value)
        if results:
            zeroed.append(Mutant(function, broken, "every result times zero"))
        for position in range(len(_nodes(tree))):
            broken = copy.deepcopy(tree)
            node = _nodes(broken)[position]
            before = ast.unparse(node)
            if _change(node):
                line = function.__code__.co_firstlineno + node.lineno - 1
                change = f"line {line}: {before} → {ast.unparse(node)}"
                changed.append(Mutant(function, broken, change))
    return zeroed, random.Random(seed).sample(changed, min(sample or len(changed), len(changed)))


def _tree(function):
    return ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]


def _nodes(function):
    """The nodes of a function's body, less those that only word an error."""
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    messages = {part for node in nodes if isinstance(node, ast.Raise) for part in ast.walk(node)}
    return [node for node in nodes if node not in messages]


def _change(node):
    """Give the node the opposite operator, or the next number. Say whether it had either."""
    match node:
        case ast.BinOp(op=op) | ast.UnaryOp(op=op) | ast.AugAssign(op=op) if type(op) in OPPOSITE:
            node.op = OPPOSITE[type(op)]()
        case ast.Compare(ops=[op]) if type(op) in OPPOSITE:
            node.ops = [OPPOSITE[type(op)]()]
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            node.value = value + 1
        case _:
            return False
    return True


def _survives(test, mutant, usual_seconds):
    """Whether the test passes with the mutant in place. One that makes it hang does not survive."""

    def limited():
        limit_processor_time(usual_seconds)
        test()

    return outcome(limited, mutant) == "survived"
