"""The layout of layered builds and the telling of bugs, on made-up include graphs and messages."""

import unittest

from factory.bazel import build_files
from factory.bugs import Bug, KnownCase, bug_in
from factory.groups import divide
from factory.includes import SOURCE
from factory.layers import StandardLibrary, layers_of
from factory.shapes import partitions
from factory.uses import USES

VECTOR, DETAIL = "/usr/include/c++/12/vector", "/usr/include/c++/12/bits/stl_vector.h"
BASE, TIME = "/usr/include/absl/base/a.h", "/usr/include/absl/time/b.h"
GRAPH = {SOURCE: {TIME}, TIME: {BASE}, BASE: {VECTOR}, VECTOR: {DETAIL}, DETAIL: set()}


class Groups(unittest.TestCase):
    def test_folders_that_include_each_other_are_split(self) -> None:
        graph = {"a/low.h": set(), "b/middle.h": {"a/low.h"}, "a/high.h": {"b/middle.h"}}
        self.assertEqual(divide(graph), [["a/low.h"], ["b/middle.h"], ["a/high.h"]])

    def test_headers_that_include_each_other_stay_together(self) -> None:
        graph = {"a/x.h": {"b/y.h"}, "b/y.h": {"a/x.h"}, "b/z.h": {"b/y.h"}}
        self.assertEqual(divide(graph), [["a/x.h", "b/y.h"], ["b/z.h"]])


class Layouts(unittest.TestCase):
    def test_a_textual_standard_library_belongs_to_no_target(self) -> None:
        layers = layers_of(GRAPH, StandardLibrary.TEXTUAL)
        self.assertEqual([target.label for target in layers.targets], ["//absl/base:base", "//absl/time:time"])
        self.assertEqual(layers.textual, [f"system{DETAIL}", f"system{VECTOR}"])

    def test_a_modular_one_is_built_first_and_a_command_loads_only_the_topmost_module(self) -> None:
        layers = layers_of(GRAPH, StandardLibrary.MODULAR)
        self.assertEqual(layers.targets[0].headers, [f"system{VECTOR}"])
        files = build_files(layers.targets, layers.textual, layers.entries)
        self.assertIn(f'\n  header "../../../system{VECTOR}"\n', files["bazel-out/bin/stl/stl.cppmap"])
        self.assertIn("\nmain.o: main.cc bazel-out/bin/absl/time/time.pcm\n", files["Makefile"])

    def test_a_partition_is_built_after_those_that_it_imports(self) -> None:
        files = partitions("clang++-19", USES[0]) or {}
        self.assertIn("import :left;\nimport :right;\n", files["lib-top.cc"])
        self.assertIn("\nlib-top.pcm: lib-top.cc lib-left.pcm lib-right.pcm\n", files["Makefile"])


class Bugs(unittest.TestCase):
    def bug(self, output: str) -> Bug:
        found = bug_in(output)
        assert found
        return found

    def test_the_names_of_the_code_do_not_make_a_new_bug(self) -> None:
        first, second = (self.bug(f"{name}.h:1:1: error: redefinition of '{name}'") for name in "ab")
        self.assertEqual(first.identity, second.identity)

    def test_a_crash_without_a_place_is_known_only_for_the_same_compiler(self) -> None:
        for words, is_known in (("Segmentation fault", False), ("in core_vals", True)):
            bug, case = self.bug(f"a.cc:1:1: internal compiler error: {words}"), KnownCase("g++-12", words)
            self.assertEqual((case.may_have("g++-12", bug), case.may_have("g++-11", bug)), (True, is_known))
