//! Which programs would not run under ptrace as they do without it.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::MetadataExt;

use bstr::ByteSlice;
use nix::libc;
use object::{Object, ObjectSection, ReadCache};

use super::Process;

/// What a program's symbols or constants give away, in this order: LeakSanitizer, which traces its own process; a
/// debugger; and a look for one, as Catch2 and doctest take.
const SIGNS: [(Sensitivity, &str, &[&str]); 5] = [
    (Sensitivity::MindsATracer, ".dynstr", &["__lsan_do_leak_check\0", "libasan.so", "liblsan.so", "libclang_rt.asan"]),
    (Sensitivity::MindsATracer, ".rodata", &["LeakSanitizer has encountered"]),
    (Sensitivity::Traces, ".dynstr", &["ptrace\0"]),
    (Sensitivity::Traces, ".rodata", &["PTRACE_"]),
    (Sensitivity::MindsATracer, ".rodata", &["TracerPid"]),
];
/// A build may make and run any number of programs.
const MAX_KNOWN_PROGRAMS: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sensitivity {
    None,
    MindsATracer,
    Traces,
    /// It would have gained rights, as `sudo` does.
    LacksItsRights,
}

/// Each file is read once.
#[derive(Default)]
pub(super) struct Programs(HashMap<[u64; 5], Sensitivity>);

impl Programs {
    /// For a process that has just loaded its program.
    pub fn sensitivity(&mut self, process: Process) -> Sensitivity {
        let place = process.entry("exe");
        let Ok(found) = place.metadata() else { return rights_of(process) };
        let has_capabilities = || xattr::get_deref(&place, "security.capability").is_ok_and(|value| value.is_some());
        if found.mode() & (libc::S_ISUID | libc::S_ISGID) != 0 || has_capabilities() {
            return rights_of(process);
        }
        if self.0.len() == MAX_KNOWN_PROGRAMS {
            self.0.clear();
        }
        let key = [found.dev(), found.ino(), found.len(), found.ctime() as u64, found.ctime_nsec() as u64];
        let by_signs = *self.0.entry(key).or_insert_with(|| File::open(place).map_or(Sensitivity::None, by_signs));
        let preloads_a_sanitizer = |item: &bstr::BString| {
            item.starts_with(b"LD_PRELOAD=") && (item.contains_str("asan") || item.contains_str("lsan"))
        };
        if process.environment().iter().any(preloads_a_sanitizer) { Sensitivity::MindsATracer } else { by_signs }
    }
}

/// For a program that is privileged, or that we may not look at. It has its rights if the tracer has them all.
fn rights_of(process: Process) -> Sensitivity {
    let has_changed = |ids: Vec<String>| ids.first() != ids.get(1);
    match has_changed(process.status("Uid:")) || has_changed(process.status("Gid:")) {
        true => Sensitivity::MindsATracer,
        false => Sensitivity::LacksItsRights,
    }
}

/// It reads only two sections, as code and debug information may be far longer.
fn by_signs(file: File) -> Sensitivity {
    let reader = ReadCache::new(file);
    let Ok(program) = object::File::parse(&reader) else { return Sensitivity::None };
    for (sensitivity, section, signs) in SIGNS {
        let content = program.section_by_name(section).and_then(|section| section.data().ok()).unwrap_or_default();
        if signs.iter().any(|sign| content.contains_str(sign)) {
            return sensitivity;
        }
    }
    Sensitivity::None
}
