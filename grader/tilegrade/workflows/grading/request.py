"""The options, progress messages and final report of `grade`."""

from functools import cached_property
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from tilegrade.model.result import Result
from tilegrade.model.settings import Assignment
from tilegrade.model.text import printable
from tilegrade.sandbox.runner import Kind
from tilegrade.scoring.changes import ScoreChange


class Request(Struct, frozen=True, kw_only=True, dict=True):
    submissions: Path
    out: Path
    assignment_folder: Path | None = None
    roster: Path | None = None
    adjustments: tuple[Path, ...] = ()
    students: tuple[str, ...] = ()  # To run again. Nobody else's files are then read.
    seed: int | None = None
    jobs: int | None = None
    times_from_mtime: bool = False
    sandbox: Kind | None = None
    no_sandbox: bool = False
    scheduler: str | None = None

    @cached_property
    def download_name(self) -> str:
        return printable(str(self.submissions.resolve()))


class Listener(Protocol):
    def say(self, message: str) -> None: ...

    def using(self, assignment: Assignment, place: str) -> None: ...

    def progress(self, done: int, total: int) -> None: ...


class Report(Struct, frozen=True, kw_only=True):
    results: list[Result]  # Sorted by student. Sources have their names, but no code.
    ran: int  # Files that were run.
    reused: int  # Students scored from stored evidence alone.
    added: int  # Students who had no result before.
    changes: list[ScoreChange]
    notices: list[str]
