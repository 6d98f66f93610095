import shutil
from importlib.metadata import version

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from building import REFERENCE, make_folder, members
from support import ROOT, SUBMISSIONS, tilegrade
from tilegrade.assignment.folder import BUILT_IN, load_assignment
from tilegrade.assignment.settings import parse_settings
from tilegrade.model.errors import InputError
from tilegrade.publishing import handout
from tilegrade.publishing.checker import _packed_settings
from tilegrade.publishing.starter import starter_text
from tilegrade.reports.templates import render, template_environment
from tilegrade.workflows.build import build

SECRET_PLAN = "tilegrade/data/assignment/secret-plan.json"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_same_inputs_give_the_same_bytes(course, built, tmp_path):
    elsewhere = {"TZ": "Asia/Tokyo", "PYTHONHASHSEED": "7"}
    references = ["--reference", REFERENCE, "--reference", ROOT / "reference/tris.py"]

    result = tilegrade("build", "--out", tmp_path, *references, cwd=course, env=elsewhere)

    assert "The reference earns 127.5 of 107.5" in result.stdout, result.stderr
    assert contents(tmp_path) == contents(built)
    assert len(contents(built)) == 7


def test_without_a_seed_one_is_made_and_kept_for_the_next_build(tmp_path, monkeypatch):
    monkeypatch.setattr(handout, "can_make_pdf", lambda: False)

    def secret_plan(user):
        build(load_assignment(BUILT_IN), tmp_path / "out", tmp_path / user)
        return members(tmp_path / "out/gradescope.zip")[SECRET_PLAN]

    assert secret_plan("ada") == secret_plan("ada") != secret_plan("bo")
    assert not (BUILT_IN / "secret-seed.txt").exists()


def test_a_reference_that_loses_points_leaves_nothing_written(tmp_path):
    folder = make_folder(tmp_path / "course")
    (folder / "secret-seed.txt").unlink()

    with pytest.raises(InputError, match=r"one-based\.py: the reference must earn full marks"):
        build(
            load_assignment(folder, references=[SUBMISSIONS / "wrong/one-based.py"]),
            tmp_path / "out",
            None,
        )

    assert not (tmp_path / "out").exists()
    assert not (folder / "secret-seed.txt").exists()


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("assignment.toml", "memory_mb", "memroy_mb", "limits.memroy_mb"),
        ("assignment.toml", "2028-11-02", "2029-02-29", "line 10"),
        ("assignment.toml", "2028-11-03", "2028-11-01", "dates.late_until"),
        ("assignment.toml", '"PA2.py"', '"check.py"', "file: the kit's checker has that name"),
        ("assignment.toml", '"PA2.py"', '"queue.py"', "imports a module that has"),
        ("assignment.toml", "percent = 20", "percent = 0.2", "For 20%, write 20."),
        ("templates/feedback.html", "<html", "{{ mood }}<html", "'mood' is undefined"),
    ],
)
def test_a_mistake_is_refused_with_its_file_and_place(tmp_path, file, old, new, named):
    folder = make_folder(tmp_path / "course", {old: new}, file)

    result = tilegrade("build", "--assignment", folder, "--out", tmp_path / "out")

    assert result.returncode == 2
    assert str(folder / file) in result.stderr
    assert named in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("is_the_instructors", [False, True])
def test_without_typst_only_a_pdf_from_an_earlier_build_is_removed(
    built, tmp_path, monkeypatch, is_the_instructors
):
    monkeypatch.setattr(handout, "can_make_pdf", lambda: False)
    out = shutil.copytree(built, tmp_path / "out")
    if is_the_instructors:
        (out / "handout.pdf").write_text("Printed from the browser")

    names = build(load_assignment(BUILT_IN), out, tmp_path).names

    assert set(contents(out)) - set(names) == ({"handout.pdf"} if is_the_instructors else set())


@pytest.mark.parametrize("name", ["handout/handout.md", "handout/tiling.md", "feedback.html"])
def test_an_empty_template_is_refused(tmp_path, name):
    folder = make_folder(tmp_path)
    (folder / "templates" / name).write_text(" \n")

    with pytest.raises(InputError, match=f"{name}: this template is empty"):
        render(template_environment(folder), name)


def test_the_bundle_installs_nothing_newer_than_it_was_built_with(built):
    bundle = members(built / "gradescope.zip")

    assert f"numpy<={version('numpy')}" in bundle["constraints.txt"].decode().split()
    assert b"constraints.txt" in bundle["setup.sh"]


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("23:59", "23:59:00"),
        ("9:05", "09:05:00"),
        ("9:05:30", "09:05:30"),
        ("23:59:59", "23:59:59"),
    ],
)
@pytest.mark.parametrize("quote", ["", '"'])
def test_a_time_needs_no_seconds(built_in, typed, read, quote):
    text = built_in.text.replace("2028-11-02 22:00:00", f"{quote}2028-11-02 {typed}{quote}")

    assert parse_settings(text, BUILT_IN).dates.due.isoformat() == f"2028-11-02T{read}-06:00"


def test_the_student_template_is_the_built_in_starter():
    template = (ROOT / "student_template/PA2.py").read_text(encoding="utf-8")

    assert template == starter_text(load_assignment(BUILT_IN))
    assert "tris_move" not in template


@given(st.text(st.characters(exclude_categories=["Cs"])) | st.just("Intro to coding: Python"))
def test_any_course_name_survives_in_the_starter_and_the_packed_settings(name):
    built_in = load_assignment(BUILT_IN)
    parts = {part.name: part.settings for part in built_in.parts}
    settings = replace(built_in.settings, course=name, parts=parts, python="3.12")
    assignment = replace(built_in, settings=settings)

    compile(starter_text(assignment).encode(), "PA2.py", "exec")
    assert parse_settings(_packed_settings(assignment).decode(), BUILT_IN) == settings
