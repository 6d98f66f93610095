"""Children that are the operating system's processes, and the back end that adds no guards."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from time import monotonic
from typing import IO, Any

from tilegrade.model.errors import GraderError
from tilegrade.sandbox import launch
from tilegrade.sandbox.backend import Backend, Ending, GuardResults, Libraries, Setup, State, Usage
from tilegrade.sandbox.child.disk_folders import DiskFolders
from tilegrade.sandbox.child.folder import MAX_BYTES, MAX_ENTRIES
from tilegrade.sandbox.child.wire import BELL, MAX_EXCHANGE_BYTES

_SECONDS_BETWEEN_WALKS = 0.05
_MOST_WRITTEN = 2 << 30  # In all. A file that is deleted but mapped escapes a walk.
_LEAST_FREE = 1 << 20
_NO_ROOM = "There is no room for a temporary file. Free some disk space."
_IDLE_SHARE = 0.02  # Of the time. A waiting child's main thread wakes now and then.


class NativeBackend(Backend):
    """Its children are processes of this machine's own Python."""

    refusal = "The kernel cannot confine other people's code here: {faults}."

    def probe(self, with_limits: bool) -> GuardResults:
        from tilegrade.sandbox import probe  # A student's own check never needs it.

        return probe.try_access(self) | (probe.try_limits(self) if with_limits else {})


class PlainBackend(NativeBackend):
    """Runs children as unconfined processes, on any platform."""

    name = "process"

    def missing_guards(self) -> dict[str, str]:
        return dict.fromkeys(("landlock", "seccomp"), "it needs Linux and fork")

    def start(self, libraries: Libraries) -> "PlainProcess":
        return PlainProcess(launch.with_libraries(self._setup, libraries))


class FileProcess:
    """Shares a file with the grader, which holds a request and after it the reply.

    The child shares the file's position too, so read it only while the child waits or has ended.
    """

    def __init__(self, pid: int, file: IO[bytes], notify_pipe: int, on_disk: str | None) -> None:
        """`on_disk` is the folder that it writes in, unless that has a cap of its own."""
        self._pid, self._file, self._notify_pipe = pid, file, notify_pipe
        self._on_disk, self._walked_at = on_disk, monotonic()
        self._meter = Meter(pid)
        self._reply_start: int | None = None

    def send(self, request: bytes) -> None:
        self._file.seek(0)
        if self._file.write(request) != len(request):
            raise GraderError(_NO_ROOM)
        self._file.truncate()  # Only now, so that the first page need not be freed and made again.
        self._file.seek(0)
        self._reply_start = len(request)
        with contextlib.suppress(OSError):  # If it has gone, waiting shows that.
            os.write(self._notify_pipe, BELL)

    def read(self) -> bytes:
        """The reply, once. After that it is empty."""
        start, self._reply_start = self._reply_start, None
        if start is None:
            return b""
        size = min(self._file.seek(0, os.SEEK_END), MAX_EXCHANGE_BYTES)
        self._file.seek(start)
        return self._file.read(max(size - start, 0))

    def usage(self) -> Usage | None:
        return self._meter.usage(os.fstat(self._file.fileno()).st_size)

    def has_filled_folder(self) -> bool:
        if not self._on_disk:
            return False
        has_room = shutil.disk_usage(tempfile.gettempdir()).free > _LEAST_FREE
        if has_room and monotonic() < self._walked_at + _SECONDS_BETWEEN_WALKS:
            return False
        self._walked_at = monotonic()
        is_filled = _is_too_large(self._on_disk, self._pid)
        if not (has_room or is_filled):  # A write that failed is then not the student's fault.
            raise GraderError(_NO_ROOM)
        return is_filled


class PlainProcess(FileProcess):
    """An unconfined child. Its standard output is the shared file, and the other two notify."""

    def __init__(self, setup: Setup) -> None:
        import queue  # It is slow to import, and Linux has no need of it.

        self._folders = DiskFolders(setup["temporary"])
        command = launch.command("portable", {**setup, "folder": self._folders.top})
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._process = launch.start_process(command, stdout=file)
        assert self._process.stdin
        super().__init__(self._process.pid, file, self._process.stdin.fileno(), self._folders.top)
        self._states: queue.SimpleQueue[State] = queue.SimpleQueue()
        # Windows cannot wait on a pipe with a time limit, but a thread can.
        threading.Thread(target=self._relay_notifications, daemon=True).start()

    def _relay_notifications(self) -> None:
        assert self._process.stderr
        with self._process.stderr as pipe:
            while pipe.read(1) == BELL:
                self._states.put(State.READY)
        self._states.put(State.GONE)

    def wait(self, seconds: float) -> State:
        import queue

        try:
            return self._states.get(timeout=seconds)
        except queue.Empty:
            return State.BUSY

    def end(self, patience: int) -> Ending:
        assert self._process.stdin
        try:
            code: int | None = self._process.wait(patience)
        except subprocess.TimeoutExpired:
            code = None
            self._process.kill()
            self._process.wait()
        self._folders.close()
        with self._process.stdin, self._file:
            return Ending(code, 0, self.read())


class Meter:
    """Asks the operating system what one process has used."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._cpu_before, self._asked_at = 0.0, monotonic()

    def usage(self, reply_bytes: int) -> Usage | None:
        import psutil

        try:
            process = psutil.Process(self._pid)
            cpu = sum(process.cpu_times()[:2])
            memory_mb = process.memory_info().rss >> 20
            threads = process.num_threads()
            is_idle = cpu - self._cpu_before < _IDLE_SHARE * (monotonic() - self._asked_at)
            is_blocked = _is_asleep(process) if sys.platform == "linux" else is_idle
        except (psutil.Error, OSError):
            return None  # It, or one of its threads, has just ended.
        self._cpu_before, self._asked_at = cpu, monotonic()
        return Usage(cpu, memory_mb, threads, is_blocked, reply_bytes)


def _is_asleep(process: Any) -> bool:
    import psutil

    states = (psutil.Process(thread.id).status() for thread in process.threads())
    return all(state in (psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE) for state in states)


def _is_too_large(folder: str, pid: int) -> bool:
    """Counts the files that are deleted but still open too, where the system shows them."""
    sizes: dict[int, int] = {}
    waiting = [folder, f"/proc/{pid}/fd"] if sys.platform == "linux" else [folder]
    for path in waiting:  # Grows as it goes.
        try:
            entries = list(os.scandir(path))
        except FileNotFoundError:
            continue
        except OSError:  # It is too deep to name, or was made unreadable.
            if path.startswith(folder):
                return True
            continue
        for entry in entries:
            with contextlib.suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                if path.startswith(folder) or os.readlink(entry).startswith(folder):
                    status = os.stat(entry)
                    sizes[status.st_ino] = status.st_size
        if len(sizes) > MAX_ENTRIES:
            return True
    return sum(sizes.values()) > MAX_BYTES or _bytes_written(pid) > _MOST_WRITTEN


def _bytes_written(pid: int) -> int:
    import psutil

    with contextlib.suppress(psutil.Error, AttributeError):  # macOS does not count them.
        return psutil.Process(pid).io_counters().write_bytes
    return 0
