"""Writes targets as Bazel builds them with header modules: a module map and a PCM for each, and a Makefile."""

import posixpath
import re
from dataclasses import dataclass

from .includes import Graph, reached

OUTPUT = "bazel-out/bin"
FLAGS = (
    "-std=c++20 -fPIC -fstack-protector -fno-omit-frame-pointer -iquote . -fmodules -fno-implicit-modules"
    " -fno-implicit-module-maps -Xclang -fmodules-local-submodule-visibility"
)
# These are written to be included many times, or in the middle of another file.
FRAGMENT = re.compile(r"\.(def|inc|gen)$|/llvm/Pass(Analysis)?Support\.h$|/range/v3/detail/(pro|epi)logue\.hpp$")


@dataclass(frozen=True)
class Target:
    label: str
    """Such as `//llvm/IR:IR`. It is also the name of the module."""
    headers: list[str]
    """Paths from the top of the bundle."""
    needs: set[str]
    """The labels of the targets that its headers include directly."""
    has_submodules: bool = True


def output(label: str, suffix: str) -> str:
    return f"{OUTPUT}/{label.removeprefix('//').replace(':', '/')}.{suffix}"


TOOLCHAIN = "//toolchain:toolchain"
TOOLCHAIN_MAP = output(TOOLCHAIN, "cppmap")


def toolchain_map(headers: list[str]) -> str:
    """The system's headers that belong to no target. Each module that includes one gets a copy of it."""
    paths = [posixpath.relpath(header, posixpath.dirname(TOOLCHAIN_MAP)) for header in headers]
    return f'module "{TOOLCHAIN}" [system] {{\n' + "".join(f'  textual header "{path}"\n' for path in paths) + "}\n"


def module_map(target: Target) -> str:
    text = f'module "{target.label}" {{\n  export *\n'
    for header in target.headers:
        path = posixpath.relpath(header, posixpath.dirname(output(target.label, "cppmap")))
        if FRAGMENT.search(header):
            text += f'  textual header "{path}"\n'
        elif target.has_submodules:
            text += f'  module "{header}" {{\n    export *\n    header "{path}"\n  }}\n'
        else:
            text += f'  header "{path}"\n'
    return text + "".join(f'  use "{label}"\n' for label in [*sorted(target.needs), TOOLCHAIN]) + "}\n"


def rule(product: str, source: str, action: str, needs: set[str], graph: Graph) -> str:
    """A PCM brings along those that it imports, so a command names only the topmost."""
    implied = {label for need in needs for label in reached(graph, need)}
    modules = [output(label, "pcm") for label in sorted(needs - implied)]
    maps = [TOOLCHAIN_MAP, *(output(label, "cppmap") for label in sorted(needs))]
    flags = [*(f"-fmodule-map-file={path}" for path in maps), *(f"-fmodule-file={path}" for path in modules)]
    return f"{product}: {' '.join([source, *modules])}\n\t$(CXX) $(CXXFLAGS) {' '.join(flags)} {action} $< -o $@\n"


def build_files(targets: list[Target], textual: list[str], main_needs: set[str]) -> dict[str, str]:
    """The module maps, and a Makefile whose last command compiles main.cc."""
    graph = {target.label: target.needs for target in targets}
    files = {TOOLCHAIN_MAP: toolchain_map(textual)}
    rules = [f"CXXFLAGS = {FLAGS} $(SEARCH)\n", "all: main.o\n"]
    for target in targets:
        cppmap = output(target.label, "cppmap")
        files[cppmap] = module_map(target)
        action = f"-fmodule-name={target.label} -Xclang -emit-module -xc++ -c"
        rules.append(rule(output(target.label, "pcm"), cppmap, action, target.needs, graph))
    rules.append(rule("main.o", "main.cc", "-c", main_needs, graph))
    return files | {"Makefile": "\n".join(rules)}
