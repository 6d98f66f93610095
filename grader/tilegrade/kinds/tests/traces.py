"""Runs failing tests again under a recorder, and finds where the student's code goes wrong."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tilegrade.examine.loading import Loader
from tilegrade.examine.tracing.faults import general_fault, last_call
from tilegrade.examine.tracing.slicing import Syntax
from tilegrade.examine.tracing.traces import OTHER_CASES, fails_alike, general_trace
from tilegrade.kinds.tests.listing import CollectedTest
from tilegrade.kinds.tests.runner import Runner
from tilegrade.model.evidence import RAN_AND_FAILED, Outcome, Trace, Verdict
from tilegrade.model.plan import Plan
from tilegrade.model.recording import FEW_STEPS, MAX_STEPS, STEPS_IN_ALL, Recording
from tilegrade.sandbox.replies import read_recording

if TYPE_CHECKING:
    from tilegrade.kinds.tests.part import PytestPart


def traces(
    part: "PytestPart", loader: Loader, plan: Plan, verdicts: Sequence[Verdict]
) -> Iterator[Trace]:
    failed = [verdict for verdict in verdicts if verdict.outcome in RAN_AND_FAILED]
    passed = [verdict for verdict in verdicts if verdict.outcome is Outcome.PASSED]
    tests = {test.id: test for test in part.checks}
    recordings, room, syntax = {}, MAX_STEPS, Syntax(loader.source)
    with closing(Runner(loader, part.bench(False, plan.seed).hurried())) as runner:
        for verdict in (*failed[:OTHER_CASES], *passed[:OTHER_CASES]):
            recording = _record(runner, tests[verdict.check], room)
            if not recording.steps and verdict.outcome is Outcome.TIMED_OUT:
                break  # It ran into a limit that steps do not count, which is slow.
            recordings[verdict.check] = recording
            if sum(len(recorded.steps) for recorded in recordings.values()) > STEPS_IN_ALL:
                room = FEW_STEPS
    wrong, right = (
        [it for v in group if (it := recordings.get(v.check)) and it.steps and not it.stop]
        for group in (failed, passed)
    )
    for verdict in failed:
        failing, finding = recordings.get(verdict.check), verdict.finding
        if failing and finding and fails_alike(failing, verdict):
            # A test may fail on something other than what its last call returned.
            said = rf"\b{re.escape(last_call(failing).function)}\(.*\) returned "
            others = [other for other in wrong if other is not failing], right
            is_about_it = failing.stop or re.search(said, finding.problem)
            if is_about_it and (fault := general_fault(failing, finding, syntax, others)):
                yield general_trace(verdict, fault, syntax)


def _record(runner: Runner, test: CollectedTest, max_steps: int) -> Recording:
    """Empty if the process ends."""
    if runner.prepare(test.key[0]):
        return read_recording(None)
    runner.ask("switch_recorder", max_steps, False)
    failure = runner.run([test], most_calls=-1)[0].tested.failure
    stop = runner.loader.stop(failure.stop) if failure and failure.stop else None
    return replace(read_recording(runner.ask("switch_recorder", 0, False)), stop=stop)
