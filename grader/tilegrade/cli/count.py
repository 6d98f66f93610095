"""`tilegrade count`: counts a rectangle's tilings, and can show the working or draw them."""

import re
import sys
from collections.abc import Iterator
from itertools import islice

import click

from tilegrade.mathematics import counting
from tilegrade.mathematics.polyominoes import Shape, mirrored
from tilegrade.mathematics.shape_names import find_pieces
from tilegrade.mathematics.transfer import Transfer
from tilegrade.model.picture import Square
from tilegrade.model.text import brief

MAX_DRAWINGS = 120
_SHORT_BITS = 2000  # Python itself writes out numbers this long quickly, whatever its settings.
_NUMBER = r"(-?\d{1,101})(?:(e|\^|\*\*)(\d{1,3}))?([+-]\d{1,101})?"

MAX_STEPS_SHOWN = 100
MAX_PROFILES_SHOWN = 9
MAX_PROFILES_SOLVED = 250
MAX_ORDER_SHOWN = 16


def _whole_number(value: object) -> int:
    """Digits, perhaps grouped, or a power such as 10^9+7, 10**18 or 1e6."""
    text = re.sub(r"[,_](?=\d{3}(?!\d))|(?<!\d) | (?!\d)", "", str(value).lower())
    match = re.fullmatch(_NUMBER, text)
    if not match or text.startswith("-"):
        problem = "is not a whole number from 0 to 10^100. Write one such as 12 or 10^9+7."
        raise click.BadParameter(f"{brief(value, 40)} {problem}")
    base, power = int(match[1]), int(match[3] or 1)
    number: int = base * 10**power if match[2] == "e" else base**power
    return number + int(match[4] or 0)


# Unknown options are let through so that a negative N is refused as a number.
@click.command("count", context_settings={"ignore_unknown_options": True})
@click.argument("columns", metavar="N", type=_whole_number)
@click.option("--rows", type=_whole_number, default=2, metavar="R", show_default=True)
@click.option(
    "--pieces",
    default="domino,L",
    metavar="LIST",
    show_default=True,
    help="Names such as domino, L and I, or pointer notation. Pieces may be turned.",
)
@click.option("--mirrors", is_flag=True, help="Let pieces be flipped over too.")
@click.option("--modulus", type=_whole_number, metavar="M", help="Print only the remainder.")
@click.option(
    "--remove",
    "removed",
    type=(int, int),
    multiple=True,
    metavar="ROW COLUMN",
    help="Leave this square out, counting from 0. May be repeated.",
)
@click.option("--trace", is_flag=True, help="Show the table step by step, and the recurrence.")
@click.option("--draw", is_flag=True, help=f"Draw the tilings, up to {MAX_DRAWINGS} of them.")
def command(
    columns: int,
    rows: int,
    pieces: str,
    mirrors: bool,
    modulus: int | None,
    removed: tuple[Square, ...],
    trace: bool,
    draw: bool,
) -> None:
    """Count the tilings of a board with R rows and N columns."""
    shapes = find_pieces(pieces)
    if mirrors:
        shapes += [mirrored(shape) for shape in shapes]
    total = counting.count_tilings(
        columns, rows=rows, pieces=shapes, modulus=modulus, removed=removed
    )
    lines: list[str] = []
    if trace:
        lines += _trace_lines(
            counting.strip_transfer(columns, rows, shapes, removed), columns, modulus
        )
    if draw:
        lines += _drawings(columns, rows, shapes, removed)
    click.echo("\n".join([*lines, _digits(total)]))


def _drawings(
    columns: int, rows: int, shapes: list[Shape], removed: tuple[Square, ...]
) -> Iterator[str]:
    from tilegrade.reports.terminal_support import Terminal, gallery_lines
    from tilegrade.reports.text_picture import picture_text

    pictures = counting.tiling_pictures(columns, rows=rows, pieces=shapes, removed=removed)
    terminal = Terminal.of(sys.stdout, colour=False)
    texts = (picture_text(picture, terminal) for picture in islice(pictures, MAX_DRAWINGS))
    yield from gallery_lines([line for line in text.split("\n") if line] for text in texts)
    if next(pictures, None):
        yield f"Only the first {MAX_DRAWINGS} are drawn."


def _digits(number: int) -> str:
    if number.bit_length() <= _SHORT_BITS:
        return str(number)
    from gmpy2 import mpz

    return str(mpz(number))


def _trace_lines(transfer: Transfer, columns: int, modulus: int | None) -> Iterator[str]:
    """The table of counts, column by column, and then the recurrence that it follows."""
    shown = min(columns, MAX_STEPS_SHOWN)
    profiles, _ = transfer.measure(shown)
    is_readable = len(profiles) <= MAX_PROFILES_SHOWN
    yield "f(n) counts the tilings of the first n columns."
    if is_readable:
        names = {profile: _profile_name(transfer, profile) for profile in profiles}
        yield "Each other heading counts the ways to cover them so that its # squares jut out"
        yield "beyond column n. Its rows are written from the top, with / between them."
    else:
        names = {0: "f(n)"}
        yield f"The table also counts {len(profiles) - 1:,} ways to jut out, too many to show."
    if modulus:
        yield f"Every entry is modulo {modulus}."
    table = [["n", *names.values()]]
    for n, column in enumerate(transfer.sweep(shown, modulus)):
        ways = dict(zip(column.profiles, column.ways, strict=True))
        table.append([str(n), *(brief(ways.get(profile, 0), 400) for profile in names)])
    widths = [max(map(len, entries)) for entries in zip(*table, strict=True)]
    yield ""
    yield from ("  ".join(map(str.rjust, row, widths)) for row in table)
    if shown < columns:
        yield f"... and so on, to n = {columns}."
    yield ""
    if not transfer.removed:
        yield from _recurrence_lines(transfer)
        yield ""


def _profile_name(transfer: Transfer, profile: int) -> str:
    squares = transfer.squares(profile)
    if not squares:
        return "f(n)"
    reach = range(squares[-1][1] + 1)
    return "/".join(
        "".join("#" if (row, column) in squares else "." for column in reach)
        for row in range(transfer.rows)
    )


def _recurrence_lines(transfer: Transfer) -> Iterator[str]:
    if len(transfer.measure(MAX_PROFILES_SOLVED)[0]) > MAX_PROFILES_SOLVED:
        yield "The table is too wide to look for a recurrence short enough to read."
        return
    recurrence = counting.strip_recurrence(transfer)
    order = len(recurrence.start)
    if order > MAX_ORDER_SHOWN:
        yield f"The shortest recurrence looks back {order} columns, which is too long to show."
        return
    yield f"From n = {order} on, {recurrence}"
    yield "starting with " + ", ".join(f"f({n}) = {f}" for n, f in enumerate(recurrence.start))
