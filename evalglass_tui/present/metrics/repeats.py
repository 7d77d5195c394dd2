"""How reliably a metric's examples pass over their repeats, as a drawing, a sentence and JSON."""

from typing import Any

from rich.text import Text

from evalglass_tui.number_text import share
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.drawings import Tally
from evalglass_tui.present.layout import facts, section
from evalglass_tui.present.text import line
from evalglass_tui.triage.repeats import Rate, Reliability
from evalglass_tui.wording import plural


def rate_words(rate: Rate) -> str:
    """Returns a share as a percentage, with its interval in brackets."""
    interval = f" ({share(rate.interval.lower)}–{share(rate.interval.upper)})" if rate.interval else ""
    return share(rate.value) + interval


def rate_document(rate: Rate | None) -> dict[str, Any] | None:
    return rate and rate._asdict()


def _left_out_words(reliability: Reliability) -> str:
    examples = plural(reliability.left_out, "example")
    return f"Left out: {examples} with fewer than {reliability.k:,} scored repeats." if reliability.left_out else ""


def reliability_section(reliability: Reliability | None) -> Piece:
    if reliability is None:
        return None
    k, always, sometimes, never, pass_at_k, pass_all_k, left_out = reliability
    bars = [("always", always, "accent"), ("sometimes", sometimes, "warn"), ("never", never, "bad")]
    return section(
        f"Examples that pass, over {k:,} repeats",
        Tally(bars, always + sometimes + never),
        facts([(f"pass@{k}", rate_words(pass_at_k)), (f"all {k} pass", rate_words(pass_all_k))]),
        line((_left_out_words(reliability), "muted")) if left_out else None,
    )


def reliability_sentence(reliability: Reliability) -> Text:
    k, always, sometimes, never, pass_at_k, pass_all_k, _ = reliability
    counts = f"Over {k:,} repeats, {always:,} always pass, {sometimes:,} sometimes and {never:,} never."
    chances = f"Any of {k} passes (pass@{k}): {rate_words(pass_at_k)}. All {k} pass: {rate_words(pass_all_k)}."
    return line(f"{counts} {chances} {_left_out_words(reliability)}".strip())


def reliability_document(reliability: Reliability | None) -> dict[str, Any] | None:
    """Returns a metric's `repeats` in JSON. Keys are a public interface: add, but never rename or remove."""
    if reliability is None:
        return None
    rates = {"pass_at_k": reliability.pass_at_k, "pass_all_k": reliability.pass_all_k}
    intervals = {f"{name}_interval": rate.interval for name, rate in rates.items()}
    return reliability._asdict() | {name: rate.value for name, rate in rates.items()} | intervals
