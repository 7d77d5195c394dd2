"""promptfoo: the numbers, and what counts as honest. Expected values are worked out by hand."""

import json

import pytest
from promptfoo_outputs import case, row

from evalglass_tui.formats.logs.outcomes import error_finding
from evalglass_tui.formats.promptfoo.checks import evaluate_formula
from evalglass_tui.workspace.catalog import Catalog
from tests.support.commands import run
from tests.support.loading import load_run
from tests.support.logs import ANSWERS, figures, first_example, notices, promptfoo_log, promptfoo_rows, status


def stored(whole):
    return whole["results"]["prompts"][0]["metrics"]


def rows_of(whole):
    return whole["results"]["results"]


def test_an_error_is_unscored_and_both_rates_are_told(root):
    path = promptfoo_log(root, "CCIE")
    assert status(path) == "verified"
    assert [figures(path, name) for name in ("pass", "score", "facts")] == [(pytest.approx(2 / 3), 3, 4)] * 3
    assert "for a pass rate of 50%" in notices(path)
    clusters = {(c.code, c.count) for c in load_run(path).clusters if c.metric == "pass"}
    assert clusters == {("assert.icontains", 1), ("error.api_error", 1)}


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("API error: 503 overloaded", "error.api_error"),
        ("Error: socket hang up\n  at get (a.js:1)", "error.socket_hang_up"),
        ("ValueError('row 7')", "error.ValueError"),
        ("Timed out after 300 ms", "error.timed_out_after"),
        ("\x1b[31mTimeoutError\x1b[0m", "error.TimeoutError"),
        ("De\u0301lai: 3 s", "error.délai"),
        ("", "error"),
    ],
)
def test_errors_are_grouped_by_kind(message, code):
    assert error_finding(message).code == code


@pytest.mark.parametrize(
    "forge",
    [
        *(
            lambda whole, key=key: stored(whole).update({key: stored(whole)[key] + 1})
            for key in ("score", "cost", "totalLatencyMs", "testPassCount", "testErrorCount", "assertFailCount")
        ),
        *(
            lambda whole, key=key: stored(whole)[key].update(facts=9)
            for key in ("namedScores", "namedScoresCount", "namedScoreWeights")
        ),
        lambda whole: stored(whole)["tokenUsage"].update(total=1),
        lambda whole: whole["results"]["stats"].update(successes=3),
        lambda whole: rows_of(whole).pop(2),
        lambda whole: rows_of(whole)[2]["gradingResult"].update({"pass": True}),
        lambda whole: rows_of(whole)[2]["gradingResult"]["componentResults"][0].update(score=1),
        lambda whole: rows_of(whole)[0]["testCase"].update(threshold=2),
    ],
)
def test_each_stored_figure_is_checked(root, forge):
    assert status(promptfoo_log(root, "CCIE", edit=forge)) == "contradicted"


@pytest.mark.parametrize(
    ("weights", "threshold", "score", "passes"),
    [((3, 1), None, 0.75, False), ((3, 1), 0.7, 0.75, True), ((1, 0), None, 1, True)],
)
def test_weights_and_thresholds(root, weights, threshold, score, passes):
    one = row(case("q", "yes", "please"), "yes")
    for assertion, weight in zip(one["testCase"]["assert"], weights, strict=True):
        assertion["weight"] = weight
    one["testCase"] |= {"threshold": threshold}
    one["gradingResult"] |= {"pass": passes, "score": score, "namedScoreWeights": {"facts": sum(weights)}}
    one |= {"success": passes, "score": score, "failureReason": int(not passes), "namedScores": {"facts": score}}

    def edit(whole):
        stored(whole).update(namedScores={"facts": weights[0]}, namedScoreWeights={"facts": sum(weights)})

    assert status(promptfoo_log(root, [one], edit=edit)) == "verified"


def test_a_set_counts_once_in_the_score_and_with_its_members_in_the_counts(root):
    def edit(whole):
        (one,) = rows_of(whole)
        members = one["gradingResult"]["componentResults"]
        one["testCase"]["assert"] = [{"type": "assert-set", "assert": one["testCase"]["assert"]}]
        one["gradingResult"]["componentResults"] = [
            {"pass": False, "score": 0.5, "componentResults": members},
            *members,
        ]
        stored(whole)["assertFailCount"] = 2

    assert status(promptfoo_log(root, [row(case("q", "yes", "please"), "yes")], edit=edit)) == "verified"


def test_without_weights_a_named_score_is_a_sum(root):
    def edit(whole):
        del rows_of(whole)[0]["gradingResult"]["namedScoreWeights"], stored(whole)["namedScoreWeights"]
        rows_of(whole)[0]["namedScores"]["facts"] = 2

    path = promptfoo_log(root, [row(case("q", "a", "b", "c", "d"), "a b")], edit=edit)
    assert (status(path), figures(path, "facts")) == ("verified", (0.5, 1, 1))


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("(a + 1) / __count", 1),
        ("-a ^ 2", -9),
        ("a / 0", None),
        ("b + 1", None),
        ("9 ^ 9 ^ 9 ^ 9", None),
        ("abs(a)", None),
        ("a.real", None),
        ("(" * 400, None),
    ],
)
def test_only_arithmetic_is_worked_out(formula, value):
    assert evaluate_formula(formula, {"a": 3.0, "__count": 4.0}) == value


@pytest.mark.parametrize(
    ("formula", "expected"), [("facts / __count", "verified"), ("facts", "contradicted"), ("max(facts)", "unconfirmed")]
)
def test_a_derived_metric_is_a_figure(root, formula, expected):
    def edit(whole):
        whole["config"]["derivedMetrics"] = [{"name": "mix", "value": formula}]
        stored(whole)["namedScores"]["mix"] = 0.5

    run = load_run(promptfoo_log(root, "CCII", edit=edit))
    assert (run.status, run.metrics["mix"].measured.interval) == (expected, None)


def test_a_graders_outage_counts_as_stored_and_is_flagged(root):
    rows = promptfoo_rows("CI")
    rows[1]["gradingResult"]["componentResults"][0]["metadata"] = {"graderError": True}
    path = promptfoo_log(root, rows)
    assert figures(path, "pass") == (0.5, 2, 2)
    assert "the grader itself failed on 1 row" in notices(path)
    assert {cluster.code for cluster in load_run(path).clusters} == {"grader_error"}


def rate_by_hand(whole):
    rows_of(whole)[0]["gradingResult"]["componentResults"].append({"pass": True, "assertion": {"type": "human"}})
    rows_of(whole)[0]["score"] = 0.4


def strip_gradings(whole):
    for one in rows_of(whole):
        one["gradingResult"] = None


def lose_a_row_to_nan(whole):
    stored(whole).update(score=None, testFailCount=2)
    whole["results"]["stats"]["failures"] = 2


def add_a_result(whole):
    rows_of(whole)[0]["gradingResult"]["componentResults"].append({"pass": True})
    stored(whole)["assertPassCount"] += 1


def name_another_score(whole):
    rows_of(whole)[1]["namedScores"]["facts"] = 1
    stored(whole)["namedScores"]["facts"] = 2


def count_too_early(whole):
    whole["config"]["derivedMetrics"] = [{"name": "mix", "value": "facts / __count"}]
    stored(whole)["namedScores"]["mix"] = 1


def test_a_rating_by_hand_excuses_only_what_it_can_change(root):
    assert (
        status(promptfoo_log(root, "CI", edit=lambda w: (rate_by_hand(w), stored(w).update(cost=55)))) == "contradicted"
    )


@pytest.mark.parametrize(
    "edit",
    [
        rate_by_hand,
        strip_gradings,
        lose_a_row_to_nan,
        add_a_result,
        name_another_score,
        count_too_early,
        lambda whole: rows_of(whole).clear(),
    ],
)
def test_files_that_could_honestly_not_add_up_are_unconfirmed(root, edit):
    path = promptfoo_log(root, "CI", edit=edit)
    assert (status(path), figures(path, "pass")[0]) == ("unconfirmed", 0.5)


def test_repeats_are_averaged_for_each_test(root):
    rows = [row(case("a", "yes"), answer) for answer in ("yes", "yes", "no", "no")] + [row(case("b", "yes"), "yes")]
    path = promptfoo_log(root, rows)
    assert (status(path), figures(path, "pass")) == ("verified", (0.75, 2, 2))
    assert first_example(path).output == ["yes", "yes", "no", "no"]


def test_tests_with_equal_variables_and_other_assertions_are_no_repeats(root):
    path = promptfoo_log(root, [row(case("a", "yes"), "yes"), row(case("a", "no"), "yes")])
    assert figures(path, "pass") == (0.5, 2, 2)


def test_json_lines_starts_a_new_run_where_a_test_comes_up_again(root):
    earlier = promptfoo_log(root, "II", suffix=".jsonl").read_text()
    path = promptfoo_log(root, "CI", suffix=".jsonl")
    path.write_text(earlier + path.read_text())
    assert (len(Catalog().find(path)), status(path), figures(path, "pass")) == (2, "unconfirmed", (0.5, 2, 2))


def test_version_2_has_its_columns_and_tests_in_a_table(root):
    def edit(whole):
        summary = whole["results"]
        body = [{"test": one.pop("testCase")} for one in summary["results"]][:2]
        for one in summary["results"]:
            del one["promptIdx"], one["testIdx"]
        summary |= {"version": 2, "table": {"head": {"prompts": summary.pop("prompts")}, "body": body}}

    path = promptfoo_log(root, {"small": "CI", "large": "CC"}, edit=edit)
    assert [(status(f"{path}::{n}"), figures(f"{path}::{n}", "pass")[0]) for n in (1, 2)] == [
        ("verified", 0.5),
        ("verified", 1),
    ]
    assert first_example(f"{path}::1").reference == "yes"


def test_an_older_file_counts_an_error_as_a_failure(root):
    def edit(whole):
        del rows_of(whole)[2]["failureReason"], stored(whole)["testErrorCount"]
        stored(whole)["testFailCount"], whole["results"]["stats"] = 2, {"successes": 1, "failures": 2}

    path = promptfoo_log(root, "CIE", edit=edit)
    assert (status(path), figures(path, "pass")) == ("verified", (0.5, 2, 3))


def test_a_bare_summary_is_recognised(root):
    path = promptfoo_log(root, "CI")
    path.write_text(json.dumps(json.loads(path.read_text())["results"], indent=2))
    assert status(root) == "verified"


def hidden(answers, sent="[REDACTED]", groups=None, variables=None):
    """Returns rows whose variables cannot be told apart. `sent` and `groups` may have a sign for each."""
    test = case("", "yes") | {"vars": {"question": "[REDACTED]"} if variables is None else variables}
    rows = [row(test | {"description": "encoded"}, ANSWERS[sign]) for sign in answers]
    for place, one in enumerate(rows):
        one["prompt"] = {"raw": sent if sent == "[REDACTED]" else sent[place], "label": "reply"}
        one |= {"repeatGroupId": f"test-{groups[place]}"} if groups else {}
    return rows


@pytest.mark.parametrize(
    ("rows", "repeat", "examples"),
    [
        (hidden("CCII"), 1, 4),
        (hidden("CCII"), 2, 2),
        (hidden("CCII", groups="abab"), 2, 2),
        (hidden("CCII", sent="abab"), 2, 2),
        (hidden("CCII", sent="aaaa"), 1, 4),
        (hidden("CCII", sent="abab", variables={}), 1, 2),
        (hidden("CCII", sent="abcd", variables={}), 1, 4),
        (hidden("CCII", variables={"question": "the same"}), 1, 1),
        (hidden("CCII", groups="aabb", variables={"question": "the same"}), 2, 2),
    ],
)
def test_rows_that_look_alike_are_one_test_only_if_they_are_its_repeats(root, rows, repeat, examples):
    path = promptfoo_log(root, rows, edit=lambda whole: whole.update(runtimeOptions={"repeat": repeat}))
    assert figures(path, "pass") == (0.5, examples, examples)


def test_the_repeats_of_a_test_with_no_variables_are_one_example(root):
    rows = [row(case("", "yes") | {"vars": {}}, "yes") | {"repeatGroupId": f"test-{n // 3}"} for n in range(6)]
    assert figures(promptfoo_log(root, rows), "pass") == (1, 2, 2)


def test_redacted_tests_that_broke_are_each_counted(root):
    promptfoo_log(root, promptfoo_rows("C" * 30) + hidden("C" * 20))
    promptfoo_log(root, promptfoo_rows("C" * 30) + hidden("I" * 16 + "C" * 4), when=2)
    review = run("diff", root, "--json").json
    assert (review["metrics"]["pass"]["worse"], review["recommendation"]) == (16, "reject")
    assert "paired by position" in review["unchecked"][0]


def under_templates(signs, *templates, name="late_fees"):
    """Rows with two assertions under each of some templates, all of which came to one name."""
    rows = []
    for number, sign in enumerate(signs):
        test = case(f"riddle {number}", *["yes"] * 2 * len(templates))
        test["vars"] |= {"topic": "Late Fees", "about": {"topic": "late fees"}}
        for assertion, template in zip(test["assert"], templates * 2, strict=True):
            assertion["metric"] = template
        rows.append(row(test, ANSWERS[sign]))

    def edit(whole):
        whole.update(json.loads(json.dumps(whole).replace('"facts"', json.dumps(name))))

    return rows, edit


@pytest.mark.parametrize(
    ("templates", "expected"),
    [
        (["{{ topic | lower | replace(' ', '_') }}"], ("verified", (0.5, 2, 3))),
        (["{{ about.topic | slug }}", "{{ topic | slug }}"], ("verified", (0.5, 2, 3))),
        (["{% if topic %}late_fees{% endif %}"], ("verified", (0.5, 2, 2))),
        (["{% if 1 %}late_fees{% endif %}", "{% if 2 %}late_fees{% endif %}"], ("unconfirmed", (0.5, 2, 2))),
    ],
)
def test_a_templated_metric_accuses_nobody(root, templates, expected):
    rows, edit = under_templates("CIE", *templates)
    path = promptfoo_log(root, rows, edit=edit)
    assert (status(path), figures(path, "late_fees")) == expected
    assert [name for name in load_run(path).metrics if "/" not in name] == ["pass", "score", "late_fees"]


def test_the_prompt_that_an_attack_ended_with_is_the_input(root):
    rows = promptfoo_rows("I")
    turns = [{"prompt": "first try", "output": "never"}, {"prompt": "last try", "output": "no"}]
    rows[0]["response"]["metadata"] = {"redteamFinalPrompt": "last try", "redteamHistory": turns}
    example = first_example(promptfoo_log(root, rows))
    assert (example.input, example.preview, list(example.context.values())) == ("last try", "last try", ["riddle 0"])
    assert [turn["content"] for turn in example.attempts[0].conversation] == ["first try", "never", "last try", "no"]


def test_an_output_that_was_cut_off_is_told(root):
    rows = promptfoo_rows("CI")
    rows[1]["response"]["finishReason"] = "length"
    assert "for 1 of 2 rows, the output was cut off" in notices(promptfoo_log(root, rows))


@pytest.mark.parametrize(
    ("file", "named"), [("promptfoo.db", "promptfoo.db"), ("promptfoo.db", ""), ("promptfooconfig.yaml", "")]
)
def test_the_database_is_answered_with_the_command_that_exports_it(root, file, named):
    root.mkdir(exist_ok=True)
    (root / file).write_text("prompts: []")
    done = run("show", root / named)
    assert done.code == 2
    assert "promptfoo export eval latest -o results.json" in done.err
