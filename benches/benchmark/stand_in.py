"""A stand-in for Clang that is fast because it only follows includes and looks for a few names.

usage: stand_in.py RELEASE TRIGGER CLANG_ARGUMENT...

It has one bug: a source gets a false error if two of the modules that it loads match the regular expression TRIGGER.
If TRIGGER has a group, they must differ in what that matches. With an empty TRIGGER there is no bug.
The script starts once for each command, so it imports little.
"""

import json
import os
import re
import sys
from collections.abc import Iterator

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">].*\n?', re.MULTILINE)
# Only these names must be declared before use. That is enough to keep a header alive while others use it.
DEFINITION = re.compile(r"struct (Node\w+|Pair)\s*\{")
USE = re.compile(r"Node\w+|Pair\b")
SEARCH_FLAGS = ("-I", "-iquote", "-isystem", "-idirafter")
TAKE_A_VALUE = (*SEARCH_FLAGS, "-o", "-x", "-MF", "-MT")


class CompileError(Exception):
    """The argument is a whole line of Clang's."""


def read(path: str) -> str:
    try:
        with open(path, encoding="latin-1") as file:
            return file.read()
    except OSError:
        raise CompileError(f"clang++: error: no such file or directory: '{path}'") from None


def write(path: str, text: str, mode: str = "w") -> None:
    with open(path, mode, encoding="latin-1") as file:
        file.write(text)


def place(path: str, text: str, offset: int) -> str:
    line = text.count("\n", 0, offset) + 1
    column = offset - text.rfind("\n", 0, offset)
    return f"{path}:{line}:{column}"


class Command:
    def __init__(self, arguments: list[str]) -> None:
        self.flags: dict[str, list[str]] = {}
        self.source = ""
        words = iter(arguments)
        for word in words:
            if word in TAKE_A_VALUE:
                self.flags.setdefault(word, []).append(next(words, ""))
            elif word.startswith("-"):
                name, _, value = word.partition("=")
                self.flags.setdefault(name, []).append(value)
            else:
                self.source = word

    def value(self, flag: str) -> str:
        return self.flags.get(flag, [""])[-1]

    def resolve(self, includer: str, include: re.Match[str]) -> str:
        folders = [os.path.dirname(includer), *(folder for flag in SEARCH_FLAGS for folder in self.flags.get(flag, []))]
        for folder in folders:
            if os.path.isfile(path := os.path.normpath(os.path.join(folder, include[1]))):
                return path
        where = place(includer, include.string, include.start())
        raise CompileError(f"{where}: fatal error: '{include[1]}' file not found")


def preprocess(command: Command, path: str, entered: set[str]) -> Iterator[str]:
    """The output of `-E -dI`. Each header counts as guarded."""
    text, position, line = read(path).replace("#pragma once", ""), 0, 1
    for include in INCLUDE.finditer(text):
        yield f"{text[position : include.start()]}{include[0].strip()} /* clang -E -dI */\n"
        line += text.count("\n", position, include.end())
        position = include.end()
        if (header := command.resolve(path, include)) not in entered:
            entered.add(header)
            yield f'# {line - 1} "{path}"\n# 1 "{header}" 1\n'
            yield from preprocess(command, header, entered)
            yield f'# {line} "{path}" 2\n'
    yield text[position:].removesuffix("\n") + "\n"


class Unit:
    """What one command has read. A PCM holds the part that is its own, as JSON."""

    def __init__(self, command: Command) -> None:
        self.command = command
        self.own_texts: dict[str, str] = {}
        self.loaded: set[str] = set()
        self.modular_headers: set[str] = set()
        self.definitions: dict[str, str] = {}
        self.modules_by_cause: dict[str, str] = {}

    def load(self, path: str) -> None:
        if path in self.loaded:
            return
        module = json.loads(read(path))
        self.loaded.add(path)
        self.modular_headers.update(module["headers"])
        self.definitions.update(module["definitions"])
        if module["cause"]:
            self.modules_by_cause[module["cause"]] = module["name"]
        for imported in module["imports"]:
            self.load(imported)

    def enter(self, path: str) -> None:
        if path in self.own_texts or path in self.modular_headers:
            return
        text = self.own_texts[path] = read(path)
        for include in INCLUDE.finditer(text):
            self.enter(self.command.resolve(path, include))

    def check_names(self) -> dict[str, str]:
        """Returns the places of the unit's own definitions."""
        own = {
            found[1]: place(path, text, found.start(1))
            for path, text in self.own_texts.items()
            for found in DEFINITION.finditer(text)
        }
        self.definitions.update(own)
        for path, text in self.own_texts.items():
            if unknown := [name for name in set(USE.findall(text)) if name not in self.definitions]:
                name = min(unknown)
                raise CompileError(f"{place(path, text, text.index(name))}: error: unknown type name '{name}'")
        return own

    def list_reads(self) -> None:
        """Like Clang, this lists every loaded PCM as a dependency, but none of the headers in it."""
        if headers := os.environ.get("CC_PRINT_HEADERS_FILE"):
            write(headers, "".join(f"{path}\n" for path in self.own_texts), "a")
        if dependencies := self.command.value("-MF"):
            maps = self.command.flags.get("-fmodule-map-file", [])
            files = [self.command.source, *maps, *sorted(self.loaded), *self.own_texts]
            write(dependencies, " \\\n ".join(["x:", *files]) + "\n")


def headers_of(module_map: str, name: str) -> list[str]:
    """A module's text reaches to the next line that starts with `module`."""
    for text in re.split(r"^module\s+", read(module_map), flags=re.MULTILINE)[1:]:
        if re.match(rf'"?{re.escape(name)}["\s{{]', text):
            paths = re.findall(r'(?<!textual )header\s+"([^"]+)"', text)
            return [os.path.normpath(os.path.join(os.path.dirname(module_map), path)) for path in paths]
    raise CompileError(f"error: no module named '{name}' declared in module map file '{module_map}'")


def cause_in(unit: Unit, module: str, trigger: str) -> str | None:
    """What a module adds to the bug, which needs two different causes."""
    for text in unit.own_texts.values():
        if trigger and (found := re.search(trigger, text)):
            return found[1] if found.groups() else module
    return None


def compile_unit(unit: Unit, trigger: str) -> str:
    """Returns the content of the output file."""
    command = unit.command
    name, imports = command.value("-fmodule-name"), command.flags.get("-fmodule-file", [])
    makes_module = "-emit-module" in command.flags
    for path in imports:
        unit.load(path)
    roots = headers_of(command.source, name) if makes_module else [command.source]
    for path in roots:
        unit.enter(path)
    definitions = unit.check_names()
    if makes_module:
        own = {"name": name, "headers": roots, "imports": imports}
        return json.dumps(own | {"definitions": definitions, "cause": cause_in(unit, name, trigger)})
    if len(unit.modules_by_cause) > 1 and "Pair" in unit.definitions:
        first, second, *_ = unit.modules_by_cause.values()
        raise CompileError(
            f"{unit.definitions['Pair']}: error: 'Pair<int>::Pair' from module '{first}'"
            f" is not present in definition of 'Pair<int>' in module '{second}'"
        )
    return ""


def run(release: str, trigger: str, command: Command) -> None:
    if "--version" in command.flags:
        print(f"clang version {release}\nTarget: x86_64-pc-linux-gnu")
    elif "-dumpversion" in command.flags:
        print(release)
    elif "-E" in command.flags:
        text = f'# 1 "{command.source}"\n' + "".join(preprocess(command, command.source, set()))
        write(command.value("-o") or "/dev/stdout", text)
    else:
        unit = Unit(command)
        try:
            product = compile_unit(unit, trigger)
        finally:
            unit.list_reads()
        if command.value("-o") and "-fsyntax-only" not in command.flags:
            write(command.value("-o"), product)


if __name__ == "__main__":
    try:
        run(sys.argv[1], sys.argv[2], Command(sys.argv[3:]))
    except CompileError as error:
        sys.exit(str(error))
