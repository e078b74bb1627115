//! The first pass of the optimiser after which the program is wrong. An earlier one may have misled it.

use anyhow::Result;
use bstr::{BString, ByteSlice};
use search::culprits::{Answer, first_failing};
use toolchain::optimiser::{
    ALL_OF_LLVMS_PASSES, LIST_GCCS_PASSES, gcc_flag_to_disable, gccs_optimisations, gccs_pass_family, llvm_pass_limit,
    llvm_passes_run,
};
use toolchain::stages::Work;
use toolchain::{Role, Toolchain, validity};

use super::mix::{Change, Mixer, answer};
use crate::platform;
use crate::process::Invocation;

/// The program is right without this one and all later ones.
#[derive(Clone)]
pub(super) struct Pass {
    pub name: String,
    /// The flags that switch off each of its runs, if the compiler has any.
    pub disabling: Vec<BString>,
}

pub(super) fn find(mixer: &mut Mixer) -> Result<Option<Pass>> {
    let steps = &mixer.bundle.build().steps;
    let mut links: Vec<_> =
        (0..steps.len()).filter(|step| steps[*step].needed && steps[*step].line().links()).collect();
    if !mixer.steps().any(|step| step.does(Work::LinkTimeOptimisation)) {
        links.clear();
    }
    match mixer.optimiser() {
        Some(Toolchain::Gcc) => of_gcc(mixer, &links),
        Some(Toolchain::Clang) => {
            // Each process numbers its passes on its own, and the last one to optimise has the last word.
            let compilations = mixer.bad.clone().into_iter().map(|step| (step, false));
            for (step, is_a_link) in links.into_iter().map(|step| (step, true)).chain(compilations) {
                if let Some(name) = of_llvm(mixer, step, is_a_link)? {
                    return Ok(Some(Pass { name, disabling: Vec::new() }));
                }
            }
            Ok(None)
        }
        None => Ok(None),
    }
}

/// The fewest passes, from the first on, with which the program fails. It does so with `count` of them.
fn fewest_passes(count: u64, mut ask: impl FnMut(u64) -> Result<Answer>) -> Result<Option<u64>> {
    let (passes, fails) = first_failing(0, count, 1, |limits| limits.iter().map(|limit| ask(*limit)).collect())?;
    let is_settled = fails == passes + 1 && (passes > 0 || ask(0)? == Answer::Passes);
    Ok(is_settled.then_some(fails))
}

fn of_gcc(mixer: &mut Mixer, links: &[usize]) -> Result<Option<Pass>> {
    let Some(step) = mixer.steps().next() else { return Ok(None) };
    let mut listing = |more: &[&str]| {
        let flags = step.line().args.iter().filter(|arg| arg.role == Role::Other).flat_map(|arg| step.text_of(arg));
        let ours = more.iter().chain(&LIST_GCCS_PASSES).map(|word| BString::from(*word));
        let words: Vec<_> = [step.program().clone()].into_iter().chain(flags).chain(ours).collect();
        let gcc = Invocation { dir: step.dir.to_vec(), ..Invocation::new(words.iter().map(|word| platform::os(word))) };
        anyhow::Ok(mixer.builder.run(&mixer.bundle.snapshot, &gcc)?.output.to_str_lossy().into_owned())
    };
    let passes = gccs_optimisations(&listing(&[])?, &listing(&[validity::UNOPTIMISED])?);
    let needed = fewest_passes(passes.len() as u64, |limit| {
        let words = Vec::from_iter(passes[limit as usize..].iter().map(|pass| gcc_flag_to_disable(pass).into()));
        let mut flags = mixer.flags_for_all(&words);
        flags.extend(links.iter().filter(|link| !mixer.bad.contains(link)).map(|link| (*link, words.clone())));
        mixer.ask(Change { flags, ..Change::default() })
    })?;
    let Some(name) = needed.map(|count| passes[count as usize - 1].clone()) else { return Ok(None) };
    let runs = passes.iter().filter(|pass| gccs_pass_family(pass) == gccs_pass_family(&name));
    Ok(Some(Pass { disabling: runs.map(|pass| gcc_flag_to_disable(pass).into()).collect(), name }))
}

fn of_llvm(mixer: &mut Mixer, step: usize, is_a_link: bool) -> Result<Option<String>> {
    let bad = mixer.bad.clone();
    // The name of the last pass that has run under each limit.
    let mut names = std::collections::BTreeMap::new();
    let mut ask = |limit: u64| {
        let flags = vec![(step, llvm_pass_limit(limit, is_a_link).into_iter().map(Into::into).collect())];
        let Some(build) = mixer.run(&bad, Change { flags, ..Change::default() })? else {
            return Ok((Answer::CannotTell, 0));
        };
        let output = build.output.to_str_lossy();
        let (number, name) = llvm_passes_run(&output).last().unwrap_or_default();
        names.insert(number, name.to_owned());
        anyhow::Ok((answer(&build), number))
    };
    if ask(0)?.0 != Answer::Passes {
        return Ok(None);
    }
    let (Answer::Fails, count) = ask(ALL_OF_LLVMS_PASSES)? else { return Ok(None) };
    let needed = fewest_passes(count, |limit| Ok(ask(limit)?.0))?;
    Ok(needed.and_then(|number| Some(format!("{} (-opt-bisect-limit={number})", names.get(&number)?))))
}
