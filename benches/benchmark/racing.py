"""One run of one reducer, timed and checked by the corpus's `race`."""

import dataclasses
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .paths import CORPUS
from .results import Point, Run


class RaceError(Exception):
    """`race` gave no result."""


def race(label: str, command: list[str], bundle: Path, limit_s: float, folder: Path) -> Run:
    """Run `command ./test.sh repro` on a copy of the bundle, which stays in `folder` with the reducer's log."""
    print(f"{bundle.name}: {label}, for at most {limit_s:,.0f} s; log: {folder}/reducer.log", file=sys.stderr)
    preprocessed = [f"repro/{file.name}" for file in (bundle / "repro").glob("*.ii")]
    is_one_file = bool(preprocessed) and not (bundle / "repro/Makefile").exists()
    command = [*command, "./test.sh", *(preprocessed if is_one_file else ["repro"])]
    # Its status also tells whether the result was verified, which is for the report to show.
    done = subprocess.run(
        [CORPUS / "race", bundle, str(limit_s), folder, "--", *command], stdout=subprocess.PIPE, check=False
    )
    if not done.stdout:
        raise RaceError(f"{bundle.name}: the race of {label} gave no result")
    summary = json.loads(done.stdout)
    rows = (line.split("\t") for line in (folder / "curve.tsv").read_text().splitlines()[1:])
    shutil.rmtree(folder / "repro.orig", ignore_errors=True)
    return Run(
        label=label,
        command=command,
        cold_test_s=summary["cold_test_s"],
        wall_s=summary["wall_s"],
        ended_within_limit=summary["finished"],
        exit_status=summary["exit"],
        verified=summary["verified"],
        tests=summary["tests"],
        nonblank_bytes=summary["nonblank_bytes"],
        marks=[int(mark) for mark in summary["seconds_to"]],
        curve=[Point(float(seconds), int(size), int(files)) for seconds, size, files, _ in rows],
        stats={},
    )


def race_modshrink(label: str, command: list[str], bundle: Path, limit_s: float, folder: Path) -> Run:
    """Like `race`, and adds the statistics that modshrink keeps about itself."""
    stats = folder / "stats.json"
    run = race(label, [*command, "--stats", str(stats)], bundle, limit_s, folder)
    return dataclasses.replace(run, stats=json.loads(stats.read_text())) if stats.exists() else run


def time_cold_test(bundle: Path) -> float:
    """An estimate of the cold test, for the time limit that `race` needs before it has measured that itself."""
    with tempfile.TemporaryDirectory() as fresh:
        shutil.copytree(bundle / "repro", Path(fresh, "repro"), symlinks=True)
        start = time.monotonic()
        subprocess.run([bundle / "test.sh"], cwd=fresh, capture_output=True, check=False)
        return time.monotonic() - start
