"""Finds the code that a part's calls can reach, and what its names stand for. It runs nothing.

A piece of code is a function, a class, a top-level statement or a top-level import. Pieces and
variables form a graph: a piece uses the variables and attributes (".name") that it mentions, and
a variable uses the pieces that bind it.
"""

import ast
import builtins
import importlib
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from .names import Scope, name_bound_by, name_changed_by, scopes_of
from .program import CellId, Statement
from .registration import Registration
from .syntax import (
    COMPREHENSIONS,
    DEFINITIONS,
    FUNCTIONS,
    JUMPS,
    called_names,
    is_main_block,
    last_name,
    reachable,
)

MAX_ALIASES = 20
FOR_LOOPS = ast.For | ast.AsyncFor | COMPREHENSIONS
IMPORTERS = ("__import__", "import_module")
_BY_NAME = ("getattr", "__getattribute__", "methodcaller", "attrgetter")
_SHOWS_TEXT = {".str", ".repr", ".print", ".format", ".__str__", ".__repr__"}
_ANY_METHOD = ".*"
_NEVER_RUN = ("annotation", "returns", "type_params", "ctx")
_LOOKUPS = ast.Name | ast.Attribute | ast.Call | ast.Subscript
_USES = _LOOKUPS | ast.FormattedValue | ast.While | FOR_LOOPS

Variable = tuple[Scope, str]


class Site(NamedTuple):
    """Where a node stands."""

    parent: Any
    piece: ast.AST
    cell: CellId
    order: int  # Of its statement, among all of them.


class CodeGraph:
    """The student's modules, without the code that can never run. The graded file comes first."""

    def __init__(self, modules: Mapping[str, Sequence[Statement]], runs_as_script: bool) -> None:
        self.modules: dict[str, Scope] = {}  # By dotted name.
        self.sites: dict[Any, Site] = {}
        self.scopes: dict[Any, Scope] = {}
        self.mentions: list[Any] = []  # The nodes that may use something.
        self.imports: dict[ast.alias, str] = {}  # Each with its dotted name.
        self.star_imports: dict[Scope, list[str]] = defaultdict(list)
        self.attributes: dict[str, list[Any]] = defaultdict(list)  # What binds each.
        self._bindings: dict[Variable, list[Any]] = {}
        self._aliased: set[Variable] = set()
        self._uses: dict[Any, set[Any]] = defaultdict(set)
        self._changes: dict[ast.AST, set[Variable]] = defaultdict(set)  # By piece.
        self._actions: dict[str, list[ast.stmt]] = {}  # Top-level statements that define nothing.
        self._script = next(iter(modules)) if runs_as_script else None
        self._module = ""  # The one that is being read.
        for name, statements in modules.items():
            self._read_module(name, statements)
        for node in self.mentions:  # Grows, where code is given to `eval`.
            self._link(node)
        for statement in (it for statements in modules.values() for it in statements):
            for decorator in getattr(statement.node, "decorator_list", ()):
                self._link_registration(statement.node, decorator)

    def _read_module(self, name: str, statements: Sequence[Statement]) -> None:
        top = self.modules[name.removesuffix(".__init__")] = Scope()
        self._module, is_script = name, name == self._script
        self._actions[name] = [it.node for it in statements if not it.is_definition]
        for statement in statements:
            node = statement.node
            # A second definition replaces the first, unless something still refers to that.
            if isinstance(node, DEFINITIONS) and (top, node.name) not in self._aliased:
                self._bindings.pop((top, node.name), None)
                self._uses.pop((top, node.name), None)
            self.scopes |= scopes_of([node], top)
            skips_body = isinstance(node, ast.If) and is_main_block(node) and not is_script
            block = getattr(node, "orelse", []) if skips_body else [node]
            for part in block:
                self._read(part, Site(None, node, statement.cell, 0))

    def _read(self, node: ast.AST, site: Site) -> None:
        # At the top level, an import counts only where its name is used.
        is_import = isinstance(node, ast.alias) and not self.scopes[node].parent
        if is_import or isinstance(node, ast.stmt):
            piece = node if is_import or isinstance(node, DEFINITIONS) else site.piece
            site = Site(site.parent, piece, site.cell, len(self.sites))
        self.sites[node] = site
        if isinstance(node, _USES) and not isinstance(getattr(node, "ctx", None), ast.Store):
            self.mentions.append(node)
        self._record(node, site.piece)
        inside = Site(node, site.piece, site.cell, site.order)
        for part in _live_parts(node):
            self._read(part, inside)

    def _record(self, node: ast.AST, piece: ast.AST) -> None:
        scope = self.scopes[node]
        match node:
            case ast.Name(name, ast.Del()):
                if not scope.parent:  # After `del sorted`, the built-in shows again.
                    self._bindings.pop((scope, name), None)
                return
            case ast.Attribute(attr=name, ctx=ast.Store()):
                self.attributes[name].append(node)
            case ast.Assign() | ast.AnnAssign() | ast.NamedExpr() if type(node.value) is ast.Name:
                self._aliased.add((scope, node.value.id))
            case ast.alias("*"):
                self.star_imports[scope.top].append(self._imported(node).removesuffix(".*"))
            case ast.alias():
                self.imports[node] = self._imported(node)
        for decorator in getattr(node, "decorator_list", ()):  # As in `@solve.register`.
            if isinstance(owner := getattr(decorator, "func", decorator), ast.Attribute):
                self._uses[scope, getattr(owner.value, "id", "")].add(piece)
        if changed := name_changed_by(node):
            self._changes[piece].add((scope.owner(changed), changed))
        if bound := name_bound_by(node):
            variable = scope.owner(bound), bound
            self._bindings.setdefault(variable, []).append(node)
            if variable[0] is not scope:
                self._changes[piece].add(variable)
                return
            self._uses[variable].add(piece)
            if isinstance(scope.node, ast.ClassDef):
                self.attributes[bound].append(node)

    def _imported(self, alias: ast.alias) -> str:
        statement = self.sites[alias].parent
        if isinstance(statement, ast.Import):
            return alias.name
        package = self._module.split(".")[: -statement.level] if statement.level else []
        return ".".join(filter(None, [*package, statement.module, alias.name]))

    def _link(self, node: ast.AST) -> None:
        scope, site = self.scopes[node], self.sites[node]
        uses = self._uses[site.piece]
        match node:
            case ast.Name(name, ast.Load()):
                uses.add((scope.owner(name), name))
                uses.update(_SHOWS_TEXT & {f".{name}"})
                if name in ("globals", "locals", "vars"):
                    uses.update(it for it in self._bindings if it[0] is scope.top)
            case ast.Attribute(attr=name):
                uses.add(f".{name}")
            case ast.FormattedValue():
                uses.add(".format")
            case ast.Call(function) if last_name(function) in _BY_NAME:
                _, attribute = self.lookup(node)
                uses.add(f".{attribute}" if attribute else _ANY_METHOD)
            case ast.Call() if self.runs_text(node):
                with suppress(SyntaxError, ValueError):
                    tree = ast.parse((self.text(node.args[0]) or "").strip())
                    for part in (it for it in ast.walk(tree) if hasattr(it, "lineno")):
                        part.lineno = node.lineno
                    self.scopes |= scopes_of(tree.body, scope)
                    for statement in _live_parts(tree):
                        self._read(statement, site)
        for dotted in self.dotted(node):
            uses.update(self._own_variables(dotted))

    def _link_registration(self, definition: ast.stmt, decorator: ast.expr) -> None:
        """If the decorator files the definition in a table, other code that reads it uses that."""
        registration = Registration(self, decorator)
        if tables := registration.tables:
            filing = {self.sites[it].piece for it in registration.functions}
            for piece, uses in self._uses.items():
                if piece not in filing and tables & uses:
                    uses.add(definition)

    def _own_variables(self, dotted: str, depth: int = 0) -> Iterator[Variable]:
        """What "helper.solve" stands for, if helper.py is the student's."""
        module, _, name = dotted.rpartition(".")
        if (scope := self.modules.get(module)) and depth < MAX_ALIASES:
            yield scope, name
            for further in self._origins(name, scope):
                yield from self._own_variables(further, depth + 5)

    def reached(
        self, entries: Mapping[str, Collection[str]], attributes: Collection[str]
    ) -> set[Any]:
        """The pieces that may run. `entries` has the names that are called in each module."""
        dotted = (f"{module}.{name}" for module, names in entries.items() for name in names)
        graded = {variable for name in dotted for variable in self._own_variables(name)}
        start: set[Any] = {*graded, *(f".{name}" for name in attributes)}
        start.update(self._actions[self._script] if self._script else ())
        # Top-level code that fills a table counts once the table does. A demonstration never does.
        setting_up = {}
        for statement in (it for actions in self._actions.values() for it in actions):
            runs = reachable([statement], self._uses)
            changed = {variable for piece in runs for variable in self._changes.get(piece, ())}
            called = called_names(statement)
            if all(map(called.isdisjoint, entries.values())) and not (runs - changed) & graded:
                setting_up[statement] = changed
        members = (it for bindings in self.attributes.values() for it in bindings)
        methods = [it for it in members if isinstance(it, FUNCTIONS)]
        while True:
            reached = reachable(start, self._uses)
            more = {piece for piece, changed in setting_up.items() if changed & reached}
            more |= {method for method in methods if self._may_run(method, reached)}
            if more <= reached:
                return reached
            start |= more

    def _may_run(self, method: Any, reached: set[Any]) -> bool:
        name, owner = method.name, self.scopes[method].node
        if owner not in reached:
            return False
        if f".{name}" in _SHOWS_TEXT:
            return not reached.isdisjoint(_SHOWS_TEXT)
        # A library's class may call any method of a subclass.
        bases = (it for base in getattr(owner, "bases", ()) for it in self.dotted(base))
        has_foreign_base = any(it.startswith(("ast.", "threading.", "json.")) for it in bases)
        is_named = f".{name}" in reached or _ANY_METHOD in reached
        return is_named or name[:2] == name[-2:] == "__" or has_foreign_base

    # What an expression stands for.

    def bindings(self, name: ast.Name) -> list[Any]:
        """The nodes that bind the same variable."""
        return self._bindings.get((self.scopes[name].owner(name.id), name.id), [])

    def value(self, binding: ast.AST) -> ast.AST | str | None:
        """A definition, what is assigned, or the dotted name that is imported."""
        parent = self.sites[binding].parent
        if isinstance(binding, ast.alias):
            is_package = isinstance(parent, ast.Import) and not binding.asname
            return name_bound_by(binding) if is_package else self.imports[binding]
        if isinstance(parent, ast.Assign | ast.AnnAssign | ast.NamedExpr):
            return parent.value
        return binding if isinstance(binding, DEFINITIONS) else None

    def dotted(self, node: ast.AST, depth: int = 0) -> list[str]:
        """What it may be an imported or built-in name for, such as "itertools.product"."""
        if depth > MAX_ALIASES:
            return []
        if isinstance(node, ast.Name):
            return self._origins(node.id, self.scopes[node].owner(node.id), depth)
        if isinstance(node, ast.Call) and last_name(node.func) in IMPORTERS and node.args:
            return list(filter(None, [self.text(node.args[0])]))
        inner, name = self.lookup(node)
        outer = self.dotted(inner, depth + 1) if inner and name else []
        return [f"{it}.{name}".removeprefix("sys.modules.") for it in outer]

    def _origins(self, name: str, owner: Scope, depth: int = 0) -> list[str]:
        if bindings := self._bindings.get((owner, name)):
            last = self.value(bindings[-1])
            if isinstance(last, _LOOKUPS):
                return self.dotted(last, depth + 1)
            return [it for it in map(self.value, bindings) if isinstance(it, str)]
        if name == "__builtins__":
            return ["builtins"]
        starred = [it for it in self.star_imports.get(owner, ()) if self.exports(it, name)]
        return [f"{module}.{name}" for module in starred[-1:] or ["builtins"]]

    def exports(self, module: str, name: str) -> bool:
        if scope := self.modules.get(module):
            may_pass_on = self.star_imports.get(scope) and name not in vars(builtins)
            return (scope, name) in self._bindings or bool(may_pass_on)
        if module.partition(".")[0] in sys.stdlib_module_names:
            with suppress(Exception):
                return hasattr(importlib.import_module(module), name)
        return name not in vars(builtins)

    def lookup(self, node: ast.AST) -> tuple[ast.AST | None, str | None]:
        """The `x` and "f" of `x.f`, `getattr(x, "f")`, `vars(x)["f"]` or `x.__dict__["f"]`."""
        match node:
            case ast.Attribute(inner, name):
                return inner, name
            case ast.Call(function, arguments) if last_name(function) in _BY_NAME:
                owner = arguments[0] if len(arguments) > 1 else getattr(function, "value", None)
                names = arguments[1:] if last_name(function) == "getattr" else arguments
                return owner, self.text(names[0]) if names else None
            case ast.Subscript(ast.Call(function, [inner, *_]), key) if (
                last_name(function) == "vars"
            ):
                return inner, self.text(key)
            case ast.Subscript(ast.Attribute(inner, "__dict__"), key):
                return inner, self.text(key)
            case ast.Subscript(table, key) if last_name(table) in ("__builtins__", "modules"):
                return table, self.text(key)
        return None, None

    def runs_text(self, call: ast.Call) -> bool:
        return bool(call.args and {"builtins.eval", "builtins.exec"} & {*self.dotted(call.func)})

    def text(self, node: ast.AST | str | None, depth: int = 0) -> str | None:
        """The string that an expression always gives, such as "so" + "rt"."""
        parts: list[Any] = []
        match node:
            case ast.Constant(value=str(text)):
                return text
            case ast.Name() if len(bindings := self.bindings(node)) == 1:
                parts = [self.value(*bindings)]
            case ast.BinOp(op=ast.Add()):
                parts = [node.left, node.right]
            case ast.JoinedStr():
                parts = [it.value if type(it) is ast.FormattedValue else it for it in node.values]
            case ast.Call(ast.Attribute(ast.Constant(""), "join"), [ast.List(it) | ast.Tuple(it)]):
                parts = it
        texts = [self.text(it, depth + 4) for it in parts] if depth < MAX_ALIASES else []
        return "".join(map(str, texts)) if texts and None not in texts else None


def _live_parts(node: ast.AST) -> Iterator[ast.AST]:
    """Without type hints, the body of `if False:`, and whatever follows a jump."""
    if type(node).__name__ == "TypeAlias":  # Python 3.12's `type Row = ...`.
        return
    for field in node._fields:
        if field in _NEVER_RUN or (field == "body" and _never_holds(node)):
            continue
        value = getattr(node, field, None)
        for part in value if isinstance(value, list) else [value]:
            if isinstance(part, ast.AST) and part._fields:
                yield part
            if isinstance(part, JUMPS):
                break


def _never_holds(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and isinstance(node.test, ast.Constant) and not node.test.value
