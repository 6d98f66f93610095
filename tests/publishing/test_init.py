import stat
from pathlib import Path

from support import tilegrade
from tilegrade.assignment.folder import load_assignment, secret_seed
from tilegrade.publishing.new_folder import write_folder


def test_init_writes_a_folder_that_loads_and_names_the_policies(tmp_path):
    result = tilegrade("init", tmp_path / "new course")

    assert load_assignment(tmp_path / "new course").max_score == 100
    assert (tmp_path / "new course/templates/handout/tiling.md").is_file()
    for key in ("dates.due", "parts.counting.credit", "parts.tiling.points.follows-proof"):
        assert key in result.stdout


def test_init_copies_no_page_and_its_help_says_where_they_are(tmp_path):
    write_folder(tmp_path)
    built_in = Path(tilegrade("init", "--help").stdout.splitlines()[-1].strip())

    assert {path.suffix for path in (tmp_path / "templates").rglob("*.*")} == {".md"}
    assert (built_in / "feedback.html").is_file()


def test_each_folder_gets_a_seed_of_its_own_that_only_its_owner_reads(tmp_path):
    for name in "ab":
        write_folder(tmp_path / name)

    assert len({secret_seed(tmp_path / name) for name in "ab"}) == 2
    assert stat.S_IMODE((tmp_path / "a/secret-seed.txt").stat().st_mode) == 0o600


def test_init_again_restores_what_is_missing_and_overwrites_nothing(tmp_path):
    write_folder(tmp_path)
    (tmp_path / "templates/handout/handout.md").write_text("Mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    (tmp_path / "templates/handout/tris.md").unlink()

    result = tilegrade("init", tmp_path)

    assert {path: path.read_bytes() for path in before} == before
    assert "wrote templates/handout/tris.md." in result.stdout
