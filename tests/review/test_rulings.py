import pytest

from course import PROOF
from staged import BOTH_DOUBTED, DOUBTED, FAILS_HIDDEN, STAFF_ONLY, stage

LONG, SHORT = "confirm:sums.long", "confirm:sums.short"


@pytest.fixture
def download(course, monkeypatch):
    stage(monkeypatch)
    course.edit(PROOF, "")
    files = {"ada.py": BOTH_DOUBTED, "bo.py": DOUBTED, "cy.py": FAILS_HIDDEN}
    course.grade(download := course.download(files))
    return download


def test_staff_pages_say_why_and_the_students_page_does_not(course, download, desk):
    kim = desk()
    class_pages = (course.out / "index.html").read_text(), kim.client.get("/?token=secret").text
    for page in (kim.open("ada").page, *class_pages):
        assert "&lt;b&gt;0&lt;/b&gt;, not STAFFONLY-doubt" in page
    for page in (kim.open("cy").page, *class_pages):
        for part in ("problem", "hint", "output"):
            assert f"{STAFF_ONLY}-{part}" in page
        assert "<i>STAFFONLY" not in page
    assert "STAFFONLY-frame" in kim.page
    for student in ("ada", "cy"):
        assert STAFF_ONLY not in kim.client.get(kim.address(student, "/feedback")).text


def test_a_ruling_on_one_check_outlasts_a_regrade_and_comes_before_the_tables(
    course, download, desk
):
    desk().open("ada").set({LONG: "no"})
    assert course.grade(download).statuses["ada"] == "unconfirmed"
    graded = course.adjust(download, "student,confirm\nada,yes\n")
    assert (graded.scores["ada"], graded.notes("ada")) == (60, {})


def test_an_override_settles_its_check(course, download, desk):
    desk().open("bo").set({"sums.long": "25", "remark:sums.long": "Partly right."})
    assert course.grade(download).scores["bo"] == 85


def test_a_ruling_is_refused_unless_it_is_clear_and_current(course, download, desk):
    kim, lee = desk().open("bo"), desk("Lee").open("bo")
    assert "nothing called" in kim.set({SHORT: "no"}, 422)["problem"]
    assert "neither yes nor no" in kim.set({LONG: "40"}, 422)["problem"]
    kim.send("set_fields", 422, values={"score": "1"}, for_class=True)
    assert course.query("SELECT * FROM adjustments") == []
    kim.set({LONG: "yes"})
    assert "Kim changed this first" in lee.set({LONG: "no"}, 409)["problem"]
