//! The scripts that agents put around a command: finding the command, and what the rest needs.
//!
//! A model writes part of each script, so nothing is granted on a script's word that would do
//! harm if the wrapper were forged.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use belay_syntax::tree::{Argument, Command, CommandKind, FileMode, Pipeline, Redirect};
use bstr::ByteSlice;

use crate::Agent;
use crate::grants::Grants;

/// What the wrappers call. Each only touches the shell's state, or has what it runs judged.
#[rustfmt::skip]
const PLUMBING: &[&str] = &[
    ":", "alias", "builtin", "eval", "exit", "export", "hash", "jobs", "pwd", "set", "shopt", "source",
    "trap", "true", "typeset", "unalias", "unset",
];

/// A script as an agent sent it.
pub struct Wrapped {
    pub script: Vec<u8>,
    /// The command in it.
    pub shown: Vec<u8>,
}

/// `agent` is the one that is known to be calling, and then no other's wrapper is believed.
pub fn unwrap(script: &[u8], agent: Option<Agent>, grants: &mut Grants) -> Wrapped {
    let may_be = |this| agent.is_none_or(|agent| agent == this);
    let found = may_be(Agent::ClaudeCode).then(|| claude_code(script, grants)).flatten();
    let found = found.or_else(|| may_be(Agent::Gemini).then(|| gemini(script, grants))?);
    found.unwrap_or_else(|| Wrapped { script: script.into(), shown: script.into() })
}

/// `source SNAPSHOT || true && … && eval 'COMMAND' < /dev/null && pwd -P >| /tmp/claude-ID-cwd`
fn claude_code(script: &[u8], grants: &mut Grants) -> Option<Wrapped> {
    if script.contains_str("/shell-snapshots/") {
        grant_snapshots(grants);
    }
    // It looks at the environment when it starts. A command of the model's never ends like this.
    if script.starts_with(b"{ 'eval' ") && script.ends_with(b"; } && env") {
        grants.add("commands.allow", &[PLUMBING, &["env"]].concat());
        // Nobody would read which variables are masked, and saying so leaves an approval on offer.
        let quiet = [script, b" 2> /dev/null"].concat();
        return Some(Wrapped { script: quiet, shown: script.into() });
    }
    script.find("pwd -P >")?;
    let list = belay_syntax::parse_script(script).ok()?;
    let chain = list.items.last()?.and_or();
    let pipelines = std::iter::once(&chain.first).chain(chain.rest.iter().map(|(_, next)| next));
    let mut commands = pipelines.rev().map(only_command);
    let (pwd, eval) = (commands.next()??, commands.next()??);
    let Redirect::File(FileMode::Clobber | FileMode::Write, file) =
        &pwd.redirections.first()?.action
    else {
        return None;
    };
    let (file, words) = (file.constant()?, constant_words(eval)?);
    if constant_words(pwd)? != [&b"pwd"[..], b"-P"] || words.first()? != b"eval" {
        return None;
    }
    let file = temporary_entry(&file, "claude-", grants).filter(|_| file.ends_with(b"-cwd"));
    file.iter().for_each(|file| grants.add_path("write.scratch", file));
    grants.add("commands.allow", PLUMBING);
    // Claude Code points the model to both: one for its own files, one for its jobs' output.
    let notes = (grants.variable)("CLAUDE_CODE_CHILD_NOTES_DIR").map(PathBuf::from);
    if let Some(session) = notes.and_then(|notes| notes.parent()?.canonicalize().ok()) {
        grants.add_path("write.scratch", &session.join("scratchpad"));
        grants.add_path("read.allow", &session.join("tasks"));
    }
    let (before, after) = script.split_at(eval.span.start);
    // Where the home folder is not a temporary one, it puts a script from its state in place of
    // `rm`. belay's own `rm` stays: that asks outside the workspace, and can be undone inside it.
    let replaces_rm = |span: &Range<usize>| script[span.clone()].contains_str("/rm-guard/");
    let before = match commands.flatten().map(|it| it.span.start..it.span.end).find(replaces_rm) {
        Some(span) => [&before[..span.start], b":", &before[span.end..]].concat(),
        None => before.into(),
    };
    // The snapshot sends these to Claude Code's own program, where no rule for them would match.
    let restore: &[u8] = match (grants.variable)("CLAUDE_CODE_EXECPATH") {
        Some(_) => b"\\builtin unset -f find grep rg && ",
        None => b"",
    };
    Some(Wrapped { script: [&before, restore, after].concat(), shown: words[1..].join(&b' ') })
}

/// The script with which Claude Code has a login shell write its snapshot, if this is it.
pub fn snapshot_writer(script: &[u8], grants: &mut Grants) -> Option<Wrapped> {
    writes_snapshot(script).then(|| grant_snapshots(grants))?;
    // One line has each later call tune its own core dumps, which would leave an ask every time.
    let lines = script.lines_with_terminator();
    let kept = lines.filter(|line| {
        !(line.contains_str("/coredump_filter") && line.ends_with(b">> \"$SNAPSHOT_FILE\"\n"))
    });
    Some(Wrapped {
        script: kept.collect::<Vec<_>>().concat(),
        shown: b"(Claude Code's shell snapshot)".into(),
    })
}

/// A model's text is never a command of its own in Claude Code's scripts, so it cannot pose as this.
fn writes_snapshot(script: &[u8]) -> bool {
    let names_file = |command: &Command| match &command.kind {
        CommandKind::Simple(simple) => {
            simple.assignments.iter().any(|it| it.name == b"SNAPSHOT_FILE")
        }
        _ => false,
    };
    script.contains_str("/shell-snapshots/")
        && belay_syntax::parse_script(script).is_ok_and(|list| {
            list.items.iter().filter_map(|item| item.and_or().only_command()).any(names_file)
        })
}

fn grant_snapshots(grants: &mut Grants) {
    let home = PathBuf::from((grants.variable)("HOME").unwrap_or_default());
    let config =
        (grants.variable)("CLAUDE_CONFIG_DIR").map_or_else(|| home.join(".claude"), Into::into);
    // New files only: a snapshot of another session is run by a bash that nothing confines.
    let snapshots = config.canonicalize().unwrap_or(config).join("shell-snapshots");
    grants.add_path("write.shared", &snapshots);
    // Claude Code does without it, so an ask would only be left pending.
    grants.add_path("read.optional", &home.join(".bashrc"));
}

/// `shopt -u …; _bgpids_file=FILE ( trap 'jobs -p > …' EXIT ⏎ COMMAND ⏎ ) __code=$? …`
fn gemini(script: &[u8], grants: &mut Grants) -> Option<Wrapped> {
    let (opening, rest) = script.strip_prefix(b"shopt -u ")?.split_once_str(" EXIT\n")?;
    opening.find("jobs -p")?;
    let mut words = opening.split(|byte| b"=>\"' ;\n".contains(byte));
    let folder = words
        .find_map(|word| temporary_entry(word.rsplit_once_str("/")?.0, "gemini-shell-", grants));
    folder.iter().for_each(|folder| grants.add_path("write.scratch", folder));
    grants.add("commands.allow", PLUMBING);
    let command = rest.rsplit_once_str("\n)").filter(|(_, end)| end.contains_str("__code"));
    let shown = command.map_or(script, |(command, _)| command);
    Some(Wrapped { script: script.into(), shown: shown.into() })
}

/// The real name of `path`, if it lies right in a folder for temporary files and starts as it should.
fn temporary_entry(path: &[u8], prefix: &str, grants: &Grants) -> Option<PathBuf> {
    let path = Path::new(OsStr::from_bytes(path));
    let (folder, name) = (path.parent()?, path.file_name()?);
    let named = ["TMPDIR", "CLAUDE_CODE_TMPDIR"].into_iter().filter_map(grants.variable);
    let is_temporary = named.chain(["/tmp".into()]).any(|other| Path::new(&other) == folder);
    let is_own = is_temporary && name.as_bytes().starts_with(prefix.as_bytes());
    Some(folder.canonicalize().ok().filter(|_| is_own)?.join(name))
}

fn only_command(pipeline: &Pipeline) -> Option<&Command> {
    pipeline.commands.first().filter(|_| pipeline.commands.len() == 1).map(|command| &**command)
}

pub(crate) fn constant_words(command: &Command) -> Option<Vec<Vec<u8>>> {
    let CommandKind::Simple(simple) = &command.kind else { return None };
    let constant = |argument: &Argument| match argument {
        Argument::Word(word) => word.constant(),
        Argument::Assignment(_) => None,
    };
    simple.arguments.iter().map(constant).collect()
}
