"""The transfer matrix of a strip, worked out from the shapes of its pieces.

Squares are covered in order, down each column and then on to the next. A *profile* says which
squares ahead are covered already: bit k stands for the square k places on. The matrix counts the
ways from each profile to each other across one column. It is dense, so it is kept as a product of
sparse factors, one for each square of the column.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from tilegrade.mathematics.polyominoes import Shape
from tilegrade.model.errors import InputError
from tilegrade.model.picture import Square

MAX_PROFILES = 100_000  # At any one square.
MAX_ENTRIES = 1_500_000  # In all the factors together.

Profiles = tuple[int, ...]  # Ascending.
FLAT: Profiles = (0,)


class Factor(NamedTuple):
    """The step across one square. Its entries are 0 or 1, and are listed by index."""

    before: Profiles
    after: Profiles
    firsts: list[int]  # For each profile after, one profile before that leads to it.
    others: list[tuple[int, int]]  # The remaining entries, as (after, before).


class Column(NamedTuple):
    """The ways to cover everything left of a line between columns, for each profile there."""

    profiles: Profiles
    ways: list[int]

    @property
    def tilings(self) -> int:
        """The ways in which nothing juts over the line."""
        return self.ways[0] if self.profiles[:1] == FLAT else 0


class Transfer:
    """The transfer matrix of a strip. `shapes` lists each orientation that may be used."""

    def __init__(self, rows: int, shapes: Iterable[Shape], removed: Collection[Square] = ()):
        self.rows = rows
        self.removed = removed
        self._placements: list[list[int]] = [[] for _ in range(rows)]
        self._factors: dict[tuple[Profiles, int, bool], Factor] = {}
        self._entries = 0
        for shape in sorted(shapes):
            lead = min(row for row, column in shape if column == 0)
            for top in range(rows - shape[-1][0]):
                mask = sum(1 << (column * rows + row - lead) for row, column in shape)
                self._placements[top + lead].append(mask)

    def _walk(self, columns: int) -> Iterator[list[Factor]]:
        """The steps down each column. The same ones soon come round again, so they are kept."""
        profiles = FLAT
        for column in range(columns):
            factors = []
            for row in range(self.rows):
                key = profiles, row, (row, column) in self.removed
                factor = self._factors.get(key) or self._factors.setdefault(key, self._factor(*key))
                factors.append(factor)
                profiles = factor.after
            yield factors

    def _factor(self, before: Profiles, row: int, is_removed: bool) -> Factor:
        placements = [1] if is_removed else self._placements[row]
        sources = defaultdict(list)
        for index, profile in enumerate(before):
            if not profile & 1:
                for mask in placements:
                    if not profile & mask:
                        sources[(profile | mask) >> 1].append(index)
                        self._entries += 1
            elif not is_removed:
                sources[profile >> 1].append(index)
                self._entries += 1
            if self._entries > MAX_ENTRIES or len(sources) > MAX_PROFILES:
                raise InputError(
                    f"That is too large to finish: the transfer matrix has over {MAX_PROFILES:,} "
                    f"profiles or {MAX_ENTRIES:,} entries. Use fewer rows, or smaller pieces."
                )
        after = tuple(sorted(sources))
        lists = [sources[profile] for profile in after]
        others = [(target, source) for target, found in enumerate(lists) for source in found[1:]]
        return Factor(before, after, [found[0] for found in lists], others)

    def sweep(self, columns: int, modulus: int | None = None) -> Iterator[Column]:
        """The table of the dynamic programme, after 0, 1, ... `columns` columns."""
        ways = [1 % modulus if modulus else 1]
        yield Column(FLAT, ways)
        for factors in self._walk(columns):
            for factor in factors:
                earlier = ways
                ways = [earlier[source] for source in factor.firsts]
                for target, source in factor.others:
                    ways[target] += earlier[source]
            if modulus:
                ways = [count % modulus for count in ways]
            yield Column(factors[-1].after, ways)

    def measure(self, columns: int) -> tuple[list[int], int]:
        """The profiles between columns, and the most entries in any one column's factors.

        It looks no further than `columns`, or than where the matrix starts to repeat.
        """
        last_removed = max((column for _, column in self.removed), default=-1)
        met, entries = {FLAT: 0}, 0
        for column, factors in enumerate(self._walk(columns)):
            entries = max(entries, sum(len(step.after) + len(step.others) for step in factors))
            profiles = factors[-1].after
            if met.get(profiles, -1) > last_removed:
                break
            met[profiles] = column + 1
        return sorted(set().union(*met)), entries

    def squares(self, mask: int, start: int = 0) -> list[Square]:
        """The squares of a profile or placement whose bit 0 is square number `start`."""
        places = [start + bit for bit in range(mask.bit_length()) if mask >> bit & 1]
        return [(place % self.rows, place // self.rows) for place in places]

    def tilings(self, columns: int) -> Iterator[list[list[Square]]]:
        """Each tiling, as its pieces. Walking back from the end meets no dead ends."""
        steps = [factor for factors in self._walk(columns) for factor in factors]
        pending: list[tuple[int, int, list[list[Square]]]] = []
        if not steps or steps[-1].after[:1] == FLAT:
            pending.append((len(steps), 0, []))
        while pending:
            done, target, pieces = pending.pop()
            if not done:
                yield [piece for piece in pieces if piece and piece[0] not in self.removed]
                continue
            step = steps[done - 1]
            for source in step.firsts[target], *(s for t, s in step.others if t == target):
                placed = (step.after[target] << 1 | 1) ^ step.before[source]
                pending.append((done - 1, source, [self.squares(placed, done - 1), *pieces]))
