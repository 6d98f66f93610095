"""Reads the files that the settings name, and finds the further ones that a test file needs."""

import ast
from collections.abc import Iterator
from importlib.util import decode_source
from pathlib import Path, PurePosixPath

from tilegrade.assignment.settings import mistake
from tilegrade.model.errors import nearest
from tilegrade.model.files import Files
from tilegrade.model.imports import imported_paths
from tilegrade.model.settings import Settings

SEED_FILE = "secret-seed.txt"
MAX_MB, MAX_FILES = 16, 1000
_TAKES_A_PATH = ("Path", "path.join", "joinpath", "listdir", "scandir", "os.walk", "glob")
_OUR_OUTPUT = ("gradebook.sqlite", "gradescope.zip")


def named_file(name: str, path: Path, key: str) -> str:
    """`name` in its usual form, once it is known to exist. `path` is the settings file."""
    relative = PurePosixPath(name.replace("\\", "/"))
    if not relative.parts or ".." in relative.parts or (path.parent / relative) == Path(relative):
        raise mistake(path, key, f"{name!r} must be a path inside the assignment folder.")
    file = path.parent / relative
    if not file.exists():
        beside = [it.name for it in file.parent.iterdir()] if file.parent.is_dir() else []
        match = nearest(file.name, beside)
        remedy = f"Did you mean {relative.with_name(match)}?" if match else "Put it there."
        raise mistake(path, key, f"{file} does not exist. {remedy}")
    return str(relative)


def read_starter(settings: Settings, path: Path) -> Files:
    if settings.starter is None:
        return {}
    name = named_file(settings.starter, path, "starter")
    if not name.endswith(".py") or not (path.parent / name).is_file():
        raise mistake(path, "starter", f'name a .py file, such as "starter/{settings.file}".')
    files = read_files([name], path, "starter")
    try:
        decode_source(files[name])
    except (SyntaxError, UnicodeDecodeError):
        raise mistake(path, "starter", f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    return files


def read_given(settings: Settings, path: Path) -> Files:
    """A folder stands for the files in it."""
    named = (named_file(name, path, "given") for name in settings.given)
    names = [file for name in named for file in _files_at(path.parent, name)]
    private = dict.fromkeys(student_files(settings, path), "is the file that students write")
    private[SEED_FILE] = "is for staff only"
    private |= dict.fromkeys(hidden_test_files(settings), "holds hidden tests")
    for name in private.keys() & names:
        raise mistake(path, "given", f"{name} {private[name]}. Take it out of this list.")
    return read_files(names, path, "given")


def student_files(settings: Settings, path: Path) -> tuple[str, ...]:
    for name in settings.other_files:
        if not (name.endswith(".py") and name[:-3].isidentifier()) or name == settings.file:
            problem = f'{name!r} must be a .py file beside {settings.file}, such as "card.py".'
            raise mistake(path, "other_files", problem)
    return settings.file, *settings.other_files


def hidden_test_files(settings: Settings) -> set[str]:
    names = (part.hidden_tests for part in settings.parts.values() if part.hidden_tests)
    return {str(PurePosixPath(name.replace("\\", "/"))) for name in names}


def files_for_tests(tests: str, settings: Settings, path: Path, key: str) -> Files:
    """A test file with each conftest.py above it, the modules they import and the data they name.

    The solution and the modules that it imports are left out: the student's take their place.
    """
    folder, home = path.parent, PurePosixPath(tests).parent
    never = solution_files(settings, folder, home) | {SEED_FILE, path.name}
    conftests = (str(parent / "conftest.py") for parent in PurePosixPath(tests).parents)
    names = [tests, *(name for name in conftests if (folder / name).is_file())]
    for name in names:  # Grows as it goes.
        if name.endswith(".py"):
            wanted = _files_wanted(folder, name, home)
            names += [it for it in dict.fromkeys(wanted) if it not in never and it not in names]
    return read_files(names, path, key)


def solution_files(settings: Settings, folder: Path, home: PurePosixPath) -> set[str]:
    """Where a solution may lie beside the tests, and the modules there that it imports."""
    written = (settings.file, *settings.other_files)
    names = list(dict.fromkeys([*written, *(str(home / name) for name in written)]))
    for name in names:  # Grows as it goes.
        if (folder / name).is_file():
            names += [it for it in _modules_imported(folder, name, home) if it not in names]
    return set(names)


def _files_wanted(folder: Path, name: str, home: PurePosixPath) -> Iterator[str]:
    yield from _modules_imported(folder, name, home)
    try:
        tree = ast.parse((folder / name).read_bytes())
    except (SyntaxError, ValueError):
        return  # Collecting the tests reports it.
    for text in _paths_named(tree):
        if len(text) < 200 and text.isprintable():
            for start in dict.fromkeys([home, PurePosixPath()]):
                yield from _data_named(folder, start, text)


def _paths_named(tree: ast.AST) -> Iterator[str]:
    """Strings that look like paths or are used as one, with `here / "a" / "b"` as "a/b"."""
    joined: set[ast.AST] = set()
    for node in ast.walk(tree):
        if node in joined:
            continue
        steps: list[ast.AST] = []
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(_TAKES_A_PATH):
            steps += node.args
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
            joined.add(node)
            steps, node = [node.right, *steps], node.left
        joined.update(steps)
        texts = [it.value for it in steps if isinstance(it, ast.Constant)]
        if not steps and isinstance(node, ast.Constant) and {".", "/"} & set(str(node.value)):
            texts = [node.value]
        if texts and all(isinstance(text, str) for text in texts):
            yield "/".join(map(str, texts))


def _modules_imported(folder: Path, name: str, home: PurePosixPath) -> list[str]:
    text = (folder / name).read_text("utf-8-sig", errors="replace")
    paths = imported_paths(text, PurePosixPath(name).parent.parts)
    found = (str(start / path) for path in paths for start in (home, PurePosixPath()))
    return [path for path in dict.fromkeys(found) if (folder / path).is_file()]


def _data_named(folder: Path, start: PurePosixPath, text: str) -> list[str]:
    """The files at a path such as "expected.txt", "cases" or "cases/*.in", other than code."""
    steps = PurePosixPath(text).parts
    named = PurePosixPath(*steps[:-1]) if "*" in text or "{" in text else PurePosixPath(*steps)
    if not named.parts or named.is_absolute() or ".." in steps:
        return []
    try:
        files = _files_at(folder, str(start / named))
    except OSError:
        return []
    if any(name.endswith(_OUR_OUTPUT) for name in files):  # A test's own "results" is another.
        return []
    return [name for name in files if not name.endswith((".py", ".ipynb"))]


def _files_at(folder: Path, name: str) -> list[str]:
    if not (folder / name).is_dir():
        return [name] if (folder / name).is_file() else []
    inside = (it.relative_to(folder / name) for it in (folder / name).rglob("*") if it.is_file())
    return sorted(
        f"{name}/{file.as_posix()}"
        for file in inside
        if not any(step.startswith(".") or step == "__pycache__" for step in file.parts)
    )


def read_files(names: list[str], path: Path, key: str) -> Files:
    files = {name: path.parent / name for name in names}
    try:
        size = sum(file.stat().st_size for file in files.values())
        if size > MAX_MB << 20 or len(files) > MAX_FILES:
            problem = f"this needs over {MAX_MB} MB or {MAX_FILES:,} files. Use less data."
            raise mistake(path, key, problem)
        return {name: file.read_bytes() for name, file in files.items()}
    except OSError as error:
        raise mistake(path, key, f"{error.filename}: {error.strerror}. Make it readable.") from None
