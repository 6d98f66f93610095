"""Makes every one-slip variant of a source, and works out which parts each could affect."""

import ast
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct

from tilegrade.audit.mutations import mutations
from tilegrade.examine.edits import MAX_PARSED_CHARACTERS, Edit, apply_edits, parse
from tilegrade.model.errors import InputError
from tilegrade.model.source import Place, Source
from tilegrade.sandbox.child.program import FUNCTIONS, compile_cell, last_name, reachable

MAX_MUTANTS = 5_000

_UNRUN_FIELDS = ("annotation", "returns")
_NEEDS_BRACKETS = (ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Compare)
_ALWAYS = "<always>"  # A name that every part reaches.


class Mutant(Struct, frozen=True):
    kind: str
    place: Place
    before: str
    after: str
    parts: tuple[str, ...]  # Those whose functions can reach the change.
    source: Source


def mutants_of(source: Source, functions: Mapping[str, Collection[str]]) -> list[Mutant]:
    """`functions` gives the names that each part calls. With none, it may run the whole file."""
    too_large = InputError(
        f"{source.name}: this is too large to audit. Give a solution of under "
        f"{MAX_PARSED_CHARACTERS:,} characters and {MAX_MUTANTS:,} places for a bug, with no very "
        "long expression."
    )
    if len(source.text) > MAX_PARSED_CHARACTERS:
        raise too_large
    mutants: list[Mutant] = []
    try:
        for mutant in _mutants(source, functions):
            mutants.append(mutant)
            if len(mutants) > MAX_MUTANTS:
                raise too_large
    except (RecursionError, MemoryError):
        raise too_large from None
    return mutants


def _mutants(source: Source, functions: Mapping[str, Collection[str]]) -> Iterator[Mutant]:
    statements = [(tree, statement) for tree in parse(source) for statement in tree.root.body]
    uses = _uses([statement for _, statement in statements])
    reached = {part: reachable([_ALWAYS, *names], uses) for part, names in functions.items()}
    for tree, statement in statements:
        provided = _provided(statement)
        parts = tuple(part for part in reached if reached[part] & provided or not functions[part])
        seen = set()
        for kind, node, new in _changes(statement):
            code, span = ast.unparse(new), tree.span(node)
            if (node, code) in seen or code == ast.unparse(node):
                continue
            seen.add((node, code))
            copies = (apply_edits(source, [Edit(span, it)]) for it in _spellings(node, code))
            if copy := next((it for it in copies if _compiles(it, span.place)), None):
                before, after = (_line(it, span.place) for it in (source, copy))
                yield Mutant(kind, span.place, before, after, parts, copy)


def _changes(node: ast.AST) -> Iterator[tuple[str, ast.expr | ast.stmt, ast.AST]]:
    match node:
        case ast.Expr(ast.Constant()) | ast.JoinedStr():
            return  # A docstring or a message.
        case ast.expr() | ast.stmt():
            yield from ((kind, node, new) for kind, new in mutations(node))
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in _UNRUN_FIELDS:
                yield from _changes(child)


def _spellings(node: ast.expr | ast.stmt, code: str) -> list[str]:
    if isinstance(node, ast.Tuple):
        return [code, code[1:-1]]  # A tuple of slices takes no brackets.
    return [f"({code})" if isinstance(node, _NEEDS_BRACKETS) or code.startswith("-") else code]


def _compiles(source: Source, place: Place) -> bool:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile_cell(source.text_at(place), "mutant", place.cell)
    except (SyntaxError, ValueError):
        return False
    return True


def _line(source: Source, place: Place) -> str:
    return source.text_at(place).split("\n")[place.line - 1].strip()


def _uses(statements: Sequence[ast.stmt]) -> dict[str, set[str]]:
    """For each name, the names that its value could depend on. In doubt, it could."""
    uses: dict[str, set[str]] = {}
    for statement in statements:
        mentioned = set(map(last_name, ast.walk(statement)))
        for name in _provided(statement):
            uses.setdefault(name, set()).update(mentioned)
    return uses


def _provided(statement: ast.stmt) -> set[str]:
    """The names that a top-level statement may give a value to, or change the value of."""
    match statement:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()]), orelse=[]):
            return set()
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.Expr(ast.Call(ast.Name(name))) if name != "print":
            return {_ALWAYS}  # Such as `build_tables()`, which may fill what the functions read.
    nodes = list(ast.walk(statement))
    defined = {node.name for node in nodes if isinstance(node, FUNCTIONS | ast.ClassDef)}
    return defined | {node.id for node in nodes if isinstance(node, ast.Name)}
