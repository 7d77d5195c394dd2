"""Writes docs/images by pressing keys in the explorer and by opening a report, on a copy of the samples."""

import asyncio
import os
import re
import sys
from contextlib import chdir
from pathlib import Path

from evalglass_tui.formats.base import Command
from evalglass_tui.samples import LABELLED_SAMPLE, MAIN_SAMPLE, sample_copy
from evalglass_tui.ui.app import Explorer
from evalglass_tui.ui.options import Options
from evalglass_tui.watch.scope import WatchScope
from evalglass_tui.watch.watcher import WatchPlan
from tests.support.browser import chromium
from tests.support.commands import run
from tests.support.driving import drive, explore
from tests.support.projects import Project, row

ROOT = Path(__file__).parent.parent
# name: sample, terminal size, keys
SHOTS = {
    "metrics": (MAIN_SAMPLE, (110, 32), []),
    "items": (MAIN_SAMPLE, (110, 30), ["enter"]),
    "slices": (MAIN_SAMPLE, (110, 20), ["S"]),
    "breakdown": (MAIN_SAMPLE, (110, 32), ["B", "enter"]),
    "diff": (MAIN_SAMPLE, (110, 30), ["d"]),
    "history": (MAIN_SAMPLE, (110, 38), ["4"]),
    "compare": (MAIN_SAMPLE, (110, 28), ["4", "enter", "space", "j", "j", "j", "space", "G", "space", "c"]),
    "agreement": (LABELLED_SAMPLE, (110, 20), ["A"]),
    "log": ("runner-logs/inspect", (150, 32), ["enter"]),
    "agent": ("room-booking", (110, 36), []),
    "parting": ("room-booking", (110, 26), ["d", "a", "enter"]),
    "confusion": ("ticket-routing", (110, 24), ["C"]),
    "columns": ("plant-care", (110, 24), ["O"]),
    "your-gate": ("ticket-routing", (110, 26), []),
    "trial": ("damage-trials/strict-suite", (150, 28), []),
    "contradicted": ("tampered-recipes", (100, 20), []),
}


async def shoot(samples: Path, name: str) -> None:
    sample, size, keys = SHOTS[name]
    async with explore(samples / sample, size) as ui:
        await ui.press(*keys)
        save(name, ui.app.export_screenshot(simplify=True))


async def shoot_reading(folder: Path) -> None:
    """No sample has a difference that cannot be seen, so this makes a project of one example."""
    call = {"id": "c1", "function": {"name": "find_book", "arguments": '{"title": "Night Ferry"}'}}
    chat = [
        {"role": "user", "content": "Which shelf is Night Ferry on?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": {"shelf": "F 12", "copies": 2}},
    ]
    example = row(1, 0, id="q-001", input=chat, output="Shelf F\u00a012 ", reference="Shelf F 12")
    async with explore(Project.create(folder, [example]).root, (100, 18)) as ui:
        await ui.press("2", "enter")
        save("reading", ui.app.export_screenshot(simplify=True))


async def shoot_watching(samples: Path) -> None:
    project = samples / LABELLED_SAMPLE
    command = Command(f"{Path(sys.executable).name} ../tools/runner.py", project)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    async with drive(Explorer(project, [], Options(watch=WatchPlan(WatchScope(project), command))), (110, 22)) as ui:
        while "verified" not in ui.text:
            await ui.settle()
        file = project / "evaluators/days.py"
        file.write_text(file.read_text().replace("ONLY = False", "ONLY = True"))
        while "watching #2" not in ui.text:
            await ui.settle()
        await ui.settle()
        save("watch", ui.app.export_screenshot(simplify=True))


def shoot_report(samples: Path) -> None:
    run("report", samples / "room-booking", "--output", samples / "report.html")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1100, "height": 1000})
        page.goto((samples / "report.html").as_uri())
        page.screenshot(path=ROOT / "docs/images/report.png")


def save(name: str, svg: str) -> None:
    # Viewers would fetch the web font from a third party; any monospace font will do.
    svg = re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1).replace(
        "Fira Code", "DejaVu Sans Mono, Menlo, Consolas"
    )
    (ROOT / f"docs/images/{name}.svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    for shot in SHOTS:
        with sample_copy() as copy, chdir(copy):  # so that no picture shows the temporary folder
            asyncio.run(shoot(copy, shot))
    with sample_copy() as copy:
        asyncio.run(shoot_watching(copy))
        asyncio.run(shoot_reading(copy / "reading"))
        shoot_report(copy)
