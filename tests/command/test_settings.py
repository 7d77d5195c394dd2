"""The settings file: where it is found, what is refused in it, and what directions, margins and patterns do."""

import os
import time
import tomllib

import pytest

from tests.support.commands import run
from tests.support.logs import LOG_OF, METRIC_OF, inspect_log, inspect_samples, promptfoo_log, promptfoo_rows
from tests.support.projects import Project, row, rows
from tests.support.settings import FILE, codes, pattern, settle, table

FLOOR = "[metrics.match]\nat_least = 0.8\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[metrics.match]\nat_lest = 0.8", "metrics.match.at_lest: an unknown key. Did you mean at_least?"),
        ("[metrics.mach]\nat_least = 0.8", "metrics.mach: the run timetable / synthetic/tutor-small has no such"),
        ("[metrics.mach]\ndirection = 'lower'", "Did you mean match?"),
        ("[metrics.accuracy]\nat_least = 0.8", "It has match, usage/tokens."),
        ("[metric.match]\nat_least = 0.8", "metric: an unknown key. Did you mean metrics?"),
        ("at_least = 0.8", "It belongs under the name of a metric"),
        ("[metrics.match]\nscoring = []", "It belongs under [review]"),
        ("[metrics]\nmatch = 0.8", "metrics.match: should be a table"),
        ("[metrics.judge.score]\nat_least = 1", "put the whole name in quotes"),
        ("[metrics.usage/tokens]\nat_most = 1", "line 1, column 15: not TOML"),
        ("[metrics.match]\nat_least = '80%'", "metrics.match.at_least: should be a valid number, not '80%'"),
        ("[metrics.match]\nat_least = true", "metrics.match.at_least"),
        ("[metrics.match]\nat_least = nan", "metrics.match.at_least"),
        ("[metrics.match]\nat_least = 0,8", "line 2"),
        ("[metrics.match]\nat_least = 0.1\nat_most = 0.9", "keep one"),
        ("[metrics.match]\nat_most = 0.2", "would pass the worst runs"),
        ("[metrics.match]\ndirection = 'up'", "'higher', 'lower' or 'none'"),
        ("[metrics.match]\nmargin = -1", "metrics.match.margin: should be a number from 0 up"),
        ("[metrics.match]\nmust_pass = 'risk:high'", "must_pass: a bad filter: no such field; try meta.risk:"),
        ("[metrics.match]\nmust_pass = 'is:flaky'", "cannot use is:"),
        ("[metrics.match]\nmust_pass = 'value=1'", "cannot use value:"),
        ("[[metrics.match]]\n[[metrics.match]]\nonly = 3", "metrics.match[2].only"),
        ("[review]\nscoring = 3", "review.scoring: should be a list"),
        ("[review]\nscoring = ['../../*.py']", "leads outside"),
        ("a = " + "[" * 5000, "nested"),
    ],
)
def test_a_slip_exits_2_and_names_its_place(root, text, said):
    inspect_log(settle(root, text) / "logs", "CI")
    done = run("gate", root)
    assert done.code == 2
    assert FILE in done.err
    assert said in done.err


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf[metrics.match]\r\nat_least = 0.8\r\nstatistic = 'Point'\r\n",
        b"\n\n# mine\nmetrics.match = {at_least = 8e-1, statistic = 'point'}",
    ],
)
def test_a_file_as_people_save_it_reads_the_same(root, content):
    inspect_log(root, pattern(8, 10))
    (root / FILE).write_bytes(content)
    assert run("gate", root).code == 0


def test_the_named_file_beats_the_nearest_which_beats_the_current_folders(root, monkeypatch):
    log = inspect_log(root / "repo/evals/logs", pattern(95, 100))
    (root / "repo/.git").mkdir()

    def threshold(*flags):
        return run("show", log, "--json", *flags).json["metrics"]["match"].get("threshold")

    settle(root, table("match", at_least=0.1))
    assert threshold() is None  # it lies above the repository
    monkeypatch.chdir(settle(root / "here", table("match", at_least=0.2)))
    assert threshold() == 0.2
    settle(root / "repo", table("match", at_least=0.3))
    assert threshold() == 0.3
    settle(root / "repo/evals", table("match", at_least=0.4))
    assert threshold() == 0.4
    assert threshold("--settings", root / FILE) == 0.1


def test_the_demo_is_not_held_to_the_settings_of_the_current_folder(root, monkeypatch):
    monkeypatch.chdir(settle(root, table("mine", at_least=0.2)))
    assert run("--demo").code == 0


def test_the_most_specific_table_sets_each_key_and_a_pattern_leaves_usage_alone(root):
    for day, task in enumerate(("support", "sales"), 1):
        inspect_log(root, pattern(9, 10), day, start=lambda log, task=task: log["eval"].update(task=task))
    tables = "[[metrics.match]]\nonly = 'SUP*'\nat_least = 0.95\n[[metrics.match]]\nat_least = 0.85\n"
    settle(root, tables + table("*", at_least=0.1, statistic="point"))
    support, sales = (run("gate", f"{root}::{task}", "--json").json["metrics"] for task in ("support", "sales"))
    assert list(sales) == ["match"]
    assert (support["match"]["threshold"], support["match"]["gate"]) == (0.95, "fail")
    assert (sales["match"]["threshold"], sales["match"]["statistic"], sales["match"]["gate"]) == (0.85, "point", "pass")


@pytest.mark.parametrize("runner", LOG_OF)
def test_a_direction_turns_round_what_fails_and_what_is_worse(root, runner):
    metric = METRIC_OF[runner]
    LOG_OF[runner](root, pattern(2, 40))
    LOG_OF[runner](root, pattern(22, 40), when=2)
    settle(root, table(metric, direction="lower"))
    found = run("diff", root, "--json").json["metrics"][metric]
    assert (found["outcome"], found["worse"]) == ("regression", 20)
    assert (
        len(run("items", root, "--filter", f"metric:{metric} is:failing", "--format", "jsonl").out.splitlines()) == 22
    )


def test_an_items_grade_follows_the_direction(root):
    inspect_log(settle(root, table("match", direction="lower")), "C")
    (attempt,) = run("items", root, "--filter", "metric:match", "--format", "jsonl").json["attempts"]
    assert attempt["grades"][0]["passed"] is False


def test_a_number_that_is_neither_good_nor_bad_raises_nothing(root):
    inspect_log(root, pattern(22, 40))
    inspect_log(root, pattern(2, 40), when=2)
    settle(root, table("match", direction="none"))
    review = run("diff", root, "--json", "--strict").json
    assert (review["recommendation"], review["metrics"]["match"]["changed"]) == ("promote", 20)


@pytest.mark.parametrize(
    ("margin", "expected"), [(0.01, ["inconclusive"]), (0.02, []), ("2%", ["inconclusive"]), ("3%", [])]
)
def test_a_fall_past_its_margin_is_not_put_down_to_noise(root, margin, expected):
    """The fall is from 0.90 to 0.88, which is 2.2% of the parent's value. Only a lead must also rule out more."""
    inspect_log(root, pattern(90, 100))
    inspect_log(root, pattern(88, 100), when=2)
    assert codes(settle(root, table("match", margin=margin, lead=False))) == expected


def test_a_threshold_for_an_evalglass_metric_belongs_in_its_config(root):
    Project.create(root, rows([1, 1]))
    done = run("show", settle(root, table("correct", at_least=0.5)))
    assert done.code == 2
    assert "metrics.correct.at_least: the threshold of correct belongs in evalglass.yaml" in done.err


def test_a_key_that_varies_is_no_edit_in_a_log(root):
    for day in (1, 2):
        samples = [
            one | {"metadata": {"trace": {"id": day}, "side": 1}}
            for one in inspect_samples("CCI" if day == 1 else "CCC")
        ]
        inspect_log(root, samples, day)
    assert codes(root) == codes(settle(root, "[review]\nvarying = ['side']")) == ["context_changed"]
    assert codes(settle(root, "[review]\nvarying = 'meta.trace'")) == []


def test_a_key_that_varies_is_no_edit_in_an_evalglass_project(root):
    settle(root, "[review]\nvarying = ['context.retrieved']")
    project = Project.create(root, [row(n, 1, context={"score": 1, "retrieved": "a"}) for n in range(3)])
    assert run("promote", root, "--yes").code == 0
    project.run([row(n, 1, context={"score": 1, "retrieved": "b"}) for n in range(3)])
    assert codes(root) == []


def test_a_promptfoo_variable_that_varies_is_no_part_of_a_tests_identity(root):
    for day in (1, 2):
        tests = promptfoo_rows("CCI")
        for place, test in enumerate(tests):
            test["vars"] = test["testCase"]["vars"] = test["vars"] | {"ticket": f"{day}-{place}"}
        promptfoo_log(root, tests, day)
    assert run("diff", root, "--json").json["metrics"]["pass"]["n_paired"] == 0
    review = run("diff", settle(root, "[review]\nvarying = ['vars.ticket']"), "--json").json
    assert (review["metrics"]["pass"]["n_paired"], review["concerns"]) == (3, [])


@pytest.mark.parametrize(("key", "between"), [("scoring", ["evaluator_changed"]), ("application", [])])
def test_a_named_file_is_held_against_the_times_of_the_runs(root, key, between):
    settle(root, f"[review]\n{key} = ['code']")
    (root / "code").mkdir()
    (root / "code/a.py").touch()
    now = time.time()
    for day in (1, 2):
        os.utime(inspect_log(root / "logs", "CCI", day), (now + 100 * day,) * 2)
    for seconds, expected in ((0, []), (150, between), (250, [*between, "stale_run"])):
        os.utime(root / "code/a.py", (now + seconds,) * 2)
        assert codes(root) == expected
    assert "code/a.py is newer than this run" in run("show", root).out


def test_a_pattern_that_matches_no_file_is_pointed_out(root):
    inspect_log(settle(root, "[review]\nscoring = ['scorer/*.py']"), "CI")
    assert "scorer/*.py in evalglass-tui.toml matches no file" in run("show", root).out


@pytest.mark.parametrize("runner", LOG_OF)
def test_what_init_suggests_passes_once_it_is_switched_on(root, runner):
    LOG_OF[runner](root / "logs", pattern(80, 100))
    assert run("init", root).code == 0
    text = (root / FILE).read_text()
    assert tomllib.loads(text) == {}
    (root / FILE).write_text(text.partition("# [review]")[0].replace("\n# ", "\n"))
    gates = run("gate", root, "--json").json
    assert gates["outcome"] == "pass"
    assert gates["metrics"][METRIC_OF[runner]]["threshold"] == 0.71  # Wilson's lower bound for 80 of 100 is 0.7112


def test_init_gives_each_task_its_own_table_and_keeps_a_runs_text_in_its_place(root):
    for day, task in enumerate(("one", 'two"]\nat_least = 1'), 1):
        inspect_log(root, pattern(8, 10), day, start=lambda log, task=task: log["eval"].update(task=task))
    assert run("init", root).code == 0
    text = (root / FILE).read_text()
    assert tomllib.loads(text) == {}
    assert len(tomllib.loads(text.replace("\n# ", "\n"))["metrics"]["match"]) == 2


def test_init_neither_overwrites_nor_hides_settings(root):
    inspect_log(settle(root, FLOOR) / "logs", "CI")
    assert run("init", root).code == run("init", root / "logs").code == 2
    assert [file.read_text() for file in root.rglob(FILE)] == [FLOOR]


def test_what_init_suggests_passes_for_each_model_and_with_errors(root):
    for day, (model, signs) in enumerate(
        {"a/good": pattern(95, 100), "a/weak": pattern(80, 100, errors=10)}.items(), 1
    ):
        inspect_log(root, signs, day, start=lambda log, model=model: log["eval"].update(model=model))
    assert run("init", root).code == 0
    settle(root, (root / FILE).read_text().partition("# [review]")[0].replace("\n# ", "\n"))
    assert run("gate", f"{root}::good").code == run("gate", f"{root}::weak").code == 0
