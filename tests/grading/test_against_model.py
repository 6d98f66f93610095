"""Random weeks of downloads, teams, adjustments, regrades and uploads, against a model."""

import csv
import re
import shutil
import zipfile
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count
from math import ceil

import pytest
from click.testing import CliRunner
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from course import RIGHT, SETTINGS, SIXTY, STARTER, Course
from downloads import zipped
from tilegrade.cli import tilegrade
from tilegrade.reports.pages import Pages
from tilegrade.workflows import grade
from tilegrade.workflows.executors import Executor

DUE = datetime(2020, 3, 23, 22)  # Long past, so a late mark alone cannot decide a score.
WINDOW = 48  # Every time below is in hours after the deadline.
EARNS = {RIGHT: 100, f"# Again\n{RIGHT}": 100, SIXTY: 60, "def total(n):\n    return 7\n": 0}
STUDENTS = ("11", "22", "33")
TEAM = ("11", "44")  # In the weeks that have one. Its work is 11's in `Week.in_lms`.
UNKNOWN, TOO_LATE = 101, 102  # These sort after every penalty, in percent.
CELLS = {
    "due": [30, 100],
    "submitted": [-1, 5, 30, 200],
    "points": [-5, 3],
    "score": [0, 77],
    "excused": ["yes"],
}


@dataclass
class Upload:
    number: int
    text: str
    hour: int
    submitted: int | None = None  # As a TA gave it.


@dataclass
class Student:
    """What the grader has been shown of one student, and what the rules make of it."""

    uploads: list[Upload] = field(default_factory=list)
    cells: dict = field(default_factory=dict)
    scores: dict = field(default_factory=dict)  # By text: the score, and the uploads seen by then.
    partners_cells: dict = field(default_factory=dict)  # A partner also has the same `uploads`.

    def penalty(self, upload, rules):
        due = max(self.cells.get("due", 0), self.partners_cells.get("due", 0))
        hour = upload.submitted if rules.lms == "canvas" else upload.hour
        if hour is None and upload.hour <= 0:
            return 0
        if hour is None:  # Any extension ended long before the work was first graded.
            return 20 if rules.lms_closes and not (rules.daily or due) else UNKNOWN
        if hour > due + WINDOW:
            return TOO_LATE
        days = max(ceil((hour - due) / 24), 0)
        return 20 * (days if rules.daily else min(days, 1))

    def penalty_for(self, text, rules):
        """The same text again is not new work."""
        same = [it for it in self.uploads if it.text == text]
        timed = next((it.number for it in same if it.submitted is not None), same[-1].number)
        return min(self.penalty(it, rules) for it in same if it.number <= timed or it.submitted)

    def accepted(self, rules):
        """The texts that could count, oldest first."""
        texts, seen = [], 0
        if self.scores:
            chosen, (_, seen) = list(self.scores.items())[-1]
            texts = [chosen]
        for before, upload in zip([None, *self.uploads], self.uploads, strict=False):
            is_new = upload.number > seen and (before is None or before.text != upload.text)
            worst = max(self.penalty(upload, rules), self.penalty_for(upload.text, rules))
            if upload.text != STARTER and is_new and worst != TOO_LATE:
                texts.append(upload.text)
        return texts

    def score_of(self, text, rules):
        if text in self.scores:
            return self.scores[text][0]
        if (penalty := self.penalty_for(text, rules)) == UNKNOWN:
            return None
        return max(EARNS[text] * (100 - penalty) / 100 + self.cells.get("points", 0), 0)

    def expected(self, rules):
        """The statuses and scores that the rules allow."""
        if "excused" in self.cells:
            return {("excused", None)}
        if not (texts := self.accepted(rules)):
            return {("too-late", 0)}
        scores = {text: self.score_of(text, rules) for text in texts}
        if rules.attempt == "last":
            possible = [scores[texts[-1]]]
        else:  # Work with no time matters only if it could come to as much.
            best = max((it for it in scores.values() if it is not None), default=0)
            most = max((EARNS[it] for it in texts if scores[it] is None), default=-1)
            most += self.cells.get("points", 0) * (most >= 0)
            has_doubt = None in scores.values()
            possible = [None] * (has_doubt and max(most, 0) >= best) + [best] * (most <= best)
        return {("needs-time" if it is None else "graded", it) for it in possible}


@dataclass(frozen=True)
class Rules:
    lms: str
    attempt: str = "last"
    lms_closes: bool = False
    daily: bool = False


def clock(hour, spelling="%Y-%m-%d %H:%M:%S"):
    return (DUE + timedelta(hours=hour)).strftime(spelling)


class Week(RuleBasedStateMachine):
    def __init__(self, root):
        super().__init__()
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir()
        self.course, self.numbers = Course(root), count(1)
        self.in_lms = {id: [] for id in STUDENTS}
        self.model = {id: Student() for id in STUDENTS}
        self.kept, self.last, self.graded = [], None, None
        self.team, self.lms_grades, self.edited, self.has_exported = (), {}, set(), False

    @initialize(
        lms=st.sampled_from(["canvas", "blackboard", "moodle", "gradescope"]),
        has_team=st.sampled_from([True, True, False]),
        work=st.tuples(*[st.tuples(st.sampled_from(list(EARNS)), st.sampled_from([-9, 0, 5]))] * 3),
    )
    def first_download(self, lms, has_team, work):
        self.write_settings(Rules(lms))
        if has_team:
            self.team, first = TEAM, self.model["11"]
            self.model["44"] = Student(first.uploads, first.partners_cells, {}, first.cells)
        for id, (text, hour) in zip(STUDENTS, work, strict=True):
            self.in_lms[id].append(Upload(next(self.numbers), text, hour))
        self.download([], None, "first.zip")

    @rule(
        resubmitted=st.lists(
            st.tuples(
                st.sampled_from(STUDENTS),
                st.sampled_from([*EARNS, STARTER]),
                st.sampled_from([1, 8, 24, 50]),
            ),
            max_size=4,
        ),
        damaged=st.none() | st.sampled_from(STUDENTS),
        name=st.sampled_from(["submissions.zip", None]),
    )
    def download(self, resubmitted, damaged, name):
        for id, text, wait in resubmitted:
            self.in_lms[id].append(
                Upload(next(self.numbers), text, self.in_lms[id][-1].hour + wait)
            )
        files = {}
        for id, uploads in self.in_lms.items():
            known = self.model[id].uploads
            for upload in uploads if self.rules.lms == "blackboard" else uploads[-1:]:
                is_damaged = id == damaged and upload in known  # Else the work is truly unknown.
                files[self.file_name(id, upload)] = "# Intact\n" if is_damaged else upload.text
                if upload not in known:
                    known.append(upload)
        if self.rules.lms == "gradescope":
            files["submission_metadata.yml"] = self.metadata()
        self.last = self.course.root / (name or f"download-{next(self.numbers)}.zip")
        self.last.write_bytes(zipped(files, zipfile.ZIP_STORED).replace(b"Intact", b"Broken"))
        self.kept += [] if name else [self.last]
        self.grade(self.last, *self.tables())

    @precondition(lambda self: self.kept)
    @rule(data=st.data())
    def grade_an_old_download(self, data):
        self.grade(data.draw(st.sampled_from(self.kept)))

    @rule(column=st.sampled_from(list(CELLS)), data=st.data())
    def adjust(self, column, data):
        id = data.draw(st.sampled_from(list(self.model)))
        value = data.draw(st.sampled_from([*CELLS[column], "clear", ""]))
        student, texts = self.model[id], self.model[id].accepted(self.rules)
        if value == "":
            pass
        elif column == "submitted":
            last = student.uploads[-1]
            is_clear_which = texts[-1:] == [last.text] and not student.scores
            is_clear_which &= all(self.penalty_is_known(student, it) for it in student.uploads[:-1])
            if self.rules.lms != "canvas" or not (is_clear_which or value == "clear"):
                return
            for upload in student.uploads if value == "clear" else ():
                upload.submitted = None
            if value not in ("clear", *(it.submitted for it in student.uploads)):
                last.submitted = value
        elif column == "score":
            if value == "clear":
                student.scores.clear()
            elif not texts:
                return
            elif value not in (score for score, _ in student.scores.values()):
                student.scores.pop(texts[-1], None)
                student.scores[texts[-1]] = value, student.uploads[-1].number
        elif value == "clear":
            student.cells.pop(column, None)
        else:
            student.cells[column] = value
        cell = clock(value) if column in ("due", "submitted") and isinstance(value, int) else value
        self.grade(self.last, "--adjustments", self.course.table(f"student,{column}\n{id},{cell}"))

    @rule(attempt=st.sampled_from(["last", "best"]), lms_closes=st.booleans(), daily=st.booleans())
    def change_the_rules(self, attempt, lms_closes, daily):
        self.write_settings(Rules(self.rules.lms, attempt, lms_closes, daily))
        self.grade(self.last)

    @rule(data=st.data())
    def edit_a_grade_in_the_lms(self, data):
        id = data.draw(st.sampled_from(list(self.model)))
        self.lms_grades[id] = f"{next(self.numbers)}.25"  # No score of ours ends so.
        self.edited.add(id)

    @rule(option=st.sampled_from([None, None, "--changed", "--overwrite"]), imported=st.booleans())
    def export(self, option, imported):
        lms = "canvas" if self.rules.lms == "gradescope" else self.rules.lms
        ours = {id: f"{score:.2f}" for id, score in self.graded.scores.items() if score is not None}
        if lms == "canvas":
            ours |= {id: "EX" for id, status in self.graded.statuses.items() if status == "excused"}
        out, table = self.course.root / "upload.csv", self.course.table(self.gradebook(), "lms.csv")
        words = ["export", self.course.out, "--to", lms, "--gradebook", table, "--out", out, option]
        ended = CliRunner().invoke(tilegrade, [str(word) for word in words if word])
        assert ended.exit_code == (0 if ours else 2), ended.output
        if not ours:
            return
        if option == "--overwrite" or not self.has_exported:
            self.edited -= ours.keys()
        self.has_exported = True
        _, *rows = csv.reader(out.read_text().splitlines())
        sent = {row[0].split()[-1]: row[3] for row in rows}
        wanted = {id: grade for id, grade in ours.items() if id not in self.edited}
        assert self.lms_grades | sent == self.lms_grades | wanted, ended.output
        assert option == "--changed" or sent == wanted
        assert all(f"{self.lms_grades[id]} there" in ended.output for id in self.edited & set(ours))
        if imported:
            self.lms_grades |= sent

    def penalty_is_known(self, student, upload):
        return student.penalty(upload, self.rules) != UNKNOWN

    def write_settings(self, rules):
        self.rules = rules
        dates = f"due = {clock(0)}\nlate_until = {clock(WINDOW)}\n"
        dates += (
            "lms_closes = true\n" * rules.lms_closes + 'late_penalty_per = "day"\n' * rules.daily
        )
        text = f'attempt = "{rules.attempt}"' + re.sub(r"due = .*\n.*\n", dates, SETTINGS)
        (self.course.folder / "assignment.toml").write_text(text)

    def file_name(self, id, upload):
        """Either member may hand a team's work in, but Moodle files it under the group's id."""
        owner = self.team[upload.number % 2] if id in self.team else id
        folder = "Red_70" if id in self.team else f"Ada_{id}"
        return {
            "canvas": f"ada{'_LATE' * (upload.hour > 0)}_{owner}_{upload.number}_PA2.py",
            "blackboard": f"PA 2_{owner}_attempt_{clock(upload.hour, '%Y-%m-%d-%H-%M-%S')}_PA2.py",
            "moodle": f"{folder}_assignsubmission_file/PA2.py",
            "gradescope": f"submission_{upload.number}/PA2.py",
        }[self.rules.lms]

    def metadata(self):
        text = ""
        for id, uploads in self.in_lms.items():
            text += f"submission_{uploads[-1].number}:\n  :created_at: {clock(uploads[-1].hour)}\n"
            members = self.team if id in self.team else [id]
            text += "  :submitters:\n" + "".join(f"  - :sid: {member}\n" for member in members)
        return text

    def gradebook(self):
        """The LMS's export. In each, the id comes first and the grade fourth."""
        header, row = {
            "canvas": ("ID,Student,Section,PA2 (1)", "{id},Ada,A,{grade}"),
            "gradescope": ("SIS User ID,ID,Section,PA2 (1),Student", "{id},9{id},A,{grade},Ada"),
            "blackboard": ("Username,First Name,Last Name,PA2 |1", "{id},Ada,O,{grade}"),
            "moodle": (
                "Identifier,Full name,Group,Grade,Last modified (submission),Last modified (grade)",
                "Participant {id},Ada,{team},{grade},{time},-",
            ),
        }[self.rules.lms]
        rows = [
            row.format(
                id=id,
                grade=self.lms_grades.get(id, ""),
                team="Red" if id in self.team else "",
                time=clock(student.uploads[-1].hour),
            )
            for id, student in self.model.items()
        ]
        return "\n".join([header, *rows])

    def tables(self):
        """The table of teams is given once, and must be remembered."""
        if self.rules.lms == "moodle":
            return "--roster", self.course.table(self.gradebook(), "worksheet.csv")
        if self.team and self.rules.lms != "gradescope" and not self.graded:
            return "--teams", self.course.table("id,team\n11,Red\n44,Red\n", "teams.csv")
        return ()

    def record(self):
        tables = ("students", "adjustments", "evidence", "results")
        rows = [self.course.query(f"SELECT * FROM {table}") for table in tables]
        return rows, (self.course.out / "grades.csv").read_bytes()

    def grade(self, *arguments):
        before, self.graded = self.graded, self.course.grade(*arguments)
        for id, student in self.model.items():
            now = self.graded.statuses[id], self.graded.scores[id]
            assert now in student.expected(self.rules), (id, student, self.graded.said)
            if before and now != (before.statuses[id], before.scores[id]):
                assert re.search(rf"^  {id}\b.* -> .*: \w", self.graded.said, re.MULTILINE)
        assert self.graded.results.keys() == self.model.keys()
        assert {id for id, result in self.graded.results.items() if result["team"]} == {*self.team}
        record, again = self.record(), self.course.grade(*arguments)
        assert (again.results, self.record()) == (self.graded.results, record)
        assert "0 results moved" in again.said and "Adjusted" not in again.said


@pytest.fixture
def quick_runs(monkeypatch):
    """Starting a sandbox and compiling templates are most of a run's cost, so do each once."""
    run, evidence, pages = Executor.run, {}, {}

    def examine_once(executor, plan, jobs):
        for job in jobs:
            if job.source not in evidence:
                [(_, evidence[job.source])] = run(executor, plan, [job])
            yield job.key, evidence[job.source]

    monkeypatch.setattr(Executor, "run", examine_once)
    monkeypatch.setattr(Executor, "start_early", lambda *_: None)
    monkeypatch.setattr(grade, "Pages", lambda it: pages.setdefault(it.text, Pages(it)))


def test_every_grade_follows_the_rules_and_no_step_counts_twice(tmp_path, quick_runs):
    weeks = settings(
        max_examples=settings().max_examples // 4,
        stateful_step_count=16,
        phases=[Phase.generate],  # Shrinking a week takes minutes.
    )
    run_state_machine_as_test(lambda: Week(tmp_path / "course"), settings=weeks)
