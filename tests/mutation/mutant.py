"""A function with one change, and a forked process in which that change is in place."""

import __future__

import ast
import multiprocessing
import os
import signal
from dataclasses import dataclass
from types import FunctionType


@dataclass(frozen=True)
class Mutant:
    """`tree` is the definition of `function` with the `change`."""

    function: FunctionType
    tree: ast.FunctionDef
    change: str

    def compiled(self):
        """A function whose code can stand in for the original's, with the same free variables."""
        free = self.function.__code__.co_freevars
        outer = ast.parse(f"def outer({', '.join(free)}): return changed")
        # Under its own name, a method would hide a global function of that name from its body.
        self.tree.name, self.tree.decorator_list = "changed", []
        self.tree.body[:0] = [ast.Nonlocal([name]) for name in free]
        outer.body[0].body.insert(0, self.tree)
        flags, defined = __future__.annotations.compiler_flag, {}
        code = compile(ast.fix_missing_locations(outer), "<mutant>", "exec", flags)
        exec(code, self.function.__globals__, defined)
        return defined["outer"](*free)


def outcome(test, *mutants):
    """Call the test in a silent fork, with the mutants in place: "survived", "killed" or "hung"."""
    replacements = {mutant.function: mutant.compiled() for mutant in mutants}

    def silently():
        for function, replacement in replacements.items():
            for name in "__code__", "__defaults__", "__kwdefaults__":
                setattr(function, name, getattr(replacement, name))
        for stream in 1, 2:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        test()

    child = multiprocessing.get_context("fork").Process(target=silently)
    child.start()
    child.join()
    return {0: "survived", -signal.SIGPROF: "hung"}.get(child.exitcode, "killed")


def limit_processor_time(usual):
    """End this process as hung once it has computed for far more than the usual seconds.

    Processor time, unlike the clock, does not run while the machine is busy with other work.
    """
    signal.setitimer(signal.ITIMER_PROF, 2 + 10 * usual)
