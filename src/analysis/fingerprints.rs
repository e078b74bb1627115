//! Hashes of a bundle's declarations and directives, which stay the same while other text moves or goes.

use bstr::ByteSlice;
use rustc_hash::FxHashSet;
use syntax::{Decl, DeclKind, Source, name_of};

use super::{Bundle, Class, File};

pub struct Fingerprints {
    pub all: FxHashSet<u64>,
    /// One hash for the names of all files, and for all that is no C++.
    pub of_the_build: u64,
}

impl Fingerprints {
    pub(super) fn of(bundle: &Bundle) -> Fingerprints {
        let (mut all, mut of_the_build) = (FxHashSet::default(), 0u64);
        for file in bundle.files() {
            of_the_build = of_the_build.rotate_left(5) ^ name_of(&file.path);
            if file.class != Class::Cpp {
                of_the_build ^= file.blob.digest as u64;
                continue;
            }
            let source = file.source();
            all.extend(
                source.decls.iter().filter(|decl| decl.kind != DeclKind::Namespace).map(|decl| of_tokens(source, decl)),
            );
            all.extend(file.blob.scan().directives.iter().map(|line| of_line(file, line.range.start)));
        }
        Fingerprints { all, of_the_build }
    }

    pub fn has(&self, fingerprint: u64) -> bool {
        fingerprint == self.of_the_build || self.all.contains(&fingerprint)
    }

    /// That of the directive or the innermost declaration at a place.
    pub fn at(&self, file: &File, offset: usize) -> u64 {
        if file.class != Class::Cpp {
            return self.of_the_build;
        }
        let (source, line) = (file.source(), of_line(file, offset));
        match source.decl_at(source.token_at(offset)) {
            Some(decl) if !self.all.contains(&line) => of_tokens(source, &source.decls[decl]),
            _ => line,
        }
    }
}

fn of_tokens(source: &Source, decl: &Decl) -> u64 {
    decl.span().fold(0, |hash: u64, at| hash.rotate_left(5) ^ name_of(source.at(at)))
}

fn of_line(file: &File, offset: usize) -> u64 {
    let start = file.text()[..offset].rfind_byte(b'\n').map_or(0, |end| end + 1);
    name_of(file.text()[start..].lines().next().unwrap_or_default())
}
