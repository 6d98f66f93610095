"""Who can open the results folder, and what happens when it is damaged or out of date."""

import os
import sqlite3
import stat
from contextlib import closing

import pytest

from course import RIGHT, SIXTY
from tilegrade.workflows.grading.grader import Grader

CLASS = {"ada.py": RIGHT, "bo.py": SIXTY}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*") if path.suffix != ".sqlite"}


def test_a_folder_that_was_open_to_all_is_closed_and_its_group_can_write_everything(course):
    course.out.mkdir()
    course.out.chmod(0o777)
    group = 4242 if os.geteuid() == 0 else os.getgid()
    os.chown(course.out, -1, group)
    umask = os.umask(0o077)
    try:
        course.grade(course.download(CLASS))
    finally:
        os.umask(umask)
    for path in (course.out, *course.out.rglob("*")):
        mode, wanted = stat.S_IMODE(path.stat().st_mode), 0o2770 if path.is_dir() else 0o660
        assert (path.name, mode, path.stat().st_gid) == (path.name, wanted, group)


def test_a_folder_that_every_user_shares_is_refused_and_left_open(course):
    course.out.mkdir()
    course.out.chmod(0o1777)
    assert "a folder inside it" in course.grade(course.download(CLASS), status=2).said
    assert stat.S_IMODE(course.out.stat().st_mode) == 0o1777 and not any(course.out.iterdir())


@pytest.mark.parametrize("damage", [os.unlink, lambda path: os.truncate(path, 0)])
def test_results_whose_gradebook_is_lost_are_not_overwritten(course, damage):
    download = course.download(CLASS)
    course.grade(download)
    before = contents(course.out)
    damage(course.out / "gradebook.sqlite")
    assert "missing or empty" in course.grade(download, status=2).said
    assert contents(course.out) == before


def test_altered_code_is_caught_and_the_download_restores_it(course):
    download = course.download(CLASS)
    first, before = course.grade(download), contents(course.out)
    with closing(sqlite3.connect(course.out / "gradebook.sqlite")) as book, book:
        book.execute("UPDATE texts SET body = replace(body, '[:1]', '[:9]')")
    other = course.download({"cy.py": RIGHT}, "other")
    assert "does not match its digest" in course.grade(other, status=2).said
    assert contents(course.out) == before
    restored = course.grade(download)
    assert restored.scores == first.scores and "restored from the download" in restored.said


def test_a_regrade_that_was_stopped_shows_no_old_score_as_current(course, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    download = course.download(CLASS)
    course.grade(download)
    before = contents(course.out)
    with monkeypatch.context() as patch:
        patch.setattr(Grader, "record", interrupt)
        course.grade(download, status=130)
    sheet = (course.out / "grades.csv").read_text()
    assert "stale" in sheet and "ada" not in sheet
    assert "These results are stale" in (course.out / "index.html").read_text(encoding="utf-8")
    course.grade(download)
    assert contents(course.out) == before


def test_a_first_run_with_no_sandbox_to_be_had_leaves_nothing(course, monkeypatch):
    monkeypatch.setenv("TILEGRADE_WITHOUT", "landlock,seccomp")
    course.out = course.root / "term" / "results"
    course.grade(course.download(CLASS), "--sandbox", "kernel", status=3)
    assert not course.out.parent.exists()


def test_pages_are_right_whatever_the_cache_of_templates_holds(course, monkeypatch, tmp_path):
    download, template = course.download({"bo.py": SIXTY}), course.folder / "templates"
    template.mkdir()

    def page_from(text):
        (template / "feedback.html").write_text(text)
        course.grade(download)
        return course.page("bo")

    monkeypatch.setenv("TILEGRADE_CACHE", str(tmp_path / "cache"))
    assert page_from("A {{ result.score }}") == "A 60"
    assert page_from("B {{ result.score }}") == "B 60"
    cached = list((tmp_path / "cache" / "templates").iterdir())
    for path in cached:
        path.write_bytes(path.read_bytes()[:30])
    assert cached and page_from("C {{ result.score }}") == "C 60"
    monkeypatch.setenv("TILEGRADE_CACHE", str(cached[0]))  # No folder can be made there.
    assert page_from("D {{ result.score }}") == "D 60"
