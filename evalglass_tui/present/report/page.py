"""Puts a report together as one file, which loads nothing and stays within its size."""

import base64
import hashlib
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import islice
from typing import Any, NamedTuple

from markupsafe import Markup
from rich.theme import Theme

from evalglass_tui import limits, progress
from evalglass_tui.number_text import for_reading_later
from evalglass_tui.present import styles
from evalglass_tui.present.report.examples import STATES, ExampleList
from evalglass_tui.present.report.finding import Finding
from evalglass_tui.present.report.html import HtmlWriter, templates
from evalglass_tui.present.report.sections import Section, run_facts, sections_of, verdict_of
from evalglass_tui.present.text import line
from evalglass_tui.wording import first_few

FORMAT = "evalglass-tui.report/1"
_TOO_LARGE = "This example is too large for a report. The explorer shows it in full."
_STYLES = ("good", "bad", "warn", "accent", "muted", "faint", "strong", "heading", "key")
_TEXT_STYLES = ("added", "removed", "literal", "mark")


class Report(NamedTuple):
    html: bytes
    contents: str
    """Sentences on what is in it and what was left out. The page has them too."""


class _Example(NamedTuple):
    html: Markup
    size: int
    matches: set[tuple[str, str]]


def make_report(finding: Finding) -> Report:
    run = finding.items.run
    writer = HtmlWriter(run.metric_names_and_labels)
    listed = ExampleList(finding)
    names = dict.fromkeys(["", *(name for side in finding.sides for name in side.run.metrics)])
    metric_numbers = {name: place for place, name in enumerate(names)}
    with for_reading_later():
        # The examples come first, since the credentials that they hold may be quoted in part above them.
        examples = list(_examples(listed, writer, metric_numbers))
        summary = _summary(finding, writer)

    def report_with(shown: Sequence[_Example]) -> Report:
        contents = _contents(finding, len(shown), len(listed))
        return Report(_page(summary | {"contents": contents}, shown, metric_numbers), contents)

    report = report_with(examples)
    excess = len(report.html) - limits.REPORT_BYTES
    if excess <= 0:
        return report
    while examples and excess > 0:
        excess -= examples.pop().size
    return report_with(examples)


def _examples(listed: ExampleList, writer: HtmlWriter, metric_numbers: Mapping[str, int]) -> Iterator[_Example]:
    """Yields the first examples as HTML, until they alone would fill the report."""
    macros: Any = templates().get_template("pieces.html").module
    count = min(len(listed), limits.REPORT_EXAMPLES)
    total_size = 0
    for done, entry in enumerate(islice(listed, count)):
        progress.report("writing the report", max(done / count, total_size / limits.REPORT_BYTES))
        name, scores, gist, detail = writer.draw(entry.name, entry.scores, entry.gist, entry.detail)
        if len(detail.encode()) > limits.REPORT_EXAMPLE_BYTES:
            (detail,) = writer.draw(line((_TOO_LARGE, "warn")))
        filters = sorted((metric_numbers[metric], state) for metric, state in entry.matches)
        html = macros.example(name, scores, gist, detail, filters)
        size = len(html.encode())
        yield _Example(html, size, entry.matches)
        total_size += size
        if total_size > limits.REPORT_BYTES:
            return


def _summary(finding: Finding, writer: HtmlWriter) -> dict[str, object]:
    """Returns what the page's template needs for all that is above the examples."""

    def drawn(section: Section) -> dict[str, object]:
        folded_title, folded = section.folded or ("", None)
        body, folded_html = writer.draw(section.body, folded)
        return section._asdict() | {"body": body, "folded": folded_html, "folded_title": folded_title}

    verdict = verdict_of(finding)
    name = line(finding.name_of(finding.items.run))
    title, badge, reason, runs = writer.draw(name, verdict.badge, verdict.reason, run_facts(finding))
    may_quote_filter = finding.query.strip() and not (finding.is_public or finding.withholds_text)
    return {
        "title": title.striptags(),
        "outcome": verdict.badge.plain.strip(),
        "badge": badge,
        "tone": verdict.tone,
        "reason": reason,
        "runs": runs,
        "sections": list(map(drawn, sections_of(finding))),
        "query": writer.draw(line(finding.query))[0] if may_quote_filter else "",
        "has_forbidden_text": finding.holds_forbidden_text,
        "has_details": not finding.is_public,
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


def _contents(finding: Finding, shown: int, listed: int) -> str:
    """Returns sentences on which examples a report lists, and on what it holds of their text."""
    which = "failed or went unscored" if finding.movers is None else "failed, went unscored or moved"
    which = which if finding.chosen is None else "the filter keeps"
    if not listed:
        sentences = [f"The report lists no example, since there is none that {which}."]
    elif shown < listed:
        count = f"the worst {shown:,} of the {listed:,} examples that {which}, and leaves out {listed - shown:,}"
        sentences = [f"The report lists {count}. Make one with a filter to see others."]
    else:
        sentences = [
            f"The report lists {f'all {listed:,} examples' if listed > 1 else 'the one example'} that {which}."
        ]
    if finding.chosen is None and finding.movers is not None and finding.movers.steady_amounts:
        amounts = first_few(finding.movers.steady_amounts)
        sentences.append(f"A move in {amounts} alone is not listed, as the review found no change there that matters.")
    if finding.is_public:
        return " ".join([*sentences, "It holds ids, numbers and tags, and no example's text, message or note."])
    sentences.append("It holds examples' text, transcripts and notes, with any credential that was recognised hidden.")
    if finding.withholds_text:
        sentences.append("Text that a data policy forbids, or may forbid, is left out.")
    if finding.holds_forbidden_text:
        sentences.append("It includes text that a data policy forbids.")
    return " ".join(sentences)


def _colours(theme: Theme) -> dict[str, str]:
    """Returns the CSS of each of the explorer's named styles, by class name."""
    names = [*_STYLES, *_TEXT_STYLES, *(name for name in theme.styles if name.startswith("chip."))]
    return {name.replace(".", "-"): theme.styles[name].get_html_style() for name in names}


def _digest(inline: str) -> str:
    """Returns the source by which a content security policy allows exactly this style sheet or script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"
