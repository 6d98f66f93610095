"""A test on Windows gives its own paths to student code, which runs in WebAssembly."""

import os

import pytest

from tilegrade.sandbox.child.private_files import HOME, PrivateFolder


@pytest.mark.skipif(os.name == "nt", reason="WebAssembly's paths are POSIX paths")
@pytest.mark.parametrize(
    ("given", "found"),
    [
        (r"C:\Temp\tests\.tmp\a.txt", ".tmp/a.txt"),
        ("C:/Temp/tests/.tmp/a.txt", ".tmp/a.txt"),
        (rf"{HOME}/C:\Temp\tests/a.txt", "a.txt"),
        ("a.txt", "a.txt"),
    ],
)
def test_a_windows_path_leads_into_the_private_folder(given, found):
    folder = PrivateFolder()
    folder.aliases.append(r"C:\Temp\tests")

    assert folder.absolute(given) == f"{HOME}/{found}"
