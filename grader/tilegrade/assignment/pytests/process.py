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
def replaced(owner: object, **attributes: object) -> Iterator[None]:
    """Unlike `mock.patch`, it is not taken for a test's patch, which is repeated in the sandbox."""
    originals = {name: getattr(owner, name) for name in attributes}
    for name, value in attributes.items():
        setattr(owner, name, value)
    try:
        yield
    finally:
        for name, value in originals.items():
            setattr(owner, name, value)


def mentions(files: Mapping[str, bytes], *words: bytes) -> bool:
    """Whether the course's code has any of them. What it does not use need not be set up."""
    return any(word in files[path] for path in files if path.endswith(".py") for word in words)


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
        stack.enter_context(replaced(tempfile, tempdir=os.path.join(folder, TEMPORARY)))
        stack.enter_context(replaced(sys, stdin=NoInput(), stdout=Discard(), stderr=Discard()))
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        stack.callback(sys.setrecursionlimit, sys.getrecursionlimit())
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        stack.callback(_restore_environment, dict(os.environ))
        stack.callback(random.setstate, random.getstate())
        if asyncio := sys.modules.get("asyncio"):  # A notebook's loop would refuse `asyncio.run`.
            stack.callback(asyncio._set_running_loop, asyncio._get_running_loop())
            asyncio._set_running_loop(None)
        if mentions(files, b"hypothesis"):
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

    settings.register_profile("tilegrade-outside", settings.default)
    settings.register_profile("tilegrade-tests", steady_settings(settings.get_profile("default")))
    settings.load_profile("tilegrade-tests")
    try:
        with replaced(core, global_force_seed=0), without_local_constants():
            yield
    finally:
        settings.load_profile("tilegrade-outside")


def without_local_constants() -> AbstractContextManager[None]:
    """Or Hypothesis parses whatever modules are imported, and draws the constants in them."""
    from hypothesis.internal.conjecture import providers

    if not hasattr(providers, "_get_local_constants"):
        return nullcontext()
    nothing = type(providers._local_constants)()
    return replaced(providers, _get_local_constants=lambda: nothing)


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
