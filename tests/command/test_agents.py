"""What an agent did, through the commands: filters, tools, clusters, slices, breakdowns and reviews."""

import csv
import io
import os

import pytest

from evalglass_tui.triage.transcripts import behaviour
from tests.support import logs, tables
from tests.support.agents import AGENT_OF, chat_of, inspect_agent, listed, table_agent, trajectory_agent
from tests.support.commands import run
from tests.support.loading import load_run
from tests.support.projects import Project

BEFORE = ["C search"] * 27 + ["I search"] * 3
AFTER = ["I legacy! legacy!"] * 10 + ["I search"] * 4 + ["C search"] * 13 + ["I search"] * 3
"""Ten examples turn to a tool that fails, four more break for no reason, and three fail as before."""


def scored_metric(shown):
    return next(iter(shown["tools"][0]["pass_rates"]))


@pytest.mark.parametrize("format", AGENT_OF)
def test_every_format_tells_the_same_story(root, format):
    parent, path = AGENT_OF[format](root, BEFORE, 1), AGENT_OF[format](root, AFTER, 2)
    shown = tables.shown(path)
    metric = scored_metric(shown)
    counts = [[tool[key] for key in ("name", "calls", "errors", "examples")] for tool in shown["tools"]]
    assert counts == [["legacy", 20, 20, 10], ["search", 20, 0, 20]]
    rates = shown["tools"][0]["pass_rates"][metric]
    assert [(rates[side]["value"], rates[side]["n"]) for side in ("with", "without")] == [(0, 10), (13 / 20, 20)]
    (cluster,) = [own for own in shown["clusters"] if own["code"] == "tool-error" and own["metric"] == metric]
    assert cluster["message"].endswith("410 Gone: the zebra service is retired (…)")
    assert cluster["count"] == listed(path, cluster["filter"]) == 10
    queries = ["is:tool-*", "tool:sea*", "turns>2", "calls = 1", "-tool:*"]
    assert [listed(path, query) for query in queries] == [10, 20, 10, 20, 0]
    review = run("diff", path, "--parent", parent, "--json").json
    assert review["behaviour"]["changes"][0]["message"].endswith("; they are 10 of the 14 that got worse.")
    assert review["worse_slices"][0]["text_slices"][0]["filter"].endswith("is:worse tool-error:legacy")


@pytest.fixture
def broken(root):
    inspect_agent(root, BEFORE, 1)
    inspect_agent(root, AFTER, 2)
    return root


def test_a_tools_error_is_named_before_the_wrong_answer_which_fits_the_failures_better(broken):
    (first,) = run("slices", broken, "--metric", "match", "--json").json["text_slices"]
    assert (first["where"], first["n"], first["failing"]) == ({"tool-error": "legacy"}, 10, 10)
    assert listed(broken, first["filter"]) == 10


def test_the_comment_and_the_baseline_name_tools_and_nothing_that_they_took_or_gave(broken):
    comment = run("diff", broken, "--format", "markdown").out
    assert "10 examples now call legacy, which fails; they are 10 of the 14 that got worse." in comment
    assert "where legacy fails: 10 of 10" in comment
    assert "zebra" not in comment.lower()
    assert "zebra" in run("diff", broken).out
    assert run("promote", broken, "--yes", "--allow=regression", "--to", broken / "base.jsonl").code == 0
    stored = (broken / "base.jsonl").read_text()
    assert ('"tool-error:legacy":1.0' in stored, "zebra" in stored.lower()) == (True, False)


def test_a_tool_whose_name_is_private_stays_out_of_both(root):
    inspect_agent(root, BEFORE, 1)
    inspect_agent(root, [attempt.replace("legacy", "ann@example.org") for attempt in AFTER], 2)
    comment = run("diff", root, "--format", "markdown").out
    run("promote", root, "--yes", "--allow=regression", "--to", root / "base.jsonl")
    assert ("now call" in comment, "ann@" in comment + (root / "base.jsonl").read_text()) == (True, False)


def test_a_baseline_is_enough_to_tell_what_is_new(root):
    log = inspect_agent(root, BEFORE, 1)
    assert run("promote", log, "--yes", "--to", root / "base.jsonl").code == 0
    log.unlink()
    found = run("diff", inspect_agent(root, AFTER, 2), "--parent", root / "base.jsonl", "--json").json["behaviour"]
    assert [(own["kind"], own["name"], own["more"], own["examples"]) for own in found["changes"]] == [
        ("tool", "legacy", True, 10),
        ("tool", "search", False, 10),
    ]
    assert found["turns"] == {"before": 2, "after": pytest.approx(70 / 30)}


def test_with_no_transcripts_of_the_parent_nothing_is_called_new(root):
    parent = tables.write(root / "old.jsonl", tables.without(tables.rows_of([own[0] for own in BEFORE]), "answer"))
    out = " ".join(run("diff", table_agent(root, AFTER), "--parent", parent).out.split())
    assert "10 examples get an error from legacy" in out
    assert ("now call" in out, "The parent's tool calls are not known" in out) == (False, True)


def test_a_parent_that_kept_only_its_answers_is_not_said_to_have_called_nothing(root):
    parent = tables.write(root / "old.jsonl", tables.rows_of([own[0] for own in BEFORE]))
    found = run("diff", table_agent(root, AFTER), "--parent", parent, "--json").json["behaviour"]
    assert (found["parent_known"], [own["more"] for own in found["changes"]]) == (False, [None])
    assert (
        "no longer" not in run("diff", parent, "--parent", table_agent(root, ["C search"] * 27 + ["C legacy"] * 3)).out
    )


def test_an_agent_that_stops_using_tools_altogether_is_told(root):
    inspect_agent(root, ["C search"] * 12, 1)
    inspect_agent(root, ["I"] * 12, 2)
    assert "12 examples no longer call search; they are all 12 that got worse." in run("diff", root).out
    held = inspect_agent(root, ["C"] * 12, 3)
    assert "12 examples no longer call search." in run("diff", held, "--parent", root / "day-1.eval").out


def test_a_row_with_no_transcript_has_not_stopped_calling(root):
    rows = tables.rows_of("C" * 20, messages=lambda n: chat_of("C search") if n < 10 else None)
    path = tables.write(root / "new.jsonl", rows)
    found = run("diff", path, "--parent", table_agent(root, ["C search"] * 20), "--json").json["behaviour"]
    assert (found["changes"], found["turns"], listed(path, "calls=0")) == ([], None, 0)


def test_a_chat_of_an_unknown_shape_is_said_to_be_unread_and_is_not_compared(root):
    odd = [{"role": "assistant", "parts": [{"type": "tool-search", "toolCallId": "a", "output": "fine"}]}]
    path = tables.write(root / "new.jsonl", tables.rows_of("C" * 12, messages=odd))
    assert "12 transcripts could not be read in full" in run("show", path).out
    assert "could not be read" in run("items", path, "--filter", "is:tool-error").err
    out = run("diff", path, "--parent", table_agent(root, ["C search"] * 12)).out
    assert ("no longer" in out, "could not be read" in out) == (False, True)


@pytest.mark.parametrize("separator", [";", "\t"])
def test_printed_chats_do_not_hide_the_separator_of_a_csv_file(root, separator):
    rows = [["", "id", "question", "score", "messages"]]
    rows += [[n, f"e{n}", f"q{n}", n % 2, repr(chat_of("C search pay!", n))] for n in range(12)]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    assert listed(tables.write(root / "run.csv", text.getvalue()), "is:tool-error") == 12


def test_in_a_table_a_gain_from_other_steps_is_explained_though_the_answer_is_the_same(root):
    def table(name, correct, attempt):
        return tables.write(root / name, tables.rows_of("C" * 12, correct=correct, messages=chat_of(attempt)))

    parent = table("old.jsonl", False, "C search!")
    codes = [
        [
            own["code"]
            for own in run("diff", table("new.jsonl", True, attempt), "--parent", parent, "--json").json["concerns"]
        ]
        for attempt in ("C search", "C search!")
    ]
    assert codes == [[], ["unexplained_gain"]]


def test_errors_that_come_and_go_are_no_change_and_stop_no_review(root):
    """The examples in which the tool happens to fail get worse, and as many others get better."""
    inspect_agent(root, ["I search!"] * 12 + ["C search"] * 388, 1)
    inspect_agent(root, ["C search"] * 388 + ["I search!"] * 12, 2)
    review = run("diff", root, "--json").json
    assert (review["behaviour"]["changes"], review["concerns"]) == ([], [])


def test_examples_that_lose_their_scores_to_a_tool_are_not_said_to_be_unmoved(root):
    rows = tables.rows_of("E" * 10 + "C" * 20, messages=lambda n: chat_of("I search!" if n < 10 else "C search"))
    out = run("diff", tables.write(root / "new.jsonl", rows), "--parent", table_agent(root, ["C search"] * 30)).out
    assert "they are all 10 that lost a score." in " ".join(out.split())


def test_answers_that_are_cut_off_before_a_word_are_told_and_a_reason_in_prose_stays_out(root):
    def table(name, reason):
        rows = tables.rows_of("I" * 12 + "C" * 28, finish_reason=lambda n: reason if n < 12 else "stop")
        return tables.write(
            root / name, [row | {"answer": ""} if row["finish_reason"] != "stop" else row for row in rows]
        )

    parent = table("old.csv", "stop")
    assert "12 examples now stop at max_tokens" in run("diff", table("new.csv", "length"), "--parent", parent).out
    rows = tables.rows_of("I" * 12 + "C" * 28, tools_used="a", stop_reason=lambda n: "Ann is ill" if n < 12 else "stop")
    comment = run("diff", tables.write(root / "ill.csv", rows), "--parent", parent, "--format", "markdown").out
    assert "ann" not in comment.lower().replace("cannot", "")


def test_a_few_failures_that_were_cut_off_are_found_in_a_large_plain_run(root, monkeypatch):
    monkeypatch.setattr(behaviour, "PROBED", 2)
    rows = tables.rows_of("I" * 4 + "C" * 200, finish_reason=lambda n: "length" if n < 4 else "stop")
    assert tables.shown(tables.write(root / "run.csv", rows))["tools"] == []  # not null, so all were read


def test_a_pass_rate_goes_by_the_attempt_that_called_the_tool(root):
    path = inspect_agent(root, [["C search", "I legacy!", "C search"]] * 4)
    rates = tables.shown(path)["tools"][0]["pass_rates"]["match"]
    assert [(rates[side]["value"], rates[side]["n"]) for side in ("with", "without")] == [(0, 4), (1, 8)]
    assert rates["without"]["interval"]["lower"] == pytest.approx(0.5101, abs=1e-4)  # Wilson's for 4 of 4
    assert [listed(path, query) for query in ("tool:legacy", "tool:search", "-is:tool-error")] == [4, 4, 0]


def test_a_breakdown_by_what_it_did_has_filters_that_list_its_groups(broken):
    for key, sizes in {"tool": {"search": 20, "legacy": 10}, "turns": {"2": 20, "3": 10}}.items():
        groups = run("breakdown", broken, "--by", key, "--json").json["groups"]
        assert {own["group"]: own["metrics"]["match"]["n"] for own in groups} == sizes
    groups = run("breakdown", broken, "--by", "tool-error", "--json").json["groups"]
    assert {own["group"]: listed(broken, own["metrics"]["match"]["filter"]) for own in groups} == {
        "legacy": 10,
        None: 20,
    }


def test_a_group_whose_repeats_all_fail_is_not_given_as_certain(root):
    path = inspect_agent(root, [["I legacy!"] * 2] * 4 + [["C search", "I search"]] * 5)
    interval = run("breakdown", path, "--by", "tool", "--json").json["groups"][1]["metrics"]["match"]["interval"]
    assert interval["upper"] == pytest.approx(0.4899, abs=1e-4)  # Wilson's for 0 of 4


def test_metadata_of_the_same_name_wins_unless_the_agents_is_asked_for(root):
    rows = tables.rows_of("CI" * 3, tool="given", messages=chat_of("C search"))
    path = tables.write(root / "run.jsonl", rows)
    groups = [
        run("breakdown", path, "--by", key, "--json").json["groups"][0]["group"] for key in ("tool", "agent.tool")
    ]
    assert groups == ["given", "search"]


def test_an_output_that_was_cut_off_is_truncated(root):
    rows = tables.rows_of("I" * 8 + "C" * 22, finish_reason=lambda n: "length" if n < 8 else "stop")
    path = tables.write(root / "run.csv", rows)
    assert [listed(path, query) for query in ("is:truncated", "stop:max_tokens", "stop:finished")] == [8, 8, 22]


@pytest.mark.parametrize(
    ("query", "warning"),
    [
        ("tool:serch", "No attempt called serch. Did you mean search?"),
        ("turns>many", "expected a number"),
    ],
)
def test_a_slip_in_a_filter_is_pointed_out(broken, query, warning):
    assert warning in run("items", broken, "--filter", query).err


def test_no_match_is_no_all_clear_where_nothing_was_recorded(root):
    path = tables.write(root / "run.csv", tables.rows_of("CI" * 3))
    assert "records no tool call" in run("items", path, "--filter", "is:tool-error").err
    assert "does not record why" in run("items", path, "--filter", "is:truncated").err
    assert tables.shown(path)["tools"] == []


def test_a_search_finds_what_a_tool_returned_and_not_the_keys_that_it_was_recorded_under(root):
    path = AGENT_OF["promptfoo"](root, ["C search", "I pay!"])
    assert [listed(path, query) for query in ("ZEBRA-RESULT", "retired", "is_error", "name")] == [1, 1, 0, 0]


def test_a_column_that_only_counts_calls_does_not_say_that_there_were_none(root):
    path = tables.write(root / "run.csv", tables.rows_of("CI" * 3, tool_calls=lambda n: n or None))
    assert listed(path, "calls=0") == 1  # the row whose cell is empty


def test_tools_are_in_doubt_where_the_trace_is_newer_than_the_run(root):
    path = trajectory_agent(root, ["C search"] * 4)
    later = Project(path).record.stat().st_mtime + 60
    os.utime(path / "steps.jsonl", (later, later))
    assert "may not be what was scored" in run("show", path, "--json").err


def test_forbidden_transcripts_cannot_be_listed_or_probed(root):
    path = trajectory_agent(root, AFTER, policy="forbidden")
    done = run("show", path, "--json")
    assert ("legacy" in done.out + done.err, done.json["tools"]) == (False, None)
    assert (listed(path, "tool:legacy"), listed(path, "tool:legacy", "--include-forbidden")) == (0, 10)


def test_a_credential_in_a_tools_error_is_hidden(root):
    chat = chat_of("I pay!")
    chat[2]["content"] = "Error: refused for password=opensesame"
    out = run("show", tables.write(root / "run.jsonl", tables.rows_of("CI" * 3, messages=chat)), "--json").out
    assert '"pay: Error: refused for password=(hidden)"' in out


def test_verify_reads_no_transcript_and_a_large_plain_run_only_a_sample(root, monkeypatch):
    read = []
    real = behaviour.transcripts_of
    monkeypatch.setattr(behaviour, "transcripts_of", lambda example: read.append(1) or real(example))
    monkeypatch.setattr(behaviour, "PROBED", 5)
    assert (load_run(inspect_agent(root, AFTER)).status, run("verify", root).code, read) == ("verified", 0, [])
    plain = logs.inspect_log(root / "plain", "CI" * 20)
    assert (tables.shown(plain)["tools"], len(read)) == (None, 10)
    assert tables.shown(root / "day-1.eval")["tools"][0]["calls"] == 20


def test_a_tool_with_endless_kinds_of_error_keeps_a_few_and_counts_them_all(root, monkeypatch):
    monkeypatch.setattr(behaviour, "MOST_MESSAGES", 2)

    def chat(n):
        messages = chat_of("I pay!")
        messages[2]["content"] = f"Error: {'abcde'[n]}"
        return messages

    clusters = tables.shown(tables.write(root / "run.jsonl", tables.rows_of("IIIIC", messages=chat)))["clusters"]
    assert {own["message"]: own["count"] for own in clusters} == {
        "pay: (other messages)": 3,
        "pay: Error: a": 1,
        "pay: Error: b": 1,
    }
