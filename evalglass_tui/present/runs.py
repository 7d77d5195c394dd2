"""A list of runs, with verdict and verification."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from rich.text import Text

from evalglass_tui.model.glance import Glance
from evalglass_tui.model.location import Location
from evalglass_tui.present.badges import badge
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.numbers import ago, timestamp
from evalglass_tui.present.text import Part, joined, line
from evalglass_tui.wording import plural


def _folder(location: Location, top: Path) -> str:
    folder = location.reports or location.path.parent
    with suppress(ValueError):
        return "/".join((top.name, *folder.relative_to(top).parts))
    return str(folder)


def _heading(location: Location, top: Path) -> str:
    if location.kind != "trial":
        return _folder(location, top)
    return f"Ontave suite {location.suite[:8] or 'unknown'}  {location.suite_name}"


def run_marks(location: Location) -> Text:
    latest = ("latest", "accent") if location.kind == "latest" else None
    return joined(" ", latest, ("baseline", "warn") if location.is_baseline else None)


def standing_cells(seen: Glance | None) -> tuple[Part, Part]:
    """The verdict and the verification."""
    if seen is None:
        return None, ("… verifying", "muted")
    if seen.status == "contradicted":
        return (f"says {seen.verdict}", "muted"), badge(seen.status)
    return badge(seen.verdict) if seen.verdict else None, badge(seen.status)


def runs_listing(
    locations: Sequence[Location],
    top: Path,
    glance_at: Callable[[Location], Glance | None],
) -> Listing[Location]:
    """`glance_at` gives None for a run that has not been verified yet."""
    groups: dict[Path | str | None, list[Location]] = {}
    for location in locations:
        groups.setdefault(location.suite if location.kind == "trial" else location.reports, []).append(location)

    def cells(location: Location) -> list[Cell]:
        seen = glance_at(location)
        return [
            (seen and seen.name) or location.name or location.path.parent.name,
            *standing_cells(seen),
            timestamp(location.time),
            (ago(location.time), "muted"),
            f"{seen.size:,}{' tasks' * (location.kind == 'trial')}" if seen and seen.verdict else None,
            run_marks(location),
        ]

    name_width = widest((location.name for location in locations[:200]), 8)
    columns = [
        Col("run", min(name_width, 16), name_width),
        Col("verdict", 15),
        Col("verification", 14),
        Col("time", 16),
        Col("", 10, drop=2),
        Col("size", 8, align="right", drop=1),
        Col("", widest(map(run_marks, locations[:200]))),
    ]
    titled = len(groups) > 1 or any(location.kind == "trial" for location in locations)
    sections = [(_heading(members[0], top) if titled else "", members) for members in groups.values()]
    return Listing(
        columns, sections, cells, "There are no runs yet.", key=lambda location: location.identity or location.path
    )


def picker_header(top: Path, count: int | None = None) -> Text:
    return line(("Choose a run", "heading"), (f"  {plural(count, 'run') if count else 'looking'} in {top}", "muted"))
