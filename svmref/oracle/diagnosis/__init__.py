"""The known mistakes. Each function here proposes the trials that would show one of them."""

from typing import Any


def diagnose(failed: Any) -> Any:
    from svmref.oracle.diagnosis.causes import diagnose

    return diagnose(failed)
