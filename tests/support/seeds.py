"""How long the tests marked `seeded` go on: briefly in `make test`, and in full in `make test-thorough`."""

import os

SEED = os.environ.get("RANDOM_SEED", "")
"""Set it to have the fuzzers try other inputs."""


def rounds(brief, thorough):
    """Returns the number of rounds to run. THOROUGH=10 asks for ten times the thorough number."""
    times = int(os.environ.get("THOROUGH", 0))
    return thorough * times if times else brief
