"""Judges edited copies by a part's own pytest tests. It never runs a hidden one."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from tilegrade.assignment.pytests.part import CollectedTest
from tilegrade.examine.loading import Loader
from tilegrade.examine.pytests.session import Answer, PytestSession, QuickRun
from tilegrade.model.settings import Part
from tilegrade.repair.budget import CROSSING, IMPORT, TEST, VALUE, Budget
from tilegrade.repair.oracles import MAX_STEPS, Probe, ScreeningResult, spread
from tilegrade.sandbox.child.boundary.proxies import Proxy

_MOST_FAILING, _MOST_PASSING, _MOST_HANGING = 8, 4, 2
_FIRST_CALLS, _MOST_CALLS = 6, 12  # Replayed for one test.
_FEWEST_STEPS = 20_000
_FEW_CROSSINGS = 40  # A test with more, such as one of Hypothesis's, is a probe only at need.


class PytestOracle:
    """The oracle of a part made of tests.

    Once a test's answer is known, values are screened against it, and `try_further` runs it.
    """

    def __init__(self, part: Part, seed: int, budget: Budget) -> None:
        self._part, self._seed, self._budget = part, seed, budget
        self._stack = ExitStack()
        self._session: PytestSession | None = None
        self._loader: Loader | None = None
        self._others: list[CollectedTest] = []  # Those that are not probes.
        self._probes: list[Probe] = []
        self._answers: dict[str, Answer] = {}  # By test.

    def close(self) -> None:
        self._stack.close()
        self._session = self._loader = None

    def first_probes(self, loader: Loader) -> list[Probe]:
        points = self._part.settings.points
        tests = [it for it in self._switch_to(loader).tests if points[it.id] and not it.hidden]
        runs: list[tuple[CollectedTest, QuickRun]] = []
        for test in tests:
            if self._budget.left > 0 and sum(run.ran_out for _, run in runs) < _MOST_HANGING:
                runs.append((test, self._run(test, loader, MAX_STEPS, True)))
        failing = [pair for pair in runs if not pair[1].passed]
        if not failing:
            return []
        quickest = min(run.crossings for _, run in failing)
        quick = [pair for pair in runs if pair[1].crossings <= max(quickest, _FEW_CROSSINGS)]
        chosen = spread([pair for pair in quick if not pair[1].passed], _MOST_FAILING)
        chosen += spread([pair for pair in quick if pair[1].passed], _MOST_PASSING)
        self._others = [test for test in tests if all(test is not it for it, _ in chosen)]
        self._probes = [_probe(test, run) for test, run in chosen]
        for probe in self._probes:
            self._choose_form(probe)
        return self._probes

    def passes(self, probe: Probe, copy: Loader, max_steps: int) -> tuple[bool, bool]:
        run = self._run(
            probe.subject, copy, min(max(max_steps * probe.size, _FEWEST_STEPS), MAX_STEPS)
        )
        if not (probe.calls and run.calls):
            return run.passed, False
        # The last call of a failed test is the one that it failed on.
        is_replayed = any(run.calls[-1] == call for call, _ in probe.calls)
        if not is_replayed and len(probe.calls) < _MOST_CALLS and not run.passed:
            probe.calls.append((run.calls[-1], 0))
        is_decided = is_replayed or (run.passed and len(run.calls) <= len(probe.calls))
        return run.passed, self._choose_form(probe) and is_decided

    def _choose_form(self, probe: Probe) -> bool:
        """Says whether the form stays. If not, what was known of the outcomes is forgotten."""
        form = "value" if probe.subject.id in self._answers and len(probe.calls) == 1 else ""
        if form == probe.form:
            return True
        probe.form, probe.verdicts, probe.known = form, {}, set()
        return False

    def accepts(self, probe: Probe, values: list[Any]) -> Sequence[bool | None]:
        answer = self._answers[probe.subject.id]
        self._budget.spend(VALUE / 4 * len(values))
        otherwise = False if answer.is_the_only_one else None
        return [_equal(value, answer.value) or otherwise for value in values]

    def try_further(self, copy: Loader) -> ScreeningResult:
        if not all(self.passes(it, copy, MAX_STEPS)[0] for it in self._probes if it.form):
            return ScreeningResult.WRONG
        for index, test in enumerate(self._others):
            if not self._run(test, copy, MAX_STEPS).passed:
                self._others.insert(0, self._others.pop(index))  # It may refute the next copy too.
                return ScreeningResult.WRONG
        return ScreeningResult.GOOD

    def _run(
        self, test: CollectedTest, copy: Loader, max_steps: int, records_lines: bool = False
    ) -> QuickRun:
        session = self._switch_to(copy)
        imports, run = session.imports, session.run_quickly(test, max_steps, records_lines)
        self._budget.spend(IMPORT * (session.imports - imports))
        self._budget.spend(TEST + CROSSING * run.crossings + max_steps * run.ran_out)
        if not session.has_process:
            self._budget.spend_on_lost_process()
        known, answer = self._answers.get(test.id), run.answer
        if answer and not (known and known.is_the_only_one):
            self._answers[test.id] = answer
        return run

    def _switch_to(self, loader: Loader) -> PytestSession:
        if not self._session:
            self._session = PytestSession(loader, self._part, self._seed)
            self._stack.enter_context(self._session)
        if loader is not self._loader:
            self._session.switch_to(loader)
            self._loader = loader
            self._budget.spend_on_load(loader.running)
        return self._session


def _probe(test: CollectedTest, run: QuickRun) -> Probe:
    calls = [(call, 0) for call in (run.calls or [])[-_FIRST_CALLS:]]
    size = max(1, min(run.crossings, _FEW_CROSSINGS))
    return Probe(test, calls, size=size, lines=frozenset() if calls else run.lines)


def _equal(value: Any, answer: Any) -> bool:
    try:
        return not isinstance(answer, Proxy) and bool(value == answer)
    except Exception:  # As between a list and an array.
        return False
