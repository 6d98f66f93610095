"""Finds forbidden built-ins, methods, modules and loops in the code that a part's calls can reach.

It reads the text and runs none of it, so a student's code cannot change the answer.
"""

import ast
import builtins
import importlib
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from .program import MAX_LISTED, CellId, Program
from .scopes import Binding, Reader, Scope, Site
from .syntax import FUNCTIONS, called_names, last_name, reachable

Use = tuple[int, CellId, str, bool]  # Line, cell, the forbidden name, and whether it is certain.

_TYPES = (list, dict, set, frozenset, tuple, str, bytes, int, float, deque)
_TYPE_NAMES = {kind.__name__ for kind in _TYPES}
_METHODS = {name for kind in _TYPES for name in dir(kind)}
_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_LITERALS = ast.List | ast.Dict | ast.Set | ast.Tuple | ast.JoinedStr | ast.BinOp | _COMPREHENSIONS
_BY_NAME = ("getattr", "__getattribute__", "methodcaller", "attrgetter")
_IMPORTERS = ("__import__", "import_module")
_SHOWS_TEXT = {".str", ".repr", ".print", ".format", ".__str__", ".__repr__"}
_ANY_METHOD = ".*"
_MAX_ALIASES = 20


def find_uses(program: Program, modules: Mapping[str, str], rule: Mapping[str, Any]) -> list[Use]:
    """`rule` has what is forbidden, and where the part's calls enter the code."""
    reader = Reader(rule["runs_as_script"])
    reader.read_module(program.filename.removesuffix(".py"), program.statements)
    for path, text in {**modules, **program.written}.items():
        if path.endswith(".py") and path != program.filename:
            with suppress(SyntaxError, ValueError):  # Then it cannot be imported either.
                statements = program.compile_module(path, text)
                reader.read_module(path.removesuffix(".py").replace("/", "."), statements)
    return _Search(reader, rule).uses()[:MAX_LISTED]


class _Search:
    def __init__(self, reader: Reader, rule: Mapping[str, Any]) -> None:
        self._reader, self._rule = reader, rule
        self._called_by_part = {name for names in rule["entries"].values() for name in names}
        self._calls = {it.node.func: it.node for it in reader.sites if type(it.node) is ast.Call}
        # "list.sort" means the method, on whatever it is called.
        self._forbidden = {
            name.partition(".")[2] if name.rpartition(".")[0] in _TYPE_NAMES else name: name
            for name in rule["forbid"]
        }
        for site in reader.sites:  # Grows, where code is given to `eval`.
            self._link(site)
        self._reached = self._reach()

    def uses(self) -> list[Use]:
        """In the order of the text, but with a module's uses before its import."""
        found = [
            (site.node.lineno, site.cell, self._forbidden[name], is_certain)
            for site in self._reader.sites
            if site.piece in self._reached
            for name, is_certain in self._used_at(site)
        ]
        found += [
            (site.node.lineno, site.cell, self._forbidden[name], True)
            for site, dotted in self._reader.imports
            if site.piece in self._reached
            for name in self._forbidden_in(str(dotted))
        ]
        return list(dict.fromkeys(found))

    # What can be reached.

    def _link(self, site: Site) -> None:
        node, uses = site.node, self._reader.uses[site.piece]
        if isinstance(node, ast.Name):
            uses.add(site.scope.owner(node.id).key(node.id))
            uses.update(_SHOWS_TEXT & {f".{node.id}"})
            if node.id in ("globals", "locals", "vars"):
                uses.update(site.scope.top.key(name) for name in site.scope.top.bindings)
        elif isinstance(node, ast.Attribute):
            uses.add(f".{node.attr}")
        elif isinstance(node, ast.Call) and last_name(node.func) in _BY_NAME:
            name = self._name_looked_up(node, site.scope)
            uses.add(f".{name}" if name else _ANY_METHOD)
        elif isinstance(node, ast.Call) and self._runs_text(node, site.scope):
            with suppress(SyntaxError, ValueError):
                text = self._text(node.args[0], site.scope) or ""
                self._reader.read_text(ast.parse(text.strip()), site)
        for dotted in self._dotted(node, site.scope):
            uses.update(self._own_variables(dotted))

    def _own_variables(self, dotted: str, depth: int = 0) -> Iterator[str]:
        """What "helper.solve" stands for, if helper.py is the student's."""
        module, _, name = dotted.rpartition(".")
        if (scope := self._reader.modules.get(module)) and depth < _MAX_ALIASES:
            yield scope.key(name)
            for further in self._dotted(ast.Name(name), scope):
                yield from self._own_variables(further, depth + 5)

    def _reach(self) -> set[str]:
        reader, by_module = self._reader, self._rule["entries"]
        dotted = (f"{module}.{name}" for module in by_module for name in by_module[module])
        start = {key for name in dotted for key in self._own_variables(name)}
        entries = set(start)
        start |= {f".{name}" for name in self._rule["attributes"]}
        if self._rule["runs_as_script"]:
            main = next(iter(reader.modules.values()))
            start |= {site.piece for site in reader.statements if site.scope is main}
        # Top-level code that fills a table counts once the table does. A demonstration never does.
        setting_up = {}
        for statement in reader.statements:
            runs = reachable([statement.piece], reader.uses)
            changes = (it for it in reader.changes if it.piece in runs)
            keys = {it.scope.owner(it.node.id).key(it.node.id) for it in changes}
            if not self._is_demo(statement) and not (runs - keys) & entries:
                setting_up[statement.piece] = keys
        while True:
            reached = reachable(start, reader.uses)
            more = {piece for piece, keys in setting_up.items() if keys & reached}
            more |= {piece for site, piece in reader.methods if self._may_run(site, reached)}
            if more <= reached:
                return reached
            start |= more

    def _is_demo(self, site: Site) -> bool:
        return not called_names(site.node).isdisjoint(self._called_by_part)

    def _may_run(self, method: Site, reached: set[str]) -> bool:
        name = method.node.name
        if method.piece not in reached:  # Its class.
            return False
        if f".{name}" in _SHOWS_TEXT:
            return not reached.isdisjoint(_SHOWS_TEXT)
        # A library's class may call any method of a subclass.
        bases = (it for base in method.scope.node.bases for it in self._dotted(base, method.scope))  # type: ignore[union-attr]
        has_foreign_base = any(it.startswith(("ast.", "threading.", "json.")) for it in bases)
        is_named = f".{name}" in reached or _ANY_METHOD in reached
        return is_named or name[:2] == name[-2:] == "__" or has_foreign_base

    # What a piece of code means.

    def _dotted(self, node: ast.AST, scope: Scope, depth: int = 0) -> list[str]:
        """What it may be an imported or built-in name for, such as "itertools.product"."""
        if depth > _MAX_ALIASES:
            return []
        if isinstance(node, ast.Name):
            owner = scope.owner(node.id)
            if bindings := owner.bindings.get(node.id):
                last = bindings[-1]
                if isinstance(last.value, ast.Name | ast.Attribute | ast.Call | ast.Subscript):
                    return self._dotted(last.value, last.site.scope, depth + 1)
                return [it.value for it in bindings if isinstance(it.value, str)]
            if node.id == "__builtins__":
                return ["builtins"]
            starred = [it for it in owner.star_imports if self._exports(it, node.id)]
            return [f"{module}.{node.id}" for module in starred[-1:] or ["builtins"]]
        if isinstance(node, ast.Call) and last_name(node.func) in _IMPORTERS and node.args:
            return list(filter(None, [self._text(node.args[0], scope)]))
        inner, name = self._lookup(node, scope)
        outer = self._dotted(inner, scope, depth + 1) if inner and name else []
        return [f"{it}.{name}".removeprefix("sys.modules.") for it in outer]

    def _exports(self, module: str, name: str) -> bool:
        if scope := self._reader.modules.get(module):
            return name in scope.bindings or bool(scope.star_imports and name not in vars(builtins))
        if module.partition(".")[0] in sys.stdlib_module_names:
            with suppress(Exception):
                return hasattr(importlib.import_module(module), name)
        return name not in vars(builtins)

    def _lookup(self, node: ast.AST, scope: Scope) -> tuple[ast.AST | None, str | None]:
        """The `x` and "f" of `x.f`, `getattr(x, "f")`, `vars(x)["f"]` or `x.__dict__["f"]`."""
        if isinstance(node, ast.Attribute):
            return node.value, node.attr
        if isinstance(node, ast.Call) and last_name(node.func) in _BY_NAME:
            inner = node.args[0] if len(node.args) > 1 else getattr(node.func, "value", None)
            return inner, self._name_looked_up(node, scope)
        if isinstance(node, ast.Subscript):
            table = node.value
            if isinstance(table, ast.Call) and last_name(table.func) == "vars" and table.args:
                return table.args[0], self._text(node.slice, scope)
            if isinstance(table, ast.Attribute) and table.attr == "__dict__":
                return table.value, self._text(node.slice, scope)
            if last_name(table) in ("__builtins__", "modules"):
                return table, self._text(node.slice, scope)
        return None, None

    def _name_looked_up(self, call: ast.Call, scope: Scope) -> str | None:
        position = last_name(call.func) == "getattr"
        return self._text(call.args[position], scope) if len(call.args) > position else None

    def _runs_text(self, call: ast.Call, scope: Scope) -> bool:
        runners = {"builtins.eval", "builtins.exec"}
        return bool(call.args and runners.intersection(self._dotted(call.func, scope)))

    def _text(self, node: ast.AST | None, scope: Scope, depth: int = 0) -> str | None:
        """The string that an expression always gives, such as "so" + "rt"."""
        parts: list[Any] = []
        match node:
            case ast.Constant(value=str(text)):
                return text
            case ast.Name(id=name) if len(found := scope.owner(name).bindings.get(name, [])) == 1:
                parts, scope = [found[0].value], found[0].site.scope
            case ast.BinOp(op=ast.Add()):
                parts = [node.left, node.right]
            case ast.JoinedStr():
                parts = [it.value if type(it) is ast.FormattedValue else it for it in node.values]
            case ast.Call(ast.Attribute(ast.Constant(""), "join"), [ast.List(it) | ast.Tuple(it)]):
                parts = it
        texts = [self._text(it, scope, depth + 4) for it in parts] if depth < _MAX_ALIASES else []
        return "".join(map(str, texts)) if texts and None not in texts else None

    # What is forbidden.

    def _forbidden_in(self, dotted: str) -> list[str]:
        if dotted.partition(".")[0] in {name.partition(".")[0] for name in self._reader.modules}:
            return []
        return [name for name in self._forbidden if f".{name}." in f".{dotted}."]

    def _used_at(self, site: Site) -> Iterator[tuple[str, bool]]:
        node, scope = site.node, site.scope
        if isinstance(node, ast.For | ast.AsyncFor | ast.While | _COMPREHENSIONS):
            loop = "while" if isinstance(node, ast.While) else "for"
            yield from [(loop, True)] * (loop in self._forbidden)
            return
        if isinstance(node, ast.Name):
            if node.id in self._forbidden and self._is_built_in(site):
                yield node.id, True
            elif scope.owner(node.id).bindings.get(node.id) or node.id not in vars(builtins):
                imported = (it for it in self._dotted(node, scope) if not it.startswith("builtins"))
                yield from ((name, True) for it in imported for name in self._forbidden_in(it))
            return
        inner, name = self._lookup(node, scope)
        dotted = self._dotted(node, scope)
        if dotted and not dotted[0].startswith("builtins."):
            yield from ((name, True) for it in dotted for name in self._forbidden_in(it))
        elif name and name in self._forbidden:
            is_use = True if dotted else self._is_foreign_method(site, inner, name)
            yield from [(name, bool(is_use))] * (is_use is not False)
        elif isinstance(node, ast.Call) and self._hides_its_target(node, scope):
            yield from ((name, False) for name in list(self._forbidden)[:1])

    def _hides_its_target(self, call: ast.Call, scope: Scope) -> bool:
        """Whether it looks up or runs something whose name is only known when it runs."""
        if self._runs_text(call, scope) or (last_name(call.func) in _IMPORTERS and call.args):
            return self._text(call.args[0], scope) is None
        is_lookup = last_name(call.func) == "getattr" and len(call.args) > 1
        is_unknown = is_lookup and self._name_looked_up(call, scope) is None
        return is_unknown and last_name(call.args[0]) != "self"

    def _is_built_in(self, site: Site) -> bool:
        """Whether a name is the built-in, and not the student's own function or variable."""
        name = site.node.id
        owner = site.scope.owner(name)
        if name not in vars(builtins) or isinstance(owner.node, FUNCTIONS | ast.Lambda):
            return False
        bindings = owner.bindings.get(name, [])
        if not bindings:
            own_files = (it for it in owner.star_imports if it in self._reader.modules)
            return not any(self._exports(module, name) for module in own_files)
        if owner is site.scope and not isinstance(owner.node, _COMPREHENSIONS):
            bindings = [it for it in bindings if it.site.order < site.order]
        if site.node in self._calls and not owner.parent:  # A demo's `sum = 0` is left out.
            bindings = [it for it in bindings if self._may_be_called(it)]
        return all(it.value == f"builtins.{name}" for it in bindings)

    def _may_be_called(self, binding: Binding) -> bool:
        value = binding.value
        if isinstance(value, ast.Call):
            return last_name(value.func) not in {*self._called_by_part, *vars(builtins)}
        return value is not None and not isinstance(value, ast.Constant | _LITERALS)

    def _is_foreign_method(self, site: Site, inner: ast.AST | None, name: str) -> bool | None:
        """Whether `inner.name` is not the student's own method or field. None if that is open."""
        call = self._calls.get(site.node)
        own = [it for it in self._reader.attributes.get(name, ()) if it.site.piece in self._reached]
        if not own:
            return bool(call) or name in _METHODS or not isinstance(site.node, ast.Attribute)
        kinds = self._kinds(inner, site.scope)
        if kinds == {"built-in"}:
            return True
        if not call or "own" in kinds:
            return False
        methods = [it.value for it in own if isinstance(it.value, FUNCTIONS)]
        if not any(_accepts(method, call) for method in methods):
            return True
        # A method that did nothing but call itself would never end.
        if methods == [site.scope.node] and not any(map(_is_branch, ast.walk(methods[0]))):
            return True
        return None

    def _kinds(self, node: ast.AST | str | None, scope: Scope, depth: int = 0) -> set[str]:
        """Whether a value is seen to be of the student's "own" classes, "built-in", or both."""
        bindings: list[Binding] = []
        match node:
            case ast.ClassDef() | ast.Name(id="self" | "cls"):
                return {"own"}
            case ast.Call(func=ast.Name(id="super")):
                bases = getattr(scope.parent and scope.parent.node, "bases", ())
                return {kind for base in bases for kind in self._kinds(base, scope, depth + 4)}
            case ast.Name(id=name) if name in _TYPE_NAMES and name not in scope.top.bindings:
                return {"built-in"}
            case ast.Call(func=ast.Name()):
                return self._kinds(node.func, scope, depth + 1)
            case ast.Subscript(slice=ast.Slice()) | ast.Constant(value=str()):
                return {"built-in"}
            case ast.Name(id=name):
                bindings = scope.owner(name).bindings.get(name, [])
            case ast.Attribute(attr=name):
                bindings = self._reader.attributes.get(name, [])
        if isinstance(node, _LITERALS):
            return {"built-in"}
        further = bindings[:8] if depth < _MAX_ALIASES else []
        return {kind for it in further for kind in self._kinds(it.value, it.site.scope, depth + 5)}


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
    branches = ast.If | ast.IfExp | ast.BoolOp | ast.For | ast.While | ast.Try | ast.Match
    return isinstance(node, branches | _COMPREHENSIONS)
