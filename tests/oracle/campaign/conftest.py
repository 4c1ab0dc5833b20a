import pytest

import svmref


@pytest.fixture
def deep(request):
    """Whether this is the long run: `pytest --hypothesis-profile=deep`."""
    return request.config.getoption("hypothesis_profile") == "deep"


@pytest.fixture
def caught():
    """Run a campaign that must not pass, and give its `CheckFailed`."""

    def run(fit, **options):
        with pytest.raises(svmref.CheckFailed) as raised:
            svmref.check(fit, **{"timeout": 120} | options)
        return raised.value

    return run
