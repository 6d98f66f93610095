"""One top-level statement as text and syntax together, so that an edit keeps the layout."""

import ast
from collections.abc import Collection, Iterator, Mapping
from enum import IntEnum
from functools import cached_property
from typing import Any, Literal, NamedTuple

from tilegrade.model.source import Edit, Place
from tilegrade.sandbox.child.syntax import first_line

LOOPS = (ast.For, ast.While)

# The names of the types that each variable was seen to hold. "board[]" is an item of `board`.
Types = Mapping[str, Collection[str]]
Sort = Literal["number", "sequence", "truth", "other"]
_SORTS: dict[str, Sort] = {
    **dict.fromkeys(("int", "float", "len", "abs", "sum", "round", "index", "count"), "number"),
    **dict.fromkeys(("list", "tuple", "str", "set", "dict", "range", "ndarray"), "sequence"),
    **dict.fromkeys(("sorted", "reversed", "enumerate", "zip", "map", "filter"), "sequence"),
    **dict.fromkeys(("bool", "isinstance", "any", "all"), "truth"),
}
_UNRUN_FIELDS = ("annotation", "returns", "ctx", "op", "ops")


class Level(IntEnum):
    """How tightly an expression binds."""

    ANY = 0
    OR = 1
    AND = 2
    NOT = 3
    COMPARISON = 4
    BITS = 5
    SUM = 6
    PRODUCT = 7
    SIGN = 8
    POWER = 9
    ATOM = 10


_LEVELS: dict[Any, Level] = {
    ast.Or: Level.OR,
    ast.And: Level.AND,
    ast.Not: Level.NOT,
    ast.Pow: Level.POWER,
    **dict.fromkeys((ast.Add, ast.Sub), Level.SUM),
    **dict.fromkeys((ast.Mult, ast.Div, ast.FloorDiv, ast.Mod), Level.PRODUCT),
    **dict.fromkeys((ast.USub, ast.UAdd, ast.Invert), Level.SIGN),
}


class Proposal(NamedTuple):
    cost: float  # From 0, for the edit that a teacher would think of first, to about 7.
    kind: str
    line: int  # Unless this line runs, the edit changes nothing.
    edits: tuple[Edit, ...]


def level_of(node: ast.AST) -> Level:
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.UnaryOp):
        return _LEVELS.get(type(node.op), Level.BITS)
    if isinstance(node, ast.IfExp | ast.Lambda | ast.NamedExpr | ast.Starred | ast.Yield):
        return Level.ANY
    return Level.COMPARISON if isinstance(node, ast.Compare) else Level.ATOM


class Code:
    """A top-level statement that can be edited. `shared` gives what binds each global name."""

    def __init__(
        self,
        root: ast.stmt,
        start: Place,
        lines: list[str],
        shared: Mapping[str, ast.AST],
        types: Types,
    ) -> None:
        self.root, self.start, self.lines = root, start, lines
        self.shared, self.types = shared, types
        self.first = first_line(root)
        self.last = root.end_lineno or root.lineno
        self._sorts: dict[ast.AST | str, set[Sort]] = {}
        self.scopes: dict[ast.AST, Any] = {}  # Kept by `scope_at`.

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        """Without docstrings, f-strings and annotations, where an edit is never the cure."""
        parents: dict[ast.AST, ast.AST] = {}

        def visit(node: ast.AST) -> None:
            for field, value in ast.iter_fields(node):
                for child in value if isinstance(value, list) else [value]:
                    if isinstance(child, ast.AST) and field not in _UNRUN_FIELDS:
                        parents[child] = node
                        if not (is_docstring(child) or isinstance(child, ast.JoinedStr)):
                            visit(child)

        visit(self.root)
        return parents

    @property
    def nodes(self) -> list[Any]:
        return [it for it in (self.root, *self.parents) if hasattr(it, "lineno")]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node := self.parents.get(node):  # type: ignore[assignment]
            yield node

    @property
    def places(self) -> list[Place]:
        return [self.place(line) for line in range(self.first, self.last + 1)]

    def place(self, line: int) -> Place:
        return Place(line, self.start.cell, self.start.file)

    def line(self, number: int) -> str:
        return self.lines[number - 1]

    def indent(self, node: ast.stmt) -> str:
        line = self.line(node.lineno)
        return line[: len(line) - len(line.lstrip())]

    def between(self, line: int, start: int, end: int | None) -> str:
        return self.line(line).encode()[start:end].decode()  # Columns count bytes.

    def text(self, node: Any, level: Level = Level.ANY) -> str:
        """On one line, and in brackets if it binds less tightly than `level`."""
        if node.lineno == node.end_lineno:
            text = self.between(node.lineno, node.col_offset, node.end_col_offset)
        else:
            text = ast.unparse(node)
        is_bare_tuple = isinstance(node, ast.Tuple) and level and not text.startswith("(")
        return f"({text})" if is_bare_tuple or level_of(node) < level else text

    def splice(self, line: int, *pieces: tuple[int, int | None, str]) -> Edit:
        """Puts each text between its two columns."""
        data = self.line(line).encode()
        for start, end, text in sorted(pieces, reverse=True):
            data = data[:start] + text.encode() + data[end:]
        return Edit(self.place(line), (self.line(line),), (data.decode(),))

    def put(self, node: Any, text: str, level: Level = Level.ATOM) -> Edit:
        """Replaces a node that is on one line. `level` is how tightly the new text binds."""
        if level < Level.ATOM and level < self._needed(node):
            text = f"({text})"
        return self.splice(node.lineno, (node.col_offset, node.end_col_offset, text))

    def swap(self, first: Any, second: Any) -> Edit:
        pairs = (first, second), (second, first)
        pieces = ((a.col_offset, a.end_col_offset, self.text(b, self._needed(a))) for a, b in pairs)
        return self.splice(first.lineno, *pieces)

    def rewrite(self, first: int, last: int, *new: str) -> Edit:
        """Replaces those lines. To insert, let `last` be the line before `first`."""
        return Edit(self.place(first), tuple(self.lines[first - 1 : last]), new)

    def _needed(self, node: ast.AST) -> Level:
        match parent := self.parents.get(node):
            case ast.BinOp(left):
                return Level(
                    level_of(parent) + (node is not left or level_of(parent) is Level.POWER)
                )
            case ast.Compare():
                return Level.BITS
            case ast.BoolOp() | ast.UnaryOp():
                return level_of(parent)
            case ast.Attribute(inner) | ast.Subscript(inner) | ast.Call(inner) if inner is node:
                return Level.ATOM
        return Level.ANY

    def may_be(self, node: ast.AST | str, sort: Sort) -> bool:
        sorts = self.sorts(node)
        return not sorts or sort in sorts

    def holds(self, node: ast.AST, type_name: str) -> bool:
        """Whether a variable, or an item of one, was seen to have that type."""
        return type_name in self.types.get(_path(node), ())

    def sorts(self, node: ast.AST | str) -> set[Sort]:
        """What a variable or an expression may hold. Empty where that is not known."""
        if node not in self._sorts:
            self._sorts[node] = self._infer(node)
        return self._sorts[node]

    def _infer(self, node: ast.AST | str) -> set[Sort]:
        match node:
            case str():
                seen = self.types.get(node, ())
                return {_SORTS.get(name, "other") for name in seen if name != "NoneType"}
            case ast.Constant(value):
                return {_SORTS.get(type(value).__name__, "other")}
            case ast.List() | ast.Tuple() | ast.ListComp() | ast.Subscript(slice=ast.Slice()):
                return {"sequence"}
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Not()):
                return {"truth"}
            case ast.BinOp(operand) | ast.UnaryOp(operand=operand):
                return self.sorts(operand)
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
                return {_SORTS[name]} if name in _SORTS else set()
            case ast.Name() | ast.Subscript():
                return self.sorts(_path(node))
        return set()


def _path(node: ast.AST) -> str:
    return f"{_path(node.value)}[]" if isinstance(node, ast.Subscript) else getattr(node, "id", "")


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
