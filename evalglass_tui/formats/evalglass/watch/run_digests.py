"""What a run was made from, split into the application's part and the scoring's."""

from evalglass_tui.files.paths import stamp
from evalglass_tui.formats.evalglass.review.capture import RunContext
from evalglass_tui.formats.evalglass.review.example_digests import FROM_A_TASK, input_part
from evalglass_tui.formats.evalglass.rules.fingerprints import digest
from evalglass_tui.formats.evalglass.store.evaluators import ProjectFiles
from evalglass_tui.formats.tracker import RunDigests


def digests_of_run(context: RunContext) -> RunDigests:
    project, inputs = context.project, context.known.inputs
    examples, outputs = inputs.examples or {}, inputs.outputs or {}
    is_recorded = bool(outputs) and FROM_A_TASK not in outputs.values()
    tested: list[object] = [list(outputs.items()), list(map(input_part, examples.values()))]
    if not is_recorded:
        tested += [project.config.task, [stamp(path) for path in ProjectFiles(project).application]]
    scoring = [inputs.evaluators, inputs.definitions, inputs.rules]
    return RunDigests(digest(tested), digest([examples, inputs.contexts]), digest(scoring), is_recorded)
