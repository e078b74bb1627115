"""The figures that a comparison yields, as numbers and as they are shown."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import units
from .paths import CORPUS
from .results import Comparison, Kind, Run

TARGET_SIZES = [47_000, 5_000]


@dataclass(frozen=True)
class Figure:
    key: str
    title: str
    value: Any  # None where a run did not report it.
    shown: str


def figures_of(run: Run, comparison: Comparison) -> list[Figure]:
    """The same keys, in the same order, for each run of a comparison."""
    base = comparison.runs[0]
    match comparison.kind:
        case Kind.RACE:
            special = times_to_sizes(run, comparison.case)
        case Kind.SCALING:
            special = scaling(run, base)
        case Kind.GROWTH:
            special = growth(run, base)
    return [*start(run), *special, *outcome(run), *cost(run)]


def recorded_cvise_run(case: str) -> dict[str, Any] | None:
    recorded: dict[str, dict[str, Any]] = json.loads((CORPUS / "cvise/results.json").read_text())
    return recorded.get(case)


def start(run: Run) -> list[Figure]:
    return [
        figure("cold_test_s", "One cold test", run.cold_test_s, units.seconds),
        figure("bytes_before", "Bytes before", run.curve[0].bytes, units.count),
        figure("files_before", "Files before", run.curve[0].files, units.count),
    ]


def times_to_sizes(run: Run, case: str) -> list[Figure]:
    sizes = [(size, str(size), units.size(size)) for size in {*run.marks, *TARGET_SIZES}]
    if cvise := recorded_cvise_run(case):
        sizes.append((cvise["bytes"], "cvise_size", f"C-Vise's last size, {units.size(cvise['bytes'])}"))
    return [
        duration(f"time_to_{key}", f"Time to {title}", run.seconds_to(size), run, missing="not reached")
        for size, key, title in sorted(sizes, reverse=True)
        if size < run.curve[0].bytes
    ]


def scaling(run: Run, base: Run) -> list[Figure]:
    speed_up = ratio(base.wall_s, run.wall_s) if run.finished and (base.finished or base.stopped) else None
    bound = "at least " if base.stopped else ""
    return [
        figure("busy_share", "Workers busy", busy_share(run), units.percent),
        figure("speed_up", f"Speed-up over {base.label}", speed_up, lambda times: bound + units.times(times)),
    ]


def growth(run: Run, base: Run) -> list[Figure]:
    def against_base(key: str, title: str) -> Figure:
        factor = ratio(run.stats.get(key), base.stats.get(key))
        return figure(f"{key}_growth", f"{title}, against {base.label}", factor, units.times)

    return [
        against_base("first_reduction_own_cpu_s", "Own CPU time to the first reduction"),
        against_base("peak_memory_bytes", "Peak memory"),
    ]


def outcome(run: Run) -> list[Figure]:
    return [
        figure("ending", "Ending", run.ending, str),
        duration("wall", "Ran for", run.wall_s, run, missing=units.UNKNOWN),
        figure("bytes", "Bytes left", run.curve[-1].bytes, units.count),
        figure("nonblank_bytes", "Non-blank bytes left", run.nonblank_bytes, units.count),
        figure("files", "Files left", run.curve[-1].files, units.count),
        figure("verified", "Verified in a fresh folder", run.verified, lambda verified: "yes" if verified else "NO"),
        figure("tests", "Tests run", run.tests, units.count),
    ]


def cost(run: Run) -> list[Figure]:
    def stat(key: str, title: str, show: Callable[[Any], str]) -> Figure:
        return figure(key, title, run.stats.get(key), show)

    busy, own, tests = busy_share(run), run.stats.get("own_cpu_s"), run.stats.get("test_cpu_s")
    own_share = None if own is None or tests is None else ratio(own, own + tests)
    return [
        stat("commands_run", "Commands compiled", units.count),
        stat("commands_cached", "Commands cached", units.count),
        figure("idle_share", "Workers idle", None if busy is None else 1 - busy, units.percent),
        stat("own_cpu_s", "Own CPU time", units.seconds),
        figure("own_cpu_share", "Own share of all CPU time", own_share, units.percent),
        stat("peak_memory_bytes", "Peak memory", units.size),
        stat("first_test_s", "Time to the first test", units.seconds),
        stat("first_reduction_s", "Time to the first reduction", units.seconds),
        stat("first_reduction_own_cpu_s", "Own CPU time to the first reduction", units.seconds),
    ]


def busy_share(run: Run) -> float | None:
    return ratio(run.stats.get("worker_busy_s"), run.stats.get("workers", 0) * run.stats.get("wall_s", 0))


def ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def figure(key: str, title: str, value: Any, show: Callable[[Any], str]) -> Figure:
    return Figure(key, title, value, units.UNKNOWN if value is None else show(value))


def duration(key: str, title: str, seconds: float | None, run: Run, missing: str) -> Figure:
    if seconds is None:
        return Figure(key, title, None, missing)
    value = {"seconds": seconds, "cold_tests": ratio(seconds, run.cold_test_s)}
    return Figure(key, title, value, units.seconds_and_cold_tests(seconds, run.cold_test_s))
