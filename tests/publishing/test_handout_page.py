import pytest


@pytest.fixture
def page(built, browser):
    page = browser.new_page(viewport={"width": 360, "height": 800})
    page.goto((built / "handout.html").as_uri())
    yield page
    page.close()


@pytest.mark.parametrize("media", ["screen", "print"])
def test_no_code_is_cut_off_on_a_narrow_page(page, media):
    page.emulate_media(media=media)

    hidden = page.locator("pre").evaluate_all("all => all.map(e => e.scrollWidth - e.clientWidth)")

    assert set(hidden) == {0}


def test_the_contents_link_to_each_heading_once(page):
    links = page.locator("nav a").evaluate_all("all => all.map(a => [a.hash, a.textContent])")
    headings = page.locator("h2, h3").evaluate_all(
        "all => all.map(h => ['#' + h.id, h.textContent])"
    )

    assert links == headings
    assert len(dict(links)) == len(links) > 10


def test_the_stepper_shows_the_sliders_step_after_going_back(page, built):
    for _ in range(3):
        page.get_by_role("button", name="Next").click()

    page.goto((built / "handout.html").as_uri() + "?elsewhere")
    page.go_back()

    page.locator(".stepper .panel:visible > p", has_text="Piece 3 is").wait_for(timeout=5000)
    assert page.get_by_label("Step", exact=True).input_value() == "3"
