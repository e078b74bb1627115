"""Tells the bug in a build's output, and whether an earlier case has it already."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

CRASH = re.compile(r"internal compiler error: [^,\n]*|confused by earlier errors|frontend command failed")
# With these words, a crash does not say where in the compiler it has happened.
PLACELESS = re.compile(r"Segmentation fault|confused by earlier errors|frontend command failed")


@dataclass(frozen=True)
class Bug:
    message: str
    """The line of the first error."""
    signature: str
    """A regular expression for that line."""
    identity: str
    """What tells it from other bugs: its words or its place in the compiler, and none of the code's names."""

    def is_crash(self) -> bool:
        return CRASH.search(self.message) is not None


def bug_in(output: str) -> Bug | None:
    first = re.search(r"^.*(?:error: |bailing out).*$", output, re.MULTILINE)
    if not first or "linker command" in first[0] or "ld returned" in first[0]:
        return None
    if crash := CRASH.search(first[0]):
        frames = re.findall(r"^0x[0-9a-f]+ ([a-z]\S*?)\(|^ *[0-9]+ +libclang\S* +0x\S+ (\S+?)\(", output, re.MULTILINE)
        place = frames[:3] if PLACELESS.search(crash[0]) else ""
        return Bug(first[0], re.escape(crash[0]), f"{crash[0]} {place}")
    # GCC's quotes are ASCII too, as the builds run in the C locale.
    words = max(re.split(r"'[^']*'", first[0].partition("error: ")[2]), key=len).strip()
    return Bug(first[0], re.escape(words), words)


@dataclass(frozen=True)
class KnownCase:
    compiler: str
    signature: str

    def may_have(self, compiler: str, bug: Bug) -> bool:
        """A message that names no place could be any crash, so it counts only for the case's own compiler."""
        if PLACELESS.search(bug.message) and compiler != self.compiler:
            return False
        return re.search(self.signature, bug.message) is not None


def known_cases(folders: list[Path]) -> list[KnownCase]:
    """The cases at any depth below the folders. One with a script in the place of a signature is passed over."""
    cases = [json.loads(file.read_text()) for folder in folders for file in folder.rglob("case.json")]
    return [KnownCase(case["compiler"], case["signature"]) for case in cases if "signature" in case]
