"""The handout as one web page that needs no network."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import pairwise

from markdown_it.token import Token
from markupsafe import Markup
from msgspec import Struct
from msgspec.structs import replace

from tilegrade.model.settings import Assignment
from tilegrade.publishing.document import MARKDOWN, Block, Figure, caption_markdown
from tilegrade.publishing.formulas import typeset
from tilegrade.reports.images import picture_svg
from tilegrade.reports.templates import render, template_environment


class Heading(Struct, frozen=True):
    """An entry of the contents list."""

    anchor: str
    title: Markup
    level: int
    block: int  # The position of the block that it starts.


def handout_html(blocks: Sequence[Block], assignment: Assignment) -> str:
    shown: list[Markup | Figure] = []
    contents: list[Heading] = []
    for block in blocks:
        if isinstance(block, Figure):
            caption = _html(MARKDOWN.parseInline(caption_markdown(block.caption)))
            shown.append(replace(block, caption=caption))
            continue
        for tokens in _sections(MARKDOWN.parse(block.markdown)):
            if _is_listed(tokens[0]):
                anchor = _anchor(tokens[1].content, {heading.anchor for heading in contents})
                tokens[0].attrSet("id", anchor)
                words = [t for t in tokens[1].children or () if not t.type.startswith("link_")]
                title = _html([tokens[1].copy(children=words)])
                contents.append(Heading(anchor, title, int(tokens[0].tag[1]), len(shown)))
            shown.append(_html(tokens))
    return render(
        template_environment(assignment.folder),
        "handout/page.html",
        course=assignment.settings.course,
        title=assignment.settings.title,
        blocks=shown,
        contents=contents,
        svg=lambda picture: Markup(picture_svg(picture)),
    )


def _is_listed(token: Token) -> bool:
    return token.type == "heading_open" and token.tag in ("h2", "h3") and not token.level


def _sections(tokens: list[Token]) -> Iterator[list[Token]]:
    starts = [index for index, token in enumerate(tokens) if not index or _is_listed(token)]
    return (tokens[start:end] for start, end in pairwise([*starts, len(tokens)]))


def _anchor(title: str, taken: set[str]) -> str:
    stem = "-".join(re.findall(r"\w+", title.lower())) or "section"
    names = [stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2))]
    return next(name for name in names if name not in taken)


def _html(tokens: Sequence[Token]) -> Markup:
    return Markup(MARKDOWN.renderer.render(list(map(_prepared, tokens)), MARKDOWN.options, {}))


def _prepared(token: Token) -> Token:
    """Replaces a formula or a listing with its HTML."""
    if token.type in ("math_inline", "math_block"):
        kind = "display" if token.markup == "$$" else "inline"
        html = f'<span class="formula {kind}">{typeset(token.content, token.markup).svg}</span>'
    elif token.type in ("fence", "code_block"):
        lines = "".join(map(_line, token.content.splitlines(keepends=True)))
        language = escape(token.info.strip() or "text")
        html = f'<pre><code class="language-{language}">{lines}</code></pre>\n'
    else:
        return token.copy(children=list(map(_prepared, token.children or ())))
    return Token("html_inline", "", 0, content=html)


def _line(text: str) -> str:
    """A line knows its indent, so that on a narrow page it can wrap further in than that."""
    indent = len(text.expandtabs(4)) - len(text.expandtabs(4).lstrip(" "))
    return f'<span style="--indent:{indent}ch">{escape(text)}</span>'
