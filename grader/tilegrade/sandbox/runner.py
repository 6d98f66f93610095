"""Chooses a back end, and starts children in it. The rest of the grader uses only this."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Literal

from tilegrade.model.errors import GraderError
from tilegrade.model.settings import Limits
from tilegrade.sandbox import launch
from tilegrade.sandbox.backend import Backend
from tilegrade.sandbox.client import Child

# Names guards to do without, such as "landlock,seccomp" or "fork", to try another platform's path.
WITHOUT_VARIABLE = "TILEGRADE_WITHOUT"
NO_KERNEL_GUARDS = "The kernel cannot confine other people's code here: {faults}."
ALTERNATIVES = (
    "`grade` needs either WebAssembly, or Linux 5.13 or later with Landlock and libseccomp2, "
    "such as WSL2. `tilegrade doctor` tests each guard. To run the code with time limits "
    "alone, add --no-sandbox."
)

Kind = Literal["kernel", "wasm"]


class Sandbox:
    """Starts children, for one thread at a time.

    With no `kind`, they run natively, under whatever guards the kernel has. Call `require_guards`
    before running other people's code.
    """

    def __init__(
        self,
        limits: Limits,
        user: str | None = None,
        without: Collection[str] = (),
        kind: Kind | None = None,
        backend: Backend | None = None,
    ) -> None:
        self.limits = limits
        self._user, self._kind = user, kind
        self._without = {*without, *os.environ.get(WITHOUT_VARIABLE, "").split(",")}
        self._packages = launch.real_packages(limits)
        self._is_one_submission = False
        self.backend = backend or self._open(kind)

    def _open(self, kind: Kind | None) -> Backend:
        setup = launch.make_setup(self.limits, self._without, self._user)
        if kind == "wasm":
            from tilegrade.sandbox.wasm.backend import WasmBackend

            return WasmBackend(setup, self._packages)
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
        """Tries the guards, and moves to WebAssembly if the kernel's fail. Raises if none hold."""
        from tilegrade.sandbox.probe import try_access

        reasons = []
        if self.backend.name != "wasm":
            faults = [f"{name} is not available ({why})" for name, why in self.lacking().items()]
            if not (faults := faults or _broken(try_access(self))):
                return
            reasons.append(NO_KERNEL_GUARDS.format(faults="; ".join(faults)))
            if self._kind == "kernel":
                raise GraderError(f"{reasons[0]} {ALTERNATIVES}")
        try:
            self._move_to_webassembly()
        except GraderError as error:
            raise type(error)(" ".join([*reasons, str(error), ALTERNATIVES])) from None

    def _move_to_webassembly(self) -> None:
        from tilegrade.sandbox.wasm.probe import try_access

        with Sandbox(Limits(imports=()), without=["rules"], kind="wasm") as bare:
            if faults := _broken(try_access(bare)):
                raise GraderError(f"In WebAssembly, {'; '.join(faults)}.")
        if self.backend.name != "wasm":
            self.close()
            self.backend = self._open("wasm")

    @contextmanager
    def one_submission(self) -> Iterator[None]:
        """The children started within are one student's, so a back end may let them share."""
        if self._is_one_submission:
            yield
            return
        self.backend.forget()
        self._is_one_submission = True
        try:
            yield
        finally:
            self._is_one_submission = False
            self.backend.forget()

    def start(self, text: str = "") -> Child:
        """A child for the code in `text`. Packages that it names are imported in our own time."""
        if not self._is_one_submission:
            self.backend.forget()
        preload = any(name in text for name in (*self._packages, "pylab"))  # It brings numpy.
        return Child(self.backend.start(preload), self.limits, "seccomp" not in self.lacking())


def _broken(promises: list[tuple[str, bool]]) -> list[str]:
    return [f"'{promise}' does not hold" for promise, held in promises if not held]
