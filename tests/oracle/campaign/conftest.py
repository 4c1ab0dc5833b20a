import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest

import svmref
from svmref.oracle.campaign import program


@pytest.fixture
def deep(request):
    """Whether this is the long run: `pytest --hypothesis-profile=deep`."""
    return request.config.getoption("hypothesis_profile") == "deep"


@pytest.fixture
def caught():
    """Run a campaign that must not pass, and give its `CheckFailed`."""

    def run(fit, **options):
        with pytest.raises(svmref.CheckFailed) as raised:
            svmref.check(fit, **options)
        return raised.value

    return run


@pytest.fixture
def hang(monkeypatch):
    """A function that does not return. A time limit expires when it is called, and only then."""

    class Thread(threading.Thread):
        expired = stuck = False

        def join(self, timeout):
            while self.is_alive() and not (self.expired or self.stuck):
                super().join(0.01)
            self.expired = False

    def hang(until=None):
        """With an event to wait for, it cannot be stopped, as native code cannot."""
        thread = threading.current_thread()
        while until and not until.is_set():
            with suppress(BaseException):
                thread.stuck = True
                until.wait()
        thread.expired = True
        while not until:
            pass

    stand_in = SimpleNamespace(Thread=Thread, TIMEOUT_MAX=threading.TIMEOUT_MAX)
    monkeypatch.setattr(program, "threading", stand_in)
    return hang
