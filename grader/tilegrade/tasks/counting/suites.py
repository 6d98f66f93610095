"""Which strips are counted, and where their answers come from."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tilegrade.tasks import Args, Suite

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

MODULUS = 10**9 + 7
LARGEST_SHORT = 14  # Even listing every tiling is quick enough up to here.
LARGEST_EXACT = 3000
LARGEST_MODULAR = 10**18

EXACT, MODULAR = "count_tilings", "count_tilings_mod"


def _count(n: int, modulus: int | None = None) -> str:
    """As text, since JSON readers lose the digits of a long number."""
    from tilegrade.mathematics.counting import count_tilings  # Not in the student kit.

    return str(count_tilings(n, modulus=modulus))


def _remainder(n: int) -> str:
    return _count(n, MODULUS)


def _each(*sizes: int) -> list[Args]:
    return [(n,) for n in sizes]


def _between(least: int, most: int) -> SearchStrategy[Args]:
    from hypothesis import strategies

    # Unlike `integers`, this draws the same whichever modules are imported.
    return strategies.tuples(strategies.sampled_from(range(least, most + 1)))


_SHORT = _each(*range(1, LARGEST_SHORT + 1))
# On each side of where the count passes the modulus, 2**31, 2**53 and 2**63.
_THRESHOLDS = (27, 28, 29, 30, 47, 48, 56, 57)

SHORT = Suite(name="short", function=EXACT, boundary=_SHORT, answer=_count)
EMPTY = Suite(
    name="empty", function=EXACT, boundary=_each(0), answer=_count, size=1, skips_larger=False
)
LONG = Suite(
    name="long",
    function=EXACT,
    # Short gaps keep a cached recursion shallow, as the cases are tried in ascending order.
    boundary=_each(LARGEST_EXACT, *_THRESHOLDS, 100, *range(200, LARGEST_EXACT, 200)),
    strategy=lambda: _between(LARGEST_SHORT + 1, LARGEST_EXACT),
    drawn=8,
    spares=0,
    answer=_count,
    size=2,
)

# The whole count is stored where it is short enough, as it shows which modulus was used.
MOD_SHORT = Suite(name="mod-short", function=MODULAR, boundary=_SHORT, answer=_count)
MOD_EMPTY = Suite(
    name="mod-empty", function=MODULAR, boundary=_each(0), answer=_count, size=1, skips_larger=False
)
MOD_LONG = Suite(
    name="mod-long",
    function=MODULAR,
    boundary=_each(1000, *_THRESHOLDS, 100, *range(200, 1000, 200)),
    strategy=lambda: _between(LARGEST_SHORT + 1, 1000),
    drawn=6,
    spares=0,
    answer=_count,
    size=2,
)
MOD_HUGE = Suite(
    name="mod-huge",
    function=MODULAR,
    # No loop reaches the least of these in time, so the machine's speed changes no grade.
    boundary=_each(LARGEST_MODULAR, 10**10, 2**53 - 1, 2**59 - 1, 2**59, LARGEST_MODULAR - 1),
    strategy=lambda: _between(10**10, LARGEST_MODULAR),
    drawn=10,
    spares=0,
    answer=_remainder,
    size=3,
)
