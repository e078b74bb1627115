"""The arithmetic behind the tables."""

import dataclasses
import unittest

from benchmark.figures import figures_of
from benchmark.results import Comparison, Kind, Point, Run

RUN = Run(
    label="base",
    command=[],
    cold_test_s=2.0,
    wall_s=100.0,
    ended_within_limit=True,
    exit_status=0,
    verified=True,
    tests=50,
    nonblank_bytes=9_000,
    marks=[1_000_000, 10_000],
    curve=[Point(0, 900_000, 30), Point(10, 700_000, 20), Point(40, 10_000, 3)],
    stats={"workers": 2, "wall_s": 100, "worker_busy_s": 150, "own_cpu_s": 5, "test_cpu_s": 95, "peak_memory_bytes": 8},
)


def shown(kind: Kind, *runs: Run) -> dict[str, str]:
    """The column of the last run."""
    return {figure.key: figure.shown for figure in figures_of(runs[-1], Comparison("small", kind, list(runs)))}


class Figures(unittest.TestCase):
    def test_times_are_given_for_sizes_below_the_original(self) -> None:
        self.assertEqual(
            [(key, time) for key, time in shown(Kind.RACE, RUN).items() if key.startswith("time_to")],
            [
                ("time_to_cvise_size", "10 s (5 cold tests)"),
                ("time_to_47000", "40 s (20 cold tests)"),
                ("time_to_10000", "40 s (20 cold tests)"),
                ("time_to_5000", "not reached"),
            ],
        )

    def test_shares(self) -> None:
        figures = shown(Kind.RACE, RUN)
        self.assertEqual((figures["idle_share"], figures["own_cpu_share"]), ("25.0%", "5.0%"))

    def test_a_peer_has_no_shares(self) -> None:
        figures = shown(Kind.RACE, dataclasses.replace(RUN, stats={}))
        self.assertEqual((figures["idle_share"], figures["own_cpu_share"]), ("n/a", "n/a"))

    def test_a_stopped_run_gives_no_exact_speed_up(self) -> None:
        quick, stopped = dataclasses.replace(RUN, wall_s=8.0), dataclasses.replace(RUN, ended_within_limit=False)
        self.assertEqual(shown(Kind.SCALING, RUN, quick)["speed_up"], "12.5x")
        self.assertEqual(shown(Kind.SCALING, stopped, quick)["speed_up"], "at least 12.5x")
        self.assertEqual(shown(Kind.SCALING, RUN, stopped)["speed_up"], "n/a")

    def test_growth_is_measured_against_the_first_run(self) -> None:
        big = dataclasses.replace(RUN, stats={"peak_memory_bytes": 72})
        self.assertEqual(shown(Kind.GROWTH, RUN, big)["peak_memory_bytes_growth"], "9x")
