"""The arguments and flags that several commands share, and the checks of what is typed after them."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from evalglass_tui.formats.registry import ALL, FORMATS
from evalglass_tui.lookup import Lookup
from evalglass_tui.model.columns import ROLES, SINGLE_ROLES, settings_key

ANY_PATH = click.Path(path_type=Path, readable=False)


def _concern_codes(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    """Returns the codes that the Tab key offers after --allow. A contradiction cannot be waived."""
    from evalglass_tui.review.concerns import CODES

    return [code for code in CODES if code.startswith(incomplete) and code != "contradicted"]


def _refuse_empty(ctx: click.Context, param: click.Parameter, revision: str | None) -> str:
    """Refuses an empty revision. A variable that CI has not set must not turn into a review of something else."""
    if revision == "":
        raise click.BadParameter("it is empty. Give a git revision, such as origin/main.")
    return revision or ""


def _roles_and_names(ctx: click.Context, param: click.Parameter, typed: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    columns: list[tuple[str, str]] = []
    for text in typed:
        key, _, name = text.partition("=")
        role = next((role for role in ROLES if key.lower() in (role, settings_key(role))), None)
        if not (role and name):
            raise click.BadParameter(f"{text} should be ROLE=NAME, where ROLE is one of {', '.join(ROLES)}.")
        for earlier_role, earlier_name in columns:
            has_two_roles = name == earlier_name and role != earlier_role
            has_two_columns = role == earlier_role and role in SINGLE_ROLES and name != earlier_name
            if has_two_roles or has_two_columns:
                raise click.BadParameter(f"{text} contradicts {earlier_role}={earlier_name}. Give only one of them.")
        columns.append((role, name))
    return tuple(columns)


path_argument = click.argument("path", type=ANY_PATH, default=".")
config_option = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The config to use instead of the one found above the run.",
)
runner_option = click.option(
    "--runner",
    type=click.Choice([*FORMATS, ALL]),
    help="Whose runs to look for in a folder. By default, logs count only where there is no other kind of run.",
)
settings_option = click.option(
    "--settings",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The settings file to use instead of the nearest evalglass-tui.toml.",
)
column_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="ROLE=NAME",
    callback=_roles_and_names,
    help="Say what a table's column is, as in id=question_id or score=judge. May be repeated.",
)
filter_option = click.option(
    "--filter", "query_text", metavar="QUERY", default="", help="Keep only the items that match."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
forbidden_option = click.option(
    "--include-forbidden", is_flag=True, help="Include the text of sources whose data policy is forbidden."
)
allow_option = click.option(
    "--allow",
    "waivers",
    multiple=True,
    metavar="CODE[:METRIC]",
    shell_complete=_concern_codes,
    help="Waive a concern. May be repeated.",
)
improvement_option = click.option(
    "--require-improvement", is_flag=True, help="Reject unless a metric that can gate has improved."
)
strict_option = click.option(
    "--strict", is_flag=True, help="Make it a concern if a check that applies could not be made."
)
previous_option = click.option("--previous", is_flag=True, help="Compare with the run before it in the history.")
parent_option = click.option("--parent", type=ANY_PATH, help="The run to compare with, in place of the baseline.")
base_option = click.option(
    "--base",
    metavar="REF",
    callback=_refuse_empty,
    help="Review a branch against the baseline and settings at this git revision.",
)


def form_option(*further_forms: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    forms = click.Choice(["text", "json", "markdown", *further_forms])
    return click.option("--format", "form", type=forms, default="text", show_default=True)


def lookup_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command --runner, --config, --settings and --column, which reach it together as `lookup`."""

    @runner_option
    @config_option
    @settings_option
    @column_option
    @wraps(command)
    def with_lookup(**params: Any) -> Any:
        lookup = Lookup(*(params.pop(name) for name in Lookup._fields))
        return command(lookup=lookup, **params)

    return with_lookup
