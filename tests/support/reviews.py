"""Projects with a gate, and their reviews."""

from tests.support.loading import load_run
from tests.support.projects import GATE, Project, metric, promotion_of, review_of, row, rows

LAX = {"decision_statistic": "point", "max_missing_fraction": 0.5}
EIGHT_OF_TEN = [1] * 8 + [0] * 2


def gated(root, scores=EIGHT_OF_TEN, **fields):
    return Project.create(root, rows(scores), [metric(**GATE, threshold=0.5, decision_policy=LAX) | fields])


def reviewed(project, **options):
    return review_of(load_run(project.baseline), project.load(), **options)


def promote(project):
    promotion_of(project.load()).carry_out(frozenset())
    return project


def edit_gold(project):
    project.run([row(n, score) | ({"reference": "other"} if n == 9 else {}) for n, score in enumerate(EIGHT_OF_TEN)])


def repeats(*scores):
    """Four examples, each with these scores."""
    return [row(number, score, output=score) for number in range(4) for score in scores]
