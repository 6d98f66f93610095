"""Worked examples for a task's section, which the task's own checks judge during the build."""

from collections.abc import Callable
from typing import Any

from tilegrade.cases.drawing import new_case
from tilegrade.model.calls import Call
from tilegrade.model.evidence import Finding
from tilegrade.model.picture import Picture
from tilegrade.model.settings import Part
from tilegrade.model.task import Case, Check, Suite, fresh
from tilegrade.publishing.document import fenced


class Examples:
    def __init__(self, part: Part) -> None:
        self._task = part.task

    def helpers(self) -> dict[str, Callable[..., Any]]:
        return {"example": self.example, "picture": self.picture}

    def example(self, *args: Any, returns: Any, function: str | None = None) -> str:
        """A call and a right answer to it, as a listing."""
        call = Call(function or self._task.functions[0].__name__, args)
        judged = False
        for check in self._task.checks:
            for suite in filter(is_plain, check.suites):
                if suite.function != call.function:
                    continue
                if finding := judge_value(check, suite, new_case(suite, args), returns):
                    raise ValueError(f"the example of {call} is wrong: {finding.problem}")
                judged = True
        if not judged:
            raise ValueError(f"no check judges one plain call of {call.function}")
        return fenced(f">>> {call}\n{returns!r}", "text")

    def picture(self, *args: Any, returns: Any) -> Picture:
        """What `show` would draw for a right answer."""
        show = self._task.show
        if show is None or show.as_grid:
            raise ValueError("picture() needs a task whose `show` draws a plain value")
        picture, finding = show.draw(Case(args).copy(), fresh(returns))
        if finding or picture is None:
            problem = finding.problem if finding else "there is nothing to draw"
            raise ValueError(f"the example of {Call(show.function, args)} is wrong: {problem}")
        return picture


def is_plain(suite: Suite) -> bool:
    """Whether each case is one call, whose value is judged as it was returned."""
    return not suite.play and not suite.as_grid


def judge_value(check: Check, suite: Suite, case: Case, value: Any) -> Finding | None:
    return check.judge(case, suite.study([case], [value])[0] if suite.study else value)
