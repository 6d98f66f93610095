"""Reads `grade --teams`: a table of students and their teams, or Canvas's export of groups."""

from pathlib import Path

from msgspec.structs import replace

from tilegrade.intake.lms.base import Lms
from tilegrade.intake.names import squash
from tilegrade.intake.table import Table, read_table
from tilegrade.model.errors import InputError
from tilegrade.model.submission import RosterEntry

_CANVAS_ID = "canvas_user_id"
_TEAM_TITLES = ("Team", "Team name", "Group name", "Group")
# Taken for a name, one of these would give everyone who worked alone the same score.
_NO_TEAM = {"", "-", "\u2013", "\u2014", "?", "n/a", "#n/a", "na", "no", "none", "no team"}
_NO_TEAM |= {"no group", "solo", "alone", "individual", "unassigned", "tbd"}


class _TeamTable(Lms):
    name = "plain"
    id_titles = (_CANVAS_ID, *Lms.id_titles, "Login ID", "Student")

    def id_columns(self, table: Table) -> list[int]:
        """`student` is the id, as in the adjustments, unless it is beside an LMS's own."""
        first = [] if table.has("ID", _CANVAS_ID) else table.columns("Student")
        return list(dict.fromkeys([*first, *super().id_columns(table)]))

    def name_columns(self, table: Table) -> list[int]:
        id_column = self.id_columns(table)[0]
        return [column for column in super().name_columns(table) if column != id_column]

    def team_column(self, table: Table) -> int | None:
        return table.column(*_TEAM_TITLES)

    def is_header(self, cells: list[str]) -> bool:
        titles = {squash(cell[:50]) for cell in cells}
        return super().is_header(cells) and not titles.isdisjoint(map(squash, _TEAM_TITLES))


def read_teams(path: Path) -> tuple[RosterEntry, ...]:
    """Each student that the table lists, with no team if they work alone."""
    reader = _TeamTable()
    expected = "the columns `student` and `team`. Add them, or give Canvas's export of groups"
    table = read_table(path, reader.is_header, expected)
    origin = "canvas" if table.has(_CANVAS_ID) else "plain"
    column = table.columns(*_TEAM_TITLES)[0]
    spellings = dict.fromkeys(_NO_TEAM, "")
    entries: dict[str, RosterEntry] = {}
    for row, entry in reader.people(table):
        name = " ".join(row.id(column).split())
        team = spellings.setdefault(name.casefold(), name)
        entry = replace(entry, identity=replace(entry.identity, origin=origin), team=team)
        first = entries.setdefault(entry.identity.id.casefold(), entry)
        if first.team != team:
            raise InputError(
                f"{table.name}, row {row.number}: {entry.identity.label} is in {team or 'no team'} "
                f"here, but in {first.team or 'no team'} above. Give each student one row."
            )
    return tuple(entries.values())
