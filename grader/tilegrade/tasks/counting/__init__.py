"""Part 2: counting the tilings of a 2×n strip by dominoes and L-trominoes."""

from tilegrade.tasks import Check, Task

from . import suites
from .judges import explain, judge_exact, judge_remainder, ran_out_of_stack_early
from .suites import LARGEST_EXACT


def count_tilings(n: int) -> int:
    """Return the exact number of ways to tile a 2 x n board with dominoes and L-trominoes.

    Pieces may be turned. The empty board, n = 0, has one tiling. Use dynamic
    programming: n goes up to 3000.

    >>> count_tilings(3)
    5
    """
    raise NotImplementedError


def count_tilings_mod(n: int) -> int:
    """Return the number of those tilings, modulo 10**9 + 7.

    Use matrix exponentiation: n goes up to 10**18.

    >>> count_tilings_mod(3)
    5
    """
    raise NotImplementedError


TASK = Task(
    title="Counting",
    functions=(count_tilings, count_tilings_mod),
    checks=(
        Check(
            id="short-strips",
            title=f"count_tilings is right for n = 1 to {suites.LARGEST_SHORT}",
            suites=(suites.SHORT,),
            judge=judge_exact,
        ),
        Check(
            id="empty-strip",
            title="count_tilings gives the empty board one tiling",
            suites=(suites.EMPTY,),
            judge=judge_exact,
            requires=("short-strips",),
        ),
        Check(
            id="long-strips",
            title=f"count_tilings is exact up to n = {LARGEST_EXACT}",
            suites=(suites.LONG,),
            judge=judge_exact,
            excuses=ran_out_of_stack_early,
        ),
        Check(
            id="mod-short-strips",
            title=f"count_tilings_mod is right for n = 1 to {suites.LARGEST_SHORT}",
            suites=(suites.MOD_SHORT,),
            judge=judge_remainder,
        ),
        Check(
            id="mod-empty-strip",
            title="count_tilings_mod gives the empty board one tiling",
            suites=(suites.MOD_EMPTY,),
            judge=judge_remainder,
            requires=("mod-short-strips",),
        ),
        Check(
            id="mod-long-strips",
            title="count_tilings_mod gives the remainder of a large count",
            suites=(suites.MOD_LONG,),
            judge=judge_remainder,
            excuses=ran_out_of_stack_early,
        ),
        Check(
            id="mod-huge-strips",
            title="count_tilings_mod is right and quick up to n = 10**18",
            suites=(suites.MOD_HUGE,),
            judge=judge_remainder,
            requires=("mod-long-strips",),
        ),
    ),
    explain=explain,
)
