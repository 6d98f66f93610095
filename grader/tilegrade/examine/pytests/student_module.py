"""Stands in for the student's file when a test imports it, runs it or reads its source."""

import builtins
import importlib.util
import inspect
import multiprocessing.process
import os
import re
import runpy
import subprocess
import sys
from contextlib import ExitStack
from types import MethodType, ModuleType
from typing import Any

from tilegrade.assignment.pytests.importing import Placeholder, course_path
from tilegrade.assignment.pytests.process import NoInput, replaced
from tilegrade.examine.pytests.grader_end import GraderEnd
from tilegrade.examine.pytests.run_log import Halt
from tilegrade.model.source import Source
from tilegrade.sandbox.child.boundary.proxies import Member, Proxy, ProxyClass, is_special

_ABSENT = object()


def is_student_module(value: object) -> bool:
    return type(value).__name__ == "StudentModule"


class StudentFile:
    """The student's file in one child, from one import of the tests."""

    def __init__(self, peer: GraderEnd, source: Source, file: str, is_late: bool) -> None:
        self._peer, self._source, self._file, self._is_late = peer, source, file, is_late
        self._stem = file.removesuffix(".py")
        self.has_run_again = False
        self.has_only_functions = True  # Whether importing the tests took nothing else from it.
        self._input = builtins.input
        self._replaced: dict[tuple[str, str], object] = {}

    def module(self, stem: str) -> ModuleType:
        file = self

        class StudentModule(ModuleType):
            def __getattr__(self, name: str) -> Any:
                return file._get(stem, name)

            def __setattr__(self, name: str, value: object) -> None:
                if is_special(name):
                    vars(self)[name] = value
                else:
                    file._set(stem, name, value)

            def __delattr__(self, name: str) -> None:
                file._delete(stem, name)

            def __dir__(self) -> Any:
                return file._ask("dir", stem)

            @property
            def __dict__(self) -> Any:  # type: ignore[override]
                if course_path(sys._getframe(1).f_code.co_filename):
                    return file._ask("getattr", stem, "__dict__")
                return vars(ModuleType)["__dict__"].__get__(self)

        module = StudentModule(stem)
        del vars(module)["__doc__"]
        StudentModule.__doc__ = property(lambda _: file._find(stem, "__doc__"))  # type: ignore[assignment]
        return module

    def _ask(self, operation: str, stem: str, *operands: object) -> Any:
        return self._peer.request(operation, self._peer.request("module", stem), *operands)

    def _find(self, stem: str, name: str) -> Any:
        if stem == self._stem:
            found = self._peer.request("global", name, self._is_late)
        elif type(found := self._peer.request("import", stem, name)) is Placeholder:
            return found  # The file crashed as it was imported.
        return found[0] if type(found) is tuple and found else _ABSENT

    def _get(self, stem: str, name: str) -> Any:
        if is_special(name):
            raise AttributeError(name)
        value = self._find(stem, name)
        kind, is_main = type(value), stem == self._stem
        if is_main and issubclass(kind, Proxy) and kind.__name__ == "function":
            self._peer.names[value._tilegrade_number] = name
        elif self._peer.is_collecting:
            self.has_only_functions = False
        if value is not _ABSENT:
            return value
        full_name = name if is_main else f"{stem}.{name}"
        if self._peer.is_collecting:
            return self._peer.placeholder_for(Halt(missing=full_name), name)
        self._peer.log.missing = full_name
        raise AttributeError(f"module {stem!r} has no attribute {name!r}")

    def _set(self, stem: str, name: str, value: object) -> None:
        self._replaced.setdefault((stem, name), self._find(stem, name))
        self._ask("setattr", stem, name, value)

    def _delete(self, stem: str, name: str) -> None:
        """`mock.patch` ends by deleting what it set, as it cannot see that the name was there."""
        if (original := self._replaced.pop((stem, name), _ABSENT)) is _ABSENT:
            self._ask("delattr", stem, name)
        else:
            self._ask("setattr", stem, name, original)

    def on_import(self, stem: str) -> None:
        """A test that imports the file itself may be watching what it prints.

        If it provides input, the lines that were left out for want of it are run too.
        """
        if not self._peer.is_collecting and stem == self._stem:
            has_input = builtins.input is not self._input or not isinstance(sys.stdin, NoInput)
            self.has_run_again |= has_input
            self._peer.request("reload", self._cells() if has_input else ())

    def _cells(self) -> tuple[tuple[str, int | None], ...]:
        return tuple((cell.text, cell.number) for cell in self._source.cells)

    def install(self, stack: ExitStack) -> None:
        """Redirects the standard library's other ways to a file's code, until `stack` closes."""
        run_path, run_module, get_source = runpy.run_path, runpy.run_module, inspect.getsource
        spec_from_file, start = importlib.util.spec_from_file_location, subprocess.Popen.__init__
        get_lines = inspect.getsourcelines
        stem = self._stem

        def by_path(path_name: Any, init_globals: Any = None, run_name: Any = None) -> Any:
            if os.path.basename(path_name) != os.path.basename(self._file):
                return run_path(path_name, init_globals, run_name)
            return self._run(run_name or "<run_path>", init_globals)

        def by_name(
            mod_name: str, init_globals: Any = None, run_name: Any = None, alter_sys: bool = False
        ) -> Any:
            if mod_name != stem:
                return run_module(mod_name, init_globals, run_name, alter_sys)
            return self._run(run_name or stem, init_globals)

        def source(value: Any) -> Any:
            if is_student_module(value):
                others = {it.path: it.text for it in self._source.modules}
                return others.get(f"{value.__name__}.py", self._source.main_text)
            found = value.__func__ if type(value) is MethodType else value
            found = found.original() if type(found) is Member else found
            if issubclass(type(found), Proxy | ProxyClass):
                return self._peer.request("source", found)
            return get_source(value)

        def source_lines(value: Any) -> tuple[list[str], int]:
            if is_student_module(value) or self._peer.is_foreign(value):
                return source(value).splitlines(keepends=True), 1
            return get_lines(value)

        def locate(name: str, location: Any = None, **options: Any) -> Any:
            if location is None or os.path.basename(location) != self._file:
                return spec_from_file(name, location, **options)
            return next(filter(None, (it.find_spec(stem, None) for it in sys.meta_path)))

        def start_process(process: Any, args: Any, *rest: Any, **options: Any) -> None:
            if re.search(rf"(?<!\w){re.escape(self._file)}|-m\W+{re.escape(stem)}\b", str(args)):
                self._peer.refuse_test(f"it starts {self._file} as a process. Use runpy.run_path")
            start(process, args, *rest, **options)

        def fork(process: Any) -> None:
            self._peer.refuse_test("it uses multiprocessing. The grader has its own time limit")

        stack.enter_context(replaced(runpy, run_path=by_path, run_module=by_name))
        stack.enter_context(replaced(inspect, getsource=source, getsourcelines=source_lines))
        stack.enter_context(replaced(importlib.util, spec_from_file_location=locate))
        stack.enter_context(replaced(subprocess.Popen, __init__=start_process))
        stack.enter_context(replaced(multiprocessing.process.BaseProcess, start=fork))

    def _run(self, name: str, given: Any) -> Any:
        self.has_run_again = True
        return self._peer.request("script", self._cells(), name, dict(given or {}))
