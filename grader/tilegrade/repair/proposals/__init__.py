"""Proposes small edits of a program. The search tries them as repairs, and `audit` as bugs."""

import ast
from collections.abc import Iterable, Iterator
from itertools import chain

from tilegrade.examine.edits import parse
from tilegrade.model.source import Source
from tilegrade.repair.proposals.code import Code, Proposal, Types, first_bindings
from tilegrade.repair.proposals.expressions import expression_edits
from tilegrade.repair.proposals.names import name_edits
from tilegrade.repair.proposals.statements import block_edits, statement_edits

__all__ = ["Code", "Proposal", "Types", "proposals_at", "top_level"]


def top_level(source: Source, types: Types) -> list[Code]:
    """Each top-level statement of each cell and module that is valid Python."""
    trees = parse(source)
    shared = [first_bindings(tree.root.body) for tree in trees]
    of_cells = {
        name: node
        for tree, names in zip(trees, shared, strict=True)
        if not tree.start.file
        for name, node in names.items()
    }
    found = []
    for tree, names in zip(trees, shared, strict=True):
        lines = source.text_at(tree.start).split("\n")
        visible = names if tree.start.file else of_cells
        found += [Code(it, tree.start, lines, visible, types) for it in tree.root.body]
    return found


def proposals_at(code: Code, node: ast.AST) -> Iterator[Proposal]:
    """The edits of one of `code.nodes`. Some do not compile."""
    found: Iterable[Proposal] = ()
    if isinstance(node, ast.stmt):
        found = chain(statement_edits(code, node), block_edits(code, node))
    elif isinstance(node, ast.expr):
        found = expression_edits(code, node)
    return (it for it in chain(found, name_edits(code, node)) if it.edits[0].old != it.edits[0].new)
