"""The loop: run a suite, judge it, and choose whether the next is worth running."""

from collections.abc import Mapping
from functools import partial
from itertools import takewhile

from tilegrade.examine.caller import Caller, Isolation
from tilegrade.examine.state import Step, describe_state, find_witness
from tilegrade.examine.stop_messages import outcome_of
from tilegrade.examine.trial_log import TrialLog
from tilegrade.examine.trying import Returns, run_ahead, try_cases
from tilegrade.model.calls import Call, Stop, StopKind
from tilegrade.model.evidence import Finding, Outcome
from tilegrade.model.plan import SuitePlan
from tilegrade.model.task import Check, Suite

# A failed suite is finished to show which cases fail, unless that takes this many slow stops.
_STOPS_WITH_NO_VALUE, _SLOW_STOPS = 4, 24


class Examination:
    def __init__(self, caller: Caller, plans: Mapping[str, SuitePlan]) -> None:
        self.caller, self.part, self.plans = caller, caller.part, plans
        self.load_errors = {suite: caller.load_error(suite.function) for suite in self.part.suites}
        self.log = TrialLog(caller)
        self.state: tuple[Call, Finding] | None = None  # Proof that calls affect each other.
        self.cut_off: dict[str, tuple[int, Call, Stop]] = {}  # Where a function hit a limit.
        self._history: list[Suite] = []  # Those run since the isolation last changed.
        self._ahead: dict[Suite, Returns] = {}
        self._is_faultless = True
        self._stops = self._slow_stops = 0
        self._has_returned = False
        if not caller.loader.runs_demos:
            caller.isolation = Isolation.SHARED

    def run(self) -> None:
        if small := self._small_suites():
            cases = {suite: self.plans[suite.name].cases for suite in small}
            self._ahead = run_ahead(self.caller, cases)
        for suite in self.part.suites:
            cut = self.cut_off.get(suite.function)
            if self.load_errors[suite] or (cut and suite.size >= cut[0]):
                continue
            if self._is_faultless or self._is_wanted(suite):
                self._try(suite)
                while not self._is_faultless and self._isolate_further(suite):
                    self._try(suite)
        self.caller.close()

    def _small_suites(self) -> list[Suite]:
        """The first few, for as long as they are alike and ordinary."""
        suites = self.part.suites

        def is_small(suite: Suite) -> bool:
            is_special = suite.large or suite.play or self.load_errors[suite]
            return not is_special and suite.as_grid == suites[0].as_grid

        return list(takewhile(is_small, suites))

    def is_finished(self, suite: Suite) -> bool:
        return self.log.count(suite) == len(self.plans[suite.name].cases)

    def _is_wanted(self, suite: Suite) -> bool:
        """Whether it could still change a verdict."""
        return any(suite in check.suites and not self._is_lost(check) for check in self.part.checks)

    def _is_lost(self, check: Check) -> bool:
        required = (other for other in self.part.checks if other.id in check.requires)
        return bool(self.log.first_failures(check)) or any(map(self._is_lost, required))

    def _try(self, suite: Suite) -> None:
        self._history.append(suite)
        cases, ahead = self.plans[suite.name].cases, self._ahead.pop(suite, None)
        for trials in try_cases(self.caller, suite, cases, ahead=ahead):
            self.log.add(suite, trials, "print" in self.caller.noticed)
            self._is_faultless &= self.log.is_faultless(self.part.checks, suite)
            self._has_returned |= trials[0].stop is None
            if stop := trials[-1].stop:
                self._stops += 1
                if outcome_of(stop) in (Outcome.TIMED_OUT, Outcome.OUT_OF_MEMORY):
                    if suite.skips_larger:
                        self.cut_off[suite.function] = suite.size, trials[-1].call, stop
                    return
                cheap = stop.kind is StopKind.EXCEPTION and stop.error != "RecursionError"
                self._slow_stops += suite.large or not cheap
            hopeless = self._stops >= _STOPS_WITH_NO_VALUE and not self._has_returned
            costly = suite.play or hopeless or (stop and self._slow_stops >= _SLOW_STOPS)
            if costly and not self._is_wanted(suite):
                return

    def _isolate_further(self, suite: Suite) -> bool:
        """If earlier calls or demos made this suite fail, prepares to try it again without them."""
        isolation = self.caller.isolation
        if isolation is Isolation.SEPARATE or not (proof := self._prove_state(suite)):
            return False
        call, witness = proof
        if isolation is not Isolation.WITH_DEMOS:  # What a demo causes costs nothing.
            self.state = self.state or (call, describe_state(call, witness))
            if not self.part.catches_state:
                return False
        self.caller.close()
        self.caller.isolation = Isolation(isolation + 1)
        self.log.forget(suite)
        self.cut_off.pop(suite.function, None)
        self._history, self._ahead = [], {}
        return True

    def _prove_state(self, suite: Suite) -> tuple[Call, list[Step]] | None:
        steps = [
            Step(earlier, position, trial)
            for earlier in self._history
            for position, trial in enumerate(self.log.trials.of(earlier))
        ]
        start = len(steps) - self.log.count(suite)
        suspected = set()
        for check in self.part.checks:
            if [failure.suite for failure in self.log.first_failures(check)] != [suite]:
                continue
            failures = list(self.log.failures(check, suite))
            # The last too, since a second mistake may be what fails the first.
            for _, position, trial, _ in (failures[0], failures[-1]):
                timed_out = trial.stop and outcome_of(trial.stop) is Outcome.TIMED_OUT
                if position in suspected or (timed_out and suite.large):
                    continue
                suspected.add(position)
                history, step = steps[: start + position], steps[start + position]
                fails = partial(self.log.fails, check)
                if (witness := find_witness(self.caller, history, step, fails)) is not None:
                    return trial.call, list(witness)
        return None
