"""Makes the full-size bundle: a small tool on top of LLVM's and Clang's headers, each folder of which is a module."""

import argparse
import sys
import tempfile
from pathlib import Path

from .bazel import build_files
from .cases import describe, make_bundle, write_case
from .includes import NotInstalledError, include_graph
from .layers import StandardLibrary, layers_of
from .uses import LLVM_HEADERS, Use

COMPILER = "clang++-16"
SIGNATURE = "is not present in definition"
PACKAGES = "llvm-19-dev libclang-19-dev libabsl-dev libprotobuf-dev"
FOLDERS = ("llvm", "llvm-c", "clang", "clang-c")
OTHER_HEADERS = (
    "absl/container/flat_hash_map.h",
    "absl/strings/str_cat.h",
    "google/protobuf/struct.pb.h",
    "google/protobuf/util/json_util.h",
)
LEFT_OUT = (
    # These need another system, or a file that is not installed.
    "llvm/DebugInfo/PDB/DIA/",
    "llvm/ExecutionEngine/OProfileWrapper.h",
    "llvm/Support/Solaris/",
    "llvm/Support/Windows/",
    "llvm/Testing/",
    "llvm/WindowsDriver/MSVCSetupApi.h",
    "clang/ExtractAPI/",
    # These cannot be compiled alone.
    "llvm/CodeGen/MachineFunctionAnalysis.h",
    "llvm/CodeGen/WasmEHFuncInfo.h",
    "llvm/DebugInfo/GSYM/DwarfTransformer.h",
    "llvm/DebugInfo/PDB/Native/InputFile.h",
    "llvm/PassAnalysisSupport.h",
    "llvm/PassSupport.h",
    "llvm/Remarks/HotnessThresholdParser.h",
    "llvm/Transforms/Utils/InstructionWorklist.h",
    "llvm/WindowsResource/ResourceScriptToken",
    # These include one of the above.
    "llvm/DebugInfo/LogicalView/Readers/LVCodeView",
    "llvm/LinkAllPasses.h",
    "llvm/Transforms/InstCombine/",
    # These clash with other headers, also as text.
    "llvm/DebugInfo/PDB/Native/TpiStreamBuilder.h",
    "llvm/Frontend/OpenMP/ClauseT.h",
    "llvm/Frontend/OpenMP/Construct",
    "llvm/Passes/CodeGenPassBuilder.h",
)
BODY = """
std::string report(clang::ASTContext &context, llvm::Module &module) {
  absl::flat_hash_map<std::string, int> sizes;
  for (llvm::Function &function : module) sizes[function.getName().str()] = function.getInstructionCount();
  google::protobuf::Struct fields;
  for (clang::Decl *declaration : context.getTranslationUnitDecl()->decls())
    if (auto *function = llvm::dyn_cast<clang::FunctionDecl>(declaration)) {
      std::string name = function->getNameAsString();
      (*fields.mutable_fields())[absl::StrCat("size of ", name)].set_number_value(sizes[name]);
    }
  std::string json;
  return google::protobuf::util::MessageToJsonString(fields, &json).ok() ? json : "";
}
"""


def installed_headers() -> tuple[str, ...]:
    top = Path(LLVM_HEADERS)
    names = (str(path.relative_to(top)) for folder in FOLDERS for path in (top / folder).rglob("*.h"))
    return tuple(sorted(name for name in names if not name.startswith(LEFT_OUT)))


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="benches/full-size", description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder, which gets repro/ and test.sh")
    out = parser.parse_args(arguments).out
    if out.exists():
        parser.error(f"{out} exists; name a new folder")
    use = Use("full-size", installed_headers() + OTHER_HEADERS, BODY, PACKAGES, LLVM_HEADERS)
    try:
        layers = layers_of(include_graph(COMPILER, use), StandardLibrary.MODULAR)
    except (NotInstalledError, FileNotFoundError) as error:
        sys.exit(f"benches/full-size: {error}\nIt needs {COMPILER} and the packages {PACKAGES}.")
    files = build_files(layers.targets, layers.textual, layers.entries) | {"main.cc": use.includes() + BODY}
    with tempfile.TemporaryDirectory() as case:
        write_case(Path(case), describe(COMPILER, use, files) | {"signature": SIGNATURE}, files)
        made = make_bundle(Path(case), out)
    if made.returncode:
        sys.exit(made.stderr)
    print(f"{made.stdout.strip()}, {len(layers.targets)} modules")
    return 0
