"""The command line."""

import argparse
import shlex
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from . import bundles
from .paths import ROOT

DEFAULT_CASES = ["small", "single", "medium", "large"]


@dataclass(frozen=True)
class Options:
    cases: list[str]
    out: Path
    report_only: bool
    binary: Path | None
    jobs: int
    limit_s: float | None
    extra_flags: list[str]
    ablations: list[str]
    peer: list[str]
    peer_name: str
    peer_limit_s: float | None
    scaling: bool
    many_jobs: int
    sleep_s: float


def parse_options(arguments: list[str]) -> Options:
    parser = make_parser()
    raw = parser.parse_intermixed_args(attach_flags_to_args(arguments))
    cases = list(dict.fromkeys(raw.cases)) or ([bundles.SYNTHETIC] if raw.scaling else DEFAULT_CASES)
    out = raw.report or raw.out or ROOT / "target/bench" / time.strftime("%Y%m%d-%H%M%S")

    if unknown := [case for case in cases if case not in bundles.names()]:
        parser.error(f"no case {unknown[0]}; there are: {', '.join(bundles.names())}")
    if not raw.report and out.is_dir() and any(out.iterdir()):
        parser.error(f"{out} is not empty; choose another --out, or redraw it with --report")
    if raw.scaling and (raw.peer or raw.ablate):
        parser.error("--scaling compares numbers of workers, so it takes no --peer or --ablate")

    def locate(program: str) -> Path:
        # Reducers run in another folder, where a relative path would lead nowhere.
        return Path(shutil.which(program) or parser.error(f"cannot run {program}")).absolute()

    peer = [str(locate(raw.peer[0])), *raw.peer[1:]] if raw.peer else []
    return Options(
        cases=cases,
        out=out.absolute(),
        report_only=bool(raw.report),
        binary=locate(raw.binary) if raw.binary else None,
        jobs=raw.jobs,
        limit_s=raw.limit,
        extra_flags=raw.args,
        ablations=list(dict.fromkeys(raw.ablate)),
        peer=peer,
        peer_name=raw.peer_name or (Path(peer[0]).name if peer else ""),
        peer_limit_s=raw.peer_limit,
        scaling=raw.scaling,
        many_jobs=raw.many_jobs,
        sleep_s=raw.sleep,
    )


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="benches/run",
        description="Race modshrink, and a peer if one is given.",
        epilog=f"Cases: {', '.join(bundles.names())}.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help=f"default: {' '.join(DEFAULT_CASES)}")
    add("--binary", metavar="PATH", help="the modshrink to run (default: build it in release mode)")
    add("--jobs", type=int, default=2, metavar="N", help="modshrink's workers (default: 2)")
    add("--limit", type=float, metavar="SECONDS", help="for each run (default: 200 cold tests, but at least 300 s)")
    add("--args", type=shlex.split, default=[], metavar="'FLAGS'", help="more flags for modshrink")
    add("--ablate", nargs="+", default=[], metavar="NAME", help="one more run for each, with --without NAME")
    add("--out", type=Path, metavar="DIR", help="for the results (default: a new folder in target/bench)")
    add("--report", type=Path, metavar="DIR", help="run nothing; remake the tables and charts of saved results")

    add = parser.add_argument_group("a peer").add_argument
    add("--peer", type=shlex.split, metavar="'COMMAND'", help="also race COMMAND ./test.sh repro")
    add("--peer-name", metavar="NAME", help="its label (default: the program's name)")
    add("--peer-limit", type=float, metavar="SECONDS", help="its time limit (default: modshrink's)")

    add = parser.add_argument_group("scaling").add_argument
    add("--scaling", action="store_true", help="compare --jobs with --many-jobs (default: synthetic, for 3,600 s)")
    add("--many-jobs", type=int, default=64, metavar="N", help="default: 64")
    add("--sleep", type=float, default=1.0, metavar="SECONDS", help="before each test (default: 1)")
    return parser


def attach_flags_to_args(arguments: list[str]) -> list[str]:
    """argparse would take the operand in `--args --no-build-cache` for an option of ours."""
    words = iter(arguments)
    return [f"--args={next(words, '')}" if word == "--args" else word for word in words]
