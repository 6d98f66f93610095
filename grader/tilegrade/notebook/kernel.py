"""Rebuilds the code that a running notebook holds now, from the cells that it has run.

The history also holds cells that were since edited, or that failed. Only those that made the
present definitions, and whatever these use, are kept. A variable starts from the value that its
cell gave it, as it will in grading, and not from whatever earlier calls have left in it.
"""

import ast
import inspect
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from tilegrade.intake.source import read_source, with_modules_in
from tilegrade.model.errors import InputError
from tilegrade.model.settings import Assignment
from tilegrade.model.source import Cell, Source
from tilegrade.notebook.statements import Statement, made, read_statements


def running_shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def current_source(assignment: Assignment, functions: Sequence[Callable[..., Any]]) -> Source:
    shell = running_shell()
    history = shell.history_manager.input_hist_raw if shell else []
    statements = read_statements(history)
    for function in functions:
        code = getattr(inspect.unwrap(function), "__code__", None)
        is_typed_here = any(made(statement, function) for statement in statements)
        if code and not is_typed_here and Path(code.co_filename).is_file():
            return read_source(Path(code.co_filename))  # It was imported, or came from %run.
    if not shell:
        raise InputError("This is for notebooks. To check a file, run `tilegrade check`.")
    names = [stub.__name__ for part in assignment.parts for stub in part.task.functions]
    names += [getattr(function, "__name__", "") for function in functions]
    cells = _cells(history, statements, shell.user_ns, names)
    return with_modules_in(Path.cwd(), Source("This notebook", cells))


def _cells(
    history: Sequence[str], statements: list[Statement], namespace: dict[str, Any], names: list[str]
) -> tuple[Cell, ...]:
    lines = {number: text.split("\n") for number, text in enumerate(history)}
    stale = _never_ran(statements, namespace)
    for statement in stale:
        for index in statement.lines:
            lines[statement.cell][index] = ""
    current = [statement for statement in statements if statement not in stale]
    return tuple(
        Cell("\n".join(lines[number]), number) for number in sorted(_cells_behind(names, current))
    )


def _never_ran(statements: list[Statement], namespace: dict[str, Any]) -> set[Statement]:
    """Definitions that came after an error in their cell, or that were deleted."""
    stale: set[Statement] = set()
    later: dict[str, list[Statement]] = {}
    settled = set()
    for statement in reversed(statements):
        if not isinstance(statement.node, ast.FunctionDef) or statement.node.name in settled:
            continue
        name = statement.node.name
        if name not in namespace:
            stale.add(statement)
        elif made(statement, namespace[name]):
            stale.update(later.get(name, ()))
            settled.add(name)
        else:
            later.setdefault(name, []).append(statement)
    return stale


def _cells_behind(names: Iterable[str], statements: list[Statement]) -> set[int]:
    """The cells that gave these names their values, and so on for every name that those use."""
    end = len(statements)
    cells = {statement.cell for statement in statements if "*" in statement.binds}
    wanted = [(name, end) for name in names]  # A name, as it was before that statement.
    seen = set(wanted)
    for name, before in wanted:
        for index in reversed(range(before)):
            statement = statements[index]
            if name in statement.binds or name in statement.changes:
                cells.add(statement.cell)
                when = before if isinstance(statement.node, ast.FunctionDef) else index
                uses = {(used, time) for used in statement.uses for time in (when, end)} - seen
                seen |= uses
                wanted += uses
            if name in statement.binds:
                break
    return cells
