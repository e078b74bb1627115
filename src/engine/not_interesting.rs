//! Tells the user why the input has failed its first test, and how to repeat that by hand.

use bstr::ByteSlice;

use super::config::Config;
use crate::human::last_lines;
use crate::oracle::{Report, Verdict};
use crate::platform;
use crate::process::confinement;

pub fn not_interesting(config: &Config, report: &Report) -> String {
    let mut text = match (&report.verdict, report.runs.last()) {
        (Verdict::CannotTell(cause), _) => {
            format!("the first test gave no answer: {cause}; raise --timeout or --memory-limit")
        }
        _ if config.criterion.built_in.is_some() => {
            "the build has failed in this way once, and does not do so again. If the bug shows at several places, run \
             modshrink again, or name what they share with --signature"
                .into()
        }
        (_, Some(run)) => format!("the input is not interesting: the test ended with {}, and must exit 0", run.exit),
        (_, None) => "the input is not interesting".into(),
    };
    if let Some(run) = report.runs.last() {
        for (title, output) in [("Its output", &run.output), ("Errors in the files that it wrote", &run.logs)] {
            if !output.is_empty() {
                text += &format!("\n{title}:{}", last_lines(output));
            }
        }
    }
    text.extend(remark_on_base_name(config));
    let quote = |text: &[u8]| base::shell::quote(text).to_string();
    text += "\nNothing was changed. To repeat it by hand:\n    cd \"$(mktemp -d)\"";
    for (root, place) in &config.layout.inputs {
        let folder = base::path::parent(&root.path);
        let make_folder = if folder.is_empty() { String::new() } else { format!("mkdir -p {} && ", quote(folder)) };
        text += &format!(
            "\n    {make_folder}cp -RT {} {}",
            quote(platform::bytes(place)),
            quote(&[b"./", &root.path[..]].concat())
        );
    }
    if !config.layout.test_dir.is_empty() {
        text += &format!("\n    mkdir -p {0} && cd {0}", quote(&config.layout.test_dir));
    }
    text + &format!("\n    {}; echo $?{}", config.criterion.command, confinement::as_a_cause())
}

/// A script for C-Reduce expects each input beside it, whatever folder that comes from.
fn remark_on_base_name(config: &Config) -> Option<String> {
    let script = match &config.criterion.file {
        Some(file) => std::fs::read(file).ok()?,
        None => config.criterion.command.clone().into(),
    };
    config.layout.inputs.iter().find_map(|(root, _)| {
        let path = base::path::relative(&config.layout.test_dir, &root.path);
        let name = base::path::file_name(&path);
        if !script.contains_str(name) || script.contains_str(&path) {
            return None;
        }
        Some(format!(
            "\nThe test names {} by its base name, but finds it as {}. Change the test, or run modshrink in the input's folder.",
            name.as_bstr(),
            path.as_bstr()
        ))
    })
}
