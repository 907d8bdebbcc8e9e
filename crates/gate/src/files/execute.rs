//! Judges the start of a real program, whether a script starts it or another program does.
//!
//! A program can go by several names: the one that was typed, its real file's, and its `argv[0]`.
//! Each is judged, so that a link or the dynamic loader does not get round a rule.

use belay_host::{Errno, LastLink, path};
use belay_policy::{Actor, Effect};

use crate::judge::Access;
use crate::{Caller, CommandKind, Error, Result, Stream};

/// The options of the dynamic loader that take the next word as their value. See ld.so(8).
const LOADER_OPTIONS: [&[u8]; 7] = [
    b"--argv0",
    b"--audit",
    b"--glibc-hwcaps-mask",
    b"--glibc-hwcaps-prepend",
    b"--inhibit-rpath",
    b"--library-path",
    b"--preload",
];

impl Caller {
    /// Judges running `file` for the command `words`, and gives its real path.
    ///
    /// `called` is its `argv[0]`, if that is not the first word. `kind` is `None` if the words have
    /// been judged already, as happens when a built-in utility leaves a command to the real
    /// program.
    pub fn authorize_program(
        &self,
        file: &[u8],
        words: &[Vec<u8>],
        called: Option<&[u8]>,
        kind: Option<CommandKind>,
    ) -> Result<Vec<u8>> {
        let real = self.authorize_by_each_name(file, words, called, kind)?;
        let Some(loaded) = loaded_command(&real, &words[1..]) else { return Ok(real) };
        match self.authorize_by_each_name(&loaded[0], loaded, None, Some(CommandKind::Descendant)) {
            // The loader says so itself if the file is missing.
            Ok(_) | Err(Error::Os(Errno::NOENT)) => Ok(real),
            Err(error) => Err(error),
        }
    }

    /// Returns the file's real path.
    fn authorize_by_each_name(
        &self,
        file: &[u8],
        words: &[Vec<u8>],
        called: Option<&[u8]>,
        kind: Option<CommandKind>,
    ) -> Result<Vec<u8>> {
        let (name, arguments) = words.split_first().ok_or(Errno::INVAL)?;
        match kind {
            Some(CommandKind::Descendant) => self.authorize_descendant(words)?,
            Some(kind) => self.authorize_command(words, kind)?,
            None => {}
        }
        let real = match self.process {
            Some(_) => self.authorize_program_file(file)?,
            None => {
                self.for_command(words).as_actor(Actor::Program).authorize_program_file(file)?
            }
        };
        // A link gives a program a second name, and one such as busybox chooses what to do by its
        // `argv[0]`.
        for other in std::iter::once(&real[..]).chain(called) {
            if path::file_name(other) != path::file_name(name) {
                let renamed = [&[other.to_vec()], arguments].concat();
                self.authorize_command(&renamed, CommandKind::Descendant)?;
            }
        }
        Ok(real)
    }

    /// Opens a script for the shell to run. Imported rules treat that as a program's read, so that
    /// a rule which hides `.venv` from the agent does not stop `source .venv/bin/activate`.
    pub fn open_script(&self, path: &[u8]) -> Result<Stream> {
        self.as_actor(Actor::Program).open_read(path)
    }

    /// Running a file reads it. Returns its real path.
    fn authorize_program_file(&self, file: &[u8]) -> Result<Vec<u8>> {
        let located = self.locate_existing(file.into(), LastLink::Follow, Access::Read)?;
        if located.place.metadata.is_some_and(|metadata| metadata.is_folder()) {
            return Err(Errno::ISDIR.into());
        }
        self.authorize(Access::Read, &located)?;
        Ok(located.place.path)
    }

    /// Judges a program's child, whose first word is a path.
    ///
    /// After a refusal, a search of `PATH` goes on, and may meet `/usr/bin/x` again as `/bin/x`.
    /// Both are judged under their real folder, so that the user gets one ask and not two.
    fn authorize_descendant(&self, words: &[Vec<u8>]) -> Result<()> {
        let decide = |words| self.rights().decide_command(words, CommandKind::Descendant);
        let decision = decide(words);
        let mut respelled = Vec::new();
        if decision.effect != Effect::Allow
            && let Ok(file) = self.locate((&words[0]).into(), LastLink::Entry, Access::Read)
        {
            respelled = [&[file.place.path], &words[1..]].concat();
        }
        let is_same = !respelled.is_empty() && decide(&respelled) == decision;
        self.authorize_command(if is_same { &respelled } else { words }, CommandKind::Descendant)
    }
}

/// If `program` is the dynamic loader: the command that it will run, with no exec of its own.
fn loaded_command<'a>(program: &[u8], mut arguments: &'a [Vec<u8>]) -> Option<&'a [Vec<u8>]> {
    belay_policy::programs::is_loader(program).then_some(())?;
    loop {
        let skipped = match &arguments.first()?[..] {
            // `ldd` only looks at the program.
            b"--list" | b"--verify" => return None,
            option if LOADER_OPTIONS.contains(&option) => 2,
            [b'-', ..] => 1,
            _ => return Some(arguments),
        };
        arguments = arguments.get(skipped..)?;
    }
}
