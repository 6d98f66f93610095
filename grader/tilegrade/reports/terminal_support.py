"""Adapts text to a terminal: its colour, its characters and its width."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

import click
from msgspec import Struct

COLUMNS = 79  # A Windows console moves to the next line after a full 80.
BOX_CHARACTERS = "─│┌┐└┘├┤┬┴┼·"  # All are in code page 437 too.
_AS_ASCII = str.maketrans(BOX_CHARACTERS + "×−–’", "-|+++++++++.x--'")

_GAP = "  "


class Terminal(Struct, frozen=True):
    """What an output stream can show. The default suits a file or a notebook."""

    colour: bool = False
    ascii_only: bool = False

    @classmethod
    def of(cls, stream: TextIO, *, colour: bool = True) -> "Terminal":
        unwanted = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        lacks_boxes = b"?" in BOX_CHARACTERS.encode(stream.encoding or "ascii", "replace")
        return cls(colour=colour and stream.isatty() and not unwanted, ascii_only=lacks_boxes)

    def style(self, text: str, **styles: Any) -> str:
        return click.style(text, **styles) if self.colour else text

    def encodable(self, text: str) -> str:
        """The text, with ASCII in place of any box characters that the stream lacks."""
        return text.translate(_AS_ASCII) if self.ascii_only else text


PLAIN = Terminal()


def gallery_lines(drawings: Iterable[list[str]]) -> Iterator[str]:
    """Sets drawings side by side, aligned at the bottom. Each one's first line is its caption."""
    row: list[list[str]] = []
    for lines in drawings:
        width = max(map(len, lines))
        if row and sum(len(block[0] + _GAP) for block in row) + width > COLUMNS:
            yield from _side_by_side(row)
            row = []
        row.append([line.ljust(width) for line in lines])
    if row:
        yield from _side_by_side(row)


def _side_by_side(row: list[list[str]]) -> Iterator[str]:
    height = max(map(len, row))
    blocks = [[top, *[" " * len(top)] * (height - 1 - len(rest)), *rest] for top, *rest in row]
    for lines in zip(*blocks, strict=True):
        yield _GAP.join(lines).rstrip()
    yield ""
