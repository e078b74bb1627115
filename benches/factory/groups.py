"""Divides the headers of libraries into groups that depend on each other without a cycle."""

import posixpath
from collections import Counter

from .includes import Graph, reached


def divide(graph: Graph) -> list[list[str]]:
    """Groups of headers, each from one folder and each after all that it includes.

    Folders often include each other, as LLVM's ADT and Support do. Such a folder is split: the part whose includes
    are all placed goes first, and the rest follows in a later group.
    """
    below = {header: reached(graph, header) for header in graph}
    # Headers that include each other cannot be parted, so all of them count as lying in the folder of the first.
    folders = {
        header: posixpath.dirname(min([header, *(other for other in below[header] if header in below[other])]))
        for header in graph
    }
    awaited = {header: {other for other in below[header] if folders[other] != folders[header]} for header in graph}
    groups = []
    while awaited:
        left = Counter(folders[header] for header in awaited)
        ready = Counter(folders[header] for header in awaited if not awaited[header])
        # The folder that is most nearly complete goes first, which keeps the splits few.
        chosen = max(sorted(ready), key=lambda folder: ready[folder] / left[folder])
        group = {header for header in awaited if folders[header] == chosen and not awaited[header]}
        awaited = {header: others - group for header, others in awaited.items() if header not in group}
        groups.append(sorted(group))
    return groups
