"""Images, sound and documents that a text holds as base64, replaced by their type and size."""

import re

_SHORTEST = 64
# How each kind of file begins, once encoded.
_OPENINGS = {
    "iVBORw0KGg": "image/png",
    "/9j/": "image/jpeg",
    "R0lGOD": "image/gif",
    "JVBERi0": "application/pdf",
    "UklGR": "image/webp or audio/wav",
}
_DATA_URL = re.compile(r"data:([\w.+-]{1,40}/[\w.+-]{1,80})(?:;[\w=.-]{1,80}){0,3}?;base64,([A-Za-z0-9+/]++={0,2})")
_BARE = re.compile(rf"(?<![A-Za-z0-9+/])({'|'.join(_OPENINGS)})[A-Za-z0-9+/]{{{_SHORTEST},}}+={{0,2}}")


def media_label(kind: str, encoded: str) -> str:
    size = len(encoded.rstrip("=")) * 3 // 4
    amount = f"{size} bytes" if size < 1000 else f"{size / 1e3:.1f} kB" if size < 1e6 else f"{size / 1e6:,.1f} MB"
    return f"[{kind}, {amount}]"


def without_media(text: str) -> str:
    if ";base64," in text:
        text = _DATA_URL.sub(lambda found: media_label(found[1], found[2]), text)
    if len(text) > _SHORTEST and any(map(text.__contains__, _OPENINGS)):
        text = _BARE.sub(lambda found: media_label(_OPENINGS[found[1]], found[0]), text)
    return text
