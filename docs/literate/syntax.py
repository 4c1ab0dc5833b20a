"""The blocks of a page: `/// kind argument`, options, a body, and a closing `///`."""

import re
from dataclasses import dataclass

BLOCK = re.compile(
    r"^/// (?P<kind>\w+) *(?P<argument>.*)\n"
    r"(?P<options>(?:[a-z]+: .*\n)*)"
    r"(?P<body>(?:(?!///).*\n)*)"
    r"/// *$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Block:
    """One block, as written."""

    kind: str
    argument: str
    options: dict[str, str]
    body: str

    @classmethod
    def of(cls, match: re.Match[str]) -> "Block":
        """Read a match of `BLOCK`."""
        options = dict(line.split(": ", 1) for line in match["options"].splitlines())
        return cls(match["kind"], match["argument"].strip(), options, match["body"].strip())


def names(text: str) -> tuple[str, ...]:
    """Split a list of names at commas and spaces."""
    return tuple(text.replace(",", " ").split())


def outside_code(pattern: str) -> re.Pattern[str]:
    """Match `pattern`, or else a code span (as the group `code`) for the caller to leave alone."""
    return re.compile(rf"(?P<code>(?P<ticks>`+)(?:[^\n]|\n(?!\n))+?(?P=ticks))|{pattern}")


def wrap(tag: str, attributes: str, *parts: str) -> str:
    """An HTML element whose content is read as Markdown."""
    content = "\n\n".join(part for part in parts if part)
    return f'<{tag} {attributes} markdown="block">\n\n{content}\n\n</{tag}>'
