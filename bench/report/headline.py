"""The README's table, which draws on several sections."""

from collections.abc import Iterator

from report.markdown import Row, brief, memory, table, whole
from report.results import Results, Sitting
from report.tables import compare_costs, compare_path_rates, verdict

PATHS_IN_FLIGHT = 256
FAILED_PERCENT = 5

Finding = tuple[Sitting, Row]


def place(sitting: Sitting) -> str:
    kind = sitting.shape.replace("-", " ") if sitting.shape else f"`{sitting.fabric}`"
    return f"{kind} of {whole(sitting.hosts)} hosts"


def showcases(sittings: list[Sitting]) -> list[Sitting]:
    """Of the fabrics that OpenSM has run on, the largest generated one and every file."""
    compared = [it for it in sittings if it.opensm]
    generated = sorted((it for it in compared if it.shape), key=lambda it: it.hosts)
    return generated[-1:] + [it for it in compared if not it.shape]


def compare_bandwidth(sitting: Sitting) -> Row:
    """Against the best of OpenSM's engines that neither loses a host nor has a credit loop."""
    one_lane = sitting.samples.where(lanes=None)
    weft = one_lane.where(engine="weft")
    safe = one_lane.where(lost_host_pairs=0, host_credit_loop=False).groups("engine")
    rivals = {str(it): safe[it].numbers("bandwidth")[0] for it in safe if it != "weft"}
    if not rivals:
        return [verdict(weft), "none is safe", ""]
    best = max(rivals, key=lambda engine: rivals[engine])
    advantage = weft.numbers("bandwidth")[0] / rivals[best]
    return [verdict(weft), f"{rivals[best]:.3f} ({best})", f"{brief(advantage)}×"]


def findings(results: Results) -> Iterator[Finding]:
    for it in showcases(results.get("ibsim", [])):
        yield it, [f"Cold start, {place(it)}", *compare_costs(it, "cold_s")]
        yield it, ["Repair of a pulled cable there", *compare_costs(it, "repair_s")]
        yield it, ["Peak memory there", *compare_costs(it, "peak_mib", memory)]
    for it in showcases(results.get("paths", [])):
        title = f"Paths a second, {PATHS_IN_FLIGHT} in flight, {place(it)}"
        yield it, [title, *compare_path_rates(it, PATHS_IN_FLIGHT)]
    for it in showcases(results.get("routing", []) + results.get("opensm-largest", [])):
        yield it, [f"Routing, {place(it)}", *compare_costs(it, "route_s")]
    for it in results.get("quality", []):
        if it.failed_percent == FAILED_PERCENT or not it.shape:
            damage = f", {FAILED_PERCENT}% of cables failed" if it.shape else ""
            yield it, [f"Bandwidth without deadlock, {place(it)}{damage}", *compare_bandwidth(it)]


def headline(results: Results) -> str | None:
    found = list(findings(results))
    if not found:
        return None
    machines = "; ".join(dict.fromkeys(sitting.machine for sitting, _ in found))
    return (
        table(["", "weft", "OpenSM", "Advantage"], (row for _, row in found))
        + "\n\nTimes, rates and memory are the median and range of at least three alternating runs."
        + f"\nMeasured on simulators, on {machines}."
    )
