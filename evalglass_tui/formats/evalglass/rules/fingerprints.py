"""The ten fingerprints, or dimensions, that tie a run to the project it came from, computed as EvalGlass does."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from evalglass_tui.formats.evalglass.schema.config import Config, Gating, Judge, MetricSpec
from evalglass_tui.json_codec import canonical_json

DIMENSIONS = {
    "framework": "the EvalGlass version",
    "metric_spec": "the metrics' definitions",
    "evaluator": "which evaluator each metric names",
    "dataset": "the list of datasets",
    "policy": "the data policies in use",
    "authority": "the rules for gating",
    "example": "the example ids or their order",
    "evidence": "the number of examples",
    "baseline": "which baseline the config names",
    "config": "the run's settings",
}
"""Each fingerprint's name, with what it covers in words."""
PARTICULARS = {
    "metric_spec": "names, versions, types, directions, aggregations, ranges",
    "dataset": "names, versions, statuses",
    "authority": "statuses, thresholds, approvals, calibrations, params, scopes",
    "config": "id, output folder, judge, rubrics, lanes",
}
"""The details that some of the fingerprints cover, in words."""
GATING_DIMENSIONS = ("framework", "metric_spec", "evaluator", "dataset", "config", "policy")
"""The fingerprints in which two runs must agree to be comparable."""


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def digest(value: Any) -> str:
    """Returns the SHA-256 of a value's canonical JSON."""
    return text_digest(canonical_json(value))


def framework_name(fingerprint: str | None) -> str | None:
    """Returns the EvalGlass release that has this fingerprint, found by trying version numbers, or None."""
    names = (f"evalglass@{major}.{minor}.{patch}" for major in range(2) for minor in range(10) for patch in range(10))
    return next((name for name in names if digest(name) == fingerprint), None)


def example_digests(ids: Sequence[str]) -> dict[str, str]:
    """Returns the two fingerprints that follow from a run's example ids."""
    return {"example": _digest_of_ids(tuple(ids)), "evidence": digest({"example_count": len(ids)})}


_digest_of_ids = lru_cache(1)(digest)  # a review asks about the same ids for both runs, and for their sources


def rebuilds_examples(ids: Sequence[str], dimensions: Mapping[str, str]) -> bool:
    """Whether these example ids, in this order, give a run's `example` and `evidence` fingerprints."""
    return example_digests(ids).items() <= dimensions.items()


def config_digests(config: Config, gating: Mapping[str, Gating], rubric_texts: Mapping[str, str]) -> dict[str, str]:
    """Returns the fingerprints that follow from a config.

    One is left out if a calibration or rubric file that it covers is not at hand.
    """
    policies = [source.data_policy for source in config.sources]
    policies += [lane.data_policy for lane in config.lanes if lane.enabled]
    covered: dict[str, Any] = {
        "metric_spec": [definition_fields(spec) for spec in config.metrics],
        "evaluator": [spec.evaluator_ref for spec in config.metrics],
        "dataset": [
            {"name": dataset.name, "version": dataset.version, "status": dataset.status} for dataset in config.datasets
        ],
        "policy": sorted(set(policies)),
        "baseline": config.baseline.path,
    }
    if all(spec.name in gating for spec in config.metrics):
        covered["authority"] = {spec.name: authority_fields(spec, gating[spec.name]) for spec in config.metrics}
    if all(spec.name in rubric_texts for spec in config.metrics if spec.rubric):
        covered["config"] = _config_fields(config, rubric_texts)
    return {dimension: digest(value) for dimension, value in covered.items()}


def authority_fields(spec: MetricSpec, gating: Gating) -> dict[str, Any]:
    """Returns what the `authority` fingerprint covers of one metric."""
    fields = asdict(gating) | {"params": spec.params}
    optional = {
        "judge_capability": fields.pop("judge_capability"),
        "applies_to": {key: value if isinstance(value, list) else [value] for key, value in spec.applies_to.items()},
        "sources": [{"name": binding.name, "role": binding.role} for binding in spec.sources],
    }
    return fields | {key: value for key, value in optional.items() if value}


def definition_fields(spec: MetricSpec) -> dict[str, Any]:
    """Returns what the `metric_spec` fingerprint covers of one metric."""
    always = ("name", "version", "lens", "granularity", "score_type", "direction", "evaluator_ref", "aggregation")
    only_if_set = ("score_range", "profile", "required_evidence", "prerequisites")
    keys = [*always, "emits"]
    keys += [key for key in only_if_set if getattr(spec, key)]
    return {key: getattr(spec, key) for key in keys}


def _config_fields(config: Config, rubric_texts: Mapping[str, str]) -> dict[str, Any]:
    """Returns what the `config` fingerprint covers."""
    rubrics = {
        spec.name: {
            "rubric": spec.rubric.path,
            "rubric_version": spec.rubric.version,
            "prompt_ref": spec.rubric.prompt_ref,
            "model_ref": spec.rubric.model_ref,
            "parser_version": spec.rubric.parser_version,
            "rubric_fingerprint": f"sha256:{text_digest(rubric_texts[spec.name])}",
        }
        for spec in config.metrics
        if spec.rubric
    }
    judge = _judge_fields(config.judge) if config.judge else None
    settings: dict[str, Any] = {
        "run_id": config.run.id,
        "output_dir": config.output.dir,
        "judge": judge,
        "rubrics": rubrics,
    }
    if config.lanes:
        settings["lanes"] = [dict(lane) for lane in config.lanes]
    return settings


def _judge_fields(judge: Judge) -> dict[str, Any]:
    """Returns what the `config` fingerprint covers of the judge."""
    if judge.adapter == "openai_compatible":
        return {key: value for key, value in judge if key not in ("default_value", "command")}
    return {"adapter": judge.adapter, "default_value": judge.default_value if judge.adapter == "fake" else None}


def differing_dimensions(
    parent: Mapping[str, str], candidate: Mapping[str, str], among: Iterable[str] = DIMENSIONS
) -> list[str]:
    """Returns the dimensions, of those in `among`, in which two runs' fingerprints differ."""
    return [name for name in among if parent.get(name) != candidate.get(name)]


def baseline_state(requested: bool, changed_gating: list[str] | None) -> str:
    """Returns EvalGlass's code for how a run stands to its baseline.

    `changed_gating` lists the gating dimensions in which the two differ, and is None when there is no baseline.
    """
    if not requested:
        return "comparison_not_requested"
    if changed_gating is None:
        return "missing_baseline"
    return "not_comparable" if changed_gating else "comparable"
