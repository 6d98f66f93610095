"""Notices what a test does to its files, its modules and its environment.

Each message to the sandbox carries the changes since the last, and `StudentEnd` repeats them.
"""

import builtins
import os
import shutil
import sys
from collections.abc import Collection
from contextlib import AbstractContextManager, ExitStack, suppress
from io import FileIO
from pathlib import Path, PurePath
from time import time as _now
from types import ModuleType
from typing import Any, cast
from unittest import mock

import pytest
from _pytest.monkeypatch import derive_importpath

from tilegrade.assignment.pytests.process import replaced
from tilegrade.sandbox.child.boundary.copies import is_real_path
from tilegrade.sandbox.child.boundary.peer import SwappedBuiltIns, changes_between
from tilegrade.sandbox.child.boundary.proxies import ProxyClass

MAX_FILES, MAX_BYTES = 1000, 64 << 20  # Of what student code may add, in all.
_CODE = (".py", ".pyc", ".pyw", ".pyd", ".pth", ".so", ".dll", ".exe", ".bat", ".zip", ".egg")
_CLOCK_TICK, _MAX_PATH = 0.05, 1000
# A test may patch the originals.
_scandir, _makedirs, _remove, _getcwd = os.scandir, os.makedirs, os.remove, os.getcwd
_ABSENT = object()
_SEEDED = ("random", "numpy.random")
# The student's own streams already lead to whatever the test has put in these.
_ALREADY_JOINED = [("sys", "stdin"), ("sys", "stdout"), ("sys", "stderr"), ("builtins", "input")]


class PatchWatcher:
    """Notices what a test patches, so that the child can patch it too.

    `shared` names the modules, beside the standard library, that both sides may import.
    """

    def __init__(self, shared: Collection[str]) -> None:
        self._shared = {*shared, *sys.stdlib_module_names}
        # By place and name: the module or class, and its original value.
        self._watched: dict[tuple[str, str], tuple[Any, object]] = {}
        self._sent: dict[tuple[str, str], object] = {}
        self._environment = dict(vars(os.environ)["_data"])  # Quick to compare, unlike `environ`.
        self._sent_variables: dict[str, str] = {}
        self._lifted: dict[tuple[str, str], object] = {}
        self._seeds: dict[str, object] = {}

    def install(self, stack: ExitStack) -> None:
        start_patch, set_attribute = mock._patch.__enter__, pytest.MonkeyPatch.setattr

        def watched_patch(patch: Any) -> Any:
            self._watch(patch.getter(), patch.attribute)
            return start_patch(patch)

        def watched_setattr(patcher: Any, target: Any, *rest: Any, **options: Any) -> None:
            if isinstance(target, str):
                name, owner = derive_importpath(target, False)
                self._watch(owner, name)
            else:
                self._watch(target, rest[0] if rest else options["name"])
            set_attribute(patcher, target, *rest, **options)

        stack.enter_context(replaced(mock._patch, __enter__=watched_patch))
        stack.enter_context(replaced(pytest.MonkeyPatch, setattr=watched_setattr))
        stack.enter_context(replaced(sys, argv=sys.argv[:1]))
        for module in filter(None, map(sys.modules.get, _SEEDED)):
            stack.enter_context(replaced(module, seed=self._seeding(module)))
        for owner, name in ((builtins, "print"), (builtins, "open"), (sys, "argv")):
            self._watch(owner, name)  # Often replaced by plain assignment.

    def _seeding(self, module: Any) -> Any:
        really_seed = module.seed

        def seed(*args: Any, **options: Any) -> None:
            really_seed(*args, **options)
            value = next(iter([*args, *options.values()]), None)
            if type(value) in (int, float, str, bytes):
                self._seeds[module.__name__] = value

        return seed

    def _watch(self, owner: Any, name: str) -> None:
        if type(owner) is ModuleType:
            module = place = owner.__name__
        elif issubclass(type(owner), type) and not issubclass(type(owner), ProxyClass):
            module, place = owner.__module__, f"{owner.__module__}:{owner.__qualname__}"
        else:
            return
        key = place, name
        is_shared = module.partition(".")[0] in self._shared and "<" not in place
        # A given module is a new one each time that the tests are imported.
        is_new = key not in self._watched or self._watched[key][0] is not owner
        if is_shared and is_new and key not in _ALREADY_JOINED:
            self._watched[key] = owner, vars(owner).get(name, _ABSENT)

    def lifted(self) -> AbstractContextManager[None]:
        """Puts the real built-ins back for a while. `take_changes` still sees the test's."""
        current = builtins.__dict__
        originals = {
            name: original
            for (place, name), (_, original) in self._watched.items()
            if place == "builtins" and original is not _ABSENT and current[name] is not original
        }
        self._lifted = {("builtins", name): current[name] for name in originals}
        return SwappedBuiltIns(originals)

    def forget_seeds(self) -> None:
        self._seeds = {}

    def forget_sent(self) -> None:
        """For a new process."""
        self._sent, self._sent_variables = {}, {}

    def take_changes(self) -> dict[str, Any]:
        seeds, self._seeds = tuple(self._seeds.items()), {}
        changes = {"seeds": seeds, "patches": self._patches(), "variables": self._variables()}
        return {name: found for name, found in changes.items() if found}

    def _patches(self) -> tuple[Any, ...]:
        """Each is a "module" or "module:Class", a name, and a new value unless it is undone."""
        found = []
        for key, (owner, original) in self._watched.items():
            value = self._lifted.get(key, owner.__dict__.get(key[1], _ABSENT))
            if value is not self._sent.get(key, original):
                self._sent[key] = value
                found.append(key if value is original else (*key, value))
        return tuple(found)

    def _variables(self) -> tuple[Any, ...]:
        """Of the environment, only what a test has set. The rest may hold the grader's secrets."""
        raw = vars(os.environ).get("_data") or {}
        pairs = raw.items() - self._environment.items() if raw != self._environment else ()
        before = self._sent_variables
        self._sent_variables = {os.fsdecode(name): os.fsdecode(value) for name, value in pairs}
        return changes_between(before, self._sent_variables)


class SharedFolder:
    """Keeps the files that a test or student code makes the same on both sides.

    The course's own files are never overwritten, and are sent only once a test names them.
    """

    def __init__(self, folder: str, course_files: Collection[str], given: Collection[str]) -> None:
        self.folder = folder
        self._course_files = {path.casefold() for path in course_files}
        self._data = {it for it in course_files if not it.endswith(_CODE) and it not in given}
        self._named: set[str] = set()
        self._settled: dict[str, tuple[object, bytes]] = {}
        self._files_left, self._bytes_left = MAX_FILES, MAX_BYTES
        self.forget_sent()

    def forget_sent(self) -> None:
        self._sent: dict[str, Any] = {}  # A content is bytes, or True for a folder.
        self._working_folder = self.folder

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

    def _look(self, prefix: str, contents: dict[str, Any]) -> dict[str, Any]:
        with suppress(OSError), _scandir(f"{self.folder}/{prefix}") as entries:
            for entry in entries:
                path = prefix + entry.name
                if entry.is_dir(follow_symlinks=False):
                    if entry.name != ".hypothesis":
                        contents[path] = True
                        self._look(f"{path}/", contents)
                elif (
                    path in self._named or path.casefold() not in self._course_files
                ) and not entry.is_symlink():
                    contents[path] = self._read(path, entry.stat())
        return contents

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

    def take_changes(self) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        before, self._sent = self._sent, self._look("", {})
        if files := changes_between(before, self._sent):
            changes["files"] = files
        if (folder := _getcwd()) != self._working_folder:
            changes["folder"], self._working_folder = (folder,), folder
        return changes

    def apply(self, changes: Any) -> None:
        """The changes are the student's, so each path is checked."""
        for path, content in changes:
            if type(path) is str and type(content) in (bytes, bool) and self._is_allowed(path):
                with suppress(OSError, ValueError):
                    self._write(f"{self.folder}/{path}", content)
        self._sent = self._look("", {})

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
