"""Settings and fixtures for the whole suite."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=30,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "deep", settings.get_profile("quick"), max_examples=2000, derandomize=False, print_blob=True
)


def pytest_configure(config):
    settings.load_profile(config.getoption("hypothesis_profile") or "quick")


@pytest.fixture(scope="session")
def shared():
    """The optional folder of public data and recorded cases beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the folder ../shared of public data")
    return folder


@pytest.fixture(scope="session")
def recorded(shared):
    """Read one of that folder's files of recorded cases, by its name."""
    return lambda name: json.loads((shared / "cases" / f"{name}.json").read_text(encoding="utf-8"))
