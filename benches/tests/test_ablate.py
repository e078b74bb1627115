"""benches/ablate, with a stand-in that only writes its statistics."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from benchmark.paths import ROOT

STAND_IN = """#!/bin/sh
echo "$*" >> "$CALLS"
case "$*" in
  *"without memory"*) seconds=15 tests=14 bytes=120 ;;
  *"without facts"*) seconds=21 tests=3 bytes=9000 ;;
  *) seconds=10 tests=10 bytes=100 ;;
esac
cat > stats.json <<END
{"wall_s": $seconds, "own_cpu_s": 0, "test_cpu_s": $seconds, "nonblank_bytes": $bytes, "tests": $tests,
 "bytes_before": 5000, "passes": {"archives": {"tries": 0}}}
END
"""


class Ablate(unittest.TestCase):
    def test_each_run_is_compared_with_the_plain_one_and_none_is_repeated(self) -> None:
        scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (scratch / "bug/repro").mkdir(parents=True)
        (scratch / "reducer").write_text(STAND_IN)
        (scratch / "reducer").chmod(0o755)
        environment = os.environ | {"MODSHRINK": str(scratch / "reducer"), "CALLS": str(scratch / "calls")}
        command = [str(ROOT / "benches/ablate"), "out", "bug", "--without", "memory", "facts", "archives"]
        for _ in range(2):
            table = subprocess.check_output(command, cwd=scratch, env=environment, text=True)
            self.assertIn("| `memory` | 1.50 | 1.50 | 1.40 | 1.40 | 1.20 | 1.20 | 0 |", table)
            self.assertIn("| `facts` | 2.10 | 2.10 | 0.30 | 0.30 | | | 1 |", table)
            self.assertIn("| `archives` | 1.00 |", table)
        self.assertEqual(len((scratch / "calls").read_text().splitlines()), 3)
