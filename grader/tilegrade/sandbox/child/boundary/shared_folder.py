"""Lets the private folder be kept the same as the tests' working folder."""

import os
from typing import Any

from ..private_files import FOLDER, HOME, _Entry


def add_alias(folder: str) -> None:
    """Makes a path into the tests' folder lead to the same place in the private one."""
    absolute = FOLDER.absolute
    is_foreign = not os.path.isabs(folder)  # The tests run on Windows, and this in WebAssembly.
    folder = folder.replace("\\", os.sep) if is_foreign else folder

    def translate(path: Any) -> str:
        found = absolute(path)
        if is_foreign and folder in (turned := found.replace("\\", os.sep)):
            found = turned[turned.index(folder) :]
        is_inside = (found + os.sep).startswith(folder + os.sep)
        return HOME + found[len(folder) :] if is_inside else found

    vars(FOLDER).update(absolute=translate)


def contents() -> dict[str, bytes | bool]:
    """By relative path. A folder's content is True."""
    return {
        path[len(HOME) + 1 :].replace(os.sep, "/"): entry.is_folder or entry.content.getvalue()
        for path, entry in FOLDER._entries.items()
        if path != HOME
    }


def put(name: str, content: bytes | bool) -> None:
    """Sets what `contents` gives for one path. False removes it."""
    path = os.path.normpath(os.path.join(HOME, name))
    FOLDER._entries.pop(path, None)
    if content is not False:
        FOLDER._entries[path] = _Entry(is_folder=True) if content is True else _Entry(content)
