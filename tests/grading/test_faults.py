"""Whatever befalls a run, nothing is lost, no process is left and no score suffers."""

import os
import pty
import random
import resource
import shutil
import subprocess
import sys
import time

import pytest

from faults import Run, assert_whole, slow_class
from tilegrade.model.errors import InputError
from tilegrade.workflows.stored import open_results


def test_a_killed_grader_carries_on_where_it_was(course):
    download, earned = slow_class(course, 40)
    chance = random.Random(1)
    for _ in range(2):
        run = Run(course, download, "--jobs", 2)
        run.wait_until_running_code()
        while run.process.poll() is None and not (course.out / "feedback").exists():
            time.sleep(0.005)  # The first code to run is the test of the guards.
        time.sleep(chance.uniform(0.05, 0.25))
        assert run.kill("grader", chance)
        assert run.finish().status == -9
    with pytest.raises(InputError, match="did not finish"), open_results(course.out) as stored:
        stored.results()
    [(kept,)] = course.query("SELECT count(*) FROM evidence")
    last = course.grade(download)
    assert last.ran == len(earned) - kept
    assert_whole(course, last, earned)


@pytest.mark.parametrize("victim", ["worker", "zygote", "submission"])
def test_a_killed_helper_costs_nobody_anything(course, victim):
    download, earned = slow_class(course, 30)
    chance, kills = random.Random(victim), 0
    run = Run(course, download, "--jobs", 2)
    while kills < 2 and run.process.poll() is None:
        run.wait_until_running_code()
        time.sleep(chance.uniform(0.01, 0.15))
        kills += run.kill(victim, chance)
    assert_whole(course, run.finish(), earned)
    assert kills


def test_ctrl_c_says_how_to_carry_on(course):
    download, earned = slow_class(course, 30)
    run = Run(course, download, "--jobs", 2)
    run.wait_until_running_code()
    run.interrupt()
    ended = run.finish()
    assert ended.status == 130 and "Run the same command" in ended.said
    assert_whole(course, course.grade(download), earned)


def test_a_regrade_that_was_cut_short_leaves_no_page_ahead_of_its_result(course):
    download, earned = slow_class(course, 3)
    course.grade(download)
    page = course.page("s001")
    (course.out / "cases.json").unlink()
    (course.out / "cases.json").mkdir()
    course.grade(course.download({"s001.py": "total = sum"}), status=3)
    assert course.page("s001") != page
    (course.out / "cases.json").rmdir()
    assert course.grade(slow_class(course, 3)[0]).scores == earned
    assert course.page("s001") == page


@pytest.mark.parametrize("room", [2_000, 140_000])
def test_a_full_disk_is_explained_and_the_next_run_finishes(course, room):
    download, earned = slow_class(course, 12)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))

    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    full = Run(course, download, preexec_fn=limit, env=environment).finish()
    assert full.status == 3 and "the disk has room" in full.said
    assert_whole(course, course.grade(download), earned)


def test_a_read_only_folder_is_explained_and_can_still_be_read(course):
    before = []
    if os.geteuid() == 0:  # Root writes anywhere, unless it gives that up.
        if not shutil.which("setpriv"):
            pytest.skip("as root, this needs setpriv")
        before = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    download, earned = slow_class(course, 2)
    course.grade(download)
    course.out.chmod(0o550)
    refused = Run(course, download, before=before).finish()
    replay = [sys.executable, "-m", "tilegrade", "check", download / "s000.py", "--results"]
    replayed = subprocess.run([*before, *replay, course.out], capture_output=True, text=True)
    course.out.chmod(0o750)
    assert refused.status == 3 and "can be written to" in refused.said
    assert replayed.returncode == 0, replayed.stderr
    assert_whole(course, course.grade(download), earned)


def test_two_runs_at_once_take_turns(course):
    download, earned = slow_class(course, 16)
    runs = [Run(course, download, "--jobs", 1) for _ in range(2)]
    ended = [run.finish() for run in runs]
    assert sorted(graded.ran for graded in ended) == [0, 16]
    for graded in ended:
        assert_whole(course, graded, earned)


def test_progress_is_drawn_only_on_a_terminal(course):
    download, _ = slow_class(course, 3)
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "tilegrade", *course.arguments(download)]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    drawn = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert "0/3" in drawn and "3/3" in drawn
    assert "\r" not in course.grade(download, "--student", "s000").said
