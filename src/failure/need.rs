//! Which controls suit a failure.

use toolchain::crash::plain_text;
use toolchain::stages::crashes_after_the_front_end;

use super::{Control, Failure, Installed, Kind, Signature};
use crate::analysis::Bundle;
use crate::oracle::Finished;

/// Each control that shares a hang uses up the whole limit, so only so many are tried.
const MAX_SLOW_CONTROLS: usize = 2;

/// What the guards are for.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// The compiler rejects the code, as it would if the code were invalid.
    Diagnostic,
    /// The link fails, as it would if the code lacked a definition or had two.
    Link { is_duplicate: bool },
    /// The built program fails, as it might if its behaviour were undefined.
    WrongCode,
    /// The failure is a bug whatever the code, but valid code makes a better report.
    Crash { is_after_the_front_end: bool },
    /// A hang or a lack of memory is a bug whatever the code, and takes long to show.
    Exhaustion,
    /// The build succeeds, and prints what it should not.
    Output,
    /// Only the user's script knows the bug.
    Script,
}

impl Need {
    pub(super) fn of(failure: &Failure, build: &Finished, is_at_run_time: bool) -> Need {
        // What the user's pattern matches may be an ordinary error.
        let plain = Signature::of(&build.output).filter(|plain| !plain.is_only_an_exit_status());
        let signature = match &plain {
            Some(plain) if failure.signature.kind == Kind::Pattern => plain,
            _ => &failure.signature,
        };
        match signature.kind {
            _ if is_at_run_time => Need::WrongCode,
            _ if failure.target.is_none() => Need::Output,
            Kind::Link => Need::Link { is_duplicate: signature.is_duplicate_symbol() },
            Kind::Hang | Kind::Memory => Need::Exhaustion,
            kind if kind.needs_control() => Need::Diagnostic,
            _ => Need::Crash { is_after_the_front_end: crashes_after_the_front_end(&plain_text(&build.output)) },
        }
    }

    /// Whether the result may be no bug at all without a control.
    pub fn is_essential(self) -> bool {
        matches!(self, Need::Diagnostic | Need::Link { .. } | Need::WrongCode)
    }

    /// Whether the failure is a bug whatever the code, so that results need not wait for a control.
    pub fn is_optional(self) -> bool {
        matches!(self, Need::Crash { .. } | Need::Exhaustion)
    }

    /// The controls to try where the verdict needs none, the soundest first.
    pub(super) fn controls(self, bundle: &Bundle, Installed { newer, older, other }: &Installed) -> Vec<Control> {
        let applies = |control: &Control| control.tree(bundle).is_ok();
        let mut controls = Vec::new();
        if self == (Need::Crash { is_after_the_front_end: true }) {
            controls.extend(Some(Control::FrontEnd).filter(applies));
        }
        controls.extend(newer.iter().cloned().map(Control::Compiler));
        let runs_a_tool = bundle.build().steps.iter().any(|step| step.line().tool_separator().is_some());
        if matches!(self, Need::Output | Need::Script) && !runs_a_tool {
            controls.push(Control::Unchanged);
        }
        controls.push(Control::WithoutModules);
        if self == Need::Exhaustion {
            controls.extend([Control::WithoutLto, Control::Unoptimised]);
        }
        controls.extend(older.iter().chain(other.first()).cloned().map(Control::Compiler));
        controls.extend(other.first().cloned().map(Control::CompilerWithoutModules));
        if self == Need::Exhaustion {
            controls.retain(applies);
            controls.truncate(MAX_SLOW_CONTROLS);
        }
        controls
    }
}
