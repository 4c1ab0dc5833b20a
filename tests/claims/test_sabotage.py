"""Breaking the code behind a ★ claim fails that claim's own test.

`nox -s mutate -- claims` does this for every listing. These few are quick enough for every run.
"""

import pkgutil

import pytest

from tests.claims import machines, test_duality, test_kernels, test_kkt, test_valid_kernels


def run_on_pinned_instances(claim):
    for make_case in claim.controls:
        claim.statement(**make_case().instance)


@pytest.mark.parametrize(
    ("claim", "name", "broken"),
    [
        (test_duality.test_w_recovery, "geometry.normal", lambda task, alpha: 0 * task.X[0]),
        (test_kkt.test_kkt_slackness, "geometry.slackness_products", lambda *_: (0, 0)),
        (test_kkt.test_kkt_slackness, "certificate.slackness", lambda dual, c, e: 0 * c),
        (test_kernels.test_polynomial_map, "polynomial_features", lambda X, kernel: X),
        (test_valid_kernels.test_gram_psd, "RBF.of_squared_distance", lambda _, d2: 0 * d2),
        (
            test_valid_kernels.test_negative_distance,
            "NegativeDistance.of_squared_distance",
            lambda _, d2: d2**0.5,
        ),
    ],
)
def test_a_broken_function_fails_its_claim(claim, name, broken, monkeypatch):
    monkeypatch.setattr(pkgutil.resolve_name(f"svmref.{name}"), "__code__", broken.__code__)
    with pytest.raises(AssertionError):
        run_on_pinned_instances(claim)


def test_strong_duality_fails_if_smo_takes_no_step(monkeypatch):
    monkeypatch.setattr(machines, "smo", lambda *_: 0)
    with pytest.raises(AssertionError):
        run_on_pinned_instances(test_duality.test_strong_duality)
