"""Finds and loads an assignment folder."""

from pathlib import Path

from tilegrade.assignment.course_files import SEED_FILE, read_given, read_starter
from tilegrade.assignment.parts import load_parts
from tilegrade.assignment.settings import PACKAGE, parse_settings, read_text
from tilegrade.model.errors import InputError
from tilegrade.model.settings import Assignment, Limits

SETTINGS_FILE = "assignment.toml"

# Holds `assignment/` and `student_template/`: inside a wheel, or at the top of a checkout.
DATA = PACKAGE / "data" if (PACKAGE / "data").is_dir() else PACKAGE.parent.parent
BUILT_IN = DATA / "assignment"


def load_assignment(folder: Path | None = None, text: str | None = None) -> Assignment:
    """The assignment in `folder`, else in the current folder, else the built-in one.

    `text` stands in for the folder's settings file, for an assignment that was stored.
    """
    folder = _locate(folder)
    path = folder / SETTINGS_FILE
    if text is None:
        text = read_text(path)
    settings = parse_settings(text, path)
    return Assignment(
        folder,
        folder == BUILT_IN,
        text,
        settings,
        given=read_given(settings, path),
        starter=read_starter(settings, path),
        parts=load_parts(settings, path),
    )


def load_limits(folder: Path | None = None) -> Limits:
    """Enough to start a sandbox with, without waiting for the tasks to be imported."""
    path = _locate(folder) / SETTINGS_FILE
    return parse_settings(read_text(path), path).limits


def _locate(folder: Path | None) -> Path:
    if folder is None:
        folder = Path.cwd() if Path(SETTINGS_FILE).is_file() else BUILT_IN
    return (folder.parent if folder.name == SETTINGS_FILE else folder).resolve()


def secret_seed(folder: Path) -> int | None:
    """The seed in the folder's staff-only file, if it has one. Lines with # are comments."""
    path = folder / SEED_FILE
    if not path.exists():
        return None
    digits = "".join(line.partition("#")[0].strip() for line in read_text(path).splitlines())
    if not digits.isdecimal() or len(digits) > 100:
        raise InputError(f"{path}: the seed must be one whole number. Put one on its own line.")
    return int(digits)
