"""Turns cases into trials, by calling the student's code."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count
from typing import Any

from tilegrade.examine.caller import Caller
from tilegrade.model.calls import Call, Stop, Stopped
from tilegrade.model.task import Case, Suite, Trial

_SEEDS_PER_GAME = 1 << 32


Returns = tuple[list[Any], Stop | None]


def _seed(suite: Suite) -> int:
    return zlib.crc32(suite.name.encode())


def run_ahead(caller: Caller, cases: Mapping[Suite, Sequence[Case]]) -> dict[Suite, Returns]:
    """Makes these suites' calls in one request, since small calls cost less than the asking."""
    calls = [Call(suite.function, case.args) for suite in cases for case in cases[suite]]
    seeds = chain(*(range(_seed(suite), _seed(suite) + len(cases[suite])) for suite in cases))
    values, stop = caller.run(calls, seeds, next(iter(cases)).as_grid, large=False)
    returns: dict[Suite, Returns] = {}
    for suite in cases:
        own, values = values[: len(cases[suite])], values[len(cases[suite]) :]
        if len(own) < len(cases[suite]):
            return returns | {suite: (own, stop)} if own or stop else returns
        returns[suite] = own, None
    return returns


def try_cases(
    caller: Caller,
    suite: Suite,
    cases: Sequence[Case],
    first: int = 0,
    ahead: Returns | None = None,
) -> Iterator[list[Trial]]:
    """Yields trials in order, pausing after each stop so that the consumer may give up.

    `first` is the first case's place in its suite, which fixes the random numbers that it sees.
    `ahead` is what the first calls gave, if `run_ahead` has made them.
    """
    seed = _seed(suite) + first
    cases = [case.copy() for case in cases]  # The plan's own are shared with every other student.
    if suite.play:
        for offset, case in enumerate(cases):
            yield [_play(caller, suite, case, (seed + offset) * _SEEDS_PER_GAME)]
        return
    calls = [Call(suite.function, case.args) for case in cases]
    done = 0
    while done < len(cases):
        values, stop = ahead or caller.run(
            calls[done:], count(seed + done), suite.as_grid, suite.large
        )
        ahead = None
        returned = slice(done, done + len(values))
        trials = list(
            map(Trial, cases[returned], calls[returned], _facts(suite, cases[returned], values))
        )
        if stop:
            trials.append(Trial(cases[returned.stop], calls[returned.stop], stop=stop))
        done += len(trials)
        yield trials


def try_case(caller: Caller, suite: Suite, case: Case, index: int) -> Trial:
    return next(try_cases(caller, suite, [case], index))[0]


def _facts(suite: Suite, cases: Sequence[Case], values: list[Any]) -> Sequence[Any]:
    facts = (
        suite.study([case.copy() for case in cases], values) if suite.study and values else values
    )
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
    except Stopped as stopped:
        return Trial(case, stopped.call, stop=stopped.stop)
    return Trial(case, last, _facts(suite, [case], [happened])[0])
