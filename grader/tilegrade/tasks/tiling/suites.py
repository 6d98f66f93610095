"""Which boards are tried.

Real mistakes hide off the corners, off the diagonal, or beyond some size, and random draws miss
a single square. So every square is tried up to n = 4, and the corners, the centre and the
quadrants' borders after that. n = 9 is the first size with coordinates that `is` tells apart,
and with more IDs than 16 bits hold.
"""

from __future__ import annotations

from functools import partial
from itertools import product
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tilegrade.tasks import Args, Suite

from .boards import study

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


def _every_square(n: int) -> list[Args]:
    return [(n, row, column) for row, column in product(range(2**n), repeat=2)]


def _borders(n: int) -> list[Args]:
    """The corners, then the centre, then where quadrants meet the edges and are themselves cut."""
    last, half, quarter = 2**n - 1, 2 ** (n - 1), 2 ** (n - 2)
    squares = [
        *product((0, last), repeat=2),
        *((half - 1, half), (half, half - 1), (half, half), (half - 1, half - 1)),
        *product((0, last), (half - 1, half)),
        *product((half - 1, half), (0, last)),
        *((quarter - 1, last - quarter), (quarter, quarter - 1)),
        *((last - quarter, quarter), (last - quarter + 1, last - quarter)),
    ]
    return [(n, row, column) for row, column in squares]


def _any_square(n: int) -> SearchStrategy[Args]:
    from hypothesis import strategies

    # Not `integers`, which favours constants from whichever modules happen to be imported.
    coordinate = strategies.sampled_from(range(2**n))
    return strategies.tuples(strategies.just(n), coordinate, coordinate)


def _suite(name: str, size: int, boundary: list[Args], drawn: int = 0) -> Suite:
    return Suite(
        name=name,
        function="triominoes",
        boundary=boundary,
        strategy=partial(_any_square, size),
        drawn=drawn,
        spares=0,  # Every small board is tried anyway.
        size=size,
        large=size >= 7,
        as_grid=True,
        study=study,
    )


N1, N2, N3 = (_suite(f"n{n}", n, _every_square(n)) for n in (1, 2, 3))
N4 = _suite("n4", 4, list(dict.fromkeys(_borders(4) + _every_square(4))))
N5 = _suite("n5", 5, _borders(5), drawn=12)
N6 = _suite("n6", 6, _borders(6), drawn=4)
N7 = _suite("n7", 7, _borders(7)[:8], drawn=2)
N8 = _suite("n8", 8, _borders(8)[:5], drawn=1)
N9 = _suite("n9", 9, _borders(9)[:5], drawn=1)
BY_SIZE = (N1, N2, N3, N4, N5, N6, N7, N8, N9)
# A hang here says nothing of calls that give every argument.
DEFAULTS = replace(_suite("defaults", 2, [(1,), (1, 1), (2,), (2, 3)]), skips_larger=False)
# Calls made before, and a small board after a larger one.
AGAIN = _suite("again", 2, [(1, 0, 0), (1, 1, 1), (2, 1, 1), (2, 3, 3)])
