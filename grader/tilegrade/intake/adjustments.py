"""Reads the TA's adjustments. A row that is unclear stops the run before anything changes."""

import os
from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from tilegrade.intake.directory import Directory
from tilegrade.intake.names import squash
from tilegrade.intake.table import Row, Table, parse_number, read_table
from tilegrade.intake.times import UnclearTime, parse_time
from tilegrade.model.errors import InputError, nearest
from tilegrade.model.settings import Dates
from tilegrade.model.submission import Adjustment, Identity
from tilegrade.model.text import brief, printable

COLUMNS = Adjustment.__struct_fields__[:8]
# Passing over a column such as these would leave a wrong grade, and no sign of it.
_MEANT = {"extension": "due", "deadline": "due", "date": "submitted or due", "time": "submitted"}
_MEANT |= {"grade": "score", "override": "score", "bonus": "points", "penalty": "points"}
_MEANT |= {"pts": "points", "adjustment": "points", "feedback": "comment"}
_YES = {"yes", "y", "true", "1", "x", "ex", "excused"}
_NO = {"no", "n", "false", "0"}


def read_adjustments(
    path: Path,
    dates: Dates,
    identities: Iterable[Identity],
    handed_in: Callable[[str, str], bool] = lambda student, name: False,
) -> tuple[Adjustment, ...]:
    """The rows in order, each with the id that its student has in the results.

    `handed_in` tells whether a student has a file of that name. The bare name then means their
    own file, even if the TA has another PA2.py at hand.
    """
    table = read_table(path, _is_header, f"a `student` column. Add one: {','.join(COLUMNS)}")
    columns = {name: table.column(name) for name in COLUMNS}
    _check_other_columns(table, set(columns.values()))
    directory = Directory(identities)
    name_column = table.column("name")
    adjustments = []
    for row in table.rows:
        cells = _Cells(table, row, columns, dates)
        student = _student_in(table, row, columns["student"] or 0, directory)
        file = cells.text("file")
        if file and (os.path.dirname(file) or not handed_in(student, file)):
            file = _located(file, path.parent)
        adjustment = Adjustment(
            student,
            cells.time("submitted"),
            cells.time("due"),
            cells.number("points"),
            cells.number("score"),
            cells.yes_or_no("excused"),
            file,
            cells.text("comment"),
        )
        filled = [n for n in range(len(table.header)) if row.text(n) and n != name_column]
        # A row with only the TA's own remarks must not clear the student's adjustments.
        if adjustment != Adjustment(adjustment.student) or len(filled) == 1:
            adjustments.append(adjustment)
    return tuple(adjustments)


def _is_header(cells: list[str]) -> bool:
    return any(len(cell) < 50 and squash(cell) == "student" for cell in cells)


def _check_other_columns(table: Table, known: set[int | None]) -> None:
    for column, title in enumerate(table.header):
        if column in known or not any(row.text(column) for row in table.rows):
            continue
        if not title.strip():
            raise InputError(f"{table.name}: column {column + 1} has values but no title. Add one.")
        words = [squash(word) for word in title[:100].replace("_", " ").split()]
        if squash(title).startswith("student"):
            continue
        for word in words:
            if meant := _MEANT.get(word) or nearest(word, COLUMNS[1:], cutoff=0.75):
                raise InputError(
                    f"{table.name}: there is no column {brief(title)}. Did you mean {meant}? "
                    "Rename it so, or to `notes` if it is only for you."
                )


def _student_in(table: Table, row: Row, column: int, directory: Directory) -> str:
    typed = row.id(column)
    if not typed:
        raise InputError(f"{table.name}, row {row.number}: there is no student. Fill one in.")
    if len(found := directory.fitting(typed)) != 1:
        raise table.mistake(row, column, directory.problem_with(typed))
    return found[0]


class _Cells:
    """One row's values. Each is None where its cell is empty or its column absent."""

    def __init__(self, table: Table, row: Row, columns: dict[str, int | None], dates: Dates):
        self.table, self.row, self.columns, self.dates = table, row, columns, dates

    def text(self, name: str) -> str | None:
        return printable(self.row.text(self.columns[name]).replace("\r\n", "\n")) or None

    def time(self, name: str) -> datetime | None:
        text = self.text(name)
        try:
            return parse_time(text, self.dates, is_deadline=name == "due") if text else None
        except UnclearTime as error:
            example = f"{self.dates.due:%Y-%m-%d %H:%M}"
            raise self._mistake(name, f"{error}. Write it as {example}.") from None

    def number(self, name: str) -> Decimal | None:
        if (text := self.text(name)) is None:
            return None
        number = parse_number(text)
        if number is None:
            raise self._mistake(name, "is not clearly a number of points. Write one such as 2.5.")
        if name == "score" and number < 0:
            raise self._mistake(name, "is below 0. To take points away, use the `points` column.")
        return number

    def yes_or_no(self, name: str) -> bool | None:
        if (text := self.text(name)) is None:
            return None
        if text.lower() not in _YES | _NO:
            raise self._mistake(name, "is neither yes nor no. Write one of those, or nothing.")
        return text.lower() in _YES

    def _mistake(self, name: str, problem: str) -> InputError:
        return self.table.mistake(self.row, self.columns[name] or 0, problem)


def _located(file: str, folder: Path) -> str:
    """A repaired copy's path is made absolute, so that a later run finds it from anywhere."""
    for place in (folder, Path.cwd()):
        if os.path.isfile(place / file):
            return str((place / file).resolve())
    return file
