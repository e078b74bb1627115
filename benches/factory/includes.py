"""Asks Clang's preprocessor which installed headers include which."""

import os
import re
import subprocess

from .uses import Use

Graph = dict[str, set[str]]
"""The installed path of each file, with those that it includes directly."""

SOURCE = "<source>"
"""The node of the graph that stands for the code of a use."""


class NotInstalledError(Exception):
    """The compiler could not read a use's headers. The argument is its first error."""


def is_compilers_own(path: str) -> bool:
    return re.search(r"/clang/[0-9]", path) is not None


def include_graph(compiler: str, use: Use) -> Graph:
    """The compiler's own headers are left out, as each release brings its own and no bundle holds them."""
    command = [compiler, "-std=c++20", "-w", *use.flags(), "-M", "-H", "-fshow-skipped-includes", "-xc++", "-"]
    done = subprocess.run(command, input=use.includes(), capture_output=True, text=True, check=False)
    if done.returncode:
        raise NotInstalledError(next((line for line in done.stderr.splitlines() if "error" in line), done.stderr))
    graph: Graph = {SOURCE: set()}
    open_files = [SOURCE]
    for depth, spelled in re.findall(r"^(\.+) (.+)$", done.stderr, re.MULTILINE):
        path = os.path.normpath(spelled)
        open_files[len(depth) :] = [path]
        graph.setdefault(path, set())
        graph[open_files[-2]].add(path)
    kept = {path for path in graph if not is_compilers_own(path)}
    return {path: graph[path] & kept for path in kept}


def reached(graph: Graph, start: str) -> set[str]:
    """All nodes below `start`. It is among them only if it lies on a cycle."""
    found: set[str] = set()
    pending = [start]
    while pending:
        new = graph[pending.pop()] - found
        found |= new
        pending.extend(new)
    return found
