"""The steps of `workflows.grade`, and the options and messages that they share."""

from functools import cached_property
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from tilegrade.model.text import printable


class Request(Struct, frozen=True, kw_only=True, dict=True):
    """The options of one `grade` command."""

    submissions: Path | None  # Without a download, the stored work is graded.
    out: Path
    assignment_folder: Path | None = None
    same_assignment: bool = False  # However its settings have changed.
    references: tuple[Path, ...] = ()
    roster: Path | None = None
    teams: Path | None = None
    adjustments: tuple[Path, ...] = ()
    students: tuple[str, ...] = ()  # To run again. Nobody else's files are then read.
    seed: int | None = None
    jobs: int | None = None
    times_from_mtime: bool = False
    sandbox: str | None = None
    no_sandbox: bool = False
    scheduler: str | None = None

    @cached_property
    def download_name(self) -> str:
        return printable(str(self.submissions.resolve())) if self.submissions else ""


class Listener(Protocol):
    """Is told of a run's messages and progress."""

    def say(self, message: str) -> None: ...

    def progress(self, done: int, total: int) -> None: ...
