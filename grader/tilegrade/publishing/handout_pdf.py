"""The handout as a PDF, typeset by Typst.

Every piece of text reaches Typst as a string literal, so none of it is ever read as markup.
"""

import base64
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from markdown_it.tree import SyntaxTreeNode

from tilegrade.model.errors import InputError
from tilegrade.model.settings import Assignment
from tilegrade.publishing.document import MARKDOWN, Block, Figure, caption_markdown
from tilegrade.publishing.formulas import typeset
from tilegrade.reports.images import picture_svg
from tilegrade.reports.templates import FOLDER, template_environment, verbatim

STYLE = "handout/page.typ"
_CALLS = {"strong": "strong", "em": "emph", "blockquote": "statement", "paragraph": "par"}
_FIXED = {"softbreak": " ", "hardbreak": "#linebreak();", "hr": "#line(length: 100%);"}
_TAGS = {
    "<sup>": "#super[",
    "</sup>": "];",
    "<sub>": "#sub[",
    "</sub>": "];",
    "<br>": "#linebreak();",
}


def can_make_pdf() -> bool:
    return find_spec("typst") is not None


def handout_pdf(blocks: Sequence[Block], assignment: Assignment) -> bytes:
    import typst

    settings, style = assignment.settings, assignment.folder / FOLDER / STYLE
    rules = verbatim(template_environment(assignment.folder), STYLE)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        writer = _Writer(folder, style.parent)
        body = "\n".join(map(writer.block, blocks))
        (folder / style.name).write_text(rules, encoding="utf-8")
        (folder / "main.typ").write_text(
            f"#import {_string(style.name)}: *\n"
            f"#show: handout.with({_string(settings.course)}, {_string(settings.title)})\n{body}",
            encoding="utf-8",
        )
        try:
            pdf = typst.compile(str(folder / "main.typ"))
        except RuntimeError as error:
            where, remedy = style.parent, "Close each <sup> and <sub> in the templates there."
            if style.exists():
                where, remedy = style, "Correct that file, or close each <sup> and <sub> beside it."
            raise InputError(f"{where}: Typst cannot set the handout: {error}. {remedy}") from None
    assert isinstance(pdf, bytes)
    return pdf


def _string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _array(items: Sequence[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"


class _Writer:
    """Turns blocks into Typst source, and saves their images beside it."""

    def __init__(self, scratch: Path, templates: Path) -> None:
        self._scratch = scratch
        self._templates = templates
        self._images = 0

    def block(self, block: Block) -> str:
        if isinstance(block, Figure):
            return self._figure(block)
        return self._content(SyntaxTreeNode(MARKDOWN.parse(block.markdown)))

    def _figure(self, figure: Figure) -> str:
        panels = [
            f"(drawing: image({self._save_image(picture_svg(picture).encode(), 'svg')}, "
            f"alt: {_string(picture.caption)}), caption: {_string(picture.caption)})"
            for picture in figure.pictures
        ]
        caption = SyntaxTreeNode(MARKDOWN.parseInline(caption_markdown(figure.caption)))
        return f"#pictures([{self._content(caption)}], {_array(panels)});"

    def _formula(self, node: SyntaxTreeNode) -> str:
        drawing = typeset(node.content, node.markup)
        if not (drawing.width > 0 and drawing.height > 0):  # Typst refuses an empty image.
            return f"#h({drawing.width:.3f}em);"
        image = (
            f"image({self._save_image(drawing.svg.encode(), 'svg')}, alt: {_string(drawing.speech)}"
        )
        if node.markup == "$":
            image += f", width: {drawing.width:.3f}em)"
            return f"#box(baseline: {drawing.depth:.3f}em, {image});"
        width = f"calc.min(room.width, {drawing.width:.3f}em.to-absolute())"
        return f"#block(width: 100%, layout(room => align(center, {image}, width: {width}))));"

    def _save_image(self, image: bytes, kind: str) -> str:
        self._images += 1
        name = f"{self._images}.{kind}"
        (self._scratch / name).write_bytes(image)
        return _string(name)

    def _content(self, node: SyntaxTreeNode) -> str:
        return "".join(map(self._node, node.children))

    def _node(self, node: SyntaxTreeNode) -> str:
        match node.type:
            case "text":
                return f"#{_string(node.content)};" if node.content else ""
            case "code_inline":
                return f"#raw({_string(node.content)});"
            case "math_inline" | "math_block":
                return self._formula(node)
            case "fence" | "code_block":
                text, language = node.content.rstrip("\n"), node.info.strip() or "text"
                return f"#raw({_string(text)}, block: true, lang: {_string(language)});"
            case "heading":
                return f"#heading(level: {node.tag[1]})[{self._content(node)}];"
            case "link":
                return f"#link({_string(str(node.attrs['href']) or '#')})[{self._content(node)}];"
            case "image":
                kind, _, data = str(node.attrs["src"]).partition(";base64,")
                name = self._save_image(base64.b64decode(data), kind.removeprefix("data:image/"))
                return f"#box(image({name}, alt: {_string(node.content)}));"
            case "bullet_list":
                return f"#list(..{self._items(node)});"
            case "ordered_list":
                return f"#enum(start: {node.attrs.get('start', 1)}, ..{self._items(node)});"
            case "table":
                rows = [row for group in node.children for row in group.children]
                sides = [str(cell.attrs.get("style", ":left")) for cell in rows[0].children]
                return (
                    f"#rows({_array([side.partition(':')[2] for side in sides])}, "
                    f"{_array([self._items(row) for row in rows])});"
                )
            case "html_inline" | "html_block":
                return self._html(node.content.strip())
            case "paragraph" if any(child.markup == "$$" for child in node.walk()):
                return f"#parbreak();{self._content(node)}#parbreak();"  # par() drops a block.
            case kind if kind in _FIXED:
                return _FIXED[kind]
            case kind if kind in _CALLS and not node.hidden:
                return f"#{_CALLS[kind]}[{self._content(node)}];"
        return self._content(node)

    def _items(self, node: SyntaxTreeNode) -> str:
        return _array([f"[{self._content(child)}]" for child in node.children])

    def _html(self, tag: str) -> str:
        if tag not in _TAGS:
            raise InputError(
                f"{self._templates}: the PDF cannot show {tag.splitlines()[0]}. Write Markdown "
                "there, or \\< for a plain <. Of HTML, only <sup>, <sub> and <br> may be used."
            )
        return _TAGS[tag]
