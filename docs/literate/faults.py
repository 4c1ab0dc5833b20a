"""How a fault in a page reaches the author and fails the strict build."""

import logging

log = logging.getLogger("mkdocs.literate")


class Fault(Exception):
    """A page asks for something that is missing or malformed."""


def report(fault: Fault | str) -> str:
    """Log the fault, and return the text that stands in for what could not be made."""
    log.warning("%s", fault)
    return "**(missing)**"
