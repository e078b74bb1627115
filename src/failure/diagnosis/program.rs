//! The evidence on a built program that fails, as it might if its behaviour were undefined or left to chance.

use anyhow::Result;
use toolchain::{meaning, validity};

use super::{Diagnosis, Trials};
use crate::analysis::Bundle;
use crate::failure::guards::with_defining_flags;
use crate::failure::{Blame, Check, Control, Guards, Installed, Kind, Need, Party, Signature};
use crate::process::{Exit, Invocation};

/// How often each of the two programs must end as it did. A test that fails by chance then passes for wrong code at
/// most once in 4,096 times.
const REPEATS: u32 = 6;

pub(super) fn diagnose(mut trials: Trials) -> Result<Diagnosis> {
    let bundle = trials.bundle;
    let by_flags = trials.less_optimised();
    // The other family differs wherever the language lets it, so only the user can call it good.
    let mut releases: Vec<_> = trials.later_releases().into_iter().take(1).collect();
    releases.extend(trials.installed().older.first().cloned().map(Control::Compiler));
    let as_text = Some(Control::WithoutModules).filter(|control| control.tree(bundle).is_ok());
    let controls = [trials.chosen(), as_text.into_iter().collect(), by_flags.clone(), releases].concat();
    let Some(control) = trials.first_accepting(controls)? else {
        let blame = match trials.rejections().find(|(_, printed)| Signature::is_of_a_program(printed)) {
            Some((witness, _)) => Blame::code(format!("the program fails with {} too", witness.public_name())),
            None => Blame::undecided("there is no other way to build the program here"),
        };
        return trials.diagnosis(blame, None);
    };
    let unchecked = Blame::undecided("the program is not checked for undefined behaviour");
    let mut diagnosis = trials.diagnosis(unchecked, Some(control.clone()))?;
    if trials.question.allows_invalid {
        return Ok(diagnosis);
    }
    add_checks(&mut trials, &mut diagnosis)?;
    if diagnosis.objection.is_some() || diagnosis.blame.party == Party::Code {
        return Ok(diagnosis);
    }
    let (tree, make) = diagnosis.guards.build(Check::Plain, bundle, &trials.question.symptom)?;
    if trials.builder.run(&tree, &repeated(make, Until::Failure))?.exit != Exit::SUCCESS {
        diagnosis.blame =
            Blame::undecided(format!("the program fails now and then with {} too", control.public_name()));
        diagnosis.objection = Some("Make the program repeatable, or reduce it with a test of your own".into());
        return Ok(diagnosis);
    }
    let make = repeated(trials.question.symptom.make(bundle)?, Until::Success);
    if trials.builder.run(&bundle.snapshot, &make)?.exit == Exit::SUCCESS {
        diagnosis.blame = Blame::undecided("the program fails in some runs only, so the compiler may be right");
        return Ok(diagnosis);
    }
    diagnosis.guards.always_fails = true;
    let defined = with_defining_flags(bundle).ok();
    let run = defined.map(|defined| trials.builder.run(&defined.snapshot, &make)).transpose()?;
    if run.is_none_or(|run| run.exit == Exit::SUCCESS || !Signature::is_of_a_program(&run.output)) {
        diagnosis.blame = Blame::undecided(
            "the program passes without strict aliasing, `restrict` and loose floating point, so the compiler may be right",
        );
        return Ok(diagnosis);
    }
    diagnosis.guards.fails_when_defined = true;
    diagnosis.blame = blame_by_controls(&mut trials, by_flags, &control)?;
    Ok(diagnosis)
}

/// For a program that always fails, and in which nothing undefined was found.
fn blame_by_controls(trials: &mut Trials, by_flags: Vec<Control>, control: &Control) -> Result<Blame> {
    const IS_CLEAN: &str = "the program fails on every run, is clean under the sanitizers, and passes with";
    let bundle = trials.bundle;
    if let Some(control) = trials.first_accepting(by_flags)? {
        return Ok(Blame::compiler(format!("{IS_CLEAN} {}", control.public_name())));
    }
    let mut sources = bundle.root_sources();
    if !sources.any(|source| meaning::asks_for_the_release(source.text()))
        && let Some(later) = trials.first_accepting(trials.later_releases().into_iter().take(1))?
    {
        return Ok(Blame::compiler(format!("{IS_CLEAN} the later {}", later.public_name())));
    }
    Ok(Blame::undecided(format!(
        "the program passes with {}, but may rely on what the language leaves open, so the compiler may be right",
        control.public_name()
    )))
}

#[derive(Clone, Copy)]
pub(in crate::failure) enum Until {
    Failure,
    Success,
}

/// Runs make again and again in one folder, where only the program's run is left to do. It ends as the last run has.
pub(in crate::failure) fn repeated(mut make: Invocation, until: Until) -> Invocation {
    let joint = match until {
        Until::Failure => " && ",
        Until::Success => " || ",
    };
    let script = vec![r#""$@""#; REPEATS as usize].join(joint);
    make.words.splice(..0, ["sh", "-c", &script, "sh"].map(Into::into));
    make
}

/// Adds the checks for undefined behaviour that the control's program passes. One that finds some blames the code.
pub(super) fn add_checks(trials: &mut Trials, diagnosis: &mut Diagnosis) -> Result<()> {
    let (bundle, guards) = (trials.bundle, &mut diagnosis.guards);
    let links_a_program = guards.build(Check::Optimised, bundle, &trials.question.symptom).is_ok();
    let has_no_program = trials.question.need == Need::Script && !links_a_program;
    if guards.control.is_none() || has_no_program {
        return Ok(());
    }
    if let Err(report) = run_sanitizers(trials, guards, bundle)? {
        diagnosis.objection = Some(match report {
            Some(report) => {
                diagnosis.blame = Blame::code("a sanitizer finds undefined behaviour in the program");
                format!("The input itself has undefined behaviour: {report:#}. Mend that, or pass --allow-invalid")
            }
            None => {
                "The control cannot run the input under ASan and UBSan, so the result might have undefined behaviour. \
                     Install their libraries for it, or pass --allow-invalid"
                    .into()
            }
        });
        return Ok(());
    }
    let mut checks = vec![Check::AddressAndUndefinedSanitizers];
    if !matches!(guards.control, Some(Control::Unoptimised | Control::WithoutLto)) {
        if trials.build(guards, Check::Optimised, bundle)?.exit == Exit::SUCCESS {
            checks.push(Check::Optimised);
        }
    } else if find_a_witness(trials, guards)? {
        checks.push(Check::Witness);
    }
    for check in [Check::MemorySanitizer, Check::Valgrind] {
        let build = trials.build(guards, check, bundle)?;
        if build.exit == Exit::SUCCESS {
            checks.push(check);
            break;
        }
        // MSan also reports on sound programs whose libraries were built without it.
        if Signature::of(&build.output).is_some_and(|found| found.text == validity::VALGRIND_HAS_FOUND) {
            diagnosis.blame = Blame::code("valgrind finds a fault in the program");
        }
    }
    let name = |check: &Check| match &guards.witness {
        Some(witness) if *check == Check::Witness => witness.to_string(),
        _ => check.to_string(),
    };
    let names: Vec<_> = checks.iter().map(name).collect();
    let mut note = format!("the control's program must also pass with: {}", names.join(", "));
    if !checks.contains(&Check::MemorySanitizer) && !checks.contains(&Check::Valgrind) {
        note += ". Neither MSan nor valgrind passes on the input, so only warnings guard against uninitialised reads";
    }
    diagnosis.notes.push(note);
    guards.checks.extend(checks);
    Ok(())
}

/// The nearest comes first, as it holds the bug best. Only a reduction needs one.
fn find_a_witness(trials: &mut Trials, guards: &mut Guards) -> Result<bool> {
    let Installed { newer, older, other } = trials.installed();
    let compilers = [newer, older, other].into_iter().filter_map(|list| list.first().cloned()).map(Control::Compiler);
    let witnesses = Vec::from_iter(trials.question.without_the_pass.clone().into_iter().chain(compilers));
    for witness in witnesses.into_iter().filter(|_| trials.question.among.is_none()) {
        guards.witness = Some(witness);
        if trials.build(guards, Check::Witness, trials.bundle)?.exit == Exit::SUCCESS {
            return Ok(true);
        }
    }
    guards.witness = None;
    Ok(false)
}

/// The error has the report, unless no sanitizer could run. Any compiler can find undefined behaviour, so others are
/// tried if the control has no sanitizers.
fn run_sanitizers(trials: &mut Trials, guards: &mut Guards, bundle: &Bundle) -> Result<Result<(), Option<Signature>>> {
    let Installed { newer, other, .. } = trials.installed();
    let others: Vec<_> = newer.first().into_iter().chain(other.first()).cloned().map(Control::Compiler).collect();
    for stand_in in [None].into_iter().chain(others.into_iter().map(Some)) {
        guards.sanitizing = stand_in;
        let build = trials.build(guards, Check::AddressAndUndefinedSanitizers, bundle)?;
        if build.exit == Exit::SUCCESS {
            return Ok(Ok(()));
        }
        if let Some(report) = Signature::of(&build.output).filter(|report| report.kind == Kind::Sanitizer) {
            return Ok(Err(Some(report)));
        }
    }
    Ok(Err(None))
}
