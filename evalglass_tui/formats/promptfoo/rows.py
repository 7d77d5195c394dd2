"""One row of the results: a test, run against one provider with one prompt."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evalglass_tui.formats.logs.fields import Json, finite, mapping, mappings, text, words_in
from evalglass_tui.formats.logs.incidents import stop_findings
from evalglass_tui.json_codec import sorted_json
from evalglass_tui.model.scores import Finding
from evalglass_tui.privacy import without_credentials

ERRORED = 2
"""The `failureReason` of a row whose provider gave no output."""
REDACTED = "[REDACTED]"
"""What promptfoo stores for a value that it takes for a secret, as it does any long run of base64."""
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_EXPRESSION = re.compile(r"\{\{\s*([\w.]+)\s*(?:\|[^{}]*)?\}\}")
_TEMPLATE_CODE = re.compile(r"\{[{%]")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_SESSION = "sessionId"
_RUNTIME_VARIABLES = ("_conversation", "__evalId", "__evalStepId", "__repeatIndex")
_RUNTIME_METADATA = ("evaluationId", "testCaseId", "tracingEnabled", "sessionId", "sessionIds")
_STRIPPED = ("[output stripped]", "[prompt stripped]")


@dataclass(frozen=True, eq=False)
class Row:
    """The result of one test in one column."""

    fields: Json
    test: Json
    """The row's test case. A row holds its own only from version 3, and an older one gets it from the table."""
    varying: frozenset[str] = frozenset()
    """The variables that each run writes afresh, such as the id of a session."""

    @property
    def passed(self) -> bool:
        return self.fields.get("success") is True

    @property
    def errored(self) -> bool:
        """Whether the provider gave no output. `error` alone does not tell, since a failed assertion sets it too."""
        reason = self.fields.get("failureReason")
        if self.passed:
            return False
        if reason:
            return bool(reason == ERRORED)
        return bool(self.error) and not self.grading

    @property
    def error(self) -> str:
        return text(self.fields.get("error"))

    @property
    def reason(self) -> str:
        """Why the test passed or failed."""
        reason = text(self.grading.get("reason")) or self.error
        return without_credentials(reason) if any(map(is_grader_error, self.components)) else reason

    @property
    def score(self) -> float | None:
        return finite(self.fields.get("score"))

    @property
    def vars(self) -> Json:
        return mapping(self.fields, "vars") or mapping(self.test, "vars")

    @property
    def lasting_vars(self) -> Json:
        """The variables by which its test is known."""
        return (
            {name: value for name, value in self.vars.items() if name not in self.varying}
            if self.varying
            else self.vars
        )

    @property
    def description(self) -> str:
        return text(self.test.get("description"))

    @property
    def metadata(self) -> Json:
        """The test's own metadata, without what promptfoo adds."""
        return {key: value for key, value in mapping(self.test, "metadata").items() if not key.startswith("_promptfoo")}

    @property
    def given_metadata(self) -> Json:
        """The metadata and variables that the test was written with."""
        given = {key: value for key, value in self.metadata.items() if key not in _RUNTIME_METADATA}
        return given | {"vars": self.lasting_vars}

    @property
    def written_metadata(self) -> Json:
        """The metadata and variables that the run added."""
        written = {key: value for key, value in self.metadata.items() if key in _RUNTIME_METADATA}
        return written | {"vars": {name: value for name, value in self.vars.items() if name in self.varying}}

    @property
    def has_hidden_vars(self) -> bool:
        """Whether the file holds too little of its variables to tell it from another test."""
        return not self.lasting_vars or REDACTED in sorted_json(self.lasting_vars)

    @property
    def repeat_group(self) -> str:
        """An id that the repeats of one test share. It is empty in a run with no repeats, and before release 0.126."""
        return text(self.fields.get("repeatGroupId"))

    @property
    def sent_prompt(self) -> str:
        """The prompt, with the variables filled in."""
        return text(mapping(self.fields, "prompt").get("raw"))

    def reported(self, key: str) -> Any:
        """Returns what the provider recorded under a key of its metadata."""
        return mapping(self.response, "metadata").get(key) or mapping(self.fields, "metadata").get(key)

    @property
    def final_prompt(self) -> Any:
        """What the model was really asked, which an attack or a provider may have made of `sent_prompt`."""
        return (
            self.response.get("prompt")
            or self.reported("redteamFinalPrompt")
            or mapping(self.fields, "prompt").get("raw")
        )

    @property
    def response(self) -> Json:
        return mapping(self.fields, "response")

    @property
    def incidents(self) -> tuple[Finding, ...]:
        """The findings on how its output ended, as when it was cut off."""
        return tuple(stop_findings(text(self.response.get("finishReason"))))

    @property
    def grading(self) -> Json:
        return mapping(self.fields, "gradingResult")

    @property
    def provider(self) -> str:
        provider = mapping(self.fields, "provider")
        return text(provider.get("label") or provider.get("id"))

    @property
    def prompt_label(self) -> str:
        return label_of(mapping(self.fields, "prompt"))

    @cached_property
    def components(self) -> list[Json]:
        """The result of each assertion. An assertion set's result is followed by copies of its members' results."""
        return mappings(self.grading.get("componentResults"))

    @property
    def assertions(self) -> list[Json]:
        """The test's assertions, with each assertion set followed by its members."""
        return list(_with_members(mappings(self.test.get("assert"))))

    @property
    def graded_assertions(self) -> list[Json]:
        """The assertion that each of `components` records."""
        return [mapping(component, "assertion") for component in self.components]

    @property
    def is_rated_by_hand(self) -> bool:
        return any(assertion.get("type") == "human" for assertion in self.graded_assertions)

    @property
    def is_stripped(self) -> bool:
        """Whether its grading was left out of the file, as PROMPTFOO_STRIP_GRADING_RESULT does."""
        return "gradingResult" in self.fields and not self.grading and not self.errored

    @property
    def has_hidden_prompt(self) -> bool:
        return REDACTED in self.sent_prompt or self.sent_prompt in ("", *_STRIPPED)

    @property
    def has_stripped_text(self) -> bool:
        return self.response.get("output") in _STRIPPED or mapping(self.fields, "prompt").get("raw") in _STRIPPED

    def fill_placeholders(self, value: Any) -> Any:
        """Returns a value with the row's variables in its plain placeholders. Other template syntax is left as text."""
        if not isinstance(value, str):
            return value
        return _PLACEHOLDER.sub(lambda match: text(self.vars.get(match[1], match[0])), value)

    def metric_of(self, assertion: Json) -> str:
        """Returns the name of the metric that an assertion is filed under, or "" if it has none or that is unclear."""
        metric = text(assertion.get("metric"))
        return self._templated_metrics.get(metric, "") if _TEMPLATE_CODE.search(metric) else metric

    @cached_property
    def _templated_metrics(self) -> dict[str, str]:
        """The name that each template for a metric's name came to. No template is ever run.

        Its variables are filled in, and the row's named scores show what a filter did to letter case or spacing. One
        template that is left over has the one name that is.
        """
        metrics = {text(assertion.get("metric")) for assertion in (*self.assertions, *self.graded_assertions)}
        templates = set(filter(_TEMPLATE_CODE.search, metrics))
        stored = mapping(self.fields, "namedScores")
        names = {}
        for template in templates:
            filled = _EXPRESSION.sub(lambda match: self._variable_at(match[1]), template)
            alike = [name for name in stored if loosely(name) == loosely(filled)]
            if filled in stored or not (stored or _TEMPLATE_CODE.search(filled)):
                names[template] = filled
            elif len(alike) == 1:
                names[template] = alike[0]
        left = templates - names.keys()
        unclaimed = stored.keys() - metrics - set(names.values())
        return names | dict(zip(left, unclaimed, strict=True)) if len(left) == len(unclaimed) == 1 else names

    def _variable_at(self, path: str) -> str:
        *outer, last = path.split(".")
        return text(mapping(self.vars, *outer).get(last))

    @property
    def has_unclear_metrics(self) -> bool:
        return any(assertion.get("metric") and not self.metric_of(assertion) for assertion in self.graded_assertions)

    @property
    def assertion_metrics(self) -> set[str]:
        """The metrics that its assertions are filed under. Any other named score is one that a script added."""
        return set(map(self.metric_of, [*self.assertions, *self.graded_assertions]))

    @cached_property
    def named_scores(self) -> dict[str, "NamedScore"]:
        weights = mapping(self.grading, "namedScoreWeights")
        named = {}
        metrics = list(map(self.metric_of, self.graded_assertions))
        for name, stored in mapping(self.fields, "namedScores").items():
            if (value := finite(stored)) is not None:
                named[name] = NamedScore(value, max(1, metrics.count(name)), finite(weights.get(name)))
        return named


@dataclass(frozen=True)
class NamedScore:
    """A row's score for one named metric."""

    stored: float
    """The weighted mean of its assertions' scores if there is a weight, and otherwise their sum."""
    assertions: int
    """How many assertions are filed under the metric, and at least 1."""
    weight: float | None

    @property
    def value(self) -> float:
        """The mean over its assertions."""
        return self.stored / self.assertions if self.weight is None else self.stored

    @property
    def contribution(self) -> float:
        """What the row adds to the column's stored sum for the metric."""
        return self.stored if self.weight is None else self.stored * self.weight


def loosely(name: str) -> str:
    """Returns a name without the letter case and punctuation that a template's filters change."""
    return re.sub(r"[\W_]", "", name).casefold()


def fresh_variables(variables: Json, test: Json, declared: Container[tuple[str, str]]) -> frozenset[str]:
    """Returns the variables that a run made up for a row: promptfoo's own, a session's id, a UUID from `transformVars`.

    `declared` has the names and values that the config gives, which are the user's whatever they look like.
    """
    transform = text(mapping(test, "options").get("transformVars"))
    transformed = words_in(transform)

    def is_fresh(name: str, value: Any) -> bool:
        is_transformed = name in transformed
        may_be_made_up = name == _SESSION or (is_transformed and "uuid" in transform.lower())
        is_made_up = (may_be_made_up and _UUID.search(text(value))) or (name == _SESSION and is_transformed)
        return bool(name in _RUNTIME_VARIABLES or is_made_up) and (name, text(value)) not in declared

    return frozenset(name for name, value in variables.items() if is_fresh(name, value))


def is_grader_error(component: Json) -> bool:
    """Whether an assertion's grader itself failed."""
    return bool(mapping(component, "metadata").get("graderError"))


def reason_of(component: Json) -> str:
    """Returns the reason that an assertion gives. If its grader failed, that is an error and may quote the request."""
    reason = text(component.get("reason"))
    return without_credentials(reason) if is_grader_error(component) else reason


def label_of(prompt: Json) -> str:
    return text(prompt.get("label") or prompt.get("display") or prompt.get("raw"))


def _with_members(assertions: list[Json]) -> Iterator[Json]:
    for assertion in assertions:
        yield assertion
        yield from _with_members(mappings(assertion.get("assert")))


def top_level_results(components: list[Json]) -> list[Json]:
    """Returns one result for each of a test's top-level assertions, without the copies of the members of sets."""
    kept = []
    index = 0
    while index < len(components):
        kept.append(components[index])
        index += 1 + len(mappings(components[index].get("componentResults")))
    return kept
