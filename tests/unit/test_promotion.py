"""The bytes that a promotion writes, and what it keeps."""

import hashlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from evalglass_tui.baseline import baseline_file
from evalglass_tui.errors import UserError
from evalglass_tui.formats.evalglass.format import EvalGlass
from tests.support.projects import Project, promotion_of, rows


@pytest.fixture
def project(root):
    """With a baseline, and a latest run that is better."""
    return Project.create(root, rows([0, 0, 1])).as_baseline().run(rows([1, 0, 1]))


def test_the_reviewed_bytes_are_written_even_if_a_rerun_lands(project):
    reviewed, report = project.record.read_bytes(), project.load()
    project.run(rows([0, 0, 0]))
    promotion = promotion_of(report)
    project.run(rows([0, 1, 0]))
    promotion.carry_out(frozenset())
    assert project.baseline.read_bytes() == reviewed


def test_a_baseline_replaced_during_the_review_is_left_alone(project):
    promotion = promotion_of(project.load())
    project.run(rows([1, 1, 1])).copy_to_baseline()
    with pytest.raises(UserError, match="has changed since it was reviewed"):
        promotion.carry_out(frozenset())


def test_of_two_promotions_confirmed_together_only_one_succeeds(project, monkeypatch):
    promotions = [promotion_of(project.run(rows(scores)).load()) for scores in ([1, 0, 1], [1, 1, 1])]
    log_bytes, refusals = baseline_file.log_bytes, []
    monkeypatch.setattr(baseline_file, "log_bytes", lambda state: (time.sleep(0.3), log_bytes(state))[1])

    def confirm(promotion):
        try:
            promotion.carry_out(frozenset())
        except UserError as error:
            refusals.append(str(error))

    with ThreadPoolExecutor() as threads:
        list(threads.map(confirm, promotions))
    assert ["has changed since it was reviewed" in refusal for refusal in refusals] == [True]
    receipt = json.loads((project.root / "baselines/main.receipt.json").read_text())
    assert receipt["identity"] == hashlib.sha256(project.baseline.read_bytes()).hexdigest()


def test_of_two_undos_asked_together_the_second_is_refused(project):
    for scores in ([1, 0, 1], [1, 1, 1]):
        promotion_of(project.run(rows(scores)).load()).carry_out(frozenset())
    baseline = EvalGlass().baseline_file(project.root, None, [], None)
    last = baseline.last_promotion()
    baseline.undo(last)
    with pytest.raises(UserError, match="has changed since you were asked"):
        baseline.undo(last)


def test_an_open_concern_stops_a_promotion_whoever_asks_for_it(project):
    with pytest.raises(UserError, match="a concern is still open"):
        promotion_of(project.run(rows([1, 1])).load()).carry_out(frozenset())


def test_a_receipt_replaced_during_the_review_is_left_alone(project):
    first, second = (promotion_of(project.copy_to_baseline().load()) for _ in range(2))
    first.carry_out(frozenset({"no_receipt"}))
    with pytest.raises(UserError, match="has changed since it was reviewed"):
        second.carry_out(frozenset({"no_receipt"}))
