"""Keeps what is made for WebAssembly in the user's cache, so that it is made only once."""

import hashlib
import json
import struct
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from tilegrade.model.errors import RuntimeUnavailable
from tilegrade.model.files import CACHE_VARIABLE, cache_folder, write_file

PYODIDE, PYTHON, ABI = "314.0.8", "3.14.2", "2026_0"  # As `pins/` has them.
HERE = Path(__file__).resolve().parent

_LAYOUT = 1  # Raise it when what is made from the same pins changes.
_UNUSED_SECONDS = 7 * 24 * 3600

Files = Mapping[str, bytes]


def folder() -> Path:
    """Where the runtime is kept. It is all that Deno may read, so it holds nothing secret."""
    pins = _digest(read_folder(HERE / "pins"))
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

    return cached(f"{kind}-{_digest(ingredients)}", make_and_tidy)


def bundle(files: Files) -> bytes:
    """Many files as one, in a form that `unbundle` in interpreter.js reads without copying."""
    index = json.dumps([(path, len(data)) for path, data in files.items()]).encode()
    return b"".join([struct.pack("<I", len(index)), index, *files.values()])


def read_folder(root: Path) -> dict[str, bytes]:
    paths = (path for path in sorted(root.rglob("*")) if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def _digest(files: Files) -> str:
    return hashlib.sha256(bundle(dict(sorted(files.items())))).hexdigest()[:16]
