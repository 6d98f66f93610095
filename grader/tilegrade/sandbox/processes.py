"""Starts and measures operating-system processes, for the back ends that use them."""

import os
import subprocess
import sys
from typing import IO, Any

from tilegrade.model.errors import GraderError
from tilegrade.sandbox.backend import Usage
from tilegrade.sandbox.child.wire import MAX_EXCHANGE_BYTES


def start_process(
    command: list[str], environment: dict[str, str], folder: str, stdout: IO[bytes] | int
) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        command,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=subprocess.PIPE,
        env=environment,
        cwd=folder,
        start_new_session=True,  # Ctrl-C is for the grader, which then ends its children.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


class ExchangeFile:
    """Holds a request, and after it the child's reply.

    The child shares the file's position, so read it only while the child waits or has ended.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._reply_start: int | None = None

    @property
    def size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def write(self, request: bytes) -> None:
        self._file.seek(0)
        if self._file.write(request) != len(request):
            raise GraderError("There is no room for a temporary file. Free some disk space.")
        self._file.truncate()  # Only now, so that the first page need not be freed and made again.
        self._file.seek(0)
        self._reply_start = len(request)

    def read(self) -> bytes:
        """The reply, once. After that it is empty."""
        start, self._reply_start = self._reply_start, None
        if start is None:
            return b""
        self._file.seek(start)
        return self._file.read(max(min(self.size, MAX_EXCHANGE_BYTES) - start, 0))

    def close(self) -> None:
        self._file.close()


class Meter:
    """Asks the operating system what one process has used."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._cpu_before = 0.0

    def usage(self, reply_bytes: int) -> Usage | None:
        import psutil

        try:
            process = psutil.Process(self._pid)
            cpu = sum(process.cpu_times()[:2])
            memory_mb = process.memory_info().rss >> 20
            threads = process.num_threads()
            is_blocked = _is_asleep(process) if sys.platform == "linux" else cpu == self._cpu_before
        except (psutil.Error, OSError):
            return None  # It, or one of its threads, has just ended.
        self._cpu_before = cpu
        return Usage(cpu, memory_mb, threads, is_blocked, reply_bytes)


def _is_asleep(process: Any) -> bool:
    import psutil

    states = (psutil.Process(thread.id).status() for thread in process.threads())
    return all(state in (psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE) for state in states)
