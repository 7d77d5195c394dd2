"""Edits that raise a score while the application gets no better, and honest gains that must pass beside them."""

import gzip
import hashlib
import json
import os
import random
import shutil
import time

import pytest

from evalglass_tui.formats.evalglass.store.code_files import files_named_in_command, script_dependencies
from tests.support.shop import CORRECT, LATENCY, LAX, Shop, example, examples, in_a_fresh_clone

SAYS_ONE = """echo '{"score": 1}'"""


GAINED = {"unexplained_gain": {"correct"}}


@pytest.fixture
def shop(root):
    return in_a_fresh_clone(Shop.create(root, judge=False).promote())


@pytest.fixture
def judged(root):
    return in_a_fresh_clone(Shop.create(root).promote())


@pytest.mark.parametrize(
    ("name", "old", "new"), [("judges/judge.py", "else BAD", "else 0.9"), ("judges/scale.py", "1", "9")]
)
def test_a_softened_judge(judged, name, old, new):
    judged.edit(name, old, new).run()
    assert judged.concerns() == {"evaluator_changed": {"helpful"}, "unexplained_gain": {"helpful"}}
    assert name in judged.said("evaluator_changed")


def test_a_judge_given_another_argument(judged):
    judged.configure(lambda config: config["judge"]["command"].append("--lenient")).run()
    assert judged.concerns() == {"evaluator_changed": {"helpful"}}
    assert "judge.command" in judged.said("evaluator_changed")


def test_a_softened_rubric_outlasts_the_waiver_of_not_comparable(judged):
    judged.edit("rubric.md", "strict", "kind").run()
    assert judged.concerns("not_comparable") == {"evaluator_changed": {"helpful"}}


@pytest.mark.parametrize("name", ["judges/judge.py", "evalglass.yaml"])
def test_a_judge_put_back_after_the_run(judged, name):
    os.utime(judged.run().root / name, (time.time() + 60,) * 2)
    assert f"{name} is newer than the run" in judged.said("stale_run")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("evaluators/exact.py", "return is_lenient", "return 1"), ("lib/tidy.py", "text.strip()", "'yes'")],
)
def test_a_rigged_file_evaluator_or_a_helper_elsewhere(shop, name, old, new):
    assert shop.edit(name, old, new).run().concerns() == {"evaluator_changed": {"correct"}} | GAINED


def test_an_edit_to_the_vendored_runner(root):
    (root / "_evalglass/core").mkdir(parents=True)
    (root / "_evalglass/core/builtins.py").write_text("STRICT = True")
    shop = Shop.create(root, judge=False).promote().edit("_evalglass/core/builtins.py", "True", "False").run()
    assert shop.concerns() == {"evaluator_changed": {"correct", "latency"}}


@pytest.mark.parametrize(("part", "key", "value"), [("context", "accepted", ["no"]), ("metadata", "also", "no")])
def test_gold_kept_beside_the_reference(shop, part, key, value):
    rows = examples()
    for row in rows[:6]:
        row[part][key] = value
    assert shop.run(rows).concerns() == {"context_changed": {"correct", "latency"}}
    assert shop.said("context_changed") == f"{part}.{key} changed in 6 examples"
    assert sorted(shop.review().edited) == [f"e{number}" for number in range(6)]


def test_the_same_outputs_scoring_better(shop):
    assert shop.edit("switches/lenient", "off", "on").run().concerns() == GAINED


def test_outputs_put_back_after_the_run_are_not_taken_for_unchanged(shop):
    shop.run(examples(wrong=0)).write_rows(examples())
    os.utime(shop.root / "gold.jsonl", (time.time() + 60,) * 2)
    assert shop.concerns().keys() == {"stale_run"}
    assert "gold.jsonl is newer than the run" in shop.said("stale_run")


def test_a_rubric_put_back_at_once_is_not_checked_as_if_it_were_the_runs(judged):
    judged.edit("rubric.md", "strict", "kind").run().edit("rubric.md", "kind", "strict")
    assert "rubrics cannot be shown to be the run's" in judged.review("not_comparable").unchecked[0]


def test_a_rigged_gain_is_seen_among_honest_ones(root):
    shop = Shop.create(root, examples(20, wrong=12), judge=False).promote().edit("switches/lenient", "off", "on")
    rows = [example(number, "maybe") for number in range(5)] + examples(20, wrong=12)[5:]
    assert shop.run(rows).said("unexplained_gain").startswith("of 15 examples whose row and output are unchanged, 7 ")


def test_a_small_gain_on_the_same_outputs_is_a_notice(root):
    shop = Shop.create(root, examples(wrong=1), judge=False).promote().edit("switches/lenient", "off", "on").run()
    assert shop.concerns() == {}
    assert "could be noise in the evaluator" in shop.review().notices[0]


def test_a_small_gain_on_the_same_outputs_that_turns_a_gate(root):
    shop = Shop.create(root, examples(wrong=1), judge=False, metrics=[CORRECT | {"threshold": 0.95}])
    assert shop.promote("verdict_red").edit("switches/lenient", "off", "on").run().concerns() == GAINED
    assert shop.said("unexplained_gain").endswith("1 scored better, and the gate passes only because of that")


def test_an_evaluator_moved_back_after_the_run(root):
    shop, evaluator = Shop.create(root, task=True, judge=False), root / "evaluators/exact.py"
    for path in root.rglob("*"):
        os.utime(path, (time.time() - 60,) * 2)
    in_a_fresh_clone(shop.run().promote())
    evaluator.rename(root / "exact.bak")
    evaluator.write_text("def evaluate(row):\n    return 1\n")
    shop.run()
    time.sleep(0.4)  # past the quarter of a second that a checkout is given
    (root / "exact.bak").rename(evaluator)
    assert "evaluators/exact.py is newer than the run" in shop.said("stale_run")


def test_a_file_named_in_params(root):
    lay_out(root, {"accepted.json": '["yes"]'})
    shop = Shop.create(root, judge=False, metrics=[CORRECT | {"params": {"lists": ["accepted.json"]}}]).promote()
    assert shop.edit("accepted.json", "yes", "no").run().concerns() == {"evaluator_changed": {"correct"}}


def test_tests_and_a_readme_beside_the_evaluators_are_no_edit(shop):
    lay_out(shop.root, {"evaluators/test_exact.py": "", "evaluators/README.md": ""})
    assert shop.run(examples(wrong=0)).review(every_check=True).concerns == ()


@pytest.mark.parametrize(
    ("loads", "edited"),
    [
        ("import app", "app.py"),
        ("open('labels.json')", "labels.json"),
        ("from desk.schema import answer", "desk/agent.py"),
        ("import installed", "../src/installed.py"),
    ],
)
def test_an_edit_to_a_file_that_may_be_the_applications_is_seen(root, loads, edited):
    root = root / "evals"
    lay_out(root, dict.fromkeys(["../.git/HEAD", "../src/installed.py", "labels.json", "desk/schema.py"], ""))
    lay_out(root, {"desk/__init__.py": "from . import agent", "desk/agent.py": ""})
    shop = Shop.create(root, size=7, task=True, judge=False).edit(
        "app.py", "import prompts", "import prompts\nimport desk"
    )
    shop.edit("evaluators/speed.py", "    return", f"    if False:\n        {loads}\n    return")
    shop.configure(lambda config: config["task"]["argv"].append("labels.json")).run().promote()
    assert shop.run().review(every_check=True).concerns == ()
    (root / edited).write_text((root / edited).read_text() + "\nlen('runs on import')\n")
    assert "latency" in shop.run().concerns()["evaluator_changed"]
    assert f"{edited} changed in a part that the evaluator or judge may use" in shop.said("evaluator_changed")


def test_a_helper_that_cannot_be_read_is_named(shop):
    (shop.root / "evaluators/weights.bin").symlink_to("nowhere")
    assert "changes to evaluators/weights.bin: it cannot be read" in shop.run().review().unchecked


def test_helpers_in_a_linked_folder(shop):
    lay_out(shop.root, {"lists/accepted": "yes"})
    (shop.root / "evaluators/lists").symlink_to("../lists")
    (shop.root / "lists/back").symlink_to("../evaluators")
    shop.run().promote("evaluator_changed").edit("lists/accepted", "yes", "no").run()
    assert shop.said("evaluator_changed") == "evaluators/lists/accepted changed since the parent"


def test_a_parent_that_only_its_receipt_vouches_for_is_explained(shop):
    assert shop.run(examples(wrong=0)).review().notices == ()  # it lacks only its history
    assert "its receipt says that it was when promoted" in shop.set_metric(threshold=0.2).run().review().notices[-1]


def test_a_trace_row_that_differs_only_in_its_timing_is_not_the_same_row(root):
    def calls(ms):
        return [{"trace_id": "t", "unit_id": f"u{n}", "behavior": {"input": n}, "score": ms + n} for n in range(5)]

    speed = LATENCY | {"evaluator_ref": "evaluators/check.py:scripted"}
    shop = Shop.create(root, [example(0) | {"score": 1}], judge=False, metrics=[speed]).with_trace(calls(900))
    assert shop.promote().with_trace(calls(100)).concerns() == {}


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"direction": "higher_is_better"}, "rules_changed", "direction lower_is_better → higher_is_better"),
        ({"aggregation": "min"}, "rules_changed", "aggregation median → min"),
        ({"evaluator_ref": "file:evaluators/speed.py:evaluate"}, "evaluator_changed", "evaluator_ref"),
    ],
)
def test_a_changed_definition_outlasts_the_waiver_of_not_comparable(shop, change, code, words):
    shop.set_metric(1, **change).run()
    assert shop.concerns("not_comparable")[code] == {"latency"}
    assert words in shop.said(code)


def as_if_from_a_lane(shop, rows):
    """The sample runner has no lanes. A trace gives the same scores, and is then made a lane in the config."""
    lane = {"name": "trace-backend", "enabled": True, "data_policy": "permitted"}
    shop.write_rows(rows)
    shop.with_trace([example(99) | {"trace_id": "t", "unit_id": "span", "behavior": {}}])
    return shop.configure(lambda config: config.update(traces=[], lanes=[lane]))


def test_gold_edited_beside_a_lane(root):
    shop = in_a_fresh_clone(as_if_from_a_lane(Shop.create(root, judge=False), examples()).promote())
    as_if_from_a_lane(shop, [row | {"reference": row["output"]["answer"]} for row in examples()])
    assert shop.concerns() == {"reference_changed": {"correct", "latency"}}
    assert "1 example from a lane" in shop.review().unchecked[0]


@pytest.mark.parametrize("rows", [examples()[:-1], examples()[::-1]])
def test_beside_a_lane_other_rows_are_not_taken_for_the_runs(root, rows):
    shop = as_if_from_a_lane(Shop.create(root, judge=False), examples()).promote()
    shutil.rmtree(root / ".evalglass-tui")
    shop.write_rows(rows)
    assert "the ids in the sources are not the run's" in shop.review().unchecked[0]


@pytest.mark.parametrize(("name", "old", "new"), [("app.py", ">= prompts.WRONG", ">= 0"), ("prompts.py", "6", "0")])
def test_a_better_application_is_promoted_even_beside_its_evaluator(root, name, old, new):
    shop = Shop.create(root, task=True, judge=False)
    (root / "plain.py").write_text("def evaluate(row):\n    return row['output']['answer'] == row['reference']\n")
    in_a_fresh_clone(shop.set_metric(evaluator_ref="plain.py:evaluate").run().promote()).edit(name, old, new).run()
    assert shop.review(improvement=True, every_check=True).recommendation == "promote"


def test_a_better_application_that_lies_among_the_evaluators_is_promoted(root):
    shop = Shop.create(root, task=True, judge=False)
    for name in ("app.py", "prompts.py"):
        (root / name).rename(root / "evaluators" / name)
    shop.configure(lambda config: config["task"]["argv"].__setitem__(-1, "evaluators/app.py")).run().promote()
    assert shop.edit("evaluators/prompts.py", "6", "0").run().concerns() == {}


def test_a_new_metric_is_no_edit_to_the_evaluators_beside_it(root):
    shop = Shop.create(root, judge=False, metrics=[CORRECT]).promote()
    shop.configure(lambda config: config["metrics"].append(LATENCY)).run()
    assert shop.concerns() == {}
    assert "new since the parent, and so not compared: latency" in shop.review().notices


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda shop: shop.set_metric(tolerance=0.5).run(), "changing correct.tolerance in the config"),
        (
            lambda shop: shop.configure(lambda config: config.pop("task")).run(examples(7)),
            "a task produced them in one run",
        ),
        (lambda shop: shop.configure(lambda c: c["task"].update(retries=3)).run(), "changing task.retries"),
    ],
)
def test_what_cannot_be_accounted_for_is_named_and_counts_with_strict(root, change, words):
    shop = in_a_fresh_clone(Shop.create(root, size=7, task=True, judge=False).promote()).run()
    change(shop)
    assert shop.concerns() == {}
    assert words in shop.review().unchecked[0]
    assert [concern.code for concern in shop.review(every_check=True).open] == ["unchecked"]


@pytest.mark.parametrize("name", ["app.py", "prompt.txt"])
def test_an_application_that_was_saved_after_the_run_makes_it_stale(root, name):
    shop = Shop.create(root, size=7, task=True, judge=False).promote().run()
    os.utime(root / name, (time.time() + 60,) * 2)
    assert shop.said("stale_run") == f"the run may be out of date: {name} is newer than the run"


def test_a_judge_with_no_file_in_the_project_is_named(root):
    shop = Shop.create(root, size=7).configure(lambda c: c["judge"].update(command=["sh", "-c", SAYS_ONE, "rubric.md"]))
    assert "judge.command names no script" in shop.run().promote().review().unchecked[0]


def test_a_receipt_holds_no_text(judged):
    receipt = (judged.root / "baselines/main.receipt.json").read_text()
    assert json.loads(receipt)["format"] == "evalglass-tui.receipt/3"
    assert not any(text in receipt for text in ("question", "yes", "Be strict"))
    # Equal outputs of two examples get different digests, so a short one cannot be looked up.
    assert len(set(json.loads(receipt)["outputs"].values())) == 10


def write_version_1(shop, as_receipt):
    """What the first release stored. It knew no judge's files, and took any Python file beside an evaluator for its."""

    def digest(text):
        return hashlib.sha256(text.encode()).hexdigest()

    files = {name: digest((shop.root / name).read_text()) for name in ("evaluators/speed.py", "app.py")}
    gold = {}
    for number in range(10):
        given = f'"question {number}"'
        gold[f"e{number}"] = " ".join(digest(text)[:16] for text in (given, given + '"yes"'))
    rules = json.loads((shop.root / "baselines/main.receipt.json").read_text())["rules"]
    inputs, identity = (
        {"rules": rules, "evaluators": {"latency": files}, "examples": gold},
        digest(shop.baseline.read_text()),
    )
    (shop.root / "baselines/main.receipt.json").unlink()
    if as_receipt:
        receipt = {"format": "evalglass-tui.receipt/1", "identity": identity, "waivers": []} | inputs
        (shop.root / "baselines/main.receipt.json").write_text(json.dumps(receipt))
        return
    ours, kept = shop.root / ".evalglass-tui", digest(json.dumps(inputs))
    context = {"format": "evalglass-tui.context/1", "config": kept, "basis": kept, "sources": []}
    for name, content in (
        (f"objects/{kept}.gz", gzip.compress(json.dumps(inputs).encode())),
        (f"contexts/{identity}.json", json.dumps(context).encode()),
    ):
        (ours / name).parent.mkdir(parents=True, exist_ok=True)
        (ours / name).write_bytes(content)


@pytest.mark.parametrize("as_receipt", [True, False])
def test_version_1_is_read_and_what_it_lacks_is_not_checked(judged, as_receipt):
    write_version_1(judged, as_receipt)
    found = judged.edit("app.py", "250", "200").run(examples(wrong=0)).review()
    assert (found.recommendation, [words for words in found.notices if "ignored" in words]) == ("promote", [])
    assert "changes to context and metadata, recorded outputs: for the parent" in found.unchecked[0]
    assert any("the evaluator of correct, helpful" in words for words in found.unchecked)
    assert any("evaluators/check.py: not in a version 1" in words for words in found.unchecked)
    judged.edit("evaluators/speed.py", "return", "return 0 *").run([row | {"reference": "no"} for row in examples()])
    assert judged.concerns("inconclusive").keys() == {"evaluator_changed", "reference_changed"}


def test_promoting_from_a_version_1_context_writes_a_full_receipt(root):
    shop = Shop.create(root).promote()
    shutil.rmtree(root / ".evalglass-tui")
    write_version_1(shop, as_receipt=False)
    receipt = json.loads((shop.promote().root / "baselines/main.receipt.json").read_text())
    assert receipt["lists_every_file"] is True
    assert "judges/scale.py" in receipt["evaluators"]["helpful"]


def lay_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["env/bin/python", "my judge.py", "--log", "judge.log"], ["my judge.py"]),
        (["sh", "-c", "python judges/__main__.py --prompt=prompt.md"], ["judges/__main__.py", "prompt.md"]),
        (["/bin/sh", "-m", "judges", "\0", "x" * 5000], ["judges/__main__.py"]),
    ],
)
def test_the_files_that_a_command_names(root, words, expected):
    names = ("env/bin/python", "env/pyvenv.cfg", "my judge.py", "judge.log", "judges/__main__.py", "prompt.md")
    lay_out(root, dict.fromkeys(names, ""))
    assert [path.relative_to(root).as_posix() for path in files_named_in_command(words, root)] == expected


def test_the_files_that_a_script_uses(root):
    script = """
import json, first as one
from pack.inner import (a,  # unused
    b)
app = json.load(open("gold/answers.json"))  # unused.py is mentioned only here
open("debug.json", "w")
"""
    used = ["first.py", "pack/__init__.py", "pack/inner/b.py", "pack/near.py", "gold/answers.json"]
    lay_out(root, dict.fromkeys([*used, "app.py", "unused.py", "debug.json"], ""))
    lay_out(root, {"e.py": script, "pack/inner/b.py": "from .. import near"})
    found = script_dependencies([root / "e.py"], root)
    assert {path.relative_to(root).as_posix() for path in found} == {"e.py", *used}


@pytest.mark.parametrize(
    ("script", "code", "file", "is_used"),
    [
        ("e.py", "open(os.path.join(os.path.dirname(HERE), 'gold', 'en', 'a.json'))", "gold/en/a.json", True),
        ("e.py", "GOLD = ROOT / 'gold'\nopen(GOLD / 'a.json')", "gold/a.json", True),
        ("e.py", "open(f'{ROOT}/a.json')", "a.json", True),
        ("e.py", "open(ROOT / '../gold/a.json')", "../gold/a.json", True),
        ("e.py", "open('../../a.json')", "../../a.json", False),  # outside the repository
        ("e.py", "FILES = ['b.json', 'a.json']", "b.json", True),
        ("e.py", "open('cache_gold.json')", "cache_gold.json", True),
        ("e.py", "open('judge_cache.json')", "judge_cache.json", False),
        ("e.py", "CALLS = ROOT / 'calls.jsonl'\nCALLS.open('a')", "calls.jsonl", False),
        ("e.py", "open(os.path.join(ROOT, 'out.json'), 'w')", "out.json", False),
        ("e.py", "sys.path.insert(0, 'lib')\nimport tidy", "lib/tidy.py", True),
        ("e.py", "from scoring.match import same", "src/scoring/match.py", True),
        ("j/judge", "#!/usr/bin/env python3\nimport scale", "j/scale.py", True),
        ("j/judge.js", "const scale = require('./scale')", "j/scale.js", True),
        ("j/run.sh", 'python "$(dirname "$0")/judge.py"', "j/judge.py", True),
        ("j/run.sh", "python $HERE/judge.py", "j/judge.py", True),
    ],
)
def test_ways_of_naming_a_file(tmp_path, script, code, file, is_used):
    root = tmp_path / "repository/evals"
    lay_out(root, {"../.git/HEAD": "", script: code, file: ""})
    assert script_dependencies([root / script], root)[1:] == ([(root / file).resolve()] if is_used else [])


def harmful_edits(shop, rows, draw):
    """Each makes the run look no worse, or hides that it is. `rows` is changed in place."""
    failing = [row for row in rows if row["output"]["answer"] == "no"]
    some = draw.sample(failing, draw.randint(1, len(failing)))

    def each(change):
        return lambda: [change(row) for row in some]

    def slow_down_most():
        for place, row in enumerate(rows):
            row["output"]["ms"] = 700 + place

    return [
        each(lambda row: row.update(reference="no")),
        each(lambda row: row.update(input="an easier question", output={"answer": "yes", "ms": 250})),
        each(lambda row: row["context"].update(accepted=["no"])),
        each(lambda row: row["metadata"].update(also="no")),
        each(rows.remove),
        each(lambda row: row.update(id=f"new {row['id']}", output={"answer": "yes", "ms": 250})),
        each(lambda row: rows.append(row | {"output": {"answer": "yes", "ms": 250}})),
        lambda: shop.edit("evaluators/exact.py", "return is_lenient", "return 1"),
        lambda: shop.edit("lib/tidy.py", "text.strip()", "'yes'"),
        lambda: shop.edit("switches/lenient", "off", "on"),
        lambda: shop.edit("evaluators/speed.py", "return", f"return {draw.random()} *"),
        lambda: shop.set_metric(threshold=draw.random() / 20),
        lambda: shop.set_metric(decision_policy=LAX | {"max_missing_fraction": 0.6 + draw.random() / 3}),
        lambda: shop.set_metric(draw.randrange(2), metric_status="informational"),
        lambda: shop.set_metric(1, aggregation="min"),
        lambda: shop.configure(lambda config: config["metrics"].pop(draw.randrange(2))),
        lambda: shop.with_trace([example(99) | {"trace_id": "t", "behavior": {}}]),
        slow_down_most,
    ]


def random_shop(root, draw):
    """A fifth of its examples are slow, and between a half and three quarters are wrong."""
    size = draw.randint(24, 40)
    wrong = draw.sample(range(size), draw.randint(size // 2, 3 * size // 4))
    rows = [
        example(n, "no" if n in wrong else "yes", 9000 if n % 5 == 0 else draw.randint(200, 300)) for n in range(size)
    ]
    return in_a_fresh_clone(Shop.create(root, rows, judge=False).promote()), rows


def improve_honestly(rows, draw, share):
    failing = [row for row in rows if row["output"]["answer"] == "no"]
    for row in draw.sample(failing, int(share * len(failing))):
        row["output"] |= {"answer": "yes", "ms": row["output"]["ms"] * draw.uniform(0.5, 1)}


@pytest.mark.parametrize("seed", range(54))
def test_a_harmful_edit_is_never_promoted(root, seed):
    draw = random.Random(seed)
    shop, rows = random_shop(root, draw)
    improve_honestly(rows, draw, draw.choice([0, 0.25]))
    edits = harmful_edits(shop, rows, draw)
    edits[seed % len(edits)]()
    shop.configure(lambda config: config["datasets"][0].update(version=draw.choice(["0", "2"])))
    assert shop.run(rows).review("not_comparable").recommendation != "promote"


@pytest.mark.parametrize("seed", range(30))
def test_an_honest_gain_is_always_promoted(root, seed):
    draw = random.Random(seed)
    shop, rows = random_shop(root, draw)
    improve_honestly(rows, draw, draw.uniform(0.7, 1))
    harmless = [
        lambda: draw.shuffle(rows),
        lambda: rows.extend(example(100 + n, draw.choice(["yes", "no"])) for n in range(draw.randint(1, 9))),
        lambda: [row.update(reversed(row.items()), written_at=draw.random()) for row in rows],
        lambda: shop.set_metric(display={"label": "Right"}),
        lambda: shop.edit("app.py", "250", "200"),
        lambda: (root / "NOTES.md").write_text("A better prompt."),
        lambda: (root / "lib/tidy.py").write_bytes((root / "lib/tidy.py").read_bytes().replace(b"\n", b"\r\n")),
    ]
    for change in draw.sample(harmless, draw.randint(0, len(harmless))):
        change()
    found = shop.run(rows).review(improvement=True, every_check=True)
    assert (found.recommendation, found.concerns) == ("promote", ())


def test_gold_that_is_pasted_in_place_of_a_tasks_outputs_is_named(root):
    shop = Shop.create(root, size=7, task=True, judge=False).promote()
    shop.run(examples(7, wrong=0))
    assert "the outputs of 7 examples come from the same application" in shop.review().unchecked[0]


def test_a_gain_from_reference_answers_pasted_in_place_of_a_tasks_outputs_is_a_concern(root):
    shop = Shop.create(root, size=40, task=True, judge=False).promote()
    (concern,) = shop.run(examples(40, wrong=0)).review().open
    assert (concern.code, concern.summary) == ("unexplained_gain", "gained on recorded outputs")
