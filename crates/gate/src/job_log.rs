//! The file that gets a kept job's output. It holds the latest, within a bound.

use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;

use belay_host::{Errno, File, Whence, errno_of, path, system};

use crate::{Caller, Gate, Open, Result, Stream, Task};

const MAX_SIZE: u64 = 1 << 20;
const NOTE: &[u8] = b"[belay: earlier output was dropped]\n";

pub struct JobLog {
    path: Vec<u8>,
    stream: Stream,
    task: Task,
}

impl JobLog {
    /// It lies in scratch, where scripts can read it. With no scratch it lies beside the job's record.
    pub fn create(gate: &Arc<Gate>, id: u32) -> Result<Self> {
        let name = format!("job-{id}-{:04x}.log", system::ticks() as u16);
        let (path, stream) = match gate.temporary_folder() {
            Some(folder) => {
                let path = path::join(folder, name.as_bytes());
                let how = Open { read: true, append: true, mode: 0o600, ..Open::NEW };
                let stream = Caller::new(Arc::clone(gate)).quietly().open(&path, how)?;
                (path, stream)
            }
            None => {
                let path = gate.kept_jobs().map_err(|_| Errno::NOENT)?.folder().join(name);
                let mut how = std::fs::File::options();
                let file = how.read(true).append(true).create_new(true).mode(0o600).open(&path);
                let file = File::from_fd(file.map_err(|error| errno_of(&error))?.into())?;
                (path.into_os_string().into_vec(), Stream::from_file(file, &Task::new(None))?)
            }
        };
        Ok(Self { path, stream, task: Task::new(None) })
    }

    pub fn path(&self) -> &[u8] {
        &self.path
    }

    /// When the file is full, its older half goes.
    pub fn append(&self, bytes: &[u8]) -> Result<()> {
        const HALF: usize = MAX_SIZE as usize / 2;
        // Scripts can change the file, so its size is not counted here but asked for.
        let size = self.stream.seek(Whence::End(0))?;
        if size + bytes.len() as u64 <= MAX_SIZE {
            return self.stream.write_all(bytes, &self.task);
        }
        self.stream.seek(Whence::Start(size.saturating_sub(HALF as u64)))?;
        let mut text = self.stream.read_to_end(HALF, &self.task).unwrap_or_default();
        text.extend_from_slice(&bytes[bytes.len().saturating_sub(HALF)..]);
        let text = &text[text.len().saturating_sub(HALF)..];
        let line_start =
            memchr::memchr(b'\n', text).filter(|&at| at < HALF / 2).map_or(0, |at| at + 1);
        self.stream.set_length(0)?;
        self.stream.write_all(&[NOTE, &text[line_start..]].concat(), &self.task)
    }
}
