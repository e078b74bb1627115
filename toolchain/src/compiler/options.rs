//! The options of the Clang driver, cc1 and GCC.

use std::collections::HashMap;
use std::sync::LazyLock;

use base::words;
use bstr::ByteSlice;

use super::Role;

#[derive(Clone, Copy)]
pub(super) enum Operands {
    None,
    /// In the same word, from this offset.
    Joined(usize),
    /// This many further words.
    Separate(usize),
}

const FLAGS: &[(Role, &str)] = &[
    (Role::Compile, "-c -S -emit-obj --compile --assemble"),
    (Role::Preprocess, "-E -M -MM --preprocess --dependencies --user-dependencies"),
    (Role::SyntaxOnly, "-fsyntax-only"),
    (
        Role::EmitModule,
        "-emit-module -emit-module-interface -emit-reduced-module-interface -emit-header-unit \
         -emit-header-module -fmodule-header -emit-pch",
    ),
    (
        Role::NoStandardIncludes,
        "-nostdinc -nostdinc++ -nostdlibinc -nobuiltininc -nostdsysteminc --no-standard-includes",
    ),
    (Role::Warning, "-w"),
    (Role::DependencyOption, "-MD -MMD -MP -MG -MV -Mmodules -Mno-modules -sys-header-deps"),
    (Role::DependencyOption, "--write-dependencies --write-user-dependencies"),
    (Role::Cc1, "-cc1"),
    (Role::Input, "-"),
    // These would otherwise be read as `-I` or `-o` with an operand.
    (Role::Other, "-I- -object"),
];

/// Options whose operand is the next word.
const SEPARATE: &[(Role, &str)] = &[
    (Role::Output, "-o --output"),
    (Role::Language, "-x --language"),
    (Role::ModuleName, "-fmodule-implementation-of"),
    (Role::IncludePch, "-include-pch"),
    (Role::ModuleOption, "-fmodules-user-build-path -fmodule-feature -module-dependency-dir -iapinotes-modules"),
    (Role::QuoteDir, "-iquote"),
    (Role::IncludeDir, "-I --include-directory"),
    (Role::SystemDir, "-isystem -cxx-isystem -c-isystem -internal-isystem -internal-externc-isystem -stdlib++-isystem"),
    (Role::AfterDir, "-idirafter --include-directory-after"),
    (Role::Sysroot, "-isysroot --sysroot"),
    (Role::Sysroot, "-Xmicrosoft-windows-sys-root -Xmicrosoft-visualc-tools-root -Xmicrosoft-windows-sdk-root"),
    (Role::ForcedInclude, "-include -imacros --include --imacros"),
    (Role::Define, "-D --define-macro"),
    (Role::Undefine, "-U --undefine-macro"),
    (Role::Standard, "--std"),
    (Role::DependencyFile, "-MF -dependency-file"),
    (Role::DependencyOption, "-MT -MQ -MJ -dependency-dot"),
    (Role::Other, DRIVER_SEPARATE),
    (Role::Other, CC1_SEPARATE),
    (Role::Other, GCC_SEPARATE),
];

const DRIVER_SEPARATE: &str = "-A -B -F -G -L -T -V -b -e -l -u -z -Xanalyzer -Xassembler -Xclang -Xclangas \
    -Xcuda-fatbinary -Xcuda-ptxas -Xlinker -Xopenmp-target -Xpreprocessor -arch -arcmt-migrate-report-output -ccc-arcmt-migrate \
    -ccc-gcc-name -ccc-install-dir -ccc-objcmt-migrate -darwin-target-variant -darwin-target-variant-triple -dsym-dir \
    -dumpdir -fdebug-compilation-dir -fexperimental-openacc-macro-override -ftrapv-handler -gcc-toolchain \
    -gen-cdb-fragment-path -hlsl-entry -iframework -iframeworkwithsysroot -imultilib -iprefix -isystem-after \
    -index-store-path -ivfsoverlay -iwithprefix -iwithprefixbefore -iwithsysroot -meabi -mllvm -mmlir \
    -mthread-model -object-file-name \
    -resource-dir -rpath -serialize-diagnostics -target -vfsoverlay -working-directory --analyzer-output --assert \
    --config --for-linker --force-link --include-prefix --include-with-prefix --include-with-prefix-after \
    --include-with-prefix-before --library-directory --mhwdiv --no-system-header-prefix --param --prefix \
    --print-file-name --print-prog-name --rtlib --serialize-diagnostics --stdlib --system-header-prefix --vfsoverlay \
    -allowable_client -arch_only -bundle_loader -client_name -compatibility_version -current_version -dylib_file \
    -dylinker_install_name -exported_symbols_list -filelist -force_load -framework -image_base -init -install_name \
    -lazy_framework -lazy_library -multiply_defined -pagezero_size -read_only_relocs -seg1addr -umbrella -undefined \
    -unexported_symbols_list -weak_framework -weak_library -weak_reference_mismatches \
    -Xmicrosoft-visualc-tools-version -Xmicrosoft-windows-sdk-version \
    -Zlinker-input -fnew-alignment -seg_addr_table -sub_library -sub_umbrella";

const CC1_SEPARATE: &str = "-add-plugin -analyze-function -analyzer-checker -analyzer-config \
    -analyzer-config-compatibility-mode -analyzer-constraints -analyzer-disable-checker -analyzer-dump-egraph \
    -analyzer-inline-max-stack-depth -analyzer-inlining-mode -analyzer-max-loop -analyzer-output -analyzer-purge \
    -as-secure-log-file -ast-dump-filter -ast-merge -aux-target-cpu -aux-target-feature -aux-triple -chain-include \
    -code-completion-at -coverage-data-file -coverage-notes-file -default-function-attr -diagnostic-log-file \
    -dwarf-debug-flags -dwarf-debug-producer -error-on-deserialized-decl -exception-model -fbracket-depth \
    -fcaret-diagnostics-max-lines -fconstant-string-class -fconstexpr-backtrace-limit -fconstexpr-depth \
    -fconstexpr-steps -fcuda-include-gpubinary -fdiagnostics-format -fdiagnostics-show-category -ferror-limit \
    -fdx-record-command-line -fexec-charset \
    -fmacro-backtrace-limit -fopenmp-host-ir-file-path -foperator-arrow-depth -fspell-checking-limit -ftabstop \
    -ftemplate-backtrace-limit -ftemplate-depth -function-alignment -header-include-file -internal-iframework -load \
    -main-file-name -mdebug-pass -mfloat-abi -mfpmath -mlimit-float-precision -mlink-bitcode-file \
    -mlink-builtin-bitcode -mregparm -mrelocation-model -msmall-data-limit -mt-migrate-directory -mtp -objc-isystem \
    -objcxx-isystem -opt-record-file -opt-record-format -opt-record-passes -pic-level -plugin -record-command-line \
    -remap-file -serialize-diagnostic-file -source-date-epoch -split-dwarf-file -split-dwarf-output -stack-protector \
    -stack-protector-buffer-size -stack-usage-file -target-abi -target-cpu -target-feature -target-linker-version \
    -triple -tune-cpu";

const GCC_SEPARATE: &str = "-Tbss -Tdata -Ttext -aux-info -dumpbase -dumpbase-ext -imultiarch -specs -wrapper --dump \
    --dumpbase --dumpbase-ext --dumpdir --entry --for-assembler --specs -J -R -Xf -h -fintrinsic-modules-path";

const SEVERAL_OPERANDS: &[(usize, &str)] =
    &[(2, "-sectobjectsymbols -segaddr"), (3, "-sectalign -sectcreate -sectorder -segcreate -segprot")];

/// Options whose name goes on after the prefix, and whose operand is the next word.
const SEPARATE_PREFIXES: [&str; 4] = ["-Xarch_", "-Xoffload-", "-Xopenmp-target=", "-plugin-arg-"];

/// Options that start with these have the role whatever follows, even if they start like one in [`JOINED`].
const WHOLE_PREFIXES: [(&str, Role); 11] = [
    ("--precompile", Role::EmitModule),
    ("-module-file-deps", Role::DependencyOption),
    ("-fmodule-header=", Role::EmitModule),
    ("-Wl,", Role::Other),
    ("-Wa,", Role::Other),
    ("-Wp,", Role::Other),
    ("-W", Role::Warning),
    ("-objcmt-", Role::Other),
    ("-object-file-name=", Role::Other),
    ("-isystem-after", Role::Other),
    ("-fdeps-", Role::DependencyOption),
];

/// Options whose operand is the rest of the word.
const JOINED: &[(&str, Role)] = &[
    ("-fmodule-map-file=", Role::ModuleMapFile),
    ("-fmodule-file=", Role::ModuleFile),
    ("-fmodule-name=", Role::ModuleName),
    ("-fmodule-output=", Role::ModuleOutput),
    ("-fmodule-output", Role::ModuleOutput),
    ("-fprebuilt-module-path=", Role::PrebuiltModulePath),
    ("-fmodules-cache-path=", Role::ModuleCachePath),
    ("-I", Role::IncludeDir),
    ("-D", Role::Define),
    ("-U", Role::Undefine),
    ("-o", Role::Output),
    ("-x", Role::Language),
    ("-std=", Role::Standard),
    ("-iquote", Role::QuoteDir),
    ("-isystem", Role::SystemDir),
    ("-cxx-isystem", Role::SystemDir),
    ("-stdlib++-isystem", Role::SystemDir),
    ("-idirafter", Role::AfterDir),
    ("-isysroot", Role::Sysroot),
    ("-include", Role::ForcedInclude),
    ("-imacros", Role::ForcedInclude),
    ("-MF", Role::DependencyFile),
    ("-MT", Role::DependencyOption),
    ("-MQ", Role::DependencyOption),
    ("-MJ", Role::DependencyOption),
    ("@", Role::ResponseFile),
];

static BY_NAME: LazyLock<HashMap<&[u8], (Role, Operands)>> = LazyLock::new(|| {
    let flags = FLAGS.iter().map(|&(role, names)| (names, (role, Operands::None)));
    let separate = SEPARATE.iter().map(|&(role, names)| (names, (role, Operands::Separate(1))));
    let several = SEVERAL_OPERANDS.iter().map(|&(count, names)| (names, (Role::Other, Operands::Separate(count))));
    let groups = flags.chain(separate).chain(several);
    groups.flat_map(|(names, meaning)| words(names.as_bytes()).map(move |name| (name, meaning))).collect()
});

pub(super) fn classify(word: &[u8]) -> (Role, Operands) {
    let starts_with = |prefix: &str| word.starts_with(prefix.as_bytes());
    if let Some(&meaning) = BY_NAME.get(word) {
        meaning
    } else if let Some(&(_, role)) = WHOLE_PREFIXES.iter().find(|(prefix, _)| starts_with(prefix)) {
        (role, Operands::None)
    } else if let Some(&(prefix, role)) = JOINED.iter().find(|(prefix, _)| starts_with(prefix)) {
        (role, Operands::Joined(prefix.len()))
    } else if SEPARATE_PREFIXES.into_iter().any(starts_with) {
        (Role::Other, Operands::Separate(1))
    } else if !starts_with("-") {
        (Role::Input, Operands::None)
    } else {
        let name = word.split_once_str("=").map_or(word, |(name, _)| name);
        match BY_NAME.get(name) {
            // As in `--sysroot=x`.
            Some(&(role, Operands::Separate(1))) if starts_with("--") && role != Role::Other => {
                (role, Operands::Joined(name.len() + 1))
            }
            _ if name.contains_str("module") => (Role::ModuleOption, Operands::None),
            _ => (Role::Other, Operands::None),
        }
    }
}
