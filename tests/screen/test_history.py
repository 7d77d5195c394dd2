"""The History tab."""

import json
import os

from tests.support.driving import explore
from tests.support.projects import SAMPLES, Project, passing, previous


async def test_an_index_without_times_gives_way_to_file_times(root):
    project = Project.create(root, passing(1))
    for count in (2, 3, 4):
        project.run(passing(count))
    index = root / "reports/.series/index.jsonl"
    lines = [json.loads(text) for text in index.read_text().splitlines()]
    for minute, line in enumerate(lines):
        moment = project.record.stat().st_mtime - 60 * (3 - minute)
        os.utime(root / "reports/.series/runs" / line["run_key"] / "runrecord.json", (moment, moment))
        del line["generated_at"]
    index.write_text("".join(json.dumps(lines[place]) + "\n" for place in (2, 0, 3, 1)))
    value, why = previous(root)
    assert (value, "ordered by file times" in why) == (0.3, True)
    async with explore(root, (160, 50)) as ui:
        await ui.press("6")
        assert "In the order of file times" in ui.text
        values = [line.partition("verified")[2].split()[0] for line in ui.lines[3:9] if "verified" in line]
        assert values == ["0.400", "0.300", "0.200", "0.100"]


async def test_history_draws_a_trend_and_diffs_two_runs():
    async with explore(SAMPLES / "library-desk", (160, 50)) as ui:
        await ui.press("6")
        assert sum("verified" in line and "●" in line for line in ui.lines[3:9]) == 4
        await ui.press("j", "space", "G", "d")
        assert "the run of 2026-12-07" in ui.text
        assert "against the run of 2026-11-23" in ui.text


async def test_a_trend_is_broken_where_runs_stop_being_comparable(root):
    Project.create(root, passing(8)).configure(lambda config: config["datasets"][0].update(version="2")).run()
    async with explore(root) as ui:
        await ui.press("6")
        assert "not comparable across this line: the list of datasets changed" in ui.text
