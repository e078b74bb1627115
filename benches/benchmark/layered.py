"""Made-up builds of many header modules, whose last command fails because of code near the bottom."""

import math
import random
import shlex
import sys
from enum import Enum
from pathlib import Path

from factory.bazel import Target, build_files

STAND_IN = Path(__file__).with_name("stand_in.py")
# The releases are later than any real one, so that modshrink takes the second as its control.
FAILING_RELEASE, MENDED_RELEASE = 900, 901
# The average file of the full-size bundle is about this long.
HEADER_BYTES = 14_000
NEEDS_PER_MODULE = 3
PAIR = "#pragma once\ntemplate <class T> struct Pair {\n  Pair() {}\n  T first, second;\n};\n"
PAIR_HEADER = "lib/base/pair.h"


class Trigger(Enum):
    """What two modules must each hold for the stand-in compiler to fail."""

    ANY_USE = r"Pair<int>"
    """A small new graph around the template shows the bug too."""
    OWN_CODE = r"(needed_\w+)\(Pair<int>"
    """The bug needs a function from each of two modules, so the layers above them have to be taken apart."""


def install_compilers(folder: Path, trigger: Trigger) -> None:
    folder.mkdir()
    for release, pattern in ((FAILING_RELEASE, trigger.value), (MENDED_RELEASE, "")):
        command = shlex.join([sys.executable, "-IS", str(STAND_IN), f"{release}.0.0", pattern])
        (folder / f"clang++-{release}").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / f"clang++-{release}").chmod(0o755)


def header_path(module: int, number: int) -> str:
    return f"lib/m{module}/h{number}.h"


def header_text(module: int, number: int, included: list[tuple[int, int]]) -> str:
    """A class that uses those of the included headers, and as many helpers as fill the file."""
    name = f"{module}_{number}"
    text = "#pragma once\n" + "".join(f'#include "{header_path(*other)}"\n' for other in included)
    members = "".join(f"  Node{below}_{other} *link{below}_{other};\n" for below, other in included)
    text += f"struct Node{name} {{\n{members}  int weight;\n}};\n"
    while len(text) < HEADER_BYTES:
        helper = f"Step{name}_{len(text)}"
        text += (
            f"struct {helper} {{\n  int level = {len(text) % 97};\n"
            f"  int weigh(const Node{name} &node) const {{ return node.weight * level; }}\n}};\n"
        )
    return text


def make(top: Path, megabytes: float, modules: int) -> None:
    """There are about as many layers as modules in each. The first two modules of the lowest cause the failure."""
    chance = random.Random(0)
    width = max(2, math.isqrt(modules))
    headers = max(1, round(megabytes * 1e6 / modules / HEADER_BYTES))
    files = {PAIR_HEADER: PAIR}
    targets = [Target("//lib/base:base", [PAIR_HEADER], set())]
    labels = [f"//lib/m{module}:m{module}" for module in range(modules - 1)]
    for module, label in enumerate(labels):
        start = module - module % width
        layer_below = range(max(0, start - width), start)
        # With the module straight below among its needs, every module is reached from the top layer.
        below = [module - width, *chance.choices(layer_below, k=NEEDS_PER_MODULE - 1)] if layer_below else []
        for number in range(headers):
            included = {(other, chance.randrange(headers)) for other in below}
            included |= {(module, number - 1)} if number else set()
            files[header_path(module, number)] = header_text(module, number, sorted(included))
        if module < 2:
            cause = f"inline int needed_{module}(Pair<int> pair) {{ return pair.first; }}\n"
            files[header_path(module, 0)] += f'#include "{PAIR_HEADER}"\n{cause}'
        needs = {labels[other] for other in below} or {targets[0].label}
        targets.append(Target(label, [header_path(module, number) for number in range(headers)], needs))

    top_layer = range(len(labels))[-width:]
    files["main.cc"] = "".join(f'#include "{header_path(module, headers - 1)}"\n' for module in top_layer)
    files["main.cc"] += f"int main() {{ return Node{top_layer[0]}_{headers - 1}().weight; }}\n"
    files |= build_files(targets, [], {labels[module] for module in top_layer})
    files["Makefile"] = f"CXX = clang++-{FAILING_RELEASE}\nSEARCH = -nostdlibinc\n{files['Makefile']}"
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
