"""The plots of docs/figures.md. Each takes the sittings of one section."""

import io
from collections import Counter
from dataclasses import dataclass

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from report.results import Sitting, Spread

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#56b4e9", "#e69f00", "#009e73", "#777777")
MARKERS = "os^vDx"

Line = dict[float, Spread]


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    x_label: str
    y_label: str
    is_logarithmic: bool
    lines: dict[str, Line]

    @property
    def file_name(self) -> str:
        return f"figures-{self.name}.svg"

    def has_a_line(self) -> bool:
        return any(len(line) > 1 for line in self.lines.values())


def against_size(sittings: list[Sitting], key: str) -> dict[str, Line]:
    trees = [it for it in sittings if it.shape == "fat-tree" and not it.failed_percent]
    return {
        "weft": {it.hosts: it.weft.spread(key) for it in trees},
        "OpenSM": {it.hosts: it.opensm.spread(key) for it in trees if it.opensm},
    }


def cold_start(sittings: list[Sitting]) -> Plot:
    lines = against_size(sittings, "cold_s")
    return Plot("time", "Cold start against size", "Hosts", "Seconds", True, lines)


def memory(sittings: list[Sitting]) -> Plot:
    lines = against_size(sittings, "peak_mib")
    return Plot("memory", "Memory against size", "Hosts", "Peak memory, MiB", True, lines)


def routing(sittings: list[Sitting]) -> Plot:
    lines = against_size(sittings, "route_s")
    return Plot("routing", "Routing against size", "Hosts", "Seconds", True, lines)


def bandwidth(sittings: list[Sitting]) -> Plot:
    """Of the fabric that was judged with the most shares of failed cables."""
    unaltered = [it for it in sittings if not it.variant]
    most_judged = dict(Counter(it.intact_fabric for it in unaltered).most_common(1))
    lines: dict[str, Line] = {}
    for it in unaltered:
        if it.intact_fabric not in most_judged:
            continue
        routed = it.samples.where(lanes=None).having("bandwidth")
        for engine, routes in routed.groups("engine").items():
            share = routes.numbers("bandwidth")[0]
            lines.setdefault(str(engine), {})[it.failed_percent] = Spread(share, share, share)
    title = "Bandwidth against failed cables"
    return Plot("bandwidth", title, "Failed cables, %", "Share of line rate", False, lines)


def draw(plot: Plot) -> str:
    """As SVG, with a bar for the range of each point."""
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for (title, line), colour, marker in zip(plot.lines.items(), COLOURS, MARKERS, strict=False):
        points = line.values()
        ranges = [[it.median - it.low for it in points], [it.high - it.median for it in points]]
        medians = [it.median for it in points]
        axes.errorbar(
            list(line), medians, ranges, label=title, color=colour, marker=marker, ms=4, capsize=3
        )
    axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
    if plot.is_logarithmic:
        axes.set(xscale="log", yscale="log")
        axes.set_xticks(sorted({x for line in plot.lines.values() for x in line}))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3), numticks=20))
        axes.yaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    else:
        axes.set_ylim(bottom=0)
    axes.grid(color="#e4e4e4")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)

    # Without a date and random IDs, the same results give the same file.
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": plot.name, "svg.fonttype": "none"}):
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()
