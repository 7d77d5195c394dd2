"""Finds, reads and validates the settings file. It is data only: nothing in it is ever run."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import SETTINGS_FILE, absolute, cached_until_changed, exists, repository_of
from evalglass_tui.files.reading import TOO_DEEP, M, read_text, validate
from evalglass_tui.model.run import Run
from evalglass_tui.model.settings import (
    LabelSettings,
    MetricSettings,
    MetricTable,
    ReviewSettings,
    SettingsFile,
    TableSettings,
    toml_key,
)
from evalglass_tui.wording import suggestion

_SECTIONS = ("metrics", "review", "table", "labels")
_METRIC_KEYS = ("only", *MetricSettings.model_fields)


def places_above(folder: Path) -> Iterator[Path]:
    """Yields where the settings could lie in a folder and above it, up to the top of the repository."""
    for above in (folder, *folder.parents):
        yield above / SETTINGS_FILE
        if exists(above / ".git"):
            return


def nearest_settings(folder: Path) -> Path | None:
    """Returns the settings file in a folder or above it, whatever the current folder holds."""
    return next(filter(exists, places_above(folder)), None)


def folder_of(run: Run) -> Path:
    """Returns the folder from which to look for a run's settings: its own, unless that lies outside its project."""
    return run.path.parent if run.path.is_relative_to(run.home) else run.home


def places_for(folder: Path, named: Path | None) -> list[Path]:
    """Returns where the settings of the runs in a folder could lie, in the order in which to look."""
    if named:
        return [absolute(named)]
    places = list(places_above(folder))
    with suppress(OSError):  # the current folder may have been deleted
        places.append(Path.cwd() / SETTINGS_FILE)
    return places


def find_settings(folder: Path, named: Path | None) -> Path | None:
    """Returns the settings file for the runs in a folder. A broken link counts, since its gates must not vanish."""
    return next((path for path in places_for(folder, named) if named or os.path.lexists(path)), None)


def folder_for_new_settings(folder: Path) -> Path:
    """Returns where to put a first settings file for the runs in a folder: here if that is above them, else on top."""
    top = repository_of(folder)
    here = Path.cwd()
    is_above_the_runs = folder.is_relative_to(here) and (here.is_relative_to(top) or not exists(top / ".git"))
    return here if is_above_the_runs else top


@cached_until_changed
def read_settings(path: Path) -> SettingsFile:
    """Reads a settings file. Raises InputError, with the key that is at fault, if anything in it is wrong."""
    import tomllib  # most runs have no settings

    try:
        content = tomllib.loads(read_text(path, limits.CONFIG_BYTES))
    except ValueError as error:
        cause, _, place = str(error).removesuffix(")").partition(" (at ")
        hint = '. A name with other signs than - and _ needs quotes: [metrics."a/b"]' if "table decl" in cause else ""
        raise InputError(path, f"not TOML: {cause}{hint}", place) from None
    except RecursionError:
        raise InputError(path, TOO_DEEP) from None
    _check_keys(content, _SECTIONS, path, "")
    review = _validated(ReviewSettings, content.get("review", {}), ReviewSettings.model_fields, path, "review")
    metrics = content.get("metrics", {})
    if not isinstance(metrics, dict):
        raise InputError(path, "should hold a table for each metric, as in [metrics.accuracy]", "metrics")
    tables = [table for name, entry in metrics.items() for table in _metric_tables(name, entry, path)]
    labels = _validated(LabelSettings, content.get("labels", {}), LabelSettings.model_fields, path, "labels")
    return SettingsFile(path, tuple(tables), review, _table_settings(content.get("table", {}), path), labels)


def _table_settings(fields: Any, path: Path) -> TableSettings:
    table = _validated(TableSettings, fields, TableSettings.model_fields, path, "table")
    role_of: dict[str, str] = {}
    for role, name in table.columns:
        if (first := role_of.setdefault(name, role)) != role:
            raise InputError(path, f"{name} is named for two roles, {first} and {role}; keep one", "table")
    return table


def _metric_tables(name: str, entry: Any, path: Path) -> Iterator[MetricTable]:
    """Yields the tables of one name. There are several if it is written as [[metrics.NAME]], for several series."""
    is_list = isinstance(entry, list)
    for number, fields in enumerate(entry if is_list else [entry], 1):
        place = f"metrics.{toml_key(name)}" + (f"[{number}]" if is_list else "")
        settings = _validated(MetricSettings, fields, _METRIC_KEYS, path, place)
        only = fields.get("only", "")
        if not isinstance(only, str):
            raise InputError(path, 'should be one task or model, or a pattern such as "support*"', f"{place}.only")
        if settings.at_least is not None and settings.at_most is not None:
            raise InputError(path, "has both at_least and at_most; keep one", place)
        if settings.must_pass is not None:
            _check_filter(settings.must_pass, path, f"{place}.must_pass")
        yield MetricTable(name, place, settings, only)


def _validated(model: type[M], fields: Any, keys: Collection[str], path: Path, place: str) -> M:
    if not isinstance(fields, dict):
        raise InputError(path, "should be a table, with its keys on the lines below a name in brackets", place)
    _check_keys(fields, keys, path, f"{place}.")
    try:
        return validate(model, fields, path)
    except InputError as error:
        cause = error.cause.removeprefix("Input ").replace("a valid tuple", "a list")
        raise InputError(path, cause, f"{place}.{error.place}") from None


def _check_keys(fields: dict[str, Any], known: Collection[str], path: Path, prefix: str) -> None:
    """Raises InputError for the first key that is not known, with the nearest one that is."""
    for key, value in fields.items():
        if key in known:
            continue
        if key in _METRIC_KEYS:
            advice = " It belongs under the name of a metric, as in [metrics.accuracy]."
        elif key in ReviewSettings.model_fields:
            advice = " It belongs under [review]."
        elif key in TableSettings.model_fields and not prefix:
            advice = " It belongs under [table]."
        elif prefix.startswith("metrics.") and isinstance(value, dict):
            advice = " If it is a part of the metric's name, put the whole name in quotes."
        else:
            advice = suggestion(key, known, 0.6) or f" The keys here are {', '.join(known)}."
        raise InputError(path, f"an unknown key.{advice}", prefix + toml_key(key))


def _check_filter(text: str, path: Path, place: str) -> None:
    """Raises InputError unless a filter is well formed, and picks examples by what they are."""
    from evalglass_tui.triage.query import TEXT_FIELDS, QueryError, parse

    try:
        terms = parse(text).terms
    except QueryError as error:
        raise InputError(path, f"a bad filter: {error.cause}", place) from None
    for term in terms:
        if term.field not in ("id", "meta", "metric", "text", *TEXT_FIELDS):
            cause = f"cannot use {term.field}:, which depends on the result or on notes. Use meta.KEY:, id: or input:"
            raise InputError(path, cause, place)
