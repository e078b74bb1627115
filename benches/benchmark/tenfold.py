"""Multiplies a bundle whose maps and Makefile were written by make-bundle."""

import re
from pathlib import Path


def add_copies(repro: Path, count: int) -> None:
    """Add copies of the tree, in copy1/, copy2/ and so on, each with modules and rules of its own.

    `all` depends on each copy, so their commands are part of the build. It lists the original first, and make stops
    when that fails, so the test takes as long as before.
    """
    makefile = repro / "Makefile"
    _, rules = makefile.read_text().split("\n\n", 1)
    files = {path.relative_to(repro): path.read_bytes() for path in repro.rglob("*") if path.is_file()}
    del files[Path("Makefile")]

    copies = [f"copy{number}" for number in range(1, count + 1)]
    for copy in copies:
        for path, content in files.items():
            moved = move_map(content, copy) if path.suffix == ".cppmap" else content
            (repro / copy / path).parent.mkdir(parents=True, exist_ok=True)
            # Equal files would flatter a reducer that stores contents by their hash.
            (repro / copy / path).write_bytes(moved + f"\n/* {copy} */\n".encode())

    goals = " ".join(["main.o", *(f"{copy}/unit.o" for copy in copies)])
    makefile.write_text("\n".join([f".PHONY: all\nall: {goals}\n", rules, *(move_rules(rules, c) for c in copies)]))


def move_map(module_map: bytes, copy: str) -> bytes:
    """Header paths are relative to the working directory, under -fmodule-map-file-home-is-cwd."""
    return module_map.replace(b'"//', f'"//{copy}/'.encode()).replace(b'header "', f'header "{copy}/'.encode())


def move_rules(rules: str, copy: str) -> str:
    # The test looks for "main.o", which the failure of a copy must not satisfy.
    rules = rules.replace("main.o", "unit.o")
    rules = re.sub(r"[\w/]+\.(?:pcm|cppmap|cc|o)\b", rf"{copy}/\g<0>", rules)
    rules = rules.replace("-isystem ", f"-isystem {copy}/").replace("-I. ", f"-I{copy} ")
    return rules.replace("-fmodule-name=//", f"-fmodule-name=//{copy}/")
