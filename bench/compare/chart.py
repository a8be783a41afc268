"""Each ratio beside its target, as SVG on a logarithmic scale."""

import math
from html import escape

from .quantities import TARGETS, Verdict, judge
from .results import Results
from .tables import times

WIDTH, LEFT, RIGHT = 880, 300, 750
TOP, LINE, BOTTOM = 64, 28, 52
RADIUS = 4.5

# It has a background of its own, so it is readable on a page of either scheme.
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328; dominant-baseline: central }
.page { fill: #fff } .grid { stroke: #d8dee4 } .target { stroke: #1f2328; stroke-width: 2 }
.met { fill: #0969da; stroke: #0969da } .missed { fill: #fff; stroke: #bc4c00 }
.met, .missed { stroke-width: 1.5 } .key { fill: #6e7781 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .page { fill: #0d1117 } .grid { stroke: #30363d }
  .target { stroke: #e6edf3 } .key { fill: #9198a1 }
  .met { fill: #58a6ff; stroke: #58a6ff } .missed { fill: #0d1117; stroke: #f0883e }
}
"""


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def _line(style: str, start: tuple[float, float], end: tuple[float, float]) -> str:
    return f'<path class="{style}" d="M{start[0]:.1f} {start[1]:.1f}L{end[0]:.1f} {end[1]:.1f}"/>'


def _mark(style: str, x: float, y: float, variant: str = "") -> str:
    corner = 0 if variant == "protobuf" else RADIUS
    place = f'x="{x - RADIUS:.1f}" y="{y - RADIUS:.1f}"'
    return (
        f'<rect class="{style}" {place} width="{2 * RADIUS}" height="{2 * RADIUS}" rx="{corner}"/>'
    )


def _legend() -> list[str]:
    y = TOP / 2 - 6
    parts = [_line("target", (LEFT, y - 9), (LEFT, y + 9)), _text(LEFT + 12, y, "target")]
    keys = {"met": "met", "missed": "missed", "JSON": "key", "protobuf": "key"}
    for index, (name, style) in enumerate(keys.items(), 1):
        x = LEFT + 90 * index
        parts += [_mark(style, x, y, name), _text(x + 12, y, name)]
    return parts


def draw(results: Results) -> str:
    lines: list[tuple[str, float, dict[str, Verdict]]] = []
    for name, quantity in TARGETS.items():
        judged = {
            each.variant: found for each in results.of(name) if (found := judge(results, each))
        }
        if judged and quantity.target:
            lines.append((quantity.title, quantity.target, judged))
    ratios = [verdict.ratio for _, _, judged in lines for verdict in judged.values()]
    least = math.floor(math.log10(min([1, *ratios])))
    most = math.ceil(math.log10(max([100, *ratios])))
    end = TOP + LINE * len(lines) - LINE / 2

    def place(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log10(ratio) - least) / (most - least)

    parts = _legend()
    for power in range(least, most + 1):
        x = place(10**power)
        parts.append(_line("grid", (x, TOP - LINE / 2), (x, end)))
        parts.append(_text(x, end + 12, f"{10**power:,g}×", "middle"))
    parts.append(_text((LEFT + RIGHT) / 2, end + 34, "times better than the Go stack", "middle"))
    for index, (title, target, judged) in enumerate(lines):
        y = TOP + LINE * index
        parts.append(_text(LEFT - 14, y, title, "end"))
        parts.append(_line("grid", (LEFT, y), (RIGHT, y)))
        parts.append(_line("target", (place(target), y - 10), (place(target), y + 10)))
        for order, (variant, verdict) in enumerate(judged.items()):
            shift = (2 * order + 1 - len(judged)) * RADIUS
            style = "met" if verdict.is_met else "missed"
            parts.append(_mark(style, place(verdict.ratio), y + shift, variant))
            parts.append(_text(RIGHT + 58 * (order + 1), y, times(verdict.ratio), "end"))

    size = f'width="{WIDTH}" height="{end + BOTTOM:g}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} '
            f'viewBox="0 0 {WIDTH} {end + BOTTOM:g}" role="img">',
            "<title>How many times better listwatch is, beside each target</title>",
            f"<style>{STYLE}</style>",
            f'<rect class="page" {size} rx="6"/>',
            *parts,
            "</svg>\n",
        ]
    )
