"""Gives each child a file system of its own in memory, and makes every other one read-only.

Its size is an exact cap, and it goes when the zygote does. Landlock does not cover a file's mode
or times, so children may change those only here. Some systems forbid the namespace that it needs.
"""

import ctypes
import os

from .folder import MAX_BYTES, MAX_ENTRIES
from .guards import checked, fork, libc

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_NOSUID_NODEV, _MS_REC, _MS_PRIVATE, _MNT_DETACH = 6, 0x4000, 0x40000, 2
_MOUNT_SETATTR, _AT_RECURSIVE, _READ_ONLY = 442, 0x8000, 1  # The same on x86_64 and aarch64.
_MOST_AT_ONCE = 16


def can_mount(is_root: bool) -> bool:
    """Tried in another process, since Ubuntu lets one enter a namespace and then refuses it all."""

    def attempt() -> None:
        folders = MountedFolders(is_root)
        folders.seal()
        folders.remove(folders.take())

    return os.waitpid(fork(attempt), 0)[1] == 0


class MountedFolders:
    """Moves this process, which must have one thread, into a namespace."""

    top = "/dev/shm"

    def __init__(self, is_root: bool) -> None:
        """With `is_root`, other users stay known there, so that a child can become one."""
        user, group = os.getuid(), os.getgid()
        checked(libc.unshare(_CLONE_NEWNS | (0 if is_root else _CLONE_NEWUSER)), "unshare")
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in () if is_root else maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
        checked(libc.mount(None, b"/", None, _MS_REC | _MS_PRIVATE, None), "mount")
        _mount(self.top, "mode=755")
        # Landlock passes over a mount point, so each has a parent for its child's rule to name.
        self._free = [f"{self.top}/{number}/own" for number in range(_MOST_AT_ONCE)]
        for path in self._free:
            os.makedirs(path)
            os.chmod(os.path.dirname(path), 0o755)  # A child may be another user.

    def seal(self) -> None:
        _mount("/proc", "mode=755")  # /proc/self/exe leads to a mount that would stay writable.
        attributes = (ctypes.c_uint64 * 4)(_READ_ONLY)
        size = ctypes.c_size_t(ctypes.sizeof(attributes))
        checked(libc.syscall(_MOUNT_SETATTR, -1, b"/", _AT_RECURSIVE, attributes, size), "seal")

    def take(self) -> str:
        self._free.remove(path := min(self._free, key=lambda path: (len(path), path)))
        _mount(path, f"size={MAX_BYTES},nr_inodes={MAX_ENTRIES}")
        return path

    def remove(self, path: str) -> None:
        checked(libc.umount2(path.encode(), _MNT_DETACH), "remove a folder")
        self._free.append(path)

    def close(self) -> None:
        pass


def _mount(path: str, options: str) -> None:
    flags = ctypes.c_ulong(_MS_NOSUID_NODEV)
    checked(libc.mount(b"none", path.encode(), b"tmpfs", flags, options.encode()), "mount")
