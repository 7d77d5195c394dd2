"""Plants a marker in every text field of every format, and looks for it in what leaves."""

import json
import re
from functools import partial

import pytest
from inspect_logs import sample
from lm_eval_results import written_row
from promptfoo_outputs import case
from promptfoo_outputs import row as answered

from evalglass_tui import api
from tests.support.commands import run
from tests.support.driving import explore
from tests.support.logs import inspect_log, lm_eval_log, promptfoo_log
from tests.support.projects import GATE, Project, call, metric, row
from tests.support.reports import Page, report
from tests.support.settings import FILE, settle, table
from tests.support.trials import abort, forge, item, one_task, sample_trials, want

MARKER = "zebra"
SECRET = "opensesame"
SIZE = 40


def marked(field, when=""):
    """Returns a text that is as short as a label, so that its length does not keep it out."""
    return f"{MARKER} {field}{when}"


def is_wrong(number, when):
    return when == 2 and number < SIZE / 2


def leaks(text):
    return re.findall(rf".{{0,30}}{MARKER}.{{0,20}}", text, re.IGNORECASE)


def evalglass_row(number, when, version=""):
    said = {"message": marked("message", when), "details": {"got": marked("details")}, "location": marked("place")}
    diagnostics = [{"code": "wrong", "severity": "error"} | said]
    score = {"value": 0, "diagnostics": diagnostics, "provenance": {"saw": marked("provenance")}}
    score |= {"evaluator_version": version} if version else {}
    texts = {name: marked(name, is_wrong(number, when)) for name in ("input", "output", "reference")}
    texts |= {"context": {"passage": marked("context", when)}, "metadata": {"long": marked("a b c", number % 2)}}
    return row(number, score if is_wrong(number, when) else 1, **texts)


def evalglass(root, policy="permitted", version=f"{MARKER} and a whole sentence"):
    before, after = ([evalglass_row(number, when, version) for number in range(SIZE)] for when in (1, 2))
    project = Project.create(root, before, [metric(**GATE, threshold=0.8, params={"hint": marked("param")})], policy)
    assert run("promote", root, "--yes", "--allow", "verdict_red").code == 0
    project.set_metric(params={"hint": marked("param", 2)}).run(after)
    return [project.baseline, project.latest]


def inspect(root, is_forged=True):
    def one(number, when):
        wrong = is_wrong(number, when)
        answer = marked("output") if wrong else marked("target")
        fields = {"choices": [marked("choice")], "metadata": {"long": marked("a b c", wrong), marked("a b c d"): when}}
        made = sample(marked("a whole question", number), marked("input", wrong), marked("target"), answer, **fields)
        if when == 2 and number == SIZE - 1:
            return made | {"scores": {}, "error": {"message": marked("error"), "traceback": marked("traceback")}}
        if when == 2 and number == SIZE - 2:
            made["scores"]["match"] |= {"value": marked("value"), "reason": marked("reason")}
        return made

    def start(log, when):
        given = {"text": marked("argument", when), marked("key"): when}
        log["eval"].update(task_args=given, model_args=given, model=f"http://{MARKER}/", metadata=given)
        log["eval"]["scorers"][0]["options"] = {"template": marked("rubric")}
        log["plan"]["steps"][0]["params"] = log["plan"]["config"] = given

    def forged(log):
        if is_forged:
            log["reductions"][0]["samples"][0]["value"] = marked("reduction")

    return [
        inspect_log(
            root, [one(n, when) for n in range(SIZE)], when, start=lambda log, when=when: start(log, when), edit=forged
        )
        for when in (1, 2)
    ]


def promptfoo(root):
    def one(number, when):
        test = case(marked("question", number), marked("gold")) | {"description": marked("description")}
        test["vars"]["group"] = marked("variable", number < SIZE / 2)
        if when == 2 and number == SIZE - 1:
            return answered(test, None) | {"error": marked("error")}
        return answered(test, marked("output") if is_wrong(number, when) else marked("gold"))

    def edit(whole, when):
        (column,), provider = whole["results"]["prompts"], f"exec:bot {MARKER}"
        column.update(provider=provider, label=marked("prompt"), raw=marked("prompt"))
        for result in whole["results"]["results"]:
            result["provider"], result["prompt"]["config"] = {"id": provider}, {"system": marked("system", when)}
        config = {"sesame": f"{MARKER}{when}", "body": {"text": marked("body", when)}, "stop": [marked("stop", when)]}
        whole["config"] = {"description": marked("title"), "providers": [{"id": provider, "config": config}]}
        whole["config"]["derivedMetrics"] = [{"name": "ratio", "value": marked("formula")}]

    return [
        promptfoo_log(root, [one(n, when) for n in range(SIZE)], when, edit=lambda whole, when=when: edit(whole, when))
        for when in (1, 2)
    ]


def lm_eval(root):
    def one(number, when):
        doc = {"question": marked("question", number), "answer": marked("gold"), "kind": marked("", number < SIZE / 2)}
        return written_row(doc, marked("output") if is_wrong(number, when) else marked("gold"))

    def edit(results, when):
        results["configs"]["quiz"].update(description=marked("description", when), doc_to_text=marked("prompt", when))
        results["config"].update(model_args=f"base_url=http://{MARKER}{when}", gen_kwargs=marked("arguments", when))
        results.update(model_name=f"/home/{MARKER}", system_instruction=marked("system", when))

    return [
        lm_eval_log(root, [one(n, when) for n in range(SIZE)], when, edit=lambda found, when=when: edit(found, when))
        for when in (1, 2)
    ]


def ontave(root):
    for when, expected in enumerate([[], [want("label", marked("gold"), equivalentValues=[marked("accepted")])]], 1):
        task = {"expected": [want("note", marked("gold", when), equivalentValues=[marked("also", when)]), *expected]}
        output = {"entities": [item(label=(marked("output"), marked("evidence")))]}
        one_task(root / f"trial-{when}", marked("evidence"), task, output, fields=(0, 1, len(task["expected"])))
    return [root / "trial-1", root / "trial-2"]


def aborted_trial(root):
    def aborted(evaluation, report):
        abort(evaluation, report)
        report["failure"].update(code=marked("code"), message=marked("error"))

    forge(sample_trials(root) / "revised-suite", aborted)
    return [root / "strict-suite", root / "revised-suite"]


@pytest.mark.parametrize("write", [evalglass, inspect, promptfoo, lm_eval, ontave, aborted_trial])
def test_no_text_of_a_run_reaches_a_comment(root, write):
    parent, candidate = write(root)
    review = ["diff", candidate, "--parent", parent]
    assert leaks(run(*review).out)
    for command in (review, ["compare", parent, candidate]):
        comment = run(*command, "--format", "markdown").out
        assert comment.startswith("### ")
        assert leaks(comment) == []
    assert "<failure" in (junit := run(*review, "--format", "junit").out)
    assert leaks(junit) == []


@pytest.mark.parametrize("write", [evalglass, inspect, promptfoo, lm_eval, ontave, aborted_trial])
def test_no_text_of_a_run_reaches_a_report_with_no_text(root, write):
    parent, candidate = write(root)
    assert leaks(report(candidate, "--parent", parent).html)
    for arguments in ([candidate, "--parent", parent], [parent], [candidate, "--filter", f"-{MARKER}s"]):
        assert leaks(report(*arguments, "--no-text").html) == []


@pytest.mark.parametrize("write", [partial(inspect, is_forged=False), promptfoo, lm_eval])
def test_no_text_of_a_log_reaches_the_files_that_are_committed(root, write):
    _, candidate = write(root / "logs")
    assert run("init", root).code == 0
    committed = [(root / FILE).read_text()]
    settle(root, table("*", must_pass="id:*"))
    comment = run("gate", candidate, "--format", "markdown").out + run("gate", candidate, "--format", "junit").out
    waivers = [f"--allow={code}" for code in ("verdict_red", "unconfirmed")]
    assert run("promote", candidate, "--yes", "--allow=regression", *waivers).code == 0
    committed += (f"{file.name} {file.read_text()}" for file in (root / "baselines").iterdir())
    assert comment.startswith("### ")
    assert leaks(" ".join([comment, *committed])) == []


def test_a_comment_names_each_setting_that_changed_and_shows_numbers_and_models(root):
    for when, config in enumerate([{"temperature": 0, "model": "a-1"}, {"temperature": 0.7, "model": "b-2"}], 1):
        provider = {"label": "helper", "config": config | {"style": f"text {when}", "apiKey": f"{when}"}}
        promptfoo_log(root, "C", when, edit=lambda whole, one=provider: whole["config"].update(providers=[one]))
    said = ["config.temperature: 0 → 0.7", "config.model: a-1 → b-2", "config.style changed.", "config.apiKey changed."]
    comment = run("diff", root, "--format", "markdown").out
    assert [line[2:] for line in comment.splitlines() if line.startswith("- config")] == said
    assert "helper / reply" in comment
    assert "config.style: text 1 → text 2" in run("diff", root).out


@pytest.mark.parametrize(("key", "is_shown"), [("locale", True), ("api_key", False)])
def test_a_comment_names_a_group_by_its_label_unless_that_is_a_credential(root, key, is_shown):
    for when in (1, 2):
        answers = ["no" if is_wrong(number, when) else "yes" for number in range(SIZE)]
        samples = [
            sample(n, "q", "yes", one, metadata={key: marked("", n < SIZE / 2)}) for n, one in enumerate(answers)
        ]
        inspect_log(root, samples, when)
    assert bool(leaks(run("diff", root, "--format", "markdown").out)) == is_shown


PRINTING = [
    *([name] for name in ("show", "verify", "items", "history", "diff", "agreement")),
    *([name, "--json"] for name in ("show", "verify", "history", "diff", "agreement")),
    *(["items", "--format", form, *more] for form in ("table", "csv", "jsonl") for more in ([], ["--per-example"])),
    ["items", "--filter", "is:worse", "--format", "jsonl"],
    ["items", "--filter", "is:worse"],
]


def with_credentials(runner, root, when):
    command = f"exec:python bot.py --api-key {SECRET}"
    config = {"body": json.dumps({"api_key": f"{SECRET}{when}", "n": when}), "tls": {"passphrase": f"{SECRET}{when}"}}
    config |= {"request": f"POST /{when}\nx-api-key: {SECRET}\n", "url": f"https://me:p@{SECRET}@host/{when}"}
    error = f"Command failed: {command}"
    if runner == "promptfoo":
        rows = [answered(case("q", "yes"), "yes"), answered(case("r", "yes"), None) | {"error": error}]
        rows.append(answered(case("s", "yes"), "no"))
        rows[-1]["gradingResult"]["reason"] = error
        rows[-1]["gradingResult"]["componentResults"][0].update(reason=error, metadata={"graderError": True})
        rows[-1]["error"] = error
        declared = {"providers": [{"id": command, "config": config}]}
        return promptfoo_log(root, {command: rows}, when, edit=lambda whole: whole.update(config=declared))
    if runner == "inspect":
        samples = [sample(0, "q", "yes", "yes"), sample(1, "r", "yes", None, error={"message": error})]
        given = {"model": f"https://me:{SECRET}@host", "model_args": config}
        return inspect_log(root, samples, when, start=lambda log: log["eval"].update(given))
    given = {"model_name": f"https://me:{SECRET}@host", "config": {"model": "api", "model_args": config}}
    return lm_eval_log(root, "CI", when, edit=lambda results: results.update(given))


@pytest.mark.parametrize("runner", ["inspect", "promptfoo", "lm-eval"])
async def test_a_credential_is_shown_nowhere(root, runner):
    paths = [with_credentials(runner, root, when) for when in (1, 2)]
    assert "(hidden)" in run("diff", root).out
    for command in [*([*command, root] for command in PRINTING), ["compare", *paths], ["compare", *paths, "--json"]]:
        done = run(*command)
        assert SECRET not in done.out + done.err, command
    assert SECRET not in report(root).html
    async with explore(root, (160, 50)) as ui:
        for key in "234":
            await ui.press(key)
            assert SECRET not in ui.text


FAILED_CALL = {"message": f"401 from https://host/v1?key={SECRET}", "details": {"headers": {"X-Mine": SECRET}}}


def evalglass_with_a_failed_call(root):
    failed = {"status": "error", "diagnostics": [{"code": "judge_error", "severity": "error"} | FAILED_CALL]}
    return Project.create(root, [row(0, 1), row(1, 1)]).copy_to_baseline().run([row(0, 1), row(1, failed)]).root


def test_hiding_a_credential_does_not_change_which_message_a_cluster_is_checked_against(root):
    said = [{"code": "down", "severity": "error", "message": text} for text in ("token=aaa1 z", "token=bbb2 a")]
    failed = [row(number, {"status": "error", "diagnostics": [one]}) for number, one in enumerate(said)]
    loaded = Project.create(root, failed).load()
    assert (loaded.status, loaded.clusters[0].message) == ("verified", "token=(hidden) a")


def trial_with_a_failed_call(root):
    def aborted(evaluation, report):
        abort(evaluation, report)
        report["failure"].update(FAILED_CALL)  # the last trace's error is the same object

    forge(sample_trials(root) / "revised-suite", aborted)
    return root / "revised-suite"


@pytest.mark.parametrize("write", [evalglass_with_a_failed_call, trial_with_a_failed_call])
async def test_a_credential_in_a_failed_call_is_shown_nowhere(root, write):
    path = write(root)
    assert json.loads(run("show", path, "--json").out)["status"] != "contradicted"
    assert "host/v1?(hidden)" in run("show", path).out
    for command in PRINTING:
        done = run(*command, path)
        assert SECRET not in done.out + done.err, command
    assert SECRET not in report(path).html
    async with explore(path, (160, 50)) as ui:
        for keys in (["6", "G"], ["2", "G"], ["3", "G"]):
            await ui.press(*keys)
            assert SECRET not in ui.text


def forbidden_dataset(root):
    evalglass(root, "forbidden", version="")


def forbidden_since_the_run(root):
    evalglass(root, version="")
    Project(root).configure(lambda config: config["datasets"][0].update(data_policy="forbidden"))


def forbidden_row_of_a_trace(root):
    quoting = evalglass_row(0, 2)
    secret = call(
        "b", data_policy="forbidden", score=quoting["score"], behavior={"input": quoting["input"], "output": 1}
    )
    Project.create(root, [row(0, 1)]).copy_to_baseline().with_trace([call("a"), secret])


def forbidden_row_under_a_broken_config(root):
    forbidden_row_of_a_trace(root)
    Project(root).config.write_text("<<<<<<< HEAD")


def forbidden_row_of_a_trace_that_is_gone(root):
    forbidden_row_of_a_trace(root)
    (root / "calls.jsonl").unlink()


def forbidden_since_the_run_under_a_broken_config(root):
    forbidden_since_the_run(root)
    Project(root).config.write_text("<<<<<<< HEAD")


def forbidden_and_contradicted(root):
    evalglass(root, "forbidden", version="")
    Project(root).forge(lambda record: record["scorecard"]["clusters"][0].update(message=marked("forged")))


@pytest.mark.parametrize(
    "write",
    [
        forbidden_dataset,
        forbidden_since_the_run,
        forbidden_row_of_a_trace,
        forbidden_row_under_a_broken_config,
        forbidden_row_of_a_trace_that_is_gone,
        forbidden_since_the_run_under_a_broken_config,
        forbidden_and_contradicted,
    ],
)
def test_forbidden_text_leaves_by_no_command_even_where_a_diagnostic_quotes_it(root, write):
    write(root)
    name = json.loads(run("items", root, "--format", "jsonl").out.splitlines()[0])["example_id"]
    run("label", root, name, "--pass", "--note", marked("note"))
    about_one_metric = [["slices", "--metric", "correct"], ["breakdown", "--by", "long"], ["promote"]]
    for command in [*PRINTING, *about_one_metric, ["compare", Project(root).baseline, "--metric", "correct"]]:
        done = run(*command, root)
        assert leaks(done.out + done.err) == [], command
    assert run("items", root, "--filter", "message", "--format", "jsonl").out == ""
    assert '"code": "wrong"' in run("items", root, "--format", "jsonl").out
    assert marked("message") in run("items", root, "--format", "jsonl", "--include-forbidden").out
    page = report(root)
    assert leaks(page.html + page.printed + str(api.load_run(root).items())) == []
    assert "is left out" in page.printed
    page = report(root, "--include-forbidden")
    assert marked("message") in page.text
    assert "It includes text that a data policy forbids." in page.printed


async def test_the_explorer_shows_a_forbidden_diagnostic_and_neither_copies_nor_exports_it(root, monkeypatch):
    forbidden_dataset(root)
    monkeypatch.chdir(root)
    async with explore(root, (160, 50)) as ui:
        await ui.press("2")
        assert marked("message") in ui.text
        await ui.press("Y", "x", "enter")
        for text in (ui.app.clipboard, (root / "items.jsonl").read_text()):
            assert '"wrong"' in text
            assert leaks(text) == []


@pytest.mark.parametrize("keys", [["1"], ["1", "enter"], ["d", "a"]])
async def test_the_explorers_report_has_forbidden_text_only_on_request(root, monkeypatch, keys):
    forbidden_dataset(root)
    monkeypatch.chdir(root)
    async with explore(root, (160, 50)) as ui:
        await ui.press(*keys, "X", "enter")
        page = Page.read(root / "report.html")
        assert page.ids
        assert leaks(page.html) == []
        await ui.press("X", "ctrl+f", "enter", "enter")
        assert marked("message") in Page.read(root / "report.html").text


async def test_the_explorers_report_leaves_out_what_the_parent_says_of_forbidden_text(root, monkeypatch):
    before, after = ([evalglass_row(0, when)] for when in (2, 1))
    Project.create(root, before, policy="forbidden").as_baseline().run(after)
    monkeypatch.chdir(root)
    async with explore(root, (160, 50)) as ui:
        await ui.press("d", "a")
        assert marked("message") in ui.text
        await ui.press("X", "enter")
    assert leaks(Page.read(root / "report.html").html) == []
