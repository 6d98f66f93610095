"""What the search needs of a part's checks, and how a part made of suites provides it."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import chain
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from tilegrade.examine.caller import Caller, PlannedCase, facts_of, seed_of
from tilegrade.examine.failure_messages import is_over_a_limit
from tilegrade.examine.loading import Loader
from tilegrade.model.calls import Call
from tilegrade.model.plan import Plan
from tilegrade.model.settings import Part
from tilegrade.model.source import Place
from tilegrade.model.task import Suite, Trial
from tilegrade.repair.budget import CALL, GAME, VALUE, Budget

T = TypeVar("T")
MAX_STEPS = 100_000  # For one call. One that needs more is too slow to try on thousands of copies.
_SMALL_SUITES = 5


class Probe(Struct, eq=False):
    """A case or test that every copy is tried on."""

    subject: Any
    calls: list[tuple[Call, int]]  # With their seeds. None at all if it does more than call.
    form: str = ""  # "value" or "grid" if it is judged from the value that its one call returns.
    size: int = 1  # About how many calls it makes when it is run in earnest.
    verdicts: dict[tuple[int, ...], bool | None] = {}  # By its calls' outcomes.
    has_passed: bool = False
    known: set[int] = set()  # The outcomes whose values have been judged.
    lines: frozenset[Place] = frozenset()  # Those that it runs, where it has no calls to survey.


class ScreeningResult(Enum):
    """How a copy that passes every probe fares on more cases."""

    WRONG = auto()
    SLOW = auto()  # It was right until a case took more than `MAX_STEPS`.
    GOOD = auto()


class Oracle(Protocol):
    """Says whether an edited copy is right, on the cases or tests of one part."""

    def close(self) -> None:
        """Gives up its process. It can still be used."""

    def first_probes(self, loader: Loader) -> list[Probe]:
        """A few that this code fails, and then some that it passes. None if none fails."""

    def passes(self, probe: Probe, copy: Loader, max_steps: int) -> tuple[bool, bool]:
        """Runs the probe in earnest. Also says whether its calls' outcomes decide the verdict."""

    def accepts(self, probe: Probe, values: list[Any]) -> Sequence[bool | None]:
        """Judges values that were returned to a probe with a `form`. None if it cannot tell."""

    def try_further(self, copy: Loader) -> ScreeningResult:
        """For a copy that passes every probe: whether it is worth the cost of a proof."""


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most that many, evenly spaced."""
    count = min(most, len(items))
    return [items[index * len(items) // count] for index in range(count)]


class SuiteOracle:
    """The oracle of a task. A case fails if any check that carries points faults it."""

    def __init__(self, loader: Loader, part: Part, plan: Plan, budget: Budget) -> None:
        self._caller = Caller(loader, part)
        self._plans, self._budget = plan.parts[part.name], budget
        # What refuted the last copy may well refute the next.
        self._telling: list[PlannedCase] = []
        scored = [check for check in part.checks if part.settings.points[check.id]]
        self._judges = {
            suite: list(
                dict.fromkeys(it.judge for it in scored if suite in (*it.suites, *it.watches))
            )
            for suite in part.suites
            if not suite.large and any(suite in it.suites for it in scored)
        }

    def close(self) -> None:
        self._caller.close()

    def first_probes(self, loader: Loader) -> list[Probe]:
        self._load(loader)
        failing: list[Probe] = []
        passing: list[Probe] = []
        for steps in self._samples():
            tried = list(self._until_too_slow(steps))
            failing += spread([probe for probe, passed in tried if not passed], 6 - len(failing))
            passing += spread([probe for probe, passed in tried if passed], 2)
            if len(failing) >= 4 or len(tried) < len(steps):
                break
        return failing and failing + passing[:4]

    def try_further(self, copy: Loader) -> ScreeningResult:
        self._load(copy)
        samples = list(self._samples())
        small = [step for steps in samples[:_SMALL_SUITES] for step in steps]
        for step in chain(self._telling, *samples):
            trial = self._try(step)
            if trial.stop and is_over_a_limit(trial.stop) and step not in small:
                return ScreeningResult.SLOW
            if not self._is_right(step.suite, trial):
                self._telling = [step]
                return ScreeningResult.WRONG
        return ScreeningResult.GOOD

    def passes(self, probe: Probe, copy: Loader, max_steps: int) -> tuple[bool, bool]:
        self._load(copy)
        return self._is_right(probe.subject.suite, self._try(probe.subject)), True

    def accepts(self, probe: Probe, values: list[Any]) -> list[bool]:
        suite, _, case = probe.subject
        self._budget.spend(VALUE * len(values))
        facts = facts_of(suite, [case] * len(values), values)
        return [self._is_right(suite, Trial(case, probe.calls[0][0], it)) for it in facts]

    def _load(self, loader: Loader) -> None:
        self._caller.switch_to(loader)
        self._budget.spend_on_load(loader.running)

    def _samples(self) -> Iterator[list[PlannedCase]]:
        """Some cases of each suite, smallest first."""
        for index, suite in enumerate(self._judges):
            steps = [PlannedCase(suite, *it) for it in enumerate(self._plans[suite.name].cases)]
            yield spread(steps, 1 if suite.play else 12 if index < _SMALL_SUITES else 1)

    def _until_too_slow(self, steps: list[PlannedCase]) -> Iterator[tuple[Probe, bool]]:
        for step in steps:
            trial = self._try(step)
            yield _probe(step, trial), self._is_right(step.suite, trial)
            if trial.stop and is_over_a_limit(trial.stop):
                return

    def _try(self, step: PlannedCase) -> Trial:
        self._budget.spend(GAME if step.suite.play else CALL)
        return self._caller.try_case(step, MAX_STEPS)

    def _is_right(self, suite: Suite, trial: Trial) -> bool:
        judges = self._judges[suite]
        return not (trial.stop or any(judge(trial.case, trial.facts) for judge in judges))


def _probe(step: PlannedCase, trial: Trial) -> Probe:
    form = "" if step.suite.play else "grid" if step.suite.as_grid else "value"
    return Probe(step, [(trial.call, seed_of(step.suite, step.position))], form)
