//! Commands that the embedding program provides.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use belay_gate::{Caller, Errno, Error, Open, Stop, Stream, Task};
use belay_utilities::{Launch, Launched, Parent};

use super::{NOT_RUN, PANICKED, Shell};

type Body = dyn Fn(&CommandCall) -> io::Result<u8> + Send + Sync;

#[derive(Clone)]
pub(crate) struct CustomCommand {
    pub name: String,
    pub summary: String,
    pub body: Arc<Body>,
}

/// One call of a [custom command](crate::Builder::command), and its way to the host.
///
/// What is done through it is judged, journalled and cancelled as a built-in utility's work is. A
/// refusal is explained on stderr, and is [`PermissionDenied`](io::ErrorKind::PermissionDenied) here.
/// Relative paths start at the script's working folder.
pub struct CommandCall<'a> {
    words: &'a [Vec<u8>],
    caller: Caller,
    shell: &'a Shell,
}

/// An open file or standard stream of a custom command. It is not buffered.
///
/// Reading and writing fail once the run is cancelled or out of time.
pub struct File {
    /// `None` for a standard stream that the script has closed.
    stream: Option<Stream>,
    task: Task,
}

/// Carries a stop through the command's own code.
#[derive(Debug)]
struct Stopped(Stop);

impl Shell {
    pub(crate) fn custom_command(&self, name: &[u8]) -> Option<&CustomCommand> {
        self.custom_commands.iter().find(|command| command.name.as_bytes() == name)
    }

    /// Runs a command that has been authorized.
    pub(super) fn run_custom(
        &self,
        command: &CustomCommand,
        words: &[Vec<u8>],
    ) -> Result<u8, Stop> {
        let task = self.caller.task();
        // It may block where the task cannot see, and later stages must not wait for that.
        task.before_blocking();
        let invocation = CommandCall { words, caller: self.caller.for_command(words), shell: self };
        let outcome = catch_unwind(AssertUnwindSafe(|| (command.body)(&invocation)));
        task.check()?;
        let (status, problem) = match outcome {
            Ok(Ok(status)) => return Ok(status),
            Ok(Err(error)) => match error.get_ref().and_then(|inner| inner.downcast_ref()) {
                Some(Stopped(stop)) => return Ok(stop.status()),
                None => match error.raw_os_error() {
                    Some(code @ 1..4096) => {
                        (1, Error::Os(Errno::from_raw_os_error(code)).to_string())
                    }
                    _ => (1, error.to_string()),
                },
            },
            Err(_) => (PANICKED, "internal error".into()),
        };
        self.write_error(format!("{}: {problem}\n", command.name).as_bytes());
        Ok(status)
    }
}

impl CommandCall<'_> {
    /// The words after the command's name.
    pub fn arguments(&self) -> impl ExactSizeIterator<Item = &OsStr> {
        self.words[1..].iter().map(|word| OsStr::from_bytes(word))
    }

    /// The value of an exported variable.
    pub fn variable(&self, name: impl AsRef<OsStr>) -> Option<OsString> {
        Parent::variable(self.shell, name.as_ref().as_bytes()).map(OsString::from_vec)
    }

    /// The script's working folder, as a real path.
    pub fn current_dir(&self) -> PathBuf {
        OsString::from_vec(self.caller.working_folder()).into()
    }

    /// Its standard input.
    pub fn stdin(&self) -> File {
        self.file(self.caller.descriptor(0).cloned())
    }

    /// Its standard output.
    pub fn stdout(&self) -> File {
        self.file(self.caller.descriptor(1).cloned())
    }

    /// Its standard error.
    pub fn stderr(&self) -> File {
        self.file(self.caller.descriptor(2).cloned())
    }

    /// Opens a file for reading, as `<` does.
    pub fn open(&self, path: impl AsRef<Path>) -> io::Result<File> {
        self.open_as(path.as_ref(), Open::READ)
    }

    /// Creates or empties a file, as `>` does.
    pub fn create(&self, path: impl AsRef<Path>) -> io::Result<File> {
        self.open_as(path.as_ref(), Open::REPLACE)
    }

    /// Opens a file for adding to, as `>>` does.
    pub fn append(&self, path: impl AsRef<Path>) -> io::Result<File> {
        self.open_as(path.as_ref(), Open::APPEND)
    }

    /// The names in a folder, in order.
    pub fn read_dir(&self, path: impl AsRef<Path>) -> io::Result<Vec<OsString>> {
        let folder = self.caller.open_directory(path.as_ref().as_os_str().as_bytes(), true);
        let entries = folder.and_then(|folder| folder.entries()).map_err(to_io)?;
        let mut names: Vec<_> = entries.into_iter().map(|it| OsString::from_vec(it.name)).collect();
        names.sort();
        Ok(names)
    }

    /// Runs another command under the policy, with the same streams, and gives its status. This is
    /// also the way to the other file operations, such as `["mv", "--", old, new]`.
    pub fn run(&self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> io::Result<u8> {
        let words: Vec<_> = words.into_iter().map(|it| it.as_ref().as_bytes().to_vec()).collect();
        let launch = Launch { words: &words, caller: self.caller.clone(), environment: None };
        match self.shell.launch(launch).map_err(to_io)? {
            Launched::Exited(status) => Ok(status),
            Launched::Refused => Ok(NOT_RUN),
            Launched::NotFound => Err(to_io(Errno::NOENT)),
        }
    }

    /// Fails once the run is cancelled or out of time. Call it in every long loop: nothing else can
    /// stop the command.
    pub fn check(&self) -> io::Result<()> {
        self.caller.task().check().map_err(to_io)
    }

    /// Sleeps, unless the run is cancelled or out of time first.
    pub fn sleep(&self, duration: Duration) -> io::Result<()> {
        self.caller.task().sleep(duration).map_err(to_io)
    }

    fn open_as(&self, path: &Path, how: Open) -> io::Result<File> {
        Ok(self.file(Some(self.caller.open(path.as_os_str().as_bytes(), how).map_err(to_io)?)))
    }

    fn file(&self, stream: Option<Stream>) -> File {
        File { stream, task: self.caller.task().clone() }
    }
}

impl File {
    fn stream(&self) -> io::Result<&Stream> {
        self.stream.as_ref().ok_or_else(|| to_io(Errno::BADF))
    }
}

impl io::Read for File {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream()?.read(buffer, &self.task).map_err(to_io)
    }
}

impl io::Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream()?.write_all(bytes, &self.task).map(|()| bytes.len()).map_err(to_io)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A stop is never `Interrupted`, which std would try again for ever.
fn to_io(error: impl Into<Error>) -> io::Error {
    match error.into() {
        Error::Stopped(stop @ Stop::BrokenPipe) => {
            io::Error::new(io::ErrorKind::BrokenPipe, Stopped(stop))
        }
        Error::Stopped(stop) => io::Error::other(Stopped(stop)),
        failure => failure.errno().into(),
    }
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Stopped {}

impl fmt::Debug for CommandCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let arguments: Vec<_> = self.arguments().collect();
        f.debug_struct("CommandCall").field("arguments", &arguments).finish_non_exhaustive()
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("File").finish_non_exhaustive()
    }
}
