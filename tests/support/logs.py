"""Small logs of the three runners. A pattern has a sign for each example: C is right, I is wrong and E is an error."""

import json

import inspect_logs
import lm_eval_results
import promptfoo_outputs

from evalglass_tui.triage.items import Items
from evalglass_tui.workspace.workspace import Workspace
from tests.support.loading import load_run

ANSWERS = {"C": "yes", "I": "no", "E": None}


def day(number):
    return f"2026-03-{number:02d}T08:00:00+00:00"


def inspect_samples(pattern):
    """Spaces part examples with several epochs: "CI CC" is two examples."""
    examples = pattern.split() if " " in pattern else pattern
    return [
        inspect_logs.sample(n, f"riddle {n}", "yes", ANSWERS[sign], epoch, metadata={"side": n % 2})
        for n, signs in enumerate(examples)
        for epoch, sign in enumerate(signs, 1)
    ]


def inspect_log(root, samples, when=1, suffix=".eval", start=lambda fields: None, planned=None, **options):
    """`samples` is a pattern or a list. `start` may change what is known before the first sample."""
    samples = inspect_samples(samples) if isinstance(samples, str) else samples
    ids = list(range(planned)) if planned else list(dict.fromkeys(sample["id"] for sample in samples))
    start(opening := inspect_logs.opening(ids, day(when), epochs=max((s["epoch"] for s in samples), default=1)))
    return inspect_logs.write_log(root / f"day-{when}{suffix}", opening, samples, **options)


def promptfoo_rows(pattern):
    cases = (promptfoo_outputs.case(f"riddle {n}", "yes", side=n % 2) for n in range(len(pattern)))
    return [promptfoo_outputs.row(case, ANSWERS[sign]) for case, sign in zip(cases, pattern, strict=True)]


def promptfoo_log(root, rows, when=1, suffix=".json", edit=lambda whole: None, **options):
    """`rows` is a pattern, a list, or one of those for each provider."""
    columns = rows if isinstance(rows, dict) else {"helper": rows}
    columns = {name: promptfoo_rows(own) if isinstance(own, str) else own for name, own in columns.items()}
    edit(whole := json.loads(json.dumps(promptfoo_outputs.output(day(when), columns, **options))))
    return promptfoo_outputs.write_output(root / f"day-{when}{suffix}", whole)


def lm_eval_rows(pattern):
    docs = ({"question": f"riddle {n}", "answer": "yes", "side": n % 2} for n in range(len(pattern)))
    return [lm_eval_results.written_row(doc, ANSWERS[sign]) for doc, sign in zip(docs, pattern, strict=True)]


def lm_eval_log(root, rows, when=1, **options):
    """`rows` is a pattern, a list, or one of those for each task."""
    tasks = rows if isinstance(rows, dict) else {"quiz": rows}
    tasks = {name: lm_eval_rows(own) if isinstance(own, str) else own for name, own in tasks.items()}
    return lm_eval_results.write_results(root, day(when), tasks, **options)


LOG_OF = {"inspect": inspect_log, "promptfoo": promptfoo_log, "lm-eval": lm_eval_log}
METRIC_OF = {"inspect": "match", "promptfoo": "pass", "lm-eval": "quiz/exact_match"}


def figures(path, metric):
    measured = load_run(path).metrics[metric].measured
    return measured.value, measured.n, measured.total


def status(path):
    return load_run(path).status


def notices(path):
    return " | ".join(notice.message for notice in load_run(path).notices)


def first_example(path):
    run = load_run(path)
    return Items(run, Workspace(include_forbidden=True).examples(run)).examples.for_score(0)
