//! `modshrink determinism`

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: Arguments) -> anyhow::Result<u8> {
    anyhow::bail!("determinism is not built yet")
}
