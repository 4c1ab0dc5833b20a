"""Old home."""

from svmref.oracle.adapters import audit_candidate, audit_file  # noqa: F401
