"""What each named style looks like: in a plain terminal, and in the explorer's dark and light themes."""

from rich.theme import Theme


def _theme(good: str, bad: str, warn: str, accent: str, muted: str, faint: str, ink: str, **rest: str) -> Theme:
    """Builds a theme from its colours. `ink` is the colour of the text on a chip, and `rest` are further styles."""
    tones = {"good": good, "bad": bad, "warn": warn, "accent": accent, "muted": muted}
    chips = {f"chip.{name}": f"bold {ink} on {colour}" for name, colour in tones.items()}
    named = {"faint": faint, "strong": "bold", "heading": f"bold {accent}", "key": f"bold {accent}"}
    return Theme(tones | chips | named | rest)


TERMINAL = _theme(
    good="green",
    bad="red",
    warn="yellow",
    accent="cyan",
    muted="bright_black",
    faint="bright_black",
    ink="black",
    added="green underline",
    removed="red underline",
    literal="magenta",
    mark="reverse",
    current_mark="bold reverse",
    cursor="reverse",
    resting="bold",
)
DARK = _theme(
    good="#7ecf8f",
    bad="#f47b7b",
    warn="#e8be6a",
    accent="#74b4f0",
    muted="#939db0",
    faint="#454e61",
    ink="#14171e",
    added="underline #b9f0c4 on #22452d",
    removed="underline #ffc4c4 on #58272c",
    literal="#c9a2f0",
    mark="#14171e on #e8be6a",
    current_mark="bold underline #14171e on #ff9950",
    cursor="on #27354d",
    resting="on #1f2531",
)
LIGHT = _theme(
    good="#19713a",
    bad="#be2530",
    warn="#8a5a00",
    accent="#155fb8",
    muted="#5c6675",
    faint="#b7bfcb",
    ink="#ffffff",
    added="underline #0d4a24 on #c8f0d2",
    removed="underline #7d1219 on #ffd4d6",
    literal="#7a3db8",
    mark="#1d2330 on #ffe08a",
    current_mark="bold underline #1d2330 on #ffab66",
    cursor="on #d5e4f9",
    resting="on #e9edf3",
)
