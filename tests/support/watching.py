"""A command that reruns a project, and a save that sets it off."""

import shlex
import sys

from tests.support.projects import EVALUATOR, SAMPLES

RUNNER = shlex.join([sys.executable, str(SAMPLES / "tools/runner.py")])


def save(project, text=EVALUATOR):
    """As a careful editor does: through a scratch file, leaving a backup."""
    file = project.root / "evaluators/check.py"
    file.with_name(".check.py.swp").write_text(text)
    file.rename(file.with_name("check.py~"))
    file.with_name(".check.py.swp").rename(file)
