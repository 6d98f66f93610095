"""A clean interpreter that forks a child for each run of a submission.

It never sees a submission, a test, a case or a result, so no child can find one in its memory.
"""

import gc
import json
import os
import resource
import socket
import struct
import sys
from os import close
from time import monotonic, sleep  # The server replaces `time.sleep` with one that has a limit.
from typing import Any, NoReturn

from . import audit_hook, guards
from .disk_folders import DiskFolders
from .folder import FOLDER
from .mounts import MountedFolders, can_mount
from .startup import start_server
from .wire import KILLED, PAIR, Channel

_DESCRIPTORS = struct.Struct("3i")


class Zygote:
    """Prepares once all that a child needs, since each page that a child touches is copied."""

    def __init__(self, setup: dict[str, Any]) -> None:
        self._setup = setup
        self.folders = folders = _open_folders(setup)
        setup["has_mounts"] = isinstance(folders, MountedFolders)
        folder = folders.take()
        self.guards = guards.Guards(setup, os.path.dirname(folder))
        setup["ignores_modes"] = not (setup["has_mounts"] or "seccomp" in self.guards.lacking)
        self._taken: dict[int, str] = {}  # Each child's folder.
        self._channel = Channel()
        with open(os.devnull, "r+b", buffering=0) as nobody:  # Nobody hears the rehearsal.
            self._channel.connect(*[nobody.fileno()] * 3)
            FOLDER.enter(folder)
            self._server = start_server(setup, self._channel)
            gc.freeze()  # Or each child's collector would copy every page that it looks at.
            self._server.rehearse()
            self.guards.finish()
            os.chdir("/")
            folders.remove(folder)
        self._limits = guards.resource_limits(setup["limits"]["memory_mb"])
        if isinstance(folders, MountedFolders):
            folders.seal()
        self._null = os.open(os.devnull, os.O_RDWR)
        gc.freeze()
        gc.enable()

    def start_child(self, descriptors: tuple[int, ...]) -> tuple[int, int]:
        """Its process id, and the number of the place in which its folder lies."""
        place = os.path.dirname(folder := self.folders.take())
        self.guards.prepare_for(place)
        child = guards.fork(self._become_child, os.getpid(), folder, descriptors)
        self._taken[child] = folder
        return child, int(os.path.basename(place))

    def end_child(self, child: int, patience: int) -> tuple[int, int]:
        ending = _reap(child, patience)
        self.folders.remove(self._taken.pop(child))
        return ending

    def close(self) -> None:
        for child in self._taken:
            _reap(child, 0)
        self.folders.close()

    def _become_child(self, zygote: int, folder: str, descriptors: tuple[int, ...]) -> NoReturn:
        guards.drop_privileges(self._setup["account"])
        guards.die_with(zygote)
        for standard in (0, 1, 2):  # Descriptor 0 was the zygote's line to the grader.
            os.dup2(self._null, standard)
        for kind, most in self._limits.items():
            resource.setrlimit(kind, (most, most))
        self.guards.confine_to(os.path.dirname(folder))
        if self._setup["account"]:
            os.listdir(os.path.dirname(os.__file__))  # An account that cannot import is our fault.
        FOLDER.enter(folder)
        if self.guards.lacking and "rules" not in self._setup["without"]:
            audit_hook.install(self._setup["packages"])
        if self.guards.filter:
            self.guards.filter.load()
        self._channel.connect(*descriptors)
        self._server.serve()


def _open_folders(setup: dict[str, Any]) -> MountedFolders | DiskFolders:
    is_root, needed = bool(setup["account"]), [sys.base_prefix, *setup["packages"].values()]
    would_hide = any(path.startswith(MountedFolders.top) for path in needed)
    if "mounts" not in setup["without"] and not would_hide and can_mount(is_root):
        return MountedFolders(is_root)
    return DiskFolders(setup["temporary"], setup["account"])


def _reap(child: int, patience: int) -> tuple[int, int]:
    """Its exit code, or KILLED if it did not end by itself, and its peak memory in MB."""
    deadline = patience and monotonic() + patience
    while deadline and monotonic() < deadline:
        ended, status, usage = os.wait4(child, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status), usage.ru_maxrss >> 10
        sleep(0.0005)
    os.kill(child, 9)  # Not yet waited for, so the number is still this child's.
    return KILLED, os.wait4(child, 0)[2].ru_maxrss >> 10


def main(setup: dict[str, Any]) -> NoReturn:
    """Ends when the grader does, and its children die with it."""
    grader = socket.socket(fileno=0)
    try:
        zygote = Zygote(setup)
        try:
            on_disk = None if setup["has_mounts"] else zygote.folders.top
            grader.send(json.dumps([zygote.guards.lacking, on_disk]).encode())
            _serve(zygote, grader)
        finally:
            zygote.close()
        os._exit(0)
    finally:
        sys.stderr = sys.__stderr__  # The server has captured it, and the grader must see an error.


def _serve(zygote: Zygote, grader: socket.socket) -> None:
    room = socket.CMSG_LEN(_DESCRIPTORS.size)
    while True:
        message, attached, _, _ = grader.recvmsg(PAIR.size, room)
        if not message:
            return
        if attached:
            descriptors = _DESCRIPTORS.unpack(attached[0][2])
            grader.send(PAIR.pack(*zygote.start_child(descriptors)))
            for descriptor in descriptors:
                close(descriptor)
        else:
            grader.send(PAIR.pack(*zygote.end_child(*PAIR.unpack(message))))
