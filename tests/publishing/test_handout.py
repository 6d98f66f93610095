import base64
import io
import json
import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pypdf import PdfReader

from building import AWKWARD_COURSE, make_folder
from tilegrade.assignment.folder import load_assignment
from tilegrade.model.errors import InputError
from tilegrade.publishing.document import MARKDOWN, as_typed
from tilegrade.publishing.handout import handout_files
from tilegrade.tasks.tiling import handout as tiling

FORMATS = ("html", "md", "ipynb", "pdf")
MAIN = "templates/handout/handout.md"


def seen(data, kind):
    """The words that a reader of this format sees."""
    if kind == "pdf":
        pages = PdfReader(io.BytesIO(data)).pages
        return " ".join(" ".join(page.extract_text() for page in pages).split())
    text = data.decode()
    if kind == "ipynb":
        text = "\n\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
    html = text.partition("<body>")[2] if kind == "html" else MARKDOWN.render(text)
    return " ".join(unescape(re.sub("<[^>]*>", "", html)).split())


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_follows_the_settings(built, kind):
    text = seen((built / f"handout.{kind}").read_bytes(), kind)

    assert AWKWARD_COURSE in text
    assert "Tuesday 6 March 2029, 17:30 (America/Denver time)" in text
    assert "Thursday 8 March 2029" in text
    assert "2028" not in text
    assert "out of 107.5 points" in text
    assert "0.4 seconds" in text
    assert "0.75" not in text
    assert "Treeb" in text
    assert "979232805" in text


def test_a_part_that_is_off_and_a_changed_policy_show_in_the_text(tmp_path):
    changes = {
        "follows-proof = 0": "follows-proof = 5",
        "late_until = 2028-11-03": "late_until = 2028-11-02",
    }
    text = handout_files(load_assignment(make_folder(tmp_path, changes)))["handout.md"].decode()

    assert "Tris" not in text
    assert "return the one that the proof builds" in text
    assert "Late work is not accepted." in text


@given(st.text("\\`*_[]()<>&#$!|~-+=.;:1a é", min_size=1).filter(str.strip))
def test_any_title_is_shown_as_typed(title):
    for lead in ("", "# ", "- "):
        html = MARKDOWN.render(lead + as_typed(title))

        assert unescape(re.sub("<[^>]*>", "", html)).strip() == " ".join(title.split())


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (MAIN, "{{ course }}", "{{ corse }}", r"handout\.md: line 7: 'corse' is undefined"),
        (MAIN, "{{ course }}", "{% if %}", r"handout\.md: line 7: Expected an expression"),
        (MAIN, "{{ course }}", "![Us](us.png)", r"us\.png: the handout shows this image"),
        (MAIN, "{{ course }}", "<marquee>Hi</marquee>", "the PDF cannot show <marquee>"),
        ("templates/handout/tiling.md", "A proof", "{{ part.pionts }}", r"tiling\.md: line 1: "),
        ("templates/handout/page.html", "{{ course }}", "{{ x }}", r"page\.html: line 8: 'x'"),
        ("templates/handout/page.typ", "luma(246)", "lumen(246)", r"page\.typ: .*lumen"),
    ],
)
def test_a_mistake_in_a_template_is_named(tmp_path, file, old, new, message):
    with pytest.raises(InputError, match=message):
        handout_files(load_assignment(make_folder(tmp_path, {old: new}, file)))


def test_an_instructors_image_is_carried_inside_every_format(tmp_path):
    make_folder(tmp_path, {"{{ course }}": "![Our room](room.png)"}, MAIN)
    Image.new("RGB", (30, 20), "teal").save(tmp_path / "room.png")

    files = handout_files(load_assignment(tmp_path))

    for kind in FORMATS[:3]:
        assert base64.b64encode((tmp_path / "room.png").read_bytes()) in files[f"handout.{kind}"]
    assert PdfReader(io.BytesIO(files["handout.pdf"])).pages[0].images[0].image.size == (30, 20)


def test_a_wrong_stored_board_stops_the_build(monkeypatch):
    monkeypatch.setitem(tiling.EXAMPLES, (1, 1, 1), [[1, 1], [2, 1]])

    with pytest.raises(ValueError, match="not the proof's tiling"):
        handout_files(load_assignment())


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_fits_the_screen_and_steps_through_a_tiling(built, browser, width):
    page = browser.new_page(viewport={"width": width, "height": 800})
    events = []
    page.on("request", lambda request: events.append(request.url))
    page.on("pageerror", events.append)
    page.goto((built / "handout.html").as_uri())
    step = page.locator(".stepper .panel:visible > p")

    for _ in range(3):
        page.get_by_role("button", name="Next").click()
    page.get_by_role("button", name="Back").click()
    assert step.inner_text() == "Piece 2 goes in the centre of the top left quadrant."
    page.get_by_label("Step").press("End")
    assert step.inner_text().startswith("Piece 21 is a base case")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert events == [page.url]
    page.close()
