"""Which of a table's columns are the features, and which is the target."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from svmref.errors import InvalidInput
from svmref.formats.csv.cells import folded, tidy
from svmref.formats.csv.table import TARGET_NAMES, Table
from svmref.formats.data import Layout, NeedsChoice, Reading, Role
from svmref.quoting import listed, shown

ROW_NAMES = ("", "Unnamed: 0")  # What R and pandas put above their row names.


@dataclass(frozen=True)
class Columns:
    """Positions in a table: the features in the model's order, and the target if there is one."""

    features: list[int]
    target: int | None

    def roles(self, width: int) -> tuple[Role, ...]:
        """What each column of the table is."""
        features = set(self.features)
        return tuple(
            "feature" if j in features else "target" if j == self.target else "ignored"
            for j in range(width)
        )


def choose_columns(table: Table, reading: Reading) -> Columns:
    """Apply the user's choices, then the training file's layout, then the defaults."""
    ignored = {_find(table, column) for column in reading.ignore}
    target = None if reading.label is None else _find(table, reading.label)
    if table.names and table.names[0] in ROW_NAMES:
        ignored.add(0)
    first_row = next(table.rows(), (0, []))[1]
    ignored |= {j for j, cell in enumerate(first_row) if not cell.strip() and table.is_spacer(j)}
    free = [j for j in range(table.width) if j not in ignored and j != target]
    if reading.like and reading.like.names and table.names:
        return _match_names(table, free, target, reading.like)
    if reading.like:
        return _match_positions(table, free, target, reading.like)
    if target is None and free:
        target = _default_target(table, free, reading.needs_target)
    features = [j for j in free if j != target]
    if not features:
        raise InvalidInput(
            "no feature column is left beside the target; columns must be separated by "
            "commas, semicolons, tabs, bars or spaces"
        )
    return Columns(features, target)


def _find(table: Table, column: str | int) -> int:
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


def _named(table: Table, among: Sequence[int], names: Sequence[str]) -> list[int | None]:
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


def _default_target(table: Table, free: list[int], needed: bool) -> int | None:
    """The last column, unless the file suggests otherwise."""
    last = free[-1]
    named = [j for j in free if _named_as_target(table, j)]
    if named and last not in named:
        if len(named) == 1 and table.is_text(named[0]):
            return named[0]  # It cannot be a feature, so there is no other way to read the file.
        raise NeedsChoice(
            f"the target is the last column by default, but {table.column(named[0])} is named "
            "like one",
            ("label", table.names[named[0]]),
            ("label", last + 1),
        )
    is_text = table.is_text(last)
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


def _named_as_target(table: Table, position: int) -> bool:
    return bool(table.names) and folded(table.names[position]) in TARGET_NAMES


def _match_names(table: Table, free: list[int], target: int | None, like: Layout) -> Columns:
    """Find the training file's columns by name, in any order."""
    wanted = _by_roles(like.roles, range(len(like.roles)))
    if target is None and table.names == like.names:  # Even if some names occur twice.
        return wanted
    names = [like.names[j] for j in wanted.features]
    found = _named(table, free, names)
    features = [j for j in found if j is not None]
    if len(set(features)) < len(names):
        missing = names[found.index(None)] if None in found else max(names, key=names.count)
        raise InvalidInput(f"the training file's column {shown(missing)} is missing")
    if target is None and wanted.target is not None:
        (target,) = _named(table, sorted({*free} - {*features}), [like.names[wanted.target]])
    return Columns(features, target)


def _match_positions(table: Table, free: list[int], target: int | None, like: Layout) -> Columns:
    """Take the columns in the training file's order. Its target and ignored ones may be absent."""
    skipped = set(range(table.width)) - {*free, target}
    orders = _possible_orders(like, skipped, has_target=target is not None)
    fitting = [_by_roles(order, free) for order in orders if len(order) == len(free)]
    if not fitting and target is None and len(free) == like.width + 1:
        target = _default_target(table, free, needed=True)
        return Columns([j for j in free if j != target], target)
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
    return fitting[0] if target is None else Columns(fitting[0].features, target)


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


def _by_roles(roles: Sequence[Role], positions: Sequence[int]) -> Columns:
    """The columns at these positions, given the role of each."""
    features = [j for j, role in zip(positions, roles, strict=True) if role == "feature"]
    return Columns(features, positions[roles.index("target")] if "target" in roles else None)
