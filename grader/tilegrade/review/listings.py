"""A student's code for the marking page: coloured, with suspect lines and comments in place."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache

from markupsafe import Markup, escape
from msgspec import Struct
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Operator, String, Text

from tilegrade.model.result import Remark, Result
from tilegrade.model.source import Place, Source
from tilegrade.model.text import printable, shorten
from tilegrade.reports.class_page import first_failures

MAX_LINES = 3_000  # Of one file or cell.
MAX_COLUMNS = 500
MAX_COLOURED_CHARACTERS = 30_000  # Colouring more would slow the page.
_TAGS = {Comment: "i", String.Doc: "i", String: "q", Keyword: "b", Operator.Word: "b"}


class Line(Struct, frozen=True):
    html: Markup
    indent: int
    rank: int | None  # Among the suspect lines, from 0 for the likeliest.
    remarks: list[tuple[str, Remark]]  # Each with its field.


class Listing(Struct, frozen=True):
    title: str
    cell: int | None
    file: str | None  # As in a place.
    lines: list[Line]
    is_graded: bool  # Only graded lines take comments.
    left_out: int


def listings(
    sources: Iterable[Source],
    result: Result,
    remarks: Mapping[str, Remark],
    mask: Callable[[str], str],
) -> Iterator[Listing]:
    suspects = [line.place for check in first_failures(result) for line in check.lines]
    for source in sources:
        is_graded = source is result.source
        cells = [(source.name, it.text, it.number, None) for it in source.cells if it.text.strip()]
        modules = [(it.path, it.text, None, it.path) for it in source.modules]
        for title, text, cell, file in (*cells, *modules):
            texts = printable(mask(text)).rstrip().split("\n")
            shown = "\n".join(shorten(it, MAX_COLUMNS) for it in texts[:MAX_LINES])
            lines = []
            for number, html in enumerate(_coloured(shown), 1):
                place = Place(number, cell, file)
                own = [it for it in remarks.items() if is_graded and it[1].place == place]
                indent = len(texts[number - 1]) - len(texts[number - 1].lstrip(" "))
                rank = suspects.index(place) if place in suspects else None
                lines.append(Line(html, min(indent, 24), rank, own))
            yield Listing(mask(title), cell, file, lines, is_graded, len(texts) - len(lines))


@lru_cache(maxsize=200)
def _coloured(code: str) -> list[Markup]:
    is_short = len(code) <= MAX_COLOURED_CHARACTERS
    tokens = PythonLexer(stripnl=False, ensurenl=False).get_tokens(code) if is_short else None
    html = []
    for kind, text in tokens or [(Text, code)]:
        tag = next((tag for family, tag in _TAGS.items() if family in kind.split()), None)
        escaped = str(escape(text))
        # No tag may reach across a line's end.
        pieces = (f"<{tag}>{it}</{tag}>" if tag and it else it for it in escaped.split("\n"))
        html.append("\n".join(pieces))
    return [Markup(line) for line in "".join(html).split("\n")]
