"""The files in bench/results, and the statistics of their samples.

SECTION/FABRIC.jsonl holds one sitting. Its first line describes the fabric and the machine, and
each further line is a sample, with the number of its run.
"""

import json
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

MINIMUM_RUNS = 3

Value = str | float | bool | None
Sample = Mapping[str, Value]


class ReportError(Exception):
    """The results or the pages cannot yield an honest report."""


@dataclass(frozen=True)
class Spread:
    median: float
    low: float
    high: float


@dataclass(frozen=True)
class Samples:
    source: Path
    items: tuple[Sample, ...]

    def __bool__(self) -> bool:
        return bool(self.items)

    def where(self, **wanted: Value) -> "Samples":
        """A wanted value of None matches the samples that lack the key."""
        return self._select(lambda item: all(item.get(key) == wanted[key] for key in wanted))

    def having(self, key: str) -> "Samples":
        return self._select(lambda item: item.get(key) is not None)

    def groups(self, key: str) -> dict[Value, "Samples"]:
        """By the value of that key, in the order of first appearance."""
        values = dict.fromkeys(item[key] for item in self.having(key).items)
        return {value: self.where(**{key: value}) for value in values}

    def run_count(self) -> int:
        return len(self.groups("run"))

    def numbers(self, key: str) -> list[float]:
        numbers = [self._number(item, key) for item in self.having(key).items]
        if not numbers:
            raise ReportError(f"{self.source}: no sample has {key}")
        return numbers

    def spread(self, key: str, scale: float = 1) -> Spread:
        return self._summarise(key, lambda item: scale * self._number(item, key))

    def combined(self, left: str, combine: Callable[[float, float], float], right: str) -> Spread:
        """Combines two keys within each sample, since medians and ranges do not combine."""
        return self._summarise(
            left, lambda item: combine(self._number(item, left), self._number(item, right))
        )

    def _summarise(self, key: str, value_of: Callable[[Sample], float]) -> Spread:
        samples = self.having(key)
        if (runs := samples.run_count()) < MINIMUM_RUNS:
            raise ReportError(f"{self.source}: {key} has {runs} of the {MINIMUM_RUNS} runs needed")
        values = [value_of(item) for item in samples.items]
        return Spread(statistics.median(values), min(values), max(values))

    def _select(self, is_wanted: Callable[[Sample], bool]) -> "Samples":
        return Samples(self.source, tuple(filter(is_wanted, self.items)))

    def _number(self, item: Sample, key: str) -> float:
        value = item.get(key)
        if not isinstance(value, int | float):
            raise ReportError(f"{self.source}: {key} is {value!r}, not a number")
        return value


@dataclass(frozen=True)
class Sitting:
    """All runs on one fabric, made one after another."""

    fabric: str
    variant: str
    hosts: int
    switches: int
    date: str
    machine: str
    samples: Samples

    @property
    def shape(self) -> str | None:
        """Such as "fat-tree". A fabric from a file has none."""
        return self.fabric.partition(":")[0] if ":" in self.fabric else None

    @property
    def intact_fabric(self) -> str:
        return self.fabric.partition(",fail=")[0]

    @property
    def failed_percent(self) -> float:
        return float(self.fabric.partition(",fail=")[2] or 0)

    @property
    def weft(self) -> Samples:
        return self.samples.where(manager="weft")

    @property
    def opensm(self) -> Samples:
        return self.samples.where(manager="opensm")


Results = Mapping[str, list[Sitting]]


def read_sitting(path: Path) -> Sitting:
    try:
        head, *samples = (dict(json.loads(line)) for line in path.read_text("utf-8").splitlines())
        return Sitting(
            fabric=str(head["fabric"]),
            variant=str(head["variant"]),
            hosts=int(head["hosts"]),
            switches=int(head["switches"]),
            date=str(head["date"]),
            machine=f"{head['processor']}, {head['cores']} cores",
            samples=Samples(path, tuple(samples)),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise ReportError(f"{path} is not a result of bench/run: {error!r}") from error


def read_results(folder: Path) -> Results:
    """By section. Fat trees come first and files last, each from small to large."""

    def order(it: Sitting) -> tuple[bool, bool, str, str, int, float]:
        shape = it.shape or ""
        return (not shape, shape != "fat-tree", shape, it.variant, it.hosts, it.failed_percent)

    results: dict[str, list[Sitting]] = {}
    for path in sorted(folder.glob("*/*.jsonl")):
        results.setdefault(path.parent.name, []).append(read_sitting(path))
    return {section: sorted(sittings, key=order) for section, sittings in results.items()}
