"""Bundles packages for Pyodide: pure ones as they are installed here, and two from their wheels."""

import marshal
import re
import sys
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from tilegrade.model.settings import Limits
from tilegrade.sandbox import launch
from tilegrade.sandbox.child.plot_stubs import PLOTTING
from tilegrade.sandbox.wasm.cache import HERE, Files, bundle, cached, cached_version
from tilegrade.sandbox.wasm.programs import fetch_wheels, run_script
from tilegrade.sandbox.wasm.runtime import announce, compiled, stdlib

HYPOTHESIS_CACHE = "hypothesis/cache"

_NUMPY_UNNEEDED = ("/tests/", "/f2py/", "/_pyinstaller/", "_tests.", "/_simd.")
# pytest needs Pygments, but only for Python. Its other lexers would add 2 MB to check.html.
_OTHER_LANGUAGES = re.compile(r"/pygments/lexers/(?!(__init__|_mapping|python|diff)\.py)")
_MACHINE_CODE = (".so", ".pyd", ".dylib")
_WINDOWS_ONLY = ("msvcrt", "winreg", "winsound", "msilib", "nt")
_LIST = """
import contextlib, sys
with open("/result", "w") as file:
    for name in sys.stdlib_module_names - {"antigravity"}:
        with contextlib.suppress(ImportError):
            print(__import__(name) and name, file=file)
"""
_FILL_HYPOTHESIS_CACHE = """
import marshal, os, pathlib, sys
sys.path += ["/files", "/packages"]
os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = "/cache"
from hypothesis import strategies
strategies.text().validate()
os.chdir("/cache")
tables = {str(path): path.read_bytes() for path in pathlib.Path().rglob("*.gz")}
pathlib.Path("/result").write_bytes(marshal.dumps(tables, 4))
"""


def lacking(names: Collection[str]) -> list[str]:
    """Those of these installed packages that need machine code for which there is no pin."""
    return [name for name in names if not all(map(_can_run, _with_dependencies(name).items()))]


def bundles(names: Collection[str]) -> dict[str, Path]:
    """The bundle of each that can run, and of all that it depends on, by its top-level name."""
    usable = sorted({*names}.difference(lacking(names)))
    found = {name: path for wanted in usable for name, path in _with_dependencies(wanted).items()}
    return {name: _bundle_of(name, path) for name, path in found.items()}


def missing_modules(limits: Limits) -> list[str]:
    """What a submission could import on Linux, and cannot in Pyodide."""
    listed = cached("importable.txt", lambda: run_script({"script": _LIST}, {}, stdlib().name))
    absent = sys.stdlib_module_names - {*listed.read_text().split(), *PLOTTING, *_WINDOWS_ONLY}
    return sorted({*absent, *lacking(launch.real_packages(limits))})


@cache
def _with_dependencies(name: str) -> dict[str, Path]:
    return {name: Path(location) for name, location in launch.locate_packages([name]).items()}


def _is_hypothesis(name: str) -> bool:
    return name == "hypothesis" or name.startswith("_hypothesis_")


@cache
def _can_run(package: tuple[str, Path]) -> bool:
    name, location = package
    if name == "numpy" or _is_hypothesis(name) or name.endswith("__mypyc"):
        return True
    # Machine code with source of the same name beside it is only a faster copy of that.
    return all(
        path.with_name(f"{path.name.partition('.')[0]}.py").exists()
        for path in _files_in(location)
        if path.suffix in _MACHINE_CODE
    )


def _files_in(location: Path) -> Iterator[Path]:
    paths = [location] if location.is_file() else location.rglob("*")
    return (path for path in paths if path.suffix != ".pyc" and path.is_file())


@cache
def _bundle_of(name: str, location: Path) -> Path:
    if name == "numpy":
        return numpy()
    if _is_hypothesis(name):
        return cached("hypothesis.bundle", _hypothesis)
    paths = [
        path
        for path in sorted(_files_in(location))
        if path.suffix not in _MACHINE_CODE and not _OTHER_LANGUAGES.search(path.as_posix())
    ]
    paths += location.parent.glob(f"{name}-*.dist-info/METADATA")  # For its version.
    stamps = {str(path): b"%d" % path.stat().st_mtime_ns for path in paths}

    def make() -> bytes:
        announce(f"Preparing {name} for WebAssembly. This is done once.")
        files = {path.relative_to(location.parent).as_posix(): path.read_bytes() for path in paths}
        return bundle(compiled(files))

    return cached_version(f"package.{name}", stamps, make)


def numpy() -> Path:
    def make() -> bytes:
        files = {
            path: data
            for path, data in _wheel("numpy").items()
            if path.endswith((".py", ".so")) and not any(map(path.__contains__, _NUMPY_UNNEEDED))
        }
        return bundle(compiled(files, optimize=2))  # Its docstrings are a quarter of it.

    return cached("numpy.bundle", make)


def _hypothesis() -> bytes:
    """With its tables of Unicode, which it would otherwise work out in a student's time."""
    files = compiled(_wheel("hypothesis"))
    needed = _with_dependencies("hypothesis").items()
    others = [_bundle_of(name, path).name for name, path in needed if not _is_hypothesis(name)]
    task = {"script": _FILL_HYPOTHESIS_CACHE, "bundles": others}
    tables = marshal.loads(run_script(task, files, stdlib().name))
    return bundle({**files, **{f"{HYPOTHESIS_CACHE}/{path}": tables[path] for path in tables}})


def _wheel(name: str) -> Files:
    stdlib()
    announce(f"Fetching {name} for WebAssembly, and preparing it. This is done once.")
    return fetch_wheels(HERE / "pins" / f"{name}.txt")
