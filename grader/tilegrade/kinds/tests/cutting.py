"""Cuts from the tests' code whatever only hidden tests use. Every line keeps its number."""

import ast
import io
import tokenize
from collections.abc import Collection, Iterator, Sequence
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from tilegrade.assignment.settings import mistake
from tilegrade.examine.edits import spliced
from tilegrade.kinds.tests.listing import CollectedTest
from tilegrade.model.files import Files
from tilegrade.model.source import Place, Span
from tilegrade.sandbox.child.names import (
    bound_names,
    changed_names,
    name_bound_by,
    part_changed_by,
    read_names,
)
from tilegrade.sandbox.child.syntax import FUNCTIONS, first_line, reachable

_PUBLIC, _HIDDEN = "<public>", "<hidden>"
_SET_UP = ("setup", "teardown", "asyncsetup", "pytest_")  # pytest calls these of its own accord.


class _Unit(NamedTuple):
    """What is kept or cut as a whole: a statement, or one name of an import."""

    path: str
    node: ast.stmt
    gives: set[str]
    uses: set[str]
    alias: ast.alias | None = None


def public_texts(
    code: Files, tests: Sequence[CollectedTest], secret: Collection[str], folder: Path
) -> Files:
    """The new text of each file that has something to cut. `secret` files are wholly hidden."""
    if not any(test.hidden for test in tests):
        return {}
    texts = {path: decode_source(data) for path, data in code.items()}
    trees = {path: ast.parse(text) for path, text in texts.items()}
    units = [it for path in trees for it in _units(path, trees[path], tests, path in secret)]
    uses: dict[str, set[str]] = {}
    shared_uses: dict[str, set[str]] = {}
    for unit in units:
        for name in unit.gives:
            uses.setdefault(name, set()).update(unit.uses)
            if unit.path not in secret:
                shared_uses.setdefault(name, set()).update(unit.uses)
    public = reachable([_PUBLIC], shared_uses)
    hidden = reachable([_HIDDEN], uses)
    cut = [it for it in units if it.gives & hidden and not it.gives & public]
    for test in tests:
        path, name = test.key[0], test.key[1].rpartition("::")[2]
        is_cut = any(getattr(it.node, "name", None) == name for it in cut)
        if test.hidden and path not in secret and not is_cut:
            problem = f"students get this file, and the hidden test {name} cannot be cut out of it."
            raise mistake(
                folder / path, "", f"{problem} Move it to a file that hidden_tests names."
            )
    paths = {unit.path for unit in cut}.difference(secret)
    return {
        path: _cut(texts[path], trees[path], [it for it in cut if it.path == path]).encode()
        for path in paths
    }


def _units(
    path: str, tree: ast.Module, tests: Sequence[CollectedTest], is_secret: bool
) -> Iterator[_Unit]:
    if is_secret:
        yield _Unit(path, ast.Pass(), {_HIDDEN}, _words(tree))
        return
    hides: dict[str, bool] = {}  # By each test's name, in its class and alone.
    for test in tests:
        if test.key[0] == path or "::" in test.key[1]:  # A class may inherit its tests.
            for name in (test.key[1], "::" + test.key[1].rpartition("::")[2]):
                hides[name] = hides.get(name, True) and test.hidden
    imported = {name_bound_by(it) for it in ast.walk(tree) if isinstance(it, ast.alias)}

    def walk(body: list[ast.stmt], owner: str) -> Iterator[_Unit]:
        for node in body:
            name = owner + getattr(node, "name", "")
            inside = [hidden for test, hidden in hides.items() if test.startswith(f"{name}::")]
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    bound = name_bound_by(alias) or _PUBLIC
                    is_own = isinstance(node, ast.ImportFrom) and node.module == "__future__"
                    yield _Unit(path, node, {_PUBLIC if is_own else bound}, {alias.name}, alias)
            elif isinstance(node, ast.ClassDef) and (inside or _has_tests(node, hides)):
                if inside and all(inside):
                    yield _Unit(path, node, {_HIDDEN, node.name}, set())
                heading = _words(*node.bases, *node.decorator_list)
                yield _Unit(
                    path, ast.Pass(), {_HIDDEN if inside and all(inside) else _PUBLIC}, heading
                )
                members = walk(node.body, f"{name}::")
                for unit in members:
                    yield unit._replace(gives={_HIDDEN}) if inside and all(inside) else unit
            elif isinstance(node, FUNCTIONS):
                yield from of_function(node, name, owner)
            else:
                gives = (bound_names(node) | changed_names(node)) - imported
                is_pytests = any(
                    it.startswith(("pytest", "__", "collect_", "test")) for it in gives
                )
                yield _Unit(
                    path, node, gives if gives and not is_pytests else {_PUBLIC}, _words(node)
                )

    def of_function(
        node: ast.FunctionDef | ast.AsyncFunctionDef, name: str, owner: str
    ) -> Iterator[_Unit]:
        is_hidden = hides.get(name, hides.get(f"::{node.name}") if owner else None)
        if is_hidden is not None:
            yield _Unit(path, node, {_HIDDEN if is_hidden else _PUBLIC}, _words(node))
        elif node.name.lower().startswith(_SET_UP) or "autouse" in _words(*node.decorator_list):
            heading = _words(node.args, *node.decorator_list) | {it.arg for it in node.args.args}
            yield _Unit(path, ast.Pass(), {_PUBLIC}, heading)
            for statement in node.body:
                gives = _attributes_set_by(statement) | bound_names(statement)
                uses = _words(statement) | read_names(statement)
                yield _Unit(path, statement, gives or {_PUBLIC}, uses)
        else:
            keywords = (it for call in node.decorator_list for it in getattr(call, "keywords", ()))
            names = _words(*(it.value for it in keywords if it.arg == "name"))
            yield _Unit(path, node, {node.name, *names}, _words(node))

    yield from walk(tree.body, "")


def _has_tests(node: ast.ClassDef, hides: Collection[str]) -> bool:
    return any(f"::{member.name}" in hides for member in node.body if isinstance(member, FUNCTIONS))


def _attributes_set_by(statement: ast.stmt) -> set[str]:
    """The `rows` of `self.rows = []` and of `self.rows.append(1)`."""
    found = set()
    for node in ast.walk(statement):
        part = part_changed_by(node)
        is_method = isinstance(node, ast.Expr)
        while isinstance(part, ast.Attribute | ast.Subscript):
            if getattr(part.value, "id", "") in ("self", "cls") and isinstance(part, ast.Attribute):
                found.add(_PUBLIC if is_method else part.attr)
            part, is_method = part.value, False
    return found


def _words(*nodes: ast.AST) -> set[str]:
    """Whatever in them could name a variable, an attribute or a fixture."""
    words = read_names(*nodes)
    for node in (part for outer in nodes for part in ast.walk(outer)):
        match node:
            case ast.Attribute(attr=word) | ast.arg(arg=word) | ast.keyword(arg=str(word)):
                words.add(word)
            case ast.Constant(str(text)) if text.isidentifier():
                words.add(text)
    return words


def _cut(text: str, tree: ast.Module, units: list[_Unit]) -> str:
    gone = {unit.node for unit in units if not unit.alias}
    aliases = {unit.alias for unit in units}
    texts: dict[Span, str] = {}
    lines = text.split("\n")
    for block in (
        node.body
        for node in ast.walk(tree)
        if isinstance(node, ast.Module | ast.ClassDef | FUNCTIONS)
    ):
        for node in block:
            new = None
            if isinstance(node, ast.Import | ast.ImportFrom) and aliases.intersection(node.names):
                node.names = [alias for alias in node.names if alias not in aliases]
                new = ast.unparse(node) if node.names else ""
            elif node in gone:
                new = ""
            if new is not None:
                line, end = first_line(node), node.end_lineno or 0
                shares_line = (
                    sum(it.lineno <= end and line <= (it.end_lineno or 0) for it in block) > 1
                )
                is_needed = shares_line or (node.col_offset and gone.issuperset(block))
                span = Span(Place(line), node.col_offset, end, node.end_col_offset or 0)
                texts[span] = (new or "pass" * bool(is_needed)) + "\n" * (end - line)
    cut = {number for span in texts for number in range(span.place.line, span.end_line + 1)}
    lines = spliced(text, texts).split("\n")
    return "\n".join(
        line.rstrip() if not line.strip() else line for line in _without_stray_comments(lines, cut)
    )


def _without_stray_comments(lines: list[str], cut: set[int]) -> list[str]:
    """A comment stays only if it is on, or directly above, a line of code that stays."""
    tokens = tokenize.generate_tokens(io.StringIO("\n".join(lines)).readline)
    comments = {
        token.start[0]: token.start[1] for token in tokens if token.type == tokenize.COMMENT
    }
    for number, column in comments.items():
        code = number
        while code in comments and not lines[code - 1][: comments[code]].strip():
            code += 1
        if (
            code in cut
            or code > len(lines)
            or not lines[code - 1].strip()
            or (number <= 2 and "coding" in lines[number - 1])
        ):
            lines[number - 1] = lines[number - 1][:column].rstrip()
    return lines
