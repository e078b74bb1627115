//! A bundle's modules, files and includes, as data and for Graphviz. Bytes are non-blank ones.

use std::fmt::Write;

use base::path;
use bstr::ByteSlice;
use serde::Serialize;
use toolchain::Role;

use crate::analysis::{Bundle, Class};
use crate::human::human_bytes;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Graph {
    format_version: u32,
    /// One for each compiler command, also for those that only use modules.
    pub(super) modules: Vec<Module>,
    files: Vec<File>,
    includes: Vec<Include>,
}

#[derive(Serialize)]
pub(super) struct Module {
    pub name: String,
    pub output: String,
    pub is_module: bool,
    /// Of the files that it compiles itself.
    pub bytes: u64,
    held_bytes: u64,
    /// Indices into the modules.
    pub uses: Vec<usize>,
    files: Vec<String>,
}

#[derive(Serialize)]
struct File {
    path: String,
    bytes: u64,
    /// What nothing would need without it, its own bytes included.
    held_bytes: u64,
    read: bool,
}

#[derive(Serialize)]
struct Include {
    from: String,
    to: String,
    held_bytes: u64,
}

impl Graph {
    pub fn of_modules(bundle: &Bundle) -> Graph {
        let reach = bundle.reach();
        let module = |(index, step): (usize, &crate::workspace::Step)| {
            let sources =
                || reach.roots[index].iter().map(|id| bundle.file(*id)).filter(|file| file.class == Class::Cpp);
            let declared = sources()
                .find_map(|file| file.blob.scan().module.as_ref().filter(|module| module.importable))
                .map(|module| &module.name);
            let output = step.outputs.first().map_or(&[][..], Vec::as_slice);
            let by_flag = if step.makes_module { step.line().values(Role::ModuleName).last() } else { None };
            let name = declared.or(by_flag);
            Module {
                name: name.map_or(path::file_name(output), |name| name).to_str_lossy().into(),
                output: output.to_str_lossy().into(),
                is_module: step.makes_module || declared.is_some(),
                bytes: bundle.costs().compiled_bytes[index],
                held_bytes: reach.held_by_step(bundle, index),
                uses: step.uses.clone(),
                files: sources().map(|file| file.path.to_str_lossy().into()).collect(),
            }
        };
        let modules = bundle.build().steps.iter().enumerate().map(module).collect();
        Graph { format_version: FORMAT_VERSION, modules, files: Vec::new(), includes: Vec::new() }
    }

    pub fn of(bundle: &Bundle) -> Graph {
        let reach = bundle.reach();
        let mut graph = Graph::of_modules(bundle);
        let name = |id: usize| bundle.file(id).path.to_str_lossy().into_owned();
        for file in bundle.files().iter().filter(|file| file.class != Class::Make) {
            let bytes = file.blob.nonblank;
            let held_bytes = reach.held_by_file(bundle, file.id);
            graph.files.push(File { path: name(file.id), bytes, held_bytes, read: reach.read[file.id] });
            for (reference, targets) in reach.targets[file.id].iter().enumerate() {
                let held_bytes = reach.held_by_reference(bundle, file.id, reference);
                graph.includes.extend(targets.iter().map(|target| Include {
                    from: name(file.id),
                    to: name(*target),
                    held_bytes,
                }));
            }
        }
        graph
    }

    pub fn to_dot(&self) -> String {
        let quoted =
            |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
        let label = |name: &str, bytes: u64, held: u64| {
            quoted(&format!("{name}\n{}, holds {}", human_bytes(bytes), human_bytes(held)))
        };
        let file = |path: &str| quoted(&format!("./{path}"));
        let mut dot = String::from("digraph bundle {\n  rankdir=LR;\n  node [shape=note];\n");
        for (index, module) in self.modules.iter().enumerate() {
            let shape = if module.is_module { "box" } else { "ellipse" };
            let _ = writeln!(
                dot,
                "  m{index} [shape={shape}, style=bold, label={}];",
                label(&module.name, module.bytes, module.held_bytes)
            );
            for used in module.uses.iter() {
                let _ = writeln!(dot, "  m{index} -> m{used} [style=bold];");
            }
            let files = if self.files.is_empty() { &[] } else { &module.files[..] };
            for own in files {
                let _ = writeln!(dot, "  m{index} -> {} [style=dotted];", file(own));
            }
        }
        for own in self.files.iter().filter(|own| own.read) {
            let _ = writeln!(dot, "  {} [label={}];", file(&own.path), label(&own.path, own.bytes, own.held_bytes));
        }
        for include in &self.includes {
            let label = if include.held_bytes > 0 {
                format!(" [label={}]", quoted(&human_bytes(include.held_bytes)))
            } else {
                String::new()
            };
            let _ = writeln!(dot, "  {} -> {}{label};", file(&include.from), file(&include.to));
        }
        dot + "}\n"
    }
}
