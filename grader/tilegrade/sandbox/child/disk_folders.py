"""Gives each child an empty folder on a disk, and removes it afterwards."""

import os
from contextlib import suppress

from .folder import empty

_PREFIX = "tilegrade-folders-"


class DiskFolders:
    """Folders in the system's temporary folder. The grader has to watch their size."""

    def __init__(self, temporary: str, account: tuple[int, int] | None = None) -> None:
        _remove_abandoned(temporary)
        self.top = os.path.join(temporary, f"{_PREFIX}{os.getpid()}-{os.urandom(8).hex()}")
        self._in_use: set[str] = set()
        self._account = account
        self._make(self.top)

    def take(self) -> str:
        """The first that is free, so that a lone child's path is always the same."""
        places = (os.path.join(self.top, str(number)) for number in range(len(self._in_use) + 1))
        self._in_use.add(place := next(place for place in places if place not in self._in_use))
        self._make(place)  # It stays, since a Landlock rule names it.
        return os.path.join(place, "own")

    def remove(self, path: str) -> None:
        self._in_use.remove(place := os.path.dirname(path))
        empty(place)

    def _make(self, path: str) -> None:
        os.makedirs(path, 0o700, exist_ok=True)
        if self._account:
            os.chown(path, *self._account)

    def close(self) -> None:
        remove_folder(self.top)


def remove_folder(path: str) -> None:
    with suppress(OSError):  # It is another user's, or another run is removing it.
        if not os.path.islink(path):
            empty(path)
            os.rmdir(path)


def _remove_abandoned(temporary: str) -> None:
    """Those of a run that was killed. No child can read them meanwhile."""
    for name in os.listdir(temporary):
        owner = name.removeprefix(_PREFIX).partition("-")[0]
        if name.startswith(_PREFIX) and owner.isdecimal() and not _is_running(int(owner)):
            remove_folder(os.path.join(temporary, name))


def _is_running(pid: int) -> bool:
    if os.path.isdir("/proc/self"):  # A zygote has no psutil.
        return os.path.isdir(f"/proc/{pid}")
    from psutil import pid_exists

    return pid_exists(pid)
