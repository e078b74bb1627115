//! The ideas for making a bundle smaller: one file for each, and one table that lists them.
//!
//! A pass is a pure function from a [`Bundle`] to hints. It knows no process, thread or schedule.

mod build;
#[cfg(test)]
mod check;
mod cpp;
mod endgame;
mod graph;
mod hints;
pub mod odds;
mod polish;
mod program;
mod slice;
mod text;
mod uses;

use search::{Policy, Stage};

use crate::analysis::{Bundle, Phase};
pub use hints::{Hints, Inquiry, Proposal, Tested};
pub use polish::last_names::{Renamer, telling_words};

#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    pub policy: Policy,
    /// Whether it changes names or paths, which `--no-rename` forbids.
    pub renames: bool,
    /// The phases in which it runs although a big step is at hand.
    pub prepares: &'static [Phase],
    /// Whether it runs in no other phase.
    pub only_prepares: bool,
    /// Whether it is left out for wrong code. Each test then links and runs a program, whose meaning has to stay.
    pub spares_programs: bool,
    pub propose: fn(&Bundle, &mut Hints),
}

const fn pass(name: &'static str, prior: f32, propose: fn(&Bundle, &mut Hints), summary: &'static str) -> Pass {
    Pass {
        name,
        summary,
        propose,
        renames: false,
        prepares: &[],
        only_prepares: false,
        spares_programs: false,
        policy: Policy { stage: Stage::Early, prior, all_at_once: false, serial: false },
    }
}

impl Pass {
    /// The pass that offers what the adviser of this name has said.
    pub fn advised(name: &'static str) -> Pass {
        let propose = |bundle: &Bundle, hints: &mut Hints| {
            let advice = bundle.context.advice.get(hints.pass).into_iter();
            for edit in advice.flat_map(|advice| advice.for_snapshot(&bundle.snapshot)) {
                hints.push(edit);
            }
        };
        pass(name, 0.5, propose, "Hints from outside").all_at_once()
    }

    const fn all_at_once(mut self) -> Pass {
        self.policy.all_at_once = true;
        self
    }

    const fn during(mut self, phases: &'static [Phase]) -> Pass {
        self.prepares = phases;
        self
    }

    const fn only_during(mut self, phases: &'static [Phase]) -> Pass {
        self.only_prepares = true;
        self.during(phases)
    }

    const fn not_for_programs(mut self) -> Pass {
        self.spares_programs = true;
        self
    }

    const fn serial(mut self) -> Pass {
        self.policy.serial = true;
        self
    }

    const fn stage(mut self, stage: Stage) -> Pass {
        self.policy.stage = stage;
        self
    }

    const fn renames(mut self) -> Pass {
        self.renames = true;
        self
    }
}

/// The name of the pass whose failures end [`Phase::Expand`].
pub const PREPROCESS: &str = "preprocess";

const GRAPH: &[Phase] = &[Phase::Graph, Phase::Layers, Phase::Source];
const SLICES: &[Phase] = &[Phase::Slice, Phase::Search];
const AFTER_THE_GRAPH: &[Phase] = &[Phase::Expand, Phase::Read, Phase::Slice, Phase::Search];
const ALWAYS: &[Phase] =
    &[Phase::Graph, Phase::Layers, Phase::Source, Phase::Expand, Phase::Read, Phase::Slice, Phase::Search];

/// From coarse to fine. The number is the chance of success that a run starts out assuming.
/// Passes with many hints and few successes are late. Identifiers are renamed last, as that makes all hints new.
#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    pass("unused-files", 0.95, build::unused_files::propose, "Deletes files and folders that no command reads").all_at_once().during(ALWAYS),
    pass("unimported-headers", 0.8, build::unimported_headers::propose, "Takes headers that nobody includes out of their modules").all_at_once().during(AFTER_THE_GRAPH),
    pass("unreached-commands", 0.9, build::remove_target::unreached, "Removes the commands that come after the failing one").during(ALWAYS),
    pass("cheap-command", 0.7, build::cheap_command::propose, "Drops `-O`, `-g` and LTO from the build, and stops its failing command after the front end").serial().during(&[Phase::Search]).not_for_programs(),
    pass("archives", 0.8, build::archives::propose, "Links the members of a static or a shared library in its place").all_at_once().during(ALWAYS),
    pass("shorten-run", 0.7, program::shorten_run::propose, "Makes `main` of one call of the miscompiled code or of the failing test, and ends the program where it first goes wrong").serial().during(ALWAYS),
    pass("unused-objects", 0.7, program::unused_objects::propose, "Links only the objects that `main` needs").serial().during(ALWAYS),
    pass("prune", 0.6, program::prune::propose, "Removes the statements and bodies of a wrong program, from the end of `main` backwards").only_during(&[Phase::Prune]),
    pass("unreached-code", 0.9, program::unreached_code::propose, "Removes the user's declarations that `main` does not lead to").all_at_once().only_during(&[Phase::Prune]),
    pass("small-graph", 0.5, graph::small_graph::propose, "Replaces the build by a few tiny modules around the header in which the compiler has failed").serial().during(GRAPH),
    pass("needed-modules", 0.5, graph::needed_modules::propose, "Replaces the failing command by a source that loads only the header modules which the bug needs").serial().only_during(&[Phase::Graph]),
    pass("narrow-module", 0.7, graph::narrow_module::propose, "Lets a module that re-exports a library, as `std` does, keep only what its importers name").serial().during(GRAPH),
    pass("layers", 0.5, graph::layers::propose, "Takes the code and then the includes out of the files that no other code needs, from the failing command down").all_at_once().only_during(&[Phase::Layers, Phase::Source]),
    pass("least-header", 0.5, graph::least_header::propose, "Drops the user's code, and includes only the header in which the compiler has failed").during(&[Phase::Graph, Phase::Layers, Phase::Source, Phase::Expand]),
    pass(PREPROCESS, 0.8, text::preprocess::propose, "Replaces a library file by what the preprocessor made of it").all_at_once().during(&[Phase::Expand, Phase::Read]),
    pass("shortcut", 0.6, slice::shortcut::propose, "Replaces the user's code by the least use of a declaration that the compiler has named").during(SLICES),
    pass("slice", 0.9, slice::propose, "Keeps only the declarations that the failure needs, and puts back what the compiler misses").during(SLICES),
    pass("binary-reduction", 0.5, slice::reduction::propose, "Finds a declaration that the bug needs and nothing names, and drops those after it").serial().during(SLICES),
    pass("cut-library", 0.5, cpp::cut_library::propose, "Replaces a use of a library by what the compiler says it is, or by one of its arguments"),
    pass("includes", 0.5, build::includes::propose, "Removes an include or an import, with all that it alone holds"),
    pass("hollow-files", 0.8, build::hollow_files::propose, "Deletes the headers that only include others"),
    pass("join-headers", 0.8, build::join_headers::propose, "Makes one file of all headers that the same sources read"),
    pass("remove-file", 0.3, build::remove_file::propose, "Deletes a file with all references to it"),
    pass("remove-module", 0.4, build::remove_module::propose, "Removes a module's rule and flags; its headers become part of their users"),
    pass("drop-modules", 0.1, build::drop_modules::propose, "Builds without any modules"),
    pass("merge-modules", 0.25, build::merge_modules::propose, "Moves the headers of one module into another"),
    pass("inline-module", 0.25, build::inline_module::propose, "Moves the code of a C++20 module into a module or file that can stand in for it"),
    pass("inline-header", 0.6, build::inline_header::propose, "Puts a header's text in the place of its includes, or merges it into one includer"),
    pass("forced-include", 0.8, build::forced_include::propose, "Moves a header that `-include` names into the source"),
    pass("remove-target", 0.5, build::remove_target::propose, "Removes a rule with its uses, or a whole recipe line"),
    pass("plain-run", 0.7, program::plain_run::propose, "Runs the built program without its folder, variables or arguments"),
    pass("make-clutter", 0.8, build::make_clutter::propose, "Removes a Makefile's comments, unused variables and source prerequisites").all_at_once(),
    pass("flags", 0.7, build::flags::everywhere, "Removes a flag from all commands"),
    pass("one-flag", 0.3, build::flags::from_one, "Removes a flag from one command"),
    pass("prebuilt-path", 0.7, build::prebuilt_path::propose, "Finds C++20 modules by their folder, not by one flag each"),
    pass("precompile", 0.8, build::precompile::propose, "Builds C++20 modules without their objects").renames(),
    pass("prune-maps", 0.6, build::prune_maps::propose, "Removes lines, submodules, modules and comments from module maps"),
    pass("comments", 0.95, text::comments::propose, "Removes comments").all_at_once(),
    pass("line-markers", 0.95, text::line_markers::propose, "Removes line markers").all_at_once(),
    pass("blank-space", 0.9, text::blank_space::propose, "Removes empty lines and blanks at the ends of lines").all_at_once(),
    pass("branches", 0.5, text::branches::propose, "Keeps one branch of an `#if`, or none, and removes include guards"),
    pass("unused-macros", 0.9, text::macros::unused, "Removes the macros that no code uses").all_at_once(),
    pass("directives", 0.5, text::macros::directives, "Removes a `#define`, `#undef`, `#pragma` or other directive"),
    pass("expand-macro", 0.5, text::expand_macro::propose, "Expands a macro everywhere"),
    pass("unreferenced", 0.8, cpp::declarations::unreferenced, "Removes the declarations whose names occur nowhere else").all_at_once(),
    pass("declarations", 0.3, cpp::declarations::referenced, "Removes a function, member, class, template or namespace"),
    pass("bodies", 0.4, cpp::bodies::propose, "Removes or empties the body of a function or class"),
    pass("specifiers", 0.9, cpp::constraints::specifiers, "Removes `noexcept(...)` and `explicit(...)`").all_at_once(),
    pass("constraints", 0.6, cpp::constraints::propose, "Removes a requires-clause or a parameter's constraint, or makes a concept true"),
    pass("constraint-operands", 0.4, cpp::constraints::operands, "Removes one operand of a constraint, or one requirement"),
    pass("values", 0.7, cpp::values::known, "Replaces a computed type, constant, base or result by what the compiler says it came to"),
    pass("guessed-values", 0.3, cpp::values::guessed, "Replaces a computed type or constant by a template parameter, `int` or a literal"),
    pass("library-statements", 0.5, cpp::library_statements::propose, "Removes a statement with its users, a branch, an initialiser or a base, anywhere in a library"),
    pass("entity", 0.3, cpp::entity::propose, "Removes a name with all its declarations and uses"),
    pass("early-exit", 0.5, program::early_exit::propose, "Lets a wrong program fail at the branch that only it takes"),
    pass("range-loops", 0.4, program::range_loops::propose, "Runs the body of a loop over a container once, on numbers"),
    pass("statements", 0.35, cpp::statements::propose, "Removes a statement, or replaces it by one inside it"),
    pass("join-namespaces", 0.95, cpp::join_namespaces::propose, "Joins neighbouring blocks of one namespace").all_at_once(),
    pass("namespaces", 0.8, cpp::namespaces::propose, "Unwraps a namespace and drops it from qualified names"),
    pass("aliases", 0.6, cpp::aliases::propose, "Replaces an alias or a constant by its meaning, and an empty class by its base"),
    pass("parameters", 0.5, cpp::parameters::propose, "Removes a function's parameter with its arguments"),
    pass("template-parameters", 0.3, cpp::template_parameters::propose, "Removes a template's parameter with its arguments; without any, it is a plain class or function"),
    pass("bases", 0.3, cpp::bases::propose, "Removes a base class, or moves its members into the derived class"),
    pass("inline-function", 0.3, cpp::inline_function::propose, "Replaces calls by the function's body or value"),
    pass("expressions", 0.25, cpp::expressions::propose, "Replaces an expression by a literal or by one of its operands"),
    pass("types", 0.25, cpp::types::propose, "Replaces a type by `int`, by `void` or by one of its arguments"),
    pass("qualifiers", 0.45, cpp::qualifiers::propose, "Drops qualifiers, attributes, `export`, initialisers, default arguments and parameter names"),
    pass("class-to-struct", 0.9, cpp::class_to_struct::propose, "Turns `class` into `struct`, without access labels"),
    pass("void-functions", 0.5, endgame::void_functions::propose, "Makes a function return nothing"),
    pass("prototypes", 0.4, endgame::prototypes::propose, "Moves a definition to the place of its first declaration"),
    pass("variables", 0.3, endgame::variables::propose, "Removes a variable and keeps the code around its uses; a member takes its initialisers along"),
    pass("scalars", 0.3, endgame::scalars::propose, "Makes a plain variable of a member, an array or a pointer"),
    pass("call-to-variable", 0.15, endgame::call_to_variable::propose, "Makes a variable of a function without parameters"),
    pass("copies", 0.3, endgame::copies::propose, "Puts a variable's value in the place of its uses"),
    pass("constants", 0.3, endgame::constants::propose, "Replaces an enumerator or a constant expression by its value"),
    pass("literals", 0.15, endgame::literals::propose, "Shortens a number or a string"),
    pass("lines", 0.1, text::lines::propose, "Removes lines"),
    pass("brackets", 0.08, text::brackets::propose, "Removes a bracketed group, its content, its brackets or one item of it, and collapses deep nests"),
    pass("tokens", 0.04, text::tokens::propose, "Removes up to three tokens").stage(Stage::Late).not_for_programs(),
    pass("combine", 0.3, endgame::combine::propose, "Declares a variable together with an earlier one of its type").stage(Stage::Late),
    pass("seams", 0.04, endgame::seams::propose, "Joins the start of one construct to the end of a later one").stage(Stage::Late).not_for_programs(),
    pass("plain-makefile", 0.9, polish::plain_makefile::propose, "Rewrites the Makefile in a plain form, if that is shorter").stage(Stage::Late),
    pass("flatten", 0.9, polish::flatten::propose, "Moves all files into one folder and drops the `-I` flags").stage(Stage::LateAndPolish).renames(),
    pass("rename-files", 0.9, polish::rename_files::propose, "Gives modules, files and targets short regular names").stage(Stage::LateAndPolish).renames(),
    pass("rename", 0.9, polish::rename::shorten, "Gives identifiers short names").stage(Stage::Polish).all_at_once().renames(),
    pass("mend", 0.9, polish::mend::propose, "Gives a function the type or the `return` that a test has done without").stage(Stage::Polish).all_at_once(),
    pass("warnings", 0.9, polish::warnings::propose, "Mends a warning about an unused value, a missing body or the language of a header").stage(Stage::Polish).all_at_once(),
    pass("final-makefile", 1.0, polish::plain_makefile::propose, "Leaves a plain Makefile that is right under `make -j`").stage(Stage::Polish),
    pass("final-names", 1.0, polish::rename::in_order, "Names identifiers in alphabetical order").stage(Stage::Polish).renames(),
    pass("format", 1.0, polish::format::propose, "Formats sources and maps").stage(Stage::Polish).all_at_once(),
    pass("last-names", 1.0, polish::last_names::propose, "Renames each word that is left, in code, strings, maps, paths and commands at once").stage(Stage::Polish).renames(),
];
