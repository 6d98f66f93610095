"""check.html: the kit's checker, Pyodide and an editor, in one file that needs no network."""

import base64
import gzip
import io
import json
import zipfile
from collections.abc import Callable, Mapping
from importlib import resources
from pathlib import Path

from markupsafe import Markup

from tilegrade.model.settings import Assignment
from tilegrade.publishing.checker import ASSIGNMENT_FOLDER
from tilegrade.publishing.public_task import PACKAGE, public_task
from tilegrade.publishing.starter import starter_text
from tilegrade.reports.templates import render, template_environment, verbatim
from tilegrade.sandbox import launch
from tilegrade.sandbox.wasm import runtime
from tilegrade.sandbox.wasm.backend import child_setup
from tilegrade.sandbox.wasm.runtime import Files

PAGE = "check.html"

_BROWSER = PACKAGE / "browser"
_PINS = _BROWSER / "pins"
_CHILD = "tilegrade/sandbox/child/"
_OF_THE_ASSIGNMENT = (f"{ASSIGNMENT_FOLDER}/", "tilegrade/tasks/", "tilegrade/mathematics/")
_UNNEEDED = ("/tests/", "/benchmarks/", ".dist-info/", ".pyi")


def check_page(assignment: Assignment, kit: bytes) -> bytes:
    """It is made from the kit's copy of this package, and so holds nothing that the kit may not."""
    with zipfile.ZipFile(io.BytesIO(kit)) as archive:
        checker = {it: archive.read(it) for it in archive.namelist() if it.startswith("tilegrade/")}
    setup = launch.make_setup(assignment.settings.limits, (), None)
    allowed = runtime.packages(setup["packages"])
    for_tasks = {name for part in assignment.parts for name in public_task(part).packages}
    needed = runtime.packages(launch.locate_packages(sorted({"numpy", *for_tasks})))
    code = {**checker, **_files(_BROWSER, "*.py", "tilegrade/browser/")}
    code |= _files(PACKAGE, "__init__.py", "tilegrade/")  # The kit's would install packages.
    own = {path: code[path] for path in code if path.startswith(_OF_THE_ASSIGNMENT)}
    engine = {path: code[path] for path in code if path not in own}
    child = {f"child/{Path(path).name}": code[path] for path in code if path.startswith(_CHILD)}
    judge = {
        **{path.name: _packed_file(path) for path in needed.values()},
        "libraries": _libraries(),
        "engine": _compiled("engine", engine),
        "assignment": _pack(runtime.bundle({**own, **_zone(assignment)})),
    }
    packed = {
        "own": _pack(_modules({**_files(_BROWSER, "*.js"), **_files(runtime.HERE, "interp*.js")})),
        "editor": _editor(),
        **_pyodide(),
        **judge,
        **{path.name: _packed_file(path) for path in allowed.values()},
        "child": _compiled("child", child),
    }
    settings = assignment.settings
    manifest = {
        "file": settings.file,
        "starter": starter_text(assignment),
        "storage_key": f"tilegrade/{settings.course}/{settings.title}/{settings.file}",
        "abi_version": runtime.ABI,
        "judge": [*judge],
        "missing": runtime.missing_modules(setup["packages"], allowed),
        "setups": {
            "plain": child_setup(setup, {}, small_stack=True),
            "preloaded": child_setup(setup, allowed, small_stack=True),
        },
    }
    return _page(assignment, manifest, packed)


def _page(assignment: Assignment, manifest: object, packed: Files) -> bytes:
    described = json.dumps(manifest).replace("<", "\\u003c").encode()
    scripts = [
        b'<script id="manifest" type="application/json">%s</script>' % described,
        *(
            b'<script data-name="%s" type="text/plain">%s</script>' % (name.encode(), text)
            for name, text in packed.items()
        ),
        b"<script>%s</script>" % (_BROWSER / "boot.js").read_bytes(),
    ]
    environment, mark = template_environment(assignment), Markup("<!-- contents -->")
    environment.globals.update(verbatim=lambda name: Markup(verbatim(environment, name)))
    html = render(environment, PAGE, settings=assignment.settings, contents=mark)
    return html.encode().replace(mark.encode(), b"\n".join(scripts))


def _pack(data: bytes) -> bytes:
    return base64.b64encode(gzip.compress(data, mtime=0))


def _kept(name: str, ingredients: Files, make: Callable[[], bytes]) -> bytes:
    """Packing takes seconds, so each piece is kept until what it is made from changes."""
    return runtime.cached_version(f"page.{name}", ingredients, lambda: _pack(make())).read_bytes()


def _packed_file(path: Path) -> bytes:
    return _kept(path.name, {}, path.read_bytes)


def _compiled(name: str, code: Files) -> bytes:
    return _kept(name, code, lambda: runtime.bundle(runtime.compiled(code)))


def _pyodide() -> Files:
    def stdlib() -> bytes:
        """One gzip stream is smaller than a zip's many, and Python then has nothing to inflate."""
        stored = io.BytesIO()
        with zipfile.ZipFile(runtime.stdlib()) as old, zipfile.ZipFile(stored, "w") as new:
            for name in old.namelist():
                new.writestr(zipfile.ZipInfo(name), old.read(name))
        return stored.getvalue()

    home = runtime.stdlib().parent
    return {
        "wasm": _packed_file(home / "pyodide.asm.wasm"),
        "pyodide": _kept("pyodide", {}, lambda: _modules(_files(home, "*.mjs"))),
        "stdlib": _kept("stdlib", {}, stdlib),
    }


def _libraries() -> bytes:
    """What the judge imports, other than numpy."""

    def make() -> bytes:
        runtime.announce(f"Fetching the libraries of {PAGE} (2 MB), and preparing them.")
        files = runtime.fetch_wheels(_PINS / "wheels.txt")
        # It has no wheel for WebAssembly, and works without its C.
        files |= _files(Path(str(resources.files("markupsafe"))), "*.py", "markupsafe/")
        files = {path: files[path] for path in files if not any(map(path.__contains__, _UNNEEDED))}
        return runtime.bundle(runtime.compiled(files))

    return _kept("libraries", _files(_PINS, "wheels.txt"), make)


def _editor() -> bytes:
    """CodeMirror's modules, by the names that they import each other under."""

    def make() -> bytes:
        runtime.announce(f"Fetching the editor of {PAGE} (1 MB).")
        files, modules = runtime.fetch_npm(_PINS), {}
        for path in files:
            package, _, name = path.rpartition("/")
            if name == "package.json" and package.count("/") == package.startswith("@"):
                entry = json.loads(files[path])["exports"]["import"].removeprefix("./")
                notice = files.get(f"{package}/LICENSE", b"")
                modules[package] = b"/* %s */\n%s" % (notice, files[f"{package}/{entry}"])
        return _modules(modules, prefix="")

    return _kept("editor", _files(_PINS, "deno.lock"), make)


def _modules(files: Files, prefix: str = "./") -> bytes:
    return json.dumps({prefix + name: data.decode() for name, data in files.items()}).encode()


def _zone(assignment: Assignment) -> Files:
    zone = assignment.settings.dates.zone
    return {f"zones/{zone}": resources.files("tzdata").joinpath(f"zoneinfo/{zone}").read_bytes()}


def _files(folder: Path, pattern: str, prefix: str = "") -> Mapping[str, bytes]:
    return {prefix + path.name: path.read_bytes() for path in sorted(folder.glob(pattern))}
