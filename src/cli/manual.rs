//! `modshrink manual`

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: Arguments) -> anyhow::Result<u8> {
    anyhow::bail!("manual is not built yet")
}
