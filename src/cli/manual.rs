//! `modshrink manual`

use anyhow::Result;
use clap::CommandFactory;

use super::{Cli, print};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  modshrink manual | man -l -
  modshrink manual --completions bash > ~/.local/share/bash-completion/completions/modshrink")]
pub struct Arguments {
    /// Print completions for this shell, in the place of the man page
    #[arg(long, value_name = "SHELL")]
    completions: Option<clap_complete::Shell>,
}

pub fn run(arguments: Arguments) -> Result<u8> {
    let mut command = Cli::command();
    let mut text = Vec::new();
    if let Some(shell) = arguments.completions {
        clap_complete::generate(shell, &mut command, "modshrink", &mut text);
    } else {
        let page = clap_mangen::Man::new(command.clone());
        page.render_title(&mut text)?;
        page.render_name_section(&mut text)?;
        text.extend(include_bytes!("manual.roff"));
        page.render_options_section(&mut text)?;
        for subcommand in command.get_subcommands() {
            let mut options = Vec::new();
            clap_mangen::Man::new(subcommand.clone()).render_options_section(&mut options)?;
            let heading = format!(
                ".SH \"MODSHRINK {}\"\n{}\n",
                subcommand.get_name().to_uppercase(),
                subcommand.get_about().unwrap_or_default()
            );
            text.extend(heading.bytes().chain(bstr::ByteSlice::replace(&options[..], ".SH", ".SS")));
        }
    }
    print(text);
    Ok(0)
}
