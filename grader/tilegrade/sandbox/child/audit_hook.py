"""The rules on files, sockets and processes, the same on every platform.

Where the kernel has no guards to offer, an audit hook applies them. That stops honest mistakes,
so that nothing passes at home and fails in grading. It does not stop an attacker.
"""

import errno
import os
import sys
from typing import Any

_INSTALLED = ("site-packages", "dist-packages")
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_TRUNC | os.O_CREAT
_COMMAND_NOT_RUN = 127 << 8
_REFUSED = frozenset(
    [
        "socket.__new__",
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
        "os.remove",
        "os.rename",
        "os.mkdir",
        "os.rmdir",
        "os.chmod",
        "os.chown",
        "os.link",
        "os.symlink",
        "os.truncate",
        "os.utime",
        "os.chdir",
        "resource.setrlimit",
    ]
)


def search_folders(packages: dict[str, str]) -> list[str]:
    """Folders that an import lists. What is in them is not thereby readable."""
    return [*filter(os.path.isdir, sys.path), *map(os.path.dirname, packages.values())]


def readable_paths(packages: dict[str, str]) -> list[str]:
    """The standard library and the allowed packages, but not the grader installed among them."""
    paths = [*filter(os.path.isfile, sys.path), "/dev/urandom"]
    for folder in filter(os.path.isdir, sys.path):
        paths += [entry.path for entry in os.scandir(folder) if entry.name not in _INSTALLED]
    for location in packages.values():
        paths += [location, f"{location}.libs"]
    return paths


def install(packages: dict[str, str]) -> None:
    def normal(path: Any) -> str:
        return os.path.normcase(os.path.abspath(os.fsdecode(path))) + os.sep

    readable = tuple(map(normal, readable_paths(packages)))
    listable = set(map(normal, search_folders(packages)))

    def allowed(event: str, args: tuple[Any, ...]) -> bool:
        if event == "open":
            path, _, flags = args
            if isinstance(path, int) or path == os.devnull:
                return True
            return not flags & _WRITES and normal(path).startswith(readable)
        if event in ("os.listdir", "os.scandir"):
            folder = normal("." if args[0] is None or isinstance(args[0], int) else args[0])
            return folder in listable or folder.startswith(readable)
        if event == "sqlite3.connect":
            database = os.fsdecode(args[0])  # Python 3.10 gives bytes.
            return database == ":memory:" or database.endswith("?mode=memory&cache=shared")
        return event not in _REFUSED

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if not allowed(event, args):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    # Under seccomp, `os.system("clear")` fails without raising. So it must here.
    os.system = lambda command: _COMMAND_NOT_RUN
    sys.addaudithook(hook)
