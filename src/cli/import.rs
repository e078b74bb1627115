//! `modshrink import`

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: Arguments) -> anyhow::Result<u8> {
    anyhow::bail!("import is not built yet")
}
