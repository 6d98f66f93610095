"""A clean interpreter that forks a child for each run of a submission.

It never sees a submission, a case or a result, so no child can find one in its memory.
"""

import gc
import json
import os
import resource
import socket
import struct
import time
from typing import Any, NoReturn

from . import guards, rules
from .preparing import prepare_guards
from .private_files import FOLDER
from .serve import Server, rehearse
from .wire import KILLED, PAIR, Channel

_DESCRIPTORS = struct.Struct("3i")


class Zygote:
    def __init__(self, setup: dict[str, Any]) -> None:
        self._setup = setup
        ruleset, self._filter, self.lacking = prepare_guards(setup)
        rehearse()
        rules.restrict_imports(setup["packages"])
        FOLDER.install()
        for name in setup["preload"]:
            __import__(name)
        self._limits = guards.resource_limits(guards.address_space() + (setup["memory_mb"] << 20))
        self._null = os.open(os.devnull, os.O_RDWR)
        guards.drop_privileges(setup["account"])
        os.listdir(os.path.dirname(os.__file__))  # An account that cannot import is our fault.
        if ruleset is not None:
            guards.enforce(ruleset)  # Every child inherits it.
        os.environ.clear()
        gc.freeze()  # Or each child's collector would copy every page that it looks at.
        gc.enable()

    def fork(self, descriptors: tuple[int, ...]) -> int:
        zygote = os.getpid()
        if not (child := os.fork()):
            try:
                self._become_child(zygote, descriptors)
            finally:
                os._exit(1)
        for descriptor in descriptors:
            os.close(descriptor)
        return child

    def _become_child(self, zygote: int, descriptors: tuple[int, ...]) -> NoReturn:
        guards.die_with(zygote)
        for standard in (0, 1, 2):  # Descriptor 0 was the zygote's line to the grader.
            os.dup2(self._null, standard)
        for kind, most in self._limits.items():
            resource.setrlimit(kind, (most, most))
        if self.lacking and "rules" not in self._setup["without"]:
            rules.apply_file_rules(self._setup["packages"])
        if self._filter:
            self._filter.load()
        channel = Channel(*descriptors)
        channel.notify()  # Any failure before this is the grader's.
        Server(channel).serve()


def _reap(child: int, patience: int) -> tuple[int, int]:
    """Its exit code, or KILLED if it did not end by itself, and its peak memory in MB."""
    deadline = patience and time.monotonic() + patience
    while deadline and time.monotonic() < deadline:
        ended, status, usage = os.wait4(child, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status), usage.ru_maxrss >> 10
        time.sleep(0.0005)
    os.kill(child, 9)  # Not yet waited for, so the number is still this child's.
    return KILLED, os.wait4(child, 0)[2].ru_maxrss >> 10


def main(setup: dict[str, Any]) -> NoReturn:
    grader = socket.socket(fileno=0)
    zygote = Zygote(setup)
    grader.send(json.dumps(zygote.lacking).encode())
    # After a fork, each page that this loop touches costs a fault. So it touches few.
    room = socket.CMSG_LEN(_DESCRIPTORS.size)
    while True:  # Ends when the grader does, and its child dies with it.
        message, attached, _, _ = grader.recvmsg(PAIR.size, room)
        if not message:
            os._exit(0)
        if attached:
            grader.send(PAIR.pack(zygote.fork(_DESCRIPTORS.unpack(attached[0][2])), 0))
        else:
            child, patience = PAIR.unpack(message)
            grader.send(PAIR.pack(*_reap(child, patience)))
