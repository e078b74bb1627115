//! The commands of `docs/tutorial.md`, run as they are written there.

use crate::export::lit;
use crate::support::{Workdir, checkout};

/// The lines after a `$`, each with the output that the page shows below it.
fn steps(page: &str) -> Vec<(&str, Vec<&str>)> {
    let mut steps: Vec<(&str, Vec<&str>)> = Vec::new();
    for block in page.split("```console\n").skip(1) {
        for line in block.lines().take_while(|line| *line != "```") {
            match line.strip_prefix("$ ") {
                Some(command) => steps.push((command, Vec::new())),
                None => steps.last_mut().unwrap().1.push(line),
            }
        }
    }
    steps
}

#[test]
fn the_tutorial_goes_from_a_red_cmake_build_to_an_issue() {
    let (dir, page) = (Workdir::new(), std::fs::read_to_string(checkout("docs/tutorial.md")).unwrap());
    let (fixtures, cmake) = (checkout("fixtures"), checkout("target/cmake/bin"));
    dir.sh(&format!("ln -s '{}' fixtures; mkdir bin; ln -s $MODSHRINK bin/modshrink", fixtures.display())).exits(0);
    let steps = steps(&page);
    assert!(steps.len() >= 5);
    // Figures differ from run to run.
    let figure = regex::Regex::new("[0-9]+").unwrap();
    let without_figures = |text: &str| figure.replace_all(text, "0").into_owned();
    for (command, shown) in steps {
        let printed = dir.sh(&format!("PATH=$PWD/bin:'{}':$PATH; {{ {command}\n}} 2>&1", cmake.display())).stdout;
        // The page puts three dots for what it leaves out.
        for part in shown.iter().flat_map(|line| line.split("...")) {
            assert!(
                without_figures(&printed).contains(&without_figures(part.trim())),
                "{command}: no `{part}` in\n{printed}"
            );
        }
    }
    dir.sh("cp bug/bug.cpp .").exits(0);
    assert_eq!([19, 22].map(|release| lit(&dir, release)), [false, true]);
}
