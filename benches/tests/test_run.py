"""benches/run as a whole, on the synthetic bundle, which needs no compiler."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from benchmark.paths import ROOT

# No declaration that the test needs is in main.cc.
STAND_IN = """#!/bin/sh
rm repro/main.cc
while [ $# -gt 0 ]; do
  [ "$1" != --stats ] || echo '{"commands_cached": 7}' > "$2"
  shift
done
"""


class WholeRun(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.out = self.scratch / "out"
        (self.scratch / "reducer").write_text(STAND_IN)
        (self.scratch / "reducer").chmod(0o755)

    def bench(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(ROOT / "benches/run"), *arguments]
        return subprocess.run(command, cwd=self.scratch, capture_output=True, text=True, check=False)

    def race(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return self.bench("synthetic", "--binary", "./reducer", "--out", "out", *arguments)

    def column(self, key: str) -> list[Any]:
        return [run[key] for run in json.loads((self.out / "report.json").read_text())["synthetic"]]

    def test_ablations_and_the_peer_share_one_report_that_can_be_remade(self) -> None:
        done = self.race("--args", "--quick", "--ablate", "folding", "--peer", "true", "--peer-name", "<idle>")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(self.column("label"), ["modshrink", "without folding", "<idle>"])
        self.assertEqual(self.column("files"), [48, 48, 49])
        self.assertEqual(self.column("commands_cached"), [7, 7, None])
        ablated = json.loads((self.out / "runs.json").read_text())[0]["runs"][1]
        self.assertEqual(ablated["command"][1:6], ["-n", "2", "--quick", "--without", "folding"])

        (self.out / "synthetic.svg").unlink()
        self.assertEqual(self.bench("--report", "out").stdout, done.stdout)
        self.assertIn("<idle>", "".join(ElementTree.parse(self.out / "synthetic.svg").getroot().itertext()))

    def test_a_result_that_is_not_interesting_fails_the_benchmark(self) -> None:
        self.assertEqual(self.race("--peer", "sh -c 'rm repro/*.h'").returncode, 1)
        self.assertEqual(self.column("verified"), [True, False])

    def test_a_reducers_backup_and_saved_run_are_not_part_of_its_result(self) -> None:
        saves = "sh -c 'cd repro; cp main.cc main.cc.orig; mkdir main.cc.modshrink; cp main.cc main.cc.modshrink'"
        self.assertEqual(self.race("--peer", saves).returncode, 0)
        self.assertEqual(self.column("files"), [48, 49])

    def test_scaling_runs_a_sleeping_test_with_few_and_many_workers(self) -> None:
        self.assertEqual(self.race("--scaling", "--sleep", "0.05").returncode, 0)
        self.assertEqual(self.column("label"), ["-n 2", "-n 64"])
        self.assertGreaterEqual(min(self.column("cold_test_s")), 0.05)
