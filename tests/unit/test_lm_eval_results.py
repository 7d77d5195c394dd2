"""lm-evaluation-harness: the numbers, and what counts as honest. Expected values are worked out by hand."""

import json
import math

import pytest
from lm_eval_results import choice_row

from evalglass_tui.formats.lm_eval.tasks import apply_aggregation
from tests.support.loading import load_run
from tests.support.logs import figures, first_example, lm_eval_log, lm_eval_rows, notices, status

METRIC = "quiz/exact_match"
PAIRS = [[1, 1], [1, 1], [1, 0], [0, 1], [0, 0]]


def samples_of(path):
    return next(path.parent.glob("samples_quiz_*"))


def edit_rows(path, edit):
    rows = [json.loads(line) for line in samples_of(path).read_text().splitlines()]
    edit(rows)
    samples_of(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize(
    ("aggregation", "values", "expected"),
    [
        ("mean", [True, False, 0.5], 0.5),
        ("nanmean", [1, math.nan, 2], 1.5),
        ("median", [9, 1, 5, 3], 5),
        ("perplexity", [-1, -3], math.exp(2)),
        ("weighted_perplexity", [[-2, 1], [-4, 5]], math.e),
        ("bits_per_byte", [[-2, 1], [-4, 5]], 1 / math.log(2)),
        ("f1", PAIRS, 2 / 3),
        ("matthews_corrcoef", PAIRS, 1 / 6),  # (2 * 1 - 1 * 1) / √(3 * 3 * 2 * 2)
        ("matthews_corrcoef", [[1, 1], [0, 1]], 0),
        ("brier_score", [[1, "[0.2 0.8]"], [0, "[0.5\n 0.5]"]], 0.29),
        ("mean", ["1"], None),
        ("bleu", [["a", "a"]], None),
    ],
)
def test_aggregations(aggregation, values, expected):
    assert apply_aggregation(aggregation, values) == pytest.approx(expected)


def test_an_honest_run(root):
    path = lm_eval_log(root, "CCCI")
    assert (status(path), figures(path, METRIC), notices(path)) == ("verified", (0.75, 4, 4), "")


@pytest.mark.parametrize(
    "forge",
    [
        lambda results: results["results"]["quiz"].update({"exact_match,none": 0.8}),
        lambda results: results["results"]["quiz"].update({"exact_match_stderr,none": 0.1}),
        lambda results: results["n-samples"]["quiz"].update(effective=3),
        lambda results: results["n-samples"]["quiz"].update(effective=5),
    ],
)
def test_each_stored_figure_is_checked(root, forge):
    assert status(lm_eval_log(root, "CCCI", edit=forge)) == "contradicted"


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda rows: rows[3].update(exact_match=1), "contradicted"),
        (lambda rows: rows.reverse(), "contradicted"),
        (lambda rows: rows[3].update(target="no"), "contradicted"),
        (lambda rows: rows[3]["arguments"]["gen_args_0"].update(arg_0="easier"), "contradicted"),
        (lambda rows: rows[3]["doc"].update(image="<Image>"), "unconfirmed"),
    ],
)
def test_the_samples_are_held_against_the_results_and_hashes(root, edit, expected):
    assert status(edit_rows(lm_eval_log(root, "CCCI"), edit)) == expected


def test_without_samples_the_figures_are_shown_as_stored(root):
    samples_of(path := lm_eval_log(root, "CCCI")).unlink()
    metric = load_run(path).metrics[METRIC]
    assert (status(path), figures(path, METRIC)) == ("unconfirmed", (0.75, 4, 4))
    assert (metric.caution, metric.measured.interval.method) == ("as stored", "stored_stderr")


def test_a_limit_is_told(root):
    path = lm_eval_log(root, "CI", edit=lambda results: results["n-samples"]["quiz"].update(original=90))
    assert status(path) == "verified"
    assert "--limit: 2 of 90 in quiz" in notices(path)


def aggregating_by(aggregation, value, version="0.4.13"):
    def edit(results):
        results["configs"]["quiz"]["metric_list"][0]["aggregation"] = aggregation
        results["results"]["quiz"]["exact_match,none"] = value
        results["lm_eval_version"] = version

    return edit


def test_a_function_is_never_run(root):
    text = f"def mine(items):\n    open({str(root / 'ran')!r}, 'w')"
    run = load_run(lm_eval_log(root, "CI", edit=aggregating_by(text, 7.0)))
    assert run.status == "unconfirmed"
    assert run.metrics[METRIC].measured.value == 7
    assert not (root / "ran").exists()
    assert not run.scores.is_unscored.any()


@pytest.mark.parametrize(("version", "expected"), [("0.4.11", "verified"), ("0.4.12", "contradicted")])
def test_an_older_release_does_not_sort_for_the_median(root, version, expected):
    path = lm_eval_log(root, "CIC", edit=aggregating_by("median", 0.0, version))
    assert (status(path), figures(path, METRIC)[0]) == (expected, 1)


@pytest.mark.parametrize(
    ("value", "stderr", "version", "expected"),
    [
        (4 / 6, math.sqrt((12 * 0.0625 + 2 * 0.25) / 4 / 6), "0.4.13", "verified"),
        (0.625, math.sqrt(0.0625 + 0.25) / 2, "0.4.13", "verified"),
        (0.625, 0.01, "0.4.13", "contradicted"),
        (0.7, "N/A", "0.4.13", "contradicted"),
        (0.7, "N/A", "0.4.9", "unconfirmed"),
    ],
)
def test_a_group_is_a_weighted_or_plain_mean_of_its_tasks(root, value, stderr, version, expected):
    """One task has 3 of 4 right, with a standard error of 0.25. The other has 1 of 2, with one of 0.5."""

    def edit(results):
        results["results"]["both"] = {"exact_match,none": value, "exact_match_stderr,none": stderr}
        results |= {"group_subtasks": {"both": ["inner", "other"], "inner": ["quiz"]}, "lm_eval_version": version}

    run = load_run(lm_eval_log(root, {"quiz": "CCCI", "other": "CI"}, edit=edit))
    group = run.metrics["both/exact_match"]
    assert (run.status, group.measured.n, group.measured.interval) == (expected, 6, None)


def test_a_group_can_have_no_standard_error_if_a_task_has_none(root):
    def edit(results):
        results["results"]["quiz"]["exact_match_stderr,none"] = "N/A"
        results["results"]["all"] = {"exact_match,none": 0.5, "exact_match_stderr,none": 0.001}
        results["group_subtasks"] = {"all": ["quiz"]}

    assert status(lm_eval_log(root, "CI", edit=edit)) == "contradicted"


def test_rows_with_no_filter_belong_to_the_filters_in_turn(root):
    def edit(results):
        results["configs"]["quiz"]["filter_list"] = [{"name": "strict"}, {"name": "loose"}]
        results["results"]["quiz"] = {"alias": "quiz", "exact_match,strict": 0.0, "exact_match,loose": 0.5}
        results["n-samples"]["quiz"] = {"original": 2, "effective": 2}

    rows = [row | {"doc_id": n % 2, "filter": None} for n, row in enumerate(lm_eval_rows("II") + lm_eval_rows("CI"))]
    path = lm_eval_log(root, rows, edit=edit)
    assert (status(path), figures(path, f"{METRIC},strict"), figures(path, f"{METRIC},loose")) == (
        "verified",
        (0, 2, 2),
        (0.5, 2, 2),
    )


def test_equal_documents_are_different_examples(root):
    assert figures(lm_eval_log(root, lm_eval_rows("C") + lm_eval_rows("I")), METRIC) == (0.5, 2, 2)


def test_release_0_4_2_has_one_array_named_after_the_model(root):
    path = lm_eval_log(root, "CI", edit=lambda results: results["config"].update(model_args="pretrained=a/b"))
    rows = [json.loads(line) for line in samples_of(path).read_text().splitlines()]
    (root / "pretrained__a__b_quiz.jsonl").write_text(json.dumps(rows, indent=2))
    path = path.rename(root / "results.json")
    assert (status(path), first_example(path).output) == ("verified", "yes")


def test_choices_come_with_their_likelihoods(root):
    doc = {"question": "which?", "choices": ["oak", "elm", "ash"], "label": 2}
    example = first_example(lm_eval_log(root, [choice_row(doc, [-9.5, -0.25, -10.0])] * 2))
    assert (example.output, example.reference) == ("elm", "ash")
    assert example.attempts[0].choices == [
        ("oak", -9.5, False, False),
        ("elm", -0.25, True, False),
        ("ash", -10, False, True),
    ]


@pytest.mark.parametrize(
    ("config", "value", "expected"),
    [
        ({}, 75.0, "unconfirmed"),  # a task that is written as a class
        ({}, 0.75, "verified"),
        ({"doc_to_text": "{{question}}"}, 75.0, "contradicted"),  # it takes the default metrics
        ({"metric_list": [{"metric": "exact_match"}]}, 75.0, "contradicted"),
    ],
)
def test_only_a_figure_whose_aggregation_is_known_can_be_contradicted(root, config, value, expected):
    def edit(results):
        results["configs"]["quiz"] = config
        results["results"]["quiz"]["exact_match,none"] = value

    assert status(lm_eval_log(root, "CCCI", edit=edit)) == expected


def test_an_undeclared_f1_may_be_a_plain_mean(root):
    rows = [row | {"metrics": ["f1"], "f1": value} for row, value in zip(lm_eval_rows("CC"), (0.5, 1.0), strict=True)]
    path = lm_eval_log(root, rows, edit=lambda results: results["configs"].update(quiz={}))
    assert (status(path), figures(path, "quiz/f1")) == ("verified", (0.75, 2, 2))


def test_samples_inside_the_results_are_read(root):
    rows = [{"doc_id": n} | row for n, row in enumerate(lm_eval_rows("CCCI"))]
    path = lm_eval_log(root, "CCCI", edit=lambda results: results.update(samples={"quiz": rows}, task_hashes={}))
    samples_of(path).unlink()
    assert (status(path), first_example(path).output) == ("verified", "yes")


def test_an_early_file_with_no_standard_error_at_all_is_recognised(root):
    root.mkdir(exist_ok=True)
    results = {
        "results": {"wikitext": {"word_perplexity": 9.5}},
        "versions": {"wikitext": 1},
        "config": {"num_fewshot": 0},
    }
    (root / "result.json").write_text(json.dumps(results))
    assert figures(root, "wikitext/word_perplexity")[0] == 9.5


def asking(prompts, ending, **doc):
    """Two rows in which each request has one of these prompts, and the first is the likeliest but wrong."""
    row = choice_row(
        {"question": "", "choices": [ending] * len(prompts), "label": 1} | doc, [-1.0, -2.0][: len(prompts)]
    )
    for request, prompt in zip(row["arguments"].values(), prompts, strict=True):
        request["arg_0"] = prompt
    return [row | {"target": ending}] * 2


@pytest.mark.parametrize(
    ("template", "start", "options"),
    [
        ("{}", "It fit in ", ["the box", "the bag"]),
        ("{}", "所以", ["小明", "小红"]),
        ("<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n", "", ["Al", "Bo"]),
    ],
)
def test_choices_that_differ_in_their_context_are_shown_by_that(root, template, start, options):
    rows = asking([template.format(start + option) for option in options], "well.", options=options)
    example = first_example(lm_eval_log(root, rows))
    assert [choice.text.split()[: len(options[0].split())] for choice in example.attempts[0].choices] == [
        option.split() for option in options
    ]
    assert [(choice.is_chosen, choice.is_expected) for choice in example.attempts[0].choices] == [
        (True, False),
        (False, True),
    ]
    assert example.preview.startswith(f"{start}[{options[0]} | {options[1]}]")


@pytest.mark.parametrize(
    "prompt",
    [
        "Be kind.\n\nOld?\n\n{}\n\nAnswer:",
        "<|im_start|>user\nOld?<|im_end|><|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n",
        "<|start_header_id|>user<|end_header_id|>\n\n{}<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
        "<s>[INST] Old? [/INST] Yes</s>[INST] {} [/INST]",
        "<bos><start_of_turn>user\n{}<end_of_turn>\n<start_of_turn>model\n",
        '[{{"role": "system", "content": "Be kind."}}, {{"role": "user", "content": "\\u4f60\\u597d\\u5417\\u5462"}}]',
    ],
)
def test_a_preview_starts_with_the_question(root, prompt):
    question = "你好吗呢"
    rows = asking([prompt.format(question)] * 2, "yes", question=question)
    assert first_example(lm_eval_log(root, rows)).preview.removesuffix("\n\nAnswer:") == question
