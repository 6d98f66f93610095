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
from tilegrade.model.errors import GraderError, InputError
from tilegrade.model.settings import Assignment
from tilegrade.model.text import printable
from tilegrade.notebook.display import display_drawing, display_result
from tilegrade.notebook.kernel import current_source
from tilegrade.sandbox.runner import Sandbox
from tilegrade.workflows.check import check_source
from tilegrade.workflows.show import show_call

__all__ = ["check", "show"]


def check(*functions: Callable[..., Any]) -> None:
    """Checks the parts that these functions belong to, or every part if none is given."""
    with _plain_errors():
        assignment = _narrowed(load_assignment(), functions)
        source = current_source(assignment, functions)
        with Sandbox(assignment.settings.limits) as sandbox:
            result = check_source(source, assignment, sandbox=sandbox)
            show = next((part.task.show for part in assignment.parts if part.task.show), None)
            picture = None
            if result.passed and show and show.example:
                picture, _ = show_call(source, assignment, show.example, sandbox)
        display_result(result, assignment, picture)


def show(function: Callable[..., Any], *args: int) -> None:
    """Draws what `function(*args)` returns."""
    with _plain_errors():
        assignment = _narrowed(load_assignment(), (function,))
        source = current_source(assignment, (function,))
        with Sandbox(assignment.settings.limits) as sandbox:
            display_drawing(*show_call(source, assignment, args, sandbox), assignment)


def _narrowed(assignment: Assignment, functions: tuple[Callable[..., Any], ...]) -> Assignment:
    if not all(map(callable, functions)):
        example = assignment.parts[0].task.functions[0].__name__
        raise InputError(f"Give the function itself, with no brackets after it: {example}")
    names = {getattr(function, "__name__", "") for function in functions}
    parts = tuple(
        part
        for part in assignment.parts
        if any(stub.__name__ in names for stub in part.task.functions)
    )
    return replace(assignment, parts=parts or assignment.parts)


@contextmanager
def _plain_errors() -> Iterator[None]:
    """A traceback through our code would only bury the message."""
    try:
        yield
    except (InputError, GraderError) as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
