"""Finds the global variables in which a decorator keeps the function that it is given.

`WAYS[g.__name__] = g` keeps it in WAYS, and so does storing a wrapper of `g` there.
`NAMES.append(g.__name__)` and `count += 1` keep it nowhere.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .syntax import DEFINITIONS, FUNCTIONS, last_name

if TYPE_CHECKING:
    from .reachability import CodeGraph, Variable

_CALLABLES = FUNCTIONS | ast.Lambda
_ADDING_METHODS: tuple[str, ...]
_ADDING_METHODS = ("append", "appendleft", "add", "insert", "extend", "update", "setdefault")
_ADDING_METHODS += ("put", "put_nowait", "register", "__setitem__")
_ADDING_FUNCTIONS = ("setattr", "heappush", "insort")  # These add to their first argument.
_DESCRIBING = ("str", "repr", "format", "id", "hash", "len", "type", "callable", "hasattr")


class Registration:
    """Follows a decorated definition through the student's code that its decorator runs."""

    def __init__(self, graph: CodeGraph, decorator: ast.expr) -> None:
        self._graph = graph
        self.tables: set[Variable] = set()
        self.functions: set[Any] = set()  # Those that are given the definition.
        self._holders: set[Any] = set()  # Local variables that keep it, functions that return it.
        is_made = isinstance(decorator, ast.Call)
        for function in self._made_by(decorator) if is_made else self._callees(decorator):
            self._give(function, 0)
        known = 0
        while known < (known := len(self._holders)):
            for function in list(self.functions):
                for node in self._steps(function):
                    self._follow(node, function)

    def _made_by(self, call: Any) -> Iterator[ast.AST]:
        """What `named("x")` may return: a function within `named`, or `named` itself again."""
        for maker in self._definitions(call.func):
            self.functions.add(maker)
            for node in self._steps(maker):
                is_in_call = isinstance(self._graph.sites[node].parent, ast.Call)
                if isinstance(node, _CALLABLES):
                    if isinstance(maker, FUNCTIONS) or getattr(node, "name", "") == "__call__":
                        yield node
                elif is_in_call and isinstance(node, ast.Name) and node.id == maker.name:
                    yield from self._callees(node)

    def _definitions(self, node: ast.AST) -> list[Any]:
        """The student's own that a name or an attribute may stand for."""
        graph = self._graph
        found = graph.bindings(node) if isinstance(node, ast.Name) else []
        if isinstance(node, ast.Attribute):
            found = graph.attributes.get(node.attr, [])
        return [it for it in found if isinstance(it, DEFINITIONS)]

    def _callees(self, node: ast.AST) -> Iterator[Any]:
        for it in self._definitions(node):
            if isinstance(it, FUNCTIONS):
                yield it
            else:
                yield from (part for part in it.body if getattr(part, "name", "") == "__init__")

    def _steps(self, function: ast.AST) -> Iterator[ast.AST]:
        """The nodes that run when it does. What a wrapper does later is not among them."""
        for node in ast.iter_child_nodes(function):
            if node in self._graph.sites:
                yield node
                if not isinstance(node, DEFINITIONS | ast.Lambda):
                    yield from self._steps(node)

    def _give(self, function: Any, place: int | str | None) -> None:
        """Passes the definition as an argument, by position or by keyword."""
        self.functions.add(function)
        signature = function.args
        named = [*signature.posonlyargs, *signature.args][bool(self._receiver(function)) :]
        if isinstance(place, int):
            given = named[place : place + 1] or [signature.vararg]
        else:
            given = [it for it in (*named, *signature.kwonlyargs) if it.arg == place]
        self._holders.update((self._graph.scopes[it], it.arg) for it in given if it)

    def _receiver(self, function: Any) -> Variable | None:
        """A method's `self` or `cls`."""
        scopes, first = self._graph.scopes, function.args.args[:1]
        is_method = isinstance(scopes[function].node, ast.ClassDef)
        is_static = "staticmethod" in map(last_name, getattr(function, "decorator_list", ()))
        return (scopes[first[0]], first[0].arg) if first and is_method and not is_static else None

    def _follow(self, node: ast.AST, function: ast.AST) -> None:
        match node:
            case ast.Return() if self._keeps(node):
                self._holders.add(function)
            case ast.Assign() | ast.AugAssign() | ast.AnnAssign() | ast.NamedExpr() | ast.For():
                value = node.iter if isinstance(node, ast.For) else node.value
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    if self._keeps(value) or self._keeps(getattr(target, "slice", None)):
                        self._store_in(target)
            case ast.Call():
                self._follow_call(node)
            case _ if isinstance(node, DEFINITIONS) and self._keeps(node):
                self._holders.add((self._graph.scopes[node], node.name))

    def _follow_call(self, call: ast.Call) -> None:
        arguments = [*enumerate(call.args), *((it.arg, it.value) for it in call.keywords)]
        for place in (place for place, value in arguments if self._keeps(value)):
            is_added = last_name(call.func) in _ADDING_METHODS
            for function in self._callees(call.func):
                self._give(function, place)
                is_added |= self._receiver(function) in self._holders
            if is_added and isinstance(call.func, ast.Attribute):
                self._store_in(call.func)
            elif call.args and last_name(call.func) in _ADDING_FUNCTIONS:
                self._store_in(call.args[0], is_part=True)

    def _store_in(self, target: object, is_part: bool = False) -> None:
        match target:
            case ast.Attribute(inner) | ast.Subscript(inner):
                self._store_in(inner, is_part=True)
            case ast.Call(ast.Attribute(inner, "setdefault" | "get")):
                self._store_in(inner, is_part=True)
            case ast.Tuple(parts):
                for part in parts:
                    self._store_in(part)
            case ast.Name(name):
                scope = self._graph.scopes[target].owner(name)
                variables = self._holders if scope.parent else self.tables
                is_new = (scope, name) not in variables
                variables.add((scope, name))
                if is_part and is_new and scope.parent:  # As after `row = WAYS[key]`.
                    for binding in self._graph.bindings(target):
                        self._store_in(self._graph.value(binding), is_part=True)

    def _keeps(self, node: ast.AST | None) -> bool:
        """Whether its value may hold or wrap the definition, and does not just describe it."""
        graph = self._graph
        if node is None or node not in graph.sites:
            return False
        inner, name = graph.lookup(node)
        if inner and name:
            is_method = any(isinstance(it, FUNCTIONS) for it in graph.attributes.get(name, ()))
            return (is_method or name in ("__call__", "__wrapped__")) and self._keeps(inner)
        match node:
            case ast.Name(variable, ast.Load()):
                return (graph.scopes[node].owner(variable), variable) in self._holders
            case ast.JoinedStr() | ast.Compare() | ast.BinOp(op=ast.Mod()):
                return False
            case ast.Call(function) if not self._keeps(function):
                is_inspection = any(it.startswith("inspect.") for it in graph.dotted(function))
                if is_inspection or last_name(function) in _DESCRIBING:
                    return False
                own = self._definitions(function)
                if own and all(isinstance(it, FUNCTIONS) for it in own):
                    return not self._holders.isdisjoint(own)
            case ast.Call():
                return True
        return any(map(self._keeps, ast.iter_child_nodes(node)))
