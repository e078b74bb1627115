"""real/same-releases, with a stand-in for `modshrink versions` that prints what a bundle tells it to."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from benchmark.paths import REAL

STAND_IN = '#!/bin/sh\ncat "$3/outcomes.json"\n'
COMPILERS = ("clang++-15", "clang++-16", "g++-12")


def compare(original: str, result: str) -> subprocess.CompletedProcess[str]:
    """Each argument has one outcome for each of the compilers."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "modshrink").write_text(STAND_IN)
        (scratch / "modshrink").chmod(0o755)
        for bundle, outcomes in (("original", original), ("result", result)):
            rows = [{"name": cxx, "outcome": word} for cxx, word in zip(COMPILERS, outcomes.split(), strict=True)]
            (scratch / bundle).mkdir()
            (scratch / bundle / "Makefile").write_text("CXX = clang++-16\n")
            (scratch / bundle / "outcomes.json").write_text(json.dumps({"compilers": rows}))
        command = [str(REAL / "same-releases"), "original", "result"]
        environment = os.environ | {"MODSHRINK": "./modshrink"}
        return subprocess.run(command, cwd=scratch, env=environment, capture_output=True, text=True, check=False)


class SameReleases(unittest.TestCase):
    def test_a_release_that_no_longer_shows_the_bug_is_a_mismatch(self) -> None:
        done = compare("fails fails other", "passes fails other")
        self.assertEqual((done.returncode, json.loads(done.stdout)["lost"]), (1, ["clang++-15"]))

    def test_further_releases_and_the_other_family_are_none(self) -> None:
        self.assertEqual(compare("other fails fails", "fails fails passes").returncode, 0)

    def test_an_original_without_a_bug_proves_nothing(self) -> None:
        self.assertEqual(compare("other passes other", "fails fails other").returncode, 2)
