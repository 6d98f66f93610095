"""Decides how each attachment is shown, so that nothing a student wrote runs as the app."""

import re
from collections.abc import Callable, Iterable

from markupsafe import Markup
from msgspec import Struct

from tilegrade.gradebook.store import Gradebook
from tilegrade.model.submission import Attachment

MAX_SHOWN_CHARACTERS = 100_000
PDF, SVG, DOWNLOAD = "application/pdf", "image/svg+xml", "application/octet-stream"
_SIGNATURES = {
    rb"%PDF-": PDF,
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"(\xef\xbb\xbf)?\s*<(\?xml|svg|!--|!DOCTYPE svg)": SVG,
}
HEAD_BYTES = 64


class Shown(Struct, frozen=True):
    name: str
    kind: str  # "text", "pdf", "image", "download" or "problem".
    digest: str = ""
    text: str = ""


def media_type(head: bytes) -> str:
    """By the first bytes, whatever the name says. HTML is only ever a download."""
    found = (kind for start, kind in _SIGNATURES.items() if re.match(start, head, re.DOTALL))
    return next(found, DOWNLOAD)


def shown(
    attachments: Iterable[Attachment], book: Gradebook, mask: Callable[[str], str]
) -> list[Shown]:
    return [_shown(attachment, book, mask) for attachment in attachments]


def _shown(attachment: Attachment, book: Gradebook, mask: Callable[[str], str]) -> Shown:
    name, key = mask(attachment.name), attachment.digest
    if attachment.problem:
        return Shown(name, "problem", text=mask(attachment.problem))
    if not attachment.is_text:
        kind = media_type(book.attachment(key, HEAD_BYTES))
        return Shown(name, {PDF: "pdf", DOWNLOAD: "download"}.get(kind, "image"), key)
    whole = book.attachment(key, 4 * MAX_SHOWN_CHARACTERS + 1).decode(errors="ignore")
    text = whole[:MAX_SHOWN_CHARACTERS]
    if attachment.name.lower().endswith((".html", ".htm")):  # As an LMS's text box is saved.
        text = re.sub(r"(?i)<sup>", "^", text)
        paragraphs = re.split(r"(?i)<br ?/?>|</(?:p|div|li|tr|h\d)>", text)
        text = "\n\n".join(filter(None, (Markup(it).striptags() for it in paragraphs)))
    if len(whole) > MAX_SHOWN_CHARACTERS:
        text += "\n\n[The rest is in the download.]"
    return Shown(name, "text", key, mask(text))
