//! A bundle or a run, drawn for people.

/// One self-contained page about a run.
pub fn report(_: &crate::run::Outcome, _: &crate::progress::Figures) -> anyhow::Result<String> {
    anyhow::bail!("the report is not built yet")
}
