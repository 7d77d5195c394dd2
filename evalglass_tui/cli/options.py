"""Arguments and options that several commands share."""

from pathlib import Path

import click

ANY_PATH = click.Path(path_type=Path, readable=False)

path_argument = click.argument("path", type=ANY_PATH, default=".")
config_option = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The config to use instead of the one found above the run.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
forbidden_option = click.option(
    "--include-forbidden", is_flag=True, help="Let out the text of sources whose data policy is forbidden."
)
allow_option = click.option(
    "--allow", "waivers", multiple=True, metavar="CODE[:METRIC]", help="Waive a concern. May be repeated."
)
improvement_option = click.option(
    "--require-improvement", is_flag=True, help="Reject unless a metric that can gate has improved."
)
strict_option = click.option(
    "--strict", is_flag=True, help="Make it a concern if a check that applies could not be made, as with no receipt."
)
parent_option = click.option("--parent", type=ANY_PATH, help="The run to compare with, in place of the baseline.")
