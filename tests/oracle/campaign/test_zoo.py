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
def test_a_faulty_solver_is_told_its_cause(name, caught, deep, record_property):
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
    assert explained >= 0.9 * len(seeds)
    assert median(rows) <= 5 or name in NEED_MANY_ROWS


@pytest.mark.parametrize("name", [name for name in ZOO if ZOO[name].mend])
def test_the_mend_as_worded_gives_a_pass(name):
    specimen = ZOO[name]
    mended = partial(specimen.fit, **specimen.mend.parts)
    assert svmref.check(mended, **specimen.options | specimen.mend.options)
