//! The other builds of a bundle that a diagnosis has tried. Each control is built once.

use std::cell::OnceCell;
use std::sync::Arc;

use anyhow::Result;
use bstr::ByteSlice;
use toolchain::validity;

use super::{Diagnosis, Question};
use crate::analysis::Bundle;
use crate::failure::compilers::is_later_release;
use crate::failure::{Blame, Builder, Check, Control, Guards, Installed, Need, Signature, Warnings};
use crate::oracle::Finished;
use crate::process::Exit;

pub(super) struct Trials<'a> {
    pub bundle: &'a Bundle,
    pub question: &'a Question,
    pub builder: &'a mut dyn Builder,
    installed: OnceCell<Installed>,
    done: Vec<Trial>,
}

struct Trial {
    control: Control,
    /// With the strictest warnings that the bundle bears. `None` if the control rejects it.
    guards: Option<Guards>,
    build: Arc<Finished>,
}

impl<'a> Trials<'a> {
    pub fn new(bundle: &'a Bundle, question: &'a Question, builder: &'a mut dyn Builder) -> Trials<'a> {
        Trials { bundle, question, builder, installed: OnceCell::new(), done: Vec::new() }
    }

    pub fn installed(&self) -> &Installed {
        self.installed.get_or_init(|| Installed::beside(self.bundle))
    }

    /// The controls that the user or the last run has chosen.
    pub fn chosen(&self) -> Vec<Control> {
        self.question.good_compiler.iter().chain(&self.question.earlier).cloned().collect()
    }

    /// Those that are chosen come first, and then the newest.
    pub fn later_releases(&self) -> Vec<Control> {
        let mut controls = self.chosen();
        controls.retain(|control| control.compiler().is_some_and(|name| is_later_release(self.bundle, name)));
        controls.extend(self.installed().newer.iter().cloned().map(Control::Compiler));
        controls
    }

    /// The controls whose word counts for little: those that are chosen, earlier releases, and the other family.
    pub fn other_compilers(&self) -> Vec<Control> {
        let Installed { older, other, .. } = self.installed();
        let mut controls = self.chosen();
        controls.retain(|control| *control != Control::WithoutModules);
        controls.extend(older.iter().chain(other.first()).cloned().map(Control::Compiler));
        controls
    }

    /// The builds without LTO and at -O0, where those differ from the bundle's own.
    pub fn less_optimised(&self) -> Vec<Control> {
        let controls = [Control::WithoutLto, Control::Unoptimised].into_iter();
        controls.filter(|control| control.tree(self.bundle).is_ok()).collect()
    }

    /// One build of a control on any version of the bundle. One that cannot be set up has failed, and says why.
    pub fn build(&mut self, guards: &Guards, check: Check, bundle: &Bundle) -> Result<Arc<Finished>> {
        match guards.build(check, bundle, &self.question.symptom) {
            Ok((tree, make)) => self.builder.run(&tree, &make),
            Err(cause) => Ok(Arc::new(Finished::unwatched((Exit::Code(1), cause.to_string().into())))),
        }
    }

    /// One build of a control with no flag added or taken away, on any version of the bundle.
    pub fn build_plainly(&mut self, control: &Control, bundle: &Bundle) -> Result<Arc<Finished>> {
        self.build(&self.new_guards(control), Check::Plain, bundle)
    }

    fn new_guards(&self, control: &Control) -> Guards {
        let need = self.question.need;
        let guards = Guards::new(control.clone(), self.bundle, need != Need::Link { is_duplicate: true });
        match need {
            Need::Diagnostic => guards.without_need_to_link().holding_its_conflict(self.bundle, &self.question.output),
            Need::Crash { .. } => guards.without_need_to_link(),
            _ => guards,
        }
    }

    fn try_control(&mut self, control: &Control) -> Result<Trial> {
        let Question { allows_invalid, symptom, .. } = self.question;
        let mut guards = self.new_guards(control);
        let mut check = if *allows_invalid { Check::Plain } else { Check::WarningsInLibrariesToo };
        let mut build = self.build(&guards, check, self.bundle)?;
        for laxer in [Check::Warnings, Check::Plain] {
            if build.exit != Exit::SUCCESS && check != Check::Plain && validity::fails_by_a_warning(&build.output) {
                check = laxer;
                build = self.build(&guards, check, self.bundle)?;
            }
        }
        if build.exit != Exit::SUCCESS {
            return Ok(Trial { control: control.clone(), guards: None, build });
        }
        guards.checks.push(check);
        if !allows_invalid {
            guards.warnings = Some(Warnings::of(&build.output));
        }
        guards.lacks_pattern = symptom.read(&(build.exit, build.output.clone())).is_none();
        Ok(Trial { control: control.clone(), guards: Some(guards), build })
    }

    fn trial(&self, control: &Control) -> Option<&Trial> {
        self.done.iter().find(|trial| trial.control == *control)
    }

    pub fn guards_of(&mut self, control: &Control) -> Result<Option<&Guards>> {
        if self.trial(control).is_none() {
            let trial = self.try_control(control)?;
            self.done.push(trial);
        }
        Ok(self.trial(control).and_then(|trial| trial.guards.as_ref()))
    }

    pub fn accepts(&mut self, control: &Control) -> Result<bool> {
        Ok(self.guards_of(control)?.is_some())
    }

    pub fn first_accepting(&mut self, controls: impl IntoIterator<Item = Control>) -> Result<Option<Control>> {
        for control in controls {
            if self.accepts(&control)? {
                return Ok(Some(control));
            }
        }
        Ok(None)
    }

    /// What a control has printed, if it has been tried.
    pub fn printed_by(&self, control: &Control) -> &[u8] {
        self.trial(control).map_or(&[], |trial| &trial.build.output)
    }

    /// The controls that have rejected the bundle, each with what it has printed.
    pub fn rejections(&self) -> impl Iterator<Item = (&Control, &[u8])> {
        let rejections = self.done.iter().filter(|trial| trial.guards.is_none());
        rejections.map(|trial| (&trial.control, &trial.build.output[..]))
    }

    /// The soundest control for a failure whose verdict needs none.
    pub fn any_control(&mut self) -> Result<Option<Control>> {
        let Question { need, allows_invalid, among, .. } = self.question;
        if *allows_invalid {
            return Ok(self.question.good_compiler.clone());
        }
        let installed = among.clone().unwrap_or_else(|| need.controls(self.bundle, self.installed()));
        self.first_accepting([self.chosen(), installed].concat())
    }

    /// `control` is the one that the verdict rests on. One that the user or the last run has chosen comes before it.
    pub fn diagnosis(&mut self, blame: Blame, control: Option<Control>) -> Result<Diagnosis> {
        let control = self.first_accepting(self.chosen().into_iter().chain(control))?;
        let guards = control.as_ref().and_then(|control| self.trial(control)?.guards.clone()).unwrap_or_default();
        let has_errors = |printed: &[u8]| Signature::of(printed).is_some_and(|found| found.kind.needs_control());
        let objectors =
            self.rejections().filter(|(_, printed)| has_errors(printed)).map(|(control, _)| control.clone());
        let mut diagnosis =
            Diagnosis { blame, objection: None, objectors: objectors.collect(), notes: Vec::new(), guards };

        const NAME_ONE: &str = "Name a compiler that accepts the input with --good-compiler";
        let Question { need, allows_invalid, .. } = *self.question;
        if let Some(control) = control {
            let warnings = if allows_invalid { "" } else { ", with no new warning of broken code" };
            diagnosis.notes.push(format!("the control is {control}, which must accept every candidate{warnings}"));
        } else if need == Need::Script {
            let list = self.list_of_rejections();
            diagnosis.objection =
                Some(format!("--keep-valid finds no installed compiler that accepts the input:{list}\n{NAME_ONE}"));
        } else if need.is_essential() && !allows_invalid {
            let list = self.list_of_rejections();
            diagnosis.objection = Some(format!(
                "There is no control that could keep the code valid:{list}\n{NAME_ONE}, or pass --allow-invalid to reduce without one"
            ));
        } else if need.is_essential() || (need.is_optional() && !allows_invalid) {
            diagnosis.notes.push("no installed compiler accepts the input, so the result may be invalid code".into());
        }
        Ok(diagnosis)
    }

    fn list_of_rejections(&self) -> String {
        let mut list = String::new();
        for (control, printed) in self.rejections() {
            let cause = Signature::of(printed).map_or(printed.to_str_lossy().into(), |failure| failure.headline());
            list += &format!("\n    {control}: {}", cause.lines().next().unwrap_or_default());
        }
        list
    }
}
