"""Which runs make up each kind of comparison."""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import bundles, racing
from .options import Options
from .results import Comparison, Kind, Run

LIMIT_IN_COLD_TESTS = 200
LEAST_LIMIT_S = 300
# A speed-up means little unless both runs come to their end.
SCALING_LIMIT_S = 3600
UNTIL_REDUCED = [sys.executable, str(Path(__file__).with_name("until_reduced.py")), "repro"]


def kind_of(case: str, options: Options) -> Kind:
    if options.scaling:
        return Kind.SCALING
    return Kind.GROWTH if case == bundles.TENFOLD else Kind.RACE


def perform(comparison: Comparison, modshrink: Path, options: Options) -> Iterator[Run]:
    """Yield each run as it ends. They go one after the other, so that each has the same cores."""
    with tempfile.TemporaryDirectory(prefix="modshrink-bench-") as scratch:
        experiment = Experiment(comparison.case, modshrink, options, Path(scratch))
        plans = {Kind.RACE: experiment.race, Kind.SCALING: experiment.scaling, Kind.GROWTH: experiment.growth}
        yield from plans[comparison.kind]()


@dataclass(frozen=True)
class Experiment:
    case: str
    modshrink: Path
    options: Options
    scratch: Path

    def race(self) -> Iterator[Run]:
        options, bundle = self.options, self.bundle(self.case)
        limit_s = self.limit_s(bundle)
        command = self.command(options.jobs)
        yield racing.race_modshrink("modshrink", command, bundle, limit_s, self.folder("modshrink"))
        for name in options.ablations:
            without = [*command, "--without", name]
            yield racing.race_modshrink(f"without {name}", without, bundle, limit_s, self.folder(f"without-{name}"))
        if options.peer:
            peer_limit_s = options.peer_limit_s or limit_s
            yield racing.race(options.peer_name, options.peer, bundle, peer_limit_s, self.folder("peer"))

    def scaling(self) -> Iterator[Run]:
        bundle = self.bundle(self.case)
        bundles.slow_down(bundle, self.options.sleep_s)
        limit_s = self.options.limit_s or SCALING_LIMIT_S
        for jobs in sorted({self.options.jobs, self.options.many_jobs}):
            yield racing.race_modshrink(f"-n {jobs}", self.command(jobs), bundle, limit_s, self.folder(f"n{jobs}"))

    def growth(self) -> Iterator[Run]:
        """The base is stopped at the same point as the big bundle, or their peaks of memory could not be compared."""
        command = UNTIL_REDUCED + self.command(self.options.jobs)
        for name in (bundles.TENFOLD_BASE, self.case):
            bundle = self.bundle(name)
            yield racing.race_modshrink(name, command, bundle, self.limit_s(bundle), self.folder(name))

    def bundle(self, name: str) -> Path:
        bundles.make(name, self.scratch / name)
        return self.scratch / name

    def limit_s(self, bundle: Path) -> float:
        return self.options.limit_s or max(LEAST_LIMIT_S, LIMIT_IN_COLD_TESTS * racing.time_cold_test(bundle))

    def command(self, jobs: int) -> list[str]:
        return [str(self.modshrink), "-n", str(jobs), *self.options.extra_flags]

    def folder(self, name: str) -> Path:
        return self.options.out / self.case / name
