"""A student's own files go with the file that imports them, and nobody else's do."""

import pytest

from downloads import OTHER, notebook, write_download, zipped
from support import PLAIN
from tilegrade.intake.download import folder_attempt, open_download, read_among_classmates
from tilegrade.intake.file_choice import load_source, pick_file
from tilegrade.intake.source import MAX_MODULES, read_source
from tilegrade.model.errors import InputError
from tilegrade.model.source import Module

MAIN = "import helper\n" + PLAIN


@pytest.fixture
def graded(tmp_path, assignment):
    """For each student of a download, the file that is graded and the files that go with it."""

    def graded(files):
        found = {}
        with open_download(write_download(tmp_path / "class.zip", files), assignment) as download:
            for submission in download.submissions:
                attempt = submission.attempts[-1]
                pick = pick_file(attempt, assignment)
                assert not pick.reason
                source = load_source(pick.file, attempt, assignment)
                found[submission.identity.id] = (source.name, source.modules)
        return found

    return graded


@pytest.mark.parametrize(
    ("statement", "paths"),
    [
        ("import os, a as b", ["a.py"]),
        ("x = 1; from a import (\n  y,  # import b\n  z)", ["a.py"]),
        ("try: import a\nexcept ImportError: pass", ["a.py"]),
        ("def f(:\n    import os, \\\n  a", ["a.py"]),
        ("importlib.import_module('a')", ["a.py"]),
        ("import b", ["a.py", "b.py"]),
        ("from util import grid", ["util/__init__.py", "util/grid.py", "util/ids.py"]),
        ("import bare.c", ["bare/c.py"]),
        ("# import a\n'''\nimport a\n'''\nprint('it\\'s time to import a')", []),
        ("import PA2, A, tilegrade", []),
    ],
)
def test_only_what_is_imported_is_read(tmp_path, statement, paths):
    files = dict.fromkeys(("a.py", "util/__init__.py", "util/ids.py", "bare/c.py"), "")
    files |= {"b.py": "import a, b", "util/grid.py": "from . import ids", "ids.py": ""}
    write_download(tmp_path, {**files, "tilegrade/__init__.py": "", "PA2.py": statement})

    assert [module.path for module in read_source(tmp_path / "PA2.py").modules] == paths


@pytest.mark.parametrize(
    "form",
    [
        "{id}/{file}.py",
        "{id}/code/{file}.py",
        "someone_{id}_880341_{file}-1.py",
        "Some One_{id}_assignsubmission_file/{file}.py",
        "Some One_{id}_assignsubmission_file_{file}.py",
        "PA 2_{id}_attempt_2028-11-02-21-15-09_{file}.py",
        "{id}-66310 - Some One - Nov 2, 2028 915 PM - {file} (1).py",
    ],
)
def test_each_student_gets_their_own_helper_alone(graded, form):
    files = {form.format(id=id, file="PA2"): MAIN for id in (5101, 5102, 5103)}
    files |= {form.format(id=id, file="helper"): f"owner = {id}\r\n" for id in (5101, 5102)}

    assert {id: modules for id, (_, modules) in graded(files).items()} == {
        "5101": (Module("helper.py", "owner = 5101\n"),),
        "5102": (Module("helper.py", "owner = 5102\n"),),
        "5103": (),
    }


def test_a_classmates_file_in_a_flat_folder_is_no_helper(graded, tmp_path, assignment):
    files = {"ada.py": MAIN, "helper.py": PLAIN}
    folder = write_download(tmp_path / "flat", files)

    assert graded(files)["ada"] == ("ada.py", ())
    assert read_among_classmates(folder / "ada.py", assignment, {"ada", "helper"}).modules == ()


def test_a_ta_can_replay_one_file_of_a_flat_download(tmp_path, assignment):
    files = {"ada_5101_1_PA2.py": "import helper, bo_5102_3_helper", "ada_5101_2_helper-1.py": "a"}
    write_download(tmp_path, {**files, "bo_5102_3_helper.py": "b"})

    source = read_among_classmates(tmp_path / "ada_5101_1_PA2.py", assignment, ())

    assert source.modules == (Module("helper.py", "a"),)


@pytest.mark.parametrize(
    ("files", "name", "paths"),
    [
        ({"w.zip": zipped({"PA2.py": MAIN, "helper.py": ""})}, "w.zip/PA2.py", ["helper.py"]),
        ({"PA2.ipynb": notebook(MAIN), "helper.py": OTHER}, "PA2.ipynb", ["helper.py"]),
        ({"PA2.py": "from helper import *", "helper.py": PLAIN}, "PA2.py", ["helper.py"]),
        ({"PA2.py": "import helper", "helper.py": PLAIN}, "helper.py", []),
        ({"PA2.py": PLAIN, "demo.py": "from PA2 import triominoes"}, "PA2.py", []),
        ({"mine.py": PLAIN, "go.py": "from mine import triominoes"}, "mine.py", []),
    ],
)
def test_files_that_import_each_other_are_one_piece_of_work(graded, files, name, paths):
    own = {f"ada/{path}": text for path, text in files.items()}

    found, modules = graded({**own, "bo/PA2.py": PLAIN})["ada"]

    assert (found, [module.path for module in modules]) == (name, paths)


def test_two_versions_of_a_helper_are_not_guessed_between(tmp_path, assignment):
    write_download(tmp_path, {"PA2.py": MAIN, "helper-1.py": "a = 1", "helper-2.py": "a = 2"})

    pick = pick_file(folder_attempt(tmp_path), assignment)

    assert pick.file is None
    assert "could be helper-1.py, helper-2.py" in pick.reason


def test_a_linked_helper_and_too_many_are_refused(tmp_path):
    chain = {f"m{n}.py": f"import m{n + 1}" for n in range(MAX_MODULES + 2)}
    write_download(tmp_path, {**chain, "PA2.py": "import helper"})
    (tmp_path / "helper.py").symlink_to(tmp_path / "m0.py")

    assert len(read_source(tmp_path / "m1.py").modules) == MAX_MODULES
    with pytest.raises(InputError, match="over the limit of 50 files"):
        read_source(tmp_path / "m0.py")
    with pytest.raises(InputError, match=r"helper\.py: this is a link"):
        read_source(tmp_path / "PA2.py")
