"""A gradebook of format 1 must open in every later release. Never write format-1.sql again."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from course import RIGHT
from tilegrade.model.errors import InputError
from tilegrade.workflows.stored import open_results

SCORES = {"ada": 82.5, "bo": 60, "cy": None, "di": None, "ed": None, "fi": 100}


def execute(course, script):
    course.out.mkdir(exist_ok=True)
    with closing(sqlite3.connect(course.out / "gradebook.sqlite")) as connection:
        connection.executescript(script)


@pytest.fixture
def old(course):
    execute(course, Path(__file__).with_name("format-1.sql").read_text(encoding="utf-8"))
    return course


def test_format_1_opens_whole_and_reading_changes_nothing(old):
    before = (old.out / "gradebook.sqlite").read_bytes()
    with open_results(old.out) as stored:
        ada, bo, cy, di, ed, _ = results = stored.results()
        assert [it.id for it in stored.finished().identities().values()] == list(SCORES)
        assert {result.student: result.score for result in results} == SCORES
        assert (stored.assignment.settings.title, stored.plan.seed) == ("Sums", 7)
        assert stored.plan.parts["sums"]["long"].cases[0].args == ((1, 10**30),)
    assert (ada.name, ada.late_penalty, ada.comment) == ("Adá Okafor", 20, "Neat")
    assert (ada.submitted.isoformat(), ada.source.cells[0].text) == (
        "2028-11-02T22:00:01-06:00",
        RIGHT,
    )
    assert (bo.checks[1].call.args, bo.checks[1].finding.hint) == (((1, 10**30),), "Add them all.")
    assert [result.status.value for result in (cy, di, ed)] == ["ambiguous", "missing", "excused"]
    assert (old.out / "gradebook.sqlite").read_bytes() == before


def test_format_1_can_be_regraded_from_itself_alone(old):
    download = old.download({"gus.py": RIGHT})
    graded = old.adjust(download, "student,file\ncy,one.py\n", named=False)
    assert graded.scores == {**SCORES, "cy": 100, "gus": 100}
    assert "1 result moved" in graded.said


KILLED_AT = """
import os, signal, sys
from tilegrade.cli import tilegrade
from tilegrade.gradebook.store import Gradebook

setattr(Gradebook, sys.argv[1], lambda *_: os.kill(os.getpid(), signal.SIGKILL))
tilegrade(sys.argv[2:])
"""


@pytest.mark.parametrize(
    ("step", "left_as"), [("add_adjustment", 1), ("start_run", 1), ("finish_run", 3)]
)
def test_a_migration_that_is_killed_loses_nothing(old, step, left_as):
    tables = ("texts", "runs", "students", "evidence", "results")
    before = {table: old.query(f"SELECT * FROM {table}") for table in tables}
    download = old.download({"gus/": "", "hal/PA2.py": b"\0"})
    command = [sys.executable, "-c", KILLED_AT, step, *old.arguments(download, named=False)]

    assert subprocess.run(command, capture_output=True).returncode == -signal.SIGKILL
    assert old.query("PRAGMA user_version") == [(left_as,)]
    graded = old.grade(download, named=False)

    assert graded.scores == {**SCORES, "gus": None, "hal": None}
    assert "0 results moved" in graded.said
    for table, rows in before.items():
        assert old.query(f"SELECT * FROM {table}")[: len(rows)] == rows
    assert old.query("SELECT student, field, value FROM adjustments ORDER BY student, field") == [
        ("ada", "comment", "Neat"),
        ("ada", "points", "2.5"),
        ("ed", "excused", "true"),
        ("fi", "due", "2028-11-07T05:00:00+00:00"),
        ("fi", "file", "/no-such-course/repaired.py"),
    ]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("PRAGMA user_version = 4", "a newer tilegrade wrote this gradebook"),
        ("PRAGMA application_id = 5", "another program's database"),
        (None, "damaged, or not a gradebook"),
    ],
)
def test_a_file_that_we_cannot_read_is_refused_and_left_alone(old, script, cause):
    path = old.out / "gradebook.sqlite"
    if script:
        execute(old, script)
    else:
        path.write_bytes(path.read_bytes()[:5000])
    before = path.read_bytes()
    assert cause in old.grade(old.download({"ada.py": RIGHT}), status=2).said
    with pytest.raises(InputError, match=cause), open_results(old.out):
        pass
    assert path.read_bytes() == before
