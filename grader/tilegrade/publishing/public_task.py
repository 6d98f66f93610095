"""Cuts a task's code down to what judging needs, so that students may read it.

Answers are stored in the plan, so the code that works them out goes. So do comments, docstrings,
the stubs' bodies and every definition that no check can reach. What stays keeps its text and its
line numbers, so it runs on any Python that the original runs on.
"""

import ast
import io
import sys
import tokenize
from collections.abc import Iterator
from functools import lru_cache, partial
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType

from msgspec import Struct

from tilegrade.assignment.parts import module_name
from tilegrade.examine.edits import spliced
from tilegrade.model.settings import Part
from tilegrade.model.source import Place, Span
from tilegrade.model.task import Suite
from tilegrade.sandbox.child.syntax import first_line

PACKAGE = Path(__file__).resolve().parent.parent
_LIBRARY = "tilegrade.mathematics"  # The only part of the package that a kit otherwise lacks.

_Replacement = tuple[ast.stmt | ast.expr, str]  # A node, and the text that takes its place.


class PublicTask(Struct, frozen=True):
    files: dict[Path, str]  # The cut text of each file that is needed.
    packages: set[str]  # What they import, other than tilegrade and the standard library.
    solvers: set[str]  # The names of the functions that `answer=` gave.


@lru_cache(maxsize=16)  # The kit, the bundle and check.html each ask, more than once.
def public_task(part: Part) -> PublicTask:
    if part.has_tests:
        return PublicTask({}, set(), set())
    solvers: set[str] = set()
    texts: dict[Path, str] = {}
    units: dict[Path, list[ast.stmt]] = {}
    kept: set[ast.stmt] = set()
    used = {"TASK"}
    needed = [part.task_file]
    modules = {path.stem for path in part.code.rglob("*")}  # Names that stand for a module.
    count = -1
    while count < len(kept):
        count = len(kept)
        for path in needed:  # Grows as it goes.
            is_own = path.is_relative_to(part.code)
            if path not in units:
                text = decode_source(path.read_bytes())
                texts[path] = _without_secrets(text, path, part, solvers) if is_own else text
                units[path] = [*_one_import_each(ast.parse(texts[path]).body)]
            for node in units[path]:
                if node not in kept and (_is_needed(node, used) or not is_own):
                    kept.add(node)
                    used |= _names_used(node, modules)
                    needed += [file for file in _files_imported(node, path) if file not in needed]
    files = {path: _only(texts[path], [n for n in units[path] if n in kept]) for path in needed}
    return PublicTask(files, _packages(kept), solvers)


def task_modules(part: Part) -> dict[Path, ModuleType]:
    """The task's own modules that have been imported, by their files."""
    name = module_name(part.code)
    own = (module for key, module in sys.modules.items() if f"{key}.".startswith(f"{name}."))
    return {Path(module.__file__): module for module in own if getattr(module, "__file__", None)}  # type: ignore[arg-type]


def _without_secrets(text: str, path: Path, part: Part, solvers: set[str]) -> str:
    """Cuts each `answer=`, stub body, docstring and comment. Adds to `solvers`."""
    module = task_modules(part).get(path)
    stubs = {function.__name__ for function in part.task.functions}
    edits: list[_Replacement] = []
    waiting: list[ast.AST] = [ast.parse(text)]
    for node in waiting:
        if isinstance(node, ast.FunctionDef) and node.name in stubs:
            if body := node.body[ast.get_docstring(node) is not None :]:
                edits.append((_spanning(body), "pass"))
            continue
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Call):
            for keyword in node.keywords:
                if _gives_answers(keyword, node, module, part):
                    solvers.update(_function_name(keyword.value))
                    edits.append((keyword.value, "..."))  # Fails loudly, should it be called.
                    children.remove(keyword)
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            docstring = node.body[0] if ast.get_docstring(node) else None
            if docstring and "__doc__" not in text:
                edits.append((docstring, '""'))
        waiting += children
    lines = _edited(text, edits).split("\n")
    for token in tokenize.generate_tokens(io.StringIO("\n".join(lines)).readline):
        if token.type == tokenize.COMMENT:
            row, column = token.start
            lines[row - 1] = lines[row - 1][:column].rstrip()
    return "\n".join(lines)


def _gives_answers(
    keyword: ast.keyword, call: ast.Call, module: ModuleType | None, part: Part
) -> bool:
    """Whether this is a suite's `answer=`, given to `Suite` or to a function that passes it on."""
    if keyword.arg != "answer" or isinstance(keyword.value, ast.Constant):
        return False
    names = vars(module) if module else {}
    callee = ast.unparse(call.func)
    if callee.rpartition(".")[2] == "Suite" or names.get(callee) is Suite:
        return True
    suites = (suite for check in part.task.checks for suite in check.suites)
    answers = [s.answer.func if isinstance(s.answer, partial) else s.answer for s in suites]
    if isinstance(keyword.value, ast.Lambda):
        codes = (getattr(answer, "__code__", None) for answer in answers)
        place = names.get("__file__"), keyword.value.lineno
        return any(code and (code.co_filename, code.co_firstlineno) == place for code in codes)
    given = (names.get(name) for name in _function_name(keyword.value))
    return any(callable(function) and function in answers for function in given)


def _function_name(answer: ast.expr) -> list[str]:
    """The function that does the work of `solve`, `lambda n: solve(n)` or `partial(solve, 2)`."""
    match answer:
        case ast.Name(id=name) | ast.Lambda(body=ast.Call(func=ast.Name(id=name))):
            return [name]
        case ast.Call(args=[ast.Name(id=name), *_]) if ast.unparse(answer.func).endswith("partial"):
            return [name]
    return []


def _one_import_each(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """So that `from .maths import helper, solve` can lose `solve` alone."""
    for node in body:
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield ast.copy_location(ast.ImportFrom(node.module, [alias], node.level), node)
        else:
            yield node


def defined_name(node: ast.AST) -> str | None:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
        case ast.ImportFrom(names=[alias]) if node.module != "__future__" and alias.name != "*":
            return alias.asname or alias.name
    return None


def _is_needed(node: ast.stmt, used: set[str]) -> bool:
    if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
        return False
    name = defined_name(node)
    return name in used if name else not isinstance(node, ast.Assert)


def _names_used(statement: ast.stmt, modules: set[str]) -> set[str]:
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.name)
        elif isinstance(node, ast.Attribute):
            owner = getattr(node.value, "id", None) or getattr(node.value, "attr", None)
            names.update([node.attr] if owner in modules else [])
    return names


def _imports(statement: ast.AST) -> Iterator[tuple[int, str]]:
    """The leading dots and the dotted name of each module that it may import."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = f"{node.module}." if node.module else ""
            yield from ((node.level, start + alias.name) for alias in node.names)


def _files_imported(statement: ast.stmt, importer: Path) -> Iterator[Path]:
    for level, name in _imports(statement):
        if level:
            path = importer.parents[level - 1]
        elif name.startswith(_LIBRARY):
            path, name = PACKAGE, name.removeprefix("tilegrade.")
        else:
            continue
        for step in name.split("."):
            path /= step
            yield from filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py")))


def _packages(statements: set[ast.stmt]) -> set[str]:
    """A strategy's own import of Hypothesis runs only when cases are drawn, so it is left out."""
    packages = set()
    for statement in statements:
        names = {name.partition(".")[0] for level, name in _imports(statement) if not level}
        is_at_top = isinstance(statement, ast.Import | ast.ImportFrom)
        packages |= names if is_at_top else names - {"hypothesis"}
    return packages - {"tilegrade", *sys.stdlib_module_names}


def _only(text: str, kept: list[ast.stmt]) -> str:
    """`text` with no other top-level statement than these."""
    edits: list[_Replacement] = []
    body = ast.parse(text).body
    for node in body:
        same = [it for it in kept if (it.lineno, it.col_offset) == (node.lineno, node.col_offset)]
        if not same:
            shares_line = any(it is not node and it.lineno == node.end_lineno for it in body)
            edits.append((_spanning([node]), "pass" if shares_line or node.col_offset else ""))
        elif isinstance(node, ast.ImportFrom) and len(same) < len(node.names):
            edits.append((node, "; ".join(map(ast.unparse, same))))
    return _edited(text, edits)


def _spanning(body: list[ast.stmt]) -> ast.stmt:
    """A node that covers these statements, and the first one's decorators."""
    first, last = body[0], body[-1]
    return ast.Pass(
        lineno=first_line(first),
        col_offset=first.col_offset,
        end_lineno=last.end_lineno,
        end_col_offset=last.end_col_offset,
    )


def _edited(text: str, edits: list[_Replacement]) -> str:
    """Every line keeps its number."""
    texts: dict[Span, str] = {}
    for node, new in edits:
        last = node.end_lineno or 0
        span = Span(Place(node.lineno), node.col_offset, last, node.end_col_offset or 0)
        texts.setdefault(span, new + "\n" * (last - node.lineno))
    return spliced(text, texts)
