"""The explorer's backgrounds. The colours of text are in `present.styles`."""

from textual.theme import Theme

DARK = Theme(
    name="evalglass-dark",
    primary="#74b4f0",
    accent="#74b4f0",
    foreground="#dce1ea",
    background="#14171e",
    surface="#1b202a",
    panel="#454e61",
    dark=True,
)
LIGHT = Theme(
    name="evalglass-light",
    primary="#155fb8",
    accent="#155fb8",
    foreground="#1d2330",
    background="#fcfcfd",
    surface="#f0f2f6",
    panel="#b7bfcb",
    dark=False,
)
