//! Ending running programs from another thread.

use std::net::Shutdown;
use std::sync::{Arc, Mutex, Weak};

use super::Stop;
use crate::platform::Stream;
use crate::sync::lock;

/// Once it is fired, all programs that run under it or under a clone of it end, and no new one starts.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Mutex<CancelState>>);

#[derive(Default)]
struct CancelState {
    fired: bool,
    /// A supervisor ends its program when its control stream is shut.
    controls: Vec<Weak<Stream>>,
}

impl Cancel {
    pub fn fire(&self) {
        let mut state = lock(&self.0);
        state.fired = true;
        for control in state.controls.drain(..).filter_map(|control| control.upgrade()) {
            let _ = control.shutdown(Shutdown::Write);
        }
    }

    pub fn fired(&self) -> bool {
        lock(&self.0).fired
    }

    /// Fails if it has fired already.
    pub(super) fn watch(&self, control: &Arc<Stream>) -> Result<(), Stop> {
        let mut state = lock(&self.0);
        state.controls.retain(|earlier| earlier.strong_count() > 0);
        state.controls.push(Arc::downgrade(control));
        if state.fired { Err(Stop::Cancelled) } else { Ok(()) }
    }
}
