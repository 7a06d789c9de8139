"""The tables of docs/figures.md. Each takes the sittings of one section."""

import operator
from collections.abc import Callable

from report.markdown import (
    ABSENT,
    Row,
    brief,
    count,
    duration,
    memory,
    microseconds,
    rate,
    ratio,
    table,
    three_digits,
    whole,
    with_range,
)
from report.results import Samples, Sitting, Spread

PHASE_HEADS = ("Discover", "Route and verify", "Program", "Outside the sweep")
PHASE_KEYS = ("discover_s", "route_s", "program_s", "outside_s")


def name(sitting: Sitting) -> str:
    return f"`{sitting.fabric}`" + (f", {sitting.variant}" if sitting.variant else "")


def both(sitting: Sitting, key: str, show: Callable[[Spread], str]) -> Row:
    return [show(sitting.weft.spread(key)), show(sitting.opensm.spread(key))]


def compare_costs(sitting: Sitting, key: str, show: Callable[[Spread], str] = duration) -> Row:
    """weft's, OpenSM's, and how many times more OpenSM needs."""
    if not sitting.opensm:
        return [show(sitting.weft.spread(key)), ABSENT, ABSENT]
    return [*both(sitting, key, show), ratio(sitting.opensm.spread(key), sitting.weft.spread(key))]


def compare_path_rates(sitting: Sitting, in_flight: int) -> Row:
    weft, opensm = (
        manager.where(in_flight=in_flight).spread("paths_per_s")
        for manager in (sitting.weft, sitting.opensm)
    )
    return [rate(weft), rate(opensm), ratio(weft, opensm)]


def phases(samples: Samples) -> Row:
    return [duration(samples.spread(key)) for key in PHASE_KEYS]


def note_on_full_sweeps(repairs: Samples) -> str:
    runs = repairs.where(full_sweep=True).run_count()
    return f" (by a full sweep in {runs} of {repairs.run_count()} runs)" if runs else ""


def cold_start(sittings: list[Sitting]) -> str:
    def floor(sitting: Sitting) -> str:
        best_rate = max(sitting.samples.numbers("ibsim_smps_per_s"))
        return duration(sitting.weft.spread("cold_smps", scale=1 / best_rate))

    times = table(
        ["Fabric", "Hosts", "weft", "OpenSM", "Faster", "weft's floor"],
        ([name(it), whole(it.hosts), *compare_costs(it, "cold_s"), floor(it)] for it in sittings),
    )
    costs = table(
        ["Fabric", "weft's SMPs", "OpenSM's SMPs", "weft's memory", "OpenSM's memory"],
        (
            [name(it), *both(it, "cold_smps", count), *both(it, "peak_mib", memory)]
            for it in sittings
        ),
    )
    return f"{times}\n\n{costs}"


def pulled_uplink(sittings: list[Sitting]) -> str:
    return table(
        ["Fabric", "weft", "OpenSM", "Faster", "weft's SMPs", "OpenSM's SMPs"],
        (
            [name(it), *compare_costs(it, "repair_s"), *both(it, "repair_smps", count)]
            for it in sittings
        ),
    )


def repair_phases(sittings: list[Sitting]) -> str:
    return table(
        ["Fabric", *PHASE_HEADS],
        ([name(it) + note_on_full_sweeps(it.weft), *phases(it.weft)] for it in sittings),
    )


def path_queries(sittings: list[Sitting]) -> str:
    def row(sitting: Sitting, in_flight: int) -> Row:
        cpu_for_each = (
            manager.where(in_flight=in_flight).combined("path_cpu_s", operator.truediv, "queries")
            for manager in (sitting.weft, sitting.opensm)
        )
        rates = compare_path_rates(sitting, in_flight)
        return [name(sitting), str(in_flight), *rates, *map(microseconds, cpu_for_each)]

    rate_heads = ["weft, a second", "OpenSM, a second", "Faster"]
    return table(
        ["Fabric", "In flight", *rate_heads, "weft's CPU for each", "OpenSM's"],
        (
            row(it, int(in_flight))
            for it in sittings
            for in_flight in sorted(set(it.samples.numbers("in_flight")))
        ),
    )


def administrator(sittings: list[Sitting]) -> str:
    return table(
        ["Fabric", "Slow links", "Paths a second", "First path after a change"],
        (
            [
                name(it),
                str(slow_links),
                rate(samples.spread("paths_per_s")),
                duration(samples.combined("publish_s", operator.add, "first_path_s")),
            ]
            for it in sittings
            for slow_links, samples in it.samples.groups("slow_links").items()
        ),
    )


def routing(sittings: list[Sitting]) -> str:
    return table(
        ["Fabric", "Hosts", "weft", "OpenSM's ftree", "Faster", "weft's memory"],
        (
            [
                name(it),
                whole(it.hosts),
                *compare_costs(it, "route_s"),
                memory(it.weft.spread("peak_mib")),
            ]
            for it in sittings
        ),
    )


def opensm_largest(sittings: list[Sitting]) -> str:
    return table(
        ["Fabric", "weft", "OpenSM's ftree", "Faster", "weft's memory", "OpenSM's memory"],
        (
            [name(it), *compare_costs(it, "route_s"), *both(it, "peak_mib", memory)]
            for it in sittings
        ),
    )


def growth(sittings: list[Sitting]) -> str:
    first = sittings[0]
    columns = {"route_s": duration, "peak_mib": memory, "cold_s": duration, "manager_mib": memory}

    def tables_mib(it: Sitting) -> float:
        return it.switches * (it.hosts + it.switches) / 2**20

    def row(it: Sitting) -> Row:
        tables = f"{brief(tables_mib(it))} MiB, {brief(tables_mib(it) / tables_mib(first))}×"
        cells = [whole(it.hosts), tables]
        for key, show in columns.items():
            spread = it.samples.spread(key)
            cells.append(f"{show(spread)}, {ratio(spread, first.samples.spread(key))}")
        return cells

    return table(
        ["Hosts", "Tables", "Routing", "Its memory", "Bring-up", "Its memory"], map(row, sittings)
    )


def verdict(routes: Samples) -> str:
    """Of one engine on one fabric."""
    if not routes:
        return ""
    if outcome := routes.items[0].get("outcome"):
        return str(outcome)
    loop = ", loop" if routes.where(host_credit_loop=True) else ""
    lost = ", lost" if routes.numbers("lost_host_pairs")[0] > 0 else ""
    return f"{routes.numbers('bandwidth')[0]:.3f}{loop}{lost}"


def quality(sittings: list[Sitting]) -> str:
    engines = dict.fromkeys(engine for it in sittings for engine in it.samples.groups("engine"))

    def row(title: str, samples: Samples) -> Row:
        return [title, *(verdict(samples.where(engine=engine)) for engine in engines)]

    rows = []
    for it in sittings:
        rows.append(row(name(it), it.samples.where(lanes=None)))
        for lanes, samples in it.samples.groups("lanes").items():
            rows.append(row(f"{name(it)} with `--lanes {lanes}`", samples))
    return table(["Fabric", *map(str, engines)], rows)


def largest(sittings: list[Sitting]) -> str:
    def title(step: str, samples: Samples) -> str:
        return step + (note_on_full_sweeps(samples) if step.startswith("repair") else "")

    def row(step: str, samples: Samples) -> Row:
        def if_known(key: str, show: Callable[[Spread], str]) -> str:
            return show(samples.spread(key)) if samples.having(key) else ABSENT

        def slowest(key: str) -> str:
            # A step that is shorter than the pause between probes may get none.
            is_probed = samples.having(key).run_count() == samples.run_count()
            return duration(samples.spread(key)) if is_probed else ABSENT

        lost = sum(samples.numbers("sm_info_lost"))
        return [
            title(step, samples),
            duration(samples.spread("seconds")),
            if_known("sweep_smps", count),
            memory(samples.spread("peak_mib")),
            slowest("sm_info_s") + (f", {whole(lost)} lost" if lost else ""),
            slowest("node_info_s"),
        ]

    sitting = sittings[-1]
    steps = {str(step): samples for step, samples in sitting.samples.groups("step").items()}
    size = f"{whole(sitting.hosts)} hosts and {whole(sitting.switches)} switches"
    overview = table(
        ["Step", "Time", "SMPs", "Peak memory so far", "Slowest SMInfo", "Slowest NodeInfo"],
        (row(step, samples) for step, samples in steps.items()),
    )
    sweeps = table(
        ["Step", *PHASE_HEADS],
        ([step, *phases(samples)] for step, samples in steps.items() if samples.having("route_s")),
    )
    return f"{name(sitting)} has {size}.\n\n{overview}\n\n{sweeps}"


def repair(sittings: list[Sitting]) -> str:
    return table(
        ["Fabric", "Event", "Reroute", "Order the writes", "Writes"],
        (
            [
                name(it),
                str(event),
                duration(samples.spread("reroute_s")),
                duration(samples.spread("schedule_s")),
                count(samples.spread("writes")),
            ]
            for it in sittings
            for event, samples in it.samples.groups("event").items()
        ),
    )


def failover(sittings: list[Sitting]) -> str:
    return table(
        ["Fabric", "Event", "Master after", "Subnet up after", "Table writes"],
        (
            [
                name(it),
                str(event),
                duration(samples.spread("master_s")),
                duration(samples.spread("up_s")),
                count(samples.spread("table_writes")),
            ]
            for it in sittings
            for event, samples in it.samples.groups("event").items()
        ),
    )


def tenants(sittings: list[Sitting]) -> str:
    return table(
        [
            "Fabric",
            "weft",
            "OpenSM",
            "Faster",
            "weft's bring-up",
            "Longer",
            "Command",
            "100 at once",
        ],
        (
            [
                name(it),
                *compare_costs(it, "enforced_s"),
                duration(it.weft.spread("cold_s")),
                ratio(it.weft.spread("cold_s"), it.weft.spread("enforced_s")),
                duration(it.weft.spread("command_s")),
                duration(it.weft.spread("clients_s")),
            ]
            for it in sittings
        ),
    )


def virtual(sittings: list[Sitting]) -> str:
    return table(
        ["Fabric", "SUBNET UP", "All Active", "Memory", "SMPs for one more"],
        (
            [
                name(it),
                duration(it.weft.spread("cold_s")),
                duration(it.weft.spread("active_s")),
                memory(it.weft.spread("peak_mib")),
                count(it.weft.spread("smps_for_one")),
            ]
            for it in sittings
        ),
    )


def catch_up(sittings: list[Sitting]) -> str:
    times = ("surveyed_s", "following_s", "master_s", "standby_s")
    return table(
        ["Fabric", "Stands by", "Follows", "Master's SMInfo", "Standby's SMInfo", "State folder"],
        (
            [
                name(it),
                *(duration(it.samples.spread(key)) for key in times),
                memory(it.samples.spread("stored_mib")),
            ]
            for it in sittings
        ),
    )


def transit(sittings: list[Sitting]) -> str:
    def beside(opensm: Samples, weft: Samples) -> str:
        if opensm.where(whole=True).run_count() * 2 <= opensm.run_count():
            return "not up"
        up = opensm.spread("up_s")
        return f"{duration(up)}, {ratio(up, weft.spread('up_s'))}"

    def row(sitting: Sitting, devices: str, samples: Samples) -> Row:
        rough = samples.where(manager="weft", habits="rough", whole=True)
        weft = samples.where(manager="weft", habits="queues", whole=True)
        return [
            name(sitting),
            devices,
            duration(rough.spread("up_s")),
            with_range(rough.combined("up_s", operator.truediv, "busiest_s"), brief),
            duration(weft.spread("up_s")),
            *(beside(samples.where(manager="opensm", window=it), weft) for it in (4, 64)),
        ]

    return table(
        ["Fabric", "SMPs held", "weft, rough", "Over the floor", "weft", "OpenSM", "Tuned OpenSM"],
        (
            row(it, str(devices), samples)
            for it in sittings
            for devices, samples in it.samples.groups("devices").items()
        ),
    )


def library(sittings: list[Sitting]) -> str:
    samples = sittings[-1].samples

    def per_second(samples: Samples, key: str) -> str:
        return with_range(samples.spread(key), three_digits, "/s")

    # Google Benchmark names these such as "transactions/outstanding:100".
    transactions = (
        [
            f"Transactions, {whole(int(str(title).partition(':')[2]))} outstanding",
            per_second(group, "items_per_second"),
        ]
        for title, group in samples.having("items_per_second").groups("name").items()
    )
    megabytes = samples.spread("bytes_per_second", scale=1e-6)
    return table(
        ["Work", "Rate"],
        [
            *transactions,
            ["RMPP", with_range(megabytes, three_digits, " MB/s")],
            ["NodeInfo on ibsim, `SmpClient`", per_second(samples, "weft_per_s")],
            ["NodeInfo on ibsim, libibmad", per_second(samples, "libibmad_per_s")],
        ],
    )


def simulator(sittings: list[Sitting]) -> str:
    sitting = sittings[-1]

    def row(title: str, samples: Samples, key: str, show: Callable[[Spread], str]) -> Row:
        return [title, *(show(samples.where(simulator=it).spread(key)) for it in ("weft", "ibsim"))]

    return table(
        [name(sitting), "weft sim", "ibsim"],
        [
            row("Time to load", sitting.samples, "load_s", duration),
            row("Memory", sitting.samples, "peak_mib", memory),
            *(
                row(f"SMPs a second, {in_flight} in flight", samples, "smps_per_s", rate)
                for in_flight, samples in sitting.samples.groups("in_flight").items()
            ),
        ],
    )


def reading(sittings: list[Sitting]) -> str:
    def cell(samples: Samples) -> str:
        if not samples:
            return ABSENT
        own = samples.spread("seconds")
        if not samples.having("stock_s"):
            return duration(own)
        return f"{duration(own)}, {ratio(samples.spread('stock_s'), own)}"

    actions = dict.fromkeys(action for it in sittings for action in it.samples.groups("action"))
    return table(
        ["", *map(name, sittings)],
        (
            [str(action), *(cell(it.samples.where(action=action)) for it in sittings)]
            for action in actions
        ),
    )


def map_page(sittings: list[Sitting]) -> str:
    def row(action: str) -> Row:
        times = (it.samples.where(action=action).spread("seconds") for it in sittings)
        return [action, *map(duration, times)]

    actions = map(str, sittings[0].samples.groups("action"))
    return table(["Action", *map(name, sittings)], map(row, actions))
