//! The options that bring in hints from outside.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::options::seconds;
use crate::advice::{Adviser, ClangDelta, Provider};

#[derive(clap::Args)]
#[command(next_help_heading = "Hints from outside")]
pub struct AdviceOptions {
    /// Make a pass of a program that prints hints as JSON lines
    #[arg(long, value_name = "COMMAND")]
    hints_from: Vec<OsString>,
    /// Make a pass of C-Vise's clang_delta
    #[arg(long, value_name = "PATH", num_args = 0..=1, require_equals = true)]
    clang_delta: Option<Option<PathBuf>>,
    /// Ask a model for rewrites once the passes have stalled. This sends the reduced code to the OpenAI-compatible
    /// server at URL, with the key in MODSHRINK_LLM_API_KEY. OPENAI_API_KEY goes only to https://api.openai.com
    #[arg(long, value_name = "URL", requires = "llm_model")]
    llm: Option<String>,
    /// The model to ask
    #[arg(long, value_name = "NAME", requires = "llm")]
    llm_model: Option<String>,
    /// The most requests in a run
    #[arg(long, value_name = "N", default_value_t = 20)]
    llm_requests: u32,
    /// How long a program or the model may take to answer
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "60")]
    hints_timeout: Duration,
}

impl AdviceOptions {
    pub fn advisers(&self) -> Result<Vec<Arc<dyn Adviser>>> {
        let mut advisers: Vec<Arc<dyn Adviser>> = Vec::new();
        for (index, command) in self.hints_from.iter().enumerate() {
            let name = format!("hints-from-{}", index + 1).leak();
            advisers.push(Arc::new(Provider { name, command: command.clone(), timeout: self.hints_timeout }));
        }
        if let Some(path) = &self.clang_delta {
            advisers.push(Arc::new(ClangDelta::find(path.as_deref())?));
        }
        if let Some(url) = &self.llm
            && let Some(model) = &self.llm_model
        {
            advisers.push(self.model(url, model.clone())?);
        }
        Ok(advisers)
    }

    #[cfg(feature = "llm")]
    fn model(&self, url: &str, model: String) -> Result<Arc<dyn Adviser>> {
        let endpoint = crate::advice::Endpoint::new(url, model, self.hints_timeout)?;
        Ok(Arc::new(crate::advice::Llm::new(endpoint, self.llm_requests)))
    }

    #[cfg(not(feature = "llm"))]
    fn model(&self, _: &str, _: String) -> Result<Arc<dyn Adviser>> {
        anyhow::bail!("this build has no --llm; build modshrink without --no-default-features")
    }
}
