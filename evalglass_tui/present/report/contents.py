"""The sentences that say what a report holds and what it leaves out. The page has them, and the command prints them."""

from collections.abc import Iterator

from evalglass_tui.present.report.examples import WORST_OF_A_GRADE, ExampleList, without_failures
from evalglass_tui.present.report.material import Material
from evalglass_tui.triage.filter_help import why_nothing_can_fail
from evalglass_tui.wording import first_few, is_or_are


def contents_words(material: Material, listed: ExampleList, shown: int, cut: int) -> str:
    """Returns the sentences for a report that shows the first examples of a list, `cut` of them shortened."""
    sentences = [_how_many(material, listed, shown), *_cautions(material)]
    if cut:
        sentences.append(f"{cut:,} {is_or_are(cut)} so long that parts are left out.")
    return " ".join([*sentences, *_about_the_text(material, shown)])


def _how_many(material: Material, listed: ExampleList, shown: int) -> str:
    which = "failed or went unscored" if material.movers is None else "failed, went unscored or moved"
    if listed.graded:
        ends = first_few(f"{'highest' if one.is_high_bad else 'lowest'} in {one.title}" for one in listed.graded)
        which += f", or came among the {WORST_OF_A_GRADE} {ends}"
    if material.chosen is not None:
        which = "the filter keeps"
    total = len(listed)
    if shown < total:
        count = f"the worst {shown:,} of the {total:,} examples that {which}, and leaves out {total - shown:,}"
        return f"The report lists {count}. Make one with a filter to see others."
    if total:
        return f"The report lists {f'all {total:,} examples' if total > 1 else 'the one example'} that {which}."
    if not len(material.items):
        return "The report lists no example."
    return f"The report lists no example, since none is known that {which}."


def _cautions(material: Material) -> Iterator[str]:
    """Yields what could make a short list mean less than it seems."""
    run = material.items.run
    if material.filter_warnings and material.may_quote_filter:
        yield from material.filter_warnings
    elif material.filter_warnings:
        yield "The filter may not do what was meant: evalglass-tui items says why."
    if material.chosen is not None:
        return
    yield from why_nothing_can_fail(run, [metric for metric in run.metrics.values() if metric.lacks_scores])
    yield from why_nothing_can_fail(run, without_failures(run))
    if material.movers is not None and material.movers.steady_amounts:
        amounts = first_few(material.movers.steady_amounts)
        yield f"A move in {amounts} alone is not listed, as the review found no change there that matters."


def _about_the_text(material: Material, shown: int) -> Iterator[str]:
    if material.is_public:
        labels = "" if material.movers is None else ", and the metadata label of a group that got worse"
        yield f"It holds no example's text, message or note: only ids, numbers, tags and names{labels}."
        return
    holds = (
        "holds examples' text, transcripts and notes" if shown and len(material.items.examples) else "may quote the run"
    )
    yield f"It {holds}, with any credential that was recognised hidden."
    if material.withholds_text:
        yield "Text that a data policy forbids, or may forbid, is left out."
    if material.holds_forbidden_text:
        yield "It includes text that a data policy forbids."
