import json
from random import Random

import pytest

from downloads import write_download
from fairness.grading import CLASS, MERGED, edited
from similarity.disguises import disguised
from support import tilegrade
from tilegrade.similarity import MAX_CLASS

MARKUP = "</ol><script>document.title = 'run'</script>\x1b[31m"


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    folder = tmp_path_factory.mktemp("similar") / "class"
    texts = {
        "ada": edited(CLASS, ("width < 2", "width < 4")),
        "bo & co": f"# {MARKUP}\n"
        + disguised(edited(CLASS, ("width < 2", "width < 4")), Random(1)),
        "cy": edited(MERGED, ("upper + lower", "upper")),
    }
    for student, text in texts.items():
        (folder / student).mkdir(parents=True)
        (folder / student / "PA2.py").write_text(text)
    (folder / "di").mkdir()
    (folder / "di" / "essay.pdf").write_bytes(b"%PDF")
    return folder


@pytest.fixture(scope="module")
def results(download):
    out = download.parent / "results"
    tilegrade("grade", download, "--out", out, check=True)
    return out


def test_json_ranks_a_results_folder_and_changes_no_grade(results):
    before = {name: (results / name).read_bytes() for name in ("gradebook.sqlite", "grades.csv")}

    document = json.loads(tilegrade("similar", results, "--json", check=True).stdout)

    figures = [pair["similarity"] for pair in document["pairs"]]
    assert document["format"] == 1
    assert document["pairs"][0]["students"] == ["ada", "bo & co"]
    assert figures == sorted(figures, reverse=True)
    assert before == {name: (results / name).read_bytes() for name in before}


def test_a_class_over_the_limit_is_refused_before_any_file_is_read(tmp_path):
    files = {f"student{number}.py": "" for number in range(MAX_CLASS + 1)}

    done = tilegrade("similar", write_download(tmp_path / "class.zip", files), cwd=tmp_path)

    assert done.returncode == 2
    assert "5,001 students, and the limit for comparing is 5,000" in done.stderr


def test_a_download_gives_the_same_pairs_and_is_not_written_to(download, results, tmp_path):
    ungraded = tilegrade("similar", download, "--json", cwd=tmp_path, check=True)

    assert ungraded.stdout == tilegrade("similar", results, "--json").stdout
    assert "di" in ungraded.stderr.splitlines()[1]
    assert (tmp_path / "similar.html").exists()
    assert not list(download.glob("*.html"))


def test_a_folder_with_neither_is_refused(tmp_path):
    refused = tilegrade("similar", tmp_path)

    assert refused.returncode == 2
    assert str(tmp_path) in refused.stderr


def test_the_page_shows_a_pair_side_by_side_as_text(results, browser):
    assert "ada  bo & co" in tilegrade("similar", results, check=True).stdout
    page = browser.new_page()
    events = []
    page.on("console", events.append)
    page.on("request", lambda request: request.is_navigation_request() or events.append(request))

    page.goto((results / "similar.html").as_uri())

    left, right = page.locator("details[open] .code").all()
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    assert "<script>" in right.inner_text()
    assert "del inner[home]" in "".join(left.locator(".shared").all_inner_texts())
    assert page.title().startswith("Similar")
    assert not events
