//! Whether two failures are the same bug. Every command asks here, and says how alike the two can be.

use super::signature::shape;
use super::subject::Subject;
use super::{Kind, Signature};
use crate::process::Exit;
use crate::workspace::Renames;

/// What may have changed between two sightings of one bug.
#[derive(Clone, Copy)]
pub enum Across<'a> {
    /// Edits of the code, with these renames. The compiler is the same, and no new error may appear.
    Edits(&'a Renames),
    /// Any change to the code and its names, as between two runs or two sources. The compiler is the same.
    Sources,
    /// Another release or build of the compiler, with the same code.
    Releases,
    /// Both the code and the compiler, so that only the message is left.
    Machines,
}

impl Signature {
    /// Whether `found` is this failure.
    pub fn is_same(&self, found: &Signature, across: Across) -> bool {
        let has_same_place = || (&self.tool, &self.pass) == (&found.tool, &found.pass) && self.has_frames_of(found);
        self.kind == found.kind
            && match across {
                Across::Edits(renames) => {
                    self.text == found.text
                        && has_same_place()
                        && self.has_subjects_of(found, renames)
                        && found.errors.is_subset(&self.errors)
                }
                // A stored text may have a path that is blanked today.
                Across::Sources => shape(&self.text) == shape(&found.text) && has_same_place(),
                // Offsets and inlining differ between releases, so one function in common is enough.
                Across::Releases => {
                    self.is_same(found, Across::Machines)
                        && self.tool == found.tool
                        && self.subjects.first() == found.subjects.first()
                        && (self.has_innermost_function_of(found) || found.has_innermost_function_of(self))
                }
                Across::Machines => lasting_text(&self.text) == lasting_text(&found.text),
            }
    }

    /// Whether GCC prints its frames depends on the debug information that the machine has for libc.
    fn has_frames_of(&self, found: &Signature) -> bool {
        let may_gain_frames = matches!(self.kind, Kind::Sanitizer | Kind::InternalError) && self.frames.is_empty();
        self.frames == found.frames || may_gain_frames
    }

    /// The first subject must stay, and no new one may join it.
    fn has_subjects_of(&self, found: &Signature, renames: &Renames) -> bool {
        let Some(held) = self.subjects.first() else { return true };
        let is_known = |subject: &Subject| self.subjects.iter().any(|known| known.has_become(subject, renames));
        found.subjects.iter().any(|subject| held.has_become(subject, renames)) && found.subjects.iter().all(is_known)
    }

    fn has_innermost_function_of(&self, other: &Signature) -> bool {
        other.functions().next().is_none_or(|innermost| self.functions().any(|function| function == innermost))
    }

    /// Whether a run of the same code shows this failure, and no error that it did not have.
    pub fn is_shown_by(&self, run: &(Exit, Vec<u8>)) -> bool {
        let found = match self.kind {
            Kind::Pattern => {
                regex::bytes::Regex::new(&self.text).ok().and_then(|regex| Signature::matching(&regex, &run.1))
            }
            _ => Signature::of_run(run),
        };
        found.is_some_and(|found| self.is_same(&found, Across::Edits(&Renames::default())))
    }
}

/// A message may end with a place in the compiler's source, or with what stands in for a missing stack.
pub(super) fn lasting_text(text: &str) -> String {
    shape(text.split(", at").next().unwrap_or_default())
}
