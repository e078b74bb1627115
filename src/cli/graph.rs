//! `modshrink graph`

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: Arguments) -> anyhow::Result<u8> {
    anyhow::bail!("graph is not built yet")
}
