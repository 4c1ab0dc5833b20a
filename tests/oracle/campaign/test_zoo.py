"""The default campaign catches each faulty solver, on a small case and for the right reason."""

from statistics import median

import pytest

from tests.oracle.campaign.zoo import ZOO


@pytest.mark.parametrize("name", ZOO)
def test_a_faulty_solver_is_caught(name, caught, deep, record_property):
    specimen, seeds = ZOO[name], range(20 if deep else 1)
    failures = [caught(specimen.fit, seed=s, **specimen.options).outcome.failures[0] for s in seeds]
    rows, explained = [failure.problem.n for failure in failures], 0
    for failure in failures:
        said = {cause.id for cause in failure.report.causes} or {failure.kind}
        explained += bool(said.intersection(specimen.causes))
        assert not failure.certain or said <= set(specimen.causes)
    record_property("rows", rows)
    record_property("explained", explained)
    assert median(rows) <= 4
    assert explained >= 0.9 * len(seeds) or not specimen.causes


def test_a_look_alike_that_fits_the_first_cases_is_not_certain(caught):
    # Least squares is the squared hinge wherever every row is a support vector.
    failure = caught(ZOO["least_squares_svm"].fit, seed=6).outcome.failures[0]
    assert failure.others > 8
    assert not failure.certain


def test_the_zoo_is_large_and_nine_in_ten_have_a_cause():
    assert len(ZOO) >= 25
    assert sum(bool(specimen.causes) for specimen in ZOO.values()) >= 0.9 * len(ZOO)
