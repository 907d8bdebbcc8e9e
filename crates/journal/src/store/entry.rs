//! One entry's folder: its records, and the content that it saved.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use belay_host::{Errno, Folder, OpenFlags};

use super::record::{Header, Record, Summary, Zone};
use crate::error::{Error, Result, unless_short};
use crate::fault;
use crate::reach::open_file;
use crate::tree::Tree;

const RECORDS: &str = "records";
pub(crate) const BUILD: &str = "build";
/// More than any `End` record takes.
const TAIL: u64 = 1024;

#[derive(Clone)]
pub(crate) struct Entry {
    pub id: u64,
    pub path: PathBuf,
}

impl Entry {
    fn records(&self) -> PathBuf {
        self.path.join(RECORDS)
    }

    fn open_records(&self) -> Result<Option<File>> {
        unless_short(File::open(self.records()))
    }

    /// One that is damaged or gone has none.
    pub(crate) fn header(&self) -> Result<Option<Header>> {
        Ok(self.open_records()?.and_then(|file| {
            let mut line = Vec::new();
            BufReader::new(file).read_until(b'\n', &mut line).ok()?;
            if let Record::Begin(header) = parse(&line)? { Some(header) } else { None }
        }))
    }

    /// Only a sealed entry has one.
    pub(crate) fn summary(&self) -> Result<Option<Summary>> {
        Ok(self.open_records()?.and_then(|file| {
            let length = file.metadata().ok()?.len();
            let mut tail = vec![0; length.min(TAIL) as usize];
            file.read_exact_at(&mut tail, length.saturating_sub(TAIL)).ok()?;
            let last = tail.split_inclusive(|&byte| byte == b'\n').next_back()?;
            if let Record::End(summary) = parse(last)? { Some(summary) } else { None }
        }))
    }

    /// Each record with the offset of its end, up to the first that is torn.
    pub(crate) fn read(&self) -> Result<impl Iterator<Item = Result<(u64, Record)>>> {
        let mut reader = BufReader::with_capacity(1 << 16, File::open(self.records())?);
        let (mut offset, mut line) = (0, Vec::new());
        let mut next = move || {
            line.clear();
            offset += reader.read_until(b'\n', &mut line)? as u64;
            Ok(parse(&line).map(|record| (offset, record)))
        };
        Ok(std::iter::from_fn(move || next().transpose()))
    }

    /// What a sealed entry did.
    pub(crate) fn tree(&self) -> Result<Tree> {
        const DAMAGED: Error = Error::Unusable("the record of this step is damaged");
        let (mut tree, mut is_whole) = (Tree::new(), false);
        for next in self.read()? {
            let (_, record) = next?;
            is_whole = matches!(record, Record::End(_));
            tree.apply(record).ok_or(DAMAGED)?;
        }
        if is_whole { Ok(tree) } else { Err(DAMAGED) }
    }

    /// Whether the process that writes it is alive.
    pub(crate) fn is_live(&self) -> Result<bool> {
        let probe = self.open_records()?.map(|file| file.try_lock_shared());
        Ok(matches!(probe, Some(Err(TryLockError::WouldBlock))))
    }

    pub(crate) fn keeps_build_output(&self) -> bool {
        self.path.join(BUILD).exists()
    }

    /// What it counts for in the budget now.
    pub(crate) fn size(&self, summary: &Summary) -> u64 {
        let dropped = if self.keeps_build_output() { 0 } else { summary.build_size };
        summary.size.saturating_sub(dropped)
    }

    pub(crate) fn shelf(&self) -> Shelf {
        Shelf { path: self.path.clone(), folder: OnceLock::new() }
    }
}

fn parse(line: &[u8]) -> Option<Record> {
    serde_json::from_slice(line.strip_suffix(b"\n")?).ok()
}

pub(crate) fn remove_folder(path: &Path) -> Result<()> {
    fault::point()?;
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

/// The saved content of an entry, by the number of its original.
pub(crate) struct Shelf {
    path: PathBuf,
    /// Opened when it is first needed, which in a step that only creates is never.
    folder: OnceLock<Folder>,
}

impl Shelf {
    /// Where content is to be put.
    pub(crate) fn place(
        &self,
        original: usize,
        zone: Zone,
    ) -> belay_host::Result<(Folder, Vec<u8>)> {
        if zone == Zone::Build {
            match self.folder()?.make_folder(BUILD.as_bytes(), 0o700) {
                Ok(()) | Err(Errno::EXIST) => {}
                Err(errno) => return Err(errno),
            }
        }
        self.find(original, zone)
    }

    fn folder(&self) -> belay_host::Result<&Folder> {
        if let Some(folder) = self.folder.get() {
            return Ok(folder);
        }
        let real = self.path.canonicalize().map_err(|error| belay_host::errno_of(&error))?;
        let folder = Folder::at_real_path(real.as_os_str().as_encoded_bytes())?;
        Ok(self.folder.get_or_init(|| folder))
    }

    fn find(&self, original: usize, zone: Zone) -> belay_host::Result<(Folder, Vec<u8>)> {
        let top = self.folder()?;
        let folder = if zone == Zone::Build { top.enter(BUILD.as_bytes())? } else { top.clone() };
        Ok((folder, original.to_string().into()))
    }

    /// For the calls that need no descriptor, and so cannot fail for want of one.
    fn path_of(&self, original: usize, zone: Zone) -> PathBuf {
        self.path.join(if zone == Zone::Build { BUILD } else { "" }).join(original.to_string())
    }

    pub(crate) fn open(&self, original: usize, zone: Zone) -> belay_host::Result<belay_host::File> {
        let (folder, name) = self.find(original, zone)?;
        open_file(&folder, &name, OpenFlags::RDONLY)
    }

    pub(crate) fn size(&self, original: usize, zone: Zone) -> Option<u64> {
        Some(fs::symlink_metadata(self.path_of(original, zone)).ok()?.len())
    }

    /// What stays behind is never read, and goes with the entry.
    pub(crate) fn remove(&self, original: usize, zone: Zone) {
        let _ = fs::remove_file(self.path_of(original, zone));
    }
}

/// Appends records.
pub(crate) struct Writer {
    file: File,
    length: u64,
}

impl Writer {
    /// The lock, which shows that the entry is live, goes when the writer or its process does.
    pub(crate) fn create(entry: &Entry) -> Result<Self> {
        let file =
            File::options().write(true).create_new(true).mode(0o600).open(entry.records())?;
        file.lock()?;
        Ok(Self { file, length: 0 })
    }

    /// Takes over from a dead process, and drops whatever lies beyond `length`.
    pub(crate) fn resume(entry: &Entry, length: u64) -> Result<(Self, SystemTime)> {
        let file = File::options().write(true).open(entry.records())?;
        let last_alive = file.metadata()?.modified()?;
        file.set_len(length)?;
        file.set_modified(last_alive)?;
        Ok((Self { file, length }, last_alive))
    }

    pub(crate) fn length(&self) -> u64 {
        self.length
    }

    /// All of the records are added, or none.
    pub(crate) fn append<'a>(
        &mut self,
        records: impl IntoIterator<Item = &'a Record>,
    ) -> Result<()> {
        fault::point()?;
        let mut bytes = Vec::with_capacity(512);
        for record in records {
            serde_json::to_writer(&mut bytes, record).map_err(io::Error::from)?;
            bytes.push(b'\n');
        }
        self.file.write_all_at(&bytes, self.length).inspect_err(|_| self.take_back(self.length))?;
        self.length += bytes.len() as u64;
        Ok(())
    }

    pub(crate) fn take_back(&mut self, length: u64) {
        self.length = length;
        // If this fails, the next record is written over what is left.
        let _ = self.file.set_len(length);
    }

    /// Shows a later recovery that the writer was still alive, during work that adds no record.
    pub(crate) fn show_life(&self) {
        let _ = self.file.set_modified(SystemTime::now());
    }
}
