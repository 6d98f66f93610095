"""Draws a picture as SVG, which works both inside a page and as a file of its own."""

from collections.abc import Iterator
from html import escape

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

_NOT_IN_XML = {0xFFFE: r"\ufffe", 0xFFFF: r"\uffff"}


def picture_svg(picture: Picture) -> str:
    layout = measure(picture)
    return "".join(
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{layout.width}" '
            f'height="{layout.height}" viewBox="0 0 {layout.width} {layout.height}" '
            'text-anchor="middle" '
            'font-family="system-ui,Helvetica,Arial,Liberation Sans,sans-serif">'
            f"<title>{escape(description(picture))}</title>"
            f'<g transform="translate({layout.left} {layout.top}) scale({layout.square})" '
            'fill="none">',
            *_board(picture, layout),
            "</g>",
            *_labels(layout),
            *_axes(picture, layout),
            "</svg>",
        )
    ).translate(_NOT_IN_XML)


def _board(picture: Picture, layout: Layout) -> Iterator[str]:
    """In units of one square. A stroke one unit wide is the shortest way to fill a row."""
    rows, columns = layout.rows, layout.columns
    marked, removed = layout.marked, layout.dark
    areas = {**fills(picture), FAULT_FILL: [(*square, 1) for square in marked]}
    areas[INK] = [(*removed, 1)] if removed else []
    yield f'<path fill="{PAPER}" d="M0 0h{columns}v{rows}H0z"/><g shape-rendering="crispEdges">'
    for colour, runs in areas.items():
        if runs:
            path = "".join(f"M{start} {row}.5h{length}" for row, start, length in runs)
            yield f'<path stroke="{colour}" d="{path}"/>'
    yield "</g>"

    width = layout.stroke / layout.square
    if layout.square >= 16:
        grid = "".join(f"M0 {row}h{columns}" for row in range(1, rows))
        grid += "".join(f"M{column} 0v{rows}" for column in range(1, columns))
        yield f'<path stroke="{INK}" opacity=".14" stroke-width="{width / 2:.3f}" d="{grid}"/>'
    across, down = walls(picture)
    path = f"M0 0h{columns}v{rows}H0z"
    path += "".join(f"M{start} {line}h{length}" for line, start, length in across)
    path += "".join(f"M{line} {start}v{length}" for line, start, length in down)
    yield f'<path stroke="{INK}" stroke-width="{width:.3f}" stroke-linecap="square" d="{path}"/>'

    if picture.dividers:
        path = "".join("M{1:g} {0:g}L{3:g} {2:g}".format(*dash) for dash in dashes(picture))
        yield f'<path stroke="{DIVIDER}" stroke-width="{2.5 * width:.3f}" d="{path}"/>'

    if marked:
        shape = (
            "M{1}.1 {0}.1h.8v.8h-.8z" if layout.labels else "M{1}.27 {0}.27l.46 .46m0-.46l-.46 .46"
        )
        path = "".join(shape.format(*square) for square in marked)
        yield f'<path stroke="{FAULT}" stroke-width=".08" stroke-linejoin="round" d="{path}"/>'


def _labels(layout: Layout) -> Iterator[str]:
    x = layout.left + layout.square // 2
    y = layout.top + layout.square // 2 + round(layout.font * 0.36)
    for row, labels in enumerate(layout.labels):
        yield f'<g font-size="{layout.font}" fill="{INK}" transform="translate({x} {y})">'
        for column, label in enumerate(labels):
            ink = f' fill="{PAPER}"' if (row, column) == layout.dark else ""
            yield f'<text x="{column * layout.square}"{ink}>{escape(label)}</text>'
        yield "</g>"
        y += layout.square


def _axes(picture: Picture, layout: Layout) -> Iterator[str]:
    middle = layout.square // 2
    yield '<g font-size="12" fill="currentColor" opacity=".75">'
    for column in layout.column_ticks:
        x = layout.left + column * layout.square + middle
        yield f'<text x="{x}" y="{layout.top - 8}">{picture.left + column}</text>'
    yield '<g text-anchor="end">'
    for row in layout.row_ticks:
        y = layout.top + row * layout.square + middle + 4
        yield f'<text x="{layout.left - 8}" y="{y}">{picture.top + row}</text>'
    yield "</g></g>"
