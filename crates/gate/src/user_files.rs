//! Finds and reads the files that the user names on belay's command line or in its settings.
//!
//! The policy is not consulted, so nothing here may be given a path that came from a script.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::printable;

/// Reads a policy or an agent's settings.
pub fn read_settings(file: &OsStr) -> io::Result<Vec<u8>> {
    const MAX_SIZE: usize = 64 << 20;
    let bytes = read_start(file, MAX_SIZE + 1)?;
    if bytes.len() > MAX_SIZE { Err(io::Error::other("it is too large")) } else { Ok(bytes) }
}

/// At most `length` bytes.
pub fn read_start(file: &OsStr, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(file)?.take(length as u64).read_to_end(&mut bytes).map(|_| bytes)
}

/// The absolute path of a program, which is looked for on `PATH` unless its name has a slash.
pub fn locate(name: &OsStr) -> Result<PathBuf, Box<dyn std::error::Error>> {
    let candidates = match name.as_encoded_bytes().contains(&b'/') {
        true => vec![name.into()],
        false => along_path(name),
    };
    let missing = || format!("'{}' is not an executable file", shown(name));
    Ok(std::path::absolute(
        candidates.iter().find(|file| is_executable(file)).ok_or_else(missing)?,
    )?)
}

/// The entries of belay's own `PATH`.
pub(crate) fn path_folders() -> Vec<Vec<u8>> {
    let variable = std::env::var_os("PATH").unwrap_or_default();
    variable.as_encoded_bytes().split(|&byte| byte == b':').map(Vec::from).collect()
}

/// `name` in each folder of `PATH`, whether or not it is there.
pub fn along_path(name: &OsStr) -> Vec<PathBuf> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&search_path).map(|folder| folder.join(name)).collect()
}

pub fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

/// Whether a folder is like `/tmp`, where every user, and so a script, may add entries.
pub(crate) fn is_open_to_all(folder: &Path) -> bool {
    const STICKY: u32 = 0o1000;
    folder.metadata().is_ok_and(|metadata| metadata.permissions().mode() & STICKY != 0)
}

/// A path or an argument for a message, with nothing in it that could act on a terminal.
pub fn shown(name: impl AsRef<OsStr>) -> String {
    printable(name.as_ref().as_encoded_bytes())
}

pub fn file_error(file: impl AsRef<OsStr>, error: &io::Error) -> String {
    format!("{}: {}", shown(file), belay_host::reason(error))
}

/// For a path that goes into a file of settings or rules.
pub fn as_text(path: &Path) -> Result<&str, String> {
    let problem =
        || format!("{}: a settings file cannot hold this name, which is not UTF-8", shown(path));
    path.to_str().ok_or_else(problem)
}
