"""A made-up layered build, with the stand-in compiler."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from benchmark import layered


class LayeredBuild(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.top = self.scratch / "r"
        layered.make(self.top, megabytes=0.1, modules=5)
        layered.install_compilers(self.scratch / "bin", layered.Trigger.OWN_CODE)

    def make(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        environment = os.environ | {"PATH": f"{self.scratch / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        command = ["make", "-s", "-B", *arguments]
        return subprocess.run(command, cwd=self.top, env=environment, capture_output=True, text=True, check=False)

    def edit(self, name: str, old: str, new: str) -> None:
        (self.top / name).write_text((self.top / name).read_text().replace(old, new))

    def test_the_last_command_fails_after_all_modules_and_the_control_passes(self) -> None:
        self.assertRegex(self.make().stderr, r"^lib/base/pair.h:2:\d+: error: .* is not present in definition")
        self.assertEqual(len(list(self.top.rglob("*.pcm"))), 5)
        self.assertEqual(self.make(f"CXX=clang++-{layered.MENDED_RELEASE}").returncode, 0)

    def test_one_cause_in_two_modules_is_not_enough(self) -> None:
        self.edit("lib/m1/h0.h", "needed_1", "needed_0")
        self.assertEqual(self.make().returncode, 0)

    def test_a_class_in_use_cannot_be_removed(self) -> None:
        self.edit("lib/m0/h0.h", "Node0_0", "Other")
        self.assertIn("unknown type name 'Node0_0'", self.make().stderr)
