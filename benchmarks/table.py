"""A measurement as a row of a Markdown table."""

from typing import NamedTuple

HEADINGS = "| Work | Ours | Baseline | Ratio | Target |\n|---|---|---|---|---|"


class Row(NamedTuple):
    work: str
    ours: float
    baseline: float | None
    unit: str
    target: float | None
    """For the ratio, or with no baseline for the figure itself."""

    def __str__(self) -> str:
        places, sign = (2 if self.unit == "s" else 0), ("×" if self.baseline else f" {self.unit}")
        figure = self.ours / self.baseline if self.baseline else self.ours
        ours, baseline = (f"{value:,.{places}f} {self.unit}" if value else "" for value in (self.ours, self.baseline))
        target = (
            "" if self.target is None else f"{self.target:g}{sign}: {'met' if figure <= self.target else '**missed**'}"
        )
        return f"| {self.work} | {ours} | {baseline} | {f'{figure:.3g}×' if self.baseline else ''} | {target} |"
