"""The handout as one Markdown file. Figures are drawn in text, so that it stands alone."""

from collections.abc import Sequence
from itertools import zip_longest
from textwrap import wrap

from msgspec.structs import replace

from tilegrade.model.picture import Picture
from tilegrade.publishing.document import Block, Code, Prose, caption_markdown, fenced
from tilegrade.reports.text_picture import picture_text

PAGE_COLUMNS = 88
_GAP = 4


def handout_markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(map(_block, blocks)) + "\n"


def _block(block: Block) -> str:
    if isinstance(block, Prose):
        return block.markdown
    if isinstance(block, Code):
        return fenced(block.source, "python")
    drawing = fenced(_side_by_side(block.pictures), "text")
    return f"{drawing}\n\n{caption_markdown(block.caption)}".strip()


def _side_by_side(pictures: Sequence[Picture]) -> str:
    panels = [_panel(picture) for picture in pictures]
    width = max(len(line) for panel in panels for line in panel) + _GAP
    across = max(1, PAGE_COLUMNS // width)
    return "\n\n".join(
        "\n".join(
            "".join(line.ljust(width) for line in lines).rstrip()
            for lines in zip_longest(*panels[first : first + across], fillvalue="")
        )
        for first in range(0, len(panels), across)
    )


def _panel(picture: Picture) -> list[str]:
    drawing = picture_text(replace(picture, caption="")).strip("\n").splitlines()
    return drawing + wrap(picture.caption, max(16, *map(len, drawing)))
