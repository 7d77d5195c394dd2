"""What a reader must know before believing that a run is the best."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from string import ascii_uppercase

from evalglass_tui.review.comparison import Comparison, MetricComparison
from evalglass_tui.stats.significance import FEW_PAIRS
from evalglass_tui.wording import first_few, is_or_are, listed, plural

_MOST_SHARED = 0.9


def letter(place: int) -> str:
    """What a run is called in a comparison: A, B, and after Z, AA."""
    rounds, rest = divmod(place, len(ascii_uppercase))
    return (letter(rounds - 1) if rounds else "") + ascii_uppercase[rest]


def letters(places: Iterable[int]) -> str:
    return listed(list(map(letter, places)))


def doubts(comparison: Comparison) -> list[str]:
    """Why the runs may not have been measured alike, or measured truly. With any, nothing is shown in green."""
    runs = comparison.runs
    found = []
    for place, run in enumerate(runs):
        if run.status == "contradicted":
            found.append(f"{letter(place)} is contradicted, so its figures cannot be believed.")
        if run.unfinished:
            found.append(f"{letter(place)} {run.unfinished.why_and_how_far}.")
    covers = {one.covers: None for a, b in combinations(runs, 2) for one in a.incomparable_in(b).values()}
    if covers:
        found.append(f"The runs are not comparable: they differ in {listed(list(covers))}.")
    if comparison.rescored:
        found.append(f"The runs were not scored alike in {first_few(comparison.rescored)}.")
    if comparison.edited:
        found.append(f"The input or gold of {plural(len(comparison.edited), 'example')} is not the same in every run.")
    return found


def _about_metric(comparison: Comparison, compared: MetricComparison) -> Iterator[str]:
    if absent := [place for place in range(len(comparison.runs)) if place not in compared.sides]:
        yield f"{letters(absent)} {is_or_are(len(absent))} left out, having no such metric"
    common = compared.n_common
    in_any = compared.n_in_any
    if compared.metric.is_run_level:
        yield "there are no item scores to pair, so each value is of its whole run and none is called best"
    elif common < 2 and len(compared.sides) > 1:
        yield f"{'only one' if common else 'no'} example counts in every run, so none is called best"
    elif common < _MOST_SHARED * in_any:
        yield f"only {common:,} of {in_any:,} examples count in every run, and the rest may be the hard ones"
    elif common < FEW_PAIRS and len(compared.sides) > 1:
        yield f"the runs share only {common:,} examples, so a tie says little"
    if compared.direction is None:
        yield "which way is better is not known, so none is called best"


def cautions(comparison: Comparison) -> list[str]:
    return [*doubts(comparison), *limits(comparison)]


def limits(comparison: Comparison) -> list[str]:
    """What narrows the evidence for a metric, and then what each run warns of about its own scores."""
    metrics: dict[str, list[str]] = defaultdict(list)
    for name, compared in comparison.metrics.items():
        for words in _about_metric(comparison, compared):
            metrics[words].append(name)
    every = len(comparison.metrics) if len(comparison.metrics) > 1 else None
    found = [f"In {'every metric' if len(own) == every else first_few(own)}, {w}." for w, own in metrics.items()]
    for place, run in enumerate(comparison.runs):
        found += (f"In {letter(place)}, {notice.message}." for notice in run.notices if notice.qualifies_scores)
    return found


def remarks(comparison: Comparison) -> Iterator[str]:
    """What is worth knowing, and takes nothing from the result."""
    runs = comparison.runs
    for (first, a), (second, b) in combinations(enumerate(runs), 2):
        if a.identity == b.identity:
            yield f"{letters([first, second])} have the very same record."
    if unconfirmed := [place for place, run in enumerate(runs) if run.status == "unconfirmed"]:
        yield f"Some claims of {letters(unconfirmed)} could not be recomputed. The values here are from the raw scores."
    for unknown in filter(None, dict.fromkeys(comparison.unknown)):
        places = letters(place for place, own in enumerate(comparison.unknown) if own == unknown)
        yield f"Not checked: an edit to {' or '.join(unknown)} of {places}."
    yield from comparison.caveats
    metrics = (compared.metric for compared in comparison.metrics.values() if not compared.metric.is_run_level)
    if others := [metric.name for metric in metrics if metric.aggregation not in ("mean", "rate")]:
        yield f"The runs give another aggregate than the mean for {first_few(others)}. Here the means are compared."
    yield (
        "Values are means of the examples that count in every run. Behind means worse than the best beyond noise, "
        "allowing for the number of runs. Tied means that the examples cannot tell it from the best. With few moves "
        "this asks for more evidence than diff does."
    )
