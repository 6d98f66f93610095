"""Gives the student kit the packages that checking needs, and leaves the student's Python alone.

Whatever that Python lacks, or has in an untested version, is installed once, into a folder inside
the kit.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zlib
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
PRIVATE = _PACKAGE.parent / ".packages"
COMPILED = "  # compiled"  # Ends the constraint on a package that is built for each Python.


def activate() -> None:
    requirements = (_PACKAGE / "requirements.txt").read_text(encoding="utf-8").splitlines()
    bounds = (_PACKAGE / "constraints.txt").read_text(encoding="utf-8").splitlines()
    # A newer compiled package is kept: the student's other libraries may be built against it.
    newest = dict(bound.split("<=") for bound in _pure(bounds))
    lacking = [requirement for requirement in requirements if not _is_met(requirement, newest)]
    if not lacking:
        return
    if _is_met("numpy", {}) and any(requirement.startswith("numpy") for requirement in lacking):
        lacking.append("numpy<2")  # In a notebook, the student's own old matplotlib will meet it.
    # Compiled packages suit one Python only, and a student may well have two.
    python = f"{sys.implementation.cache_tag} {sysconfig.get_platform()} {sys.prefix}"
    build = f"{python} {lacking} {bounds}"
    folder = PRIVATE / f"{zlib.crc32(build.encode(errors='replace')):08x}"
    if not folder.is_dir():
        _install(lacking, bounds, folder)
    sys.path.insert(0, str(folder))


def _pure(bounds: list[str]) -> list[str]:
    return [bound for bound in bounds if not bound.endswith(COMPILED)]


def _is_met(requirement: str, newest: dict[str, str]) -> bool:
    wanted = requirement.partition(";")[0]
    name = re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", wanted)[0]).lower()
    if name in ("tomli", "importlib-metadata") and sys.version_info >= (3, 11):
        return True
    try:
        version = _numbers(metadata.version(name) or "")
    except metadata.PackageNotFoundError:
        return False
    if name in newest and version > _numbers(newest[name]):
        return False
    return all(version >= _numbers(oldest) for oldest in re.findall(r">=([^,]+)", wanted))


def _numbers(version: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", version)]


def _install(requirements: list[str], bounds: list[str], folder: Path) -> None:
    print("Setting up the checker. This happens once, and takes about a minute.", file=sys.stderr)
    try:
        PRIVATE.mkdir(exist_ok=True)
        # Moved into place only when whole, so that an interrupted download does no harm.
        with tempfile.TemporaryDirectory(dir=PRIVATE, ignore_cleanup_errors=True) as scratch:
            target = _download(requirements, bounds, Path(scratch))
            if not folder.is_dir():  # Another run may have got there first.
                shutil.move(target, folder)
    except subprocess.CalledProcessError as error:
        details = "\n".join(error.stdout.strip().splitlines()[-6:])
        _give_up(details, "Check that you are online, and try again.")
    except OSError as error:
        _give_up(str(error), "Move the kit to a folder of your own, and try again.")


def _download(requirements: list[str], bounds: list[str], scratch: Path) -> Path:
    target, constraints = scratch / "new", scratch / "constraints.txt"
    command = (
        _python_with_pip(scratch / "pip"),
        *("-m", "pip", "install", "--no-user", "--no-input", "--prefer-binary", "--no-compile"),
        *("--disable-pip-version-check", "--retries", "2", "--target", str(target)),
        *("--constraint", str(constraints), *requirements),
    )
    compiled = [bound.partition("<=")[0] for bound in bounds if bound.endswith(COMPILED)]
    constraints.write_text("\n".join(bounds), encoding="utf-8")
    try:
        _run(*command, *(f"--only-binary={name}" for name in compiled))
    except subprocess.CalledProcessError:
        # A Python that is newer than the tested numpy, say, has wheels only of a later one.
        constraints.write_text("\n".join(_pure(bounds)), encoding="utf-8")
        _run(*command)
    return target


def _python_with_pip(spare: Path) -> str:
    if find_spec("pip"):
        return sys.executable
    _run(sys.executable, "-m", "venv", str(spare))
    return str(spare / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))


def _run(*command: str) -> None:
    subprocess.run(
        command,
        env={**os.environ, "PIP_REQUIRE_VIRTUALENV": "0", "PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=True,
    )


def _give_up(details: str, remedy: str) -> None:
    print(
        f"{details}\n\nThe checker could not install what it needs. Your work is not at fault.\n"
        f"{remedy} If that does not help, show this message to a TA.",
        file=sys.stderr,
    )
    raise SystemExit(3)
