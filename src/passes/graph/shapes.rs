//! The few graphs of modules that break compilers, and the files and rules of each.

use bstr::BString;
use toolchain::module_kind::{ModuleKind, loading_a_map};

const MAP: &str = "graph.cppmap";
const MAIN: &str = "graph_main";
/// The module whose submodules are the nodes of [`Shape::Submodules`].
const PARENT: &str = "graph";

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Shape {
    /// No module, to see whether the header and a statement compile at all.
    Plain,
    /// Two submodules of one module include the header.
    Submodules,
    /// One module has the header, two use that one, and the source imports both.
    Diamond,
    SideBySide,
    /// A module includes the header, and imports another that does too.
    Chain,
    IncludeBeforeImport,
    IncludeAfterImport,
    OneModule,
}

/// Where a file includes the header.
#[derive(Clone, Copy, PartialEq)]
enum Include {
    No,
    BeforeImports,
    AfterImports,
}

struct Node {
    name: &'static str,
    include: Include,
    imports: &'static [&'static str],
}

const fn node(name: &'static str, include: Include, imports: &'static [&'static str]) -> Node {
    Node { name, include, imports }
}

impl Shape {
    pub fn suits(self, kind: ModuleKind) -> bool {
        match self {
            Shape::Submodules => kind.has_a_map(),
            // A named module does not export what it includes.
            Shape::Diamond => !kind.is_named(),
            _ => true,
        }
    }

    /// Each comes after those that it imports. The last is a plain source.
    fn nodes(self) -> Vec<Node> {
        use Include::{AfterImports, BeforeImports, No};
        const BOTH: &[&str] = &["graph_a", "graph_b"];
        let first = node("graph_a", BeforeImports, &[]);
        match self {
            Shape::Plain => vec![node(MAIN, BeforeImports, &[])],
            Shape::Submodules | Shape::SideBySide => {
                vec![first, node("graph_b", BeforeImports, &[]), node(MAIN, No, BOTH)]
            }
            Shape::Diamond => vec![
                node("graph_base", BeforeImports, &[]),
                node("graph_a", No, &["graph_base"]),
                node("graph_b", No, &["graph_base"]),
                node(MAIN, No, BOTH),
            ],
            Shape::Chain => vec![first, node("graph_b", BeforeImports, &["graph_a"]), node(MAIN, No, &["graph_b"])],
            Shape::IncludeBeforeImport => vec![first, node(MAIN, BeforeImports, &["graph_a"])],
            Shape::IncludeAfterImport => vec![first, node(MAIN, AfterImports, &["graph_a"])],
            Shape::OneModule => vec![first, node(MAIN, No, &["graph_a"])],
        }
    }

    /// How many commands it has, and how many of them read the header.
    pub fn size(self) -> (u64, u64) {
        let nodes = self.nodes();
        (nodes.len() as u64, nodes.iter().filter(|node| node.include != Include::No).count() as u64)
    }
}

/// One graph to try.
pub struct Sketch<'a> {
    pub kind: ModuleKind,
    pub shape: Shape,
    /// The line that includes the header.
    pub include: &'a [u8],
    /// How the first module uses the culprit, and how the other files do. They may be empty.
    pub statements: [&'a [u8]; 2],
}

/// A target, those that it waits for, and the arguments that its command has besides the general ones.
pub struct Rule {
    pub target: String,
    pub prerequisites: Vec<String>,
    pub arguments: Vec<BString>,
}

impl Sketch<'_> {
    /// Each with its name.
    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        let nodes = self.shape.nodes();
        let name = |node: &Node| if node.name == MAIN { format!("{MAIN}.cc") } else { self.kind.source(node.name) };
        let mut files: Vec<_> = nodes.iter().map(|node| (name(node), self.source(node))).collect();
        if self.has_a_map() {
            let modules = nodes.iter().filter(|node| node.name != MAIN);
            let mut map: String =
                modules.map(|node| format!("module {0} {{\n  header \"{0}.h\"\n  export *\n}}\n", node.name)).collect();
            if self.shape == Shape::Submodules {
                map = format!("module {PARENT} {{\n{map}}}\n");
            }
            files.push((MAP.into(), map.into()));
        }
        files
    }

    fn has_a_map(&self) -> bool {
        self.kind.has_a_map() && self.shape != Shape::Plain
    }

    fn source(&self, node: &Node) -> Vec<u8> {
        let include = |place: Include| if node.include == place { self.include } else { b"" };
        let imports: String = node.imports.iter().map(|name| self.kind.import(name)).collect();
        let is_named_module = self.kind.is_named() && node.name != MAIN;
        let mut text = Vec::new();
        if is_named_module {
            text.extend([b"module;\n", self.include, format!("export module {};\n", node.name).as_bytes()].concat());
        } else {
            text.extend(if node.name == MAIN { "" } else { "#pragma once\n" }.bytes());
            text.extend(include(Include::BeforeImports));
        }
        text.extend([imports.as_bytes(), include(Include::AfterImports)].concat());

        let statement = self.statements[usize::from(node.name != "graph_a")];
        if statement.is_empty() || node.name == "graph_base" {
            return text;
        }
        let sees_the_header = node.include != Include::No || !self.kind.is_named();
        let head = match node.name {
            MAIN => "",
            _ if is_named_module => "export inline ",
            _ => "inline ",
        };
        // An importer loads a module's code only if it calls that.
        let callees = node.imports.iter().filter(|name| **name != "graph_base");
        let calls: String = callees.map(|name| format!(" use_{name}();")).collect();
        text.extend(format!("{head}void use_{}() {{ ", node.name).bytes());
        text.extend([if sees_the_header { statement } else { b"" }, calls.as_bytes(), b" }\n"].concat());
        text
    }

    /// In the order in which they run.
    pub fn rules(&self) -> Vec<Rule> {
        let nodes = match self.shape {
            Shape::Submodules => vec![node(PARENT, Include::No, &[]), node(MAIN, Include::No, &[PARENT])],
            shape => shape.nodes(),
        };
        let mut rules = Vec::new();
        for (place, node) in nodes.iter().enumerate() {
            let plain = || (format!("{MAIN}.o"), format!("-c {MAIN}.cc -o {MAIN}.o"));
            let making = if node.name == MAIN { Some(plain()) } else { self.kind.making(node.name, MAP) };
            let Some((target, action)) = making else { continue };
            // Clang must also be told where the modules are that a named one imports.
            let loaded: Vec<&str> = match node.name {
                MAIN if self.kind.is_named() => nodes[..place].iter().map(|other| other.name).collect(),
                _ => node.imports.into(),
            };
            let mut arguments: Vec<BString> = loaded.iter().filter_map(|name| self.kind.loading(name)).collect();
            if self.has_a_map() {
                arguments.push(loading_a_map(MAP.as_bytes()));
            }
            arguments.extend(action.split(' ').map(BString::from));
            let made = node.imports.iter().filter_map(|name| self.kind.making(name, MAP));
            rules.push(Rule { target, prerequisites: made.map(|(target, _)| target).collect(), arguments });
        }
        rules
    }
}
