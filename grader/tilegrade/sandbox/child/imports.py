"""Decides what a submission's imports get: its own files, a stub, a library or a refusal."""

import builtins
import os
import sys
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from .plot_stubs import NOTEBOOK, PLOTTING, Stub, zip_with_stubs
from .private_files import FOLDER, HOME
from .program import Program
from .versions import refuse_newer_module

# Absent where the class is graded, so they must not work at home either.
_NOT_ON_LINUX = frozenset(("msvcrt", "winreg", "winsound", "nt", "_winapi", "msilib"))
Patches = Mapping[str, Callable[[Any], None]]


class NotAllowed(ModuleNotFoundError):
    pass


class _AllowedPackages:
    """Finds the allowed packages, with none of their neighbours on `sys.path`."""

    def __init__(self, packages: dict[str, str]) -> None:
        self._packages = packages  # The file or folder of each top-level name.

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        location = self._packages.get(name)
        return PathFinder.find_spec(name, [os.path.dirname(location)]) if location else None


def import_packages(setup: dict[str, Any]) -> None:
    """Hides all but the allowed packages, and preloads some. Only those see the environment."""
    sys.dont_write_bytecode = True
    visible = {*sys.stdlib_module_names, *setup["packages"], "__main__"}
    for name in list(sys.modules):
        if name.partition(".")[0] not in visible:
            del sys.modules[name]
    sys.meta_path.append(_AllowedPackages(setup["packages"]))
    FOLDER.install()
    for name in setup["preload"]:
        __import__(name)
    os.environ.clear()


class Importer:
    """Decides what each import of a submission gets.

    `run_file` is given the path and the namespace of each of the submission's own modules.
    """

    def __init__(
        self,
        allowed: list[str],
        on_plot: Callable[[], None],
        run_file: Callable[[str, dict[str, Any]], None],
    ) -> None:
        self._allowed, self._on_plot, self._run_file = allowed, on_plot, run_file
        self.program = Program([], "")
        self._own: set[str] = set()
        self._really_import = builtins.__import__
        self.quiet_stub = Stub(lambda: None)
        vars(builtins).update(__import__=self._import)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def start(self, paths: list[str]) -> dict[str, Any]:
        """Forgets the modules of any earlier load. Returns the graded file's empty namespace."""
        # As in plain Python, a file beside the program hides a library of the same name.
        beside = {path.removesuffix(".py") for path in paths if path.endswith(".py")}
        for name in self._own | beside.difference(sys.builtin_module_names):
            sys.modules.pop(name, None)
        module = ModuleType(self.program.filename.removesuffix(".py"))
        module.__file__ = os.path.join(HOME, self.program.filename)
        self._own = {module.__name__}
        sys.modules[module.__name__] = module
        return vars(module)

    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        is_library = name in sys.stdlib_module_names or name in (*self._allowed, *PLOTTING)
        for folder in path or [HOME, *sys.path]:
            base = FOLDER.absolute(os.path.join(folder, name.rpartition(".")[2]))
            files = (os.path.join(base, "__init__.py"), f"{base}.py")
            file = next((file for file in files if FOLDER.read(file) is not None), None)
            if file or (FOLDER.is_folder(base) and not is_library):
                spec = ModuleSpec(name, self, origin=file)  # type: ignore[arg-type]
                spec.has_location = file is not None
                spec.submodule_search_locations = None if file == files[1] else [base]
                return spec
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        self._own.add(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if file := getattr(module, "__file__", None):
            self._run_file(os.path.relpath(file, HOME).replace(os.sep, "/"), vars(module))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        package = name.partition(".")[0]
        is_standard = package in sys.stdlib_module_names and package not in _NOT_ON_LINUX
        is_students = not level and sys._getframe(1).f_code.co_filename in self.program.cell_of
        if is_students and is_standard:
            refuse_newer_module(package)
        if (
            not is_students
            or (is_standard and package not in PLOTTING)
            or package in (*self._own, "__main__")
            or self.find_spec(package)
        ):
            return self._really_import(name, globals, locals, fromlist, level)
        if package in NOTEBOOK:
            return self.quiet_stub
        if package in PLOTTING:
            return self._plotting_stub(name, globals)
        if package not in self._allowed:
            allowed = ", ".join(["the standard library", *self._allowed, "your own files"])
            raise NotAllowed(f"{name} cannot be imported. Allowed: {allowed}", name=name)
        return self._really_import(name, globals, locals, fromlist)

    def _plotting_stub(self, name: str, namespace: dict[str, Any]) -> Stub:
        def unbound_names() -> list[str]:
            """What `from matplotlib.pyplot import *` might have been expected to bring."""
            return sorted(self.program.names() - namespace.keys() - vars(builtins).keys())

        self.program.imports_plotting = True
        stub = Stub(self._on_plot, unbound_names)
        if namespace is not None:
            namespace.setdefault("zip", zip_with_stubs)
        if name.endswith("pylab") and "numpy" in self._allowed:  # It also hands out numpy.
            numpy = self._really_import("numpy.random")
            vars(stub).update(np=numpy, numpy=numpy)
            for module in (numpy.random, numpy):
                wanted = self.program.names().intersection(module.__all__)
                vars(stub).update((name, getattr(module, name)) for name in wanted)
        return stub


class _Patcher:
    """An import finder that loads some libraries as usual, and then adjusts them."""

    def __init__(self, patches: Patches) -> None:
        self._patches = patches

    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name in self._patches else None
        if spec:
            spec.loader_state, spec.loader = spec.loader, self
        return spec  # type: ignore[no-any-return]

    def create_module(self, spec: ModuleSpec) -> Any:
        return spec.loader_state.create_module(spec)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = module.__spec__.loader_state
        module.__loader__.exec_module(module)
        self._patches[module.__name__](module)


def patch_on_import(patches: Patches) -> None:
    """Calls each function with its module, now if that is imported, and otherwise once it is."""
    for name, patch in patches.items():
        if sys.modules.get(name) or name in sys.builtin_module_names:  # No finder sees those.
            patch(sys.modules.get(name) or __import__(name))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Patcher(patches))
