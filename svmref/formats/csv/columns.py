"""Which of a table's columns are the features, and which is the target."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from svmref.errors import InvalidInput
from svmref.formats.csv.cells import folded, tidy
from svmref.formats.csv.table import TARGET_NAMES, CsvTable
from svmref.formats.data import Layout, NeedsChoice, Role
from svmref.quoting import listed, shown

ROW_NAMES = ("", "Unnamed: 0")  # What R and pandas put above their row names.
#: Names that targets often have, but that a feature may have too: y, Outcome, class_label, yTrue.
LIKELY_TARGET = re.compile(
    r"((true|actual|class|target|output) ?)?"
    r"(y|label|class|target|outcome|response|output|result|diagnosis|ground ?truth)(e?s)?"
    r"( ?(true|train|test|id|name|value|var|variable))?"
)


def choose_columns(table: CsvTable) -> CsvTable:
    """Apply the user's choices, then the training file's layout, then the defaults."""
    reading = table.reading
    ignored = {_find(table, column) for column in reading.ignore}
    target = None if reading.label is None else _find(table, reading.label)
    if table.names and table.names[0] in ROW_NAMES:
        ignored.add(0)
    first_row = next(table.rows(), (0, []))[1]
    ignored |= {j for j, cell in enumerate(first_row) if not cell.strip() and table.is_empty(j)}
    free = [j for j in range(table.width) if j not in ignored and j != target]
    if reading.like and reading.like.names and table.names:
        return _match_names(table, free, target, reading.like)
    if reading.like:
        return _match_positions(table, free, target, reading.like)
    if target is None and free:
        target = _default_target(table, free, reading.needs_target)
    if not set(free) - {target}:
        raise InvalidInput(
            "no feature column is left beside the target; columns must be separated by "
            "commas, semicolons, tabs, bars or spaces"
        )
    return table.choosing(free, target)


def _find(table: CsvTable, column: str | int) -> int:
    """The position of a column given by name, in any letter case, or by number."""
    if isinstance(column, str):
        (found,) = _named(table, range(table.width), [tidy(column)])
        if found is not None:
            return found
        if not re.fullmatch(r"-?\d{1,9}", column):
            have = (
                f"the columns are {listed(table.names)}"
                if table.names
                else "the file has no header"
            )
            raise InvalidInput(f"no column is named {shown(column)}; {have}")
    position = int(column)
    if not 1 <= abs(position) <= table.width:
        raise InvalidInput(f"there is no column {position}; they count from 1 to {table.width}")
    return position - 1 if position > 0 else table.width + position


def _named(table: CsvTable, among: Sequence[int], names: Sequence[str]) -> list[int | None]:
    """The position of each name, matched exactly if possible and otherwise in any letter case."""
    exact, loose = defaultdict(list), defaultdict(list)
    for j in among if table.names else ():
        exact[table.names[j]].append(j)
        loose[folded(table.names[j])].append(j)
    matches = [exact.get(name) or loose.get(folded(name), []) for name in names]
    for name, found in zip(names, matches, strict=True):
        if len(found) > 1:
            raise InvalidInput(
                f"columns {found[0] + 1} and {found[1] + 1} both match {shown(name)}"
            )
    return [found[0] if found else None for found in matches]


def _default_target(table: CsvTable, free: list[int], needed: bool) -> int | None:
    """The last column, unless the file suggests otherwise."""
    last = free[-1]
    is_text = table.is_text(last)
    certain = [j for j in free if _named_as_target(table, j)]
    if len(certain) == 1 and table.is_text(certain[0]):
        return certain[0]  # It cannot be a feature, so there is no other way to read the file.
    named = _likely_targets(table, free) if needed and not is_text else certain
    if named and last not in named:
        raise NeedsChoice(
            f"the target is the last column by default, but {table.column(named[0])} is named "
            "like one",
            ("label", table.names[named[0]]),
            ("ignore", named[0] + 1) if table.is_text(named[0]) else ("label", last + 1),
        )
    if not needed:
        return last if named or is_text else None
    if table.separator == " " and not table.names and not is_text:
        raise NeedsChoice(
            f"line {table.start}: there are no index:value pairs, so this is not a LIBSVM file, "
            "and as a table its target may be the first column or the last",
            ("label", 1),
            ("label", -1),
        )
    return last


def _likely_targets(table: CsvTable, free: list[int]) -> list[int]:
    """The columns whose names say most clearly that they hold the target."""
    if not table.names:
        return []
    if certain := [j for j in free if _named_as_target(table, j)]:
        return certain
    # Without any unit or remark in brackets, and with spaces between the words.
    names = [re.sub(r"\s*[(\[].*|[\W_]+", " ", folded(name)).strip() for name in table.names]
    coordinates = [j for j in free if j and names[j - 1 : j + 1] == ["x", "y"]]
    return [j for j in free if LIKELY_TARGET.fullmatch(names[j]) and j not in coordinates]


def _named_as_target(table: CsvTable, position: int) -> bool:
    return bool(table.names) and folded(table.names[position]) in TARGET_NAMES


def _match_names(table: CsvTable, free: list[int], target: int | None, like: Layout) -> CsvTable:
    """Find the training file's columns by name, in any order."""
    trained = _by_roles(table, like.roles, range(len(like.roles)))
    if target is None and table.names == like.names:  # Even if some names occur twice.
        return trained
    names = like.feature_names
    found = _named(table, free, names)
    features = [j for j in found if j is not None]
    if len(set(features)) < len(names):
        missing = names[found.index(None)] if None in found else max(names, key=names.count)
        raise InvalidInput(f"the training file's column {shown(missing)} is missing")
    if target is None and trained.target is not None:
        (target,) = _named(table, sorted({*free} - {*features}), [like.names[trained.target]])
    return table.choosing(features, target)


def _match_positions(
    table: CsvTable, free: list[int], target: int | None, like: Layout
) -> CsvTable:
    """Take the columns in the training file's order. All but its features may be absent."""
    skipped = set(range(table.width)) - {*free, target}
    orders = _possible_orders(like, skipped, has_target=target is not None)
    fitting = [_by_roles(table, order, free) for order in orders if len(order) == len(free)]
    if target is None and len(free) == like.width + 1:  # One column is no feature.
        named = set(_likely_targets(table, free))
        if not fitting or (named and all(named <= set(c.features) for c in fitting)):
            return table.choosing(free, _default_target(table, free, needed=True))
    fitting = [c for c in fitting if not any(_named_as_target(table, j) for j in c.features)]
    if len(fitting) > 1:
        fitting = [c for c in fitting if not any(map(table.is_text, c.features))] or fitting[:1]
    if len(fitting) > 1:
        raise NeedsChoice(
            "the file may hold what training ignored, or the target",
            ("ignore", [j + 1 for j in free if j not in fitting[0].features]),
            ("label", (fitting[1].target or 0) + 1),
        )
    if not fitting:
        usable = sum(not _named_as_target(table, j) for j in free)
        raise InvalidInput(
            f"the model has {like.width} features, but the file has {usable} columns for them"
        )
    return fitting[0] if target is None else table.choosing(fitting[0].features, target)


def _possible_orders(like: Layout, skipped: set[int], has_target: bool) -> list[list[Role]]:
    """The roles that a test file's columns may have, those without the target first.

    Args:
        like: The training file's layout.
        skipped: The positions that are already left out of the test file.
        has_target: Whether its target is already known.
    """
    roles: Sequence[Role] = like.roles or ["feature" for _ in range(like.width)]
    optional: list[set[str]] = [{"ignored"}]
    if any(role == "ignored" and j not in skipped for j, role in enumerate(roles)):
        optional.append(set())
    absent = [left_out | {"target"} for left_out in optional]
    if "target" in roles and not has_target:
        absent += optional
    return [[role for role in roles if role not in left_out] for left_out in absent]


def _by_roles(table: CsvTable, roles: Sequence[Role], positions: Sequence[int]) -> CsvTable:
    """The table with these roles for the columns at these positions."""
    features = [j for j, role in zip(positions, roles, strict=True) if role == "feature"]
    return table.choosing(features, positions[roles.index("target")] if "target" in roles else None)
