"""bench/publish, on invented samples whose figures can be worked out by hand."""

import json
import shutil
from pathlib import Path

import pytest

from report import markdown, plots
from report.pages import BLOCKS, fill, publish
from report.results import ReportError, Spread, read_results

PROJECT = Path(__file__).parents[2]
TREE = "fat-tree:radix=36,pods=6"
CAPTION = "Median and range of 3 runs. Measured on 2030-01-02: Abacus, 4 cores."


@pytest.fixture
def root(tmp_path):
    (tmp_path / "docs").mkdir()
    shutil.copy(PROJECT / "docs/figures.md", tmp_path / "docs")
    shutil.copy(PROJECT / "README.md", tmp_path)
    return tmp_path


def runs(**columns):
    """A list has a value for each run. Anything else is the same in all."""
    count = max(len(it) for it in columns.values() if isinstance(it, list))
    return [
        {"run": run + 1}
        | {key: it[run] if isinstance(it, list) else it for key, it in columns.items()}
        for run in range(count)
    ]


def keep(root, section, samples, fabric=TREE, hosts=1944):
    head = {"fabric": fabric, "variant": "", "hosts": hosts, "switches": 270}
    head |= {"date": "2030-01-02", "processor": "Abacus", "cores": 4}
    path = root / "bench/results" / section / f"{fabric}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in [head, *samples]))


def block(root, name, page="docs/figures.md"):
    """Its lines, without blank ones and the heads of tables."""
    text = (root / page).read_text().split(f"<!-- {name} -->")[1].split(f"<!-- /{name} -->")[0]
    lines = [line for line in text.splitlines() if line]
    pairs = zip(lines, [*lines[1:], ""], strict=True)
    return [line for line, following in pairs if "| --- |" not in line + following]


def keep_routing(root, weft, opensm, **fabric):
    samples = runs(manager="weft", route_s=weft, peak_mib=20)
    keep(root, "routing", samples + runs(manager="opensm", route_s=opensm), **fabric)


def test_a_cold_start_and_a_repair_show_medians_ranges_and_the_ratio_of_medians(root):
    weft = runs(
        manager="weft",
        cold_s=[9.0, 6.0, 7.0],
        cold_smps=50_000,
        peak_mib=[130, 131, 135],
        repair_s=[0.2, 0.16, 0.19],
        repair_smps=[400, 450, 410],
        discover_s=[0.02, 0.03, 0.01],
        route_s=[0.1, 0.12, 0.11],
        program_s=[0.05, 0.04, 0.07],
        outside_s=[0.0004, 0.002, 0.0005],
        full_sweep=[False, True, False],
    )
    opensm = runs(
        manager="opensm",
        cold_s=[29, 56, 33],
        cold_smps=90_000,
        peak_mib=786,
        repair_s=[16, 27, 19],
        repair_smps=53_201,
    )
    keep(root, "ibsim", weft + opensm + runs(ibsim_smps_per_s=[80_000, 100_000]))
    publish(root)

    assert block(root, "cold-start") == [
        f"| `{TREE}` | 1,944 | 7.0 s (6.0–9.0) | 33 s (29–56) | 4.7× | 500 ms |",
        f"| `{TREE}` | 50,000 | 90,000 | 131 MiB (130–135) | 786 MiB |",
        CAPTION,
    ]
    assert block(root, "pulled-uplink") == [
        f"| `{TREE}` | 190 ms (160–200) | 19 s (16–27) | 100× | 410 (400–450) | 53,201 |",
        CAPTION,
    ]
    assert block(root, "repair-phases") == [
        f"| `{TREE}` (by a full sweep in 1 of 3 runs) | 20 ms (10–30) | 110 ms (100–120)"
        " | 50 ms (40–70) | 0.50 ms (0.40–2.0) |",
        CAPTION,
    ]
    assert block(root, "headline", "README.md")[:3] == [
        "| Cold start, fat tree of 1,944 hosts | 7.0 s (6.0–9.0) | 33 s (29–56) | 4.7× |",
        "| Repair of a pulled cable there | 190 ms (160–200) | 19 s (16–27) | 100× |",
        "| Peak memory there | 131 MiB (130–135) | 786 MiB | 6.0× |",
    ]


def test_short_queues_give_no_time_for_a_manager_that_mostly_left_out_nodes(root):
    def started(manager, window, up_s, whole, habits="queues"):
        return runs(manager=manager, window=window, up_s=up_s, whole=whole, habits=habits, **site)

    site = {"devices": "4, 100 µs each", "busiest_s": 5}
    samples = started("weft", 0, [8, 9, 10], True, "rough") + started("weft", 0, [6, 7, 8], True)
    samples += started("opensm", 4, [20, 21, 22], True)
    keep(root, "transit", samples + started("opensm", 64, [3, 4, 5], [False, True, False]))
    publish(root)

    assert block(root, "transit") == [
        f"| `{TREE}` | 4, 100 µs each | 9.0 s (8.0–10) | 1.8 (1.6–2.0) | 7.0 s (6.0–8.0)"
        " | 21 s (20–22), 3.0× | not up |",
        CAPTION,
    ]


def test_path_queries_have_a_row_for_each_number_in_flight(root):
    def asked(manager, in_flight, rates, cpu_s):
        load = {"manager": manager, "in_flight": in_flight, "queries": 100_000}
        return runs(paths_per_s=rates, path_cpu_s=cpu_s, **load)

    keep(
        root,
        "paths",
        asked("weft", 8, [30_000] * 3, 2)
        + asked("opensm", 8, [40_000] * 3, 3)
        + asked("weft", 256, [504_321, 400_000, 450_000], [0.1, 0.3, 0.2])
        + asked("opensm", 256, [150_000, 134_000, 209_000], 0.6),
    )
    publish(root)

    many = "450,000 (400,000–504,000) | 150,000 (134,000–209,000) | 3.0×"
    assert block(root, "path-queries") == [
        f"| `{TREE}` | 8 | 30,000 | 40,000 | 0.75× | 20 µs | 30 µs |",
        f"| `{TREE}` | 256 | {many} | 2.0 µs (1.0–3.0) | 6.0 µs |",
        CAPTION,
    ]
    assert block(root, "headline", "README.md")[0] == (
        f"| Paths a second, 256 in flight, fat tree of 1,944 hosts | {many} |"
    )


def test_the_headline_compares_bandwidth_with_the_best_safe_engine(root):
    def routes(engine, bandwidth, **faults):
        safe = {"run": 1, "lost_host_pairs": 0, "host_credit_loop": False}
        return safe | {"engine": engine, "bandwidth": bandwidth} | faults

    samples = [
        routes("weft", 0.6),
        routes("weft", 0.7, lanes=8),
        routes("minhop", 0.9, host_credit_loop=True),
        routes("updn", 0.8, lost_host_pairs=2),
        {"run": 1, "engine": "ftree", "outcome": "refused"},
        routes("dfsssp", 0.3),
        routes("nue", 0.4),
    ]
    keep(root, "quality", samples, fabric="site.net", hosts=50)
    publish(root)

    assert block(root, "quality") == [
        "| `site.net` | 0.600 | 0.900, loop | 0.800, lost | refused | 0.300 | 0.400 |",
        "| `site.net` with `--lanes 8` | 0.700 |  |  |  |  |  |",
        "One run. Measured on 2030-01-02: Abacus, 4 cores.",
    ]
    assert block(root, "headline", "README.md")[0] == (
        "| Bandwidth without deadlock, `site.net` of 50 hosts | 0.600 | 0.400 (nue) | 1.5× |"
    )


def test_rows_and_points_go_by_size_and_an_even_number_of_runs_has_a_true_median(root):
    keep_routing(root, [4, 1, 2, 9], [30, 30, 30, 30], fabric="fat-tree:a", hosts=11_664)
    keep_routing(root, [0.1, 0.1, 0.1], [1, 2, 4], fabric="fat-tree:b", hosts=648)
    publish(root)

    assert block(root, "routing") == [
        "| `fat-tree:b` | 648 | 100 ms | 2.0 s (1.0–4.0) | 20× | 20 MiB |",
        "| `fat-tree:a` | 11,664 | 3.0 s (1.0–9.0) | 30 s | 10× | 20 MiB |",
        "![Routing against size](figures-routing.svg)",
        CAPTION.replace("3 runs", "3 to 4 runs"),
    ]
    assert plots.routing(read_results(root / "bench/results")["routing"]).lines == {
        "weft": {648: Spread(0.1, 0.1, 0.1), 11_664: Spread(3, 1, 9)},
        "OpenSM": {648: Spread(2, 1, 4), 11_664: Spread(30, 30, 30)},
    }
    assert ">11,664</text>" in (root / "docs/figures-routing.svg").read_text()
    assert publish(root) == []


def test_a_section_without_samples_keeps_its_table(root):
    before = block(root, "failover")
    keep_routing(root, [1, 2, 3], [4, 5, 6])
    assert publish(root) == [root / "docs/figures.md", root / "README.md"]
    assert block(root, "failover") == before


def test_two_runs_are_refused_however_many_samples_they_have(root):
    keep_routing(root, [1, 2, 3], [4, 5, 6])
    keep(root, "repair", 5 * runs(event="cable lost", reroute_s=[1, 2], schedule_s=1, writes=1))
    with pytest.raises(ReportError, match="reroute_s has 2 of the 3 runs needed"):
        publish(root)
    assert (root / "docs/figures.md").read_text() == (PROJECT / "docs/figures.md").read_text()


def test_a_damaged_file_is_named(root):
    keep_routing(root, [1, 2, 3], [4, 5, 6], fabric="site.net")
    with (root / "bench/results/routing/site.net.jsonl").open("a") as file:
        file.write('{"run": 4, "rou')
    with pytest.raises(ReportError, match=r"site\.net\.jsonl is not a result of bench/run"):
        publish(root)


def test_the_page_has_a_place_for_every_table():
    page = PROJECT / "docs/figures.md"
    assert fill(page, {it.name: "@" for it in BLOCKS}).count("-->\n@\n<!--") == len(BLOCKS)
    with pytest.raises(ReportError, match="lacks <!-- absent -->"):
        fill(page, {"absent": ""})


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (Spread(0.9996, 0.9, 1.2), "1.0 s (0.90–1.2)"),
        (Spread(0.95, 0.9, 1.2), "950 ms (900–1,200)"),
        (Spread(9.96, 9.96, 10.2), "10 s"),
    ],
)
def test_a_range_has_the_unit_of_its_median(seconds, text):
    assert markdown.duration(seconds) == text
