"""The handout, `grade`, the feedback page and Gradescope state and apply one late rule."""

import json
import re
import shutil

import pytest

from course import RIGHT, SIXTY, STARTER, attempt
from downloads import write_download
from tilegrade.assignment.folder import load_assignment
from tilegrade.cases.drawing import draw_plan
from tilegrade.cases.storage import encode_plan
from tilegrade.publishing.handout import handout_blocks
from tilegrade.reports.gradescope import SECRET_PLAN_FILE
from tilegrade.sandbox.runner import Sandbox
from tilegrade.workflows import gradescope

DAILY = 'late_until = 2028-11-04 22:00:00\nlate_penalty_per = "day"\ngrace_minutes = 10'
EARLY, IN_GRACE, DAY_1, DAY_2, TOO_LATE = "01 09:00", "02 22:10", "02 22:11", "03 22:01", "04 22:01"
PDF = b"%PDF-"
# Each student's uploads, then their score if the last attempt counts, and if the best does.
WEEKS = {
    "grace": ([(IN_GRACE, RIGHT)], 100, 100),
    "two-days": ([(DAY_2, SIXTY)], 36, 36),
    "worse": ([(EARLY, RIGHT), (DAY_1, SIXTY)], 48, 100),
    "same": ([(EARLY, RIGHT), (IN_GRACE, PDF), (DAY_2, RIGHT)], 100, 100),
    "refused": ([(DAY_1, SIXTY), (TOO_LATE, RIGHT)], 48, 48),
    "gave-up": ([(EARLY, SIXTY), (DAY_1, "total = 0\n"), (TOO_LATE, RIGHT)], 0, 60),
    "unreadable": ([(EARLY, SIXTY), (DAY_1, PDF)], 60, 60),
    "starter": ([(EARLY, SIXTY), (DAY_1, STARTER)], 60, 60),
}


@pytest.fixture
def daily(course):
    course.edit("late_until = 2028-11-03 22:00:00", DAILY)
    return course


def graded_as_downloaded(course):
    files = {
        attempt(who, f"2028-11-{re.sub('[ :]', '-', time)}-00"): text
        for who, (uploads, _, _) in WEEKS.items()
        for time, text in uploads
    }
    return course.grade(course.download(files))


def graded_on_gradescope(course, uploads):
    """Each upload is graded with the metadata that Gradescope gives of those before it."""
    root, previous, assignment = course.root, [], load_assignment(course.folder)
    (root / "results").mkdir(exist_ok=True)
    (root / SECRET_PLAN_FILE).write_bytes(encode_plan(draw_plan(assignment, 1)))
    for time, text in uploads:
        at = f"2028-11-{time.replace(' ', 'T')}:00-06:00"
        metadata = {"created_at": at, "previous_submissions": previous}
        course.table(json.dumps(metadata), "submission_metadata.json")
        shutil.rmtree(root / "submission", ignore_errors=True)
        write_download(root / "submission", {"PA2.py": text})
        gradescope.grade(root, assignment)
        results = json.loads((root / "results" / "results.json").read_text())
        assert sum(test.get("score", 0) for test in results["tests"]) == results["score"]
        previous = [{**it, "results": None} for it in previous]
        previous.append({"submission_time": at, "score": results["score"], "results": results})
    return results


@pytest.mark.parametrize("policy", ["last", "best"])
def test_grade_and_gradescope_give_the_same_scores(daily, monkeypatch, policy):
    daily.edit('title = "Sums"', f'title = "Sums"\nattempt = "{policy}"')
    monkeypatch.setattr(gradescope, "BUILT_IN", daily.root)
    monkeypatch.setattr(gradescope, "_sandbox", lambda it: Sandbox(it.settings.limits))
    expected = {who: best if policy == "best" else last for who, (_, last, best) in WEEKS.items()}

    downloaded = graded_as_downloaded(daily).scores
    uploaded = {who: graded_on_gradescope(daily, week[0])["score"] for who, week in WEEKS.items()}

    assert downloaded == uploaded == expected


def test_the_page_shows_the_sum_and_the_handout_gives_the_rule_behind_it(daily):
    download = daily.download({attempt("ada", "2028-11-03-22-01-00"): SIXTY})
    graded = daily.adjust(download, "student,points\nada,2.5\n")

    page = " ".join(re.sub(r"<[^>]+>", " ", daily.page("ada")).split())
    rule = "loses 20% of the points that it earned for each day, or part of one"
    assert (
        "Earned on the rubric 60 Late penalty: 40% of 60 \u221224 "
        "Adjustment by the course staff +2.5 Score 38.5"
    ) in page
    assert "That counts as 2 days, at 20% each." in page
    handout = repr(handout_blocks(load_assignment(daily.folder), notebook=False))
    for words in (graded.said, handout):
        assert "Work up to 10 minutes late is on time." in words and rule in words
