"""Puts tables and plots into the pages, between <!-- NAME --> and <!-- /NAME -->."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from report import plots, tables
from report.headline import headline
from report.results import ReportError, Sitting, read_results


@dataclass(frozen=True)
class Block:
    name: str
    section: str
    tabulate: Callable[[list[Sitting]], str]
    plotters: tuple[Callable[[list[Sitting]], plots.Plot], ...] = ()


BLOCKS = (
    Block("cold-start", "ibsim", tables.cold_start, (plots.cold_start, plots.memory)),
    Block("pulled-uplink", "ibsim", tables.pulled_uplink),
    Block("repair-phases", "ibsim", tables.repair_phases),
    Block("path-queries", "paths", tables.path_queries),
    Block("administrator", "administrator", tables.administrator),
    Block("routing", "routing", tables.routing, (plots.routing,)),
    Block("opensm-largest", "opensm-largest", tables.opensm_largest),
    Block("growth", "growth", tables.growth),
    Block("quality", "quality", tables.quality, (plots.bandwidth,)),
    Block("largest", "largest", tables.largest),
    Block("repair", "repair", tables.repair),
    Block("failover", "failover", tables.failover),
    Block("tenants", "tenants", tables.tenants),
    Block("virtual", "virtual", tables.virtual),
    Block("catch-up", "catch-up", tables.catch_up),
    Block("transit", "transit", tables.transit),
    Block("library", "library", tables.library),
    Block("simulator", "simulator", tables.simulator),
    Block("map", "map", tables.map_page),
    Block("reading", "reading", tables.reading),
)


def caption(sittings: list[Sitting]) -> str:
    def span(first: object, last: object) -> str:
        return str(first) if first == last else f"{first} to {last}"

    runs = [it.samples.run_count() for it in sittings]
    dates = [it.date for it in sittings]
    machines = "; ".join(dict.fromkeys(it.machine for it in sittings))
    method = (
        "One run" if max(runs) == 1 else f"Median and range of {span(min(runs), max(runs))} runs"
    )
    return f"{method}. Measured on {span(min(dates), max(dates))}: {machines}."


def fill(page: Path, blocks: dict[str, str]) -> str:
    text = page.read_text("utf-8")
    for name, content in blocks.items():
        before, opening, rest = text.partition(f"<!-- {name} -->")
        _, closing, after = rest.partition(f"<!-- /{name} -->")
        if not closing:
            raise ReportError(f"{page} lacks <!-- {name} --> or <!-- /{name} -->")
        text = f"{before}{opening}\n{content}\n{closing}{after}"
    return text


def render(root: Path) -> dict[Path, str]:
    """The new text of each file. A block without results stays as it is."""
    folder = root / "bench/results"
    results = read_results(folder)
    if not results:
        raise ReportError(f"{folder} has no results. bench/run measures them.")
    files: dict[Path, str] = {}
    blocks: dict[str, str] = {}
    for block in BLOCKS:
        if not (sittings := results.get(block.section)):
            continue
        parts = [block.tabulate(sittings)]
        for plot in (plotter(sittings) for plotter in block.plotters):
            if plot.has_a_line():
                files[root / "docs" / plot.file_name] = plots.draw(plot)
                parts.append(f"![{plot.title}]({plot.file_name})")
        blocks[block.name] = "\n\n".join([*parts, caption(sittings)])
    files[root / "docs/figures.md"] = fill(root / "docs/figures.md", blocks)
    if summary := headline(results):
        files[root / "README.md"] = fill(root / "README.md", {"headline": summary})
    return files


def publish(root: Path) -> list[Path]:
    """Returns the files that changed. An error in the results leaves all of them untouched."""
    changed = []
    for path, text in render(root).items():
        if not path.exists() or path.read_text("utf-8") != text:
            path.write_text(text, "utf-8")
            changed.append(path)
    return changed
