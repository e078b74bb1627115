"""Size against time, as SVG."""

import itertools
import math
from dataclasses import dataclass
from html import escape

from . import units
from .results import Comparison, Run

WIDTH = 760
LEFT, RIGHT, TOP, BOTTOM = 84, 730, 48, 340
LEGEND_TOP, LEGEND_ROW = 412, 22

# The background is the page's own, so each colour is a middle tone that stands out from white and from black.
INK = "#768390"
COLOURS = ["#2f81f7", "#db6d28", "#2da44e", "#bf4b8a", "#986ee2", "#1b9aaa", "#b08800"]
# Lines differ in more than colour, for readers who cannot tell the colours apart.
DASHES = ["none", "7 4", "2 3", "10 3 2 3"]


@dataclass(frozen=True)
class Axes:
    time_ticks: list[float]
    size_ticks: list[int]

    @staticmethod
    def around(runs: list[Run]) -> "Axes":
        longest = max(1.0, *(run.wall_s for run in runs))
        power = 10.0 ** math.floor(math.log10(longest / 8))
        step = next(power * factor for factor in (1, 2, 5, 10) if longest <= 8 * power * factor)
        exponents = [math.log10(max(1, point.bytes)) for run in runs for point in run.curve]
        return Axes(
            time_ticks=[step * index for index in range(math.ceil(longest / step) + 1)],
            size_ticks=[10**exponent for exponent in range(int(min(exponents)), int(max(exponents)) + 2)],
        )

    def x(self, seconds: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * seconds / self.time_ticks[-1], 1)

    def y(self, size: int) -> float:
        lowest, highest = self.size_ticks[0], self.size_ticks[-1]
        return round(BOTTOM - (BOTTOM - TOP) * math.log(max(1, size) / lowest, highest / lowest), 1)


def draw(comparison: Comparison) -> str:
    runs = comparison.runs
    axes = Axes.around(runs)
    original = runs[-1].curve[0]
    files = "1 file" if original.files == 1 else f"{original.files:,} files"
    title = f"Reducing {comparison.case}: {units.size(original.bytes)} in {files}"
    height = LEGEND_TOP + LEGEND_ROW * len(runs)

    elements = [f"<title>{escape(title)}</title>", text(LEFT, 26, title, 'font-size="17" font-weight="bold"')]
    elements += grid(axes, runs[-1].cold_test_s)
    for row, (run, colour, dashes) in enumerate(zip(runs, itertools.cycle(COLOURS), itertools.cycle(DASHES))):
        stroke = f'fill="none" stroke="{colour}" stroke-width="2.5" stroke-dasharray="{dashes}"'
        elements += curve(run, axes, stroke, colour)
        elements += legend_entry(run, LEGEND_TOP + LEGEND_ROW * row, stroke, colour)
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
        f' role="img" font-family="sans-serif" font-size="14" fill="{INK}">'
    )
    return "\n".join([opening, *elements, "</svg>\n"])


def grid(axes: Axes, cold_test_s: float) -> list[str]:
    elements = []
    for size in axes.size_ticks:
        elements.append(f'<path d="M{LEFT} {axes.y(size)}H{RIGHT}" stroke="{INK}" stroke-opacity="0.3"/>')
        elements.append(text(LEFT - 8, axes.y(size) + 5, units.size(size), 'text-anchor="end"'))
    centred = 'text-anchor="middle"'
    for seconds in axes.time_ticks:
        elements.append(f'<path d="M{axes.x(seconds)} {BOTTOM}v5" stroke="{INK}"/>')
        elements.append(text(axes.x(seconds), BOTTOM + 21, units.number(seconds), centred))
    time_label = f"Seconds (one cold test takes {units.seconds(cold_test_s)})"
    return [
        *elements,
        f'<path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" fill="none" stroke="{INK}"/>',
        text((LEFT + RIGHT) / 2, BOTTOM + 44, time_label, centred),
        text(-(TOP + BOTTOM) / 2, 16, "Size (log scale)", f'{centred} transform="rotate(-90)"'),
    ]


def curve(run: Run, axes: Axes, stroke: str, colour: str) -> list[str]:
    """Steps, since a size holds until the reducer publishes the next one."""
    first, *later = run.curve
    steps = "".join(f"H{axes.x(point.seconds)}V{axes.y(point.bytes)}" for point in later)
    end_x, end_y = axes.x(run.wall_s), axes.y(run.curve[-1].bytes)
    return [
        f'<path d="M{axes.x(first.seconds)} {axes.y(first.bytes)}{steps}H{end_x}" {stroke}/>',
        f'<circle cx="{end_x}" cy="{end_y}" r="4" fill="{colour}"/>',
    ]


def legend_entry(run: Run, y: float, stroke: str, colour: str) -> list[str]:
    elapsed = units.seconds_and_cold_tests(run.wall_s, run.cold_test_s)
    result = f"{units.size(run.curve[-1].bytes)} left; {run.ending} after {elapsed}"
    name = f'<tspan fill="{colour}" font-weight="bold">{escape(run.label)}</tspan>'
    return [
        f'<path d="M{LEFT} {y - 5}h30" {stroke}/>',
        f'<text x="{LEFT + 40}" y="{y}">{name}: {result}{"" if run.verified else "; NOT VERIFIED"}</text>',
    ]


def text(x: float, y: float, content: str, attributes: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" {attributes}>{escape(content)}</text>'
