"""A bundle whose test needs no compiler: thousands of independent declarations, of which a few must stay."""

import random
import shlex
from pathlib import Path

HEADERS = 48
DECLARATIONS_PER_HEADER = 64
NEEDED = 12


def make(bundle: Path) -> None:
    headers = {
        f"part{header}.h": [f"int step_{header}_{index}(int);" for index in range(DECLARATIONS_PER_HEADER)]
        for header in range(HEADERS)
    }
    repro = bundle / "repro"
    repro.mkdir(parents=True)
    for name, declarations in headers.items():
        (repro / name).write_text("".join(f"{declaration}\n" for declaration in declarations))
    (repro / "main.cc").write_text("".join(f'#include "{name}"\n' for name in headers))

    needed = random.Random(0).sample([line for lines in headers.values() for line in lines], NEEDED)
    patterns = " ".join(f"-e {shlex.quote(declaration)}" for declaration in needed)
    test = bundle / "test.sh"
    test.write_text(
        "#!/bin/sh\n"
        '[ -z "$TEST_COUNTER" ] || printf . >> "$TEST_COUNTER"\n'
        f'[ "$(grep -rhoF {patterns} repro | sort -u | wc -l)" -eq {NEEDED} ]\n'
    )
    test.chmod(0o755)
