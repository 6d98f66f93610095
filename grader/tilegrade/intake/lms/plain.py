"""Plain folders: `<student>/PA2.py`, `<student>.py` or `<student>.zip`."""

import os
import re

from tilegrade.intake.listing import Entry, Listing
from tilegrade.intake.lms.base import Claim, own_name
from tilegrade.intake.names import NameMatch, likeness, may_hold_code, squash, stem
from tilegrade.model.submission import Identity

_CLASS_FOLDER = re.compile(
    r"(\b|_)(submi\w+|downloads?|export|hand-?ins?|students|section\w*|class|late)(\b|_)", re.I
)
_MAX_WRAPPERS = 5


def claims(listing: Listing) -> list[Claim]:
    root = wrappers(listing)
    depth = len(root)
    prefix = _repository_prefix(listing, root)
    found = []
    for entry in listing.entries:
        if entry.parts[:depth] != root or len(entry.parts) == depth:
            continue
        top = entry.parts[depth]
        if not entry.file or len(entry.parts) > depth + 1:
            logins = (top.removeprefix(prefix),) if prefix and top.startswith(prefix) else ()
            found.append(Claim(entry, depth, Identity(top, aliases=logins), own_name(entry, depth)))
        elif may_hold_code(top):
            found.append(Claim(entry, depth, Identity(stem(top) or top), top))
    return found


def _repository_prefix(listing: Listing, root: tuple[str, ...]) -> str:
    """GitHub Classroom clones into pa2-submissions/pa2-<login>. This is the "pa2-", if any."""
    parent = (stem(listing.name), *root)[-1]
    if parent.endswith("-submissions"):
        return parent.removesuffix("submissions")
    folders, _ = _children(listing.entries, root)
    shared = os.path.commonprefix(sorted(folders))  # noqa: RUF071 (these are not paths)
    prefix = shared[: shared.rfind("-") + 1]
    return prefix if likeness(prefix, listing.settings.file) else ""


def wrappers(listing: Listing) -> tuple[str, ...]:
    """The folders around the whole class, such as unzipping or zipping leaves."""
    root: tuple[str, ...] = ()
    while len(root) < _MAX_WRAPPERS:
        folders, files = _children(listing.entries, root)
        if files or len(folders) != 1:
            break
        inner = (*root, *folders)
        if not _holds_a_class(listing, inner):
            break
        root = inner
    return root


def _children(entries: list[Entry], root: tuple[str, ...]) -> tuple[set[str], set[str]]:
    """The folders, and the files that may hold code, directly inside `root`."""
    folders, files = set(), set()
    depth = len(root)
    for entry in entries:
        if len(entry.parts) > depth and entry.parts[:depth] == root:
            if not entry.file or len(entry.parts) > depth + 1:
                folders.add(entry.parts[depth])
            elif may_hold_code(entry.parts[depth]):
                files.add(entry.parts[depth])
    return folders, files


def _holds_a_class(listing: Listing, folder: tuple[str, ...]) -> bool:
    """A lone folder is either a wrapper or the only student, as in a download of late work."""
    wanted = listing.settings.file
    folders, files = _children(listing.entries, folder)
    own = [name for name in files if likeness(name, wanted) >= NameMatch.NOTEBOOK]
    if not (folders or files) or (own and len(folders) < 3):
        return False
    name = folder[-1]
    if _CLASS_FOLDER.search(name) or likeness(name, wanted):
        return True
    if squash(name) == squash(stem(listing.name)) and not any(
        likeness(child, wanted) for child in folders | files
    ):
        return True
    return len(folders) >= 2 or len(folders) + len(files) >= (2 if listing.is_zip else 3)
