"""Prints a Markdown table of each section's targets, met or missed."""

import compileall
import tempfile
from pathlib import Path

import click

import evalglass_tui
from benchmarks import details, headline, shapes
from benchmarks.inputs import Inputs
from benchmarks.table import HEADINGS

SECTIONS = {"headline": headline.MEASURES, "shapes": shapes.MEASURES, "details": details.MEASURES}


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--keep", type=click.Path(path_type=Path), help="Write the runs here, and use those that it has.")
def main(sections: tuple[str, ...], keep: Path | None) -> None:
    compileall.compile_dir(Path(evalglass_tui.__file__).parent, quiet=1)  # as installing does
    with tempfile.TemporaryDirectory() as temporary:
        inputs = Inputs((keep or Path(temporary)).absolute())
        for section in sections or SECTIONS:
            click.echo(f"\n## {section.capitalize()}\n\n{HEADINGS}")
            for measure in SECTIONS[section]:
                for row in measure(inputs):
                    click.echo(row)


if __name__ == "__main__":
    main()
