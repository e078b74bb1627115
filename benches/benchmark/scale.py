"""Inputs that are hard for the search or for modshrink's own cost. They need no real compiler."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import layered
from .main import build_modshrink

HAS_NEEDLE = "grep -rqs NEEDLE r"
FIRST_REDUCTION = ("--stopping-threshold", "0.02")


@dataclass(frozen=True)
class Input:
    name: str
    make: Callable[[Path], None]
    test: str | layered.Trigger = HAS_NEEDLE
    """Shell commands, or the bug of a stand-in compiler, which modshrink then learns from the build."""
    flags: tuple[str, ...] = ()
    workers: int = 1


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def one_line_among(place: int) -> Callable[[Path], None]:
    lines = [f"int v{number};\n" for number in range(200)]
    lines.insert(place, "int NEEDLE;\n")
    return lambda top: write(top / "a.cc", "".join(lines))


def table(top: Path) -> None:
    entries = [f"{number}" for number in range(100_000, 120_000)]
    entries[13_337] = "NEEDLE"
    write(top / "a.cc", f"int table[] = {{{', '.join(entries)}}};\n")


def scattered(top: Path, needed: int, files: int, seed: int, suffix: str, line: str) -> None:
    """Files of 100 lines. Each line has a name in the place of its `{}`, which begins with `keep` if it is needed."""
    kept = set(random.Random(seed).sample(range(100 * files), needed))
    for file in range(files):
        names = (f"{'keep' if n in kept else 'spare'}{n}" for n in range(100 * file, 100 * file + 100))
        write(top / f"f{file}{suffix}", "".join(line.format(name) for name in names))


def structs(number: int) -> str:
    return "".join(
        f"struct S{number}_{n} {{ int a{n}; int f(int x) {{ return x + a{n} * {n}; }} }};\n" for n in range(5)
    )


def header_tree(count: int) -> Callable[[Path], None]:
    def name(number: int) -> str:
        return f"d{number % 50}/h{number}.h"

    def make(top: Path) -> None:
        for number in range(count):
            children = (child for child in (2 * number + 1, 2 * number + 2) if child < count)
            includes = "".join(f'#include "{name(child)}"\n' for child in children)
            needle = "int NEEDLE;\n" if number == 2000 else ""
            write(top / name(number), f"#pragma once\n{includes}{structs(number)}{needle}")
        write(top / "main.cc", f'#include "{name(0)}"\nint main() {{}}\n')
        write(top / "Makefile", "main.o:\n\tclang++-19 -I. -c main.cc -o main.o\n")

    return make


def preprocessed(megabytes: float, line_end: str = "\n") -> Callable[[Path], None]:
    def make(top: Path) -> None:
        blocks = [structs(number) for number in range(int(megabytes * 3030))]
        blocks.insert(len(blocks) * 2 // 3, "int NEEDLE;\n")
        write(top / "a.ii", "".join(blocks).replace("\n", line_end))

    return make


def many_rules(top: Path) -> None:
    flags = " ".join(f"-DFLAG{number}" for number in range(1000))
    rules = "".join(f"o{n}.o: s{n}.cc\n\tclang++-19 $(FLAGS) -c s{n}.cc -o o{n}.o\n" for n in range(5000))
    write(top / "Makefile", f"FLAGS = {flags}\nall: {' '.join(f'o{n}.o' for n in range(5000))}\n{rules}")
    for number in range(5000):
        write(top / f"s{number}.cc", "int NEEDLE;\n" if number == 3000 else f"int v{number};\n")


def layered_builds(megabytes: int, modules: int) -> list[Input]:
    """A run ends at 10 KB, since the stand-in compiler knows too little C++ to judge finer edits."""
    make = partial(layered.make, megabytes=megabytes, modules=modules)
    flags = ("--stopping-threshold", str(1 - 0.01 / megabytes))
    return [
        Input(f"graph-{megabytes}MB", make, layered.Trigger.ANY_USE, flags),
        Input(f"layers-{megabytes}MB", make, layered.Trigger.OWN_CODE, flags),
    ]


HEADER_TEST = "grep -qs NEEDLE r/d0/h2000.h"
HEADER_FLAGS = ("--without", "preprocessor", *FIRST_REDUCTION)
# Each test takes as long as any other, and leaves the cores to modshrink.
FORTY_DECLARATIONS = "sleep 2; [ $(cat r/* | grep -o 'int keep[0-9]*(int);' | sort -u | wc -l) = 40 ]"
SCATTERED_LINES = partial(scattered, needed=300, files=200, seed=0, suffix=".txt", line="{}\n")
SCATTERED_DECLARATIONS = partial(scattered, needed=40, files=40, seed=7, suffix=".h", line="int {}(int);\n")
INPUTS = [
    *(Input(f"line-{place}-of-200", one_line_among(place)) for place in (0, 77, 200)),
    Input("table", table),
    Input("scattered-lines", SCATTERED_LINES, "[ $(cat r/* | grep -c keep) = 300 ]"),
    Input("workers-64", SCATTERED_DECLARATIONS, FORTY_DECLARATIONS, workers=64),
    Input("headers-3000", header_tree(3000), HEADER_TEST, HEADER_FLAGS),
    Input("headers-30000", header_tree(30_000), HEADER_TEST, HEADER_FLAGS),
    Input("file-5MB", preprocessed(5), flags=FIRST_REDUCTION),
    Input("file-50MB", preprocessed(50), flags=FIRST_REDUCTION),
    Input("line-5MB", preprocessed(5, " "), flags=FIRST_REDUCTION),
    Input("rules-5000", many_rules, "grep -qs NEEDLE r/s3000.cc && grep -qs s3000 r/Makefile", FIRST_REDUCTION),
    *layered_builds(5, 10),
    *layered_builds(15, 30),
    *layered_builds(50, 100),
]
# These take long and need gigabytes of disk, so they run only when they are named.
BIG_INPUTS = [*layered_builds(150, 300), *layered_builds(500, 1000)]


def reduce(modshrink: Path, case: Input, limit_s: float, scratch: Path) -> None:
    case.make(scratch / "r")
    command = [str(modshrink), "-n", str(case.workers), "--time-limit", str(limit_s), "--stats", "stats.json"]
    command += case.flags
    environment = dict(os.environ)
    if isinstance(case.test, layered.Trigger):
        layered.install_compilers(scratch / "bin", case.test)
        environment["PATH"] = f"{scratch / 'bin'}{os.pathsep}{environment['PATH']}"
    else:
        command += ["--shell", "sh", "-c", case.test]
    done = subprocess.run([*command, "r"], cwd=scratch, env=environment, capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"benches/scale: modshrink has failed on {case.name}\n{done.stderr[-2000:].decode(errors='replace')}")


def measure(modshrink: Path, case: Input, limit_s: float) -> str:
    with tempfile.TemporaryDirectory(prefix="modshrink-scale-") as scratch:
        reduce(modshrink, case, limit_s, Path(scratch))
        stats = json.loads(Path(scratch, "stats.json").read_text())
    first = stats["first_reduction_s"]
    cells = [
        f"`{case.name}`",
        f"{stats['tests']:,}",
        f"{stats['rounds']:,}",
        f"{stats['nonblank_bytes']:,}",
        "none" if first is None else f"{first:.1f} s",
        f"{stats['own_cpu_s']:.1f} s",
        f"{stats['peak_memory_bytes'] / 1e6:.0f} MB",
    ]
    return f"| {' | '.join(cells)} |"


def main(arguments: list[str]) -> int:
    inputs = {case.name: case for case in [*INPUTS, *BIG_INPUTS]}
    parser = argparse.ArgumentParser(prog="benches/scale", description=__doc__, epilog=f"Inputs: {', '.join(inputs)}.")
    parser.add_argument("names", nargs="*", metavar="INPUT", help="default: all of up to 50 MB")
    parser.add_argument("--binary", type=Path, help="the modshrink to run (default: build it in release mode)")
    parser.add_argument("--limit", type=float, default=300, metavar="SECONDS", help="for each run (default: 300)")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.names if name not in inputs]:
        parser.error(f"no input {unknown[0]}")
    modshrink = options.binary.absolute() if options.binary else build_modshrink()

    print("| Input | Tests | Rounds | Non-blank bytes left | First reduction | Own CPU | Memory |\n|---|" + "--:|" * 6)
    for name in options.names or [case.name for case in INPUTS]:
        print(measure(modshrink, inputs[name], options.limit), flush=True)
    return 0
