"""Records what the student's code does while one test runs."""

from msgspec.structs import replace

from tilegrade.assignment.pytests.collecting import CollectedTest
from tilegrade.examine.pytests.session import PytestSession
from tilegrade.model.recording import Recording
from tilegrade.sandbox.recordings import read_recording
from tilegrade.sandbox.watch import BUSY_MARGIN


class RecordingSession(PytestSession):
    def record(self, test: CollectedTest, max_steps: int) -> Recording:
        """Empty if the student's process does not last."""
        if self._prepare(test) or not (gateway := self._gateway):
            return read_recording(None)
        gateway.child.switch_recorder(max_steps)
        seconds = self._part.settings.seconds_per_call * BUSY_MARGIN
        error = self._run(test, None, seconds, keeps_history=True)
        text = gateway.child.switch_recorder(0) if gateway.child.is_alive else None
        stop = gateway.halt.stop if gateway.halt else None
        if gateway.raised and gateway.raised[0] is error:
            stop = gateway.raised[1]
        return replace(read_recording(text), stop=self.loader.stop(stop) if stop else None)
