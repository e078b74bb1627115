"""What was measured, and how it is saved. Reports are made from this alone."""

import dataclasses
import json
import signal
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

FILE_NAME = "runs.json"
INTERRUPTED = 128 + signal.SIGINT


class Kind(StrEnum):
    RACE = "race"  # Several reducers on one bundle.
    SCALING = "scaling"  # Few workers, then many.
    GROWTH = "growth"  # A bundle, then a much bigger one, each until its first reduction.


class Point(NamedTuple):
    seconds: float
    bytes: int
    files: int


@dataclass(frozen=True)
class Run:
    label: str
    command: list[str]
    cold_test_s: float
    wall_s: float
    ended_within_limit: bool
    exit_status: int | None
    verified: bool
    tests: int
    nonblank_bytes: int
    marks: list[int]  # The sizes that `race` times.
    curve: list[Point]  # The original size, and each change of it.
    stats: dict[str, Any]  # What `modshrink --stats` wrote; empty for a peer.

    @property
    def stopped(self) -> bool:
        return not self.ended_within_limit or self.exit_status == INTERRUPTED

    @property
    def finished(self) -> bool:
        return not self.stopped and self.exit_status == 0

    @property
    def succeeded(self) -> bool:
        return self.verified and (self.finished or self.stopped)

    @property
    def ending(self) -> str:
        return "stopped" if self.stopped else "finished" if self.finished else f"failed with status {self.exit_status}"

    def seconds_to(self, size: int) -> float | None:
        return next((point.seconds for point in self.curve if point.bytes <= size), None)


@dataclass(frozen=True)
class Comparison:
    case: str
    kind: Kind
    runs: list[Run]


def save(comparisons: list[Comparison], folder: Path) -> None:
    (folder / FILE_NAME).write_text(json.dumps([dataclasses.asdict(comparison) for comparison in comparisons]) + "\n")


def load(folder: Path) -> list[Comparison]:
    def run_from(saved: dict[str, Any]) -> Run:
        return dataclasses.replace(Run(**saved), curve=[Point(*point) for point in saved["curve"]])

    return [
        Comparison(saved["case"], Kind(saved["kind"]), [run_from(run) for run in saved["runs"]])
        for saved in json.loads((folder / FILE_NAME).read_text())
    ]
