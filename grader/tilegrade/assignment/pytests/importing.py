"""Imports the course's files from memory, and gives the student's name to a module of ours.

No code is ever read from the assignment folder, so a solution that lies there cannot be imported.
"""

import ast
import builtins
import linecache
import os
import symtable
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from importlib.machinery import ModuleSpec
from importlib.util import decode_source
from pathlib import PurePosixPath
from types import CodeType, ModuleType
from typing import Any

from _pytest.assertion.rewrite import rewrite_asserts

from tilegrade.assignment.pytests.process import mentions
from tilegrade.assignment.pytests.substitutes import gradescope_modules

CODE_FOLDER = os.path.abspath(f"{os.sep}course-tests")  # Not on any disk. It marks their frames.
_OPERATORS = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"


@lru_cache(maxsize=256)
def _compile(path: str, source: bytes) -> CodeType:
    filename = os.path.join(CODE_FOLDER, path)
    tree = ast.parse(source, filename)
    rewrite_asserts(tree, source, filename)
    return compile(tree, filename, "exec", dont_inherit=True)


@lru_cache(maxsize=256)
def _unbound_names(source: bytes) -> frozenset[str]:
    """The global names that a file uses and never defines."""
    tables = [top := symtable.symtable(decode_source(source), "", "exec")]
    for table in tables:
        tables += table.get_children()
    used = {it.get_name() for table in tables for it in table.get_symbols() if it.is_global()}
    bound = {it.get_name() for it in top.get_symbols() if it.is_assigned() or it.is_imported()}
    return frozenset(used - bound)


def _module_name(path: str) -> str:
    return ".".join(part.replace(".", "_") for part in PurePosixPath(path).with_suffix("").parts)


def course_path(filename: str) -> str | None:
    """The path from the assignment folder, if this is the file name of a course's code."""
    inside = filename.startswith(CODE_FOLDER + os.sep)
    return filename[len(CODE_FOLDER) + 1 :] if inside else None


def is_course_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return isinstance(vars(module).get("__loader__") if module else None, CourseImporter)


class CourseImporter:
    """Imports the course's test files from memory.

    Each time that a student's file is imported afresh, both callbacks are given its name.
    """

    def __init__(
        self,
        files: Mapping[str, bytes],
        folder: str,
        student_files: Iterable[str],
        make_student_module: Callable[[str], ModuleType],
        on_student_import: Callable[[str], None] = lambda name: None,
        built_ins: Mapping[str, Any] = {},  # Each module gets these, for Python's own.
    ) -> None:
        self._files, self._folder = files, folder
        self._student_names = [file.removesuffix(".py") for file in student_files]
        self._make_student_module = make_student_module
        self._on_student_import, self._built_ins = on_student_import, built_ins
        self._paths: dict[str, str] = {}  # By the module's name.
        code = [PurePosixPath(path) for path in files if path.endswith(".py")]
        for path in sorted(code, key=lambda path: -len(path.parts)):
            parts = path.parent.parts if path.stem == "__init__" else path.with_suffix("").parts
            # As with pytest, a file can be imported from its own folder too.
            self._paths.update({".".join(parts[start:]): str(path) for start in range(len(parts))})
        self._paths.update({_module_name(str(path)): str(path) for path in code})
        self._packages = {
            name.rsplit(".", depth)[0]
            for name in self._paths
            for depth in range(1, name.count(".") + 1)
        }

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Afterwards, the modules that it made are forgotten."""
        extra = gradescope_modules() if mentions(self._files, b"gradescope_utils") else {}
        names = [*self._paths, *self._packages, *self._student_names, *extra]
        hidden = {name: sys.modules.pop(name) for name in names if name in sys.modules}
        path, sys.path = sys.path, [entry for entry in sys.path if os.path.isabs(entry)]
        sys.modules.update(extra)
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            sys.path = path
            for name in names:
                sys.modules.pop(name, None)
            sys.modules.update(hidden)

    def has(self, path: str) -> bool:
        return path in self._files

    def import_path(self, path: str) -> ModuleType:
        name = _module_name(path)
        __import__(name)
        return sys.modules[name]

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in self._student_names:
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        if name not in self._paths and name not in self._packages:
            return None
        is_package = name in self._packages or self._paths[name].endswith("__init__.py")
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._make_student_module(spec.name) if spec.name in self._student_names else None

    def exec_module(self, module: ModuleType) -> None:
        namespace: dict[str, Any] = vars(module)
        if (name := module.__name__) in self._student_names:
            namespace["__file__"] = os.path.join(self._folder, f"{name}.py")
            namespace["__all__"] = self._star_names(module)
            self._on_student_import(name)
        elif path := self._paths.get(name):
            code = _compile(path, self._files[path])
            lines = decode_source(self._files[path]).splitlines(keepends=True)
            linecache.cache[code.co_filename] = (0, None, lines, code.co_filename)
            namespace["__file__"] = os.path.join(self._folder, path)
            namespace.update(self._built_ins)
            exec(code, namespace)

    def _star_names(self, module: ModuleType) -> list[str]:
        """What `from student import *` brings: only names that the tests get nowhere else.

        Otherwise a student could replace the tests' own `sorted`, or their `pytest`.
        """
        star = f"{module.__name__} import *".encode()
        sources = [self._files[path] for path in self._paths.values()]
        importers = [source for source in sources if star in source]
        wanted = set().union(*map(_unbound_names, importers))
        for name in self._paths.keys() | sys.modules.keys() if wanted else ():
            if name not in self._student_names and any(
                f"from {name} import *".encode() in it for it in importers
            ):
                wanted -= vars(__import__(name, fromlist=["*"])).keys()
        return sorted(name for name in wanted - vars(builtins).keys() if not name.startswith("_"))


class Placeholder:
    """Stands for a value that the student's file cannot give, so that the tests can be imported.

    Whatever is done to it gives another placeholder. `on_use` is told of each use, and raises
    once that is an error, as it is during a test.
    """

    def __init__(self, name: str, on_use: Callable[[], None]) -> None:
        vars(self).update(__name__=name, on_use=on_use)

    def _use(self, *args: Any, **options: Any) -> "Placeholder":
        self.on_use()
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        return self._use()

    def __call__(self, *args: Any, **options: Any) -> Any:
        self.on_use()
        is_decorator = len(args) == 1 and getattr(args[0], "__name__", "").startswith("test")
        return args[0] if is_decorator else self

    def __mro_entries__(self, bases: object) -> tuple[type, ...]:
        def refuse(*args: Any, **options: Any) -> None:
            self.on_use()

        return (type(self.__name__, (), {"__init__": refuse}),)

    def __iter__(self) -> Any:
        self.on_use()
        raise TypeError(
            f"the tests are listed before any student's code runs, so which tests there are "
            f"cannot depend on {self.__name__}. Use it inside a test"
        )

    def __eq__(self, other: object) -> bool:
        self.on_use()
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def __bool__(self) -> bool:
        return self._use() is self

    def __instancecheck__(self, value: object) -> bool:
        return self._use() is None

    def __repr__(self) -> str:
        return str(self.__name__)

    __getitem__ = __setitem__ = __neg__ = __lt__ = __le__ = __gt__ = __ge__ = _use


for _name in _OPERATORS.split():
    setattr(Placeholder, f"__{_name}__", Placeholder._use)
    setattr(Placeholder, f"__r{_name}__", Placeholder._use)


class AbsentModule(ModuleType):
    """The student's file while the tests are first listed."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return Placeholder(name, lambda: None)
