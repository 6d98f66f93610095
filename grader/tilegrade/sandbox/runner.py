"""Chooses a back end, and starts children in it. The rest of the grader uses only this."""

import os
import sys
from collections.abc import Collection

from tilegrade.model.errors import GraderError
from tilegrade.model.settings import Limits
from tilegrade.sandbox import launch
from tilegrade.sandbox.backend import Backend
from tilegrade.sandbox.client import Child

# Names guards to do without, such as "landlock,seccomp" or "fork", to try another platform's path.
WITHOUT_VARIABLE = "TILEGRADE_WITHOUT"


class Sandbox:
    """Starts children under every guard that this machine has. For one thread at a time."""

    def __init__(
        self, limits: Limits, user: str | None = None, without: Collection[str] = ()
    ) -> None:
        self.limits = limits
        self._without = {*without, *os.environ.get(WITHOUT_VARIABLE, "").split(",")}
        self._packages = launch.real_packages(limits)
        self.backend = self._native_backend(user)

    def _native_backend(self, user: str | None) -> Backend:
        setup = launch.make_setup(self.limits, self._without, user)
        if sys.platform == "linux" and "fork" not in self._without:
            from tilegrade.sandbox.kernel import KernelBackend

            return KernelBackend(setup, self._packages)
        from tilegrade.sandbox.plain import PlainBackend

        return PlainBackend(setup, self._packages)

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.backend.close()

    def lacking(self) -> dict[str, str]:
        """Each guard that is not on, and why."""
        return self.backend.lacking()

    @property
    def guarded(self) -> bool:
        return not self.lacking()

    def require_guards(self) -> None:
        """Raises GraderError unless every guard is on, and holds when it is tried."""
        from tilegrade.sandbox.probe import REFUSAL, try_access

        faults = [f"{guard} is not available ({why})" for guard, why in self.lacking().items()]
        if not faults:
            faults = [f"'{name}' does not hold" for name, held in try_access(self) if not held]
        if faults:
            raise GraderError(REFUSAL.format(faults="; ".join(faults)))

    def start(self, text: str = "") -> Child:
        """A child for the code in `text`. Packages that it names are imported in our own time."""
        preload = any(name in text for name in (*self._packages, "pylab"))  # It brings numpy.
        return Child(self.backend.start(preload), self.limits, "seccomp" not in self.lacking())
