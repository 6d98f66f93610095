"""A course with a tiny task of its own, so that tests of `grade` are about grading."""

import json
import re
import sqlite3
from contextlib import closing

from click.testing import CliRunner

from downloads import write_download
from tilegrade.cli import tilegrade as command

TASK = '''
from tilegrade.tasks import Check, Finding, Suite, Task


def total(numbers):
    """Return the sum."""


def judge(case, value):
    if value != sum(case.args[0]):
        return Finding("That is not the sum.", "Add them all.")


SHORT = Suite(name="short", function="total", boundary=[((),), ((4,),)])
LONG = Suite(name="long", function="total", boundary=[((1, 10**30),)], size=1)
TASK = Task(
    title="Sums",
    functions=[total],
    checks=[
        Check(id="short", title="Short lists", suites=[SHORT], judge=judge),
        Check(id="long", title="Long lists", suites=[LONG], judge=judge),
    ],
)
'''
SETTINGS = """
course = "Test"
title = "Sums"

[dates]
zone = "America/Denver"
due = 2028-11-02 22:00:00
late_until = 2028-11-03 22:00:00
late_penalty_percent = 20

[feedback]
lines = false

[limits]
imports = []

[parts.sums]
task = "sums.py"
seconds_per_call = 2

[parts.sums.points]
short = 60
long = 40
"""
PROOF = "[parts.proof]\nby_hand = true\npoints = { basis = 5, step = 15 }\n"
RIGHT = "def total(numbers):\n    return sum(numbers)\n"
SIXTY = "def total(numbers):\n    return sum(numbers[:1])\n"
STARTER = 'def total(numbers):\n    """Return the sum."""\n'
ON_TIME, LATE, TOO_LATE = "2028-11-02-22-00-00", "2028-11-02-22-00-01", "2028-11-03-22-00-01"


def attempt(student, time, name="PA2.py"):
    """A file's name in a Blackboard download."""
    return f"PA 2_{student}_attempt_{time}_{name}"


class Graded:
    def __init__(self, status, stdout, stderr):
        self.status, self.said = status, stderr
        results = json.loads(stdout)["results"] if stdout else []
        self.results = {result["student"]: result for result in results}
        self.scores = {student: result["score"] for student, result in self.results.items()}
        self.statuses = {student: result["status"] for student, result in self.results.items()}

    @property
    def ran(self):
        return int(re.search(r"Ran (\d+) submission", self.said)[1])

    def notes(self, student):
        return {note["kind"]: note["message"] for note in self.results[student]["notes"]}


class Course:
    def __init__(self, root):
        self.root, self.out, self.folder = root, root / "results", root / "assignment"
        write_download(self.folder, {"assignment.toml": SETTINGS, "sums.py": TASK})

    def download(self, files, name="download"):
        return write_download(self.root / name, files)

    def table(self, text, name="table.csv"):
        (self.root / name).write_text(text, encoding="utf-8")
        return self.root / name

    def edit(self, old, new, name="assignment.toml"):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def arguments(self, download, *options, named=True):
        words = ["grade", *([download] if download else []), "--out", self.out, "--json", *options]
        return list(map(str, [*words, "--assignment", self.folder] if named else words))

    def grade(self, download, *options, status=0, named=True):
        ended = CliRunner().invoke(command, self.arguments(download, *options, named=named))
        assert ended.exit_code == status, ended.stderr
        assert "Traceback" not in ended.stderr
        return Graded(ended.exit_code, ended.stdout, ended.stderr)

    def adjust(self, download, text, **options):
        return self.grade(download, "--adjustments", self.table(text), **options)

    def query(self, sql):
        with closing(sqlite3.connect(self.out / "gradebook.sqlite")) as connection:
            return connection.execute(sql).fetchall()

    def page(self, student):
        return (self.out / "feedback" / f"{student}.html").read_text(encoding="utf-8")
