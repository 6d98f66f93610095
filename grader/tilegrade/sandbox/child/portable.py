"""A child that is a process of its own, for systems with no zygote: Windows and macOS."""

import gc
import os
import sys
import threading
from typing import Any, NoReturn

from . import audit_hook
from .imports import import_packages
from .serve import Server
from .wire import Channel

_STACK_BYTES = 255 << 20  # Windows allows a thread just under 256 MB.


def main(setup: dict[str, Any]) -> NoReturn:
    channel = Channel()
    channel.connect(os.dup(0), os.dup(1), os.dup(2))
    null = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(null, standard)
    import_packages(setup)
    if "rules" not in setup["without"]:
        audit_hook.install(setup["packages"])
    gc.enable()
    # The main thread's stack is too small for deep recursion, and cannot grow.
    threading.stack_size(_STACK_BYTES)
    start = threading.Thread.start  # The server replaces it with one that gives less stack.
    thread = threading.Thread(target=Server(channel, setup["limits"]).serve, daemon=True)
    start(thread)
    grader = os.getppid()
    while thread.is_alive() and (sys.platform == "win32" or os.getppid() == grader):
        thread.join(0.02)  # Wakes often, since only this thread can handle the timer's signal.
    os._exit(1)
