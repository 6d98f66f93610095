"""Rebuilds the code that a running notebook holds now, from the cells that it has run.

The history also holds cells that were since edited, or that failed. Only those that made the
present definitions, and whatever these use, are kept. A variable starts from the value that its
cell gave it, as it will in grading, and not from whatever earlier calls have left in it.
"""

import ast
import inspect
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any

from msgspec import Struct

from tilegrade.intake.source import read_source, with_modules_in
from tilegrade.model.errors import InputError
from tilegrade.model.settings import Assignment
from tilegrade.model.source import Cell, Source
from tilegrade.sandbox.child.magics import parse_cell
from tilegrade.sandbox.child.syntax import first_line, global_names

_ALWAYS_BIND = ast.Assign | ast.AnnAssign | ast.Import | ast.ImportFrom


class _CellStatement(Struct, frozen=True, eq=False):
    """A top-level statement that the kernel has run, and the global names that it touches."""

    node: ast.stmt
    code: CodeType
    cell: int  # The number that the notebook shows beside it.
    binds: set[str]  # Given a new value, whatever they held before.
    changes: set[str]  # Perhaps altered: by `table[0] = 1`, in a loop, or by a function it calls.
    uses: set[str]

    @property
    def lines(self) -> range:
        """Its lines in the cell, counted from 0."""
        first = first_line(self.node)
        return range(first - 1, self.node.end_lineno or first)


def _read_statements(history: Sequence[str]) -> list[_CellStatement]:
    statements = []
    effects: dict[str, set[str]] = {}  # What each function changes when it is called.
    for cell, text in enumerate(history):
        for node, code in _compiled(text):
            uses = global_names(code, "LOAD_NAME", "LOAD_GLOBAL")
            stores = global_names(code, "STORE_NAME", "STORE_GLOBAL")
            changes = stores | (uses & set(_altered(node)))
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                effects[node.name] = changes - {node.name}
                binds, changes = {node.name}, set()
            else:
                binds = stores if isinstance(node, _ALWAYS_BIND) else set()
                changes.update(*(effects.get(name, ()) for name in uses))
            if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
                binds = {"*"}
            statements.append(_CellStatement(node, code, cell, binds, changes, uses))
    return statements


def _defines(statement: _CellStatement, function: Any) -> bool:
    """Whether this statement holds the definition of that very function."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code is not None and _without_lines(code) in map(
        _without_lines, statement.code.co_consts
    )


def _without_lines(value: object) -> object:
    """Code without its line numbers, which a kernel shifts."""
    if not isinstance(value, CodeType):
        return value
    return value.co_name, value.co_code, value.co_names, [*map(_without_lines, value.co_consts)]


def _compiled(text: str) -> list[tuple[ast.stmt, CodeType]]:
    """Each statement of a cell with its code, or nothing if the cell could not have run."""
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    with suppress(SyntaxError, ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The kernel gave them when it ran the cell.
        tree, _ = parse_cell(text, "<cell>", in_notebook=True)
        return [
            (node, compile(ast.Module([node], []), "<cell>", "exec", flags, dont_inherit=True))
            for node in tree.body
        ]
    return []


def _altered(node: ast.stmt) -> Iterator[str]:
    """The names in `name[i] = x`, `name.field = x`, `name.append(x)` and `fill(name)`."""
    targets: list[ast.expr]
    for part in ast.walk(node):
        if isinstance(part, ast.Expr) and isinstance(part.value, ast.Call):
            callee = part.value.func
            targets = [callee] if isinstance(callee, ast.Attribute) else part.value.args
        elif isinstance(part, ast.Subscript | ast.Attribute) and isinstance(part.ctx, ast.Store):
            targets = [part]
        else:
            continue
        for target in targets:
            while isinstance(target, ast.Subscript | ast.Attribute):
                target = target.value
            if isinstance(target, ast.Name):
                yield target.id


def running_shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def current_source(assignment: Assignment, functions: Sequence[Callable[..., Any]]) -> Source:
    shell = running_shell()
    history = shell.history_manager.input_hist_raw if shell else []
    statements = _read_statements(history)
    for function in functions:
        code = getattr(inspect.unwrap(function), "__code__", None)
        is_typed_here = any(_defines(statement, function) for statement in statements)
        if code and not is_typed_here and Path(code.co_filename).is_file():
            return read_source(Path(code.co_filename))  # It was imported, or came from %run.
    if not shell:
        raise InputError("This is for notebooks. To check a file, run `python check.py`.")
    names = assignment.graded_names
    names += [getattr(function, "__name__", "") for function in functions]
    cells = _cells(history, statements, shell.user_ns, names)
    return with_modules_in(Path.cwd(), Source("This notebook", cells))


def _cells(
    history: Sequence[str],
    statements: list[_CellStatement],
    namespace: dict[str, Any],
    names: list[str],
) -> tuple[Cell, ...]:
    lines = {number: text.split("\n") for number, text in enumerate(history)}
    stale = _never_ran(statements, namespace)
    for statement in stale:
        for index in statement.lines:
            lines[statement.cell][index] = ""
    current = [statement for statement in statements if statement not in stale]
    return tuple(
        Cell("\n".join(lines[number]), number)
        for number in sorted(_cells_needed_by(names, current))
    )


def _never_ran(statements: list[_CellStatement], namespace: dict[str, Any]) -> set[_CellStatement]:
    """Definitions that came after an error in their cell, or that were deleted."""
    stale: set[_CellStatement] = set()
    later: dict[str, list[_CellStatement]] = {}
    settled = set()
    for statement in reversed(statements):
        if not isinstance(statement.node, ast.FunctionDef) or statement.node.name in settled:
            continue
        name = statement.node.name
        if name not in namespace:
            stale.add(statement)
        elif _defines(statement, namespace[name]):
            stale.update(later.get(name, ()))
            settled.add(name)
        else:
            later.setdefault(name, []).append(statement)
    return stale


def _cells_needed_by(names: Iterable[str], statements: list[_CellStatement]) -> set[int]:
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
