"""From a case's name to a bundle: a folder with repro/ and test.sh."""

import json
import subprocess
import sys
from pathlib import Path

from . import synthetic, tenfold
from .paths import CASE_FOLDERS, CORPUS, REAL

SYNTHETIC = "synthetic"
TENFOLD = "large-x10"
TENFOLD_BASE = "large"

CORPUS_LIBRARIES = [
    "libabsl-dev",
    "libboost-dev",
    "libc++-19-dev",
    "libfmt-dev",
    "libprotobuf-dev",
    "nlohmann-json3-dev",
]


def case_folders() -> dict[str, Path]:
    return {case.parent.name: case.parent for folder in CASE_FOLDERS for case in sorted(folder.glob("*/case.json"))}


def names() -> list[str]:
    return [*case_folders(), TENFOLD, SYNTHETIC]


def packages_for(cases: list[str]) -> set[str]:
    """The Debian packages that it takes to make and test these cases."""
    packages: set[str] = set()
    for name in set(cases) - {SYNTHETIC}:
        case = json.loads((case_folders()[TENFOLD_BASE if name == TENFOLD else name] / "case.json").read_text())
        if case_folders().get(name, CORPUS).is_relative_to(REAL):
            compilers = (case["compiler"], case.get("control", "clang++-22"))
            packages.update(["make", *(compiler.replace("clang++", "clang") for compiler in compilers)])
            packages.update(case.get("packages", []))
            continue
        uses_libraries = "targets" in case or "prepare" in case
        packages.update(
            ["clang-19", "clang-22", "make"], case.get("packages", CORPUS_LIBRARIES if uses_libraries else [])
        )
    return packages


def make(name: str, bundle: Path) -> None:
    if name == SYNTHETIC:
        synthetic.make(bundle)
    elif name == TENFOLD:
        make(TENFOLD_BASE, bundle)
        tenfold.add_copies(bundle / "repro", count=9)
    else:
        folder = case_folders()[name]
        maker = REAL / "make-real-bundle" if folder.is_relative_to(REAL) else CORPUS / "make-bundle"
        subprocess.run([maker, folder, bundle], stdout=sys.stderr, check=True)


def slow_down(bundle: Path, seconds: float) -> None:
    """Put a sleep before the test. Sleeping takes no core, so a small machine can stand in for a big one."""
    test = bundle / "test.sh"
    interpreter, rest = test.read_text().split("\n", 1)
    test.write_text(f"{interpreter}\nsleep {seconds:g}\n{rest}")
