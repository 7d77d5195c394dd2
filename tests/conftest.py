import gc

import pytest

from evalglass_tui.formats.registry import FORMATS
from evalglass_tui.watch import watcher
from tests.support import toy
from tests.support.formats import SAMPLE_OF
from tests.support.projects import Project


@pytest.fixture
def tmp_path(tmp_path):
    """One level down, since logs in neighbouring folders can form a series, and those of other tests must not."""
    (tmp_path / "own").mkdir()
    return tmp_path / "own"


@pytest.fixture
def root(tmp_path):
    """A folder name as awkward as real ones."""
    return tmp_path / "prüfung [1] 評価"


@pytest.fixture
def desk(root):
    return Project.sample(root)


@pytest.fixture
def events_only(monkeypatch):
    """With the slow timer out of the way, only a real file event can wake the watcher."""
    monkeypatch.setattr(watcher, "SLOW_SECONDS", 600)


@pytest.fixture
def with_toy_format(monkeypatch):
    """The one line that registering a format takes."""
    monkeypatch.setitem(FORMATS, "quiz", toy.REGISTRATION)


@pytest.fixture(params=[*FORMATS, "quiz"])
def sample(request, root, with_toy_format):
    """Of each registered format in turn. A new format needs an entry in SAMPLE_OF."""
    return SAMPLE_OF[request.param](root)


def pytest_collection_finish():
    """Spares the garbage collector the imported modules and the collected tests, which stay to the end anyway."""
    gc.freeze()
    gc.set_threshold(20_000)
