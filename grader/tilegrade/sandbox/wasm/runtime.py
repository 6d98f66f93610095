"""Fetches Pyodide and its packages once, checks them against their pins, and keeps them ready.

Deno fetches from npm and pip from PyPI, so the user's own registry settings apply.
"""

import hashlib
import io
import json
import marshal
import os
import re
import shutil
import struct
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable, Collection, Mapping
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tilegrade.model.errors import RuntimeUnavailable
from tilegrade.model.files import CACHE_VARIABLE, cache_folder, write_file
from tilegrade.model.text import shorten
from tilegrade.sandbox.child.plot_stubs import PLOTTING
from tilegrade.sandbox.child.wire import HEADER

PYODIDE, PYTHON, ABI = "314.0.8", "3.14.2", "2026_0"  # As `pins/` has them.
HERE = Path(__file__).resolve().parent
STDLIB, NUMPY = "stdlib.zip", "numpy-2.bundle"
PYODIDE_FILES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm")

_LAYOUT = 1  # Raise it when what is made from the same pins changes.
_FETCH_SECONDS = 900
_UNUSED_SECONDS = 7 * 24 * 3600
_NUMPY_UNNEEDED = ("/tests/", "/f2py/", "/_pyinstaller/", "_tests.", "/_simd.")
# pytest needs Pygments, but only for Python. Its other lexers would add 2 MB to check.html.
_OTHER_LANGUAGES = re.compile(r"/pygments/lexers/(?!(__init__|_mapping|python|diff)\.py)")
_WINDOWS_ONLY = ("msvcrt", "winreg", "winsound", "msilib", "nt")
_V8_FLAGS = (
    "--disallow-code-generation-from-strings",
    "--stack-size=100000",  # In kB. With the next, recursion through C goes 20,000 deep.
    "--wasm-stack-switching-stack-size=101000",
    # Each process compiles Python anew. These cost more to compile than they save.
    "--no-wasm-inlining",
    "--no-wasm-loop-unrolling",
    "--no-wasm-loop-peeling",
    "--wasm-tiering-budget=100000000",
)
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

Files = Mapping[str, bytes]


def folder() -> Path:
    """Where the runtime is kept. It is all that Deno may read, so it holds nothing secret."""
    pins = digest(read_folder(HERE / "pins"))
    return Path(cache_folder(), f"pyodide-{PYODIDE}-{_LAYOUT}-{pins}").resolve()


def cached(name: str, make: Callable[[], bytes]) -> Path:
    """The file of that name. If it is not there yet, one process makes it while the others wait."""
    path = folder() / name
    if path.exists():
        return path
    from filelock import FileLock

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.exists():
                write_file(path, make())
    except OSError as error:
        raise RuntimeUnavailable(
            f"{path.parent}: the WebAssembly runtime cannot be kept here ({error.strerror}). "
            f"Set {CACHE_VARIABLE} to a folder that you can write in."
        ) from None
    return path


def cached_version(kind: str, ingredients: Files, make: Callable[[], bytes]) -> Path:
    """As `cached`, for what is made from files that change. Old versions are cleared away."""

    def make_and_tidy() -> bytes:
        for old in folder().glob(f"{kind}-*"):
            if time.time() - old.stat().st_mtime > _UNUSED_SECONDS:
                old.unlink(missing_ok=True)
        return make()

    return cached(f"{kind}-{digest(ingredients)}", make_and_tidy)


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
    listed = cached("modules.txt", lambda: _run_script({"script": _LIST}, {}, stdlib().name))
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
    return cached_version("snapshot", ingredients, lambda: _run_script(task, code, stdlib().name))


def compiled(
    files: Files, home: str = "/packages", library: str | None = None, optimize: int = 0
) -> Files:
    """The same files, with bytecode for Pyodide's Python in place of each source file."""
    sources = {path: data for path, data in files.items() if path.endswith(".py")}
    done = marshal.loads(
        _run_script({"script": _COMPILE % (home, optimize)}, sources, library or stdlib().name)
    )
    return {f"{path}c" if path in done else path: done.get(path, files[path]) for path in files}


def bundle(files: Files) -> bytes:
    """Many files as one, in a form that `unbundle` in interpreter.js reads without copying."""
    index = json.dumps([(path, len(data)) for path, data in files.items()]).encode()
    return b"".join([struct.pack("<I", len(index)), index, *files.values()])


def read_folder(root: Path) -> dict[str, bytes]:
    paths = (path for path in sorted(root.rglob("*")) if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def digest(files: Files) -> str:
    return hashlib.sha256(bundle(dict(sorted(files.items())))).hexdigest()[:16]


def announce(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def deno() -> str:
    _require("deno")
    from deno import find_deno_bin  # type: ignore[import-untyped]

    try:
        return str(find_deno_bin())
    except FileNotFoundError:
        raise RuntimeUnavailable("Deno's program is missing. Install `deno` again.") from None


def deno_command(task: dict[str, Any]) -> tuple[list[str], dict[str, str], str]:
    """The command, environment and working folder that run deno.js with no permission to keep."""
    home = folder()
    options = ["--no-prompt", "--no-config", "--no-lock", "--no-npm", "--no-remote"]
    options += ["--deny-import", "--allow-read=.", f"--v8-flags={','.join(_V8_FLAGS)}"]
    environment = {
        **{name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ},
        # localStorage and caches need no permission to write here. A file gives them no room.
        "DENO_DIR": str(home / "pyodide.mjs"),
        "DENO_NO_UPDATE_CHECK": "1",
        "NO_COLOR": "1",
    }
    described = json.dumps({"url": home.as_uri(), "abi_version": ABI, **task})
    return [deno(), "run", *options, str(HERE / "deno.js"), described], environment, str(home)


def _run_script(task: dict[str, Any], files: Files, library: str) -> bytes:
    command, environment, home = deno_command({**task, "stdlib": library})
    given = bundle(files)
    message = HEADER.pack(b"q", len(given)) + given
    done = subprocess.run(command, input=message, capture_output=True, env=environment, cwd=home)
    if done.returncode:
        raise RuntimeUnavailable(
            f"Python for WebAssembly did not start ({error_line(done.stderr)}). Delete {home}, "
            "and try again."
        )
    return done.stdout


def fetch_npm(pins: Path) -> dict[str, bytes]:
    """The files of every package that `pins` locks. Deno refuses one whose hash differs."""
    with TemporaryDirectory(prefix="tilegrade-") as scratch:
        for name in ("package.json", "deno.lock"):
            shutil.copy(pins / name, scratch)
        defaults = {"DENO_TLS_CA_STORE": "mozilla,system", "DENO_NO_UPDATE_CHECK": "1"}
        ours = {"DENO_DIR": os.path.join(scratch, "cache"), "NO_COLOR": "1"}
        command = [deno(), "install", "--quiet", "--frozen", "--node-modules-linker=hoisted"]
        _fetch(command, {**defaults, **os.environ, **ours}, scratch, "npm", "NPM_CONFIG_REGISTRY")
        return read_folder(Path(scratch, "node_modules"))


def fetch_wheels(requirements: Path) -> dict[str, bytes]:
    """The files of these WebAssembly wheels. pip refuses one whose hash differs."""
    _require("pip")
    with TemporaryDirectory(prefix="tilegrade-") as scratch:
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-input", "--no-deps"]
        command += ["--disable-pip-version-check", "--retries=1", "--only-binary=:all:"]
        command += [f"--platform=pyemscripten_{ABI}_wasm32", f"--python-version={PYTHON}"]
        command += ["--require-hashes", "--requirement", str(requirements), "--dest", scratch]
        _fetch(command, dict(os.environ), scratch, "PyPI", "PIP_INDEX_URL")
        files: dict[str, bytes] = {}
        for wheel in sorted(Path(scratch).glob("*.whl")):
            with zipfile.ZipFile(wheel) as archive:
                files |= {name: archive.read(name) for name in archive.namelist()}
        return files


def _fetch(
    command: list[str], environment: dict[str, str], scratch: str, registry: str, setting: str
) -> None:
    try:
        done = subprocess.run(
            command, capture_output=True, env=environment, cwd=scratch, timeout=_FETCH_SECONDS
        )
        cause = error_line(done.stderr) if done.returncode else None
    except subprocess.TimeoutExpired:
        cause = f"it took over {_FETCH_SECONDS // 60} minutes"
    if cause:
        raise RuntimeUnavailable(
            f"The WebAssembly runtime could not be fetched from {registry} ({cause}). It is needed "
            f"once: connect to the internet, or set {setting} to your mirror, and try again."
        )


def error_line(output: bytes) -> str:
    """A program's errors as one short line, from the first that it calls an error."""
    text = " ".join(output.decode(errors="replace").split())
    return shorten(text[max(text.lower().find("error: "), 0) :], 300) or "it gave no reason"


def _require(package: str) -> None:
    if not find_spec(package):
        raise RuntimeUnavailable(
            f"WebAssembly needs the package `{package}`, which is not installed. Install tilegrade "
            "with its extra `all`, or run `pip install deno pip`."
        )
