"""nbgrader: `submitted/<student>/<assignment>/`, with the time in `timestamp.txt`."""

from datetime import datetime

from tilegrade.intake.encoding import decode_text
from tilegrade.intake.listing import Entry, Listing
from tilegrade.intake.lms.base import Claim, own_name
from tilegrade.intake.lms.plain import wrappers
from tilegrade.intake.names import is_code, likeness, squash, stem
from tilegrade.intake.times import UnclearTime, parse_time
from tilegrade.model.errors import InputError
from tilegrade.model.settings import Dates
from tilegrade.model.submission import Identity, SubmittedFile
from tilegrade.model.text import brief

TIMESTAMP = "timestamp.txt"
_OTHER_STEPS = {"source", "release", "autograded", "feedback"}


def claims(listing: Listing) -> list[Claim]:
    root = _root(listing)
    depth = len(root)
    below = [it for it in listing.entries if it.parts[:depth] == root and len(it.parts) > depth]
    if not _has_the_shape(below, depth, is_named=(listing.name, *root)[-1] == "submitted"):
        return []
    others = _other_assignments(below, depth, listing)
    stamps = {
        entry.parts[:-1]: _time(entry.file, listing.settings.dates)
        for entry in below
        if entry.file and entry.parts[depth + 2 :] == (TIMESTAMP,)
    }
    found = []
    for entry in below:
        folders = entry.parts[depth : -1 if entry.file else None]
        if len(folders) >= 2 and folders[1] not in others:
            submitted, problem = stamps.get(entry.parts[: depth + 2], (None, ""))
            name = "" if entry.parts[-1] == TIMESTAMP else own_name(entry, depth + 1)
            identity = Identity(entry.parts[depth], origin="nbgrader")
            found.append(Claim(entry, depth, identity, name, submitted, problem=problem))
    return found


def _root(listing: Listing) -> tuple[str, ...]:
    """The folder of students: `submitted`, inside any wrappers, or else as in plain folders."""
    paths = [it.parts for it in listing.entries if it.file and is_code(it.parts[-1])]
    for depth in range(min(map(len, paths), default=0)):
        folders = {parts[depth] for parts in paths if len(parts) > depth + 1} - _OTHER_STEPS
        if folders == {"submitted"}:
            return next(parts[: depth + 1] for parts in paths if parts[depth] == "submitted")
        if len(folders) != 1:
            break
    return wrappers(listing)


def _has_the_shape(below: list[Entry], depth: int, is_named: bool) -> bool:
    """One student's own timestamp.txt, in a folder of plain folders, must not set a time."""
    code = [entry.parts for entry in below if entry.file and is_code(entry.parts[-1])]
    students = {parts[depth] for parts in code}
    if is_named:
        fitting = {parts[depth] for parts in code if len(parts) > depth + 2}
    else:
        fitting = {it.parts[depth] for it in below if it.parts[depth + 2 :] == (TIMESTAMP,)}
    return 2 * len(fitting) > len(students)


def _other_assignments(below: list[Entry], depth: int, listing: Listing) -> set[str]:
    wanted = listing.settings.file
    files = [it.parts for it in below if it.file and len(it.parts) > depth + 2]
    names = {parts[depth + 1] for parts in files}
    ours = {name for name in names if squash(name) == squash(stem(wanted))}
    ours |= {parts[depth + 1] for parts in files if likeness(parts[-1], wanted)}
    if len(names) > 1 and not ours:
        raise InputError(
            f"{listing.name}: this holds the assignments {brief(sorted(names))}, and none has a "
            f"file named like {wanted}. Grade a copy that holds this assignment alone."
        )
    return names - ours if ours else set()


def _time(file: SubmittedFile, dates: Dates) -> tuple[datetime | None, str]:
    """The time, or what is wrong with it. nbgrader takes a time with no zone to be in UTC."""
    try:
        decoded = decode_text(file.read())
        text = decoded[0].strip() if decoded else "?"
        return parse_time(text, dates, default_zone="UTC") if text else None, ""
    except UnclearTime as error:
        return None, f"{file.path}: {brief(text, 60)} {error}. Correct that file, or empty it."
    except InputError as error:
        return None, str(error)
