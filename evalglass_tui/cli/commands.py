"""Every command, with its flags and help.

Each imports its implementation only when it is run, so that `--help` and the Tab key wait for nothing but click.
"""

from pathlib import Path
from typing import Any

import click

from evalglass_tui.cli.group import Commands
from evalglass_tui.cli.options import (
    ANY_PATH,
    allow_option,
    base_option,
    filter_option,
    forbidden_option,
    form_option,
    improvement_option,
    json_option,
    lookup_options,
    parent_option,
    path_argument,
    previous_option,
    strict_option,
)
from evalglass_tui.limits import HISTORY_RUNS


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


@click.group(
    cls=Commands,
    subcommand_metavar="[PATH] [--demo] | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="evalglass-tui", prog_name="evalglass-tui")
@completion_option
def cli() -> None:
    """Explore LLM evaluation runs, with every claim recomputed from the raw scores.

    With no command, opens the explorer on PATH, or on the current folder; --demo opens the samples. A PATH is a
    record, a log, a table of scores, a run folder, or any folder above them; FOLDER::TEXT picks a task or model there.
    Exit 2 always means that the job could not be done.
    """


@cli.command()
@path_argument
@click.option("--demo", is_flag=True, help="Open a temporary copy of the sample projects.")
@parent_option
@base_option
@forbidden_option
@lookup_options
def explore(**params: Any) -> int:
    """Open the explorer. This is the default command.

    Where there is no run yet, offers to make one, or the demo. With no terminal, prints what `show` does.
    """
    from evalglass_tui.cli.explore import explore

    return explore(**params)


@cli.command()
@path_argument
@json_option
@lookup_options
def show(**params: Any) -> None:
    """Print the verified scorecard of the latest run."""
    from evalglass_tui.cli.show import show

    show(**params)


@cli.command(short_help="Recompute every claim of every run below each PATH.")
@click.argument("paths", metavar="PATH...", type=ANY_PATH, nargs=-1)
@click.option("--strict", is_flag=True, help="Also exit 1 if a run is unconfirmed, and 2 if a folder cannot be read.")
@json_option
@lookup_options
def verify(**params: Any) -> int:
    """Recompute every claim of every run below each PATH.

    Exits 2 if a run is unreadable or a PATH holds none, else 1 if a run is contradicted, else 0. A red verdict that
    is honestly recorded verifies.
    """
    from evalglass_tui.cli.verify import verify

    return verify(**params)


@cli.command(short_help="List scores with their text, worst first.")
@path_argument
@filter_option
@click.option("--format", "form", type=click.Choice(["table", "jsonl", "csv"]), default="table", show_default=True)
@click.option("--per-example", is_flag=True, help="Give a row per example, and a column per metric.")
@parent_option
@previous_option
@forbidden_option
@lookup_options
def items(**params: Any) -> None:
    """List the latest run's scores with their text, one to a row, worst first.

    With a parent, or a term such as is:worse, each row also has the parent's value.

    \b
    A filter is terms that must all hold; - negates one, a comma lists alternatives and * is a wildcard:
      metric:NAME  id:ID  status:error  code:CODE  severity:warning  meta.KEY:VALUE  meta.KEY>4
      value<0.5  is:failing  is:unscored  is:worse  is:better  is:lost  is:changed
      is:broke  is:fixed  is:flaky  is:chronic  is:steady
      tool:NAME  is:tool-error  is:repeated-call  is:truncated  stop:REASON  turns>8  calls>3
      tag:NAME  is:unseen  is:noted  is:labelled  is:disputed  label:fail
      word  "two words"  /regex/  input:TEXT  output.KEY:TEXT  input.length>200  input.has:url
    """
    from evalglass_tui.cli.items import items

    items(**params)


@cli.command(short_help="Find what a metric's failures have in common, in metadata or text.")
@path_argument
@click.option("--metric", required=True, metavar="NAME")
@click.option("--failing", is_flag=True, help="Slice the failing items, even if the metric has no threshold.")
@click.option("--unscored", is_flag=True, help="Slice the unscored items.")
@click.option("--worse", is_flag=True, help="Slice the items that got worse than in the parent.")
@parent_option
@previous_option
@json_option
@forbidden_option
@lookup_options
def slices(**params: Any) -> None:
    """Find where a metric's failures concentrate: in metadata, or in the words, shapes, length and fields of the text.

    A graded metric with no threshold is sliced by its mean.
    """
    from evalglass_tui.cli.causes import slices

    slices(**params)


@cli.command(short_help="Give each metric for each value of a metadata key.")
@path_argument
@click.option("--by", "key", required=True, metavar="KEY", help="A metadata key. Nested keys are joined with dots.")
@click.option("--metric", "names", multiple=True, metavar="NAME", help="Only this metric. May be repeated.")
@filter_option
@parent_option
@previous_option
@json_option
@forbidden_option
@lookup_options
def breakdown(**params: Any) -> None:
    """Give the mean, interval and change of each metric for each value of a metadata key.

    For an agent, the key may also be tool, tool-error, repeated-call, stop, turns or calls. The change is against the
    parent that diff would choose, if there is one.
    """
    from evalglass_tui.cli.causes import breakdown

    breakdown(**params)


@cli.command(short_help="Show which labels are taken for which, with precision and recall.")
@path_argument
@click.option(
    "--metric", "name", metavar="NAME", help="The metric whose items to count. By default, the one that fits."
)
@json_option
@forbidden_option
@lookup_options
def confusion(**params: Any) -> None:
    """Print the confusion matrix of outputs against references, where those are a few labels.

    With --json, each cell has the filter that lists its items.
    """
    from evalglass_tui.cli.causes import confusion

    confusion(**params)


@cli.command(short_help="Follow each example across runs: what broke, when, and at which commit.")
@path_argument
@click.option("--metric", "names", multiple=True, metavar="NAME", help="Only this metric. May be repeated.")
@filter_option
@click.option("--last", type=click.IntRange(1), metavar="N", help=f"Read the newest N runs, not {HISTORY_RUNS}.")
@json_option
@forbidden_option
@lookup_options
def history(**params: Any) -> None:
    """Follow each example of the latest run back through the runs before it.

    Prints a trend for each metric, the runs in which examples broke with the commits that led there, and each example
    that is not steady. The filter also takes is:broke, is:fixed, is:flaky, is:chronic and is:steady.
    """
    from evalglass_tui.cli.items import history

    history(**params)


@cli.command(short_help="Put two or more runs side by side, and say which is best, tied or behind.")
@click.argument("paths", metavar="PATH...", type=ANY_PATH, nargs=-1)
@click.option("--metric", "names", multiple=True, metavar="NAME", help="Only this metric, in full. May be repeated.")
@form_option()
@json_option
@forbidden_option
@lookup_options
def compare(**params: Any) -> None:
    """Compare two or more runs in every metric, on the examples that count in all of them.

    A PATH stands for each of its latest runs, so one folder of logs, or one file with several columns, is enough.
    With --metric, it also lists the examples on which the runs disagree. It exits 0 whoever is best.
    """
    from evalglass_tui.cli.compare import compare

    compare(**params)


@cli.command(short_help="Tag, note or label an example, or import labels.")
@click.argument("path", type=ANY_PATH)
@click.argument("name", metavar="[ID]", required=False)
@click.option("--metric", metavar="NAME", help="Without it, a tag or a note is on every score of the example.")
@click.option("--pass", "passes", is_flag=True, help="Label the output as acceptable.")
@click.option("--fail", "fails", is_flag=True, help="Label the output as not acceptable.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="bug, bad-gold, bad-evaluator, flaky, or your own.")
@click.option("--note", metavar="TEXT")
@click.option("--clear", is_flag=True, help="First take back its tags, notes and label.")
@click.option(
    "--import", "table", type=ANY_PATH, metavar="FILE", help="CSV or JSON Lines: id, metric, label, tag, note."
)
@click.option("--random", "is_random", is_flag=True, help="The imported labels are of a random sample of the examples.")
@forbidden_option
@lookup_options
def label(**params: Any) -> None:
    """Say something of the example ID in the latest run, and print what has been said of it.

    A tag or a note follows its example from run to run. A label judges one output, and is stale once that changes.
    All are kept in evalglass-notes.jsonl, beside the config or the logs.
    """
    from evalglass_tui.cli.labels import label

    label(**params)


@cli.command(short_help="Compare an evaluator's verdicts with your labels.")
@path_argument
@click.option("--metric", metavar="NAME", help="It can be left out if only one metric has labels.")
@json_option
@click.option("--draft-calibration", "draft", type=ANY_PATH, metavar="FILE", help="Write the figures to a new file.")
@forbidden_option
@lookup_options
def agreement(**params: Any) -> None:
    """Print how far a metric's evaluator agrees with the labels, and its pass rate corrected for its errors."""
    from evalglass_tui.cli.labels import agreement

    agreement(**params)


@cli.command(short_help="Write a commented settings file, for directions, gates and baselines.")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path), default=".")
@lookup_options
def init(**params: Any) -> None:
    """Write evalglass-tui.toml in FOLDER, with lines for the metrics of the latest runs below it.

    Every line is a comment, so it changes no result until it is edited. A file that is there is never overwritten.
    """
    from evalglass_tui.cli.gate import init

    init(**params)


@cli.command(short_help="Check one run against its gates.")
@path_argument
@form_option("junit")
@json_option
@lookup_options
def gate(**params: Any) -> int:
    """Check the latest run against its gates: the runner's own, and those in your settings. It needs no parent.

    Exits 0 if all pass; 1 if one fails or is blocked, or the run is contradicted, unfinished or stale; 2 if it has no
    gate.
    """
    from evalglass_tui.cli.gate import gate

    return gate(**params)


@cli.command(short_help="Review a candidate against its baseline, or against any other run.")
@click.argument("candidate", type=ANY_PATH, default=".")
@parent_option
@previous_option
@base_option
@allow_option
@improvement_option
@strict_option
@form_option("junit")
@json_option
@lookup_options
def diff(**params: Any) -> int:
    """Review CANDIDATE against its baseline or the parent given, and recommend promote, review or reject.

    A log with no baseline is compared with the run before it. With --base, the concerns that the branch's own
    promotions waived count as approved.

    Exits 0 for promote, 1 otherwise, and 2 if there is no candidate or no parent.
    """
    from evalglass_tui.cli.diff import diff

    return diff(**params)


@cli.command(short_help="Write a run, its review and its examples as one HTML file.")
@path_argument
@click.option("--output", "-o", required=True, type=ANY_PATH, metavar="FILE.html", help="The file to write.")
@parent_option
@previous_option
@base_option
@filter_option
@click.option("--no-text", is_flag=True, help="Leave out all text of examples, messages and notes.")
@forbidden_option
@allow_option
@improvement_option
@strict_option
@lookup_options
def report(**params: Any) -> None:
    """Write one HTML file that anyone can open: the verdict, metrics, causes, trend, and what failed or moved.

    It has the review that diff gives with the same flags, or the run's gates if there is no parent. With --filter, it
    lists the examples that match. It exits 0 whatever the verdict.
    """
    from evalglass_tui.cli.report import report

    report(**params)


@cli.command(short_help="Review a candidate, and make it the baseline.")
@click.argument("candidate", type=ANY_PATH, default=".")
@click.option("--to", type=ANY_PATH, metavar="FILE", help="Write here, in place of the usual baseline.")
@base_option
@allow_option
@improvement_option
@strict_option
@click.option("--yes", is_flag=True, help="Do not ask. Needed where there is no terminal.")
@click.option("--undo", is_flag=True, help="Take back the last promotion.")
@lookup_options
def promote(**params: Any) -> int:
    """Show the review of CANDIDATE, ask, and make it the baseline. The old baseline is kept.

    Each open concern needs its own --allow. Exits 0 when it is done, and 1 when it is refused or declined.
    """
    from evalglass_tui.cli.promote import promote

    return promote(**params)


@cli.command(short_help="Follow runs as they are written, and rerun on save.")
@path_argument
@click.option("--run", "run_own", is_flag=True, help="On a save, run the project's own command.")
@click.option("--exec", "shell_command", metavar="COMMAND", help="On a save, run this shell command.")
@click.option("--also", multiple=True, type=ANY_PATH, help="Another file or folder that counts as an input.")
@click.option("--ignore", multiple=True, type=ANY_PATH, help="An input that the command itself writes.")
@click.option("--poll", is_flag=True, help="Look five times a second, for mounts that send no file events.")
@click.option("--demo", is_flag=True, help="Watch a temporary copy of a sample, with labels and an evaluator to edit.")
@forbidden_option
@lookup_options
def watch(**params: Any) -> int:
    """Show each run below PATH as it lands, and what moved since the one before.

    Nothing is run without --run or --exec. With no terminal, prints one line per iteration.
    """
    from evalglass_tui.cli.watch import watch

    return watch(**params)
