"""The built packages: what they hold, and that they work away from the checkout."""

import json
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from support import PLAIN, ROOT, tilegrade
from tilegrade import __version__
from tilegrade.model.source import Cell, Source
from tilegrade.workflows.check import check_source

UV = Path(sys.executable).with_name("uv")
GRADED = ("triominoes", "count_tilings", "count_tilings_mod", "tris_move", "hanoi")


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([UV, "build", "-q", "-p", sys.executable, "-o", folder, ROOT], check=True)
    return next(folder.glob("*.tar.gz")), next(folder.glob("*.whl"))


def test_packages_hold_no_answer_and_all_the_data(dist, built_in, sandbox):
    with tarfile.open(dist[0]) as sdist, zipfile.ZipFile(dist[1]) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
        files |= {m.name: sdist.extractfile(m).read() for m in sdist.getmembers() if m.isfile()}
    for name, data in files.items():
        steps = Path(name.replace("tilegrade/kinds/tests/", "")).parts  # That one is product code.
        assert not {"reference", "tests", "examples", "secret-seed.txt"} & set(steps)
        if name.endswith(".py") and any(f"\ndef {f}(".encode() in data for f in GRADED):
            source = Source("PA2.py", (Cell(data.decode()),))
            assert check_source(source, built_in, sandbox=sandbox).score == 0, name
    for path in [*ROOT.glob("assignment/**/*.*"), *ROOT.glob("student_template/*.*")]:
        if path.name != "secret-seed.txt" and not path.name.startswith("."):
            assert f"tilegrade/data/{path.relative_to(ROOT).as_posix()}" in files


def test_wheel_checks_grades_and_builds_with_its_own_data(dist, tmp_path):
    zipfile.ZipFile(dist[1]).extractall(tmp_path / "site")
    (tmp_path / "class").mkdir()
    (tmp_path / "class" / "ada.py").write_text(PLAIN)

    def run(*args):
        done = tilegrade(*args, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "site")})
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert __version__ in run("--version")
    assert json.loads(run("check", "class/ada.py", "--json"))["score"] == 100
    assert json.loads(run("grade", "class", "--out", "out", "--json"))["results"][0]["score"] == 100
    run("init", "pa2")
    run("build", "--assignment", "pa2", "--out", "posted")
    assert (tmp_path / "posted" / "student-kit.zip").exists()


@pytest.mark.parametrize(("typed", "offered"), [("gr", "grade"), ("grade --ro", "--roster")])
def test_shell_completion(typed, offered):
    words = {"COMP_WORDS": f"tilegrade {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert (
        tilegrade(env={"_TILEGRADE_COMPLETE": "bash_complete", **words}).stdout
        == f"plain,{offered}\n"
    )
