"""Makes an edited copy of a submission.

To ask "would it pass if...?", give the edits to `Loader.edited`, and the result to `try_copy`.
"""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from warnings import catch_warnings, simplefilter

from msgspec import Struct
from msgspec.structs import replace

from tilegrade.model.source import Place, Source, Span
from tilegrade.sandbox.child.magics import parse_cell

MAX_PARSED_CHARACTERS = 100_000  # This parsing is outside the sandbox, and has no time limit.


class Edit(Struct, frozen=True):
    span: Span
    text: str  # To keep the later lines' numbers, it must have as many lines as the span.


class Tree(Struct, frozen=True):
    """The syntax of one cell or module, without its magics."""

    root: ast.Module
    start: Place

    def span(self, node: ast.stmt | ast.expr) -> Span:
        place = replace(self.start, line=node.lineno)
        return Span(place, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0)


def parse(source: Source) -> list[Tree]:
    """Each cell and module that is valid Python. None at all, if the source is very long."""
    return list(_trees(source)) if len(source.text) <= MAX_PARSED_CHARACTERS else []


def _trees(source: Source) -> Iterator[Tree]:
    for start, text in source.texts():
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError), catch_warnings():
            simplefilter("ignore")
            yield Tree(parse_cell(text, "<student>", start.cell is not None)[0], start)


def bracketed(span: Span, expression: str) -> str:
    """An expression that takes up as many lines as the span did."""
    return f"({expression}" + "\n" * min(span.end_line - span.place.line, 1_000_000) + ")"


def dropping(span: Span) -> Edit:
    """Replaces a statement with one that does nothing."""
    return Edit(span, bracketed(span, ""))


def apply_edits(source: Source, edits: Iterable[Edit]) -> Source:
    """Of edits that overlap, the one that starts first is made."""
    by_part: dict[Place, list[Edit]] = {}
    for edit in edits:
        by_part.setdefault(replace(edit.span.place, line=1), []).append(edit)
    return source.rewritten(
        lambda start, text: _spliced(text, by_part[start]) if start in by_part else text
    )


def _spliced(text: str, edits: list[Edit]) -> str:
    data = text.encode(errors="surrogatepass")
    starts = [0]
    for line in data.split(b"\n"):
        starts.append(starts[-1] + len(line) + 1)

    def offset(line: int, column: int) -> int:
        return starts[min(max(line, 1), len(starts)) - 1] + column

    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.span.place.line, edit.span.column)):
        start = offset(edit.span.place.line, edit.span.column)
        end = offset(edit.span.end_line, edit.span.end_column)
        if done <= start <= end <= len(data):
            pieces += [data[done:start], edit.text.encode(errors="surrogatepass")]
            done = end
    return b"".join([*pieces, data[done:]]).decode(errors="replace")
