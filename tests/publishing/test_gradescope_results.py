import json

import pytest
from msgspec.structs import replace

from course import RIGHT, SIXTY, Course
from staged import DOUBTED, FAILS_HIDDEN, STAFF_ONLY, stage
from tilegrade.assignment.folder import load_assignment
from tilegrade.cases.drawing import draw_plan
from tilegrade.cases.storage import encode_plan
from tilegrade.examine.submission import examine
from tilegrade.reports.gradescope import SECRET_PLAN_FILE
from tilegrade.sandbox.runner import Sandbox
from tilegrade.workflows import gradescope
from tilegrade.workflows.check import check_source

SEED = 987_654


@pytest.fixture
def upload(tmp_path, monkeypatch):
    """Gives the results.json for a file. Whatever it prints in the secret run is marked."""
    assignment = load_assignment(Course(tmp_path).folder)
    (tmp_path / SECRET_PLAN_FILE).write_bytes(encode_plan(draw_plan(assignment, SEED)))

    def marking_output(source, assignment, plan, *arguments, **options):
        result = check_source(source, assignment, plan, *arguments, **options)
        return replace(result, output=STAFF_ONLY) if plan.seed == SEED else result

    stage(monkeypatch)
    monkeypatch.setattr(gradescope, "BUILT_IN", tmp_path)
    monkeypatch.setattr(gradescope, "check_source", marking_output)
    monkeypatch.setattr(gradescope, "_sandbox", lambda _: Sandbox(assignment.settings.limits))

    def upload(text, time="2028-11-02T20:00:00-06:00"):
        for folder in ("submission", "results"):
            (tmp_path / folder).mkdir()
        (tmp_path / "submission" / "PA2.py").write_text(text)
        (tmp_path / "submission_metadata.json").write_text(json.dumps({"created_at": time}))
        gradescope.grade(tmp_path, assignment)
        return json.loads((tmp_path / "results" / "results.json").read_text())

    return upload


def seen_by_student(results):
    tests = [test for test in results["tests"] if test["visibility"] != "hidden"]
    return json.dumps({**results, "tests": tests})


@pytest.mark.parametrize(
    ("time", "score"), [("2028-11-02T20:00:00-06:00", 60), ("2028-11-03T08:00:00-06:00", 48)]
)
def test_an_unconfirmed_result_is_provisional_without_the_points_that_wait(upload, time, score):
    results = upload(DOUBTED, time)
    tests = {test["name"]: test for test in results["tests"]}
    assert results["score"] == sum(test.get("score", 0) for test in tests.values()) == score
    assert results["output"].startswith("This result is provisional.")
    assert results["extra_data"]["status"] == "unconfirmed"
    assert "wait for the course staff: 40." in tests["Provisional score"]["output"]
    assert "STAFFONLY-doubt" in tests["For staff"]["output"]
    assert STAFF_ONLY not in seen_by_student(results)


def test_a_late_change_to_a_data_file_does_not_keep_the_earlier_time(upload, tmp_path):
    results = upload("def total(numbers):\n    return sum(numbers) + int(open('zero.csv').read())")
    scores = []
    for text, time in [("0", "02T20"), ("0", "03T20"), ("00", "03T20")]:
        earlier = {"submission_time": "2028-11-02T20:00:00-06:00", "results": results}
        metadata = {"created_at": f"2028-11-{time}:00:00-06:00", "previous_submissions": [earlier]}
        (tmp_path / "submission_metadata.json").write_text(json.dumps(metadata))
        (tmp_path / "submission" / "zero.csv").write_text(text)
        gradescope.grade(tmp_path, load_assignment(tmp_path / "assignment"))
        results = json.loads((tmp_path / "results" / "results.json").read_text())
        scores.append(results["score"])

    assert scores == [100, 100, 80]


CRASHED = {"score": 0, "autograder_error": True, "results": None}
TIMED_OUT = {"score": 0, "autograder_error": False, "results": {"score": 0, "output": "Timed out"}}
WRONG = "def total(numbers):\n    return -1\n"
ON_TIME, LATE, TOO_LATE = "02T20", "03T20", "09T20"


@pytest.mark.parametrize(
    ("steps", "score"),
    [
        ([(RIGHT, ON_TIME), (CRASHED, ON_TIME), (RIGHT, LATE)], 100),
        ([(RIGHT, ON_TIME), (TIMED_OUT, LATE), (TIMED_OUT, LATE), (RIGHT, LATE)], 100),
        ([(RIGHT, ON_TIME), (CRASHED, LATE), (SIXTY, LATE), (RIGHT, LATE)], 100),
        ([(SIXTY, ON_TIME), (CRASHED, ON_TIME), (RIGHT, LATE)], 80),
        ([(RIGHT, ON_TIME), (TIMED_OUT, ON_TIME), (SIXTY, TOO_LATE)], 100),
        ([(RIGHT, ON_TIME), (WRONG, ON_TIME), (SIXTY, TOO_LATE), (SIXTY, TOO_LATE)], 0),
    ],
)
def test_a_run_that_did_not_finish_loses_no_earlier_score_or_time(upload, tmp_path, steps, score):
    upload(RIGHT)
    earlier = []
    for minute, (step, hour) in enumerate(steps):
        time = f"2028-11-{hour}:0{minute}:00-06:00"
        if isinstance(step, str):
            metadata = {"created_at": time, "previous_submissions": earlier}
            (tmp_path / "submission_metadata.json").write_text(json.dumps(metadata))
            (tmp_path / "submission" / "PA2.py").write_text(step)
            gradescope.grade(tmp_path, load_assignment(tmp_path / "assignment"))
            results = json.loads((tmp_path / "results" / "results.json").read_text())
            step = {"score": results["score"], "results": results}
        earlier = [{**run, "results": None} for run in earlier]  # Only the latest keeps them.
        earlier.append({"submission_time": time, **step})

    assert earlier[-1]["score"] == score


def test_only_the_staffs_log_says_why_a_hidden_test_failed(upload, capsys):
    results, log = upload(FAILS_HIDDEN), capsys.readouterr().out
    assert (results["score"], results["stdout_visibility"]) == (60, "hidden")
    assert "provisional" not in json.dumps(results).lower()
    assert STAFF_ONLY not in json.dumps(results)
    for part in ("problem", "hint", "frame", "output"):
        assert f"{STAFF_ONLY}-{part}" in log


def test_what_is_printed_on_a_secret_case_reaches_only_the_staffs_log(
    upload, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(gradescope, "check_source", check_source)
    monkeypatch.setattr("tilegrade.workflows.check.examine", examine)  # Nothing is staged.
    other = Course(tmp_path)
    other.edit("10**30", "424242", "sums.py")
    secret = draw_plan(load_assignment(other.folder), SEED)
    (tmp_path / SECRET_PLAN_FILE).write_bytes(encode_plan(secret))

    results = upload("def total(numbers):\n    print('saw', *numbers)\n    return sum(numbers)")

    assert results["stdout_visibility"] == "hidden"
    assert "saw 1 424242" in capsys.readouterr().out
    assert "424242" not in json.dumps(results)
