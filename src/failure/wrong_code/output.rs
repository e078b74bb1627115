//! `--compare-output`: a build counts as failing if its standard output is not the expected one. So all that works for a
//! program that fails works for one that prints something wrong.

use anyhow::{Result, bail};
use bstr::ByteSlice;

use crate::analysis::Bundle;
use crate::failure::diagnosis::{Until, repeated};
use crate::failure::{Builder, Control, Installed, Symptom};
use crate::platform;
use crate::process::{Exit, Invocation};

const CHECKSUM: &str = "The checksum of the output is ";

/// Makes `make` print the checksum of its output, and fail in its own words unless that matches the shell pattern.
pub fn compared(mut make: Invocation, expected: &str) -> Invocation {
    let script = format!(
        r#"sum=$({{ {{ "$@" 3>&- || echo failed >&3; }} | cksum; }} 3>&1)
        case $sum in *failed*) exit 2 ;; esac
        printf '\n%s\n' "{CHECKSUM}$sum"
        case $sum in $0) ;; *) echo "make: *** [the output] it is not the control's" >&2; exit 2 ;; esac"#
    );
    make.words.splice(..0, ["sh", "-c", &script, expected].map(Into::into));
    make
}

/// The same for a script that builds and runs the program.
pub fn comparing(script: &[u8], expected: &str) -> Vec<u8> {
    let shell = compared(Invocation::new(["sh".as_ref(), "-c".as_ref(), platform::os(script)]), expected);
    bstr::join(" ", shell.words.iter().map(|word| base::shell::quote(platform::bytes(word))))
}

/// That of a build which has come to its end under [`compared`].
pub fn checksum(output: &[u8]) -> Option<String> {
    output.lines().rev().find_map(|line| Some(line.strip_prefix(CHECKSUM.as_bytes())?.to_str_lossy().into()))
}

/// The symptom that expects the output of the first control which prints something else than the bundle's own build has.
pub fn with_reference(
    bundle: &Bundle,
    symptom: &Symptom,
    own_output: &[u8],
    good_compiler: Option<&Control>,
    builder: &mut dyn Builder,
) -> Result<Symptom> {
    if symptom.output.is_none() {
        return Ok(symptom.clone());
    }
    let Some(own) = checksum(own_output) else {
        bail!("the build fails, so there is no output to compare; drop --compare-output. Nothing was changed");
    };
    let controls = good_compiler.map(|named| vec![named.clone()]).unwrap_or_else(|| {
        let Installed { newer, older, .. } = Installed::beside(bundle);
        let releases = newer.into_iter().take(1).chain(older.into_iter().take(1));
        [Control::WithoutLto, Control::Unoptimised].into_iter().chain(releases.map(Control::Compiler)).collect()
    });
    let mut agreeing = Vec::new();
    for control in controls {
        let Ok(tree) = control.tree(bundle) else { continue };
        let Some(other) = checksum(&builder.run(&tree, &symptom.make(bundle)?)?.output) else { continue };
        if other == own {
            agreeing.push(control.to_string());
            continue;
        }
        for (tree, expected) in [(&bundle.snapshot, &own), (&tree, &other)] {
            let again = repeated(symptom.expecting(expected).make(bundle)?, Until::Failure);
            if builder.run(tree, &again)?.exit != Exit::SUCCESS {
                bail!(
                    "the output differs from run to run, so it cannot be compared. Take times, addresses and random \
                     numbers out of it, and let each `make` run the program. Nothing was changed"
                );
            }
        }
        return Ok(symptom.expecting(&other));
    }
    const REMEDY: &str = "Name a compiler without the bug with --good-compiler. Nothing was changed";
    if agreeing.is_empty() {
        bail!("no control can build and run the program, so there is no output to compare with. {REMEDY}");
    }
    bail!("the output is the same with {}, so no bug shows. {REMEDY}", agreeing.join(" and with "))
}
