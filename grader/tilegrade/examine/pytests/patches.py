"""Notices what a test does to shared modules, so that the same can be done in the sandbox."""

import builtins
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from types import ModuleType
from typing import Any
from unittest import mock

import pytest

from tilegrade.assignment.pytests.importing import course_path
from tilegrade.assignment.pytests.process import replaced
from tilegrade.sandbox.child.boundary.handles import HandleClass
from tilegrade.sandbox.child.boundary.peer import swapped_built_ins

_ABSENT = object()
_SEEDED = ("random", "numpy.random")
# The student's own streams already lead to whatever the test has put in these.
_ALREADY_JOINED = [("sys", "stdin"), ("sys", "stdout"), ("sys", "stderr"), ("builtins", "input")]


def recursion_limit_of(depth: int) -> AbstractContextManager[None]:
    """A test that asks for the limit means the one that student code runs under."""
    own_limit = sys.getrecursionlimit

    def limit() -> int:
        return depth if course_path(sys._getframe(1).f_code.co_filename) else own_limit()

    return replaced(sys, getrecursionlimit=limit)


class PatchWatcher:
    """`shared` names the modules, beside the standard library, that both sides may import."""

    def __init__(self, shared: Collection[str]) -> None:
        self._shared = {*shared, *sys.stdlib_module_names}
        self._watched: dict[tuple[str, str], tuple[dict[str, Any], object]] = {}
        self._owners: dict[tuple[str, str], object] = {}
        self._sent: dict[tuple[str, str], object] = {}
        self._environment = dict(vars(os.environ)["_data"])  # Quick to compare, unlike `environ`.
        self._sent_variables: dict[str, str] = {}
        self._lifted: dict[tuple[str, str], object] = {}
        self.seeds: dict[str, object] = {}

    @contextmanager
    def installed(self) -> Iterator[None]:
        start_patch, set_attribute = mock._patch.__enter__, pytest.MonkeyPatch.setattr

        def watched_patch(patch: Any) -> Any:
            self._watch(patch.getter(), patch.attribute)
            return start_patch(patch)

        def watched_setattr(patcher: Any, target: Any, *rest: Any, **options: Any) -> None:
            if isinstance(target, str):
                from _pytest.monkeypatch import derive_importpath

                name, owner = derive_importpath(target, False)
                self._watch(owner, name)
            else:
                self._watch(target, rest[0] if rest else options["name"])
            set_attribute(patcher, target, *rest, **options)

        with ExitStack() as stack:
            stack.enter_context(replaced(mock._patch, __enter__=watched_patch))
            stack.enter_context(replaced(pytest.MonkeyPatch, setattr=watched_setattr))
            stack.enter_context(replaced(sys, argv=sys.argv[:1]))
            for name in _SEEDED:
                if module := sys.modules.get(name):
                    stack.enter_context(replaced(module, seed=self._seeding(module)))
            for module, name in ((builtins, "print"), (builtins, "open"), (sys, "argv")):
                self._watch(module, name)  # Often replaced by plain assignment.
            yield

    def _seeding(self, module: Any) -> Any:
        really_seed = module.seed

        def seed(*args: Any, **options: Any) -> None:
            really_seed(*args, **options)
            value = next(iter([*args, *options.values()]), None)
            if type(value) in (int, float, str, bytes):
                self.seeds[module.__name__] = value

        return seed

    def _watch(self, owner: Any, name: str) -> None:
        if type(owner) is ModuleType:
            module = place = owner.__name__
        elif issubclass(type(owner), type) and not issubclass(type(owner), HandleClass):
            module, place = owner.__module__, f"{owner.__module__}:{owner.__qualname__}"
        else:
            return
        key = place, name
        is_shared = module.partition(".")[0] in self._shared and "<" not in place
        # A given module is a new one each time that the tests are imported.
        if is_shared and key not in _ALREADY_JOINED and self._owners.get(key) is not owner:
            self._owners[key] = owner
            self._watched[key] = vars(owner), vars(owner).get(name, _ABSENT)

    def lifted(self) -> AbstractContextManager[None]:
        """Puts the real built-ins back for a while. `changes` still sees the test's."""
        originals = {
            name: original
            for (module, name), (namespace, original) in self._watched.items()
            if module == "builtins" and original is not _ABSENT and namespace[name] is not original
        }
        self._lifted = {("builtins", name): builtins.__dict__[name] for name in originals}
        return swapped_built_ins(originals)

    def forget_sent(self) -> None:
        """For a new process."""
        self._sent.clear()
        self._sent_variables = {}

    def changes(self) -> list[tuple[Any, ...]]:
        """Each is a module or "module:Class", a name, and a new value unless it is undone."""
        found: list[tuple[Any, ...]] = []
        for key, (namespace, original) in self._watched.items():
            value = self._lifted.get(key, namespace.get(key[1], _ABSENT))
            if value is not self._sent.get(key, original):
                self._sent[key] = value
                found.append(key if value is original else (*key, value))
        return found + self._changed_variables()

    def _changed_variables(self) -> list[tuple[Any, ...]]:
        """Of the environment, only what a test has set. The rest may hold the grader's secrets."""
        raw = vars(os.environ).get("_data")
        if raw == self._environment and not self._sent_variables:
            return []
        pairs = (raw or {}).items() - self._environment.items()
        new, old = {os.fsdecode(k): os.fsdecode(v) for k, v in pairs}, self._sent_variables
        self._sent_variables = new
        gone: list[tuple[Any, ...]] = [("os.environ", name) for name in old.keys() - new.keys()]
        return gone + [("os.environ", *pair) for pair in new.items() - old.items()]
