"""The ways in which a build can reach a library through modules. Each gives the files of a case, or None."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from .bazel import Target, build_files
from .includes import NotInstalledError, include_graph
from .layers import StandardLibrary, layers_of
from .uses import Use

Files = dict[str, str]

LIBCXX = Path("/usr/lib/llvm-19")
STD_MODULE = LIBCXX / "share/libc++/v1/std.cppm"
# The user's own layers from the bottom up, each with those that it builds on.
DIAMOND = {"base": [], "left": ["base"], "right": ["base"], "top": ["left", "right"]}


def is_clang(compiler: str) -> bool:
    return compiler.startswith("clang")


def calls(functions: list[str]) -> str:
    return "".join(f"  {function}();\n" for function in functions)


def unit(name: str, use: Use, function: str, before: str = "") -> str:
    return f"module;\n{use.includes()}export module {name};\n{before}export {function} {{\n{use.body}}}\n"


def makefile(compiler: str, modules: list[str], *, links: bool = False) -> str:
    """Builds NAME.cc for each module with a macro of its own, and then main.cc."""
    objects = " ".join(f"{name}.o" for name in modules)
    flags = "-fprebuilt-module-path=." if is_clang(compiler) else "-fmodules-ts"
    text = f"CXXFLAGS = -std=c++20 {flags} $(SEARCH)\n\n"
    text += f"app: main.o\n\t$(CXX) main.o {objects} -o app\n\n" if links else "all: main.o\n\n"
    for name in modules:
        command = f"$(CXX) $(CXXFLAGS) -D{name.upper()}_BUILD"
        if is_clang(compiler):
            text += f"{name}.o: {name}.cc\n\t{command} -x c++-module --precompile {name}.cc -o {name}.pcm\n"
            text += f"\t$(CXX) -std=c++20 {flags} -c {name}.pcm -o {name}.o\n\n"
        else:
            text += f"{name}.o: {name}.cc\n\t{command} -c {name}.cc -o {name}.o\n\n"
    return text + f"main.o: main.cc {objects}\n\t$(CXX) $(CXXFLAGS) -c main.cc -o main.o\n"


def module(compiler: str, use: Use) -> Files | None:
    return {
        "Makefile": makefile(compiler, ["lib"]),
        "lib.cc": unit("lib", use, "template <class T> int run(T)"),
        "main.cc": "import lib;\nint main() { return run(1); }\n",
    }


def linked(compiler: str, use: Use) -> Files | None:
    return {
        "Makefile": makefile(compiler, ["one", "two"], links=True),
        "one.cc": unit("one", use, "template <class T> int first(T)"),
        "two.cc": unit("two", use, "inline int second()"),
        "main.cc": f"{use.includes()}import one;\nimport two;\nint main() {{ return first(1) + second(); }}\n",
    }


def header_modules(compiler: str, use: Use) -> Files | None:
    if not is_clang(compiler):
        return None
    files = {"main.cc": f'#include "a.h"\n#include "b.h"\nint main() {{\n  a();\n  b();\n{use.body}}}\n'}
    text = (
        "CXXFLAGS = -std=c++20 -fmodules -fno-implicit-modules -fno-implicit-module-maps $(SEARCH)\n\nall: main.o\n\n"
    )
    loads = ""
    for name in "ab":
        files[f"{name}.h"] = f"#pragma once\n{use.includes()}inline int {name}() {{\n{use.body}}}\n"
        files[f"{name}.cppmap"] = f'module {name} {{\n  header "{name}.h"\n  export *\n}}\n'
        text += f"{name}.pcm: {name}.cppmap\n"
        text += f"\t$(CXX) $(CXXFLAGS) -fmodule-name={name} -Xclang -emit-module -xc++ -c $< -o $@\n\n"
        loads += f" -fmodule-map-file={name}.cppmap -fmodule-file={name}.pcm"
    return files | {"Makefile": text + f"main.o: main.cc a.pcm b.pcm\n\t$(CXX) $(CXXFLAGS){loads} -c $< -o $@\n"}


def header_unit(compiler: str, use: Use) -> Files | None:
    if is_clang(compiler):
        return None
    return {
        "Makefile": "CXXFLAGS = -std=c++20 -fmodules-ts $(SEARCH)\n\nall: main.o\n\n"
        "common:\n\t$(CXX) $(CXXFLAGS) -x c++-header common.h\n\n"
        "main.o: main.cc common\n\t$(CXX) $(CXXFLAGS) -c main.cc -o main.o\n",
        "common.h": use.includes(),
        "main.cc": f'import "common.h";\nint main() {{\n{use.body}}}\n',
    }


def big_file(compiler: str, use: Use) -> Files | None:
    """The use lies among 600 functions of the user's own, which call each other."""
    steps = [
        f"struct Stage{n} {{\n  int level = {n};\n  int weigh(int load) const {{ return load * level % 97; }}\n}};\n"
        f"int stage{n}(int load) {{\n  for (int pass = 0; pass < {n % 7}; ++pass) load += Stage{n}().weigh(pass);\n"
        f"  return {f'stage{n // 2}(load)' if n else 'load'};\n}}\n"
        for n in range(600)
    ]
    own = f"int work() {{\n{use.body}}}\n"
    body = "".join([*steps[:250], own, *steps[250:]])
    return {
        "Makefile": makefile(compiler, ["lib"]),
        "lib.cc": unit("lib", use, "inline int run()"),
        "main.cc": f"{use.includes()}import lib;\n{body}int main() {{ return stage599(run() + work()); }}\n",
    }


def std_module(compiler: str, use: Use) -> Files | None:
    """libc++'s own module, with its list of re-exports, and then the headers."""
    if compiler != "clang++-19":
        return None
    return {
        "Makefile": "CXXFLAGS = -std=c++20 -w $(SEARCH)\n\nall: main.o\n\n"
        f"std.pcm:\n\t$(CXX) $(CXXFLAGS) --precompile system{STD_MODULE} -o std.pcm\n\n"
        "main.o: main.cc std.pcm\n\t$(CXX) $(CXXFLAGS) -fmodule-file=std=std.pcm -c main.cc -o main.o\n",
        "main.cc": f"import std;\n{use.includes()}int main() {{\n{use.body}}}\n",
    }


def cmake(compiler: str, use: Use) -> Files | None:
    """A library and a program, which `modshrink import` turns into a bundle."""
    if is_clang(compiler):
        return None
    return {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(app CXX)\nset(CMAKE_CXX_STANDARD 20)\n"
        "add_compile_options(-fmodules-ts -Wall)\nadd_library(core STATIC core/core.cc)\n"
        "target_compile_definitions(core PRIVATE CORE_BUILD)\ntarget_include_directories(core PRIVATE core)\n"
        "add_executable(app app/main.cc)\ntarget_link_libraries(app core)\n",
        "core/core.cc": unit("core", use, "inline int run()"),
        "app/main.cc": "import core;\nint main() { return run(); }\n",
    }


def layers(standard_library: StandardLibrary, compiler: str, use: Use) -> Files | None:
    """Each folder of a library is an explicit header module, and a diamond of the user's own lies on top."""
    if not is_clang(compiler) or not use.package:
        return None
    try:
        library = layers_of(include_graph(compiler, use), standard_library)
    except NotInstalledError:
        return None
    files = {"main.cc": f'#include "app/top.h"\n{use.includes()}int main() {{\n  top();\n{use.body}}}\n'}
    targets = list(library.targets)
    for name, below in DIAMOND.items():
        includes = "".join(f'#include "app/{other}.h"\n' for other in below) + use.includes()
        files[f"app/{name}.h"] = f"#pragma once\n{includes}inline int {name}() {{\n{calls(below)}{use.body}}}\n"
        needs = library.entries | {f"//app:{other}" for other in below}
        targets.append(Target(f"//app:{name}", [f"app/{name}.h"], needs))
    return files | build_files(targets, library.textual, library.entries | {"//app:top"})


def partitions(compiler: str, use: Use) -> Files | None:
    """One named module whose partitions import each other in layers. Each has the headers in its global fragment."""
    if compiler == "clang++-14":
        return None  # It has no partitions yet, and says so.
    files = {"main.cc": "import lib;\nint main() { return top(); }\n"}
    for name, below in DIAMOND.items():
        imports = "".join(f"import :{other};\n" for other in below)
        head = f"module;\n{use.includes()}export module lib:{name};\n{imports}"
        files[f"lib-{name}.cc"] = f"{head}export inline int {name}() {{\n{calls(below)}{use.body}}}\n"
    files["lib.cc"] = "export module lib;\n" + "".join(f"export import :{name};\n" for name in DIAMOND)

    imported = {f"lib-{name}": [f"lib-{other}" for other in below] for name, below in DIAMOND.items()}
    imported["lib"] = list(imported)
    if is_clang(compiler):
        flags, suffix, action = "-fprebuilt-module-path=.", "pcm", "-x c++-module --precompile"
    else:
        flags, suffix, action = "-fmodules-ts", "o", "-c"
    text = f"CXXFLAGS = -std=c++20 {flags} $(SEARCH)\n\nall: main.o\n\n"
    for stem, stems in imported.items():
        inputs = " ".join([f"{stem}.cc", *(f"{other}.{suffix}" for other in stems)])
        text += f"{stem}.{suffix}: {inputs}\n\t$(CXX) $(CXXFLAGS) {action} $< -o $@\n\n"
    return files | {"Makefile": text + f"main.o: main.cc lib.{suffix}\n\t$(CXX) $(CXXFLAGS) -c $< -o $@\n"}


SHAPES: dict[str, Callable[[str, Use], Files | None]] = {
    "module": module,
    "linked": linked,
    "header-modules": header_modules,
    "header-unit": header_unit,
    "big-file": big_file,
    "std-module": std_module,
    "cmake": cmake,
    "partitions": partitions,
    **{f"layers-{library.value}": partial(layers, library) for library in StandardLibrary},
}
