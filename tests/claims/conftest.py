"""The option `--claim ID`, which runs one claim and its controls."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--claim", metavar="ID", help="run this claim and its negative controls only")


def pytest_collection_modifyitems(config, items):
    if wanted := config.getoption("claim", None):
        items[:] = [item for item in items if getattr(item.obj, "claim_id", None) == wanted]
        if not items:
            raise pytest.UsageError(f"no claim has the id {wanted!r}")
