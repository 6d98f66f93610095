"""Gives a submission a working folder of its own, which exists only in its process's memory.

`open` and the file functions of `os` are redirected here for any path inside that folder. Every
other path reaches the real function, and so the guards. Nothing is ever written to a disk.
"""

import builtins
import errno
import io
import os
import stat
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain, count
from typing import Any

HOME = os.path.abspath(f"{os.sep}submission")
MAX_BYTES = 32 << 20
_ENTRY_BYTES = 512  # Charged for each file or folder, so that their number is capped too.
_FIRST_DESCRIPTOR = 100_000  # Above any real one.
_MODE_FLAGS = {
    "w": os.O_CREAT | os.O_TRUNC,
    "a": os.O_CREAT | os.O_APPEND,
    "x": os.O_CREAT | os.O_EXCL,
}
_KEEP_REAL_FUNCTIONS = ("bz2", "shutil", "tarfile", "tempfile", "tokenize")
_FULL = f"Files that your code writes may hold {MAX_BYTES >> 20} MB in all, and more was written"


def _error(number: int, path: Any) -> OSError:
    return OSError(number, os.strerror(number), os.fspath(path))


class _Entry:
    """A file or a folder. It counts against the cap for as long as anything refers to it."""

    bytes_in_use = 0

    def __init__(self, content: bytes = b"", is_folder: bool = False) -> None:
        self.content = io.BytesIO(content)
        self.size = len(content)
        self.is_folder = is_folder
        self.is_cut_short = False
        self._charged = 0

    def charge(self, size: int) -> bool:
        """Whether there is room for it to be that large."""
        more = size + _ENTRY_BYTES - self._charged
        if more > 0 and _Entry.bytes_in_use + more > MAX_BYTES:
            return False
        _Entry.bytes_in_use += more
        self._charged += more
        return True

    def truncate(self, size: int) -> None:
        self.content.truncate(size)
        self.size, self.is_cut_short = min(size, self.size), False
        self.charge(self.size)

    def stat(self) -> os.stat_result:
        mode = stat.S_IFDIR | 0o755 if self.is_folder else stat.S_IFREG | 0o644
        now = int(time.time())
        return os.stat_result((mode, id(self), 0, 1, 0, 0, self.size, now, now, now))

    def __del__(self) -> None:
        type(self).bytes_in_use -= self._charged  # At exit, the module's names may be gone.


class VirtualFile(io.RawIOBase):
    """A stream with a descriptor that `open` and the functions of `os` know, and no kernel does."""

    _descriptor = 0

    def fileno(self) -> int:
        if not self._descriptor:
            self._descriptor = next(_numbers)
            _by_descriptor[self._descriptor] = self
        return self._descriptor

    def close(self) -> None:
        _by_descriptor.pop(self._descriptor, None)
        super().close()


class _OpenFile(VirtualFile):
    """Writing past the cap is ignored, so that a long log costs nothing. Reading it back fails."""

    def __init__(self, entry: _Entry, name: Any, flags: int) -> None:
        self.entry, self.name, self._flags = entry, name, flags
        self.mode = "rb+" if flags & os.O_RDWR else "wb" if flags & os.O_WRONLY else "rb"
        self._position = entry.size if flags & os.O_APPEND else 0

    def readable(self) -> bool:
        return self.mode != "wb"

    def writable(self) -> bool:
        return self.mode != "rb"

    def seekable(self) -> bool:
        return True

    def _read_with(self, method: Callable[[Any], Any], argument: Any) -> Any:
        self._require(self.readable(), "not readable")
        if self.entry.is_cut_short:
            raise OSError(errno.ENOSPC, _FULL, self.name)
        self.entry.content.seek(self._position)
        result = method(argument)
        self._position = self.entry.content.tell()
        return result

    def read(self, size: int | None = -1) -> Any:
        return self._read_with(self.entry.content.read, size)

    def readline(self, size: int | None = -1) -> Any:
        return self._read_with(self.entry.content.readline, size)

    def readinto(self, buffer: Any) -> Any:
        return self._read_with(self.entry.content.readinto, buffer)

    def write(self, data: Any) -> int:
        self._require(self.writable(), "not writable")
        entry, length = self.entry, memoryview(data).nbytes
        start = entry.size if self._flags & os.O_APPEND else self._position
        self._position = start + length
        if entry.is_cut_short or not entry.charge(max(self._position, entry.size)):
            entry.is_cut_short = True
        else:
            entry.content.seek(start)
            entry.content.write(data)
            entry.size = max(self._position, entry.size)
        return length

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max((0, self._position, self.entry.size)[whence] + offset, 0)
        return self._position

    def truncate(self, size: int | None = None) -> int:
        self._require(self.writable(), "not writable")
        self.entry.truncate(self._position if size is None else size)
        return self.entry.size

    def stat(self) -> os.stat_result:
        return self.entry.stat()

    def _require(self, is_allowed: bool, complaint: str) -> None:
        if self.closed:
            raise ValueError("I/O operation on closed file.")
        if not is_allowed:
            raise io.UnsupportedOperation(complaint)


_numbers = count(_FIRST_DESCRIPTOR)
_by_descriptor: dict[int, Any] = {}


class _DirEntry(os.PathLike[str]):
    def __init__(self, folder: str, name: str, entry: _Entry) -> None:
        self.name, self.path, self._entry = name, os.path.join(folder, name), entry

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, follow_symlinks: bool = True) -> bool:
        return self._entry.is_folder

    def is_file(self, follow_symlinks: bool = True) -> bool:
        return not self._entry.is_folder

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink

    def stat(self, follow_symlinks: bool = True) -> os.stat_result:
        return self._entry.stat()


class _Listing(chain):  # type: ignore[type-arg]
    """What `os.scandir` returns: an iterator that is also a context manager."""

    def __enter__(self) -> "_Listing":
        return self

    def close(self, *error: object) -> None:
        pass

    __exit__ = close


class PrivateFolder:
    """A working folder in memory. A method named after a function of `os` stands in for it."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}  # By absolute path.
        self._current = HOME
        self.aliases: list[str] = []  # Folders of the tests', whose paths lead into this one.
        self.reset({})

    def reset(self, files: Mapping[str, bytes]) -> None:
        """Leaves only these, by their relative paths. They are not charged to the cap."""
        self._current = HOME
        self._entries = {HOME: _Entry(is_folder=True)}
        for name, content in files.items():
            if self.holds(name):
                path = self.absolute(name)
                self._entries[path] = _Entry(content)
                while path != HOME and (path := os.path.dirname(path)) not in self._entries:
                    self._entries[path] = _Entry(is_folder=True)

    def install(self) -> None:
        for name in _KEEP_REAL_FUNCTIONS:  # Pyodide has imported these already.
            sys.modules.pop(name, None)
        builtins.open = io.open = self._redirect(io.open, self._open_file)
        vars(sys.modules["_io"]).update(open=io.open)  # For `runpy`, and modules loaded by path.
        stand_ins: dict[str, Callable[..., Any]] = {
            "open": lambda path, flags, *_, **__: self._open(path, flags).fileno(),
            "stat lstat": lambda path, **_: self._entry(path).stat(),
            "access": lambda path, *_, **__: self.absolute(path) in self._entries,
            "chmod utime": lambda path, *_, **__: self._entry(path) and None,
            "listxattr": lambda path, **_: [],
            "listdir": lambda path: [entry.name for entry in self.scandir(path)],
            "scandir": self.scandir,
            "mkdir": self.mkdir,
            "chdir": self.chdir,
            "rmdir": self.rmdir,
            "remove unlink": self.remove,
            "rename replace": self.rename,
        }
        for names, private in stand_ins.items():
            for name in filter(partial(hasattr, os), names.split()):
                setattr(os, name, self._redirect(getattr(os, name), private))
        for name, method in (("lseek", "seek"), ("fstat", "stat"), ("fsync", "flush")):
            setattr(os, name, partial(_by_number, getattr(os, name), method))
        for name in ("read", "write", "close"):
            setattr(os, name, partial(_by_number, getattr(os, name), name))
        vars(os).update(umask=lambda mask: 0o022)
        for module in (os, sys.modules[os.name]):  # The import system uses the second.
            vars(module).update(getcwd=lambda: self._current)
        if os.name == "nt":  # There, these do not go through `os`.
            import genericpath

            for name in ("exists", "isfile", "isdir"):
                setattr(os.path, name, getattr(genericpath, name))
            vars(os.path).update(abspath=self._normalised)

    def _redirect(self, real: Callable[..., Any], private: Callable[..., Any]) -> Any:
        def choose(*args: Any, **options: Any) -> Any:
            path, *rest = args or (options.pop("file", None) or options.pop("path", None),)
            path = os.curdir if path is None else path
            if isinstance(path, str | bytes | os.PathLike) and path not in ("", os.devnull):
                if self.holds(path):
                    return private(path, *rest, **options)
                return real(path if os.path.isabs(path) else self.absolute(path), *rest, **options)
            return (private if path in _by_descriptor else real)(path, *rest, **options)

        return partial(choose)  # Like a built-in, and unlike a function, it never becomes a method.

    def _normalised(self, path: Any) -> str:
        return os.path.normpath(os.path.join(self._current, os.fsdecode(path)))

    def absolute(self, path: Any) -> str:
        found = self._normalised(path)
        for alias in self.aliases:
            if not os.path.isabs(alias):  # The tests run on Windows, and this in WebAssembly.
                alias, turned = alias.replace("\\", os.sep), found.replace("\\", os.sep)
                found = turned[turned.index(alias) :] if alias in turned else found
            if (found + os.sep).startswith(alias + os.sep):
                found = HOME + found[len(alias) :]
        return found

    def contents(self) -> dict[str, bytes | bool]:
        """By relative path. A folder's content is True."""
        return {
            path[len(HOME) + 1 :].replace(os.sep, "/"): entry.is_folder or entry.content.getvalue()
            for path, entry in self._entries.items()
            if path != HOME
        }

    def put(self, name: str, content: bytes | bool) -> None:
        """Sets what `contents` gives for one path. False removes it."""
        path = os.path.normpath(os.path.join(HOME, name))
        self._entries.pop(path, None)
        if content is not False:
            self._entries[path] = _Entry(is_folder=True) if content is True else _Entry(content)

    def holds(self, path: Any) -> bool:
        return (self.absolute(path) + os.sep).startswith(HOME + os.sep)

    def read(self, path: str) -> bytes | None:
        """None unless there is such a file."""
        entry = self._entries.get(self.absolute(path))
        return entry.content.getvalue() if entry and not entry.is_folder else None

    def is_folder(self, path: Any) -> bool:
        entry = self._entries.get(self.absolute(path))
        return entry is not None and entry.is_folder

    def _entry(self, path: Any, is_folder: bool | None = None) -> _Entry:
        if isinstance(path, int):
            return _by_descriptor[path].entry  # type: ignore[no-any-return]
        if not (entry := self._entries.get(self.absolute(path))):
            raise _error(errno.ENOENT, path)
        if is_folder is not None and entry.is_folder != is_folder:
            raise _error(errno.ENOTDIR if is_folder else errno.EISDIR, path)
        return entry

    def _add(self, path: Any, entry: _Entry) -> bool:
        """Whether there was room."""
        if self.absolute(path) in self._entries:
            raise _error(errno.EEXIST, path)
        if not self.is_folder(os.path.dirname(self.absolute(path))):
            raise _error(errno.ENOENT, path)
        if has_room := entry.charge(entry.size):
            self._entries[self.absolute(path)] = entry
        return has_room

    def _open(self, path: Any, flags: int) -> _OpenFile:
        if flags & os.O_EXCL or (flags & os.O_CREAT and self.absolute(path) not in self._entries):
            if not flags & os.O_CREAT:
                raise _error(errno.EINVAL, path)
            entry = _Entry()
            entry.is_cut_short = not self._add(path, entry)
        else:
            entry = self._entry(path, is_folder=False)
            if flags & os.O_TRUNC:
                entry.truncate(0)
        return _OpenFile(entry, os.fspath(path), flags)

    def _open_file(
        self,
        file: Any,
        mode: str = "r",
        buffering: int = -1,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        closefd: bool = True,
        opener: Callable[[Any, int], int] | None = None,
    ) -> Any:
        kind = mode.strip("bt+")
        if kind not in ("r", *_MODE_FLAGS):
            raise ValueError(f"invalid mode: {mode!r}")
        access = os.O_RDWR if "+" in mode else os.O_RDONLY if kind == "r" else os.O_WRONLY
        flags = access | _MODE_FLAGS.get(kind, 0)
        file = opener(file, flags) if opener else file
        raw: Any = _by_descriptor[file] if isinstance(file, int) else self._open(file, flags)
        if "b" in mode:
            return raw
        text = io.TextIOWrapper(raw, encoding, errors, newline, line_buffering=buffering == 1)
        vars(text).update(mode=mode)
        return text

    def scandir(self, path: Any) -> _Listing:
        self._entry(path, is_folder=True)
        folder = self.absolute(path)
        inside = sorted(other for other in self._entries if os.path.dirname(other) == folder)
        given = os.fsdecode(path)
        return _Listing(
            [_DirEntry(given, os.path.basename(it), self._entries[it]) for it in inside]
        )

    def mkdir(self, path: Any, mode: int = 0o777) -> None:
        if not self._add(path, _Entry(is_folder=True)):
            raise OSError(errno.ENOSPC, _FULL, os.fspath(path))

    def chdir(self, path: Any) -> None:
        self._entry(path, is_folder=True)
        self._current = self.absolute(path)

    def rmdir(self, path: Any, dir_fd: None = None) -> None:
        if any(self.scandir(path)):
            raise _error(errno.ENOTEMPTY, path)
        del self._entries[self.absolute(path)]

    def remove(self, path: Any, dir_fd: None = None) -> None:
        self._entry(path, is_folder=False)
        del self._entries[self.absolute(path)]

    def rename(self, source: Any, target: Any) -> None:
        entry, old, new = self._entry(source), self.absolute(source), self.absolute(target)
        if not self.holds(target):
            raise _error(errno.EACCES, target)
        if not self.is_folder(os.path.dirname(new)):
            raise _error(errno.ENOENT, target)
        with suppress(FileNotFoundError):
            self._entry(target, entry.is_folder)  # A file cannot replace a folder.
        inside = [
            path for path in self._entries if entry.is_folder and path.startswith(old + os.sep)
        ]
        for path in (old, *inside):
            self._entries[new + path.removeprefix(old)] = self._entries.pop(path)


def _by_number(real: Callable[..., Any], method: str, descriptor: int, *args: Any) -> Any:
    file = _by_descriptor.get(descriptor)
    return getattr(file, method)(*args) if file else real(descriptor, *args)


FOLDER = PrivateFolder()
