"""Several runs side by side."""

import pytest
from inspect_logs import sample

from tests.support.commands import run
from tests.support.formats import quiz_run, write_quiz
from tests.support.history import copies, empty_project, run_on
from tests.support.logs import inspect_log, inspect_samples, promptfoo_log
from tests.support.projects import HOSTILE, UNSAFE, metric, row


def logs(root, *patterns):
    return [inspect_log(root, pattern, when) for when, pattern in enumerate(patterns, 1)]


def wrong(count, of=40):
    return "I" * count + "C" * (of - count)


def compared(*paths, name="match"):
    return run("compare", *paths, "--metric", name, "--json").json


def outcomes(found):
    return [one["outcome"] for one in found["runs"]]


def test_values_and_deltas_are_of_the_examples_that_count_in_every_run(root):
    found = compared(*logs(root, "CCIIC", "CIIEC", "CCCCE"))
    assert (found["n_common"], outcomes(found)) == (3, ["tied", "tied", "best"])
    figures = [figure for one in found["runs"] for figure in (one["value"], one["delta"])]
    assert figures == pytest.approx([2 / 3, -1 / 3, 1 / 3, -2 / 3, 1, 0])
    assert "only 3 of 5 examples count in every run" in found["cautions"][0]
    assert [one["id"] for one in found["disagreements"]] == ["1", "2", "3", "4"]
    assert found["disagreements"][2]["values"] == [0, None, 1]


def test_behind_allows_for_the_number_of_runs(root):
    """Six flips one way have p = 1/32, and seven 1/64. Three runs make three pairs."""
    best, six, seven = logs(root, wrong(0), wrong(6), wrong(7))
    assert outcomes(compared(best, six)) == ["best", "behind"]
    assert outcomes(compared(best, six, seven)) == ["best", "tied", "behind"]


@pytest.mark.parametrize(("count", "level"), [(2, "95%"), (3, "98.3%"), (15, ">99.9%")])
def test_the_level_of_the_interval_is_named_and_never_rounded_to_certainty(root, count, level):
    """Fifteen runs make 105 pairs, and 1 - 0.05/105 is 99.952%."""
    printed = run("compare", *logs(root, *map(wrong, range(count))), "--metric", "match").out
    assert f"from the top ({level})" in printed


def test_the_headline_names_who_is_behind_and_equal_values_have_no_winner(root):
    best, same, bad = logs(root, wrong(1), wrong(1), wrong(20))
    printed = run("compare", best, same, bad).out
    assert "A and B lead. C is behind in match." in printed
    assert [
        word for word in next(t for t in printed.splitlines() if t.startswith("match")).split() if word.isalpha()
    ] == [*("match", "tied", "tied", "behind")]


def test_lower_is_better_where_the_metric_says_so(root):
    project = empty_project(root, [metric(score_type="continuous", direction="lower_is_better")])
    for day in (1, 2):
        run_on(project, day, [row(n, day + n * day / 100) for n in range(40)])
    assert outcomes(compared(*copies(project), name="correct")) == ["best", "behind"]


def test_a_little_more_time_in_every_example_is_a_tie(root):
    def taking(seconds, day):
        return inspect_log(root, [sample(n, "q", "yes", "yes", total_time=seconds) for n in range(40)], day)

    found = compared(taking(2.0, 1), taking(2.1, 2), taking(3.0, 3), name="usage/seconds")
    assert outcomes(found) == ["best", "tied", "behind"]


def test_with_no_known_direction_none_is_best(root):
    project = empty_project(root, [metric(score_type="continuous")])
    paths = copies(run_on(run_on(project, 1, [row(0, 0.1)]), 2, [row(0, 0.9)]))
    project.config.unlink()
    found = compared(*paths, name="correct")
    assert outcomes(found) == [None, None]
    assert "which way is better is not known" in " ".join(found["cautions"])


def test_repeats_are_not_more_examples(root):
    project = empty_project(root)
    run_on(run_on(project, 1, [row(n % 2, 1) for n in range(40)]), 2, [row(n % 2, 0) for n in range(40)])
    found = compared(*copies(project), name="correct")
    assert (found["n_common"], outcomes(found)) == (3, ["best", "tied"])
    assert "a tie says little" in found["cautions"][0]
    assert "too few to tell" in found["headline"]


def test_no_interval_leaves_the_range_of_its_metric(root):
    interval = compared(*logs(root, "CC", "CI"))["runs"][1]["interval"]
    assert (interval["lower"], interval["upper"]) == (-1, 1)


def test_one_file_gives_its_columns_with_cost_and_time(root):
    path = promptfoo_log(root, {"small": wrong(15), "large": wrong(1)})
    found = run("compare", path, "--json").json
    assert [(one["part"], one["outcome"]) for one in found["metrics"]["pass"]["runs"]] == [(1, "behind"), (2, "best")]
    assert "usage/seconds" in found["metrics"]
    assert outcomes(compared(f"{path}::large", f"{path}::1", name="pass")) == ["best", "behind"]


def test_nothing_is_best_without_shared_examples(root):
    paths = [inspect_log(root, [sample(n + 10 * day, "q", "yes", "yes") for n in range(5)], day) for day in (1, 2)]
    found = compared(*paths)
    assert (found["n_common"], outcomes(found), found["headline"]) == (0, [None, None], "No metric can be compared.")
    assert [one["value"] for one in found["runs"]] == [None, None]


def edited_gold(root):
    return inspect_log(root, [sample(0, "riddle 0", "easier", "easier"), *inspect_samples(wrong(0))[1:]], 2)


@pytest.mark.parametrize(
    ("second", "words"),
    [
        (
            lambda root: inspect_log(root, wrong(0), 2, start=lambda log: log["eval"].update(task_version=2)),
            "not comparable",
        ),
        (edited_gold, "reference of 1 example is not the same"),
        (
            lambda root: inspect_log(root, wrong(0), 2, planned=50, edit=lambda log: log.update(status="cancelled")),
            "B was cancelled",
        ),
    ],
)
def test_runs_that_were_not_measured_alike_say_so_in_every_form(root, second, words):
    paths = inspect_log(root, wrong(20), 1), second(root)
    for form in ("text", "markdown", "json"):
        printed = " ".join(run("compare", *paths, "--format", form).out.split())
        assert words in printed
        assert "But see the cautions." in printed
    assert compared(*paths)["comparable"] is False


@pytest.mark.usefixtures("with_toy_format")
def test_a_contradicted_run_is_named(root):
    paths = write_quiz(root / "a.quiz", quiz_run(1e9)), write_quiz(root / "b.quiz", quiz_run(2e9, [1], accuracy=1.0))
    assert "B is contradicted" in run("compare", *paths).out


def test_one_run_other_formats_and_unknown_metrics_are_refused(root):
    first, second = logs(root, "CC", "CI")
    mistakes = {
        "two or more runs": (first, first),
        "is not an Inspect AI log": (first, promptfoo_log(root, "CC", 3)),
        "no run has a metric nope": (first, second, "--metric", "nope"),
    }
    for words, arguments in mistakes.items():
        done = run("compare", *arguments)
        assert done.code == 2
        assert words in done.err


def test_a_folder_with_one_series_says_why_its_older_run_is_left_out(root):
    logs(root, "CC", "CI")
    done = run("compare", root)
    assert done.code == 2
    assert "A folder stands for its latest runs only" in done.err


def test_markdown_holds_no_text_or_path_and_names_stay_text(root):
    paths = [inspect_log(root, wrong(day), day, start=lambda log: log["eval"].update(model=HOSTILE)) for day in (1, 2)]
    printed = run("compare", *paths, "--metric", "match", "--format", "markdown").out
    assert [text for text in ("riddle", root.name, " <b>", "[/bold]", *UNSAFE) if text in printed] == []
    assert "| match | 40 | 0.975 (0.871–0.996) tied | 0.950 (0.835–0.986) tied, −0.025 (" in printed


def test_forbidden_text_stays_out_of_the_list_of_examples(root):
    project = empty_project(root, policy="forbidden")
    paths = copies(run_on(run_on(project, 1, [row(0, 1)]), 2, [row(0, 0)]))
    shown = [run("compare", *paths, "--metric", "correct", *flags).out for flags in ((), ("--include-forbidden",))]
    assert ["question 0" in printed for printed in shown] == [False, True]


@pytest.mark.parametrize(
    ("patterns", "winner"),
    [
        ((wrong(0), wrong(20)), "A"),
        ((wrong(0), wrong(1)), None),
        ((wrong(0), wrong(1), wrong(20)), None),
        (
            ("C" * 20 + "E" * 20, wrong(10)),
            None,
        ),  # it is ahead on the 20 that it answered, and has 20 against 30 in all
    ],
)
def test_only_a_clear_winner_is_called_best(root, patterns, winner):
    paths = logs(root, *patterns)
    assert compared(*paths)["winner"] == winner
    (row,) = (text for text in run("compare", *paths).out.splitlines() if text.startswith("match"))
    assert ("best" in row) == bool(winner)
