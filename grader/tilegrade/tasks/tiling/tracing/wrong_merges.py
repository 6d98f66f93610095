"""Checks a solution whose calls each return a board, made by joining four smaller ones.

It finds the deepest call that was asked for something possible and returned a wrong board. Its
own calls returned right ones, so the mistake is in what it asked of them, or how it joined them.
"""

from itertools import combinations

from tilegrade.tasks import Aspect, Invocation, Observation, Rows, Square, counted

from ..regions import QUARTERS, Region, square_text
from .analysis import Analysis, Mistake, listed, misfit_squares
from .parameters import Reading
from .wrong_calls import past_the_base_case


def check_merges(analysis: Analysis, reading: Reading, call: Invocation) -> None:
    region, hole = reading.region(call), reading.missing(call) or (0, 0)
    subcalls, found = list(reading.subcalls(call)), len(analysis.mistakes)
    if region.height < 2:
        if subcalls and analysis.recording.stop:
            analysis.mistakes.append(past_the_base_case(analysis, call, subcalls[0]))
        return
    for subcall in subcalls:
        if mistake := _impossible(analysis, reading, subcall, region):
            analysis.mistakes.append(mistake._replace(within=call))
        else:
            check_merges(analysis, reading, subcall)
    rows = returned_rows(analysis, call)
    if len(analysis.mistakes) > found or not rows:
        return
    join = _Join(analysis, reading, call, rows)
    if not len(rows) == len(rows[0]) == region.height:
        text = (
            f"returns {len(rows)} by {len(rows[0])} squares from {call}, which is for a board of "
            f"{region.height} by {region.height}."
        )
        analysis.mistakes.append(Mistake(call.end, text, [analysis.at(call.end)], within=call))
    elif misfit_squares(rows, hole):
        analysis.mistakes.append(join.mistake()._replace(within=call))
    else:
        analysis.right += [analysis.at(call.end), *map(join.asking, subcalls)]


def returned_rows(analysis: Analysis, call: Invocation) -> Rows | None:
    table = call.returned and call.returned.table
    return analysis.recording.rows(table, call.end) if table else None


def quarters_of(reading: Reading, call: Invocation) -> dict[Invocation, int]:
    """The quarter that each recursive call is for: one that lacks the square which it names."""
    free = dict(enumerate(_own_holes(reading.region(call), reading.missing(call) or (0, 0))))
    subcalls, found = list(reading.subcalls(call))[:4], {}
    in_order = [(subcall, at) for at, subcall in enumerate(subcalls)]
    for subcall, at in (*in_order, *((it, at) for it in subcalls for at in range(4))):
        if subcall not in found and at in free and free[at] == reading.missing(subcall):
            found[subcall] = at
            del free[at]
    return found


def _own_holes(region: Region, hole: Square) -> list[Square]:
    half = region.height // 2
    return [(row % half, column % half) for row, column in region.taken(hole)]


def _impossible(
    analysis: Analysis, reading: Reading, call: Invocation, whole: Region
) -> Mistake | None:
    own, missing, half = reading.region(call), reading.missing(call), whole.height // 2
    if analysis.is_tiled:
        return None
    if own.height != half:
        text = f"calls {call}, but each quarter of its own board is {half} by {half}."
        seen = analysis.passing(call, (name for name, _ in reading.extent.size))
    elif missing and not own.holds(missing):
        text = f"calls {call}, but a board of {half} by {half} has no {square_text(missing)}."
        slots = (slot for slot, at in zip(reading.hole, missing, strict=True) if not 0 <= at < half)
        seen = analysis.passing(call, (name for name, _ in slots))
    else:
        return None
    return Mistake(call.start - 1, text, [seen])


class _Join:
    """One call's board, beside the smaller ones that it was made from."""

    def __init__(self, analysis: Analysis, reading: Reading, call: Invocation, rows: Rows) -> None:
        self.analysis, self.reading, self.call, self.rows = analysis, reading, call, rows
        self.region, self.hole = reading.region(call), reading.missing(call) or (0, 0)
        self.subcalls = list(reading.subcalls(call))
        self.quarters, self.holes = self.region.quarters(), _own_holes(self.region, self.hole)
        self.returning = analysis.at(call.end)

    def asking(self, subcall: Invocation) -> Observation:
        return self.analysis.passing(subcall, (name for name, _ in self.reading.hole))

    def mistake(self) -> Mistake:
        if self.region.height < 4 or len(self.subcalls) != 4 or not self.reading.hole:
            return self._misfit()
        meant = quarters_of(self.reading, self.call)
        if len(meant) < 4:
            return self._wrong_square_asked(meant) or self._misfit()
        self.analysis.right += map(self.asking, self.subcalls)
        return self._shared_id() or self._misplaced(meant) or self._centre() or self._misfit()

    def _fits(self, at: int, hole: Square) -> bool:
        """Whether that quarter of the joined board is tiled, but for this square of it."""
        top, left, side, _ = self.quarters[at]
        return not misfit_squares([row[left:][:side] for row in self.rows[top:][:side]], hole)

    def _wrong_square_asked(self, meant: dict[Invocation, int]) -> Mistake | None:
        for at in sorted({0, 1, 2, 3} - set(meant.values())):
            for subcall in (it for it in self.subcalls if it not in meant):
                missing = self.reading.missing(subcall)
                # Some solutions turn each board. This one lies as it was returned.
                if missing and self._fits(at, missing):
                    text = (
                        f"calls {subcall}, which leaves out its own {square_text(missing)}. That "
                        f"board becomes the {QUARTERS[at]} quarter, where another square is taken."
                    )
                    quarter = self.quarters[at]
                    marked = [(quarter.top + missing[0], quarter.left + missing[1])]
                    return Mistake(self.call.end, text, [self.asking(subcall)], marked, quarter)
        return None

    def _shared_id(self) -> Mistake | None:
        """Two quarters that are each tiled, with one ID on a triomino in both."""
        taken = self.region.taken(self.hole)
        labels = [
            {self.rows[r][c] for r, c in quarter.squares() if (r, c) != taken[at]}
            for at, quarter in enumerate(self.quarters)
        ]
        if not all(self._fits(at, hole) for at, hole in enumerate(self.holes)):
            return None
        for first, second in combinations(range(4), 2):
            if shared := sorted(labels[first] & labels[second]):
                text = (
                    f"calls {self.subcalls[second]}. In the joined board, ID {shared[0]} is on a "
                    f"triomino in the {QUARTERS[first]} quarter and on another in the "
                    f"{QUARTERS[second]}."
                )
                later, earlier = self.subcalls[second], self.subcalls[first]
                seen = [self.analysis.passing(later, self._other_parameters(later))]
                seen += [self.analysis.at(it.end, Aspect.VALUE) for it in (earlier, later)]
                return Mistake(self.call.end, text, seen, self._holding(shared[0]))
        return None

    def _other_parameters(self, call: Invocation) -> list[str]:
        known = {name for name, _ in (*self.reading.hole, *self.reading.extent.size)}
        return [name for name in call.arguments if name not in known] or [""]

    def _misplaced(self, meant: dict[Invocation, int]) -> Mistake | None:
        for at, quarter in enumerate(self.quarters):
            for subcall, own in meant.items():
                if not self._fits(at, self.holes[at]) and self._fits(at, self.holes[own]):
                    text = (
                        f"returns the joined board. Its {QUARTERS[at]} quarter is tiled like the "
                        f"board from {subcall}, which only fits in the {QUARTERS[own]} quarter."
                    )
                    # Asked for in reading order, they can only have been mixed up afterwards.
                    seen = [self.returning]
                    if list(meant.values()) != [0, 1, 2, 3] or list(meant) != self.subcalls:
                        del self.analysis.right[-4:]
                        seen.append(self.asking(subcall))
                    return Mistake(self.call.end, text, seen, quarter.squares(), quarter)
        return None

    def _centre(self) -> Mistake | None:
        centre = sorted(set(self.region.taken(self.hole)) - {self.hole})
        labels = {self.rows[row][column] for row, column in centre}
        if len(labels) == 1 or not all(self._fits(at, it) for at, it in enumerate(self.holes)):
            return None
        text = (
            "returns the joined board. Its four quarters are tiled, but the central triomino, at "
            f"{listed(centre)}, does not have one ID."
        )
        return Mistake(self.call.end, text, [self.returning, *self._writes(centre)], centre)

    def _misfit(self) -> Mistake:
        wrong = misfit_squares(self.rows, self.hole)
        row, column = min(wrong)
        marked = self._holding(self.rows[row][column])
        count = counted(len(marked), "square")
        why = "They do not make an L." if len(marked) == 3 else "A triomino covers three."
        text = f"returns a board in which ID {self.rows[row][column]} is on {count}. {why}"
        if self.subcalls and self.region.height > 2:
            text += " Each smaller board that it was made from is right."
        return Mistake(self.call.end, text, [self.returning, *self._writes([*wrong])], marked)

    def _holding(self, label: str) -> list[Square]:
        return [(r, c) for r, c in self.region.squares() if self.rows[r][c] == label]

    def _writes(self, squares: list[Square]) -> list[Observation]:
        """This call's own writes to those squares of its board, or else to any board."""
        recording = self.analysis.recording
        table = self.call.returned and self.call.returned.table
        own = [it for it in recording.writes if recording.steps[it.step].invocation is self.call]
        there = [it for it in own if table and it.table == table.number and it.square in squares]
        by_line = {recording.steps[it.step].place: it.step for it in reversed(there or own)}
        return [self.analysis.at(step) for step in by_line.values()]
