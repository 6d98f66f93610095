"""For a student's notebook: `check(function)` and `show(function, *arguments)`.

Both run the code in the sandbox, as `tilegrade check` does. When the notebook is graded,
`tilegrade` is inert there, so these calls do nothing and can be left in.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from tilegrade.assignment.folder import load_assignment
from tilegrade.cases.public import public_plan
from tilegrade.model.errors import GraderError, InputError
from tilegrade.model.settings import Assignment
from tilegrade.model.text import printable
from tilegrade.notebook.history import current_source, running_shell
from tilegrade.reports.pages import Pages
from tilegrade.reports.terminal import drawing_text, result_text
from tilegrade.reports.terminal_support import Terminal
from tilegrade.sandbox.runner import Sandbox
from tilegrade.workflows.check import check_with_lines, show_call

__all__ = ["check", "show"]


def check(*functions: Callable[..., Any]) -> None:
    """Checks the parts that these functions belong to, or every part if none is given."""
    with _plain_errors():
        assignment = _only_parts_of(load_assignment(), functions)
        source = current_source(assignment, functions)
        with Sandbox(assignment.settings.limits) as sandbox:
            result = check_with_lines(source, assignment, public_plan(assignment), sandbox)
            show = next((part.task.show for part in assignment.parts if part.task.show), None)
            picture = None
            if result.passed and show and show.example:
                picture, _ = show_call(source, assignment, show.example, sandbox)
        drawing = f"\n\n{drawing_text(picture, None)}" if picture else ""
        html = Pages(assignment).inline(result, picture, None)
        _display(result_text(result, assignment) + drawing, html)


def show(function: Callable[..., Any], *args: object) -> None:
    """Draws what `function(*args)` returns."""
    with _plain_errors():
        assignment = _only_parts_of(load_assignment(), (function,))
        source = current_source(assignment, (function,))
        with Sandbox(assignment.settings.limits) as sandbox:
            picture, finding = show_call(source, assignment, args, sandbox)
        _display(drawing_text(picture, finding), Pages(assignment).inline(None, picture, finding))


def _only_parts_of(assignment: Assignment, functions: tuple[Callable[..., Any], ...]) -> Assignment:
    if not all(map(callable, functions)):
        example = next(iter(assignment.graded_names), "solve")
        raise InputError(f"Give the function itself, with no brackets after it: {example}")
    names = {getattr(function, "__name__", "") for function in functions}
    parts = tuple(part for part in assignment.parts if names.intersection(part.names))
    return replace(assignment, parts=parts or assignment.parts)


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Prints an error as its message alone, which a traceback would bury."""
    try:
        yield
    except (InputError, GraderError) as error:
        print(printable(f"Error: {error}"), file=sys.stderr)


def _display(text: str, html: str) -> None:
    """Shows the HTML. The text is for front ends that cannot."""
    if shell := running_shell():
        shell.display_pub.publish({"text/plain": text, "text/html": html})
    else:
        print(Terminal.of(sys.stdout).encodable(text))
