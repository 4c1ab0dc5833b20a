"""Old home."""

from svmref.oracle.diagnosis import (  # noqa: F401
    CAUSES,
    TELLING_ROWS,
    Suspect,
    causes_that_fit,
    diagnose,
    leading,
    suspects_of,
)
