"""The `key value ...` lines that start LIBSVM's and LIBLINEAR's model files."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from svmref.errors import InvalidInput
from svmref.formats.rows import Line, parse_number
from svmref.quoting import shown


@dataclass(frozen=True)
class Header:
    """Each key's line number and words."""

    fields: dict[str, tuple[int, list[str]]]

    def __contains__(self, key: str) -> bool:
        return key in self.fields

    def where(self, key: str) -> str:
        """The start of a message about a key."""
        return f"line {self.fields[key][0]}: {key}"

    def words(self, key: str, count: int) -> list[str]:
        """The key's values, of which there must be `count`."""
        if key not in self:
            raise InvalidInput(f"the header has no {key} line")
        words = self.fields[key][1]
        if len(words) != count:
            raise InvalidInput(f"{self.where(key)} has {len(words)} values, but needs {count}")
        return words

    def choice(self, key: str, choices: Collection[str]) -> str:
        """The key's one value, which must be among `choices`."""
        (word,) = self.words(key, 1)
        if word not in choices:
            raise InvalidInput(f"{self.where(key)} {shown(word)} is none of {', '.join(choices)}")
        return word

    def numbers(self, key: str, count: int) -> tuple[float, ...]:
        """The key's values as finite numbers."""
        return tuple(parse_number(word, self.where(key)) for word in self.words(key, count))

    def integers(self, key: str, count: int, least: int | None = None) -> tuple[int, ...]:
        """The key's values as whole numbers."""
        values = self.numbers(key, count)
        for value in values:
            if not value.is_integer():
                raise InvalidInput(f"{self.where(key)} {value} is not a whole number")
            if least is not None and value < least:
                raise InvalidInput(f"{self.where(key)} is {value:g}, but must be at least {least}")
        return tuple(int(value) for value in values)

    def labels(self) -> tuple[int, ...]:
        """A classifier's labels, in the file's order."""
        labels = self.integers("label", self.integers("nr_class", 1, least=1)[0])
        if len(set(labels)) < len(labels):
            raise InvalidInput(f"{self.where('label')} lists a class twice")
        if len(labels) == 1:
            raise InvalidInput("the model was trained on one class only, so it decides nothing")
        return labels


def split_model(lines: Sequence[str], keys: Collection[str], end: str) -> tuple[Header, list[Line]]:
    """Split a model file at the line `end` into its header and the lines that follow."""
    if not lines[-1][-1].isspace() and lines[-1] != end:
        raise InvalidInput(
            f"line {len(lines)}: the file stops in mid-line, so it may have been cut short; "
            "if it is whole, add a line end"
        )
    filled = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    fields: dict[str, tuple[int, list[str]]] = {}
    for position, (number, text) in enumerate(filled):
        if text == end:
            return Header(fields), filled[position + 1 :]
        key, *words = text.split()
        if key not in keys:
            raise InvalidInput(f"line {number}: expected a header key or {end}, not {shown(key)}")
        if key in fields:
            raise InvalidInput(f"line {number}: {key} is given twice")
        fields[key] = number, words
    raise InvalidInput(f"line {len(lines)}: the file ends before its {end} line; it is cut short")


def check_length(body: Sequence[Line], expected: int, what: str) -> None:
    """Refuse a body that has more or fewer lines than the header promised."""
    if len(body) > expected:
        raise InvalidInput(f"line {body[expected][0]}: the header promises only {expected} {what}")
    if len(body) < expected:
        where = f"line {body[-1][0]}: " if body else ""
        raise InvalidInput(f"{where}the file is cut short after {len(body)} of {expected} {what}")
