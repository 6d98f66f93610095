"""Keeps a stand-in for a plotting library from crashing code that is right.

A stand-in cannot know that a colour has four parts, or a palette twenty colours. So a statement
that works on what such a library gave it may fail here, though it runs at home. It is then left
out, and whatever it would have assigned becomes a stand-in too.
"""

import ast
import sys
from collections.abc import Container
from itertools import islice
from typing import Any

from .flows import Flows, Scope, blocks, last_name, stored
from .plot_stubs import Stub

SHIELD_NAME = "__shield__"
_SIMPLE = (
    ast.Expr | ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Return | ast.Assert | ast.Delete
)
_GUARDED = """\
if {key} in {shield}.left_out:
    {instead}
else:
    try:
        pass
    except {shield}.ERRORS:
        if not {shield}.excuses({key}, {names}):
            raise
        {instead}
"""
_MAX_GUARDED, _ITEMS_LOOKED_AT = 500, 16
_TOP_LEVEL = Scope()


class Shield:
    """What a guarded statement consults as it runs."""

    ERRORS = (
        TypeError,
        ValueError,
        LookupError,
        AttributeError,
        ArithmeticError,
        AssertionError,
        StopIteration,
    )

    def __init__(self, stand_in: Stub, own_files: Container[str]) -> None:
        self.stand_in = stand_in
        self.left_out: set[int] = set()  # Failing again for every square would cost time.
        self._own_files = own_files

    def excuses(self, key: int | None, names: tuple[str, ...]) -> bool:
        """Whether the statement itself failed, and not a function of theirs, with a stand-in."""
        kind, _, entry = sys.exc_info()
        assert entry
        frame = entry.tb_frame
        while entry := entry.tb_next:
            code = entry.tb_frame.f_code
            if code.co_filename in self._own_files and code.co_name.isidentifier():
                return False
        local = frame.f_locals
        values = (local.get(name, frame.f_globals.get(name)) for name in names)
        if kind is not StopIteration and not any(map(_holds_stand_in, values)):  # Spent, so empty.
            return False
        if key is not None:
            self.left_out.add(key)
        self.stand_in()  # It counts as plotting.
        return True


def _holds_stand_in(value: Any, depth: int = 3) -> bool:
    kind = type(value)
    if kind is Stub or not depth:
        return kind is Stub
    if kind.__module__ != "builtins":
        value = getattr(value, "__dict__", None)
    if type(value) not in (list, tuple, dict):
        return False
    items = islice(value.values() if type(value) is dict else value, _ITEMS_LOOKED_AT)
    return any(_holds_stand_in(item, depth - 1) for item in items)


class Guarding:
    """Rewrites the statements that may touch a stand-in."""

    def __init__(self, flows: Flows) -> None:
        self._flows = flows
        self._count = 0

    def guard(self, node: ast.stmt, scope: Scope = _TOP_LEVEL) -> ast.stmt:
        flows = self._flows
        if self._count >= _MAX_GUARDED:
            return node
        inner = scope.inside(node)
        for block in blocks(node):
            block[:] = [self.guard(statement, inner) for statement in block]
        if not isinstance(node, _SIMPLE) or flows.plotting.isdisjoint(scope.names(node)):
            return node
        if last_name(getattr(getattr(node, "value", None), "func", None)) in flows.functions:
            return node  # `fill(board, ax)` is the solution's own work, and its faults are real.
        self._count += 1
        # One that calls the student's own code must always be tried, for what that code does.
        is_pure = flows.functions.keys().isdisjoint(map(last_name, ast.walk(node)))
        return _guarded(node, self._count if is_pure else None)


def _guarded(node: ast.stmt, key: int | None) -> ast.stmt:
    targets = [node.target] if isinstance(node, ast.AnnAssign) else getattr(node, "targets", [])
    receivers = "".join(f"{name} = " for target in targets for name in stored(target))
    instead = f"{'return ' if isinstance(node, ast.Return) else receivers}{SHIELD_NAME}.stand_in"
    names = tuple(part.id for part in ast.walk(node) if isinstance(part, ast.Name))
    text = _GUARDED.format(key=key, shield=SHIELD_NAME, instead=instead, names=names)
    (guarded,) = ast.parse(text).body
    for part in ast.walk(guarded):
        ast.copy_location(part, node)
    blocks(guarded)[1][0].body = [node]
    return guarded
