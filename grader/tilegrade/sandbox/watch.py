"""Watches a busy child from outside, where student code cannot switch the watch off."""

from tilegrade.model.calls import FailureKind
from tilegrade.model.errors import GraderError
from tilegrade.model.settings import Limits
from tilegrade.sandbox.backend import Process
from tilegrade.sandbox.child.wire import MAX_EXCHANGE_BYTES

INTERVAL = 0.1
GRACE_SECONDS = 1.0  # For packing a reply. The child's own timer is the exact one.
# The same work takes more CPU time on a busy machine, whose cores share caches and circuits. So
# code is stopped only at this multiple of each stated limit.
BUSY_MARGIN = 1.5
MAX_THREADS = 200
_OWN_THREADS = 2
_STARVED_SECONDS = 600


class Watch:
    """Counts CPU time and time spent blocked. Time spent waiting for a core is not counted."""

    def __init__(self, process: Process, seconds: float, limits: Limits) -> None:
        self._process = process
        self._seconds, self._limits = seconds, limits
        self._replied = -1
        self._cpu_at_reply = self._blocked = self._starved = 0.0
        self.cpu = self.blocked_in_all = 0.0

    def look(self) -> FailureKind | None:
        """Called after each interval of silence. Says which limit the child has passed."""
        if not (usage := self._process.usage()):
            return None
        cpu, memory_mb, threads, is_blocked, replied = usage
        if replied != self._replied:
            self._replied, self._cpu_at_reply, self._blocked = replied, cpu, 0.0
        self._blocked += INTERVAL * is_blocked
        self.blocked_in_all += INTERVAL * is_blocked
        self._starved = self._starved + INTERVAL if cpu == self.cpu and not is_blocked else 0.0
        self.cpu = cpu
        if self._starved > _STARVED_SECONDS:
            raise GraderError("The machine gave a submission no time to run. Try a quieter one.")
        if replied > MAX_EXCHANGE_BYTES:
            return FailureKind.REPLY
        # Only for systems with no memory limit of their own. The margin is for Python itself.
        if memory_mb > self._limits.memory_mb + 100 or threads > MAX_THREADS + _OWN_THREADS:
            return FailureKind.MEMORY
        if cpu - self._cpu_at_reply > self._seconds + GRACE_SECONDS:
            return FailureKind.TIMEOUT
        return FailureKind.BLOCKED if self._blocked > self._limits.blocked_seconds else None
