"""Finds forbidden built-ins, methods, modules and loops in the code that a part's calls can reach.

It reads the text and runs none of it, so a student's code cannot change the answer.
"""

import ast
import builtins
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from .program import MAX_LISTED, CellId, Program
from .reachability import FOR_LOOPS, IMPORTERS, MAX_ALIASES, CodeGraph
from .syntax import COMPREHENSIONS, FUNCTIONS, last_name

Use = tuple[int, CellId, str, bool]  # Line, cell, the forbidden name, and whether it is certain.

_TYPES = (list, dict, set, frozenset, tuple, str, bytes, int, float, deque)
_TYPE_NAMES = {kind.__name__ for kind in _TYPES}
_METHODS = {name for kind in _TYPES for name in dir(kind)}
_LITERALS = ast.List | ast.Dict | ast.Set | ast.Tuple | ast.JoinedStr | ast.BinOp | COMPREHENSIONS


def find_uses(program: Program, modules: Mapping[str, str], rule: Mapping[str, Any]) -> list[Use]:
    """`rule` has what is forbidden, and where the part's calls enter the code."""
    files = {program.filename: program.statements}
    for path, text in {**modules, **program.written}.items():
        if path.endswith(".py") and path != program.filename:
            with suppress(SyntaxError, ValueError):  # Then it cannot be imported either.
                files[path] = program.compile_module(path, text)
    by_name = {path.removesuffix(".py").replace("/", "."): it for path, it in files.items()}
    return _Search(CodeGraph(by_name, rule["runs_as_script"]), rule).uses()[:MAX_LISTED]


class _Search:
    def __init__(self, graph: CodeGraph, rule: Mapping[str, Any]) -> None:
        self._graph = graph
        self._reached = graph.reached(rule["entries"], rule["attributes"])
        self._called_by_part = {name for names in rule["entries"].values() for name in names}
        self._own_packages = {name.partition(".")[0] for name in graph.modules}
        # "list.sort" means the method, on whatever it is called.
        self._forbidden = {
            name.partition(".")[2] if name.rpartition(".")[0] in _TYPE_NAMES else name: name
            for name in rule["forbid"]
        }

    def uses(self) -> list[Use]:
        """In the order of the text, but with a module's uses before its import."""
        sites, imports = self._graph.sites, self._graph.imports
        nodes = [it for it in (*self._graph.mentions, *imports) if sites[it].piece in self._reached]
        nodes.sort(key=lambda node: (node in imports, sites[node].order))
        found = []
        for node in nodes:
            for name, is_certain in self._used_at(node):
                line = (sites[node].parent if node in imports else node).lineno
                found.append((line, sites[node].cell, self._forbidden[name], is_certain))
        return list(dict.fromkeys(found))

    def _used_at(self, node: ast.AST) -> Iterator[tuple[str, bool]]:
        graph = self._graph
        match node:
            case ast.alias():
                yield from self._forbidden_in(graph.imports[node])
            case ast.While() if "while" in self._forbidden:
                yield "while", True
            case _ if "for" in self._forbidden and isinstance(node, FOR_LOOPS):
                yield "for", True
            case ast.Name(name, ast.Load()) if name in self._forbidden and self._is_built_in(node):
                yield name, True
            case ast.Name(name, ast.Load()) if graph.bindings(node) or name not in vars(builtins):
                imported = (it for it in graph.dotted(node) if not it.startswith("builtins"))
                yield from self._forbidden_in(*imported)
            case ast.Call() | ast.Subscript() | ast.Attribute():
                yield from self._looked_up_at(node)

    def _forbidden_in(self, *dotted_names: str) -> Iterator[tuple[str, bool]]:
        for dotted in (it for it in dotted_names if it.partition(".")[0] not in self._own_packages):
            yield from ((name, True) for name in self._forbidden if f".{name}." in f".{dotted}.")

    def _looked_up_at(self, node: ast.AST) -> Iterator[tuple[str, bool]]:
        inner, name = self._graph.lookup(node)
        dotted = self._graph.dotted(node)
        if dotted and not dotted[0].startswith("builtins."):
            yield from self._forbidden_in(*dotted)
        elif name and name in self._forbidden:
            is_use = True if dotted else self._is_foreign_method(node, inner, name)
            if is_use is not False:
                yield name, bool(is_use)
        elif isinstance(node, ast.Call) and self._hides_its_target(node, name):
            yield from ((name, False) for name in list(self._forbidden)[:1])

    def _hides_its_target(self, call: ast.Call, looked_up: str | None) -> bool:
        """Whether it looks up or runs something whose name is only known when it runs."""
        if self._graph.runs_text(call) or (last_name(call.func) in IMPORTERS and call.args):
            return self._graph.text(call.args[0]) is None
        is_lookup = last_name(call.func) == "getattr" and len(call.args) > 1
        return is_lookup and looked_up is None and last_name(call.args[0]) != "self"

    def _call_of(self, node: ast.AST) -> ast.Call | None:
        parent = self._graph.sites[node].parent
        return parent if isinstance(parent, ast.Call) and parent.func is node else None

    def _is_built_in(self, node: ast.Name) -> bool:
        """Whether a name is the built-in, and not the student's own function or variable."""
        graph, name = self._graph, node.id
        owner, bindings = graph.scopes[node].owner(name), graph.bindings(node)
        if name not in vars(builtins) or isinstance(owner.node, FUNCTIONS | ast.Lambda):
            return False
        if not bindings:
            own_files = (it for it in graph.star_imports[owner] if it in graph.modules)
            return not any(graph.exports(module, name) for module in own_files)
        if owner is graph.scopes[node] and not isinstance(owner.node, COMPREHENSIONS):
            bindings = [it for it in bindings if graph.sites[it].order < graph.sites[node].order]
        values = [graph.value(it) for it in bindings]
        if self._call_of(node) and not owner.parent:  # A demo's `sum = 0` is left out.
            values = [it for it in values if self._may_be_called(it)]
        return all(it == f"builtins.{name}" for it in values)

    def _may_be_called(self, value: ast.AST | str | None) -> bool:
        if isinstance(value, ast.Call):
            return last_name(value.func) not in {*self._called_by_part, *vars(builtins)}
        return value is not None and not isinstance(value, ast.Constant | _LITERALS)

    def _is_foreign_method(self, node: ast.AST, inner: ast.AST | None, name: str) -> bool | None:
        """Whether `inner.name` is not the student's own method or field. None if that is open."""
        graph, call = self._graph, self._call_of(node)
        bindings = graph.attributes[name]
        own = [it for it in bindings if graph.sites[graph.sites[it].parent].piece in self._reached]
        if not own:
            return bool(call) or name in _METHODS or not isinstance(node, ast.Attribute)
        kinds = self._kinds(inner)
        if kinds == {"built-in"}:
            return True
        if not call or "own" in kinds:
            return False
        methods = [it for it in own if isinstance(it, FUNCTIONS)]
        if not any(_accepts(method, call) for method in methods):
            return True
        # A method that did nothing but call itself would never end.
        if methods == [graph.scopes[node].node] and not any(map(_is_branch, ast.walk(*methods))):
            return True
        return None

    def _kinds(self, node: ast.AST | str | None, depth: int = 0) -> set[str]:
        """Whether a value is seen to be of the student's "own" classes, "built-in", or both."""
        graph, bindings = self._graph, []
        match node:
            case ast.ClassDef() | ast.Name(id="self" | "cls"):
                return {"own"}
            case ast.Call(func=ast.Name(id="super")) if around := graph.scopes[node].parent:
                bases = getattr(around.node, "bases", ())
                return {kind for base in bases for kind in self._kinds(base, depth + 4)}
            case ast.Name(id=name) if name in _TYPE_NAMES and not graph.bindings(node):
                return {"built-in"}
            case ast.Call(func=ast.Name()):
                return self._kinds(node.func, depth + 1)
            case ast.Subscript(slice=ast.Slice()) | ast.Constant(value=str()):
                return {"built-in"}
            case ast.Name():
                bindings = graph.bindings(node)
            case ast.Attribute(attr=name):
                bindings = graph.attributes[name]
        if isinstance(node, _LITERALS):
            return {"built-in"}
        further = bindings[:8] if depth < MAX_ALIASES else []
        return {kind for it in further for kind in self._kinds(graph.value(it), depth + 5)}


def _accepts(method: Any, call: ast.Call) -> bool:
    """Whether the call gives about as many arguments as the method takes, besides `self`."""
    parameters = method.args
    if parameters.vararg or parameters.kwarg or any(type(it) is ast.Starred for it in call.args):
        return True
    count = len(parameters.posonlyargs + parameters.args)
    count -= "staticmethod" not in map(last_name, method.decorator_list)
    given = len(call.args) + len(call.keywords)
    return bool(count - len(parameters.defaults) <= given <= count + len(parameters.kwonlyargs))


def _is_branch(node: ast.AST) -> bool:
    branches = ast.If | ast.IfExp | ast.BoolOp | ast.While | ast.Try | ast.Match
    return isinstance(node, branches | FOR_LOOPS)
