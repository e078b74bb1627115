"""Tries combinations in a seeded order, and keeps those that show a bug which no earlier one has shown."""

import argparse
import itertools
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .bugs import Bug, bug_in, known_cases
from .cases import REAL, describe, make_bundle, write_case
from .shapes import SHAPES, Files
from .uses import USES, Use

COMPILERS = ["g++-11", "g++-12", "g++-14", "g++-15", "clang++-14", "clang++-15", "clang++-16", "clang++-19"]
# No more bugs than this are drawn in one shape, as some shapes fail far more often than others.
MAX_PER_SHAPE = 3


def build(bundle: Path, compiler: str) -> subprocess.CompletedProcess[str]:
    # A crashing Clang leaves its reproducer in TMPDIR.
    environment = os.environ | {"LC_ALL": "C", "LLVM_DISABLE_SYMBOLIZATION": "1", "TMPDIR": str(bundle)}
    command = ["make", "-s", "-B", "-C", str(bundle / "repro"), f"CXX={compiler}"]
    return subprocess.run(
        command,
        check=False,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


def try_case(case: dict[str, Any], files: Files, is_new: Callable[[str, Bug], bool]) -> Bug | None:
    """An error counts only if a later compiler accepts the code. A crash is a bug whatever the code."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_case(folder / "case", case, files)
        if make_bundle(folder / "case", folder / "bundle").returncode:
            return None
        bug = bug_in(build(folder / "bundle", case["compiler"]).stdout)
        if not bug or not is_new(case["compiler"], bug):
            return None
        if "control" in case:
            return None if build(folder / "bundle", case["control"]).returncode else bug
        return bug if bug.is_crash() else None


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/draw", description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder; its cases go to open/ and unopened/ in turn")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=12)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES), help="default: all")
    parser.add_argument("--compilers", nargs="+", default=COMPILERS, metavar="CXX", help="default: %(default)s")
    parser.add_argument(
        "--known",
        nargs="+",
        type=Path,
        default=[],
        metavar="FOLDER",
        help="pass over the bugs of the cases in these folders, as over those of real/cases",
    )
    parser.add_argument("--avoid", type=re.compile, metavar="REGEX", help="pass over the first errors that match this")
    parser.add_argument(
        "--only",
        nargs="+",
        default=[],
        metavar="NAME",
        help="lay out these cases of earlier draws in OUT, such as span-header-unit-g-11, and draw no others",
    )
    options = parser.parse_args(arguments)
    if options.out.exists():
        parser.error(f"{options.out} exists; name a new folder")
    if missing := [folder for folder in options.known if not folder.is_dir()]:
        parser.error(f"{missing[0]} is no folder")
    return options


def name_of(use: Use, shape: str, compiler: str) -> str:
    return f"{use.name}-{shape}-{compiler.replace('++', '')}"


def lay_out(out: Path, names: list[str]) -> int:
    combinations = {name_of(*each): each for each in itertools.product(USES, SHAPES, COMPILERS)}
    for name in names:
        if name not in combinations:
            sys.exit(f"benches/draw: {name} is no use, shape and compiler, as span-header-unit-g-11 is")
        use, shape, compiler = combinations[name]
        files = SHAPES[shape](compiler, use) or {}
        case = describe(compiler, use, files)
        bug = try_case(case, files, is_new=lambda _compiler, _bug: True)
        if not bug:
            sys.exit(f"benches/draw: {name} shows no bug here; are {compiler} and the library installed?")
        write_case(out / name, case | {"signature": bug.signature}, files)
    return 0


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    if options.only:
        return lay_out(options.out, options.only)
    compilers = [compiler for compiler in options.compilers if shutil.which(compiler)]
    combinations = list(itertools.product(options.shapes, USES, compilers))
    random.Random(options.seed).shuffle(combinations)
    known = known_cases([REAL / "cases", *options.known])
    identities: set[str] = set()

    def is_new(compiler: str, bug: Bug) -> bool:
        if options.avoid and options.avoid.search(bug.message):
            return False
        return bug.identity not in identities and not any(case.may_have(compiler, bug) for case in known)

    drawn: list[str] = []
    tries = 0
    for shape, use, compiler in combinations:
        if drawn.count(shape) == MAX_PER_SHAPE or not (files := SHAPES[shape](compiler, use)):
            continue
        tries += 1
        case = describe(compiler, use, files)
        if bug := try_case(case, files, is_new):
            identities.add(bug.identity)
            half = "unopened" if len(drawn) % 2 else "open"
            name = name_of(use, shape, compiler)
            write_case(options.out / half / name, case | {"signature": bug.signature}, files)
            drawn.append(shape)
            print(f"{half}/{name}", flush=True)
        if len(drawn) == options.count:
            return 0
    print(
        f"benches/draw: all {tries} combinations give only {len(drawn)} bugs; install more compilers", file=sys.stderr
    )
    return 1
