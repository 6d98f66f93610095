"""A clean interpreter that forks a child for each run of a submission.

It never sees a submission, a case or a result, so no child can find one in its memory.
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
from .imports import import_packages
from .serve import Server
from .wire import KILLED, PAIR, Channel

_DESCRIPTORS = struct.Struct("3i")


class Zygote:
    """Prepares once all that a child needs, since each page that a child touches is copied."""

    def __init__(self, setup: dict[str, Any]) -> None:
        self._setup = setup
        ruleset, self._filter, self.lacking = guards.build(setup)
        import_packages(setup)
        self._limits = guards.resource_limits(setup["limits"]["memory_mb"])
        self._null = os.open(os.devnull, os.O_RDWR)
        guards.drop_privileges(setup["account"])
        os.listdir(os.path.dirname(os.__file__))  # An account that cannot import is our fault.
        if ruleset is not None:
            guards.enforce(ruleset)  # Every child inherits it.
        gc.freeze()  # Or each child's collector would copy every page that it looks at.
        self._channel = Channel()
        self._channel.connect(self._null, self._null, self._null)  # Nobody hears the rehearsal.
        self._server = Server(self._channel, setup["limits"])
        self._server.rehearse()
        gc.freeze()
        gc.enable()

    def become_child(self, zygote: int, descriptors: tuple[int, ...]) -> NoReturn:
        guards.die_with(zygote)
        for standard in (0, 1, 2):  # Descriptor 0 was the zygote's line to the grader.
            os.dup2(self._null, standard)
        for kind, most in self._limits.items():
            resource.setrlimit(kind, (most, most))
        if self.lacking and "rules" not in self._setup["without"]:
            audit_hook.install(self._setup["packages"])
        if self._filter:
            self._filter.load()
        self._channel.connect(*descriptors)
        self._server.serve()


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
    grader, pid = socket.socket(fileno=0), os.getpid()
    room = socket.CMSG_LEN(_DESCRIPTORS.size)
    try:
        zygote = Zygote(setup)
        grader.send(json.dumps(zygote.lacking).encode())
        while True:
            message, attached, _, _ = grader.recvmsg(PAIR.size, room)
            if not message:
                os._exit(0)
            if attached:
                descriptors = _DESCRIPTORS.unpack(attached[0][2])
                grader.send(PAIR.pack(guards.fork(zygote.become_child, pid, descriptors), 0))
                for descriptor in descriptors:
                    close(descriptor)
            else:
                grader.send(PAIR.pack(*_reap(*PAIR.unpack(message))))
    finally:
        sys.stderr = sys.__stderr__  # The server has captured it, and the grader must see an error.
