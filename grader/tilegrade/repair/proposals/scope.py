"""The names and expressions that an edit may use: only those that the student wrote nearby."""

import ast
import builtins
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from tilegrade.repair.proposals.code import Code, Level, Sort, level_of
from tilegrade.sandbox.child.names import local_names, name_bound_by, read_names, scopes_of
from tilegrade.sandbox.child.syntax import FUNCTIONS

_MAX_BORROWED_CHARACTERS = 40


def first_bindings(nodes: Iterable[ast.AST]) -> dict[str, ast.AST]:
    """The first node that binds each name: in a comprehension too, but not in an inner function."""
    names: dict[str, ast.AST] = {}
    for node, scope in scopes_of([*nodes]).items():
        while scope.parent and isinstance(scope.node, ast.expr):
            scope = scope.parent
        if not scope.parent and (name := name_bound_by(node)):
            names.setdefault(name, node)
    return names


def scope_at(code: Code, node: ast.AST) -> "Scope":
    """Of the function that holds the node, or else of the whole top-level statement."""
    owner = next((it for it in code.ancestors(node) if isinstance(it, FUNCTIONS)), code.root)
    if owner not in code.scopes:
        code.scopes[owner] = Scope(code, owner)
    return code.scopes[owner]  # type: ignore[no-any-return]


class Scope:
    def __init__(self, code: Code, owner: ast.AST) -> None:
        self._code, self.owner = code, owner
        self.nodes = [it for it in ast.walk(owner) if it in code.parents]
        self.own = first_bindings(ast.iter_child_nodes(owner))
        self.enclosing: dict[str, ast.AST] = {}  # Bound by the functions around this one.
        for outer in code.ancestors(owner):
            if isinstance(outer, FUNCTIONS):
                self.enclosing |= first_bindings(ast.iter_child_nodes(outer))
        self.bound = {**code.shared, **self.enclosing, **self.own}
        self.names = [it for it in self.nodes if isinstance(it, ast.Name)]
        self.uses: dict[str, list[ast.Name]] = {}
        self.by_line: dict[int, list[ast.Name]] = {}
        for name in self.names:
            self.uses.setdefault(name.id, []).append(name)
            self.by_line.setdefault(name.lineno, []).append(name)
        self.read = {it.id for it in self.names if isinstance(it.ctx, ast.Load)}
        self.variables = [k for k, v in self.bound.items() if isinstance(v, ast.Name | ast.arg)]
        self.functions = [k for k, v in self.bound.items() if isinstance(v, FUNCTIONS)]
        self.parameters = [it.arg for it in owner.args.args] if isinstance(owner, FUNCTIONS) else []

    def holding(self, sort: Sort) -> list[str]:
        """The variables that may hold such a value, apart from globals that it never reads."""
        near = (it for it in self.variables if it in self.own or it in self.read)
        return [name for name in near if self._code.may_be(name, sort)]

    def is_undefined(self, node: ast.Name) -> bool:
        """A built-in counts, if it stands where a variable would: `for item in list`."""
        if node.id in self.bound:
            return node.id in self.never_set
        match self._code.parents.get(node):
            case ast.For() | ast.Subscript() | ast.Return() | ast.Attribute():
                return True
            case ast.Call(ast.Name("len"), [argument]) if argument is node:
                return True
        return not hasattr(builtins, node.id)

    @cached_property
    def undefined(self) -> list[str]:
        return list(dict.fromkeys(it.id for it in self.names if self.is_undefined(it)))

    @cached_property
    def never_set(self) -> set[str]:
        """Local variables whose first assignment needs their own value, as in `count += 1`."""
        local = local_names(self.owner) if isinstance(self.owner, FUNCTIONS) else set()
        return {
            name
            for name, node in self.own.items()
            if isinstance(first := self._code.parents.get(node), ast.Assign | ast.AugAssign)
            if name in local and name in read_names(first)
        }

    @cached_property
    def counters(self) -> set[str]:
        """The variables that are given a value more than once, or start from a constant."""
        stores = [it for it in self.names if isinstance(it.ctx, ast.Store)]
        given = Counter([*self.parameters, *(it.id for it in stores)])
        values = ((it.id, getattr(self._code.parents[it], "value", None)) for it in stores)
        return {name for name, value in values if given[name] > 1 or type(value) is ast.Constant}

    @cached_property
    def is_recursive(self) -> bool:
        return getattr(self.owner, "name", None) in self.read

    @cached_property
    def expressions(self) -> dict[str, ast.expr]:
        """The short ones that are more than a name or a constant."""
        kinds = ast.BinOp | ast.Subscript | ast.Call | ast.Compare | ast.Attribute
        code = self._code
        return {
            text: node
            for node in self.nodes
            if isinstance(node, kinds)
            and node is not getattr(code.parents[node], "func", None)
            and not isinstance(code.parents[node], ast.Expr)
            and len(text := code.text(node)) <= _MAX_BORROWED_CHARACTERS
        }

    @cached_property
    def values(self) -> list[tuple[float, str, Level]]:
        """What a `return` or an assignment might give instead, each with a cost."""
        found: dict[str, tuple[float, Level]] = {}
        for text, node in self.expressions.items():
            found[text] = 1.5, level_of(node)
        found |= dict.fromkeys(("1", "-1", "()", '""', "None"), (1.5, Level.SIGN))
        found |= dict.fromkeys(("0", "[]", "True", "False"), (0.5, Level.ATOM))
        for name in self.holding("number"):
            found[f"{name} + 1"] = 1.5, Level.SUM
        for name in self.holding("sequence"):
            found[f"len({name})"] = 0.3 if name in self.parameters else 1, Level.ATOM
        for name in self.variables:
            found[name] = 0 if name in self.own else 2, Level.ATOM
        return [(cost, text, level) for text, (cost, level) in found.items()]
