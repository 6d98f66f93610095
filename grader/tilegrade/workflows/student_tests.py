"""The checks as pytest tests. They share one run, the same as `tilegrade check` makes."""

import sys
from functools import cached_property
from pathlib import Path

import pytest
from msgspec.structs import replace

from tilegrade.assignment.folder import SETTINGS_FILE, load_assignment
from tilegrade.intake.source import read_source
from tilegrade.kinds.task.part import task_parts
from tilegrade.model.errors import GraderError, InputError
from tilegrade.model.evidence import Outcome
from tilegrade.model.result import Result
from tilegrade.model.text import printable
from tilegrade.reports.terminal import check_text
from tilegrade.reports.terminal_support import Terminal
from tilegrade.workflows.check import check_source
from tilegrade.workflows.find_file import find_file


class Checks:
    """The checks of the work in `folder`. `names` lists the ones that carry points."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        whole = load_assignment(folder if (folder / SETTINGS_FILE).is_file() else None)
        # pytest runs a part's own tests itself.
        self._assignment = replace(whole, parts=tuple(task_parts(whole)))
        self.names = [
            f"{part.name}/{check.id}"
            for part in self._assignment.parts
            for check in part.checks
            if part.settings.points[check.id]
        ]

    @cached_property
    def _result(self) -> Result:
        try:
            source = read_source(find_file(self._folder, self._assignment), self._assignment)
            return check_source(source, self._assignment, find_lines=True)
        except (InputError, GraderError) as error:
            pytest.exit(printable(str(error)), 2 if isinstance(error, InputError) else 3)

    def report(self, name: str) -> None:
        """Passes, skips or fails the running test."""
        checks = self._result.checks
        check = next(check for check in checks if f"{check.part}/{check.id}" == name)
        if check.outcome is Outcome.PASSED:
            return
        # A skip must never hide lost points: something in the part has to fail.
        is_explained = check.outcome is Outcome.SKIPPED and any(
            other.part == check.part and other.is_failure and other.outcome is not Outcome.SKIPPED
            for other in checks
        )
        if is_explained or not check.is_failure:
            pytest.skip(printable(check.finding.problem) if check.finding else check.outcome.value)
        terminal = Terminal.of(sys.__stdout__ or sys.stdout, colour=False)
        pytest.fail(check_text(check, terminal, self._result.source), pytrace=False)
