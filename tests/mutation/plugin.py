"""A pytest plugin that runs the tests once as they are, and then on each mutant.

`mutmut run` starts pytest anew for each mutant, which takes far longer than most tests do. Here a
mutant is a fork of the running session. It meets only the tests that reach the changed statement,
and first those that have killed mutants like it. `mutants/PART.json` keeps each mutant's killer.
"""

import gc
import json
import multiprocessing
import os
import random
import sys
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from tests.mutation.changes import changes_in
from tests.mutation.mutant import limit_processor_time, outcome

LEAST_SCORE = 0.95


def pytest_addoption(parser):
    parser.addoption("--part")
    parser.addoption("--mutate", action="append")
    parser.addoption("--sample", type=int)
    parser.addoption("--seed", type=int)
    parser.addoption("--survivors", action="store_true")


def pytest_configure(config):
    config.pluginmanager.register(MutationRun(config.option))


class MutationRun:
    """One part's run.

    Attributes:
        reached: For each test, the (file, line) that it runs in the mutated files.
        seconds: For each test, the processor time that it takes with no mutant.
        killers: For each change that was noticed, by its name, the id of the test that failed.
        kills: For each function, how many of its mutants each test has killed in this run.
        running: The position of the test that a mutant's process is in. Both processes share it.
    """

    def __init__(self, options):
        self.options, self.process = options, os.getpid()
        self.files = {str(Path(path).resolve()) for path in options.mutate}
        self.reached, self.seconds = defaultdict(set), {}
        self.record = Path("mutants", f"{options.part}.json")
        self.killers = json.loads(self.record.read_text("utf-8")) if self.record.exists() else {}
        self.kills = defaultdict(Counter)
        self.running = multiprocessing.RawValue("i")

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            raise session.Failed("the tests cannot be collected")
        for test, following in _with_next(session.items):
            self._trace(test, following)
        changes = [change for path in self.options.mutate for change in changes_in(path)]
        controls = [change.control() for change in {c.function: c for c in changes}.values()]
        gc.freeze()  # Or each fork would copy the memory that a collection touches.
        if (
            session.testsfailed
            or outcome(lambda: self._run(session.items), *controls) != "survived"
        ):
            raise session.Failed("the tests must pass with no change, also when run a second time")
        print()
        try:
            outcomes = Counter(self._try(change, session.items) for change in self._some(changes))
        finally:
            self.record.parent.mkdir(exist_ok=True)
            self.record.write_text(json.dumps(self.killers, indent=0), "utf-8")
        tried = outcomes.total()
        killed = tried - outcomes["survived"]
        print(
            f"{self.options.part}: killed {killed} of the {tried} mutants tried, of {len(changes)};"
            f" {outcomes['hung']} by hanging. That is {killed / max(tried, 1):.1%}."
        )
        if killed < LEAST_SCORE * tried and not self.options.survivors:
            raise session.Failed(f"{LEAST_SCORE:.0%} is needed")
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call):
        """A mutant's process ends at the first failure, with no report."""
        failed = call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception)
        if failed and os.getpid() != self.process:
            os._exit(1)

    def _trace(self, test, following):
        """Run the test, and note its time and the lines that it reaches."""

        def note(frame, _event, _argument):
            if frame.f_code.co_filename not in self.files:
                return None
            self.reached[test].add((frame.f_code.co_filename, frame.f_lineno))
            return note

        start = time.process_time()
        for module in sys, threading:
            module.settrace(note)
        test.ihook.pytest_runtest_protocol(item=test, nextitem=following)
        for module in sys, threading:
            module.settrace(None)
        self.seconds[test] = time.process_time() - start

    def _some(self, changes):
        if self.options.survivors:
            changes = [change for change in changes if change.name not in self.killers]
        size = min(self.options.sample or len(changes), len(changes))
        chosen = random.Random(self.options.seed).sample(range(len(changes)), size)
        return [changes[k] for k in sorted(chosen)]

    def _try(self, change, tests):
        """The mutant's outcome. A survivor is printed."""
        lines = {(change.function.__code__.co_filename, line) for line in change.lines}
        killer, kills = self.killers.pop(change.name, None), self.kills[change.function]
        tests = [test for test in tests if not lines.isdisjoint(self.reached[test])]
        tests.sort(key=lambda t: (t.nodeid != killer, self.seconds[t] / (kills[t] + 0.01)))
        mutant = change.mutant()
        result = outcome(lambda: self._run(tests), mutant)
        if result == "survived":
            print("survives" if tests else "not reached", mutant.change, flush=True)
        else:
            self.killers[change.name] = tests[self.running.value].nodeid
            kills[tests[self.running.value]] += 1
        return result

    def _run(self, tests):
        for self.running.value, (test, following) in enumerate(_with_next(tests)):
            limit_processor_time(self.seconds[test])
            test.ihook.pytest_runtest_protocol(item=test, nextitem=following)


def _with_next(tests):
    """Each test with the one after it, so that pytest knows which fixtures to keep."""
    return zip(tests, [*tests[1:], None], strict=False)
