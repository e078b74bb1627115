//! The declaration in a library that the failure is most likely about, and how to use it.

use crate::analysis::roots::roots_near_the_failure;
use crate::analysis::{Bundle, FileId};
use crate::passes::uses::uses;

pub struct Culprit {
    pub header: FileId,
    /// Statements that instantiate it, from the least to the most demanding. Any of them may not compile.
    pub statements: Vec<Vec<u8>>,
    /// Whether the failure is about an instance of a template, which no mere include would make.
    pub is_an_instance: bool,
}

impl Culprit {
    pub fn of(bundle: &Bundle) -> Option<Culprit> {
        let is_library = |file: FileId| {
            !bundle.own_code().contains(file, 0)
                && !bundle.reach().includers[file].is_empty()
                && bundle.file(file).blob.scan().module.is_none()
        };
        let (graph, roots) = roots_near_the_failure(bundle);
        let Some(root) = roots.iter().find(|root| is_library(graph.file(root.part.decl()))) else {
            // Macros may hide the declaration from the outline.
            let (header, _) = crate::analysis::diagnostics::locate(bundle, bundle.failure()?)?;
            return is_library(header).then_some(Culprit { header, statements: Vec::new(), is_an_instance: false });
        };
        let mut statements = Vec::new();
        for usage in uses(&graph, root).into_iter().filter(|usage| usage.instantiates) {
            if !statements.contains(&usage.statement) {
                statements.push(usage.statement);
            }
        }
        Some(Culprit {
            header: graph.file(root.part.decl()),
            statements,
            is_an_instance: root.instance.as_ref().is_some_and(|name| name.contains(&b'<')),
        })
    }
}
