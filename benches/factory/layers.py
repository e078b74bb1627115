"""Turns the installed headers that a use reaches into layers of explicit header modules."""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum

from .bazel import Target
from .groups import divide
from .includes import SOURCE, Graph

# The headers of other libraries stay textual. Those of Boost and nlohmann/json cannot be compiled one by one.
LIBRARY = re.compile(r"/include/((?:absl|clang|google|llvm|range|concepts|meta|std)(?:-\w+)?/.*)")
STANDARD_LABEL = "//stl:stl"


class StandardLibrary(Enum):
    TEXTUAL = "textual"
    """Each module holds its own copy of the standard headers that it includes."""
    MODULAR = "modular"
    """One module holds them, and including any of them makes all visible."""
    SUBMODULES = "submodules"
    """One module holds them, with a submodule for each public header."""


@dataclass(frozen=True)
class Layers:
    targets: list[Target]
    """Each comes after all that it needs."""
    textual: list[str]
    """The headers that belong to no target."""
    entries: set[str]
    """The labels of the targets that the use includes directly."""


def in_bundle(installed: str) -> str:
    """Where real/make-real-bundle puts an installed header."""
    return f"system{installed}"


def is_standard(header: str) -> bool:
    """<cassert> does not count, as it has no guard and depends on NDEBUG."""
    return re.search(r"/include/c\+\+/\d+/\w+$", header) is not None and not header.endswith("/cassert")


def labels_of(groups: list[list[str]]) -> list[str]:
    """A target has the name of its folder. The later parts of a split folder are numbered."""
    parts: Counter[str] = Counter()
    labels = []
    for group in groups:
        package = posixpath.dirname(LIBRARY.findall(group[0])[0])
        parts[package] += 1
        number = f"_{parts[package]}" if parts[package] > 1 else ""
        labels.append(f"//{package}:{posixpath.basename(package)}{number}")
    return labels


def layers_of(graph: Graph, standard_library: StandardLibrary) -> Layers:
    libraries = set(filter(LIBRARY.search, graph))
    groups = divide({header: graph[header] & libraries for header in libraries})
    labels = labels_of(groups)
    if standard_library is not StandardLibrary.TEXTUAL:
        included = {header for includer in [SOURCE, *libraries] for header in graph[includer]}
        groups.insert(0, sorted(filter(is_standard, included)))
        labels.insert(0, STANDARD_LABEL)
    owners = {header: label for label, group in zip(labels, groups, strict=True) for header in group}
    # A C header may lead to a standard one, as <math.h> does, so every target depends on the standard library.
    common = {STANDARD_LABEL} & set(labels)

    def needs(includers: list[str]) -> set[str]:
        return common | {owners[header] for includer in includers for header in graph[includer] if header in owners}

    targets = []
    for label, group in zip(labels, groups, strict=True):
        is_flat = label == STANDARD_LABEL and standard_library is StandardLibrary.MODULAR
        targets.append(Target(label, list(map(in_bundle, group)), needs(group) - {label}, has_submodules=not is_flat))
    textual = sorted(in_bundle(header) for header in graph.keys() - owners.keys() - {SOURCE})
    return Layers(targets, textual, needs([SOURCE]))
