"""The kernel's guards, on Linux: privileges, resource limits, Landlock and seccomp."""

import ctypes
import json
import os
import resource
import signal
import socket
import struct
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .audit_hook import readable_paths, search_folders
from .wire import MAX_EXCHANGE_BYTES

_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 22, 38
_SECCOMP_MODE_FILTER = 2
_LANDLOCK_RESTRICT_SELF = 446  # The same on x86_64 and aarch64.
_MFD_CLOEXEC = 1
_CAPABILITY_VERSION_3 = 0x20080522
_MAX_MESSAGE_BYTES = 1 << 16

libc = ctypes.CDLL(None, use_errno=True)
libc.prctl.argtypes = [ctypes.c_int] + [ctypes.c_ulong] * 4


def checked(result: int, action: str) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"could not {action}: {os.strerror(ctypes.get_errno())}")
    return result


def _prctl(option: int, first: int, second: int = 0) -> None:
    checked(libc.prctl(option, first, second, 0, 0), "restrict the process")


def fork(work: Callable[..., object], *args: object) -> int:
    """Does the work in a new process, which exits with 1 if that raises. Gives its id."""
    if not (child := os.fork()):
        try:
            work(*args)
            os._exit(0)
        finally:
            os._exit(1)
    return child


def memory_file() -> int:
    """Through libc, since conda builds Python without `os.memfd_create`."""
    return checked(libc.memfd_create(b"tilegrade", _MFD_CLOEXEC), "make a file in memory")


def die_with(parent: int) -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def drop_privileges(account: tuple[int, int] | None) -> None:
    if account:
        user, group = account
        os.setgroups([])
        os.setgid(group)
        os.setuid(user)
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)
    header, no_capabilities = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3), (ctypes.c_uint32 * 6)()
    checked(libc.capset(header, no_capabilities), "drop its capabilities")


class SyscallFilter:
    """A compiled seccomp program, laid out so that a child pays only to load it."""

    def __init__(self, program: bytes) -> None:
        self._instructions = ctypes.create_string_buffer(program)
        header = struct.pack("HP", len(program) // 8, ctypes.addressof(self._instructions))
        self._header = ctypes.create_string_buffer(header)

    def load(self) -> None:
        _prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(self._header))


class Guards:
    """The seccomp filter and the Landlock rules. `lacking` says why either cannot be had."""

    def __init__(self, setup: dict[str, Any], first_place: str) -> None:
        # These are read now, since a child's folder is later on the path. No import may use that.
        self._import_path, packages = sys.path + setup["guard_folders"], setup["packages"]
        self._readable, self._listable = readable_paths(packages), search_folders(packages)
        self._readable += _shared_libraries()
        self._rulesets: dict[str, int] = {}
        switched_off = {"landlock", "seccomp"} & {*setup["without"]}
        self.lacking = dict.fromkeys(sorted(switched_off), "it is switched off")
        self._first = self._start(first_place, lambda: _seccomp_program(setup["has_mounts"]))

    def finish(self) -> None:
        """They are built while the zygote imports its libraries."""
        program = self._receive(*self._first)
        self.filter = SyscallFilter(program) if program else None

    def prepare_for(self, place: str) -> None:
        """Each place has rules of its own, so that children alive at once share no files."""
        if self._rulesets and place not in self._rulesets:
            self._receive(*self._start(place, bytes))
            if place not in self._rulesets:
                raise OSError(self.lacking["landlock"])

    def confine_to(self, place: str) -> None:
        if self._rulesets:
            result = libc.syscall(_LANDLOCK_RESTRICT_SELF, self._rulesets[place], 0)
            checked(result, "apply the Landlock rules")
        for ruleset in self._rulesets.values():
            os.close(ruleset)

    def _start(
        self, place: str, make_program: Callable[[], bytes]
    ) -> tuple[str, int, socket.socket]:
        """Their libraries import much, and register work for every fork.

        So they run in a process that is thrown away, which makes each child a millisecond cheaper.
        """
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            return place, fork(self._build_and_send, place, make_program, theirs), ours

    def _receive(self, place: str, builder: int, ours: socket.socket) -> bytes:
        with ours:
            message, rulesets, _, _ = socket.recv_fds(ours, _MAX_MESSAGE_BYTES, 1)
        os.waitpid(builder, 0)
        if not message:
            raise OSError("its guards could not be built")
        program, self.lacking = json.loads(message)
        if rulesets:
            self._rulesets[place] = rulesets[0]
        return bytes.fromhex(program)

    def _build_and_send(
        self, place: str, make_program: Callable[[], bytes], zygote: socket.socket
    ) -> None:
        sys.path[:] = self._import_path
        rulesets, program, lacking = [], b"", self.lacking
        try:
            if "seccomp" not in lacking:
                program = make_program()
        except Exception as error:
            lacking["seccomp"] = str(error)
        try:
            if "landlock" not in lacking:
                rulesets.append(_landlock_ruleset(self._readable, self._listable, place))
        except Exception as error:
            lacking["landlock"] = str(error)
        socket.send_fds(zygote, [json.dumps([program.hex(), lacking]).encode()], rulesets)


def _seccomp_program(has_mounts: bool) -> bytes:
    """Raises unless the kernel accepts it."""
    from .syscalls import allow_list

    def load() -> None:
        drop_privileges(None)
        SyscallFilter(program).load()

    with open(memory_file(), "w+b") as exported:
        allow_list(has_mounts).export_bpf(exported)
        exported.seek(0)
        program = exported.read()
    if os.waitstatus_to_exitcode(os.waitpid(fork(load), 0)[1]) == 1:
        raise OSError("the kernel refused the filter")
    return program


def _landlock_ruleset(readable: list[str], listable: list[str], writable: str) -> int:
    """A descriptor of the rules: read what an import needs, and write plain files in one place."""
    # It would import its helpers for tests, which take longer than all the rest of this.
    sys.modules["landlockpy.testing"] = ModuleType("landlockpy.testing")
    from landlockpy import AccessFS, Ruleset

    with Ruleset() as ruleset:
        for path in filter(os.path.exists, readable):
            listing = AccessFS.READ_DIR if os.path.isdir(path) else AccessFS.NONE
            ruleset.allow_path(path, AccessFS.READ_FILE | listing)
        for folder in listable:
            ruleset.allow_path(folder, AccessFS.READ_DIR)
        ruleset.allow_path(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE)
        access = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.REFER
        access |= AccessFS.READ_DIR | AccessFS.MAKE_DIR | AccessFS.REMOVE_DIR
        ruleset.allow_path(writable, access | AccessFS.MAKE_REG | AccessFS.REMOVE_FILE)
        return os.dup(ruleset.fileno())


def _shared_libraries() -> list[str]:
    """What extension modules link to. A folder that also holds Python packages goes by file."""
    multiarch = f"{os.uname().machine}-linux-gnu"
    paths = ["/etc/ld.so.cache"]
    folders = [f"{sys.base_prefix}/lib", "/usr/lib64", "/usr/lib", "/usr/local/lib", "/lib"]
    paths += [f"/usr/lib/{multiarch}", f"/lib/{multiarch}"]
    folders += filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    for folder in filter(os.path.isdir, set(map(os.path.realpath, folders))):
        paths += [entry.path for entry in os.scandir(folder) if ".so" in entry.name]
    return paths


def resource_limits(memory_mb: int) -> dict[int, int]:
    """For a child that may grow by that much. Raises if the machine allows less."""
    with open("/proc/self/statm") as statm:
        size = int(statm.read().split()[0]) * resource.getpagesize()
    limits = {}
    for kind, option, most in (
        (resource.RLIMIT_AS, "-v", size + (memory_mb << 20)),
        (resource.RLIMIT_FSIZE, "-f", MAX_EXCHANGE_BYTES),
        (resource.RLIMIT_NOFILE, "-n", 64),
        (resource.RLIMIT_CORE, "-c", 0),
    ):
        if 0 <= resource.getrlimit(kind)[1] < most:
            raise OSError(f"this account's `ulimit {option}` is below {most:,}; have it raised")
        limits[kind] = most
    return limits
