"""The handout as a notebook, which a student can fill in and hand in."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby
from typing import Any

import nbformat

from tilegrade.model.picture import Picture
from tilegrade.publishing.document import MARKDOWN, Block, Code, Prose, caption_markdown
from tilegrade.publishing.formulas import CODE_SPAN, FORMULA
from tilegrade.publishing.images import data_url
from tilegrade.reports.images import picture_png
from tilegrade.reports.picture_layout import Layout, description

_SCALE = 0.8  # Three boards then fit across a cell.
_DOLLARS = re.compile(
    rf"\\[\\`]|\]\([^\s)]*\)|{CODE_SPAN}|{FORMULA.pattern}|(?P<sign>\\?\$)", re.DOTALL
)
_METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}


def handout_notebook(blocks: Sequence[Block]) -> str:
    v4: Any = nbformat.v4
    cells = [cell for block in blocks for cell in _cells(block)]
    notebook = v4.new_notebook(
        metadata=_METADATA,
        cells=[
            (v4.new_code_cell if is_code else v4.new_markdown_cell)(source, id=f"cell-{number}")
            for number, (is_code, source) in enumerate(cells, start=1)
        ],
    )
    return f"{v4.writes(notebook)}\n"


def _cells(block: Block) -> Iterator[tuple[bool, str]]:
    if isinstance(block, Code):
        yield True, block.source
    elif isinstance(block, Prose):
        for section in _sections(block.markdown):
            yield False, _protect_dollars(section)
    else:
        panels = "\n".join(map(_panel, block.pictures))
        caption = _protect_dollars(caption_markdown(block.caption))
        yield False, f"<table><tr>\n{panels}\n</tr></table>\n\n<em>{caption}</em>"


def _protect_dollars(markdown: str) -> str:
    """Jupyter reads any two dollar signs outside code as a formula, even after a backslash."""
    listed = {
        line
        for token in MARKDOWN.parse(markdown)
        if token.type in ("fence", "code_block") and token.map
        for line in range(*token.map)
    }
    pieces = []
    for is_code, lines in groupby(enumerate(markdown.split("\n")), lambda line: line[0] in listed):
        text = "\n".join(line for _, line in lines)
        pieces.append(text if is_code else _DOLLARS.sub(_protect, text))
    return "\n".join(pieces)


def _protect(match: re.Match[str]) -> str:
    return "<span>&#36;</span>" if match["sign"] else match[0]


def _sections(markdown: str) -> list[str]:
    """One cell for each heading."""
    lines = markdown.split("\n")
    tokens = MARKDOWN.parse(markdown)
    headings = {t.map[0] for t in tokens if t.type == "heading_open" and t.map and not t.level}
    starts = sorted(headings | {0})
    ends = [*starts[1:], len(lines)]
    return ["\n".join(lines[a:b]).strip("\n") for a, b in zip(starts, ends, strict=True)]


def _panel(picture: Picture) -> str:
    # An inline image, since Colab does not show a cell's attachments.
    width = round(_SCALE * Layout(picture).width)
    url = data_url(picture_png(picture))
    image = f'<img alt="{escape(description(picture))}" width="{width}" src="{url}">'
    return f'<td style="text-align: center">{image}<br>{escape(picture.caption)}</td>'
