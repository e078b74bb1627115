//! `--llm`: a model proposes one rewrite at a time, and hears how each went.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use base::path;
use bstr::ByteSlice;
use serde::Deserialize;
use serde_json::{Value, json};

use super::chat::{Endpoint, Reply};
use super::{Adviser, Timing, home};
use crate::analysis::diagnostics::new_errors;
use crate::analysis::{Bundle, Class, File};
use crate::edit::Edit;
use crate::oracle::Report;
use crate::process::{Backoff, Cancel, TICK};
use crate::sync::lock;

/// A bundle of this size fits a prompt of about 8,000 tokens.
const MAX_BUNDLE_BYTES: u64 = 16_000;
/// The prompt lists this many of the latest tries.
const MAX_TRIES_IN_PROMPT: usize = 12;
/// The run waits for the model at its end, so the pauses after a failed request stay short.
const MIN_PAUSE: Duration = Duration::from_millis(500);
const MAX_PAUSE: Duration = Duration::from_secs(1);

pub struct Llm {
    endpoint: Endpoint,
    state: Mutex<State>,
}

struct State {
    requests_left: u32,
    tries: Vec<Try>,
    backoff: Backoff,
    /// The errors that belong to the bug.
    expected: Arc<[syntax::Name]>,
}

/// One reply of the model, and what came of it.
struct Try {
    reply: String,
    summary: String,
    outcome: Outcome,
    /// Whether the reply answers the compiler's error about the try before it.
    is_mend: bool,
}

enum Outcome {
    /// The rewrite was no smaller, or its verdict was known.
    Untested,
    Unusable(String),
    Worked,
    Error(String),
    BugGone,
}

#[derive(Deserialize)]
struct Rewrite {
    kind: String,
    #[serde(default)]
    edits: Vec<Replacement>,
}

#[derive(Deserialize)]
struct Replacement {
    file: String,
    find: String,
    replace: String,
}

impl Llm {
    pub fn new(endpoint: Endpoint, max_requests: u32) -> Llm {
        let state = State {
            requests_left: max_requests,
            tries: Vec::new(),
            backoff: Backoff::between(MIN_PAUSE, MAX_PAUSE),
            expected: Arc::default(),
        };
        Llm { endpoint, state: Mutex::new(state) }
    }
}

impl Adviser for Llm {
    fn name(&self) -> &'static str {
        "llm"
    }

    fn timing(&self) -> Timing {
        Timing::Repeatedly
    }

    fn has_more(&self, bundle: &Bundle) -> bool {
        lock(&self.state).requests_left > 0 && bundle.snapshot.size().bytes <= MAX_BUNDLE_BYTES
    }

    fn advise(&self, bundle: &Bundle, _: &Path, cancel: &Cancel, notes: &mut Vec<String>) -> Result<Vec<Edit>> {
        let (messages, is_mend) = {
            let mut state = lock(&self.state);
            state.requests_left = state.requests_left.saturating_sub(1);
            state.expected = bundle.context.expected_errors.clone();
            conversation(bundle, &state.tries)
        };
        let reply = match self.endpoint.ask(messages, cancel)? {
            Reply::Text(reply) => reply,
            Reply::Trouble(cause, asked_pause) => {
                notes.push(format!("a request failed: {cause}"));
                let pause = asked_pause.unwrap_or_else(|| lock(&self.state).backoff.next_pause());
                sleep(pause, cancel);
                return Ok(Vec::new());
            }
        };
        let rewrite = rewrite_in(&reply);
        let mut state = lock(&self.state);
        state.backoff.reset();
        if rewrite.as_ref().is_some_and(|rewrite| rewrite.kind == "done") {
            state.requests_left = 0;
        }
        let summary = rewrite.as_ref().map_or("a reply".into(), Rewrite::summary);
        let edit =
            rewrite.context("it is not the JSON object that was asked for").and_then(|rewrite| rewrite.edit(bundle));
        let outcome = match &edit {
            Ok(_) => Outcome::Untested,
            Err(cause) => Outcome::Unusable(cause.to_string()),
        };
        state.tries.push(Try { reply, summary, outcome, is_mend });
        Ok(edit.into_iter().collect())
    }

    fn hear(&self, success: bool, report: &Report) {
        let errors: Vec<_> = new_errors(report, &lock(&self.state).expected)
            .iter()
            .take(3)
            .map(|error| format!("{}:{}: error: {}", error.file, error.line, error.message))
            .collect();
        let mut state = lock(&self.state);
        let Some(last @ Try { outcome: Outcome::Untested, .. }) = state.tries.last_mut() else { return };
        last.outcome = if success {
            Outcome::Worked
        } else if errors.is_empty() {
            Outcome::BugGone
        } else {
            Outcome::Error(errors.join("\n"))
        };
    }
}

fn sleep(length: Duration, cancel: &Cancel) {
    let started = Instant::now();
    while started.elapsed() < length && !cancel.fired() {
        std::thread::sleep(TICK);
    }
}

/// The files that the model sees, with the names that it knows them by.
fn editable(bundle: &Bundle) -> impl Iterator<Item = (&[u8], &File)> {
    let files = bundle.files().iter().filter(|file| matches!(file.class, Class::Cpp | Class::ModuleMap));
    let files = files.filter(|file| !bundle.context.protection.keeps(&file.path));
    files.filter_map(|file| Some((path::below(home(bundle), &file.path)?, file)))
}

/// The messages, and whether they ask to mend the last try.
fn conversation(bundle: &Bundle, tries: &[Try]) -> (Vec<Value>, bool) {
    let mut text = String::from("Commands:\n");
    for step in &bundle.build().steps {
        text += &format!("{}\n", bstr::join(" ", step.words().iter().map(|word| &word.text)).as_bstr());
    }
    for (name, file) in editable(bundle) {
        text += &format!("\n//--- {}\n{}\n", name.as_bstr(), file.text().as_bstr());
    }
    if !tries.is_empty() {
        text += "\nYour earlier tries:\n";
    }
    for earlier in &tries[tries.len().saturating_sub(MAX_TRIES_IN_PROMPT)..] {
        let outcome = match &earlier.outcome {
            Outcome::Untested => "was not shorter, or had been tried",
            Outcome::Unusable(cause) => &format!("could not be used: {cause}"),
            Outcome::Worked => "worked",
            Outcome::Error(_) => "did not compile",
            Outcome::BugGone => "compiled, but the bug was gone",
        };
        text += &format!("- {}: {outcome}\n", earlier.summary);
    }
    let message = |role: &str, content: &str| json!({"role": role, "content": content});
    let mut messages = vec![message("system", include_str!("llm_prompt.txt")), message("user", &text)];
    let Some(Try { reply, outcome: Outcome::Error(errors), is_mend: false, .. }) = tries.last() else {
        return (messages, false);
    };
    let request = format!("That gave:\n{errors}\nMend the rewrite. Its edits apply to the files as shown above.");
    messages.extend([message("assistant", reply), message("user", &request)]);
    (messages, true)
}

/// Finds the JSON object in a reply, as models like to put prose around it.
fn rewrite_in(reply: &str) -> Option<Rewrite> {
    reply
        .match_indices('{')
        .find_map(|(start, _)| serde_json::Deserializer::from_str(&reply[start..]).into_iter().next()?.ok())
}

impl Rewrite {
    fn summary(&self) -> String {
        let place = self.edits.first().map_or(String::new(), |first| format!(" in {} at {:?}", first.file, first.find));
        format!("{}{place}", self.kind).chars().take(160).collect()
    }

    fn edit(&self, bundle: &Bundle) -> Result<Edit> {
        let mut edit = Edit::default();
        for Replacement { file: name, find, replace } in &self.edits {
            let found = editable(bundle).find(|(known, _)| *known == name.as_bytes());
            let (_, file) = found.with_context(|| format!("{name:.60} is no source or map that you may edit"))?;
            let [start] = file.text().find_iter(find).take(2).collect::<Vec<_>>()[..] else {
                bail!("the text to find must occur exactly once")
            };
            edit.replace(&file.path, start..start + find.len(), replace);
        }
        ensure!(!edit.is_empty() && edit.apply(&bundle.snapshot).is_some(), "it has no edits, or they overlap");
        Ok(edit)
    }
}
