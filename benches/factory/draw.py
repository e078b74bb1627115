"""Tries combinations in a seeded order, and keeps those that show a bug which no earlier one has shown."""

import argparse
import itertools
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .shapes import LIBCXX, SHAPES, STD_MODULE, Files, is_clang
from .uses import USES, Use

BENCHES = Path(__file__).resolve().parents[1]
COMPILERS = ["g++-11", "g++-12", "clang++-14", "clang++-15", "clang++-16", "clang++-19"]
CONTROL = "clang++-22"
CRASH = re.compile(r"internal compiler error: [^,\n]*|confused by earlier errors|frontend command failed")
# No more bugs than this are drawn in one shape, as some shapes fail far more often than others.
MAX_PER_SHAPE = 3
IMPORT = (
    "mkdir ../project && mv * ../project && cd ../project && rmdir ../repro"
    " && cmake -B build -DCMAKE_CXX_COMPILER={compiler} > /dev/null"
    ' && "${{MODSHRINK:-modshrink}}" import -o ../repro -- cmake --build build && rm -r ../project'
)


@dataclass(frozen=True)
class Bug:
    signature: str
    """A regular expression for the first error."""
    identity: str
    """What tells it from other bugs of the same compiler."""


def bug_in(output: str) -> Bug | None:
    """The first error or crash. It is known by its words and its place in the compiler, and not by the code's names."""
    first = re.search(r"^.*(?:error: |bailing out).*$", output, re.MULTILINE)
    if not first or "linker command" in first[0] or "ld returned" in first[0]:
        return None
    if crash := CRASH.search(first[0]):
        frames = re.findall(r"^0x[0-9a-f]+ ([a-z]\S*?)\(|^ *[0-9]+ +libclang\S* +0x\S+ (\S+?)\(", output, re.MULTILINE)
        return Bug(re.escape(crash[0]), f"{crash[0]} {frames[:3]}")
    words = max(re.split(r"'[^']*'", first[0].partition("error: ")[2]), key=len).strip()
    quoted = re.search(r"'(?:\w+::)*(\w+)", first[0])
    return Bug(re.escape(words), f"{words} {quoted[1] if quoted else ''}")


def describe(compiler: str, use: Use, files: Files) -> dict[str, Any]:
    case: dict[str, Any] = {"compiler": compiler, "headers": list(use.headers), "signature": "."}
    packages = [use.package] if use.package else []
    if is_clang(compiler):
        case["control"] = CONTROL
    if "CMakeLists.txt" in files:
        case["prepare"] = IMPORT.format(compiler=compiler)
        packages.append("cmake")
    if str(STD_MODULE) in files.get("Makefile", ""):
        case["flags"] = ["-nostdinc++", "-isystem", str(LIBCXX / "include/c++/v1")]
        case["headers"].append(str(STD_MODULE))
        packages.append("libc++-19-dev")
    return case | {"packages": packages}


def write_case(folder: Path, case: dict[str, Any], files: Files) -> None:
    for name, text in files.items():
        (folder / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "src" / name).write_text(text)
    (folder / "case.json").write_text(json.dumps(case, indent=2) + "\n")


def build(bundle: Path, compiler: str) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {"LC_ALL": "C", "LLVM_DISABLE_SYMBOLIZATION": "1"}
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


def try_case(case: dict[str, Any], files: Files, known: set[tuple[str, str]]) -> Bug | None:
    """An error counts only if a later compiler accepts the code. A crash is a bug whatever the code."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_case(folder / "case", case, files)
        maker = [BENCHES / "real/make-real-bundle", folder / "case", folder / "bundle"]
        if subprocess.run(maker, check=False, capture_output=True).returncode:
            return None
        bug = bug_in(build(folder / "bundle", case["compiler"]).stdout)
        if not bug or (case["compiler"], bug.identity) in known:
            return None
        if "control" in case:
            return None if build(folder / "bundle", case["control"]).returncode else bug
        return bug if CRASH.search(bug.identity) else None


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="benches/draw", description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder; its cases go to open/ and unopened/ in turn")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=12)
    options = parser.parse_args(arguments)
    if options.out.exists():
        parser.error(f"{options.out} exists; name a new folder")
    compilers = [compiler for compiler in COMPILERS if shutil.which(compiler)]
    combinations = list(itertools.product(SHAPES, USES, compilers))
    random.Random(options.seed).shuffle(combinations)

    known: set[tuple[str, str]] = set()
    drawn: list[str] = []
    tries = 0
    for shape, use, compiler in combinations:
        files = shape(compiler, use)
        if not files or drawn.count(shape.__name__) == MAX_PER_SHAPE:
            continue
        tries += 1
        case = describe(compiler, use, files)
        if bug := try_case(case, files, known):
            known.add((compiler, bug.identity))
            half = "unopened" if len(drawn) % 2 else "open"
            name = f"{use.name}-{shape.__name__.replace('_', '-')}-{compiler.replace('++', '')}"
            write_case(options.out / half / name, case | {"signature": bug.signature}, files)
            drawn.append(shape.__name__)
            print(f"{half}/{name}", flush=True)
        if len(drawn) == options.count:
            return 0
    print(
        f"benches/draw: all {tries} combinations give only {len(drawn)} bugs; install more compilers", file=sys.stderr
    )
    return 1
