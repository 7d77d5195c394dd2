"""The arguments and flags that are shared, or too long to declare in place."""

from pathlib import Path

import click

from evalglass_tui.formats.registry import ALL, FORMATS

ANY_PATH = click.Path(path_type=Path, readable=False)


def _concern_codes(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    from evalglass_tui.review.concerns import CODES

    return [code for code in CODES if code.startswith(incomplete) and code != "contradicted"]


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
filter_option = click.option(
    "--filter", "query_text", metavar="QUERY", default="", help="Keep only the items that match."
)
form_option = click.option(
    "--format", "form", type=click.Choice(["text", "json", "markdown"]), default="text", show_default=True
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


def _print_completion_script(ctx: click.Context, param: click.Parameter, shell: str | None) -> None:
    if shell and not ctx.resilient_parsing:
        from click.shell_completion import shell_complete

        ctx.exit(shell_complete(ctx.command, {}, "evalglass-tui", "_EVALGLASS_TUI_COMPLETE", f"{shell}_source"))


completion_option = click.option(
    "--completion",
    type=click.Choice(["bash", "zsh", "fish"]),
    is_eager=True,
    expose_value=False,
    callback=_print_completion_script,
    help="Print the script that makes the Tab key complete commands, flags and paths in this shell.",
)
