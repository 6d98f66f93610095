"""Draws a picture as PNG."""

import io

from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from tilegrade.model.picture import Picture
from tilegrade.reports.picture_layout import (
    DIVIDER,
    FAULT,
    FAULT_FILL,
    INK,
    PAPER,
    Layout,
    dashes,
    description,
    fills,
    measure,
    walls,
)

SCALE = 2  # Sharp on a dense screen and on paper.
MARGIN = 4


class _Canvas:
    """Draws in units of one square."""

    def __init__(self, layout: Layout) -> None:
        size = ((layout.width + 2 * MARGIN) * SCALE, (layout.height + 2 * MARGIN) * SCALE)
        self.image = Image.new("RGB", size, PAPER)
        self._draw = ImageDraw.Draw(self.image)
        self._x, self._y = ((length + MARGIN) * SCALE for length in (layout.left, layout.top))
        self._unit = layout.square * SCALE

    def _point(self, row: float, column: float) -> tuple[float, float]:
        return self._x + column * self._unit, self._y + row * self._unit

    def box(
        self, row: int, column: int, height: int, width: int, colour: str, grow: int = 0
    ) -> None:
        left, top = self._point(row, column)
        right, bottom = self._point(row + height, column + width)
        self._draw.rectangle(
            (left - grow, top - grow, right + grow // 2, bottom + grow // 2), colour
        )

    def dash(self, ends: tuple[float, float, float, float], width: int) -> None:
        self._draw.line((self._point(*ends[:2]), self._point(*ends[2:])), DIVIDER, width)

    def mark(self, row: int, column: int, *, as_frame: bool) -> None:
        width = max(1, round(self._unit * 0.08))
        if as_frame:
            box = (self._point(row + 0.07, column + 0.07), self._point(row + 0.93, column + 0.93))
            self._draw.rectangle(box, outline=FAULT, width=width)
            return
        for start, end in ((0.27, 0.73), (0.73, 0.27)):
            ends = (self._point(row + 0.27, column + start), self._point(row + 0.73, column + end))
            self._draw.line(ends, FAULT, width)

    def write(self, texts: list[tuple[float, float, str, str]], size: int, anchor: str) -> None:
        font = ImageFont.load_default(size * SCALE)
        for row, column, text, colour in texts:
            self._draw.text(self._point(row, column), text, colour, font, anchor)


def picture_png(picture: Picture) -> bytes:
    layout = measure(picture)
    canvas = _Canvas(layout)
    _draw_board(canvas, picture, layout)
    _write_numbers(canvas, picture, layout)
    info = PngInfo()
    info.add_text("Description", description(picture))
    data = io.BytesIO()
    canvas.image.save(data, "PNG", pnginfo=info)
    return data.getvalue()


def _draw_board(canvas: _Canvas, picture: Picture, layout: Layout) -> None:
    rows, columns = layout.rows, layout.columns
    for colour, runs in fills(picture).items():
        for row, start, length in runs:
            canvas.box(row, start, 1, length, colour)
    for square in layout.marked:
        canvas.box(*square, 1, 1, FAULT_FILL)
    if layout.dark:
        canvas.box(*layout.dark, 1, 1, INK)
    grow = int(layout.stroke)
    across, down = walls(picture)
    for line, start, length in (*across, (0, 0, columns), (rows, 0, columns)):
        canvas.box(line, start, 0, length, INK, grow)
    for line, start, length in (*down, (0, 0, rows), (columns, 0, rows)):
        canvas.box(start, line, length, 0, INK, grow)
    for dash in dashes(picture):
        canvas.dash(dash, round(2.5 * SCALE * layout.stroke))
    for square in layout.marked:
        canvas.mark(*square, as_frame=bool(layout.labels))


def _write_numbers(canvas: _Canvas, picture: Picture, layout: Layout) -> None:
    labels = [
        (row + 0.5, column + 0.5, label, PAPER if (row, column) == layout.dark else INK)
        for row, texts in enumerate(layout.labels)
        for column, label in enumerate(texts)
    ]
    canvas.write(labels, max(layout.font, 1), "mm")
    gap = -8 / layout.square
    across = [(gap, tick + 0.5, str(picture.left + tick), INK) for tick in layout.column_ticks]
    canvas.write(across, 12, "ms")
    canvas.write(
        [(tick + 0.5, gap, str(picture.top + tick), INK) for tick in layout.row_ticks], 12, "rm"
    )
