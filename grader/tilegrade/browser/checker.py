"""`tilegrade check --html`, for check.html. `worker.js` calls it."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from tilegrade.assignment.folder import load_assignment
from tilegrade.browser.backend import BrowserBackend, Interrupted
from tilegrade.cases.public import public_plan
from tilegrade.intake.source import read_source
from tilegrade.model.errors import InputError
from tilegrade.model.result import Result
from tilegrade.model.source import Source
from tilegrade.reports.pages import Pages
from tilegrade.reports.summary import amount
from tilegrade.sandbox.runner import Sandbox
from tilegrade.workflows.check import check_with_lines
from tilegrade.workflows.find_file import find_file

_FOLDER = Path("/work")


class Checker:
    def __init__(self, children: Any, missing: list[str], post: Callable[[str], None]) -> None:
        self._post = post
        self._assignment = load_assignment()
        self._plan = public_plan(self._assignment)
        self._pages = Pages(self._assignment)
        limits = self._assignment.settings.limits
        self._sandbox = Sandbox(limits, backend=BrowserBackend(limits, children, list(missing)))

    def check(self, files: Any) -> None:
        """`files` is a JavaScript Map from each name to its bytes."""
        with suppress(Interrupted):
            try:
                source = self._read({name: data.to_bytes() for name, data in files.items()})
            except InputError as error:
                self._tell("refused", message=str(error).replace(f"{_FOLDER}/", ""))
                return
            is_script = [cell.number for cell in source.cells] == [None]
            self._tell("opened", name=source.name, text=source.cells[0].text if is_script else None)
            early = partial(self._show, is_final=False)
            self._show(check_with_lines(source, self._assignment, self._plan, self._sandbox, early))

    def _read(self, files: dict[str, bytes]) -> Source:
        shutil.rmtree(_FOLDER, ignore_errors=True)
        _FOLDER.mkdir()
        for name, data in files.items():
            (_FOLDER / name).write_bytes(data)
        given = _FOLDER / next(iter(files)) if len(files) == 1 else _FOLDER
        return read_source(find_file(given, self._assignment))

    def _show(self, result: Result, is_final: bool = True) -> None:
        first = result.first_failure
        self._tell(
            "result",
            score=None if result.score is None else amount(result.score),
            maximum=amount(result.max_score),
            isFinal=is_final,
            passed=result.passed,
            first=first and first.title,
            page=self._pages.feedback(result, is_practice=True),
        )

    def _tell(self, kind: str, **details: object) -> None:
        self._post(json.dumps({"kind": kind, **details}))
