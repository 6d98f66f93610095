"""Gives the student kit the packages that checking needs, and leaves the student's Python alone.

Whatever that Python lacks is installed once, into a folder inside the kit.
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


def activate() -> None:
    requirements = (_PACKAGE / "requirements.txt").read_text(encoding="utf-8").splitlines()
    lacking = [requirement for requirement in requirements if not _is_met(requirement)]
    if not lacking:
        return
    if _is_met("numpy") and any(requirement.startswith("numpy") for requirement in lacking):
        lacking.append("numpy<2")  # In a notebook, the student's own old matplotlib will meet it.
    # Compiled packages suit one Python only, and a student may well have two.
    build = f"{sys.implementation.cache_tag} {sysconfig.get_platform()} {sys.prefix} {lacking}"
    folder = PRIVATE / f"{zlib.crc32(build.encode(errors='replace')):08x}"
    if not folder.is_dir():
        _install(lacking, folder)
    sys.path.insert(0, str(folder))


def _is_met(requirement: str) -> bool:
    name, _, least = requirement.partition(";")[0].strip().partition(">=")
    if name in ("tomli", "importlib-metadata") and sys.version_info >= (3, 11):
        return True
    try:
        return _numbers(metadata.version(name) or "") >= _numbers(least)
    except metadata.PackageNotFoundError:
        return False


def _numbers(version: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", version)]


def _install(requirements: list[str], folder: Path) -> None:
    print("Setting up the checker. This happens once, and takes about a minute.", file=sys.stderr)
    try:
        PRIVATE.mkdir(exist_ok=True)
        # Moved into place only when whole, so that an interrupted download does no harm.
        with tempfile.TemporaryDirectory(dir=PRIVATE, ignore_cleanup_errors=True) as scratch:
            target = Path(scratch, "new")
            _run(
                _python_with_pip(Path(scratch, "pip")),
                *("-m", "pip", "install", "--no-user", "--no-input", "--prefer-binary"),
                "--no-compile",
                *("--disable-pip-version-check", "--retries", "2", "--target", str(target)),
                *requirements,
            )
            if not folder.is_dir():  # Another run may have got there first.
                shutil.move(target, folder)
    except subprocess.CalledProcessError as error:
        details = "\n".join(error.stdout.strip().splitlines()[-6:])
        _give_up(details, "Check that you are online, and try again.")
    except OSError as error:
        _give_up(str(error), "Move the kit to a folder of your own, and try again.")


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
