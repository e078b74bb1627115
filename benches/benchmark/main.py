"""From the command line to the exit status."""

import json
import subprocess
import sys
from pathlib import Path

from . import bundles, experiments, report, results
from .options import Options, parse_options
from .paths import ROOT
from .racing import RaceError


def main(arguments: list[str]) -> int:
    options = parse_options(arguments)
    try:
        comparisons = results.load(options.out) if options.report_only else measure(options)
        print(report.write(comparisons, options.out))
    except (OSError, RaceError, subprocess.CalledProcessError) as error:
        print(f"benches/run: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"Interrupted. For the runs that had ended: benches/run --report {options.out}", file=sys.stderr)
        return 130
    print(f"Tables, charts, logs and reduced bundles are in {options.out}", file=sys.stderr)
    return 0 if all(run.succeeded for comparison in comparisons for run in comparison.runs) else 1


def measure(options: Options) -> list[results.Comparison]:
    packages = bundles.packages_for(options.cases) | (set() if options.binary else {"g++"})
    subprocess.run([ROOT / "scripts/need-packages", *sorted(packages)], check=True)
    modshrink = options.binary or build_modshrink()
    options.out.mkdir(parents=True, exist_ok=True)

    comparisons = []
    for case in options.cases:
        comparison = results.Comparison(case, experiments.kind_of(case, options), runs=[])
        comparisons.append(comparison)
        for run in experiments.perform(comparison, modshrink, options):
            comparison.runs.append(run)
            # Runs take long, so an interruption must not lose the earlier ones.
            results.save(comparisons, options.out)
    return comparisons


def build_modshrink() -> Path:
    command = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    output = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    built = (json.loads(line).get("executable") for line in output.splitlines())
    return next(Path(path) for path in built if path and Path(path).name == "modshrink")
