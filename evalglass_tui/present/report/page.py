"""Puts a report together as one file, which loads nothing and stays within its size."""

import base64
import hashlib
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup
from rich.theme import Theme

from evalglass_tui import limits, progress
from evalglass_tui.arrays import distinct_in
from evalglass_tui.errors import InputError
from evalglass_tui.model.examples import NO_ROW
from evalglass_tui.number_text import for_reading_later
from evalglass_tui.present import styles
from evalglass_tui.present.report.contents import contents_words
from evalglass_tui.present.report.credentials import credentials_in, looks_random
from evalglass_tui.present.report.examples import STATES, ExampleList
from evalglass_tui.present.report.html import HtmlWriter, templates
from evalglass_tui.present.report.material import Material
from evalglass_tui.present.report.sections import Section, run_facts, sections_of, verdict_of
from evalglass_tui.present.text import line

FORMAT = "evalglass-tui.report/1"
_SAMPLE = 200
_STYLES = ("good", "bad", "warn", "accent", "muted", "faint", "strong", "heading", "key")
_TEXT_STYLES = ("literal", "mark")


class Report(NamedTuple):
    html: bytes
    contents: str
    """Sentences on what is in it and what was left out. The page has them too."""


class _Example(NamedTuple):
    html: Markup
    size: int
    matches: set[tuple[str, str]]
    credentials: set[str]
    is_cut: bool


def make_report(material: Material) -> Report:
    listed = ExampleList(material)
    names = dict.fromkeys(["", *(name for side in material.sides for name in side.run.metrics)])
    metric_numbers = {name: place for place, name in enumerate(names)}
    credentials = set(_credentials_in_a_sample(material))
    with for_reading_later():
        # A password may be a common word, so only a random one is looked for in the other examples.
        examples = list(_examples(material, listed, metric_numbers, list(filter(looks_random, credentials))))
        # A cause may quote a credential without its name, so those of the examples have to be known.
        credentials.update(*(example.credentials for example in examples))
        summary = _summary(material, credentials)

    def report_with(shown: Sequence[_Example]) -> Report:
        contents = contents_words(material, listed, len(shown), sum(example.is_cut for example in shown))
        (drawn,) = HtmlWriter(material.metric_names, credentials).draw(line(contents))
        return Report(_page(summary | {"contents": drawn}, shown, metric_numbers), contents)

    report = report_with(examples)
    excess = len(report.html) - limits.REPORT_BYTES
    if excess <= 0:
        return report
    while examples and excess > 0:
        excess -= examples.pop().size
    return report_with(examples)


def _examples(
    material: Material, listed: ExampleList, metric_numbers: Mapping[str, int], credentials: Sequence[str]
) -> Iterator[_Example]:
    """Yields the first examples as HTML, until they alone would fill the report."""
    macros: Any = templates().get_template("pieces.html").module
    count = min(len(listed), limits.REPORT_EXAMPLES)
    metric_names = material.metric_names
    total_size = 0
    for done, entry in enumerate(islice(listed, count)):
        progress.report("writing the report", max(done / count, total_size / limits.REPORT_BYTES))
        writer = HtmlWriter(metric_names, credentials)
        name, scores, gist, detail = writer.draw(entry.name, entry.scores, entry.gist, entry.detail)
        filters = sorted((metric_numbers[metric], state) for metric, state in entry.matches)
        html = macros.example(name, scores, gist, detail, filters)
        size = len(html.encode())
        yield _Example(html, size, entry.matches, writer.credentials.values, writer.has_cut)
        total_size += size
        if total_size > limits.REPORT_BYTES:
            return


def _credentials_in_a_sample(material: Material) -> Iterator[str]:
    """Yields the credentials in examples from all over the run, and from all over its failures, whatever is listed."""
    items = material.items
    groups = [np.arange(len(items)), np.flatnonzero(items.is_in_trouble)]
    if material.movers is not None:
        groups.append(np.flatnonzero(material.movers.flags["worse"][: len(items)]))
    distinct = (distinct_in(items.examples.of_score[rows]) for rows in groups)
    numbers = distinct_in(np.concatenate([own[:: len(own) // _SAMPLE + 1] for own in distinct]))
    metric_names = material.metric_names
    with suppress(InputError):  # the examples say so themselves
        for _, example in items.examples.each(numbers[numbers != NO_ROW], "looking for credentials"):
            texts = [example.input, example.output, example.reference, example.context, example.metadata]
            yield from credentials_in(texts, harmless_names=metric_names)


def _summary(material: Material, credentials: Iterable[str]) -> dict[str, object]:
    """Returns what the page's template needs for all that is above the examples."""
    writer = HtmlWriter(material.metric_names, credentials)

    def drawn(section: Section) -> dict[str, object]:
        folded_title, folded = section.folded or ("", None)
        body, folded_html = writer.draw(section.body, folded)
        return section._asdict() | {"body": body, "folded": folded_html, "folded_title": folded_title}

    verdict = verdict_of(material)
    name = line(material.name_of(material.items.run))
    title, badge, reason, runs = writer.draw(name, verdict.badge, verdict.reason, run_facts(material))
    return {
        "title": title.striptags(),
        "outcome": verdict.badge.plain.strip(),
        "badge": badge,
        "tone": verdict.tone,
        "reason": reason,
        "runs": runs,
        "sections": list(map(drawn, sections_of(material))),
        "query": writer.draw(line(material.query))[0] if material.query.strip() and material.may_quote_filter else "",
        "has_forbidden_text": material.holds_forbidden_text,
        "has_details": not material.is_public,
    }


def _page(summary: Mapping[str, object], examples: Sequence[_Example], metric_numbers: Mapping[str, int]) -> bytes:
    counts = Counter(match for example in examples for match in example.matches)
    filters = sorted((metric_numbers[metric], state) for metric, state in counts)
    template = templates().get_template
    style = template("report.css").render(light=_colours(styles.LIGHT), dark=_colours(styles.DARK), filters=filters)
    script = template("search.js").render()
    allowed = f"style-src {_digest(style)}; script-src {_digest(script)}"
    page = template("page.html").render(
        summary,
        format=FORMAT,
        version=version("evalglass-tui"),
        zone=" or ".join(dict.fromkeys(time.tzname)),
        policy=f"default-src 'none'; {allowed}; base-uri 'none'; form-action 'none'",
        style=Markup(style),
        script=Markup(script),
        examples=[example.html for example in examples],
        states=[(state, counts["", state]) for state in STATES if counts["", state]],
        metrics=[
            (place, name, counts[name, ""]) for name, place in metric_numbers.items() if name and counts[name, ""]
        ],
    )
    return page.encode()


def _colours(theme: Theme) -> dict[str, str]:
    """Returns the CSS of each of the explorer's named styles, by class name."""
    names = [*_STYLES, *_TEXT_STYLES, *(name for name in theme.styles if name.startswith("chip."))]
    return {name.replace(".", "-"): theme.styles[name].get_html_style() for name in names}


def _digest(inline: str) -> str:
    """Returns the source by which a content security policy allows exactly this style sheet or script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"
