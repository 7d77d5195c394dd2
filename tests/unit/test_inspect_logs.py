"""Inspect AI: the numbers, and what counts as honest. Expected values are worked out by hand."""

import math
import warnings
import zipfile

import pytest
from inspect_logs import sample

from evalglass_tui.formats.inspect_ai import log as log_module
from evalglass_tui.formats.inspect_ai.header import StoredMetric
from evalglass_tui.formats.inspect_ai.metrics import Item, possible_values
from evalglass_tui.formats.inspect_ai.values import NEWEST_RULES, reduce, reducer_named, to_number
from evalglass_tui.formats.logs.recognition import Release
from evalglass_tui.workspace.catalog import Catalog
from tests.support.loading import load_run
from tests.support.logs import figures, first_example, inspect_log, inspect_samples, notices, status

NAN = math.nan


def entry(log):
    return log["results"]["scores"][0]


def stores(**values):
    """Replaces the stored metrics, and drops the counts and reductions that the writer worked out."""

    def edit(log):
        metrics = {name: {"name": name, "value": value} for name, value in values.items()}
        log["results"]["scores"] = [{"name": "match", "scorer": "match", "metrics": metrics}]
        del log["reductions"]

    return edit


def scored(*values, **more):
    return [sample(n, "riddle", "yes", "yes", scores={"match": {"value": v}}, **more) for n, v in enumerate(values)]


def release(version):
    return lambda log: log["eval"]["packages"].update(inspect_ai=version)


@pytest.mark.parametrize(
    ("value", "number"),
    [("C", 1), ("P", 0.5), ("N", 0), ("c", 0), ("YES", 1), (" 0.75 ", 0.75), ("nan", 0), (True, 1), (3, 3), ([1], 0)],
)
def test_a_value_as_a_number(value, number):
    assert to_number(value) == number


@pytest.mark.parametrize(
    ("reducer", "expected"),
    [
        ("mean", 0.625),
        ("median", 0.75),
        ("max", "C"),
        ("min", "I"),
        ("mode", "C"),
        ("majority", NAN),  # two of five epochs
        ("at_least_2", 1),
        ("at_least_3", 0),
        ("pass_at_2", 5 / 6),  # of the six pairs among four epochs, only (P, I) has no C
        ("pass_k_2", 1 / 6),
        ("pass_at_5", NAN),
    ],
)
def test_reducers(reducer, expected):
    reduced = reduce(["P", "C", NAN, "I", "C"], reducer_named(reducer, NEWEST_RULES), 5)
    assert reduced == pytest.approx(expected, nan_ok=True)


def test_objects_reduce_by_key_and_lists_by_position():
    mean = reducer_named("mean", NEWEST_RULES)
    assert reduce([{"a": "C", "b": None}, NAN, {"a": "I", "b": 3}], mean, 3) == {"a": 0.5, "b": 3}
    assert reduce([[1, 0], [0, 0]], mean, 2) == [0.5, 0]


BY_KEY = {"group_key": "k", "metric": {"name": "mean"}}


@pytest.mark.parametrize(
    ("name", "group", "params", "expected"),
    [
        ("var", "", {}, 0.3),  # (3 * 0.4² + 2 * 0.6²) / 4
        ("stderr", "", {}, math.sqrt(0.06)),
        ("stderr", "", {"cluster": "k"}, 0.32),  # the sums are ±0.8: √(1.28 * 2) / 5
        ("y", "grouped", BY_KEY, 1 / 3),
        ("all", "grouped", BY_KEY, 0.6),
        ("all", "grouped", BY_KEY | {"all": "groups"}, 2 / 3),
        ("upper", "ci", {}, 0.6 + 2.776445 * math.sqrt(0.06)),  # t for 4 degrees of freedom, from a table
        ("lower", "ci_wilson", {}, 0.230724),
        ("I", "frequency", {}, 0.4),
    ],
)
def test_built_in_metrics(name, group, params, expected):
    items = [Item(value, {"k": key}) for value, key in zip("CCCII", "xxyyy", strict=True)]
    found = possible_values(StoredMetric(name, name, group, params, 0), items, Release.parse("0.3.298"))
    assert found == [pytest.approx(expected, abs=1e-6)]


@pytest.mark.parametrize("suffix", [".eval", ".json"])
def test_errors_are_unscored_clustered_by_kind_and_told(root, suffix):
    path = inspect_log(root, "CCIEE", suffix=suffix)
    assert (status(path), figures(path, "match")) == ("verified", (pytest.approx(2 / 3), 3, 5))
    assert [(c.code, c.count) for c in load_run(path).clusters] == [("error.TimeoutError", 2)]
    assert "2 of 5 samples ended in an error" in notices(path)
    assert dict(load_run(path).metrics["match"].remarks)["with errors as 0"].startswith("0.400")


def test_epochs_are_folded_before_the_interval(root):
    path = inspect_log(root, "CCCC CIEE IIII")
    measured = load_run(path).metrics["match"].measured
    assert (status(path), measured.value, measured.n, measured.interval.method) == ("verified", 0.5, 3, "student_t")
    assert [attempt.name for attempt in first_example(path).attempts] == [f"Epoch {n}" for n in (1, 2, 3, 4)]


def test_unreduced_epochs_are_checked_as_items_and_shown_by_example(root):
    path = inspect_log(
        root, "CC IE", start=lambda log: log["eval"]["config"].update(epochs_reducer=[]), edit=stores(accuracy=2 / 3)
    )
    assert (status(path), figures(path, "match")) == ("verified", (0.5, 2, 2))


@pytest.mark.parametrize(
    "forge",
    [
        lambda log: entry(log)["metrics"]["accuracy"].update(value=0.9),
        lambda log: entry(log)["metrics"]["stderr"].update(value=0.01),
        lambda log: entry(log).update(scored_samples=4),
        lambda log: log["results"].update(completed_samples=4),
        lambda log: log["results"].update(total_samples=5),
        lambda log: log["reductions"][0]["samples"][2].update(value=1.0),
        lambda log: log["reductions"][0]["samples"].pop(),
    ],
)
def test_each_stored_figure_is_checked(root, forge):
    assert status(inspect_log(root, "CCIE", edit=forge)) == "contradicted"


@pytest.mark.parametrize(("completed", "expected"), [(2, "contradicted"), (1, "unconfirmed")])
def test_an_unfinished_run_is_excused_only_if_its_results_cover_other_samples(root, completed, expected):
    def edit(log):
        stores(accuracy=1.0)(log)
        log["status"], log["results"]["completed_samples"] = "cancelled", completed

    assert status(inspect_log(root, "CI", edit=edit)) == expected


def test_categories_are_shown_as_shares_and_never_as_a_mean_of_0(root):
    def edit(log):
        stores(warm=0.75, cold=0.25)(log)
        for metric in entry(log)["metrics"].values():
            metric["group"] = "frequency"

    run = load_run(inspect_log(root, scored("warm", "warm", "cold", "warm"), edit=edit))
    values = {name: metric.measured.value for name, metric in run.metrics.items() if not metric.is_usage}
    assert (run.status, values, len(run.scores.rows_of("match/warm"))) == (
        "verified",
        {"match/warm": 0.75, "match/cold": 0.25},
        4,
    )


def test_a_selected_sample_that_is_missing_is_noticed(root):
    assert status(inspect_log(root, "CC", planned=3)) == "unconfirmed"


def test_a_score_that_inspect_cannot_read_counts_as_0_and_is_told(root):
    path = inspect_log(root, scored("C", "correct"))
    assert (status(path), figures(path, "match")) == ("verified", (0.5, 2, 2))
    assert "counts as 0 the 1 score that it cannot read" in notices(path)
    assert load_run(path).clusters[0].message == "Inspect counts 'correct' as 0"


def test_nan_is_unscored(root):
    path = inspect_log(root, scored(1, NAN, 0.5), edit=stores(mean=0.75))
    assert status(path) == "verified"
    assert figures(path, "match") == (0.75, 2, 3)
    assert "gave no value" in notices(path)


def test_each_key_of_a_value_is_a_metric(root):
    def edit(log):
        stores(mean=2.5)(log)
        entry(log)["name"] = "tone"

    path = inspect_log(root, scored({"tone": 2}, {"tone": 3}, {"tone": None}), edit=edit)
    assert (status(path), figures(path, "match/tone")) == ("verified", (2.5, 2, 3))


def test_a_custom_metric_is_shown_as_stored(root):
    run = load_run(inspect_log(root, "CI", edit=stores(accuracy=0.5, worst=0.125)))
    custom = run.metrics["match/worst"]
    assert (run.status, custom.measured.value, custom.measured.interval) == ("unconfirmed", 0.125, None)
    assert (custom.caution, run.metrics["match"].caution) == ("as stored", "")


def test_a_custom_metric_may_have_a_built_in_name(root):
    def declare(log):
        log["eval"]["scorers"][0]["metrics"] = [{"name": "accuracy"}]

    assert status(inspect_log(root, "CI", start=declare, edit=stores(accuracy=0.7))) == "unconfirmed"


def test_values_that_only_a_custom_conversion_can_read_are_not_shown_as_0(root):
    def edit(log):
        stores(accuracy=0.5)(log)
        entry(log)["metrics"]["accuracy"]["params"] = {"to_float": "mine"}

    run = load_run(inspect_log(root, scored("warm", "cold"), edit=edit))
    assert (run.status, run.metrics["match"].measured.value, run.scores.status[0]) == ("unconfirmed", 0.5, "pooled")


@pytest.mark.parametrize(
    ("reducer", "accuracy", "expected"),
    [
        ("mine", 0.5, "unconfirmed"),
        ("min", 0.5, "unconfirmed"),
        ("mine", 0.9, "contradicted"),
        ("min", 0.9, "contradicted"),
    ],
)
def test_a_reducer_that_cannot_be_repeated_must_still_give_the_metrics(root, reducer, accuracy, expected):
    def edit(log):
        entry(log)["reducer"] = log["reductions"][0]["reducer"] = reducer
        entry(log)["metrics"]["accuracy"]["value"] = accuracy

    assert status(inspect_log(root, "CI IC", edit=edit)) == expected


@pytest.mark.parametrize(("accuracy", "expected"), [(1.0, "verified"), (0.5, "unconfirmed"), (0.0, "contradicted")])
def test_results_from_before_an_edit_are_stale_but_honest(root, accuracy, expected):
    samples = scored("C", "C")
    samples[1]["scores"]["match"]["history"] = [{"value": "I"}, {"value": "C", "provenance": {"timestamp": "t"}}]
    path = inspect_log(root, samples, edit=stores(accuracy=accuracy))
    assert (status(path), figures(path, "match")[0]) == (expected, 1.0)


@pytest.mark.parametrize(("version", "expected"), [("0.3.220", "verified"), ("0.3.298", "contradicted")])
def test_an_older_release_leaves_out_a_scored_sample_with_an_error(root, version, expected):
    samples = inspect_samples("CI")
    samples[1]["error"] = {"message": "late"}
    assert status(inspect_log(root, samples, start=release(version), edit=stores(accuracy=1.0))) == expected


@pytest.mark.parametrize(("version", "expected"), [("0.3.60", "verified"), ("0.3.64", "contradicted")])
def test_an_older_release_divides_the_variance_by_n(root, version, expected):
    def start(log):
        release(version)(log)
        log["eval"]["scorers"][0]["metrics"] = [{"name": "inspect_ai/var"}]

    assert status(inspect_log(root, "CI", start=start, edit=stores(var=0.25))) == expected


def test_a_random_figure_does_not_stand_in_the_way(root):
    path = inspect_log(root, "CI", edit=stores(accuracy=0.5, bootstrap_stderr=0.3))
    assert status(path) == "verified"
    assert "drawn at random" in notices(path)


def test_of_two_members_with_one_name_the_last_counts(root):
    first_try, samples = inspect_samples("E"), inspect_samples("CI")
    with warnings.catch_warnings(action="ignore"):
        path = inspect_log(root, first_try + samples, method=zipfile.ZIP_DEFLATED, ends=False)
    assert figures(path, "match") == (0.5, 2, 2)


def test_a_running_log_has_figures_and_progress(root):
    run = load_run(inspect_log(root, "CCIE", planned=10, ends=False))
    assert (run.status, run.unfinished.progress, run.metrics["match"].measured.n) == ("unconfirmed", "4 of 10 done", 3)
    assert load_run(inspect_log(root, [], planned=10, ends=False)).metrics["match"].measured.value is None


def test_a_log_without_samples_takes_its_items_from_the_reductions(root):
    def edit(log):
        stores(accuracy=0.5)(log)
        log["reductions"] = [{"scorer": "match", "samples": [{"sample_id": n, "value": n} for n in (0, 1)]}]

    path = inspect_log(root, [], edit=edit)
    assert (status(path), figures(path, "match")) == ("unconfirmed", (0.5, 2, 2))


def test_a_limit_is_told(root):
    path = inspect_log(root, "CI", start=lambda log: log["eval"]["dataset"].update(samples=500))
    assert "only 2 of the dataset's 500" in notices(path)


def test_usage_is_a_mean_for_each_example(root):
    samples = [one | {"working_time": time} for one, time in zip(inspect_samples("CC CE"), (1, 3, 6, 60), strict=True)]
    assert figures(inspect_log(root, samples), "usage/seconds") == (4, 2, 2)


@pytest.mark.parametrize("suffix", [".eval", ".json"])
def test_the_conversation_has_its_calls_results_and_attachments(root, suffix):
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "see"}, {"type": "image", "image": "attachment://a"}]},
        {"role": "assistant", "content": "", "tool_calls": [{"id": "1", "function": "zoom", "arguments": {"by": 2}}]},
        {"role": "tool", "function": "zoom", "content": "attachment://gone", "error": {"message": "too far"}},
    ]
    one = sample("a/../b", "q", "yes", "yes", messages=messages, attachments={"a": "data:image/png;base64,AAAAAAAA"})
    assert first_example(inspect_log(root, [one], suffix=suffix)).attempts[0].conversation == [
        {"role": "user", "content": "see\n[image/png, 6 bytes]"},
        {"role": "assistant", "content": "", "tool_calls": [{"function": "zoom", "arguments": {"by": 2}}]},
        {"role": "tool", "name": "zoom", "content": "attachment://gone", "error": "too far"},
    ]


def test_finding_and_the_first_frame_read_no_sample(root, monkeypatch):
    path, catalog = inspect_log(root, "CCCI"), Catalog()
    monkeypatch.delattr(log_module.Log, "add")
    summary = catalog.format("inspect").stored_summary(catalog.find_one(path))
    assert (summary.is_stored_only, summary.title, summary.metrics["match"].measured.value) == (True, "timetable", 0.75)
