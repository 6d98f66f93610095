"""Tries edited copies on the probes: run in batches in the sandbox, and judged out here."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from tilegrade.examine.loading import Loader
from tilegrade.model.repair import apply_changes, changed_lines
from tilegrade.model.source import Place, Source
from tilegrade.repair.judges import MAX_STEPS, Judge, Probe
from tilegrade.repair.proposals import Code, Proposal, Types
from tilegrade.repair.work import CHARACTER, LOST_PROCESS, STEP, VARIANT, Work
from tilegrade.sandbox.client import Child
from tilegrade.sandbox.replies import Tried

_FEWEST_STEPS, _STEP_MARGIN = 1500, 8
_SECONDS = 0.25  # For one call. Only work inside one line, as in 9 ** 9 ** 9, can take so long.
_NO_OUTCOME = Tried(0, False, ())

Edit = tuple[Code, Proposal]


class Behaviour(NamedTuple):
    """What one copy did. `passed` has an entry for each probe."""

    passed: tuple[bool, ...]
    outcomes: tuple[int, ...]

    @property
    def share_failed(self) -> float:
        return self.passed.count(False) / len(self.passed)

    @property
    def share_stopped(self) -> float:
        return sum(outcome < 0 for outcome in self.outcomes) / max(len(self.outcomes), 1)


class Survey(NamedTuple):
    behaviour: Behaviour
    lines: list[frozenset[Place]]  # That each probe ran.
    types: Types


class Bench:
    def __init__(self, loader: Loader, judge: Judge, probes: list[Probe], work: Work) -> None:
        self._loader, self._judge, self.probes, self._work = loader, judge, probes, work
        self._child: Child | None = None
        self._loaded: Source | None = None
        self._known: dict[tuple[Probe, int], set[int]] = defaultdict(set)
        self._max_steps = MAX_STEPS

    def close(self) -> None:
        if self._child:
            self._child.close()

    def _loader_of(self, source: Source) -> Loader:
        return Loader(source, self._loader.assignment, self._loader.sandbox)

    def survey(self, source: Source) -> Survey | None:
        """The first survey also sets how many steps a later call may take."""
        probes = list(self.probes)
        shape = [len(probe.calls) for probe in probes]
        [tried] = self._run(source, [None], (), surveys=True)
        if len(tried.outcomes) != sum(shape) or len(tried.surveys) != sum(shape):
            return None
        if self._max_steps == MAX_STEPS:
            longest = max(
                (
                    it.steps
                    for it, outcome in zip(tried.surveys, tried.outcomes, strict=True)
                    if outcome > 0
                ),
                default=0,
            )
            usual = max(_FEWEST_STEPS, _STEP_MARGIN * longest)
            self._max_steps = min(usual if all(shape) else 10 * usual, MAX_STEPS - 1)
        types = defaultdict(list)
        for name, kind in (pair for survey in tried.surveys for pair in survey.types):
            types[name].append(kind)
        lines = [
            probe.lines.union(spot.place for survey in surveys for spot in survey.lines)
            for probe, surveys in zip(probes, _split(tried.surveys, shape), strict=True)
        ]
        behaviour = self._behaviour(source, None, _split(tried.outcomes, shape), None)
        return Survey(behaviour, lines, {name: set(kinds) for name, kinds in types.items()})

    def try_edits(
        self, source: Source, before: Behaviour, edits: Sequence[Edit]
    ) -> Iterator[tuple[Edit, Behaviour]]:
        """Leaves out a copy that does not compile, hangs, or crashes where `source` did not."""
        shape = [len(probe.calls) for probe in self.probes]
        batch = self._run(source, [_variant(*edit) for edit in edits], before.outcomes)
        for edit, tried in zip(edits, batch, strict=True):
            if self._work.left > 0 and tried.is_whole and len(tried.outcomes) == sum(shape):
                outcomes = _split(tried.outcomes, shape)
                yield edit, self._behaviour(source, edit[1], outcomes, before)

    def confirms(self, source: Source) -> bool:
        """For a copy that passes every probe. A further case that it fails becomes one."""
        probe = self._judge.counterexample(self._loader_of(source))
        if probe and all(it.subject != probe.subject for it in self.probes):
            self.probes.append(probe)
        return probe is None

    def _run(
        self, source: Source, variants: list[Any], before: Sequence[int], surveys: bool = False
    ) -> list[Tried]:
        """One record for each variant. Judges each value that is new."""
        slots = [(probe, index) for probe in self.probes for index in range(len(probe.calls))]
        returned = [outcome > 0 for outcome in before]
        if len(returned) != len(slots):
            returned = [False] * len(slots)
        records: list[Tried] = []
        while len(records) < len(variants) and self._work.left > 0 and self._load(source):
            assert self._child
            calls = [
                (call.function, call.args, seed, must_return, probe.form, self._known[probe, index])
                for (probe, index), must_return in zip(slots, returned, strict=True)
                for call, seed in [probe.calls[index]]
            ]
            waiting = variants[len(records) :]
            reply = self._child.try_variants(waiting, calls, _SECONDS, self._max_steps, surveys)
            done = reply.tried[: len(waiting)]
            self._judge_values(slots, done, reply.values)
            for variant, tried in zip(waiting, done, strict=False):
                size = len(variant[3]) if variant else 0
                self._work.add(
                    VARIANT + CHARACTER * size + STEP * (tried.steps + 20 * len(tried.outcomes))
                )
            records += done
            if not (done and self._child.is_alive):
                self._work.add(LOST_PROCESS)
                records.append(_NO_OUTCOME)
        return (records + [_NO_OUTCOME] * len(variants))[: len(variants)]

    def _load(self, source: Source) -> bool:
        if not (self._child and self._child.is_alive and self._loaded is source):
            self._work.add_load(source)
            self._child, self._loaded = self._loader_of(source).load(self._child), source
        return self._child is not None

    def _judge_values(
        self, slots: list[tuple[Probe, int]], records: list[Tried], values: list[Any]
    ) -> None:
        """The child sent a value for each outcome that we did not know, in order."""
        new: dict[Probe, dict[int, Any]] = defaultdict(dict)
        sent = iter(values)
        for tried in records if values else ():
            for slot, outcome in zip(slots, tried.outcomes, strict=False):
                if slot[0].form and outcome > 0 and outcome not in self._known[slot]:
                    self._known[slot].add(outcome)
                    new[slot[0]][outcome] = next(sent, None)
        for probe, found in new.items():
            verdicts = self._judge.accepts(probe, list(found.values()))
            probe.verdicts.update(zip(((it,) for it in found), verdicts, strict=True))

    def _behaviour(
        self,
        source: Source,
        proposal: Proposal | None,
        outcomes: list[tuple[int, ...]],
        before: Behaviour | None,
    ) -> Behaviour:
        """Runs a probe in earnest only for an outcome that is new, and that could matter."""
        probes = list(zip(self.probes, outcomes, strict=False))
        passed = [_known_verdict(*it) for it in probes]
        copy = None
        # A test that has passed with one outcome seldom passes with another, so those go last.
        unknown = [index for index, verdict in enumerate(passed) if verdict is None]
        for index in sorted(unknown, key=lambda it: _has_passed(probes[it][0])):
            probe, key = probes[index]
            if before and False in passed and (_has_passed(probe) or not probe.calls):
                continue
            changes = proposal.changes if proposal else ()
            copy = copy or self._loader_of(apply_changes(source, changes))
            passed[index] = verdict = self._judge.passes(probe, copy, self._max_steps)
            if key and len(key) == len(probe.calls):
                probe.verdicts[key] = verdict
        flat = tuple(outcome for key in outcomes for outcome in key)
        return Behaviour(tuple(map(bool, passed)), flat)


def _known_verdict(probe: Probe, outcomes: tuple[int, ...]) -> bool | None:
    return probe.verdicts.get(outcomes, False if probe.form else None)


def _has_passed(probe: Probe) -> bool:
    return True in probe.verdicts.values()


def _split(items: tuple[Any, ...], sizes: list[int]) -> list[tuple[Any, ...]]:
    return [items[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


def _variant(code: Code, proposal: Proposal) -> tuple[int | str | None, int, int, str]:
    lines = changed_lines(code.lines[code.first - 1 : code.last], proposal.changes, code.first)
    return code.start.file or code.start.cell, code.first, code.last, "\n".join(lines)
