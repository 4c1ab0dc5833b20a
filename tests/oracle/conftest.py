import pytest

import svmref
from svmref.cli import checks
from svmref.oracle.campaign import check, shrinking

#: A limit that only a real hang reaches.
HOUR = 3600.0


@pytest.fixture(autouse=True)
def long_time_limits(monkeypatch):
    """Lift the default limits, so that a slow machine gets the same results as a fast one."""
    searches = svmref.check, svmref.check_one, svmref.check_loss, svmref.check_kernel
    for function in (*searches, check.campaign):
        monkeypatch.setitem(function.__kwdefaults__, "timeout", HOUR)
    monkeypatch.setattr(checks, "TIMEOUT", HOUR)
    monkeypatch.setattr(shrinking, "SHRINK_SECONDS", HOUR)
    monkeypatch.setattr(shrinking, "SHRINKING_RUN_SECONDS", HOUR)
