"""Gives the tests a private working folder and seeded randomness, and undoes both after."""

import os
import random
import shutil
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from io import TextIOBase
from typing import Any

TEMPORARY = ".tmp"  # Inside the working folder.
_LOCK = threading.RLock()  # Tests use the whole process: its modules, streams and working folder.


class Discard(TextIOBase):
    encoding = "utf-8"

    def write(self, text: str) -> int:
        return len(text)


class NoInput(TextIOBase):
    """Standard input, until a test provides some."""

    def read(self, size: int | None = -1, /) -> Any:
        raise OSError("reading from standard input, which no test has provided")

    readline = read


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


@contextmanager
def private_process(files: Mapping[str, bytes]) -> Iterator[str]:
    """Gives the working folder, which holds the data files and no code."""
    with _LOCK, ExitStack() as stack:
        folder = os.path.realpath(tempfile.mkdtemp(prefix="tilegrade-tests-"))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        os.mkdir(os.path.join(folder, TEMPORARY))
        for path, content in files.items():
            os.makedirs(os.path.dirname(os.path.join(folder, path)), exist_ok=True)
            if not path.endswith(".py"):
                with open(os.path.join(folder, path), "wb") as file:
                    file.write(content)
        stack.callback(os.chdir, os.getcwd())
        os.chdir(folder)
        stack.enter_context(replaced(tempfile, "tempdir", os.path.join(folder, TEMPORARY)))
        for name, stream in (("stdin", NoInput()), ("stdout", Discard()), ("stderr", Discard())):
            stack.enter_context(replaced(sys, name, stream))
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        stack.callback(sys.setrecursionlimit, sys.getrecursionlimit())
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        stack.callback(_restore_environment, dict(os.environ))
        stack.callback(random.setstate, random.getstate())
        if asyncio := sys.modules.get("asyncio"):  # A notebook's loop would refuse `asyncio.run`.
            stack.callback(asyncio._set_running_loop, asyncio._get_running_loop())
            asyncio._set_running_loop(None)
        if any(b"hypothesis" in text for path, text in files.items() if path.endswith(".py")):
            stack.enter_context(_steady_hypothesis())
        yield folder


def _restore_environment(saved: dict[str, str]) -> None:
    if os.environ != saved:
        os.environ.clear()
        os.environ.update(saved)


@contextmanager
def _steady_hypothesis() -> Iterator[None]:
    """Its examples must depend on the seed alone: not on time, nor on any earlier student."""
    from hypothesis import core, settings

    with ExitStack() as stack:
        stack.enter_context(replaced(core, "global_force_seed", 0))
        stack.enter_context(without_local_constants())
        settings.register_profile("tilegrade-outside", settings.default)
        stack.callback(settings.load_profile, "tilegrade-outside")
        settings.register_profile(
            "tilegrade-tests", steady_settings(settings.get_profile("default"))
        )
        settings.load_profile("tilegrade-tests")
        yield


def without_local_constants() -> AbstractContextManager[None]:
    """Or Hypothesis parses whatever modules are imported, and draws the constants in them."""
    from hypothesis.internal.conjecture import providers

    if not hasattr(providers, "_get_local_constants"):
        return nullcontext()
    nothing = type(providers._local_constants)()
    return replaced(providers, "_get_local_constants", lambda: nothing)


def steady_settings(chosen: Any) -> Any:
    from hypothesis import HealthCheck, Phase, settings

    return settings(
        chosen,
        database=None,
        deadline=None,
        print_blob=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        phases=[phase for phase in chosen.phases if phase is not Phase.explain],
    )


def seed_everything(seed: int) -> None:
    random.seed(seed)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(seed % 2**32)
    if (core := sys.modules.get("hypothesis.core")) and core.global_force_seed is not None:
        vars(core).update(global_force_seed=seed)
