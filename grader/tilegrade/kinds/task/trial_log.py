"""Records each call's result, and works out which checks it fails."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tilegrade.examine.caller import PlannedCase
from tilegrade.model.calls import Function
from tilegrade.model.evidence import Finding
from tilegrade.model.task import Check, Suite, Trial, Trials


class FailedTrial(NamedTuple):
    """A trial that a judge faulted, or that gave no value."""

    suite: Suite
    position: int
    trial: Trial
    finding: Finding | None  # None for a stop, which is put into words only if it is reported.

    @property
    def planned(self) -> PlannedCase:
        return PlannedCase(self.suite, self.position, self.trial.case)


class TrialLog:
    """One part's trials, by suite. Each is judged once, however many checks ask."""

    def __init__(self, functions: Sequence[Function]) -> None:
        self._functions = functions
        self._by_suite: dict[Suite, list[Trial]] = {}
        # How many of a suite's trials a judge has seen, and those that it faulted.
        self._judged: dict[tuple[object, Suite], tuple[int, list[FailedTrial]]] = {}
        self.trials = Trials(self._by_suite, self._functions, printed=False)

    def add(self, suite: Suite, trials: list[Trial], printed: bool) -> None:
        self._by_suite.setdefault(suite, []).extend(trials)
        self.trials = Trials(self._by_suite, self._functions, printed)

    def forget(self, suite: Suite) -> None:
        del self._by_suite[suite]
        self._judged = {key: value for key, value in self._judged.items() if key[1] is not suite}

    def is_faultless(self, checks: Iterable[Check], suite: Suite) -> bool:
        """Much quicker to ask than what failed, and true of most suites."""
        return not any(self._faulted(check, suite) for check in checks if check.sees(suite))

    def count(self, suite: Suite) -> int:
        return len(self._by_suite.get(suite, ()))

    def failures(self, check: Check, suite: Suite) -> Iterator[FailedTrial]:
        """Those that count against the check, least first."""
        faulted = self._faulted(check, suite)
        return (failure for failure in faulted if self._counts(check, failure.trial))

    def first_failures(self, check: Check) -> list[FailedTrial]:
        """The least of each suite that has one."""
        seen = filter(check.sees, self._by_suite)
        faulty = [suite for suite in seen if self._faulted(check, suite)]
        firsts = (next(self.failures(check, suite), None) for suite in faulty)
        return [failure for failure in firsts if failure]

    def passes(self, check: Check) -> int:
        suites = list(filter(check.sees, self._by_suite))
        faulted = [failure.trial for suite in suites for failure in self._faulted(check, suite)]
        forgiven = sum(check.charge(trial, self.trials) == "passed" for trial in faulted)
        return sum(map(self.count, suites)) - len(faulted) + forgiven

    def overlooked(self, check: Check) -> list[FailedTrial]:
        """The wrong calls in its own suites that it does not count."""
        faulted = (failure for suite in check.suites for failure in self._faulted(check, suite))
        return [failure for failure in faulted if not self._counts(check, failure.trial)]

    def fails(self, check: Check, trial: Trial) -> bool:
        """Judges a trial that is not in the log."""
        faulty = trial.stop or check.judge(trial.case, trial.facts)
        return bool(faulty) and self._counts(check, trial)

    def _counts(self, check: Check, trial: Trial) -> bool:
        return check.charge(trial, self.trials) == "failed"

    def _faulted(self, check: Check, suite: Suite) -> list[FailedTrial]:
        judged, faulted = self._judged.get((check.judge, suite), (0, []))
        trials, judge = self._by_suite.get(suite, []), check.judge
        for position in range(judged, len(trials)):
            trial = trials[position]
            finding = None if trial.stop else judge(trial.case, trial.facts)
            if finding or trial.stop:
                faulted.append(FailedTrial(suite, position, trial, finding))
        self._judged[judge, suite] = len(trials), faulted
        return faulted
