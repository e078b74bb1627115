"""Run a reducer, and give it Ctrl-C as soon as it has made FOLDER smaller.

usage: until_reduced.py FOLDER REDUCER [ARG ...]
"""

import contextlib
import os
import signal
import subprocess
import sys

POLL_S = 2


def size_of(folder: str) -> int:
    return sum(os.lstat(os.path.join(root, name)).st_size for root, _, names in os.walk(folder) for name in names)


def main(folder: str, command: list[str]) -> int:
    # Ctrl-C reaches the reducer by itself. Unlike SIG_IGN, a handler is not passed on to it.
    signal.signal(signal.SIGINT, lambda *_: None)
    original_size = size_of(folder)
    with subprocess.Popen(command) as reducer:
        while reducer.poll() is None:
            # Files vanish while the reducer swaps the tree; the next look will tell.
            with contextlib.suppress(subprocess.TimeoutExpired, FileNotFoundError):
                if size_of(folder) < original_size:
                    reducer.send_signal(signal.SIGINT)
                    break
                reducer.wait(POLL_S)
    return reducer.returncode if reducer.returncode >= 0 else 128 - reducer.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
