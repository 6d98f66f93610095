"""Turns a clean interpreter into a child: its libraries, its environment and its server."""

import os
import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from .serve import Server
from .wire import Channel

# Windows cannot even import asyncio without the first. `Folder.enter` sets the others.
_KEPT_VARIABLES = ("SYSTEMROOT", "HOME", "USERPROFILE", "TMPDIR", "USER", "USERNAME")


class _AllowedPackages:
    """Finds the allowed packages, with none of their neighbours on `sys.path`."""

    def __init__(self, packages: dict[str, str]) -> None:
        self._packages = packages  # The file or folder of each top-level name.

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        location = self._packages.get(name)
        return PathFinder.find_spec(name, [os.path.dirname(location)]) if location else None

    def find_distributions(self, context: Any) -> Iterable[Any]:
        """For a library that asks for a version."""
        folders = sorted(set(map(os.path.dirname, self._packages.values())))
        wanted = type(context)(name=context.name, path=folders)
        return PathFinder.find_distributions(wanted) if context.name else ()


def start_server(setup: dict[str, Any], channel: Channel) -> Server:
    """Hides all but the allowed packages, and preloads some. Only those see the environment."""
    visible = {*sys.stdlib_module_names, *setup["packages"], "__main__"}
    hidden = {name.partition(".")[0] for name in sys.modules} - visible
    sys.meta_path.append(_AllowedPackages(setup["packages"]))
    os.environ.update(setup["variables"])
    for name in setup["preload"]:
        __import__(name)
    server_class = Server
    if setup["pytest"]:
        from .testing.serve import TestServer as server_class
    elif setup["confirms"]:
        from .boundary.student import StudentServer as server_class
    sys.dont_write_bytecode = True
    for name in [name for name in sys.modules if name.partition(".")[0] in hidden]:
        del sys.modules[name]
    for name in os.environ.keys() - _KEPT_VARIABLES:
        del os.environ[name]
    return server_class(channel, setup)
