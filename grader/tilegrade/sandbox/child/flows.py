"""Works out, without running anything, which names may hold what a plotting library gave."""

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

from .plot_stubs import PLOTTING

MAX_STUDIED_CHARACTERS = 100_000  # A longer cell would use up the time allowed for loading.
_MAX_PASSES = 12
Flow = tuple[set[str], set[str]]  # Names that are given a value, and those that it comes from.


class Scope(NamedTuple):
    """A function together with those nested in it, or the top level."""

    function: str = ""
    own: frozenset[str] = frozenset()

    def inside(self, node: ast.AST) -> "Scope":
        if self.function or not isinstance(node, ast.FunctionDef):
            return self
        parts = list(ast.walk(node))
        own = {part.arg for part in parts if isinstance(part, ast.arg)}.union(stored(node))
        shared = (part.names for part in parts if isinstance(part, ast.Global))
        return Scope(node.name, frozenset(own.difference(*shared)))

    def qualified(self, name: str) -> str:
        return f"{self.function}:{name}" if name in self.own else name

    def names(self, node: ast.AST) -> set[str]:
        """Every object's attribute of one name counts as the same `.name`."""
        return {
            self.qualified(part.id) if isinstance(part, ast.Name) else f".{part.attr}"
            for part in ast.walk(node)
            if isinstance(part, ast.Name | ast.Attribute)
        }

    def holder(self, node: ast.AST) -> set[str]:
        """What changes when `node` is assigned to, or has a method called."""
        while isinstance(node, ast.Subscript | ast.Starred):
            node = node.value
        return {f".{node.attr}"} if isinstance(node, ast.Attribute) else self.names(node)


class Flows:
    """Give it a file's cells in order."""

    def __init__(self) -> None:
        self.plotting: set[str] = set()
        self.functions: dict[str, list[str]] = {}  # The parameters of each, without `self`.
        self._flows: list[Flow] = []

    def study(self, tree: ast.Module, text: str) -> bool:
        """Returns whether anything in this cell may touch a plotting library."""
        mentions_one = self.plotting or any(package in text for package in PLOTTING)
        if not mentions_one or len(text) > MAX_STUDIED_CHARACTERS:
            return False
        self._flows += self._in_block(tree.body, Scope(), "")
        for _ in range(_MAX_PASSES):
            reached = (targets for targets, sources in self._flows if sources & self.plotting)
            if not (new := set().union(*reached) - self.plotting):
                break
            self.plotting |= new
        return bool(self.plotting)

    def _in_block(self, body: list[Any], scope: Scope, function: str) -> Iterator[Flow]:
        for node in body:
            inner = scope.inside(node)
            if isinstance(node, ast.Import | ast.ImportFrom):
                self.plotting.update(map(scope.qualified, _plotting_imports(node)))
            elif isinstance(node, ast.FunctionDef):
                parameters = [each.arg for each in node.args.args if each.arg != "self"]
                self.functions[node.name] = parameters
                for position, name in enumerate(parameters):
                    yield {inner.qualified(name)}, {f"{node.name}({position})", f"{name}="}
            elif isinstance(node, ast.For):
                yield scope.names(node.target), scope.names(node.iter)
            elif isinstance(node, ast.Return):
                yield {function, f".{function}"}, scope.names(node)
            elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                yield set().union(*map(scope.holder, targets)), scope.names(node.value)
            if isinstance(call := getattr(node, "value", None), ast.Call):
                yield from _into_call(call, scope)
            within = node.name if isinstance(node, ast.FunctionDef) else function
            for block in blocks(node):
                yield from self._in_block(block, inner, within)


def _into_call(call: ast.Call, scope: Scope) -> Iterator[Flow]:
    for position, argument in enumerate(call.args):
        yield {f"{last_name(call.func)}({position})"}, scope.names(argument)
        if isinstance(call.func, ast.Attribute) and call.func.attr in ("append", "extend", "add"):
            yield scope.holder(call.func.value), scope.names(argument)
    for keyword in call.keywords:
        yield {f"{keyword.arg}="}, scope.names(keyword.value)


def _plotting_imports(node: ast.Import | ast.ImportFrom) -> Iterator[str]:
    for alias in node.names:
        module = getattr(node, "module", None) or alias.name
        if module.partition(".")[0] in PLOTTING:
            yield alias.asname or alias.name.partition(".")[0]


def blocks(node: ast.AST) -> list[list[Any]]:
    fields = ("body", "orelse", "finalbody", "handlers", "cases")
    return [block for field in fields if (block := getattr(node, field, None))]


def last_name(node: ast.AST | None) -> str:
    """The `f` of `f` and of `thing.f`."""
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def stored(node: ast.AST) -> list[str]:
    parts = ast.walk(node)
    return [p.id for p in parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)]
