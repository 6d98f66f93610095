"""Reads a submission's scopes: where each name is bound, and which piece of code mentions it.

A piece is a function, a class, or a top-level statement. Code that can never run is left out.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from .program import CellId, Statement
from .syntax import FUNCTIONS, JUMPS, is_main_block


class Scope:
    def __init__(self, node: ast.AST | None, parent: "Scope | None", module: str) -> None:
        self.node, self.parent, self.module = node, parent, module
        self.bindings: dict[str, list[Binding]] = {}
        self.outer_names: set[str] = set()  # Declared global or nonlocal.
        self.star_imports: list[str] = []

    @property
    def top(self) -> "Scope":
        return self.parent.top if self.parent else self

    def key(self, name: str) -> str:
        """Names a variable in the graph of what uses what."""
        return f"{id(self)}:{name}"

    def owner(self, name: str) -> "Scope":
        """The scope whose variable `name` is. The top one also stands for the built-ins."""
        scope = self
        while scope.parent and (name not in scope.bindings or name in scope.outer_names):
            scope = scope.parent
            while scope.parent and isinstance(scope.node, ast.ClassDef):
                scope = scope.parent
        return scope


class Site(NamedTuple):
    """A node, and where it stands."""

    node: Any
    scope: Scope
    piece: str
    cell: CellId
    order: int  # Of its statement, among all of them.


class Binding(NamedTuple):
    site: Site
    value: ast.AST | str | None  # A definition, what is assigned, or the dotted name imported.


class Reader(ast.NodeVisitor):
    def __init__(self, runs_as_script: bool) -> None:
        self.modules: dict[str, Scope] = {}  # By dotted name.
        self.sites: list[Site] = []  # Of each name read, attribute, call, subscript and loop.
        self.imports: list[Binding] = []
        self.attributes: dict[str, list[Binding]] = defaultdict(list)  # Methods and fields.
        self.methods: list[tuple[Site, str]] = []  # Where each is defined, and its own piece.
        self.changes: list[Site] = []  # Names whose objects may be changed in place.
        self.statements: list[Site] = []  # The top-level ones that define no function or class.
        self.uses: dict[str, set[str]] = defaultdict(set)
        self._runs_as_script = runs_as_script
        self._order = 0
        self._values: dict[ast.AST, ast.AST] = {}
        self._aliased: set[str] = set()
        self._walrus_targets: set[ast.AST] = set()  # They outlive a comprehension.

    def read_module(self, name: str, statements: Iterable[Statement]) -> None:
        self._scope = self.modules[name.removesuffix(".__init__")] = Scope(None, None, name)
        is_script = self._runs_as_script and len(self.modules) == 1
        for statement in statements:
            node, self._cell, self._piece = statement.node, statement.cell, _piece(statement.node)
            if isinstance(node, FUNCTIONS | ast.ClassDef):
                self._forget_draft(node)
            elif not statement.is_import:
                self.statements.append(self._site(node))
            skips_body = isinstance(node, ast.If) and is_main_block(node) and not is_script
            self._block(getattr(node, "orelse", []) if skips_body else [node])

    def read_text(self, tree: ast.Module, site: Site) -> None:
        """Code that `eval` or `exec` is given at `site`."""
        for node in ast.walk(tree):
            node.lineno = site.node.lineno  # type: ignore[attr-defined]
        self._scope, self._piece, self._cell = site.scope, site.piece, site.cell
        self._block(tree.body)

    def _forget_draft(self, node: Any) -> None:
        """A second definition replaces the first, unless something still refers to that."""
        key = self._scope.key(node.name)
        if key not in self._aliased:
            self._scope.bindings.pop(node.name, None)
            self.uses.pop(key, None)

    def _site(self, node: ast.AST) -> Site:
        return Site(node, self._scope, self._piece, self._cell, self._order)

    @contextmanager
    def _inside(self, piece: str, scope_of: ast.AST | None = None) -> Iterator[None]:
        before = self._piece, self._scope
        self._piece = piece
        if scope_of:
            self._scope = Scope(scope_of, self._scope, self._scope.module)
        yield
        self._piece, self._scope = before

    def _block(self, nodes: Sequence[Any]) -> None:
        for node in filter(lambda node: isinstance(node, ast.AST), nodes):
            self._order += isinstance(node, ast.stmt)
            self.visit(node)
            if isinstance(node, JUMPS):
                return

    def _bind(self, name: str, node: ast.AST, value: ast.AST | str | None, piece: str = "") -> None:
        binding, scope = Binding(self._site(node), value), self._scope
        while node in self._walrus_targets and scope.parent and hasattr(scope.node, "generators"):
            scope = scope.parent
        if name in scope.outer_names:
            self.changes.append(self._site(ast.Name(name)))
            scope.owner(name).bindings.setdefault(name, []).append(binding)
            return
        scope.bindings.setdefault(name, []).append(binding)
        self.uses[scope.key(name)].add(piece or self._piece)
        if isinstance(scope.node, ast.ClassDef):
            self.attributes[name].append(binding)

    def generic_visit(self, node: ast.AST) -> None:
        if isinstance(node, ast.Call | ast.Subscript | ast.For | ast.AsyncFor | ast.While):
            self.sites.append(self._site(node))
        if name := getattr(node, "name", None):  # `except ... as`, and `case`.
            self._bind(name, node, None)
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            self._values.update(dict.fromkeys(targets, node.value))
            self._walrus_targets.update(targets if isinstance(node, ast.NamedExpr) else ())
            if isinstance(node.value, ast.Name):
                self._aliased.add(self._scope.key(node.value.id))
        if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
            self._note_change(node)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            self._note_change(node.value.func)
        for field, value in ast.iter_fields(node):
            is_dead = field == "body" and isinstance(node, ast.If) and _is_false(node.test)
            if field != "annotation" and not is_dead:
                self._block(value if isinstance(value, list) else [value])

    def _note_change(self, node: ast.AST) -> None:
        while isinstance(node, ast.Subscript | ast.Attribute):
            node = node.value
            if isinstance(node, ast.Name):
                self.changes.append(self._site(node))

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self.sites.append(self._site(node))
        elif isinstance(node.ctx, ast.Store):
            self._bind(node.id, node, self._values.get(node))
        elif not self._scope.parent:  # After `del sorted`, the built-in shows again.
            self._scope.bindings.pop(node.id, None)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if isinstance(node.ctx, ast.Store):
            self.attributes[node.attr].append(Binding(self._site(node), self._values.get(node)))
        else:
            self.sites.append(self._site(node))
        self.generic_visit(node)

    def visit_FormattedValue(self, node: ast.FormattedValue) -> None:
        self.uses[self._piece].add(".format")
        self.generic_visit(node)

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> None:
        self._scope.outer_names.update(node.names if self._scope.parent else ())

    visit_Nonlocal = visit_Global

    def visit_FunctionDef(self, node: Any) -> None:
        is_lambda = isinstance(node, ast.Lambda)
        piece = self._piece if is_lambda else _piece(node)
        with self._inside(piece):
            self._block([*node.args.defaults, *node.args.kw_defaults])
            self._block(getattr(node, "decorator_list", []))
            for decorator in getattr(node, "decorator_list", []):  # As in `@solve.register`.
                if isinstance(owner := getattr(decorator, "func", decorator), ast.Attribute):
                    self.uses[self._scope.key(getattr(owner.value, "id", ""))].add(piece)
        if not is_lambda:
            self._bind(node.name, node, node, piece)
            if isinstance(self._scope.node, ast.ClassDef):
                self.methods.append((self._site(node), piece))
        with self._inside(piece, node):
            for parameter in (it for it in ast.iter_child_nodes(node.args) if type(it) is ast.arg):
                self._bind(parameter.arg, parameter, None)
            self._block([node.body] if is_lambda else node.body)

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        with self._inside(_piece(node)):
            self._block([*node.decorator_list, *node.bases, *node.keywords])
        self._bind(node.name, node, node, _piece(node))
        with self._inside(_piece(node), node):
            self._block(node.body)

    def visit_ListComp(self, node: Any) -> None:
        self.sites.append(self._site(node))
        first, *others = node.generators
        self.visit(first.iter)
        results = [getattr(node, field, None) for field in ("elt", "key", "value")]
        with self._inside(self._piece, node):
            self._block([first.target, *first.ifs, *others, *results])

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        package = []
        if isinstance(node, ast.ImportFrom):
            start = self._scope.module.split(".")[: -node.level] if node.level else []
            package = [*start, *filter(None, [node.module])]
        for alias in node.names:
            if alias.name == "*":
                self._scope.top.star_imports.append(".".join(package))
                continue
            # At the top level, an import counts only where its name is used.
            with self._inside(self._piece if self._scope.parent else _piece(alias)):
                dotted = ".".join([*package, alias.name])
                self.imports.append(Binding(self._site(node), dotted))
                name = alias.asname or alias.name.partition(".")[0]
                self._bind(name, node, dotted if package or alias.asname else name)

    visit_ImportFrom = visit_Import


def _piece(node: ast.AST) -> str:
    return f"#{id(node)}"


def _is_false(test: ast.expr) -> bool:
    return isinstance(test, ast.Constant) and not test.value
