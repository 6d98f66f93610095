"""The Linux back end: children are forked from a zygote, under Landlock and seccomp."""

import contextlib
import json
import os
import select
import socket
import subprocess
import sys

from tilegrade.model.errors import SandboxError
from tilegrade.model.settings import Limits
from tilegrade.sandbox import launch
from tilegrade.sandbox.backend import Backend, Ending, GuardResults, Libraries, Setup, State
from tilegrade.sandbox.child.disk_folders import remove_folder
from tilegrade.sandbox.child.wire import KILLED, PAIR
from tilegrade.sandbox.processes import FileProcess, NativeBackend, PlainBackend

_STACK_BYTES = 256 << 20
_ZYGOTE_PATIENCE = 120


def open_backend(limits: Limits, setup: Setup) -> Backend:
    """Where there can be no zygote, children are plain processes."""
    can_fork = sys.platform == "linux" and "fork" not in setup["without"]
    return (KernelBackend if can_fork else PlainBackend)(limits, setup)


class KernelBackend(NativeBackend):
    name = "kernel"

    def __init__(self, limits: Limits, setup: Setup) -> None:
        super().__init__(limits, setup)
        self._zygotes: dict[Libraries, Zygote] = {}

    def missing_guards(self) -> dict[str, str]:
        return self._zygote(next(iter(self._zygotes), Libraries())).missing_guards()

    def try_guards(self, with_limits: bool = False) -> GuardResults:
        """With every guard on, its children have no audit hook, so a second zygote is spared."""
        return super().try_guards(with_limits) if self.missing_guards() else self.probe(with_limits)

    def prepare(self, libraries: Libraries) -> None:
        self._zygote(libraries)

    def start(self, libraries: Libraries) -> "ForkedProcess":
        zygote = self._zygote(libraries)
        if zygote.missing_guards().keys() != self.missing_guards().keys():
            raise SandboxError("The sandbox's guards changed. Try again.")
        return ForkedProcess(zygote)

    def close(self) -> None:
        while self._zygotes:
            self._zygotes.popitem()[1].close()

    def _zygote(self, libraries: Libraries) -> "Zygote":
        zygote = self._zygotes.get(libraries)
        if zygote is None or not zygote.is_alive:
            if zygote:
                zygote.close()
            setup = launch.with_libraries(self._setup, libraries)
            zygote = self._zygotes[libraries] = Zygote(launch.command("zygote", setup))
        return zygote


class Zygote:
    """A clean interpreter that forks children. It starts in the background."""

    def __init__(self, command: list[str]) -> None:
        import resource

        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._socket.settimeout(_ZYGOTE_PATIENCE)
        self._lacking: dict[str, str] | None = None
        self.on_disk: str | None = None  # Where its children write, if that is not in memory.
        # Room for deep recursion is laid out as a program starts, so it must be inherited.
        soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
        stack = _STACK_BYTES if hard == resource.RLIM_INFINITY else min(_STACK_BYTES, hard)
        resource.setrlimit(resource.RLIMIT_STACK, (stack, hard))
        try:
            self._process = launch.start_process(command, stdin=theirs.fileno())
        finally:
            resource.setrlimit(resource.RLIMIT_STACK, (soft, hard))
            theirs.close()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def missing_guards(self) -> dict[str, str]:
        """Each kernel guard that it could not apply, and why."""
        if self._lacking is None:
            self._lacking, self.on_disk = json.loads(self._receive())
        return self._lacking

    def request(self, pair: tuple[int, int], descriptors: tuple[int, ...] = ()) -> tuple[int, ...]:
        self.missing_guards()
        with contextlib.suppress(OSError):  # If it has gone, receiving says why.
            socket.send_fds(self._socket, [PAIR.pack(*pair)], descriptors)
        return PAIR.unpack(self._receive())

    def _receive(self) -> bytes:
        try:
            if message := self._socket.recv(4096):
                return message
            raise EOFError
        except (OSError, EOFError):
            error = self.close().strip().rpartition("\n")[2] or "it was ended from outside"
            raise SandboxError(f"The sandbox stopped ({error}). Try again.") from None
        except BaseException:  # Interrupted, so the next reply would answer the wrong request.
            self.close()
            raise

    def close(self) -> str:
        """Ends it and its children. Returns what it wrote as errors."""
        if self._socket.fileno() < 0:
            return ""
        self._socket.close()
        if self.on_disk:  # It removes that folder as it ends.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_ZYGOTE_PATIENCE)
        self._process.kill()
        errors = self._process.communicate()[1].decode(errors="replace")
        if self.on_disk:  # Unless it was killed.
            remove_folder(self.on_disk)
        return errors


class ForkedProcess(FileProcess):
    def __init__(self, zygote: Zygote) -> None:
        from tilegrade.sandbox.child.guards import memory_file

        self._zygote = zygote
        self._file = open(memory_file(), "r+b", buffering=0)  # noqa: SIM115
        their_wait_pipe, self._notify_pipe = os.pipe()
        self._wait_pipe, their_notify_pipe = os.pipe()
        self._poller = select.poll()
        self._poller.register(self._wait_pipe, select.POLLIN)
        os.set_blocking(self._notify_pipe, False)
        descriptors = their_wait_pipe, self._file.fileno(), their_notify_pipe
        try:
            pid, place = zygote.request((0, 0), descriptors)
        except BaseException:
            self._close()
            raise
        finally:
            os.close(their_wait_pipe)
            os.close(their_notify_pipe)
        on_disk = zygote.on_disk and os.path.join(zygote.on_disk, str(place), "")
        super().__init__(pid, self._file, self._notify_pipe, on_disk)

    def wait(self, seconds: float) -> State:
        if not self._poller.poll(seconds * 1000):
            return State.BUSY
        return State.READY if os.read(self._wait_pipe, 1) else State.GONE

    def end(self, patience: int) -> Ending:
        try:
            code, peak_mb = self._zygote.request((self._pid, patience))
            return Ending(None if code == KILLED else code, peak_mb, self.read())
        finally:
            self._close()

    def _close(self) -> None:
        self._file.close()
        os.close(self._notify_pipe)
        os.close(self._wait_pipe)
