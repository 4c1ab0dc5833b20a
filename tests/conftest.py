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
    """The optional folder of public data beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the folder ../shared of public data")
    return folder


@pytest.fixture(scope="session")
def recorded():
    """Read a file of problems with known answers from tests/cases, by its name."""
    folder = Path(__file__).parent / "cases"
    return lambda name: json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))
