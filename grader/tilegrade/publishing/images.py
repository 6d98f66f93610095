"""Puts an instructor's own images inside the handout, so that each format is one file."""

import base64
from pathlib import Path
from urllib.parse import unquote

from markdown_it.tree import SyntaxTreeNode

from tilegrade.model.errors import InputError
from tilegrade.publishing.document import MARKDOWN

MAX_IMAGE_BYTES = 1_000_000  # The notebook holds each image, and must stay fit to hand in.
_KINDS = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif"}


def embed_images(markdown: str, folder: Path) -> str:
    for name in _image_names(markdown):
        url = _read_image(folder / name)
        for opening in (f"]({name}", f"]: {name}"):
            markdown = markdown.replace(opening, opening.removesuffix(name) + url)
    for name in _image_names(markdown):
        raise InputError(f"{folder / name}: give this image a name without spaces or brackets.")
    return markdown


def data_url(image: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def _image_names(markdown: str) -> list[str]:
    nodes = SyntaxTreeNode(MARKDOWN.parse(markdown)).walk()
    names = {unquote(str(node.attrs["src"])) for node in nodes if node.type == "image"}
    return sorted(name for name in names if not name.startswith("data:"))


def _read_image(path: Path) -> str:
    kind = _KINDS.get(path.suffix.lower())
    if not kind or not path.is_file():
        raise InputError(
            f"{path}: the handout shows this image, but it is not a PNG, JPEG or GIF file. "
            "Put one in the assignment folder, and give its path from there."
        )
    if path.stat().st_size > MAX_IMAGE_BYTES:
        raise InputError(f"{path}: an image may have {MAX_IMAGE_BYTES:,} bytes. Make it smaller.")
    return data_url(path.read_bytes(), kind)
