//! Reading systemd's journal files, for `journalctl`.
//!
//! A script names no file and no field. It names a service, and gets entries only if that service
//! was granted. Every answer is bounded in entries and in bytes.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sdjournal::{EntryRef, Journal, SdJournalError};

use crate::text::as_path;
use crate::{Caller, Stop};

/// The grant on this service also covers the kernel's messages and the journal's size.
const JOURNAL_SERVICE: &str = "systemd-journald.service";
const LONGEST_FIELD: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LogSource {
    /// By its full name.
    Unit(String),
    Kernel,
}

pub struct LogQuery {
    pub sources: Vec<LogSource>,
    /// 32 hexadecimal digits.
    pub boot: Option<String>,
    /// In microseconds since the epoch.
    pub since: Option<u64>,
    /// How many of the latest entries to give.
    pub count: usize,
}

pub struct LogEntry {
    /// When the journal got it, and its number there.
    order: (u64, u64),
    /// In microseconds since the epoch, by the sender's clock if it gave one.
    pub time: u64,
    pub boot: [u8; 16],
    pub host: Option<Vec<u8>>,
    pub sender: Option<Vec<u8>>,
    pub process: Option<Vec<u8>>,
    pub message: Option<Vec<u8>>,
}

/// The journal files of the host, which is the one under the host prefix if there is one.
pub struct SystemLogs<'c> {
    caller: &'c Caller,
    folders: Vec<PathBuf>,
}

/// The outer error is a stop, and the inner one a message for the script.
type Answer<T> = Result<Result<T, String>, Stop>;

impl Caller {
    pub fn system_logs(&self) -> SystemLogs<'_> {
        let root =
            as_path(self.gate().host_prefix.as_deref().filter(|it| !it.is_empty()).unwrap_or(b"/"));
        let machine = fs::read_to_string(root.join("etc/machine-id")).unwrap_or_default();
        // There is no machine id when only the journal is mounted into a container. The folder of
        // every machine is then searched.
        let own = |folder| root.join(folder).join(machine.trim());
        let folders = ["var/log/journal", "run/log/journal"].map(own);
        SystemLogs { caller: self, folders: folders.into() }
    }
}

impl SystemLogs<'_> {
    fn require_grant(&self, source: &LogSource) -> Result<(), String> {
        let unit = match source {
            LogSource::Unit(unit) => unit,
            LogSource::Kernel => JOURNAL_SERVICE,
        };
        match self.caller.gate().readable_services().iter().any(|granted| granted == unit) {
            true => Ok(()),
            false => Err(format!("not allowed: it needs --allowed-services {unit}:read")),
        }
    }

    fn files(&self) -> Vec<PathBuf> {
        let within = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        let paths = self.folders.iter().flat_map(|folder| within(folder)).map(|it| it.path());
        let paths = paths.flat_map(|path| within(&path).map(|it| it.path()).chain([path]));
        let is_journal = |path: &PathBuf| {
            path.extension().is_some_and(|ending| ending == "journal" || ending == "journal~")
        };
        paths.filter(is_journal).collect()
    }

    /// The bytes that the files take on disk.
    pub fn disk_usage(&self) -> Result<u64, String> {
        self.require_grant(&LogSource::Kernel)?;
        let files = self.files().into_iter().filter_map(|file| fs::symlink_metadata(file).ok());
        Ok(files.map(|file| file.blocks() * 512).sum())
    }

    /// How many files this user cannot open, and whose entries are therefore left out.
    pub fn unreadable_files(&self) -> usize {
        self.files().iter().filter(|file| file.is_file() && fs::File::open(file).is_err()).count()
    }

    /// The latest entries that match, oldest first.
    pub fn latest(&self, query: &LogQuery) -> Answer<Vec<LogEntry>> {
        if let Err(refusal) = query.sources.iter().try_for_each(|it| self.require_grant(it)) {
            return Ok(Err(refusal));
        }
        if self.files().is_empty() {
            return Ok(Err("no journal files were found".into()));
        }
        let failed = |error: SdJournalError| Ok(Err(format!("cannot read the journal: {error}")));
        let journal = match Journal::open_dirs(&self.folders) {
            Ok(journal) => journal,
            Err(error) => return failed(error),
        };
        let mut entries = Vec::new();
        for fields in query.sources.iter().flat_map(LogSource::matches) {
            let mut search = journal.query();
            for (name, value) in
                fields.into_iter().chain(query.boot.as_deref().map(|id| ("_BOOT_ID", id)))
            {
                search.match_exact(name, value.as_bytes());
            }
            if let Some(since) = query.since {
                search.since_realtime(since);
            }
            let found = match search.reverse(true).limit(query.count).iter() {
                Ok(found) => found,
                Err(error) => return failed(error),
            };
            for entry in found {
                self.caller.task().check()?;
                match entry {
                    Ok(entry) => entries.push(LogEntry::new(&entry)),
                    Err(error) => return failed(error),
                }
            }
            entries.sort_by_key(|entry| entry.order);
            entries.dedup_by_key(|entry| entry.order);
            entries.drain(..entries.len().saturating_sub(query.count));
        }
        Ok(Ok(entries))
    }
}

impl LogSource {
    /// An entry belongs to this source if it has all the fields of any one of these sets.
    ///
    /// Any process can set a field that does not start with `_`. So such a field is believed only
    /// from the init process or from root.
    fn matches(&self) -> Vec<Vec<(&str, &str)>> {
        match self {
            Self::Kernel => vec![vec![("_TRANSPORT", "kernel")]],
            Self::Unit(unit) => vec![
                vec![("_SYSTEMD_UNIT", unit)],
                vec![("UNIT", unit), ("_PID", "1")],
                vec![("OBJECT_SYSTEMD_UNIT", unit), ("_UID", "0")],
                vec![("COREDUMP_UNIT", unit), ("_UID", "0")],
            ],
        }
    }
}

impl LogEntry {
    fn new(entry: &EntryRef) -> Self {
        let field =
            |name| entry.get(name).map(|value| value[..value.len().min(LONGEST_FIELD)].to_vec());
        let sent = entry.get("_SOURCE_REALTIME_TIMESTAMP");
        let sent = sent.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
        Self {
            order: (entry.realtime_usec(), entry.seqnum()),
            time: sent.unwrap_or(entry.realtime_usec()),
            boot: entry.boot_id(),
            host: field("_HOSTNAME"),
            sender: field("SYSLOG_IDENTIFIER").or_else(|| field("_COMM")),
            process: field("_PID").or_else(|| field("SYSLOG_PID")),
            message: field("MESSAGE"),
        }
    }
}
