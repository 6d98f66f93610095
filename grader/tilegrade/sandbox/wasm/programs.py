"""Runs the two outside programs: Deno, for Pyodide and for npm's packages, and pip, for wheels.

They fetch with the user's own registry settings, and check each download against its pin.
"""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tilegrade.model.errors import RuntimeUnavailable
from tilegrade.model.text import shorten
from tilegrade.sandbox.child.wire import HEADER
from tilegrade.sandbox.wasm.cache import ABI, HERE, PYTHON, Files, bundle, folder, read_folder

_FETCH_SECONDS = 900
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


def run_script(task: dict[str, Any], files: Files, library: str) -> bytes:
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
