"""What `show` prints of a run, as text and as JSON."""

from collections import defaultdict
from itertools import chain
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from evalglass_tui.model.gate import UserGate
from evalglass_tui.model.metric import Metric, by_urgency
from evalglass_tui.present.agents.tools import Toolbox, tools_document, tools_section
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import and_more, bullet, facts, section, spaced, stack
from evalglass_tui.present.metrics.changes import change_of, change_sentence
from evalglass_tui.present.metrics.explanation import metric_summary, past_and_findings
from evalglass_tui.present.metrics.gates import gate_sentences
from evalglass_tui.present.metrics.repeats import reliability_document, reliability_sentence
from evalglass_tui.present.metrics.table import metrics_listing
from evalglass_tui.present.notes.items import unseen_document, unseen_words
from evalglass_tui.present.runs.checks import checks_in_brief, notice_state
from evalglass_tui.present.runs.header import reading_line, run_header
from evalglass_tui.present.scores.clusters import Group, clusters_listing, tool_failure_documents
from evalglass_tui.present.text import line
from evalglass_tui.triage.clusters import causes, tool_failures
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.transcripts.behaviour import Behaviour, is_read_in_full, known_behaviour
from evalglass_tui.wording import first_few

_CLUSTERS_PRINTED = 10
_UNGATED_EXPLAINED = 5


def regressed(items: Items) -> list[str]:
    """Returns the scores that got worse since the run's parent. Cost and time have no causes to look for."""
    run = items.run
    scores = (metric for metric in run.metrics.values() if not metric.is_usage)
    return [
        own.name for own in scores if (change := change_of(own, items.changes, run.trusted)) and change.is_regression
    ]


def metrics_to_explain(items: Items) -> list[Metric]:
    """Returns the metrics whose causes `show` looks for: red gates, regressions, and the first few with no gate."""
    run = items.run
    metrics = by_urgency(run.metrics.values())
    scored = [metric for metric in run.scored_metrics if metric.gate is None]
    wanted = {*regressed(items), *(metric.name for metric in scored[:_UNGATED_EXPLAINED])}
    return [metric for metric in metrics if metric.needs_attention or metric.name in wanted]


def _causes(items: Items, metric: Metric) -> list[Text]:
    change = change_of(metric, items.changes, items.run.trusted)
    regression = change_sentence(change) if change and change.is_regression else None
    return [*filter(None, [regression]), *past_and_findings(items, metric)]


def printed_run(items: Items, width: int) -> RenderableType:
    """Returns the text of `show`. The transcripts must have been read, and the `metrics_to_explain` ranked."""
    run = items.run
    explained = metrics_to_explain(items)
    urgent = [metric for metric in explained if metric.needs_attention]
    others = [(metric.title, _causes(items, metric)) for metric in explained if not metric.needs_attention]
    behaviour = known_behaviour(items.examples)
    scored = items.run.scored_metrics
    over_repeats = [(metric.title, own) for metric in scored if (own := items.reliability(metric.name))]
    return spaced(
        stack(run_header(run, width), reading_line(run), unseen_words(items)),
        stack(metrics_listing(run.metrics.values(), run.trusted, items.changes), _under_the_table(items)),
        *(metric_summary(items, metric) for metric in urgent),
        section("Causes", facts((name, stack(*sentences)) for name, sentences in others if sentences)),
        section("Repeats", facts((name, reliability_sentence(own)) for name, own in over_repeats[:_UNGATED_EXPLAINED])),
        tools_in_brief(items, behaviour) if behaviour and scored else None,
        clusters_in_brief(items, behaviour, _CLUSTERS_PRINTED, ", which show --json lists"),
        stack(
            checks_in_brief(run, {metric.name for metric in urgent}),
            *(bullet(glyph(notice_state(notice)), notice.message) for notice in run.notices),
        ),
    )


def _under_the_table(items: Items) -> Piece:
    """Returns what the changes are against, and what a review would stop at that their figures do not show."""
    changes = items.changes or {}
    if (first := next(iter(changes.values()), None)) is None:
        return None
    metrics_with: dict[str, list[str]] = defaultdict(list)
    for name, change in changes.items():
        for words in change.concerns:
            metrics_with[words].append(name)
    concerns = [f"{first_few(names)} {words}" for words, names in metrics_with.items()]
    concerns += dict.fromkeys(words for change in changes.values() for words in change.run_concerns)
    return stack(
        line((f"Each change is against {first.parent}. For the review, run evalglass-tui diff.", "muted")),
        bullet(glyph("inconclusive"), f"A review would stop: {'; '.join(concerns)}.") if concerns else None,
    )


def clusters_in_brief(items: Items, behaviour: Behaviour | None, most: int, where_the_rest_is: str = "") -> Piece:
    """Returns the first few of the tools' errors and of the clusters that have a diagnostic."""
    clusters: list[Group] = [*tool_failures(items, behaviour)] if behaviour else []
    clusters += [cause for cause in causes(items) if cause.codes()] if items.run.clusters else []
    listing = clusters_listing(items.run, [("", clusters[:most])]) if clusters else None
    return section("Clusters", listing, and_more(len(clusters) - most, where_the_rest_is))


def tools_in_brief(items: Items, behaviour: Behaviour) -> Piece:
    """Returns the tools, with the results of the first metric that scores an example which calls one."""
    calls = behaviour.having(lambda deed: deed.kind == "tool")[items.examples.of_score]
    metric = min(items.run.scored_metrics, key=lambda own: not calls[items.scores.counting_rows(own.name)].any())
    return tools_section(Toolbox.of(items, behaviour, metric), ", which show --json lists")


def overview_document(items: Items) -> dict[str, Any]:
    """Returns what `show --json` adds to a row of `verify`. Keys are a public interface: never rename or remove one."""
    run = items.run
    metrics = {name: metric_document(items, metric) for name, metric in run.metrics.items()}
    for metric in (run.metrics[name] for name in regressed(items) if not run.metrics[name].needs_attention):
        sentences = [*(gate_sentences(metric) if metric.has_gate else ()), *_causes(items, metric)]
        metrics[metric.name]["explanation"] = " ".join(sentence.plain for sentence in sentences)
    behaviour = known_behaviour(items.examples)
    failures = tool_failures(items, behaviour) if behaviour else []
    return {
        "identity": run.identity,
        "recomputed_verdict": run.recomputed_verdict,
        "examples": run.size,
        "metrics": metrics,
        "clusters": [*run.clusters, *chain.from_iterable(map(tool_failure_documents, failures))],
        "tools": tools_document(items, behaviour) if behaviour else [] if is_read_in_full(items.examples) else None,
        "notes": unseen_document(items),
    }


def metric_document(items: Items, metric: Metric) -> dict[str, Any]:
    repeats = reliability_document(items.reliability(metric.name))
    return (
        _metric_keys(metric) | {"repeats": repeats, "change": _change_keys(items, metric)} | _gate_keys(items, metric)
    )


def _change_keys(items: Items, metric: Metric) -> dict[str, Any] | None:
    if (change := (items.changes or {}).get(metric.name)) is None:
        return None
    figures = {key: getattr(change.delta, key) for key in ("delta", "interval", "n_paired")}
    doubts = {"left_out": change.left_out, "concerns": [*change.concerns, *change.run_concerns]}
    return {
        "against": change.parent,
        "before": change.before,
        **figures,
        "is_regression": change.is_regression,
    } | doubts


def _metric_keys(metric: Metric) -> dict[str, Any]:
    figures = {key: getattr(metric.measured, key) for key in ("value", "n", "total", "interval")}
    return figures | {"aggregation": metric.aggregation, "derived": metric.is_derived, "direction": metric.direction}


def _gate_keys(items: Items, metric: Metric) -> dict[str, Any]:
    """Returns the JSON keys about a metric's gates, or none if it has no gate."""
    if not metric.has_gate:
        return {}
    sentences = [*gate_sentences(metric), *(past_and_findings(items, metric) if metric.needs_attention else ())]
    user_gate = metric.user_gate or UserGate()
    must_pass = user_gate.must_pass
    gates = filter(None, [metric.gate, metric.user_gate and user_gate.gate])
    recomputed = metric.recomputed_gate.result if metric.recomputed_gate else None
    return {
        "gate": metric.result,
        "reasons": [reason for gate in gates for reason in gate.reasons],
        "recomputed_gate": metric.effective_result if metric.user_gate else recomputed,
        "your_gate": metric.user_gate is not None,
        "must_pass": must_pass._asdict() | {"gate": must_pass.gate and must_pass.gate.result} if must_pass else None,
        "threshold": metric.threshold,
        "statistic": metric.rule.statistic if metric.rule else None,
        "authority": metric.authority,
        "tier": metric.tier or None,
        "delta": metric.delta,
        "delta_ignores_repeats": metric.delta_ignores_repeats,
        "explanation": " ".join(sentence.plain for sentence in sentences),
    }
