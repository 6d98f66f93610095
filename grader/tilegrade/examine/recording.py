"""Records calls of a part's functions, each made as a program's first."""

from collections.abc import Mapping

from msgspec.structs import replace

from tilegrade.examine.caller import Caller
from tilegrade.examine.trying import Step, try_step
from tilegrade.model.calls import Call
from tilegrade.model.plan import SuitePlan
from tilegrade.model.recording import Recording
from tilegrade.model.task import Case

MAX_STEPS = 12_000  # Lines in one recording: under 0.2 s.
STEPS_IN_ALL = 60_000  # After so many, each further recording is empty.


class Recorder:
    def __init__(self, caller: Caller, plans: Mapping[str, SuitePlan]) -> None:
        self._caller, self._plans = caller, plans
        self._made: dict[str, Recording] = {}
        self._steps = 0

    def record(self, call: Call) -> Recording:
        key = repr(call)
        if key not in self._made:
            self._made[key] = self._record(call)
        return self._made[key]

    def _record(self, call: Call) -> Recording:
        caller = self._caller
        caller.switch_to(caller.loader)
        room = min(MAX_STEPS, max(STEPS_IN_ALL - self._steps, 1))
        caller.start_recording(room, with_tables=caller.part.task.trace is not None)
        trial = try_step(caller, self.step_of(call))
        recording = caller.end_recording()
        # A call that ended its process was slow, and left no steps to count.
        self._steps += len(recording.steps) or STEPS_IN_ALL // 2
        return replace(recording, call=call, value=trial.facts, stop=trial.stop)

    def step_of(self, call: Call) -> Step:
        """The plan's own case where there is one, so that it sees the same random numbers."""
        suites = [it for it in self._caller.part.suites if it.function == call.function]
        for suite in suites:
            for position, case in enumerate(() if suite.play else self._plans[suite.name].cases):
                if case.args == call.args:
                    return Step(suite, position, case)
        suite = replace(suites[0], play=None, study=None) if suites[0].play else suites[0]
        return Step(suite, 0, Case(call.args))
