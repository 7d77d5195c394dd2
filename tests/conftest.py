import pytest

from tests.support.projects import Project


@pytest.fixture
def root(tmp_path):
    """A folder name as awkward as real ones."""
    return tmp_path / "prüfung [1] 評価"


@pytest.fixture
def desk(root):
    return Project.sample(root)
