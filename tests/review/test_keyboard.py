"""Marking in a real browser, against the real command."""

from urllib.parse import urlsplit

import pytest

from course import RIGHT, SIXTY
from staged import BOTH_DOUBTED, DOUBTED, stage

HOSTILE = "</textarea></script><script>alert(1)</script><img src=x onerror=alert(2)>\"'{{7*7}}"
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(3)"></svg>'


class Ta:
    def __init__(self, page):
        self.page, self.type, self.press = page, page.keyboard.type, page.keyboard.press

    def move(self, key):
        with self.page.expect_event("load"):
            self.press(key)
        return self.page.inner_text("h1")

    def fill(self, *keys):
        """Goes through a form. A key is pressed if it has a name, and else typed."""
        for key in keys:
            (self.press if key in ("Enter", "Tab", "ArrowDown") else self.type)(key)
        self.page.wait_for_selector("dialog[open]", state="detached")

    def saved(self):
        self.page.wait_for_selector("body[data-saving=done]")

    def told(self, words):
        self.page.locator("#message", has_text=words).wait_for()


@pytest.fixture
def arrive(browser):
    """Opens the app for a TA. Any script error, or a dialog of the browser's, fails the test."""
    pages, trouble = [], []

    def arrive(address, who):
        pages.append(page := browser.new_page())
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("dialog", lambda it: (it.type == "beforeunload" or trouble.append(it), it.accept()))
        page.goto(address)
        page.fill("#who", who)
        page.focus("#next")
        return Ta(page)

    yield arrive
    for page in pages:
        page.close()
    assert trouble == []


def scores(course):
    return dict(course.query("SELECT student, score FROM grades"))


def test_two_tas_mark_a_class_from_the_keyboard(course, serve, arrive):
    code = {"a.py": RIGHT, "b.py": SIXTY, "c.py": SIXTY + "\n", "d.py": RIGHT, "e.py": RIGHT}
    course.grade(course.download(code))
    process, address = serve()
    kim, lee = arrive(address, "Kim"), arrive(address, "Lee")
    assert (kim.move("Enter"), lee.move("Enter")) == ("a", "b")

    kim.type("412")
    assert kim.move("Enter") == "c"  # Four keys, and past the student whom Lee has.
    lee.fill("l", "2", "Enter", "One item only.", "Tab", "2", "Tab", "ArrowDown", "Enter")
    lee.type("4.5")
    lee.press("Enter")  # Out of habit: the next item is already open.
    lee.type("f")
    assert lee.move("Enter") == "d"
    kim.fill("o", "Enter", "30", "Enter", "Nearly.", "Enter")
    kim.type("F")
    assert kim.move("Enter") == "e"
    kim.fill("c", "item", "ArrowDown", "Enter")
    kim.type("017")
    kim.told("from 0 to 15")
    kim.press("Backspace")
    assert "Sums" in kim.move("Enter")

    kim.page.fill("#search", "d unmarked")
    assert kim.move("Enter") == "d"
    kim.page.locator("#other-ta", has_text="Lee").wait_for()
    lee.type("59")
    lee.saved()
    kim.type("3")
    kim.told("Lee changed this first")
    assert kim.page.input_value("[name='proof.basis']") == "5"
    lee.type("u")
    lee.told("Undone")
    lee.type("8")
    lee.saved()

    assert scores(course) == {"a": "116", "b": "77.5", "c": "108", "d": "113", "e": "99"}
    process.terminate()
    assert process.wait() == 0
    assert "adjusted −2" in (course.out / "index.html").read_text("utf-8")


def test_no_mark_is_lost_when_the_server_is_killed_between_keys(course, serve, arrive):
    course.grade(course.download({"a.py": RIGHT, "b.py": RIGHT}))
    process, address = serve()
    kim = arrive(address, "Kim")
    kim.move("Enter")

    kim.type("4")
    kim.saved()
    process.kill()
    process.wait()
    kim.type("9")
    kim.told("Not saved yet")
    assert course.query("SELECT field, value FROM adjustments") == [("proof.basis", "4")]

    process, address = serve(urlsplit(address).port)
    kim.page.goto(address)
    kim.page.locator("#marking", has_text="1 student").wait_for()
    assert scores(course) == {"a": "113", "b": None}

    kim.page.goto(address)
    kim.move("Enter")
    kim.type("57")
    process.kill()  # While it may be writing.
    process.wait()
    kim.page.goto(serve(urlsplit(address).port)[1])
    kim.page.locator("#marking", has_text="Nobody").wait_for()
    assert scores(course) == {"a": "113", "b": "112"}


def test_hostile_text_stays_text(course, serve, arrive):
    files = {
        "a/PA2.py": f"# {HOSTILE}\n{SIXTY}",
        "a/<img src=x>.txt": HOSTILE,
        "a/proof.html": f"<p>{HOSTILE}</p>",
        "a/picture.svg": SVG,
    }
    cell = '"' + HOSTILE.replace('"', '""') + '"'
    roster = course.table(f"id,name,section\na,{cell},{cell}\n")
    course.grade(course.download(files), "--roster", roster)
    kim = arrive(serve()[1], HOSTILE)

    assert kim.move("Enter") == HOSTILE
    kim.type("c")
    kim.page.keyboard.insert_text(HOSTILE)
    kim.fill("Enter")

    for place in ("#code li", ".prose", ".remark"):
        assert HOSTILE in kim.page.inner_text(place)
    assert (kim.page.locator("script").count(), kim.page.locator("img").count()) == (2, 1)
    assert kim.page.evaluate("document.querySelector('img').naturalWidth") == 9
    with kim.page.expect_download():
        kim.page.evaluate("location = document.querySelector('img').src")
    kim.move("v")
    assert HOSTILE in kim.page.inner_text("#remarks")


def test_unconfirmed_passes_are_settled_by_key_and_by_mouse(course, serve, arrive, monkeypatch):
    stage(monkeypatch)
    code = {"a.py": BOTH_DOUBTED, "b.py": BOTH_DOUBTED, "c.py": DOUBTED, "d.py": DOUBTED}
    marks = "student,proof.basis,proof.step\na,0,0\nb,0,0\nc,0,0\nd,0,0\n"
    course.adjust(course.download(code), marks)
    kim = arrive(serve()[1], "Kim")
    assert kim.move("Enter") == "a"
    assert "The second run got <b>0</b>" in kim.page.inner_text("#result")

    kim.fill("p", "f", "Enter")
    assert scores(course) == {"a": "0", "b": None, "c": None, "d": None}
    assert kim.move("n") == "b"
    kim.fill("p", "k", "Tab", "ArrowDown", "Enter")  # The first test alone.
    assert kim.page.inner_text("#status") == "unconfirmed"

    kim.page.click("#flags button")
    kim.page.select_option("[name=ruling]", label="Keep the pass")
    kim.page.select_option("[name=scope]", label="All 3 students: Long lists")
    kim.page.click("#confirm .primary")
    kim.told("Given to 3 students")
    assert scores(course) == {"a": "0", "b": "100", "c": "100", "d": "100"}
    assert "confirm sums.long yes" in kim.page.inner_text("#history")
    kim.press("u")
    kim.told("Undone for 3 students")
    assert scores(course) == {"a": "0", "b": None, "c": None, "d": None}
