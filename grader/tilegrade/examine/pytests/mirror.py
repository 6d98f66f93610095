"""Keeps the files that a test makes, and those that student code makes, the same on both sides."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from io import FileIO
from pathlib import Path, PurePath
from time import time as _now
from typing import Any, cast

from tilegrade.sandbox.child.boundary.copies import is_real_path
from tilegrade.sandbox.child.boundary.peer import changed_files

MAX_FILES, MAX_BYTES = 1000, 64 << 20  # Of what student code may add, in all.
_CODE = (".py", ".pyc", ".pyw", ".pyd", ".pth", ".so", ".dll", ".exe", ".bat", ".zip", ".egg")
_CLOCK_TICK, _MAX_PATH = 0.05, 1000
_scandir, _makedirs, _remove = os.scandir, os.makedirs, os.remove  # A test may patch the originals.


class Mirror:
    """The course's own files are never overwritten, and are sent only once a test names them."""

    def __init__(self, folder: str, course_files: Collection[str], given: Collection[str]) -> None:
        self.folder = folder
        self._course_files = {path.casefold() for path in course_files}
        self._data = {it for it in course_files if not it.endswith(_CODE) and it not in given}
        self._named: set[str] = set()
        self._stamps: dict[str, Any] = {}
        self._settled: dict[str, tuple[object, bytes]] = {}
        self._files_left, self._bytes_left = MAX_FILES, MAX_BYTES

    def forget_sent(self) -> None:
        self._stamps = {}

    def note_paths(self, value: object, depth: int = 0) -> None:
        """Shares the data files that a test names among its arguments, or in its input."""
        if not self._data:
            return
        if type(value) is str or is_real_path(type(value)):
            if path := self._relative(str(value)[:_MAX_PATH].strip()):
                self._named |= {it for it in self._data if f"{it}/".startswith(f"{path}/")}
        elif depth < 5 and type(value) in (tuple, list) and len(items := cast(Any, value)) < 20:
            for item in items:
                self.note_paths(item, depth + 1)

    def path_for(self, text: str) -> PurePath:
        """For a path of the student's. It can be read only where they could have written."""
        return Path(text) if self._is_allowed(self._relative(text)) else PurePath(text)

    def _relative(self, text: str) -> str:
        """Empty unless it is inside the folder."""
        path = os.path.normpath(os.path.join(self.folder, text))
        is_inside = path.startswith(self.folder + os.sep)
        return path[len(self.folder) + 1 :].replace(os.sep, "/") if is_inside else ""

    def _look(self, prefix: str, stamps: dict[str, Any]) -> dict[str, Any]:
        with suppress(OSError), _scandir(f"{self.folder}/{prefix}") as entries:
            for entry in entries:
                path = prefix + entry.name
                if entry.is_dir(follow_symlinks=False):
                    if entry.name != ".hypothesis":
                        stamps[path] = True
                        self._look(f"{path}/", stamps)
                elif (
                    path in self._named or path.casefold() not in self._course_files
                ) and not entry.is_symlink():
                    stamps[path] = self._read(path, entry.stat())
        return stamps

    def _read(self, path: str, status: os.stat_result) -> bytes:
        """A file's time is trusted once it is old enough for another change to move it."""
        stamp = status.st_size, status.st_mtime_ns
        if path in self._settled and self._settled[path][0] == stamp:
            return self._settled[path][1]
        is_settled = _now() - status.st_mtime > _CLOCK_TICK
        with FileIO(f"{self.folder}/{path}") as file:
            content = file.readall()
        if is_settled:
            self._settled[path] = stamp, content
        return content

    def changes(self) -> tuple[tuple[str, Any], ...]:
        before, self._stamps = self._stamps, self._look("", {})
        return () if before == self._stamps else changed_files(before, self._stamps)

    def apply(self, changes: Any) -> None:
        """The changes are the student's, so each path is checked."""
        for path, content in changes:
            if type(path) is str and type(content) in (bytes, bool) and self._is_allowed(path):
                with suppress(OSError, ValueError):
                    self._write(f"{self.folder}/{path}", content)
        self._stamps = self._look("", {})

    def _is_allowed(self, path: str) -> bool:
        folded = path.casefold()
        names = folded.split("/")
        is_inside = all(name and name == name.rstrip(". ") for name in names)
        is_plain = is_inside and not set(path) & set("\\:") and names[0] != ".hypothesis"
        is_course = any(f"{it}/".startswith(f"{folded}/") for it in self._course_files)
        return is_plain and not is_course and not folded.endswith(_CODE) and len(names) < 30

    def _write(self, path: str, content: bytes | bool) -> None:
        if content is False:
            shutil.rmtree(path) if os.path.isdir(path) else _remove(path)
            return
        self._files_left -= not os.path.exists(path)
        self._bytes_left -= 0 if content is True else len(content)
        if self._files_left < 0 or self._bytes_left < 0:
            return
        if content is True:
            _makedirs(path, exist_ok=True)
        else:
            with FileIO(path, "w") as file:
                file.write(content)
