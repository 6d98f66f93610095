"""The rules on files, sockets and processes, the same on every platform.

Where the kernel has no guards to offer, an audit hook applies them. That stops honest mistakes,
so that nothing passes at home and fails in grading. It does not stop an attacker.
"""

import errno
import os
import sys
from typing import Any

from .folder import FOLDER

_INSTALLED = ("site-packages", "dist-packages")
# What `zoneinfo`, `mimetypes` and matplotlib read.
_SYSTEM_DATA = ("/dev/urandom", "/usr/share/zoneinfo", "/etc/mime.types", "/usr/share/fonts")
_CHANGES = ("os.remove", "os.rmdir", "os.chmod", "os.truncate", "os.utime")
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_TRUNC | os.O_CREAT
_COMMAND_NOT_RUN = 127 << 8
_REFUSED = frozenset(
    [
        "socket.bind",
        "socket.connect",
        "subprocess.Popen",
        "webbrowser.open",
        "_winapi.CreateProcess",
        "_winapi.CreateFile",
        "_posixsubprocess.fork_exec",
        "os.system",
        "os.exec",
        "os.fork",
        "os.forkpty",
        "os.posix_spawn",
        "os.spawn",
        "os.startfile",
        "os.kill",
        "os.killpg",
        "os.chown",
        "os.setxattr",
        "os.removexattr",
        "os.link",
        "os.symlink",
        "resource.setrlimit",
    ]
)


def search_folders(packages: dict[str, str]) -> list[str]:
    """Folders that an import lists. What is in them is not thereby readable."""
    return [*filter(os.path.isdir, sys.path), *map(os.path.dirname, packages.values())]


def readable_paths(packages: dict[str, str]) -> list[str]:
    """The standard library and the allowed packages, but not the grader installed among them."""
    paths = [*filter(os.path.isfile, sys.path), *_SYSTEM_DATA]
    for folder in filter(os.path.isdir, sys.path):
        paths += [entry.path for entry in os.scandir(folder) if entry.name not in _INSTALLED]
    for location in packages.values():
        paths += [location, f"{location}.libs"]
    names = tuple(f"{name.lower()}-" for name in packages)
    for folder in filter(os.path.isdir, set(map(os.path.dirname, packages.values()))):
        paths += [
            entry.path for entry in os.scandir(folder) if entry.name.lower().startswith(names)
        ]
    return paths


def install(packages: dict[str, str]) -> None:
    def normal(path: Any) -> str:
        return os.path.normcase(os.path.abspath(os.fsdecode(path))) + os.sep

    readable = tuple(map(normal, readable_paths(packages)))
    listable = set(map(normal, search_folders(packages)))

    def is_own(path: Any) -> bool:
        return isinstance(path, int) or FOLDER.holds(os.fsdecode(path))

    def may_change(path: Any) -> bool:
        """Under the kernel's guards too, a missing file is missing rather than refused."""
        return is_own(path) or not os.path.lexists(path)

    def may_make(path: Any) -> bool:
        return is_own(path) or not os.path.lexists(os.path.dirname(os.path.abspath(path)))

    def may_read(path: Any) -> bool:
        return is_own(path) or normal(path).startswith(readable) or may_change(path)

    def allowed(event: str, args: tuple[Any, ...]) -> bool:
        if event == "open":
            path, _, flags = args
            return path == os.devnull or (may_make(path) if flags & _WRITES else may_read(path))
        if event in ("os.listdir", "os.scandir"):
            return args[0] is None or may_read(args[0]) or normal(args[0]) in listable
        if event in _CHANGES:
            return may_change(args[0])
        if event in ("os.mkdir", "sqlite3.connect"):
            return may_make(args[0])
        if event == "os.rename":
            return may_change(args[0]) and may_make(args[1])
        if event == "socket.__new__":  # `socketpair` makes these.
            return bool(args[1] == getattr(sys.modules["_socket"], "AF_UNIX", None))
        return event not in _REFUSED

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if not allowed(event, args):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    # Under seccomp, `os.system("clear")` fails without raising. So it must here.
    os.system = lambda command: _COMMAND_NOT_RUN
    sys.addaudithook(hook)
