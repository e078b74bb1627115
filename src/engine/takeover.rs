//! An edit that the user makes to INPUT during a run becomes the search's state, if it is smaller and still passes.

use std::sync::Arc;

use anyhow::Result;

use super::input::{protection, without_stale_outputs};
use super::saving::Saver;
use super::searcher::Searcher;
use super::tester::Tester;
use crate::analysis::{Bundle, Context};
use crate::oracle::Verdict;

/// Such an edit, once it has passed a cold test. Any other one goes to the history when a result replaces it.
pub fn better_edit(saver: &Saver, searcher: &Searcher, tester: &mut Tester) -> Result<Option<Arc<Bundle>>> {
    let Some(edited) = saver.take_edit() else { return Ok(None) };
    if edited.roots().iter().any(|root| !root.is_folder && edited.get(&root.path).is_none()) {
        return Ok(None);
    }
    let edited = edited.with_renames(saver.published().snapshot.renames().clone());
    let context = Context { protection: protection(tester.config, &edited)?, ..searcher.context().clone() };
    let edited = without_stale_outputs(Bundle::new(edited, Arc::new(context)), tester.runner.progress);
    if edited.snapshot.size().nonblank >= searcher.best().snapshot.size().nonblank {
        return Ok(None);
    }
    if tester.run_patiently(tester.cold_job(&edited))?.verdict != Verdict::Interesting {
        tester.note("your edit of the input does not pass the test, so the run goes on without it");
        return Ok(None);
    }
    let _ = edited.report.set(Arc::new(tester.run_patiently(tester.job(&edited))?));
    tester.note("your edit of the input is smaller and passes the test, so the run goes on from it");
    Ok(Some(edited))
}
