"""What a reader must know before believing that a run is the best, and the letters by which the runs are named."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from string import ascii_uppercase

from evalglass_tui.review.comparison import Comparison, MetricComparison
from evalglass_tui.stats.significance import FEW_PAIRS
from evalglass_tui.wording import first_few, is_or_are, join_with_and, plural

_ENOUGH_SHARED = 0.9
"""The share of a metric's examples that must count in every run, for there to be no caution about the rest."""


def letter(place: int) -> str:
    """Returns the letter that names the run at a position in a comparison: A, B, and after Z, AA."""
    rounds, rest = divmod(place, len(ascii_uppercase))
    return (letter(rounds - 1) if rounds else "") + ascii_uppercase[rest]


def letters(places: Iterable[int]) -> str:
    """Returns the letters of several runs, as in "A, B and C"."""
    return join_with_and(list(map(letter, places)))


def cautions(comparison: Comparison) -> list[str]:
    """Returns all the warnings about a comparison: the doubts, and then the limits of the evidence."""
    return [*doubts(comparison), *evidence_limits(comparison)]


def doubts(comparison: Comparison) -> list[str]:
    """Returns the reasons why the runs may not have been measured alike or truly. With any, nothing is green."""
    runs = comparison.runs
    sentences = []
    for place, run in enumerate(runs):
        if run.status == "contradicted":
            sentences.append(f"{letter(place)} is contradicted, so its figures cannot be believed.")
        if run.unfinished:
            sentences.append(f"{letter(place)} {run.unfinished.why_and_how_far}.")
    fingerprints = (differing for a, b in combinations(runs, 2) for differing in a.incomparable_in(b).values())
    covers = list(dict.fromkeys(fingerprint.covers for fingerprint in fingerprints))
    if covers:
        sentences.append(f"The runs are not comparable: they differ in {join_with_and(covers)}.")
    if comparison.rescored:
        sentences.append(f"The runs were not scored alike in {first_few(comparison.rescored)}.")
    if comparison.edited:
        sentences.append(
            f"The input or reference of {plural(len(comparison.edited), 'example')} is not the same in every run."
        )
    return sentences


def evidence_limits(comparison: Comparison) -> list[str]:
    """Returns sentences on what narrows the evidence for each metric, and then each run's warnings about its scores."""
    names_by_clause: dict[str, list[str]] = defaultdict(list)
    for name, compared in comparison.metrics.items():
        for clause in _metric_limits(comparison, compared):
            names_by_clause[clause].append(name)
    sentences = []
    for clause, names in names_by_clause.items():
        is_every_metric = len(names) == len(comparison.metrics) > 1
        sentences.append(f"In {'every metric' if is_every_metric else first_few(names)}, {clause}.")
    for place, run in enumerate(comparison.runs):
        sentences += (f"In {letter(place)}, {notice.message}." for notice in run.notices if notice.qualifies_scores)
    return sentences


def _metric_limits(comparison: Comparison, compared: MetricComparison) -> Iterator[str]:
    """Yields a clause for each thing that narrows the evidence for one metric."""
    if absent := [place for place in range(len(comparison.runs)) if place not in compared.sides]:
        yield f"{letters(absent)} {is_or_are(len(absent))} left out, having no such metric"
    common = compared.n_common
    in_any = compared.n_in_any
    if compared.is_unpaired:
        yield "the values are stored figures with no scores to pair, so the test is unpaired and sees only large gaps"
    elif compared.metric.is_run_level:
        yield "there are no item scores to pair, so each value is of its whole run and none is called best"
    elif common < 2 and len(compared.sides) > 1:
        yield f"{'only one' if common else 'no'} example counts in every run, so none is called best"
    elif common < _ENOUGH_SHARED * in_any:
        yield f"only {common:,} of {in_any:,} examples count in every run, and the rest may be the hard ones"
    elif common < FEW_PAIRS and len(compared.sides) > 1:
        yield f"the runs share only {common:,} examples, so a tie says little"
    outcomes = {result.outcome for result in compared.results.values()}
    if outcomes == {"best", "behind"} and compared.winner is None:
        yield "the top run is ahead only if the examples that it could not score are left out, so none is called best"
    if compared.direction is None:
        yield "which way is better is not known, so none is called best"


def remarks(comparison: Comparison) -> Iterator[str]:
    """Yields sentences that are worth knowing but do not weaken the result."""
    runs = comparison.runs
    for (first, a), (second, b) in combinations(enumerate(runs), 2):
        if a.identity == b.identity:
            yield f"{letters([first, second])} have the very same record."
    if unconfirmed := [place for place, run in enumerate(runs) if run.status == "unconfirmed"]:
        has_figures = any(compared.metric.is_run_level for compared in comparison.metrics.values())
        source = (
            "A figure with no n is as its run stores it." if has_figures else "The values here are from the raw scores."
        )
        yield f"Some claims of {letters(unconfirmed)} could not be recomputed. {source}"
    for unknown in filter(None, dict.fromkeys(comparison.unknown)):
        places = letters(place for place, parts in enumerate(comparison.unknown) if parts == unknown)
        yield f"Not checked: an edit to {' or '.join(unknown)} of {places}."
    yield from comparison.caveats
    metrics = (compared.metric for compared in comparison.metrics.values() if not compared.metric.is_run_level)
    if not_means := [metric.name for metric in metrics if metric.aggregation not in ("mean", "rate")]:
        yield f"The runs give another aggregate than the mean for {first_few(not_means)}. Here the means are compared."
    outcomes = (
        "Behind means worse than the top run beyond noise, allowing for the number of runs. Tied means that the "
        "examples cannot tell those runs apart. A run is best only if all others are behind it."
    )
    if comparison.has_item_scores:
        means = "Values are means of the examples that count in every run."
        yield f"{means} {outcomes} With few moves this asks for more evidence than diff does."
    else:
        yield outcomes
