"""Puts a proposal in the form that `sandbox/child/variants.py` runs."""

import ast
import re
from functools import lru_cache
from typing import NamedTuple

from tilegrade.model.source import Edit, edited_lines
from tilegrade.repair.proposals import Code, Proposal
from tilegrade.repair.proposals.scope import scope_at
from tilegrade.sandbox.child.variants import HOLE, Variant

# With one of these, the text may be a statement, or may need the frame that it was written in.
_NOT_MOVABLE = re.compile(r"(?<![=!<>])=(?!=)|;|\b(return|break|continue|pass|yield|await|super)\b")


class _Template(NamedTuple):
    """A top-level statement, with a hole for the main expression of one line."""

    before: str  # The rest of that line.
    after: str
    text: str


def variant_of(code: Code, proposal: Proposal) -> Variant:
    where = code.start.file or code.start.cell, code.first, code.last
    change = proposal.changes[0]
    if len(proposal.changes) == len(change.old) == len(change.new) == 1 and not code.start.file:
        [line], template = change.new, _templates(code).get(change.place.line)
        if template and line.startswith(template.before) and line.endswith(template.after):
            expression = line[len(template.before) : len(line) - len(template.after)]
            if expression[:1].strip() and not _NOT_MOVABLE.search(expression):
                return *where, template.text, expression
    return *where, _text(code, proposal.changes), ""


def _text(code: Code, changes: tuple[Edit, ...]) -> str:
    return "\n".join(edited_lines(code.lines[code.first - 1 : code.last], changes, code.first))


@lru_cache(maxsize=64)
def _templates(code: Code) -> dict[int, _Template]:
    found: dict[int, _Template] = {}
    for node, parent in code.parents.items():
        is_main = any(node is getattr(parent, it, None) for it in ("value", "test", "iter"))
        if not (is_main and isinstance(parent, ast.stmt) and isinstance(node, ast.expr)):
            continue
        if node.lineno == node.end_lineno and node.lineno not in found:
            # A function sees a variable of the one around it only if it names it.
            outer = scope_at(code, node).enclosing
            hole = code.put(node, f"({HOLE}() if {HOLE} else [{', '.join(outer)}])")
            before = code.between(node.lineno, 0, node.col_offset)
            after = code.between(node.lineno, node.end_col_offset or 0, None)
            found[node.lineno] = _Template(before, after, _text(code, (hole,)))
    return found
