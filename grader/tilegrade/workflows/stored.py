"""Reopens a results folder, and the assignment that it was graded with."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from tilegrade.assignment.folder import BUILT_IN, load_assignment
from tilegrade.assignment.parts import task_files
from tilegrade.cases.drawing import draw_plan
from tilegrade.cases.storage import decode_plan
from tilegrade.gradebook.database import open_for_reading
from tilegrade.gradebook.records import Run
from tilegrade.gradebook.store import Gradebook
from tilegrade.model.errors import InputError
from tilegrade.model.plan import Plan
from tilegrade.model.result import Result
from tilegrade.model.settings import Assignment


class StoredResults:
    """The assignment is loaded only when it is asked for: results need none."""

    def __init__(
        self, folder: Path, book: Gradebook, assignment_folder: Path | None, stack: ExitStack
    ) -> None:
        assert book.last_run
        self._folder, self._book, self._run = folder, book, book.last_run
        self._assignment_folder, self._stack = assignment_folder, stack

    @cached_property
    def assignment(self) -> Assignment:
        """The one that was asked for, else the settings and tasks just as they were graded with."""
        if self._assignment_folder:
            return load_assignment(self._assignment_folder)
        return assignment_as_graded(self._book, self._run, self._stack)

    @cached_property
    def plan(self) -> Plan:
        return draw_plan(self.assignment, self._run.seed, stored_plan(self._book, self._run))

    def results(self) -> list[Result]:
        """Sorted by student, each with its source."""
        return list(self.finished().results())

    def finished(self) -> Gradebook:
        if not self._book.last_run_finished:
            raise InputError(
                f"{self._folder}: the last grading run did not finish, so these results are not "
                "up to date. Run the same `tilegrade grade` command again first."
            )
        return self._book


@contextmanager
def open_results(
    folder: Path, assignment_folder: Path | None = None, keep: ExitStack | None = None
) -> Iterator[StoredResults]:
    """Changes nothing. A grading run waits until the block ends.

    The stored tasks and templates are unpacked until the block ends, or until `keep` does.
    """
    with open_for_reading(folder) as book, ExitStack() as stack:
        yield StoredResults(folder, book, assignment_folder, keep or stack)


def stored_plan(book: Gradebook, run: Run) -> Plan:
    return decode_plan(book.text(run.plan).encode())


def folder_text(assignment: Assignment) -> str | None:
    """A path need not be UTF-8, and JSON must."""
    return None if assignment.built_in else quote(os.fsencode(assignment.folder), "/\\: ")


def folder_of(run: Run) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(run.folder))) if run.folder else BUILT_IN


def own_files(assignment: Assignment) -> dict[str, str]:
    """The tasks and page templates that the folder adds. Latin-1 keeps every byte."""
    if assignment.built_in:
        return {}
    folder = assignment.folder
    tasks = task_files(assignment)
    templates = [path.relative_to(folder).as_posix() for path in page_templates(folder)]
    return {name: (folder / name).read_bytes().decode("latin-1") for name in tasks + templates}


def page_templates(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("templates/[!.]*") if path.is_file())


def assignment_as_graded(book: Gradebook, run: Run, stack: ExitStack) -> Assignment:
    """Its own files come from the gradebook, into a folder that lasts as long as `stack`."""
    files = {name: book.text(key).encode("latin-1") for name, key in run.files.items()}
    return load_copy(folder_of(run), run.settings, files, stack)


def load_copy(folder: Path, settings: str, files: dict[str, bytes], stack: ExitStack) -> Assignment:
    """Loads an assignment from its files' bytes, by their paths from its own `folder`."""
    if files:
        from tempfile import TemporaryDirectory

        top = Path(stack.enter_context(TemporaryDirectory(prefix="tilegrade-"))).resolve()
        # As deep as it was, since a task may lie beside the folder.
        folder = (top / folder.relative_to(folder.anchor)).resolve()
        for name, data in files.items():
            if folder.is_relative_to(top) and (folder / name).resolve().is_relative_to(top):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(data)
    return load_assignment(folder, settings)
