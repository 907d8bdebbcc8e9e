//! Where output goes when its writer may outlive the run: to the run's own streams while that
//! lasts, and then to a spool.

use std::sync::Arc;

use belay_gate::{Caller, Stream};
use parking_lot::Mutex;

use super::{Channel, Spool};

/// A run's stdout and stderr.
pub(crate) struct Outlet {
    /// `None` once the run is over.
    destinations: Mutex<Option<[Stream; 2]>>,
    /// What the script has as descriptors 1 and 2 when it starts.
    given: Mutex<Option<[Stream; 2]>>,
}

impl Outlet {
    /// For streams in memory, which programs can only reach through belay.
    pub fn direct(streams: [Stream; 2]) -> Arc<Self> {
        let given = Mutex::new(Some(streams.clone()));
        Arc::new(Self { destinations: Mutex::new(Some(streams)), given })
    }

    /// For the host's own descriptors. A daemon that inherited one would keep its reader waiting, so
    /// the script gets relays. Only a terminal is given as it is, since programs look for one.
    pub fn shielding(streams: [Stream; 2], spool: &Arc<Spool>) -> Arc<Self> {
        let outlet = Self::direct(streams.clone());
        let mut given = outlet.relays(spool);
        for (given, stream) in given.iter_mut().zip(streams).filter(|(_, it)| it.is_terminal()) {
            *given = stream;
        }
        *outlet.given.lock() = Some(given);
        outlet
    }

    pub fn given(&self) -> Option<[Stream; 2]> {
        self.given.lock().clone()
    }

    /// Gives a job a spool of its own, for what it writes to these streams after the run.
    pub fn reroute(self: &Arc<Self>, job: &mut Caller, spool: &Arc<Spool>) {
        let (Some(given), relays) = (self.given(), self.relays(spool)) else { return };
        let relay_for = |stream: &Stream| {
            given.iter().position(|given| given.is_same_as(stream)).map(|at| relays[at].clone())
        };
        let changes: Vec<_> = job
            .descriptors()
            .filter_map(|(number, stream)| Some((number, relay_for(stream)?)))
            .collect();
        for (number, relay) in changes {
            job.set_descriptor(number, Some(relay));
        }
    }

    pub fn close(&self) {
        (*self.given.lock(), *self.destinations.lock()) = (None, None);
    }

    fn relays(self: &Arc<Self>, spool: &Arc<Spool>) -> [Stream; 2] {
        let [out, err] = Channel::BOTH.map(|channel| {
            let (outlet, spool) = (Arc::clone(self), Arc::clone(spool));
            Stream::relay(move |bytes, task| {
                let destination =
                    outlet.destinations.lock().as_ref().map(|both| both[channel as usize].clone());
                match destination {
                    Some(stream) => return stream.write_all(bytes, task),
                    None => spool.add(channel, bytes),
                }
                Ok(())
            })
        });
        // Two relays to one file would lose the order between them.
        let is_one_file = self.destinations.lock().as_ref().is_some_and(|[out, err]| {
            let files = out.metadata_at_open().zip(err.metadata_at_open());
            files.is_some_and(|(out, err)| out.id == err.id)
        });
        [out.clone(), if is_one_file { out } else { err }]
    }
}
