"""Which versions of its packages a kit runs with."""

import json
import os
import shutil
import sys
from importlib.metadata import version

import pytest

from building import extract, members, run
from support import tilegrade

# Stands in for pip on a Python for which the tested numpy has no wheel.
PIP = """
import pathlib, sys
constraints = pathlib.Path(sys.argv[sys.argv.index("--constraint") + 1]).read_text()
if "numpy" in constraints:
    assert "--only-binary=numpy" in sys.argv
    raise SystemExit("No matching distribution found for numpy")
target = pathlib.Path(sys.argv[sys.argv.index("--target") + 1])
target.mkdir()
(target / "constraints.txt").write_text(constraints)
"""


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    tilegrade("init", folder, "--template", "pytest")
    result = tilegrade("build", "--out", "out", cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder


@pytest.fixture
def kit(stack, tmp_path):
    return extract(stack / "out/student-kit.zip", tmp_path / "my kit")


def with_release(name, folder):
    """The environment of a student whose own Python has version 99 of this package."""
    (folder / f"{name}-99.0.dist-info").mkdir(parents=True)
    (folder / f"{name}-99.0.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 99.0\n")
    (folder / f"{name}.py").write_text("raise RuntimeError('an untested release was imported')")
    return {**os.environ, "PYTHONPATH": str(folder)}


@pytest.mark.parametrize(
    ("archive", "name"),
    [("student-kit.zip", "tilegrade/constraints.txt"), ("gradescope.zip", "constraints.txt")],
)
def test_packages_and_their_dependencies_are_bounded_by_what_the_build_ran_with(
    stack, archive, name
):
    bounds = members(stack / "out" / archive)[name].decode().split()

    assert {f"{name}<={version(name)}" for name in ("pytest", "pluggy", "numpy")} <= set(bounds)


def test_a_newer_pytest_gives_way_to_a_private_copy_of_the_tested_one(stack, kit, tmp_path):
    shutil.copy(stack / "stack.py", kit)
    env = with_release("pytest", tmp_path / "site")

    first, second = (run(sys.executable, kit / "check.py", "--json", env=env) for _ in range(2))

    assert (first.returncode, second.returncode) == (0, 0), first.stderr
    result = json.loads(first.stdout)
    assert result["score"] == result["max_score"] > 0
    (private,) = kit.glob(".packages/*/pytest-*.dist-info")
    assert private.name == f"pytest-{version('pytest')}.dist-info"
    assert "Setting up" in first.stderr
    assert "Setting up" not in second.stderr


def test_a_newer_compiled_package_of_the_students_own_is_kept(kit, tmp_path):
    env = with_release("numpy", tmp_path / "site")

    result = run(sys.executable, "-c", "import tilegrade", cwd=kit, env=env)

    assert result.returncode == 0, result.stderr
    assert not (kit / ".packages").exists()


def test_only_compiled_packages_pass_their_bounds_where_those_have_no_wheel(kit, tmp_path):
    (kit / "pip.py").write_text(PIP)
    env = with_release("pytest", tmp_path / "site")

    result = run(sys.executable, "-c", "import tilegrade", cwd=kit, env=env)

    assert result.returncode == 0, result.stderr
    (used,) = kit.glob(".packages/*/constraints.txt")
    assert f"pytest<={version('pytest')}" in used.read_text().split()
