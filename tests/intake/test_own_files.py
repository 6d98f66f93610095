"""All that a student handed in is in the folder where their code runs, within limits."""

import pytest

from downloads import write_download, zipped
from support import PLAIN
from tilegrade.intake import own_files, source
from tilegrade.intake.download import folder_attempt, read_among_classmates
from tilegrade.intake.file_choice import load_source, pick_file
from tilegrade.intake.own_files import MAX_UNMENTIONED_BYTES, Mentions, data_digest
from tilegrade.intake.source import read_source

LARGE = "x" * (MAX_UNMENTIONED_BYTES + 1)


@pytest.fixture(params=["check", "download"])
def read(request, tmp_path_factory, assignment):
    def read(files, code=""):
        folder = write_download(tmp_path_factory.mktemp("ada"), {"PA2.py": PLAIN + code, **files})
        if request.param == "check":
            return read_source(folder / "PA2.py", assignment)
        attempt = folder_attempt(folder)
        return load_source(pick_file(attempt, assignment).file, attempt, assignment)

    return read


def test_files_come_with_the_code_and_survive_an_edit(read):
    archive = zipped({"inner.txt": "3"})
    files = {"a.csv": "1", "data/b.bin": b"\0", "c.zip": archive, "helper.py": "", "spare.py": "s"}

    found = read(files, "import helper").rewritten(lambda place, text: "")

    assert [module.path for module in found.modules] == ["helper.py"]
    assert found.files == {"a.csv": b"1", "data/b.bin": b"\0", "c.zip": archive, "spare.py": b"s"}


def test_what_the_kit_or_a_tool_put_there_is_ignored(read):
    names = (
        *(".env", "__pycache__/a.pyc", "env/pyvenv.cfg", "env/lib/a.txt", "tilegrade/a.txt"),
        *("check.py", "check.html", "handout.pdf", "feedback.html", "numpy.py"),
        *("hw/assignment.toml", "hw/secret-seed.txt", "out/gradebook.sqlite", "out/grades.csv"),
    )

    found = read(dict.fromkeys(names, ""))

    assert (found.files, found.left_out) == ({}, ())


@pytest.mark.parametrize(
    ("code", "is_mentioned"),
    [
        ("open('sets/big.csv')", True),
        ("open(r'C:\\me\\Big.CSV')", True),
        ("load('big')", True),
        ("os.listdir('sets')", True),
        ("glob('*/*.csv')", True),
        ("open(f'{name}.csv')", True),
        ("open(name + '.csv')", True),
        ("open('small.csv')", False),
        ("# 'big.csv'\nprint('a big set.', '.', '')", False),
    ],
)
def test_a_large_file_is_taken_only_if_the_code_mentions_it(read, code, is_mentioned):
    found = read({"sets/big.csv": LARGE}, code)

    assert Mentions(code).covers("sets/big.csv") is is_mentioned
    assert [*(found.files if is_mentioned else found.left_out)] == ["sets/big.csv"]


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_TOTAL_BYTES"])
def test_mentioned_files_come_first_and_the_rest_are_named(read, monkeypatch, limit):
    monkeypatch.setattr(own_files, limit, 2)

    found = read(dict.fromkeys(("a.txt", "b.txt", "z/z.txt"), "1"), "open('z/z.txt')")

    assert ([*found.files], found.left_out) == (["a.txt", "z/z.txt"], ("b.txt",))


def test_a_numbered_copy_is_found_under_its_first_name_and_is_the_same_work(read):
    first, again, changed = (
        read(files, "open('data.csv')")
        for files in ({"data.csv": "1"}, {"data-1.csv": "1"}, {"data-2.csv": "2"})
    )

    assert again.files["data.csv"] == b"1"
    assert data_digest(first) == data_digest(again) != data_digest(changed)
    assert [*read({"day-1.csv": ""}, "glob('*.csv')").files] == ["day-1.csv"]


def test_nothing_outside_the_graded_files_folder_is_taken(tmp_path, assignment):
    inside = {
        "src/PA2.py": PLAIN,
        "src/a.txt": "",
        "b.txt": "",
        "src/../c.txt": "",
        "src/a.txt/d": "",
    }
    attempt = folder_attempt(write_download(tmp_path, {"w.zip": zipped(inside)}))

    found = load_source(pick_file(attempt, assignment).file, attempt, assignment)

    assert [*found.files] == ["a.txt/d"]


def test_check_follows_no_link_and_gives_up_on_a_crowded_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_WALKED", 7)
    files = {"PA2.py": "open('mine/x')", "mine/x": "", "a/x": "", "z/x": "", "top": ""}
    (write_download(tmp_path, files) / "link").symlink_to(tmp_path / "top")

    assert [*read_source(tmp_path / "PA2.py").files] == ["mine/x", "top"]


@pytest.mark.parametrize(("folder", "files"), [(".", []), ("tests", []), ("ada", ["data.txt"])])
def test_a_solution_beside_the_tests_takes_no_files(tmp_path, folder, files):
    settings = {"assignment.toml": 'tests = "tests/test_a.py"'}
    write_download(tmp_path, {**settings, f"{folder}/a.py": "", f"{folder}/data.txt": ""})

    assert [*read_source(tmp_path / folder / "a.py").files] == files


@pytest.mark.parametrize(
    ("neighbour", "is_taken"),
    [("bo.py", False), ("bo/PA2.py", False), ("Bo Li_bo_file/a.py", False), ("sets/a.txt", True)],
)
def test_a_replay_takes_no_classmates_files(tmp_path, assignment, neighbour, is_taken):
    write_download(tmp_path, {"fixed.py": PLAIN, neighbour: ""})

    found = read_among_classmates(tmp_path / "fixed.py", assignment, {"ada", "bo"})

    assert bool(found.files) is is_taken
