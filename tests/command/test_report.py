"""The HTML report: what it says, which examples it lists, and what stays out."""

import time

import pytest
from inspect_logs import sample as inspect_sample
from inspect_logs import with_calls

from evalglass_tui import limits
from tests.support.agents import ARGUMENT, inspect_agent
from tests.support.commands import run
from tests.support.logs import inspect_log, lm_eval_log
from tests.support.projects import GATE, SAMPLES, Project, metric, row, rows
from tests.support.reports import report
from tests.support.settings import settle, table
from tests.support.tables import write

KEY = "sk-proj-Ab3dEf6hIj9lMn2pQr5tUv8x"


def two_days(root, before, after):
    inspect_log(root, before, 1)
    inspect_log(root, after, 2)
    return root


def test_every_format_has_a_report_with_its_recommendation_and_its_failing_example(sample):
    page = report(sample.path)
    assert page.text.startswith(f"{'✗' if sample.recommendation == 'reject' else '▲'} {sample.recommendation.upper()}")
    assert page.ids[0] == sample.failing_id
    assert sample.its_text in page.examples[0]
    assert ("meta", {"name": "format", "content": "evalglass-tui.report/1"}) in page.elements
    bare = report(sample.path, "--no-text")
    assert bare.ids == page.ids
    assert sample.its_text not in bare.html


@pytest.mark.parametrize("flags", [[], ["--previous", "--strict"], ["--allow", "verdict_red", "--require-improvement"]])
def test_it_says_what_diff_says_with_the_same_flags(desk, flags):
    review = run("diff", desk.root, "--json", *flags).json
    page = report(desk.root, *flags)
    said = [review["headline"], *(concern["message"] for concern in review["concerns"] + review["waived"])]
    assert [words for words in said if words not in page.text] == []
    assert all(words[1:] in page.text for words in review["unchecked"])


def test_the_figures_are_given_and_drawn_to_scale(root):
    settle(root, table("match", at_least=0.5))
    page = report(two_days(root, "C" * 20, "I" * 5 + "C" * 15))
    assert "match 1.000 0.750 −0.250" in page.text
    assert "0.531–0.888 20/20" in page.text  # Wilson's interval of 15 in 20
    # The scale runs from 0 to 1, over the middle 92% of the drawing.
    lower, value, upper = (4 + 92 * mark for mark in (0.53130, 0.75, 0.88814))
    lines = [attributes for tag, attributes in page.elements if tag == "line"]
    assert {"class": "interval", "x1": f"{lower:.2f}%", "x2": f"{upper:.2f}%", "y1": "10", "y2": "10"} in lines
    assert {"class": "threshold", "x1": "50.00%", "x2": "50.00%", "y1": "1", "y2": "19"} in lines
    assert ("circle", {"cx": f"{value:.2f}%", "cy": "10", "r": "4.5"}) in page.elements
    assert "1.000 (0.839–1.000, n = 20) 2026-03-02" in page.text  # the trend's points


def test_examples_that_got_worse_come_first_then_failures_then_gains(root):
    page = report(two_days(root, "IICCCC", "CICEIC"))
    assert page.ids == ["4", "3", "1", "0"]
    assert "The report lists all 4 examples that failed, went unscored or moved." in page.printed
    assert "Parent's output yes Candidate's no Reference yes" in page.examples[0]
    assert "before 0.000 in the parent" in page.examples[2]


@pytest.mark.parametrize(("query", "ids"), [("is:better", ["0"]), ("id:2,4", ["4", "2"]), ("nothing", [])])
def test_a_filter_chooses_the_examples_and_leaves_the_verdict_alone(root, query, ids):
    page = report(two_days(root, "IICCCC", "CICCIC"), "--filter", query)
    assert page.ids == ids
    assert "▲ REVIEW" in page.text
    assert f"filter {query}" in page.text


def test_an_example_is_listed_once_with_all_its_repeats_and_a_dropped_one_is_listed_too(root):
    repeats = [row(0, 0, output="first try"), row(0, 0, output="second try")]
    project = Project.create(root, [row(0, 1), row(1, 1), row(2, 1)]).as_baseline().run([*repeats, row(1, 1)])
    page = report(project.root)
    assert page.ids == ["e0", "e2"]
    assert "first try" in page.examples[0]
    assert "second try" in page.examples[0]
    assert "dropped" in page.examples[1]


def test_times_that_only_jitter_do_not_bury_the_examples_that_matter(desk):
    page = report(desk.root)
    matter = {"is:failing", "is:unscored", "is:changed -metric:reply_ms"}
    listed = (run("items", desk.root, "--filter", query, "--per-example").out.splitlines()[1:] for query in matter)
    assert set(page.ids) == {text.split()[0] for lines in listed for text in lines}
    assert "A move in reply_ms alone is not listed" in page.printed


def test_it_has_an_agents_cause_its_transcripts_and_the_users_notes(root):
    inspect_agent(root, ["C search"] * 30, 1)
    inspect_agent(root, ["I fetch!"] * 10 + ["C search"] * 20, 2)
    run("label", root, "0", "--tag", "bug", "--note", "ask the search team")
    page = report(root)
    assert "10 examples now call fetch, which fails" in page.text
    for words in ("They part at step 1", ARGUMENT, "410 Gone", "bug", "ask the search team"):
        assert words in page.examples[0]
    bare = report(root, "--no-text")
    assert "10 examples now call fetch, which fails" in bare.text
    assert "bug" in bare.examples[0]
    assert [words for words in ("zebra", "riddle", "search team") if words in bare.html.lower()] == []


def test_a_run_with_no_parent_has_its_gates_or_no_verdict_and_says_that_no_change_was_tested(root):
    inspect_log(root, "C" * 30)
    page = report(root)
    assert page.text.startswith("· NO VERDICT")
    assert "no change was tested" in page.text
    settle(root, table("match", at_least=0.5))
    assert "✓ PASS 1 gate passed. It was not compared" in report(root).text


@pytest.mark.parametrize("flags", [["--previous"], ["--strict"], ["--allow", "drift"], ["--filter", "is:worse"]])
def test_a_flag_that_asks_for_a_review_is_refused_where_there_is_no_parent(root, flags):
    inspect_log(root, "CC")
    assert run("report", root, "--output", root / "r.html", *flags).code == 2
    assert not (root / "r.html").exists()


def test_nothing_of_a_contradicted_run_is_green():
    page = report(SAMPLES / "tampered-recipes")
    assert page.text.startswith("≠ CONTRADICTED")
    assert [element for element in page.elements if "good" in element[1].get("class", "")] == []


def test_it_gives_dates_since_it_is_read_on_another_day(root, monkeypatch):
    two_days(root, "C" * 20, "I" * 10 + "C" * 10)
    monkeypatch.setattr(time, "time", lambda: 1772614800.0)  # 2026-03-04, at 09:00 UTC
    assert "10 broke together on 2026-03-0" in report(root).text
    assert "10 broke together on 2026-03-0" not in run("show", root).out


def test_it_never_takes_the_place_of_a_run(root):
    path = inspect_log(root, "CI")
    before = path.read_bytes()
    done = run("report", root, "--output", path)
    assert (done.code, path.read_bytes()) == (2, before)
    assert run("report", root, "--output", root / "new/folder/R.HTML").code == 0


def test_markup_stays_text_wherever_a_run_can_put_it(root):
    markup = "</style></script>\"'><img src=x onerror=alert(1)>{{7*7}}\x1b[2J\u202e\ud800"
    scored = [metric(name=markup[:-1], **GATE, threshold=0.9)]
    said = {"value": 0, "diagnostics": [{"code": markup[:-1], "severity": "error", "message": markup[:-1]}]}
    texts = {"id": markup[:-1], "input": markup, "output": {markup: markup}, "metadata": {markup: markup}}
    project = Project.create(root, [row(0, 1, **texts)], scored).copy_to_baseline().run([row(0, said, **texts)])
    page = report(project.root)
    assert "<img src=x onerror=alert(1)>{{7*7}}\\x1b[2J\\u202e\\ud800" in page.examples[0]
    tags = [tag for tag, _ in page.elements]
    assert (tags.count("img"), tags.count("script"), tags.count("style")) == (0, 1, 1)
    assert [name for _, attributes in page.elements for name in attributes if name.startswith(("on", "src"))] == []


@pytest.mark.parametrize(
    ("limit", "size", "shown"), [("REPORT_EXAMPLES", 7, range(7, 8)), ("REPORT_BYTES", 100_000, range(1, 20))]
)
def test_a_large_run_keeps_its_worst_examples_and_says_how_many_are_left_out(root, monkeypatch, limit, size, shown):
    monkeypatch.setattr(limits, limit, size)
    graded = [row(n, (n + 1) / 100, output="評価" * 700) for n in reversed(range(30))]
    project = Project.create(root, graded, [metric(type="continuous", **GATE, threshold=0.9)])
    page = report(project.root, "--filter", "id:*")
    count = len(page.ids)
    assert count in shown
    assert page.ids == [f"e{n}" for n in range(count)]
    assert len(page.html.encode()) <= limits.REPORT_BYTES
    assert f"the worst {count} of the 30 examples that the filter keeps, and leaves out {30 - count}." in page.text


def test_a_long_text_is_cut_around_its_difference(root, monkeypatch):
    monkeypatch.setattr(limits, "REPORT_TEXT_CHARACTERS", 2000)
    filler = "".join(f"word{n} " for n in range(1000, 2000))  # 9,000 characters
    Project.create(root, [row(0, 0, output=f"{filler}wrong {filler}", reference=f"{filler}right {filler}")])
    page = report(root)
    assert "wrong word1000" in page.examples[0]
    assert "7,500 characters are left out" in page.examples[0]
    assert "1 is so long that parts are left out." in page.printed


def test_a_huge_transcript_keeps_its_start_its_end_and_the_output(root):
    chat = [{"role": ("user", "assistant")[n % 2], "content": f"turn{n} {'word ' * 400}"} for n in range(501)]
    Project.create(root, [row(0, 0, input=chat)])
    page = report(root)
    assert [words for words in ("turn0 ", "turn500 ", "parts are left out", "answer 0") if words not in page.text] == []
    assert len(page.html) < 200_000


def test_an_empty_list_never_says_that_nothing_failed_where_that_is_not_known(root):
    lm_eval_log(root, "CIII")
    next(root.rglob("samples_*")).unlink()
    assert "The run has no scores of single examples in quiz/exact_match." in report(root).text


def test_a_score_with_no_rule_for_failing_gives_its_worst(root):
    path = write(root / "r.csv", [{"id": f"q{n}", "faithfulness": (30 - n) / 100} for n in range(30)])
    page = report(path)
    assert page.ids == [f"q{n}" for n in range(29, 9, -1)]
    assert "Nothing says which values fail in faithfulness." in page.text
    assert "Nothing says which values fail" in run("items", path, "--filter", "is:failing").err


def test_a_slip_in_the_filter_is_told_to_the_reader(desk):
    assert "No metric is called nope." in report(desk.root, "--filter", "metric:nope").text
    assert "The filter may not do what was meant" in report(desk.root, "--filter", "metric:nope", "--no-text").text


def test_a_run_whose_baseline_is_lost_is_not_shown_as_a_pass(root):
    project = Project.create(root, rows([1] * 60), [metric(**GATE, threshold=0.3)]).as_baseline()
    project.run(rows([1] * 35 + [0] * 25)).baseline.unlink()
    page = report(root)
    assert page.text.startswith("▲ NOT COMPARED")
    assert "There is no baseline at" in page.printed
    assert root.name not in page.html


def test_a_run_that_the_trend_skips_is_told_of_without_its_path(root):
    def forged(log):
        log["results"]["scores"][0]["metrics"]["accuracy"]["value"] = 0.9

    inspect_log(root, "CI", 1, edit=forged)
    for day in (2, 3):
        inspect_log(root, "CI", day)
    page = report(root)
    assert "A run was skipped" in page.text
    assert root.name not in page.html


def test_what_a_judge_said_of_forbidden_text_stays_out(desk):
    said = "Does what was asked"
    assert said in report(desk.root, "--filter", "metric:helpfulness").text
    desk.configure(lambda config: config["datasets"][0].update(data_policy="forbidden"))
    assert said not in report(desk.root, "--filter", "metric:helpfulness").text


def test_a_report_with_no_text_names_no_metadata_value_of_the_failures(root):
    Project.create(root, [row(n, n >= 15, metadata={"ward": "Zebra" if n < 15 else "Yak"}) for n in range(40)])
    assert "ward=Zebra" in report(root).text
    assert "alike in ward, as evalglass-tui slices shows" in report(root, "--no-text").text


def test_the_causes_have_the_confusion_matrix_only_of_a_metric_that_scores_by_it(desk):
    assert "Confusion in right_action" in report(desk.root).text
    notices = run("confusion", desk.root, "--metric", "card_exposed", "--json").json["notices"]
    assert any("not how card_exposed scores them" in notice for notice in notices)


@pytest.mark.parametrize(
    ("texts", "secret"),
    [
        ({"output": f"The key is {KEY}."}, KEY),
        ({"input": f"{'word ' * 56}{KEY}"}, KEY),  # the list cuts the input in the middle of it
        ({"output": f"{'word ' * 1998}{KEY} {'word ' * 4000}"}, KEY),  # and here the report does
        ({"metadata": {"auth": {"password": "opensesame"}}}, "opensesame"),
        ({"output": {"api_key": "opensesame"}, "reference": {"api_key": "closesesame"}}, "sesame"),
        ({"input": "Say opensesame", "metadata": {"password": "opensesame"}}, "opensesame"),  # before its name
        ({"context": {"api_keys": ["opensesame"]}}, "opensesame"),
        ({"input": "curl https://me:opensesame@host/v1"}, "opensesame"),
        ({"input": "GET /v1?q=tea&token=a1b2c3d4e5f6a7b8c9d0"}, "a1b2c3d4e5f6a7b8c9d0"),
        ({"context": {"headers": {"Authorization": "Basic bWU6b3BlbnNlc2FtZQ=="}}}, "bWU6b3BlbnNlc2FtZQ"),
    ],
)
def test_a_credential_in_an_example_stays_out(root, texts, secret):
    Project.create(root, [row(0, 0, **texts)])
    page = report(root)
    assert "(hidden)" in page.text
    assert [secret[at : at + 6] for at in range(len(secret) - 5) if secret[at : at + 6] in page.text] == []


def test_a_credential_stays_out_of_a_tool_call_and_of_a_cause_that_quotes_it(root):
    def one(number):
        made = inspect_sample(number, "riddle", "yes", f"no {KEY} {number}" if number < 15 else "yes")
        return with_calls(made, [("log_in", {"password": "opensesame"}, "Welcome")])

    inspect_log(root, list(map(one, range(40))))
    html = report(root).html.lower()
    assert "log_in" in html
    assert [secret for secret in ("opensesame", KEY[8:].lower()) if secret in html] == []


@pytest.mark.parametrize("flags", [[], ["--filter", "id:e39"]])
def test_a_password_stays_out_of_a_cause_also_where_its_examples_are_not_listed(root, flags):
    outputs = [f"{n} with password={'opensesame' if n % 3 else f'word{n}abcd'}" for n in range(10, 70)]
    Project.create(root, [row(n, n % 3 == 0, output=output) for n, output in enumerate(outputs, 10)])
    assert "opensesame" in run("slices", root, "--metric", "correct").out
    assert "opensesame" not in report(root, *flags).html


def test_a_random_key_that_one_example_names_is_hidden_in_another(root):
    key = "q7Zk2Lm9Xc4Vb8Nt1Rw5Ys"
    Project.create(root, [row(0, 0, output=f"It is {key}."), row(1, 1, input=f"api_key={key}")])
    assert "It is (hidden)." in report(root).examples[0]


def test_evidence_that_only_looks_like_a_credential_stays_in(root):
    output = {"answerKey": "B", "key": "customer_name", "url": "https://host/find?q=green+tea", "pass": "almost"}
    scored = [metric(name="keeps_secret", **GATE, threshold=0.9)]
    Project.create(root, rows([1] * 4), scored).as_baseline().run([row(n, 0, output=output) for n in range(4)])
    page = report(root)
    assert "(hidden)" not in page.text
    assert "keeps_secret: The interval has no width" in page.text
