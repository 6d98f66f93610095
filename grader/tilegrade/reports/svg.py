"""A picture as SVG, which works both inside a page and as a file of its own."""

from collections.abc import Iterator
from html import escape

from tilegrade.model.picture import Picture
from tilegrade.reports.outlines import (
    DIVIDER,
    FAULT,
    FAULT_FILL,
    INK,
    PAPER,
    Measures,
    corner,
    dashes,
    fills,
    measure,
    walls,
)
from tilegrade.reports.squares import dark_square, description, extent, marked_squares

_NOT_IN_XML = {0xFFFE: r"\ufffe", 0xFFFF: r"\uffff"}


def picture_svg(picture: Picture) -> str:
    at = measure(picture)
    return "".join(
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{at.width}" '
            f'height="{at.height}" viewBox="0 0 {at.width} {at.height}" text-anchor="middle" '
            'font-family="system-ui,Helvetica,Arial,Liberation Sans,sans-serif">'
            f"<title>{escape(description(picture))}</title>"
            f'<g transform="translate({at.left} {at.top}) scale({at.square})" fill="none">',
            *_board(picture, at),
            "</g>",
            *_labels(picture, at),
            *_axes(picture, at),
            "</svg>",
        )
    ).translate(_NOT_IN_XML)


def _board(picture: Picture, at: Measures) -> Iterator[str]:
    """In units of one square. A stroke one unit wide is the shortest way to fill a row."""
    rows, columns = extent(picture)
    marked, removed = marked_squares(picture), dark_square(picture)
    areas = {**fills(picture), FAULT_FILL: [(*square, 1) for square in marked]}
    areas[INK] = [(*removed, 1)] if removed else []
    yield f'<path fill="{PAPER}" d="M0 0h{columns}v{rows}H0z"/><g shape-rendering="crispEdges">'
    for colour, runs in areas.items():
        if runs:
            path = "".join(f"M{start} {row}.5h{length}" for row, start, length in runs)
            yield f'<path stroke="{colour}" d="{path}"/>'
    yield "</g>"

    width = at.stroke / at.square
    if at.square >= 16:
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
        shape = "M{1}.1 {0}.1h.8v.8h-.8z" if at.labels else "M{1}.27 {0}.27l.46 .46m0-.46l-.46 .46"
        path = "".join(shape.format(*square) for square in marked)
        yield f'<path stroke="{FAULT}" stroke-width=".08" stroke-linejoin="round" d="{path}"/>'


def _labels(picture: Picture, at: Measures) -> Iterator[str]:
    removed = dark_square(picture)
    x, y = corner((0, 0), at)
    x, y = x + at.square // 2, y + at.square // 2 + round(at.font * 0.36)
    for row, labels in enumerate(at.labels):
        yield f'<g font-size="{at.font}" fill="{INK}" transform="translate({x} {y})">'
        for column, label in enumerate(labels):
            ink = f' fill="{PAPER}"' if (row, column) == removed else ""
            yield f'<text x="{column * at.square}"{ink}>{escape(label)}</text>'
        yield "</g>"
        y += at.square


def _axes(picture: Picture, at: Measures) -> Iterator[str]:
    middle = at.square // 2
    yield '<g font-size="12" fill="currentColor" opacity=".75">'
    for column in at.column_ticks:
        x, y = corner((0, column), at)
        yield f'<text x="{x + middle}" y="{y - 8}">{picture.left + column}</text>'
    yield '<g text-anchor="end">'
    for row in at.row_ticks:
        x, y = corner((row, 0), at)
        yield f'<text x="{x - 8}" y="{y + middle + 4}">{picture.top + row}</text>'
    yield "</g></g>"
