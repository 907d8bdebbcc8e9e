//! Looks host names up, in a way that can be stopped. It judges nothing, so callers must first have
//! checked that the name may be looked up.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, ToSocketAddrs};
use std::sync::Arc;
use std::time::{Duration, Instant};

use belay_policy::Host;
use parking_lot::Mutex;

use crate::{Handle, Result, SetupError, Stop, Task, printable};

/// Takes the place of the system's resolver, for tests. Only belay's own environment is read.
const TABLE_VARIABLE: &str = "BELAY_HOSTS";
/// How long [`Resolver::name_at`] trusts an answer, and how long it waits for one.
const REMEMBERED: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Resolver {
    table: Option<Arc<[(Host, IpAddr)]>>,
    recent: Mutex<HashMap<String, Lookup>>,
}

#[derive(Clone)]
struct Lookup {
    started: Instant,
    answer: Handle<Vec<IpAddr>>,
}

impl Resolver {
    pub(crate) fn from_environment() -> std::result::Result<Self, SetupError> {
        let entry = |text: &str| {
            let parsed = text
                .split_once('=')
                .and_then(|(name, address)| Some((Host::parse(name)?, address.parse().ok()?)));
            parsed.ok_or_else(|| {
                SetupError::new(format!(
                    "{TABLE_VARIABLE}: '{}' is not NAME=ADDRESS",
                    printable(text)
                ))
            })
        };
        let table = std::env::var_os(TABLE_VARIABLE)
            .map(|text| text.to_string_lossy().split_terminator(',').map(entry).collect());
        Ok(Self { table: table.transpose()?, recent: Mutex::default() })
    }

    /// A name that does not resolve has no addresses.
    pub(crate) fn look_up(&self, host: &Host, task: &Task) -> Result<Vec<IpAddr>> {
        Ok(match host {
            Host::Address(address) => vec![*address],
            _ if host.is_local() => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
            Host::Name(name) => self.start(name, task)?.join(task)?,
        })
    }

    /// As [`Resolver::look_up`], but it reuses a recent answer. A program asks twice for each name,
    /// for IPv4 and for IPv6.
    pub(crate) fn look_up_recent(&self, name: &str, task: &Task) -> Result<Vec<IpAddr>> {
        let found = self.recent_lookup(name, task)?.answer.wait(task).unwrap_or_default();
        task.check()?;
        if found.is_empty() {
            // A failure may be temporary, so it is not remembered.
            self.recent.lock().remove(name);
        }
        Ok(found)
    }

    /// The system's resolver cannot be interrupted, so it gets a thread that can be left behind.
    fn start(&self, name: &str, task: &Task) -> Result<Handle<Vec<IpAddr>>> {
        let (name, table) = (name.to_owned(), self.table.clone());
        Ok(task.spawn(move |_| match table {
            Some(table) => {
                let wanted = Host::Name(name);
                table.iter().filter(|entry| entry.0 == wanted).map(|entry| entry.1).collect()
            }
            None => {
                let found = (name, 0).to_socket_addrs().into_iter().flatten();
                found.map(|socket| socket.ip().to_canonical()).collect()
            }
        })?)
    }

    /// The first of `names` that resolves to `address`.
    pub(crate) fn name_at<'n>(
        &self,
        address: IpAddr,
        names: &[&'n str],
        task: &Task,
    ) -> Result<Option<&'n str>> {
        let lookups = names.iter().map(|&name| Ok((name, self.recent_lookup(name, task)?)));
        for (name, lookup) in lookups.collect::<Result<Vec<_>>>()? {
            let patience = PATIENCE.saturating_sub(lookup.started.elapsed());
            let found =
                lookup.answer.wait(&task.child_with_timeout(Some(patience), Stop::TimedOut));
            task.check()?;
            if found.into_iter().flatten().any(|found| Host::reached_by(found) == address) {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    fn recent_lookup(&self, name: &str, task: &Task) -> Result<Lookup> {
        let mut recent = self.recent.lock();
        recent.retain(|_, known| known.started.elapsed() < REMEMBERED);
        if let Some(known) = recent.get(name) {
            return Ok(known.clone());
        }
        let lookup = Lookup { started: Instant::now(), answer: self.start(name, task)? };
        recent.insert(name.into(), lookup.clone());
        Ok(lookup)
    }
}
