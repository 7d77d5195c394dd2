"""Replaces the images, sound and documents that a text holds as base64 with their type and size."""

import re

_SHORTEST_BARE = 64
# How each kind of file begins, once encoded.
_OPENINGS = {
    "iVBORw0KGg": "image/png",
    "/9j/": "image/jpeg",
    "R0lGOD": "image/gif",
    "JVBERi0": "application/pdf",
    "UklGR": "image/webp or audio/wav",
}
_DATA_URL = re.compile(r"data:([\w.+-]{1,40}/[\w.+-]{1,80})(?:;[\w=.-]{1,80}){0,3}?;base64,([A-Za-z0-9+/]++={0,2})")
_BARE_BASE64 = re.compile(rf"(?<![A-Za-z0-9+/])({'|'.join(_OPENINGS)})[A-Za-z0-9+/]{{{_SHORTEST_BARE},}}+={{0,2}}")


def media_label(kind: str, encoded: str) -> str:
    """Returns the label that stands for some base64 data, such as "[image/png, 1.2 kB]"."""
    size = len(encoded.rstrip("=")) * 3 // 4
    if size < 1000:
        amount = f"{size} bytes"
    elif size < 1e6:
        amount = f"{size / 1e3:.1f} kB"
    else:
        amount = f"{size / 1e6:,.1f} MB"
    return f"[{kind}, {amount}]"


def without_media(text: str) -> str:
    """Returns the text with a label in place of each base64 data URL, and of each bare base64 file of a known type."""
    if ";base64," in text:
        text = _DATA_URL.sub(lambda match: media_label(match[1], match[2]), text)
    if len(text) > _SHORTEST_BARE and any(map(text.__contains__, _OPENINGS)):
        text = _BARE_BASE64.sub(lambda match: media_label(_OPENINGS[match[1]], match[0]), text)
    return text
