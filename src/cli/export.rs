//! `modshrink export`

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: Arguments) -> anyhow::Result<u8> {
    anyhow::bail!("export is not built yet")
}
