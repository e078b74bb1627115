//! Which files a compiler command reads and writes, and how to make it say so.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use toolchain::{Action, CommandLine, GCC_PROBED_HEADER, Mapper, Mapping, ReadListing, Role, compiler, link};

use crate::oracle::protocol::Request;
use crate::platform;

/// Names in it are as the command has them, relative to its own folder.
pub struct Footprint {
    pub action: Action,
    pub listing: ReadListing,
    /// The file in which Clang lists its headers as it goes.
    pub header_list: PathBuf,
    /// Whether all that it reads and writes can be known, so that it may be cached.
    pub is_complete: bool,
    /// Whether it only links objects, whose content is then all that counts.
    pub is_link: bool,
    /// The files that it writes, besides GCC's modules.
    pub outputs: Vec<BString>,
    /// Words that may name a file.
    pub mentions: Vec<BString>,
    /// Clang may read any module in these folders.
    pub prebuilt_folders: Vec<BString>,
    /// Where GCC's modules are, if it uses any.
    pub mapping: Option<Mapping>,
    /// The arguments with which GCC lists its reads, for when the command itself has not.
    pub second_listing: Option<Vec<BString>>,
}

impl Footprint {
    /// The compiler may list its reads in `spare_file` and `header_list`. `None` if this is no compiler command.
    pub fn of(request: &Request, real_file: &[u8], spare_file: &Path, header_list: PathBuf) -> Option<Footprint> {
        let dir = platform::path(&request.dir);
        let mut mentions = Vec::new();
        let words = with_response_files(&request.words, dir, &mut mentions);
        let line = compiler::parse(&words)?;
        let is_a_plain_link = link::reads_only_its_inputs(&line);
        let others = Vec::from_iter(line.values(Role::Input).filter(|input| !link::is_object(input)));
        let is_link = is_a_plain_link && others.is_empty();
        // The list of reads has room for one source.
        let links_one_source = is_a_plain_link && matches!(others[..], [only] if toolchain::is_source(only));
        let is_output =
            |role| matches!(role, Role::Output | Role::ModuleOutput | Role::DependencyFile | Role::DependencyOption);
        let may_be_read = |role| if is_link { matches!(role, Role::Input | Role::Other) } else { !is_output(role) };
        for arg in line.args.iter().filter(|arg| may_be_read(arg.role)) {
            mentions.push(arg.value.clone());
            if let Some((_, operand)) = arg.value.rsplit_once_str("=") {
                mentions.push(operand.into());
            }
        }

        let mut action = Action::of(&line, Some(real_file));
        action.apply_environment(&request.env);
        let mapper = if is_link { None } else { action.mapper.clone() };
        if let Some(Mapper::File { name, .. }) = &mapper {
            mentions.push(name.clone());
        }
        if mapper.is_some() {
            let folders =
                [Role::IncludeDir, Role::SystemDir, Role::AfterDir].into_iter().flat_map(|role| line.values(role));
            mentions.extend(folders.map(|folder| base::path::join(folder, GCC_PROBED_HEADER).into()));
        }
        let read = |name: &[u8]| std::fs::read(dir.join(platform::path(name))).ok();
        let mapping = mapper.as_ref().and_then(|mapper| mapper.mapping(read));

        let spare_file = platform::bytes(spare_file);
        let listing = ReadListing::of(real_file, &line, &action, spare_file, platform::bytes(&header_list));
        let own_list = listing.dependency_file.iter().filter(|file| *file != spare_file);
        let outputs: Vec<BString> =
            action.output.iter().chain(&action.module_output).chain(own_list).cloned().collect();
        // Bazel names each output once more, as the seed for random names.
        mentions.retain(|word| !outputs.contains(word));
        let lists_reads =
            listing.dependency_file.is_some() || !line.values(Role::Input).any(|input| toolchain::is_source(input));
        let is_complete = (is_link || links_one_source || compiles_one_file(&line, &action))
            && lists_reads
            && !listing.lacks_a_flag
            && mapper.is_some() == mapping.is_some()
            && !toolchain::writes_side_files(&words);
        // A server would see the second run, and might answer it by building something.
        let second_listing =
            if mapper == Some(Mapper::Server) { None } else { toolchain::preprocessor_listing(&words, &action) };
        let prebuilt_folders =
            if is_link { Vec::new() } else { line.values(Role::PrebuiltModulePath).cloned().collect() };
        Some(Footprint {
            action,
            listing,
            header_list,
            is_complete,
            is_link,
            outputs,
            mentions,
            prebuilt_folders,
            mapping,
            second_listing,
        })
    }
}

fn compiles_one_file(line: &CommandLine, action: &Action) -> bool {
    let [input] = line.values(Role::Input).collect::<Vec<_>>()[..] else { return false };
    let uses_streams = input == "-" || action.output.as_ref().is_some_and(|output| output == "-");
    if uses_streams || line.has(Role::SyntaxOnly) || line.has(Role::Preprocess) || line.has(Role::ResponseFile) {
        return false;
    }
    line.has(Role::Compile) || line.has(Role::EmitModule) || action.header.is_some()
}

fn with_response_files(words: &[BString], dir: &Path, read: &mut Vec<BString>) -> Vec<BString> {
    base::response_file::expand(words.to_vec(), &mut |name| {
        let text = std::fs::read(dir.join(platform::path(name))).ok()?;
        read.push(name.into());
        Some(base::response_file::words(&text))
    })
}
