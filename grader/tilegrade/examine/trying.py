"""Turns cases into trials, by calling the student's code or an edited copy of it."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from tilegrade.examine.caller import Caller
from tilegrade.examine.loading import Loader
from tilegrade.model.calls import Call, CallFailed
from tilegrade.model.task import Case, Suite, Trial

QUICK_STEPS = 500_000  # Lines that a call may run to show that it does not hang: about 0.15 s.
_SEEDS_PER_GAME = 1 << 32


class PlannedCase(NamedTuple):
    """A case, and its position in its suite, which fixes the random numbers that it sees."""

    suite: Suite
    position: int
    case: Case


def seed_of(suite: Suite, position: int) -> int:
    return zlib.crc32(suite.name.encode()) + position


def try_cases(
    caller: Caller, suite: Suite, cases: Sequence[Case], first: int = 0, max_steps: int = 0
) -> Iterator[list[Trial]]:
    """Yields trials in order, pausing after each stop so that the consumer may give up.

    `first` is the first case's position in its suite.
    """
    seed = seed_of(suite, first)
    cases = [case.copy() for case in cases]  # The plan's own are shared with every other student.
    if suite.play:
        for offset, case in enumerate(cases):
            yield [_play(caller, suite, case, (seed + offset) * _SEEDS_PER_GAME)]
        return
    calls = [Call(suite.function, case.args) for case in cases]
    done = 0
    while done < len(cases):
        seeds = count(seed + done)
        values, stop = caller.run(calls[done:], seeds, suite.as_grid, suite.large, max_steps)
        returned = slice(done, done + len(values))
        trials = list(
            map(Trial, cases[returned], calls[returned], facts_of(suite, cases[returned], values))
        )
        if stop:
            trials.append(Trial(cases[returned.stop], calls[returned.stop], stop=stop))
        done += len(trials)
        yield trials


def try_case(caller: Caller, planned: PlannedCase, max_steps: int = 0) -> Trial:
    return next(try_cases(caller, planned.suite, [planned.case], planned.position, max_steps))[0]


def try_copy(
    caller: Caller, copy: Loader, sequence: Iterable[PlannedCase], max_steps: int = 0
) -> Iterator[Trial]:
    """Loads the copy afresh, and makes each call only when its trial is asked for.

    One caller can try any number of copies, and starts a process only if the last one died.
    Give `max_steps`, so that an endless loop costs little, and does not end the process.
    """
    caller.switch_to(copy)
    return (try_case(caller, planned, max_steps) for planned in sequence)


def facts_of(suite: Suite, cases: Sequence[Case], values: list[Any]) -> Sequence[Any]:
    if not (suite.study and values):
        return values
    facts = suite.study([case.copy() for case in cases], values)
    if len(facts) != len(values):
        raise ValueError(f"the study of suite {suite.name} must give one item for each value")
    return facts


def _play(caller: Caller, suite: Suite, case: Case, seed: int) -> Trial:
    assert suite.play
    last = Call(suite.function, case.args)

    def ask(calls: Sequence[Call]) -> list[Any]:
        nonlocal last, seed
        last, seed = calls[-1] if calls else last, seed + len(calls)
        return caller.ask(calls, suite.as_grid, suite.large, seed - len(calls))

    try:
        happened = suite.play(case.copy(), ask)
    except CallFailed as stopped:
        return Trial(case, stopped.call, stop=stopped.stop)
    return Trial(case, last, facts_of(suite, [case], [happened])[0])
