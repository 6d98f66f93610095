"""What must work on every student's laptop. On Linux it takes the path that has no fork."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from support import ROOT, SUBMISSIONS, tilegrade

LAPTOP = {"TILEGRADE_WITHOUT": "fork"}
SMALL = ROOT / "benchmarks" / "small-assignment"


@pytest.mark.parametrize(
    ("sample", "score", "outcome"),
    [
        ("right/numpy_integers", 100, None),
        ("right_with_note/menu_loop", 100, None),
        ("wrong/swapped-row-column", 80, "failed"),
        ("wrong/endless-recursion", 0, "crashed"),
        ("breaks/hangs_from_n4", 75, "timed-out"),
    ],
)
def test_check(sample, score, outcome):
    checked = tilegrade(
        "check", SUBMISSIONS / f"{sample}.py", "--json", "--assignment", SMALL, env=LAPTOP
    )
    result = json.loads(checked.stdout)
    failures = (check["outcome"] for check in result["checks"] if check["outcome"] != "passed")
    assert (result["score"], next(failures, None)) == (score, outcome)
    assert result["sandbox"] == "process"
    assert checked.returncode == (1 if outcome else 0)


def test_kit(tmp_path):
    built = (
        tilegrade("init", tmp_path / "pa2"),
        tilegrade("build", "--out", "out", cwd=tmp_path / "pa2"),
    )
    assert [step.returncode for step in built] == [0, 0]
    zipfile.ZipFile(tmp_path / "pa2" / "out" / "student-kit.zip").extractall(tmp_path / "my kit")
    (runner,) = (
        path
        for path in (tmp_path / "my kit").rglob("check.py")
        if path.with_name("PA2.py").exists()
    )
    shutil.copy(SUBMISSIONS / "wrong" / "one-based.py", runner.with_name("PA2.py"))
    # Shows that the kit's own copy ran, and not the tilegrade that is installed here.
    with (runner.parent / "tilegrade" / "__main__.py").open("r+") as main:
        text = main.read()
        main.seek(0)
        main.write(f"print('from the kit')\n{text}")

    checked = subprocess.run(
        [sys.executable, runner],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=os.environ | LAPTOP,
    )

    assert b"from the kit" in checked.stdout
    assert b"80 of 100" in checked.stdout
    assert b"count from 1" in b" ".join(checked.stdout.split())
    assert "count from 1" in runner.with_name("feedback.html").read_text(encoding="utf-8")
    assert checked.returncode == 1
