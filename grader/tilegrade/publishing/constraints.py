"""Upper bounds on what the kit and the bundle install, so that a later release changes no grade."""

from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tilegrade.publishing.scripts.kit_packages import COMPILED


def constraints(required: bytes) -> bytes:
    """Bounds these packages, and all that they depend on, by the versions that `build` ran with.

    An exact pin would fail where the other machine's Python is too old for that release.
    """
    lines: dict[str, str] = {}
    waiting = [Requirement(line) for line in required.decode().splitlines()]
    for requirement in waiting:  # Grows as it goes.
        name = canonicalize_name(requirement.name)
        if name in lines:
            continue
        try:
            installed = metadata.distribution(name)
        except metadata.PackageNotFoundError:  # It is for another platform or Python.
            continue
        version = Version(installed.version).public
        if requirement.specifier.contains(version):
            is_pure = "-none-any" in (installed.read_text("WHEEL") or "")
            lines[name] = f"{name}<={version}{'' if is_pure else COMPILED}\n"
            waiting += _dependencies(installed)
    return "".join(sorted(lines.values())).encode()


def _dependencies(installed: metadata.Distribution) -> list[Requirement]:
    needs = map(Requirement, installed.requires or ())
    return [need for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
