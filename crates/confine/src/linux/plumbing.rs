//! Real descriptors for a caller's streams, some of which exist only in belay's memory.
//!
//! Output must arrive whole and in order, and a pipe must close when the program's end of it does.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};

use belay_gate::{Caller, Errno, Stop, Stream, Task};
use belay_host::File;

/// What a program is given. Dropping it closes the ends that only the program should hold.
#[derive(Default)]
pub struct Plumbing {
    /// Each number in the program, and our descriptor to put there.
    pub descriptors: Vec<(RawFd, RawFd)>,
    files: Vec<(Stream, std::sync::Arc<File>)>,
}

/// Carries a program's output to streams that exist only in memory.
#[derive(Default)]
pub struct Pumps(Vec<(File, Stream)>);

pub fn connect(caller: &Caller) -> belay_gate::Result<(Plumbing, Pumps)> {
    let (mut plumbing, mut pumps) = (Plumbing::default(), Pumps::default());
    for (number, stream) in caller.descriptors() {
        // Two descriptors for one stream must share one pipe, or the output of `2>&1` would lose
        // its order.
        let known = plumbing.files.iter().find(|(other, _)| other.is_same_as(stream));
        let file = match (known, stream.host_file()?) {
            (Some((_, file)), _) => file.clone(),
            (None, Some(file)) => file,
            (None, None) => {
                let (reader, writer) = File::pipe()?;
                pumps.0.push((reader, stream.clone()));
                writer.into()
            }
        };
        let number = RawFd::try_from(number).map_err(|_| Errno::BADF)?;
        plumbing.descriptors.push((number, file.as_fd().as_raw_fd()));
        plumbing.files.push((stream.clone(), file));
    }
    Ok((plumbing, pumps))
}

impl Plumbing {
    /// Those of the descriptors that are open to a regular file.
    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.files.iter().map(|(_, file)| &**file).filter(|file| file.at_open().is_file())
    }
}

impl Pumps {
    pub fn sources(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.0.iter().map(|(source, _)| source.as_fd())
    }

    /// Moves what the pipes hold now. A pump is dropped when either of its ends has closed.
    pub fn drain(&mut self, task: &Task) -> Result<(), Stop> {
        self.0.retain(|(source, stream)| carry(source, stream, task));
        task.check()
    }
}

/// Says whether more may come.
fn carry(source: &File, stream: &Stream, task: &Task) -> bool {
    // One read takes all that a pipe holds, so a writer that never pauses cannot keep us here.
    let held = rustix::io::ioctl_fionread(source).unwrap_or(0) as usize;
    let mut buffer = vec![0; held.max(1)];
    match source.try_read(&mut buffer) {
        Ok(0) => false,
        Ok(count) => stream.write_all(&buffer[..count], task).is_ok(),
        Err(errno) => errno == Errno::AGAIN,
    }
}
