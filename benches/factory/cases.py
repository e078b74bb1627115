"""Writes a case in the form of those in real/cases, and makes its bundle."""

import json
import subprocess
from pathlib import Path
from typing import Any

from .shapes import LIBCXX, STD_MODULE, Files, is_clang
from .uses import Use

REAL = Path(__file__).resolve().parents[1] / "real"
CONTROL = "clang++-22"
IMPORT = (
    "mkdir ../project && mv * ../project && cd ../project && rmdir ../repro"
    " && cmake -B build -DCMAKE_CXX_COMPILER={compiler} > /dev/null"
    ' && "${{MODSHRINK:-modshrink}}" import -o ../repro -- cmake --build build && rm -r ../project'
)


def describe(compiler: str, use: Use, files: Files) -> dict[str, Any]:
    case: dict[str, Any] = {"compiler": compiler, "headers": list(use.headers), "signature": "."}
    packages = use.package.split()
    flags = use.flags()
    if is_clang(compiler):
        case["control"] = CONTROL
    elif use.search:
        # GCC would follow the links in that folder, and name the headers by paths outside it.
        flags.append("-fno-canonical-system-headers")
    if "CMakeLists.txt" in files:
        case["prepare"] = IMPORT.format(compiler=compiler)
        packages.append("cmake")
    if str(STD_MODULE) in files.get("Makefile", ""):
        flags += ["-nostdinc++", "-isystem", str(LIBCXX / "include/c++/v1")]
        case["headers"].append(str(STD_MODULE))
        packages.append("libc++-19-dev")
    return case | {"flags": flags, "packages": packages}


def write_case(folder: Path, case: dict[str, Any], files: Files) -> None:
    for name, text in files.items():
        (folder / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "src" / name).write_text(text)
    (folder / "case.json").write_text(json.dumps(case, indent=2) + "\n")


def make_bundle(case: Path, bundle: Path) -> subprocess.CompletedProcess[str]:
    command = [REAL / "make-real-bundle", case.absolute(), bundle]
    return subprocess.run(command, check=False, capture_output=True, text=True, errors="replace")
