"""Reads who is in the class, from an LMS's gradebook export or a table of ids and names."""

from pathlib import Path

from tilegrade.intake.lms import exporter_of, is_class_header
from tilegrade.intake.names import squash
from tilegrade.intake.table import read_table
from tilegrade.model.errors import InputError
from tilegrade.model.settings import Dates
from tilegrade.model.submission import RosterEntry


def read_roster(path: Path, dates: Dates) -> tuple[RosterEntry, ...]:
    expected = "an `id` column. Give the LMS's gradebook export, or a table of `id` and `name`"
    table = read_table(path, is_class_header, expected)
    entries: dict[str, RosterEntry] = {}
    for row, entry in exporter_of(table).roster(table, dates):
        first = entries.setdefault(entry.identity.id, entry)
        if squash(first.identity.name) != squash(entry.identity.name):
            raise InputError(
                f"{table.name}, row {row.number}: {entry.identity.name} has the id "
                f"{entry.identity.id}, and so has {first.identity.name}. Correct one of them."
            )
    if not entries:
        raise InputError(f"{table.name}: there are no students below the header. Add them.")
    return tuple(entries.values())
