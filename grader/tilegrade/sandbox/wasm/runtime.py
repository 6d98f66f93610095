"""Prepares what Pyodide loads: its standard library, packages and a snapshot, all compiled."""

import io
import marshal
import re
import sys
import zipfile
from collections.abc import Collection, Mapping
from pathlib import Path

from tilegrade.model.files import write_file
from tilegrade.sandbox.child.plot_stubs import PLOTTING
from tilegrade.sandbox.wasm.cache import (
    HERE,
    Files,
    bundle,
    cached,
    cached_version,
    folder,
    read_folder,
)
from tilegrade.sandbox.wasm.programs import fetch_npm, fetch_wheels, run_script

STDLIB, NUMPY = "stdlib.zip", "numpy-2.bundle"
PYODIDE_FILES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm")

_NUMPY_UNNEEDED = ("/tests/", "/f2py/", "/_pyinstaller/", "_tests.", "/_simd.")
# pytest needs Pygments, but only for Python. Its other lexers would add 2 MB to check.html.
_OTHER_LANGUAGES = re.compile(r"/pygments/lexers/(?!(__init__|_mapping|python|diff)\.py)")
_WINDOWS_ONLY = ("msvcrt", "winreg", "winsound", "msilib", "nt")
_COMPILE = """
import importlib._bootstrap_external as pyc, marshal, os
compiled = {}
for folder, _, names in os.walk("/files"):
    for name in names:
        path = f"{folder}/{name}".removeprefix("/files/")
        with open(f"/files/{path}", "rb") as file:
            try:
                code = compile(file.read(), f"%s/{path}", "exec", optimize=%d)
            except SyntaxError:
                continue
        compiled[path] = bytes(pyc._code_to_hash_pyc(code, bytes(8), False))
with open("/result", "wb") as file:
    file.write(marshal.dumps(compiled, 4))
"""
_LIST = """
import importlib.util, sys
with open("/result", "w") as file:
    print(*filter(importlib.util.find_spec, sys.stdlib_module_names), file=file)
"""
_WARM_UP = """
import sys
sys.dont_write_bytecode = True
sys.path.insert(0, "/files")
import child.webassembly
child.webassembly.warm_up()
"""


def stdlib() -> Path:
    """The compiled standard library. Pyodide's own files are beside it once this returns."""

    def make() -> bytes:
        announce("Fetching Python for WebAssembly (7 MB), and preparing it. This is done once.")
        fetched = fetch_npm(HERE / "pins")
        for name in (*PYODIDE_FILES, "python_stdlib.zip"):
            write_file(folder() / name, fetched[f"pyodide/{name}"])
        with zipfile.ZipFile(folder() / "python_stdlib.zip") as archive:
            files = {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in compiled(files, "/lib/python314.zip", "python_stdlib.zip").items():
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 9)
        return packed.getvalue()

    return cached(STDLIB, make)


def numpy() -> Path:
    def make() -> bytes:
        stdlib()
        announce("Fetching numpy for WebAssembly (6 MB), and preparing it. This is done once.")
        files = {
            path: data
            for path, data in fetch_wheels(HERE / "pins" / "numpy.txt").items()
            if path.endswith((".py", ".so")) and not any(map(path.__contains__, _NUMPY_UNNEEDED))
        }
        return bundle(compiled(files, optimize=2))  # Its docstrings are a quarter of it.

    return cached(NUMPY, make)


def packages(locations: Mapping[str, str]) -> dict[str, Path]:
    """A bundle for each of these installed packages that can run in Pyodide."""
    found = {
        name: numpy() if name == "numpy" else _pure_package(Path(location))
        for name, location in locations.items()
    }
    return {name: path for name, path in found.items() if path}


def missing_modules(allowed: Collection[str], provided: Collection[str]) -> list[str]:
    """What a submission could import on Linux, and cannot in Pyodide."""
    listed = cached("modules.txt", lambda: run_script({"script": _LIST}, {}, stdlib().name))
    absent = {*allowed}.difference(provided)
    if absent:  # Another package may depend on it.
        absent = {*allowed} - {"numpy"}
    absent |= sys.stdlib_module_names - {*listed.read_text().split(), *PLOTTING, *_WINDOWS_ONLY}
    return sorted(absent)


def _pure_package(location: Path) -> Path | None:
    """A package that is installed here, ready for Pyodide. None if it holds machine code."""
    paths = [location] if location.is_file() else sorted(location.rglob("*"))
    if any(path.suffix in (".so", ".pyd", ".dylib") for path in paths):
        return None
    paths = [path for path in paths if path.is_file() and path.suffix != ".pyc"]
    paths = [path for path in paths if not _OTHER_LANGUAGES.search(path.as_posix())]
    stamps = {str(path): b"%d" % path.stat().st_mtime_ns for path in paths}

    def make() -> bytes:
        announce(f"Preparing {location.stem} for WebAssembly. This is done once.")
        files = {path.relative_to(location.parent).as_posix(): path.read_bytes() for path in paths}
        return bundle(compiled(files))

    return cached_version(f"package.{location.stem}", stamps, make)


def child_code() -> Files:
    return {f"child/{path}": data for path, data in read_folder(HERE.parent / "child").items()}


def snapshot() -> Path:
    """Python's memory, with the child's code imported. It has never held a submission."""
    code = child_code()
    task = {"script": _WARM_UP, "snapshot": True}
    ingredients = {**code, **{path.name: path.read_bytes() for path in HERE.glob("*.js")}}
    return cached_version("snapshot", ingredients, lambda: run_script(task, code, stdlib().name))


def compiled(
    files: Files, home: str = "/packages", library: str | None = None, optimize: int = 0
) -> Files:
    """The same files, with bytecode for Pyodide's Python in place of each source file."""
    sources = {path: data for path, data in files.items() if path.endswith(".py")}
    done = marshal.loads(
        run_script({"script": _COMPILE % (home, optimize)}, sources, library or stdlib().name)
    )
    return {f"{path}c" if path in done else path: done.get(path, files[path]) for path in files}


def announce(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
