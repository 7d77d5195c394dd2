"""lm-evaluation-harness behind the format protocol."""

import re
from pathlib import Path

from evalglass_tui.files.paths import cached_until_changed, exists
from evalglass_tui.formats.lm_eval.results import NAME, Results, ResultsRef, is_from_the_harness
from evalglass_tui.formats.logs.format import LogFormat
from evalglass_tui.formats.logs.recognition import Signature
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.formats.logs.settings import settings_digest
from evalglass_tui.model.ref import RunRef

_TOP_KEYS = (
    *("results", "groups", "group_subtasks", "configs", "versions", "n-shot", "higher_is_better", "n-samples"),
    *("config", "git_hash", "date", "pretty_env_info", "transformers_version", "lm_eval_version", "upper_git_hash"),
    *("task_hashes", "model_source", "model_name", "model_name_sanitized", "system_instruction", "chat_template"),
    *("system_instruction_sha", "chat_template_sha", "fewshot_as_multiturn", "start_time", "end_time"),
    *("total_evaluation_time_seconds", "eot_token_id", "max_length", "samples"),
    *("tokenizer_bos_token", "tokenizer_eos_token", "tokenizer_pad_token"),
)


class LmEval(LogFormat):
    name = NAME
    noun = "a result of lm-evaluation-harness"
    verdict_exit_codes = (0,)
    settle_seconds = 15.0  # the samples are written after the results, and in place
    signature = Signature(
        top_keys=frozenset(_TOP_KEYS), marks=(b'"n-shot"', b'"versions"', b"_stderr,"), fits=is_from_the_harness
    )

    def runs_in(self, path: Path) -> list[RunRef]:
        return _refs(path)

    def read(self, ref: RunRef) -> LogRun:
        from evalglass_tui.formats.lm_eval.loading import open_results

        return open_results(ref)

    def suite_marks(self, ref: RunRef) -> set[str]:
        """Returns one mark, for the number of worked examples that each task was given."""
        return {settings_digest(Results.read(ref.path).fields.get("n-shot"))}

    def is_named_by_runner(self, ref: RunRef) -> bool:
        """Whether the results lie in a folder that is named after their model, as the harness has it."""
        model = ref.name.partition(" / ")[2]
        return re.sub(r"[\W_]", "", model) == re.sub(r"[\W_]", "", ref.path.parent.name)

    def may_be_half_written(self, run: LogRun) -> bool:
        return run.status == "contradicted"

    def files(self, ref: RunRef) -> list[Path]:
        samples = ref.samples if isinstance(ref, ResultsRef) else ()
        return [ref.path, *samples]

    def may_be_finished(self, ref: RunRef) -> bool:
        return all(map(exists, self.files(ref)))


@cached_until_changed
def _refs(path: Path) -> list[RunRef]:
    return [Results.read(path).ref()]


FORMAT = LmEval
