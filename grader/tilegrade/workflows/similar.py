"""Gathers a class's code, from its results or straight from its download, and compares it."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from tilegrade.assignment.folder import load_assignment
from tilegrade.gradebook.database import GRADEBOOK_FILE
from tilegrade.intake.download import open_download
from tilegrade.intake.file_choice import load_source, pick_file
from tilegrade.model.errors import InputError
from tilegrade.model.settings import Assignment
from tilegrade.model.source import Cell, Source
from tilegrade.model.submission import Submission
from tilegrade.publishing.starter import starter_text
from tilegrade.similarity import MAX_CLASS, Comparison
from tilegrade.workflows.stored import open_results


class ClassCode(Struct, frozen=True):
    assignment: Assignment
    sources: dict[str, Source]
    names: dict[str, str]  # Of every student, with code or without.
    is_results: bool

    def compare(self) -> Comparison:
        starter = Source(self.assignment.settings.file, (Cell(starter_text(self.assignment)),))
        return Comparison(self.sources, starter)


def read_class(path: Path, assignment_folder: Path | None) -> ClassCode:
    if (path / GRADEBOOK_FILE).exists():
        with open_results(path, assignment_folder) as stored:
            _check_size(path, len(stored.finished().identities()))
            results = stored.results()
            sources = {result.student: result.source for result in results if result.source}
            names = {result.student: result.name for result in results}
            return ClassCode(stored.assignment, sources, names, is_results=True)
    assignment = load_assignment(assignment_folder)
    with open_download(path, assignment) as download:
        _check_size(path, len(download.submissions))
        names = {each.identity.id: each.identity.name for each in download.submissions}
        found = {each.identity.id: _latest(each, assignment) for each in download.submissions}
    sources = {student: source for student, source in found.items() if source}
    return ClassCode(assignment, sources, names, is_results=False)


def _check_size(path: Path, students: int) -> None:
    if students > MAX_CLASS:
        raise InputError(
            f"{path}: there are {students:,} students, and the limit for comparing is "
            f"{MAX_CLASS:,}. Compare the download of one section at a time."
        )


def _latest(submission: Submission, assignment: Assignment) -> Source | None:
    for attempt in reversed(submission.attempts):
        if file := pick_file(attempt, assignment).file:
            with suppress(InputError):
                return load_source(file, attempt, assignment).without_files()
    return None
