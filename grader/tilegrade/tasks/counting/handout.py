"""The counting section's numbers and tilings, from the counter that gives the grader's answers."""

from typing import Any

from tilegrade.mathematics.counting import count_tilings, tiling_pictures
from tilegrade.tasks import Suite

from .suites import LARGEST_EXACT, MODULUS


def variables(suites: list[Suite]) -> dict[str, Any]:
    return {
        "count": count_tilings,
        "count_mod": lambda n: count_tilings(n, modulus=MODULUS),
        "tilings": lambda n: list(tiling_pictures(n)),
        "largest_n": f"{LARGEST_EXACT:,}",
    }
