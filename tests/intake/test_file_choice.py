import io
import tarfile
import zipfile

import pytest

from downloads import OTHER, STARTER, notebook, write_download, zipped
from support import PLAIN
from tilegrade.intake.download import folder_attempt
from tilegrade.intake.file_choice import pick_file, pick_named

KIT = {
    "PA2.py": STARTER,
    "handout.ipynb": notebook("import tilegrade", STARTER, "tilegrade.check()"),
    "test_PA2.py": "def test_it():\n    assert triominoes\n",
    "README.md": "# PA 2",
    "handout.pdf": "%PDF-",
    "check.py": "import tilegrade\n",
    **{f"tilegrade/module{number}.py": "def f():\n    return 1\n" for number in range(120)},
}
MISNAMED = PLAIN.replace("triominoes", "trominoes")


def tarred(name, text, compression="gz"):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=f"w:{compression}") as tar:
        member = tarfile.TarInfo(name)
        member.size = len(text.encode())
        tar.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


@pytest.fixture
def pick(tmp_path, assignment):
    return lambda files: pick_file(folder_attempt(write_download(tmp_path, files)), assignment)


@pytest.mark.parametrize(
    ("files", "meant"),
    [
        ({"PA2.py": STARTER, "pa2 (1).py": PLAIN}, "pa2 (1).py"),
        ({"PA2.py": STARTER.replace("\n", "\r\n"), "mine.py": MISNAMED}, "mine.py"),
        ({"PA2.py": "", "PA2.py.txt": PLAIN}, "PA2.py.txt"),
        ({"PA2.txt": PLAIN, "README.txt": "Hello"}, "PA2.txt"),
        ({"PA2.py": PLAIN, "PA2-1.py": PLAIN.replace("\n", "\r\n")}, "PA2.py"),
        ({"PA2.py": PLAIN, "plot.py": "import matplotlib\n"}, "PA2.py"),
        ({"PA2.py": "def triominoes(n:\n    return [", "PA2 (1).py": STARTER}, "PA2.py"),
        ({"PA2.py": PLAIN, ".ipynb_checkpoints/PA2.py": OTHER, "._PA2.py": "\0"}, "PA2.py"),
        (KIT, "PA2.py"),
        ({**KIT, "PA2.py": PLAIN}, "PA2.py"),
        ({**KIT, "handout.ipynb": notebook(PLAIN)}, "handout.ipynb"),
        ({**KIT, "handout.ipynb": notebook(STARTER, PLAIN)}, "handout.ipynb"),
        ({"kit.zip": zipped({**KIT, "PA2.py": PLAIN})}, "kit.zip/PA2.py"),
        ({"a.zip": zipped({"b.zip": zipped({"c\\PA2.py": PLAIN})})}, "a.zip/b.zip/c/PA2.py"),
        ({"a.tar.gz": tarred("./PA2.py", PLAIN)}, "a.tar.gz/PA2.py"),
        ({"PA2.py": STARTER, "a.tar.xz": tarred("PA2.py", PLAIN, "xz")}, "a.tar.xz/PA2.py"),
        ({"PA2.py": STARTER, "a.tar.bz2": tarred("PA2.py", PLAIN, "bz2")}, "a.tar.bz2/PA2.py"),
        ({"PA2.py": STARTER, "solution.txt": PLAIN}, "solution.txt"),
        ({"PA2.py": STARTER + "print(1)", "mine": PLAIN, "proof.pdf": "%PDF-"}, "mine"),
        ({"PA2.py": STARTER, "test_pa2.py": PLAIN}, "test_pa2.py"),
        ({"solution.txt": PLAIN}, "solution.txt"),
        ({"PA2.py": STARTER.replace("= 0)", "= (0, (1,)))"), "b.txt": PLAIN}, "b.txt"),
    ],
)
def test_the_meant_file_is_found(pick, files, meant):
    chosen = pick(files)

    assert (chosen.file.name, chosen.reason) == (meant, "")


@pytest.mark.parametrize("other", ["PA2_old.py", "scratch.py", "PA2.ipynb"])
def test_the_name_asked_for_wins_and_the_ta_is_told(pick, other):
    chosen = pick({"PA2.py": PLAIN, other: OTHER})

    assert chosen.reason == f"PA2.py was graded, and not {other}."
    assert chosen.file.name == "PA2.py"


@pytest.mark.parametrize(
    "names",
    [
        ("PA2.py", "PA2 (1).py"),
        ("PA2.py", "PA2-1.py"),
        ("v1/PA2.py", "v2/PA2.py"),
        ("PA2_old.py", "final.py"),
    ],
)
def test_two_versions_are_ambiguous_and_can_be_settled(pick, tmp_path, names):
    chosen = pick(dict(zip(names, (PLAIN, OTHER), strict=True)))

    assert chosen.status.value == "ambiguous"
    assert all(name in chosen.reason for name in names)
    assert pick_named([folder_attempt(tmp_path)], names[1].upper())[1].read() == OTHER.encode()


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"PA2.pdf": "%PDF-"}, "no Python file or notebook in PA2.pdf"),
        ({"PA2.py": STARTER, "PA2.ipynb": notebook(PLAIN)[:99]}, "cut off"),
        ({"PA2.py": STARTER, "PA2.pdf": "%PDF-"}, "may be in PA2.pdf"),
        ({**KIT, "PA2.docx": zipped({"word/document.xml": PLAIN})}, "may be in PA2.docx."),
        ({"PA2.py": "", "answer.txt": "I ran out of time."}, "may be in answer.txt"),
        ({"PA2.py": STARTER, "work.rar": "Rar!"}, "work.rar: the archive"),
        ({"a.zip": zipped({"PA2.py": PLAIN})[:-30]}, "a.zip: the archive"),
    ],
)
def test_work_that_cannot_be_read_is_no_zero(pick, files, cause):
    chosen = pick(files)

    assert (chosen.file, chosen.status.value) == (None, "unreadable")
    assert cause in chosen.reason


def test_archive_paths_and_links_reach_nothing(pick, tmp_path):
    link = zipfile.ZipInfo("PA2.py")
    link.external_attr = 0o120777 << 16

    chosen = pick({"a.zip": zipped({link: "../../elsewhere.py", "../../out.txt": ""})})

    assert chosen.file is None
    assert "links are not followed" in chosen.reason
    assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]
