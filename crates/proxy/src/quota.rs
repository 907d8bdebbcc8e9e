//! The descriptors and pipes that all the connections of one session share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustix::process::{Resource, getrlimit};

use crate::pipes::Pipes;

#[derive(Default)]
pub struct Quota {
    connections: AtomicUsize,
    pipes: Pipes,
}

/// One connection's part of the quota, which is given back when this is dropped.
pub(crate) struct Share(Arc<Quota>);

impl Share {
    /// `None` if the session has too many connections. Each takes two descriptors, and together
    /// they may take half of belay's, since it also opens files for programs.
    pub(crate) fn take(quota: &Arc<Quota>) -> Option<Self> {
        let most = getrlimit(Resource::Nofile).current.map_or(u64::MAX, |most| most / 4).min(2048);
        let one_more = |taken| (taken < most as usize).then_some(taken + 1);
        quota.connections.fetch_update(Relaxed, Relaxed, one_more).ok()?;
        Some(Self(Arc::clone(quota)))
    }

    pub(crate) fn pipes(&self) -> &Pipes {
        &self.0.pipes
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if self.0.connections.fetch_sub(1, Relaxed) == 1 {
            self.0.pipes.close_spares();
        }
    }
}
