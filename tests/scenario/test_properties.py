"""What must hold for any input. Each test is seeded."""

import copy
import json
import random
from contextlib import suppress

import pytest
import runner

from evalglass_tui.cli.shared import console
from evalglass_tui.errors import UserError
from evalglass_tui.formats.evalglass.store.examples import todays_examples
from evalglass_tui.formats.ontave.format import Ontave
from evalglass_tui.formats.ontave.present.presenter import TrialPresenter, printed_trial_review
from evalglass_tui.formats.ontave.review import review_trial
from evalglass_tui.present.runs.overview import printed_run
from evalglass_tui.review.diff import REAL_MOVES, diff_runs
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import literal, parse
from tests.support.projects import GATE, HOSTILE, Project, metric, note, row
from tests.support.seeds import rounds
from tests.support.trials import forge, load, sample_trials

SEEDS = range(5)
DAMAGES = rounds(brief=40, thorough=200)
FILTERS = rounds(brief=400, thorough=2000)


JUNK = [None, True, -1, 0.5, 1e308, 10**30, "", HOSTILE, [], {}, [[]], [None], {"x": {}}, float("nan")]


def random_project(root, draw, ids=range(30)):
    def score():
        diagnosed = note(draw.choice("ab"), draw.choice(["info", "error"]), draw.choice("xyz"), draw.random())
        return draw.choice([0, 1, draw.random(), None, diagnosed])

    graded = {"score_type": "continuous"}
    metrics = [
        metric(**GATE, threshold=0.9, decision_policy={"max_missing_fraction": 1}),
        metric("cost", **graded, direction="lower_is_better"),
        metric("middle", **graded, aggregation="median"),
    ]
    return Project.create(root, [row(number, score(), metadata={"k": number % 3}) for number in ids], metrics)


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key), child
        yield from places(child, (*path, key))


def put(value, path, new):
    for key in path[:-1]:
        value = value[key]
    value[path[-1]] = new


def changed(value):
    return (not value) if isinstance(value, bool) else value + 1 if isinstance(value, int) else value * 0.9 - 0.01


def with_junk(draw, data):
    data = copy.deepcopy(data)
    put(data, draw.choice(list(places(data)))[0], draw.choice(JUNK))
    return data


@pytest.mark.parametrize("seed", SEEDS)
def test_the_order_of_scores_changes_no_aggregate_or_cluster(root, seed):
    draw = random.Random(seed)
    project = random_project(root, draw)
    before, after = project.load(), project.forge(lambda record: draw.shuffle(record["scores"])).load()

    def recomputed(report):
        return [check.recomputed for check in report.checks if check.check in ("aggregate", "interval", "population")]

    assert (recomputed(after), after.clusters) == (recomputed(before), before.clusters)


def test_changing_any_one_claim_is_never_verified(root):
    draw = random.Random(0)
    project = random_project(root, draw).copy_to_baseline().run([row(n, note("a", value=n % 2)) for n in range(30)])
    honest, missed, tried = json.loads(project.record.read_text()), [], 0
    assert project.load().status == "verified"
    for path, value in places({key: honest[key] for key in ("scorecard", "comparable")}):
        # Free text, and the estimate's own explanations, claim nothing.
        if isinstance(value, dict | list) or value is None or "diagnostics" in path or path[-1] == "purpose":
            continue
        forged, tried = copy.deepcopy(honest), tried + 1
        put(forged, path, f"{value}x" if isinstance(value, str) else changed(value))
        runner.seal(project.latest, forged)
        with suppress(UserError):
            missed += [path] * (project.load().status == "verified")
    assert missed == []
    assert tried > 150


def test_changing_any_one_claim_of_a_trial_is_never_verified(root):
    folder = sample_trials(root) / "revised-suite"
    honest, missed = (folder / "evaluation.json").read_text(), []
    recorded_only = {"startedAt", "durationMs", "model", "usage", "calls"}
    for path, value in places(json.loads(honest)["report"]):
        if not (isinstance(value, dict | list) or value is None or recorded_only & set(path)):
            new = f"{value}x" if isinstance(value, str) else changed(value)
            (folder / "evaluation.json").write_text(honest)
            with suppress(UserError):
                missed += [path] * (
                    forge(folder, lambda e, r, path=path, new=new: put(r, path, new)).status == "verified"
                )
    assert missed == []


@pytest.mark.parametrize("seed", SEEDS)
def test_a_run_against_itself_is_still_and_swapping_the_sides_mirrors_the_diff(root, seed):
    draw = random.Random(seed)
    a, b = (random_project(root / side, draw, draw.sample(range(40), 30)).load() for side in "ab")
    for still in diff_runs(a, a).metrics.values():
        assert (still.delta.delta, [still.counts[move] for move in REAL_MOVES]) == (0, [0] * len(REAL_MOVES))
    opposite = {"better": "worse", "lost": "regained", "dropped": "added", "improvement": "regression"}
    opposite |= {right: left for left, right in opposite.items()}
    for forth, back in zip(diff_runs(a, b).metrics.values(), diff_runs(b, a).metrics.values(), strict=True):
        assert {opposite.get(move, move): count for move, count in forth.counts.items()} == back.counts
        assert opposite.get(forth.delta.outcome, forth.delta.outcome) == back.delta.outcome
        mirrored = -back.delta.delta, -back.delta.interval.upper
        assert (forth.delta.delta, forth.delta.interval.lower) == pytest.approx(mirrored)


@pytest.mark.seeded
def test_any_filter_gives_rows_or_points_at_a_term(root):
    draw = random.Random(0)
    report = random_project(root, draw).load()
    items, refused = Items(report, todays_examples(report)), 0
    pieces = [
        "metric:",
        "id:",
        "is:",
        "meta.",
        "value",
        "failing",
        "1e999",
        "e1",
        "{9",
        "(?",
        HOSTILE,
        *'<=-,*"/\\ :[k\0',
    ]
    for _ in range(FILTERS):
        text = "".join(draw.choices(pieces, k=draw.randrange(7)))
        items.completions(text)
        assert parse(f"id:{literal(text)}").terms[0].patterns == ((text,),)
        try:
            assert len(items.select(parse(text))) <= len(items)
        except UserError as error:
            refused += 1
            assert 0 <= error.span[0] < error.span[1] <= len(text)
    assert 0 < refused < FILTERS


@pytest.mark.seeded
@pytest.mark.parametrize("name", ["record", "config", "dataset"])
def test_a_damaged_project_gives_a_result_or_an_error_that_names_the_file(root, name):
    draw, out = random.Random(name), console()
    project = random_project(root, draw, range(4)).copy_to_baseline().run()
    file = {"record": project.record, "config": project.config, "dataset": root / "gold.jsonl"}[name]
    whole, opened = file.read_bytes(), 0
    data = (
        runner.yaml.safe_load(whole)
        if name == "config"
        else json.loads(whole if name == "record" else whole.split(b"\n")[0])
    )
    for turn in range(DAMAGES):
        at = draw.randrange(len(whole))
        torn = whole[:at] + draw.choice([b"", draw.randbytes(2) + whole[at:], whole[at + 9 :]])
        file.write_bytes(torn if turn % 4 == 0 else json.dumps(with_junk(draw, data)).encode())
        try:
            report = project.load()
        except UserError as error:
            assert name == "record"
            assert str(file) in str(error)
        else:
            opened += bool(out.render_lines(printed_run(Items(report, todays_examples(report)), 100)))
    assert opened > DAMAGES / 10


@pytest.mark.seeded
def test_a_damaged_trial_gives_a_result_or_an_error_that_names_the_file(root):
    draw, out, opened = random.Random(0), console(), 0
    folder = sample_trials(root) / "strict-suite"
    files, honest = sorted(folder.rglob("*.json")), load(folder)
    for file in draw.choices([*files, *[folder / "evaluation.json"] * 6], k=DAMAGES):
        whole = file.read_text()
        file.write_text(json.dumps(with_junk(draw, json.loads(whole))))
        try:
            trial = load(folder)
        except UserError as error:
            assert "evaluation.json" in str(error)
        else:
            out.render_lines(printed_trial_review(review_trial(trial, honest)))
            opened += bool(
                out.render_lines(TrialPresenter().show_text(Items(trial, Ontave().examples(trial, "subject")), 100))
            )
        file.write_text(whole)
    assert opened > DAMAGES / 2
