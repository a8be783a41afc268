"""Results as Markdown, aligned so that it reads well on a terminal too."""

import math

from .quantities import DETAILS, GROWTH, TARGETS, Quantity, judge
from .results import OURS, THEIRS, Figure, Results


def digits(value: float) -> str:
    """Three significant digits, or all that come before the point."""
    places = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{max(places, 0)}f}"


def amount(value: float, unit: str) -> str:
    return digits(value) + (unit if unit in ("%", "/s") else f" {unit}")


def times(ratio: float | None) -> str:
    """Rounded down, so that a miss never reads as its target."""
    if ratio is None:
        return ""
    return f"{math.floor(ratio * 10) / 10:.1f}×" if ratio < 100 else f"{math.floor(ratio):,}×"


def _cell(figure: Figure, side: str, quantity: Quantity) -> str:
    median = figure.median(side)
    if median is None:
        return ""
    if median < quantity.resolution:
        return f"under {quantity.resolution:g} {quantity.unit}"
    samples = figure.samples[side]
    spread = f"{digits(min(samples))}–{digits(max(samples))}" if len(samples) > 1 else "once"
    return f"{amount(median, quantity.unit)} ({spread})"


def _cells(figure: Figure, quantity: Quantity) -> list[str]:
    sides = [_cell(figure, side, quantity) for side in (OURS, THEIRS)]
    return [quantity.title, figure.variant, *sides, times(quantity.ratio(figure))]


def _markdown(heads: list[str], lines: list[list[str]]) -> str:
    if not lines:
        return "Not measured."
    widths = [max(map(len, column)) for column in zip(heads, *lines, strict=True)]
    return "\n".join(
        f"| {' | '.join(map(str.ljust, line, widths))} |"
        for line in [heads, ["-" * width for width in widths], *lines]
    )


def _outcome(results: Results, figure: Figure) -> str:
    verdict = judge(results, figure)
    if not verdict:
        return "not compared"
    note = f" by CPU, {times(verdict.ratio)}: the generator was the bottleneck"
    return ("met" if verdict.is_met else "**missed**") + (note if verdict.is_by_cpu else "")


def targets(results: Results) -> str:
    lines = []
    for name, quantity in TARGETS.items():
        target = f"{quantity.target}×"
        lines += [
            [*_cells(figure, quantity), target, _outcome(results, figure)]
            for figure in results.of(name)
        ] or [[quantity.title, "", "", "", "", target, "not measured"]]
    return _markdown(["work", "as", "listwatch", "peer", "ratio", "target", "outcome"], lines)


def _plain(results: Results, quantities: dict[str, Quantity], variant: str) -> str:
    lines = [
        _cells(figure, quantity)
        for name, quantity in quantities.items()
        for figure in results.of(name)
    ]
    return _markdown(["work", variant, "listwatch", "peer", "ratio"], lines)


def setting(results: Results) -> str:
    settings = {each for figure in results.figures.values() for each in figure.settings.values()}
    lines = [f"- {each}." for each in sorted(settings, reverse=True)]
    if results.is_quick:
        lines.append("- **A quick run: the work was far smaller than the tables say.**")
    for row, steps in results.failures.items():
        lines += [f"- **Failed**: `{row}`, {step}." for step in steps]
    return "\n".join(lines)


def sections(results: Results) -> dict[str, str]:
    return {
        "setting": setting(results),
        "targets": targets(results),
        "details": _plain(results, DETAILS, "as"),
        "growth": _plain(results, GROWTH, "with"),
    }
