"""Starts a child's interpreter: its settings, its packages, its command and its environment."""

import json
import os
import subprocess
import sys
from collections.abc import Collection, Mapping
from functools import cache
from importlib.util import find_spec
from tempfile import gettempdir
from typing import IO

from msgspec.structs import asdict

from tilegrade.model.errors import InputError
from tilegrade.model.files import cache_folder
from tilegrade.model.settings import Limits
from tilegrade.sandbox.backend import Libraries, Setup
from tilegrade.sandbox.child.plot_stubs import NOTEBOOK, PLOTTING

# `child` is imported as a package of its own, so that nothing else of ours is within its reach.
_BOOT = """\
import gc, json, sys
gc.disable()
sys.path[0] = sys.argv[1]
entry = __import__("child." + sys.argv[2], fromlist=["main"])
del sys.path[0]
entry.main(json.loads(sys.argv[3]))
"""
# What these import, where it is installed. Reading that from their metadata takes 0.1 s.
_DEPENDENCIES = {
    "numpy": "",
    "gradescope_utils": "",
    "pytest": "_pytest py pluggy iniconfig packaging pygments colorama exceptiongroup tomli "
    "typing_extensions",
}
_ROOT = os.path.abspath(os.sep)
# Only what Python and numpy need to start. The child clears even these.
_INHERITED = ("SYSTEMROOT", "LD_LIBRARY_PATH", *(["PATH"] if sys.platform == "win32" else []))


def command(entry: str, setup: Setup) -> list[str]:
    """`entry` is the module of `child/` whose `main` is run."""
    # A Windows virtual environment's python.exe only starts the real one, which could outlive it.
    python = getattr(sys, "_base_executable", None) if sys.platform == "win32" else None
    here = os.path.dirname(os.path.abspath(__file__))
    options = ["-S", "-s", "-X", "utf8"]
    return [python or sys.executable, *options, "-c", _BOOT, here, entry, json.dumps(setup)]


def _environment() -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        "PYTHONHASHSEED": "0",  # A set's order is then the same in a regrade.
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "1",  # Each further arena would reserve 64 MB of the memory limit.
    }


def start_process(
    command: list[str],
    env: dict[str, str] | None = None,
    folder: str = _ROOT,
    stdin: int = subprocess.PIPE,
    stdout: IO[bytes] | int = subprocess.DEVNULL,
) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        command,
        bufsize=0,
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.PIPE,
        env=env or _environment(),
        cwd=folder,
        start_new_session=True,  # Ctrl-C is for the grader, which then ends its children.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def make_setup(limits: Limits, without: Collection[str] = (), user: str | None = None) -> Setup:
    account = None
    if user and sys.platform != "win32":
        import pwd

        account = pwd.getpwnam(user)[2:4]
    guard_libraries = filter(None, map(location_of, ("landlockpy", "pyseccomp")))
    return {
        "packages": locate_packages(real_packages(limits)),
        "guard_folders": [os.path.dirname(location) for location in guard_libraries],
        "limits": asdict(limits),
        "without": sorted(without),
        "account": account,
        "temporary": os.path.realpath(gettempdir()),
    }


def with_libraries(setup: Setup, libraries: Libraries) -> Setup:
    names = libraries.packages - setup["packages"].keys()
    variables = {"MPLBACKEND": "Agg"}
    if names & {"matplotlib", "hypothesis"}:  # Each takes seconds to fill its cache.
        variables["MPLCONFIGDIR"] = str(cache_folder() / "matplotlib")
        variables["HYPOTHESIS_STORAGE_DIRECTORY"] = str(cache_folder() / "hypothesis")
    return {
        **setup,
        "packages": setup["packages"] | locate_packages(sorted(names)),
        "preload": libraries.preloaded,
        "pytest": libraries.pytest,
        "confirms": libraries.confirms,
        "variables": variables,
    }


def real_packages(limits: Limits) -> list[str]:
    """The allowed imports that must be installed."""
    stood_in_for = PLOTTING | NOTEBOOK | sys.stdlib_module_names
    return [name for name in limits.imports if name not in stood_in_for]


def location_of(name: str) -> str | None:
    spec = find_spec(name)
    if spec and spec.submodule_search_locations:
        return next(iter(spec.submodule_search_locations))
    return spec.origin if spec and spec.has_location else None


def locate_packages(names: list[str]) -> dict[str, str]:
    """Where each allowed package is installed, with the packages that it depends on."""
    for name in names:
        if not location_of(name):
            raise InputError(
                f"The assignment needs `import {name}`, in its tests or in limits.imports, but it "
                f"is not installed. Install it for {sys.executable}."
            )
    if set(names) - _DEPENDENCIES.keys():
        names = _with_dependencies(names)
    names = names + " ".join(_DEPENDENCIES.get(name, "") for name in names).split()
    locations = {name: location_of(name) for name in names if name != "tilegrade"}
    return {name: location for name, location in locations.items() if location}


@cache
def package_providers() -> Mapping[str, list[str]]:
    """The installed distributions that provide each top-level name."""
    if sys.version_info >= (3, 11):
        from importlib.metadata import packages_distributions
    else:  # Its own misses every distribution that has no top_level.txt.
        from importlib_metadata import packages_distributions
    return packages_distributions()


def _with_dependencies(names: list[str]) -> list[str]:
    from importlib import metadata

    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    providers = {
        name: set(map(canonicalize_name, distributions))
        for name, distributions in package_providers().items()
        if name.isidentifier()
    }
    installed = set().union(*providers.values())
    needed = [distribution for name in names for distribution in providers.get(name, ())]
    for distribution in needed:
        for requirement in map(Requirement, metadata.requires(distribution) or ()):
            name = canonicalize_name(requirement.name)
            applies = not requirement.marker or requirement.marker.evaluate({"extra": ""})
            if applies and name in installed and name not in needed:
                needed.append(name)
    return names + [name for name, found in providers.items() if not found.isdisjoint(needed)]
