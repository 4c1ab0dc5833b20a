"""A campaign passes each right style, and tells each faulty one its cause and a true mend."""

from functools import partial
from statistics import median

import pytest

import svmref
from tests.oracle.campaign.zoo import RIGHT, ZOO

#: The faults that no problem of a few rows can show.
NEED_MANY_ROWS = (
    "last_block_of_rows_lost",
    "kernel_cache_without_tags",
    "never_unshrinks",
    "five_thousand_steps",
)


def named(failure):
    ids = {id for cause in failure.report.causes for id in (cause.id, cause.also) if id}
    return ids or {failure.kind}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_solver_passes(name, deep):
    fit, options = RIGHT[name]
    for seed in range(20 if deep else 1):
        assert svmref.check(fit, seed=seed, timeout=None, **options)


@pytest.mark.parametrize("name", ZOO)
def test_a_faulty_solver_is_told_its_cause_and_a_mend(name, caught, deep, record_property):
    specimen, seeds = ZOO[name], range(20 if deep else 1)
    words = [specimen.says, specimen.mend.words if specimen.mend else ""]
    rows, explained = [], 0
    for seed in seeds:
        outcome = caught(specimen.fit, seed=seed, **specimen.options).outcome
        failure, text = outcome.failures[0], " ".join(str(outcome).split())
        rows.append(failure.problem.n)
        explained += named(failure) >= set(specimen.causes) and all(w in text for w in words)
        assert not failure.certain or named(failure) <= set(specimen.causes)
    record_property("rows", rows)
    record_property("explained", explained)
    assert explained >= 0.9 * len(seeds), text
    assert median(rows) <= 5 or name in NEED_MANY_ROWS
    if specimen.mend:
        assert_mended(specimen, outcome, deep)


def assert_mended(specimen, outcome, deep):
    """The mend as worded passes the problems that failed, or a campaign with its options."""
    mended, options = partial(specimen.fit, **specimen.mend.parts), specimen.mend.options
    if deep or options:
        count = {} if deep else {"examples": 40}
        assert svmref.check(mended, **specimen.options | options | count)
        return
    failed = [trial for trial in outcome.trials if trial.kind]
    for trial in failed[:: len(failed) // 12 + 1]:
        if trial.after:
            mended(trial.after)
        assert not svmref.audit(trial.problem, mended(trial.problem), diagnose=False).findings
