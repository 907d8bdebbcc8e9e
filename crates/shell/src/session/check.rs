//! Judging a script without running it.

use belay_gate::{Access, Action, Caller, Lease, Limit, Stop, Verdict, command_line, path};
use belay_syntax::parse_commands;
use belay_syntax::tree::{
    Argument, Command, FileMode, Function, Part, Redirect, Redirection, SimpleCommand, Word,
};
use belay_syntax::visit::{self, Visitor};
use rustc_hash::FxHashSet;
use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::boundary::guarded_or;
use super::wrappers::{Inner, Words, kind_of};
use super::{Error, Session};
use crate::interpreter::{Shell, names_connection, names_descriptor, parse_within};

/// How deeply wrappers are looked through, and how many folders a script is followed into.
const MAX_DEPTH: usize = 16;
const MAX_FOLDERS: usize = 32;

/// What the policy says to a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It may go ahead.
    Allow,
    /// The approver decides.
    Ask,
    /// It is refused.
    Deny,
}

/// One command or redirect that a script shows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Its line in the script, from 1.
    pub line: u32,
    /// What it would do.
    pub action: Action,
    /// The command or the path, as written.
    pub subject: Vec<u8>,
    /// `None` when it is only known at run time.
    pub effect: Option<Effect>,
    /// The deciding rule, with its source.
    pub rule: Option<String>,
}

/// What a script would be allowed to do. The files that its commands open are judged when it runs.
///
/// It serialises as the object that `belay check --json` prints.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Check {
    /// In the order of the script.
    pub findings: Vec<Finding>,
}

impl Check {
    /// 0 when all is allowed, 1 when anything is denied, and otherwise 3.
    pub fn status(&self) -> u8 {
        let effects = || self.findings.iter().map(|finding| finding.effect);
        if effects().any(|effect| effect == Some(Effect::Deny)) {
            1
        } else if effects().all(|effect| effect == Some(Effect::Allow)) {
            0
        } else {
            3
        }
    }
}

impl Finding {
    /// `allow`, `ask`, `deny`, or `unknown` when it is only known at run time.
    pub fn decision(&self) -> &'static str {
        match self.effect {
            Some(Effect::Allow) => "allow",
            Some(Effect::Ask) => "ask",
            Some(Effect::Deny) => "deny",
            None => "unknown",
        }
    }
}

impl Serialize for Check {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Check", 2)?;
        fields.serialize_field("status", &self.status())?;
        fields.serialize_field("findings", &self.findings)?;
        fields.end()
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Finding", 5)?;
        fields.serialize_field("line", &self.line)?;
        fields.serialize_field("action", self.action.name())?;
        fields.serialize_field("subject", &String::from_utf8_lossy(&self.subject))?;
        fields.serialize_field("decision", self.decision())?;
        fields.serialize_field("rule", &self.rule)?;
        fields.end()
    }
}

impl Session {
    /// Lists each command and redirect that can be seen in a script. Nothing runs and nobody is asked.
    ///
    /// ```
    /// use belay_shell::{Effect, Session};
    ///
    /// let check = Session::builder().allow_commands(["echo"]).build()?.check("echo a; rm b")?;
    /// let effects: Vec<_> = check.findings.iter().map(|finding| finding.effect).collect();
    /// assert_eq!(effects, [Some(Effect::Allow), Some(Effect::Deny)]);
    /// # Ok::<(), belay_shell::Error>(())
    /// ```
    pub fn check(&self, script: impl AsRef<[u8]>) -> Result<Check, Error> {
        guarded_or(Error::new, || self.check_bytes(script.as_ref()))
    }

    fn check_bytes(&self, script: &[u8]) -> Result<Check, Error> {
        let limits = self.gate().policy().limits();
        if script.len() > limits[Limit::ScriptSize] {
            return Err(Error::new(limits.explain(Limit::ScriptSize)));
        }
        let timeout = self.gate().policy().timeout();
        let task = self.run.task(timeout);
        let stopped = |stop: Stop| Error::new(self.explain(stop, timeout).unwrap_or_default());
        let (tree, _tree) = parse_within(&task, script, parse_commands).map_err(stopped)?;
        let tree = tree.map_err(|error| Error::new(format!("{error}\n{}", error.excerpt())))?;
        let caller = self.shell.caller.quietly().with_task(task.clone());
        let mut checker = Checker {
            folders: Some(vec![caller.working_folder()]),
            caller,
            shell: &self.shell,
            home: self.shell.variable(b"HOME"),
            functions: FxHashSet::default(),
            outer_lines: Vec::new(),
            findings: Vec::new(),
            size: 0,
            lease: Lease::default(),
        };
        visit::walk(&tree, &mut checker);
        task.check().map_err(stopped)?;
        Ok(Check { findings: checker.findings })
    }
}

struct Checker<'a> {
    shell: &'a Shell,
    caller: Caller,
    home: Option<Vec<u8>>,
    /// Every folder that the script may be in by now, if that is known.
    folders: Option<Vec<Vec<u8>>>,
    functions: FxHashSet<Vec<u8>>,
    /// The lines of the wrappers that are being looked through.
    outer_lines: Vec<u32>,
    findings: Vec<Finding>,
    /// The memory that `findings` take.
    size: usize,
    lease: Lease,
}

impl Visitor for Checker<'_> {
    fn simple_command(&mut self, simple: &SimpleCommand, command: &Command) {
        let constant = |argument: &Argument| match argument {
            Argument::Word(word) => self.constant(word),
            Argument::Assignment(_) => None,
        };
        let known: Vec<_> = simple.arguments.iter().map_while(constant).collect();
        let is_function = known.first().is_some_and(|name| self.functions.contains(name));
        if !simple.arguments.is_empty() && !is_function {
            let text: Vec<_> = simple.arguments.iter().map(Argument::text).collect();
            let words = Words { known: &known, is_whole: known.len() == text.len() };
            self.command(command.line, words, text.join(&b' '));
        }
    }

    fn redirection(&mut self, redirection: &Redirection) {
        let (accesses, word): (&[Access], _) = match &redirection.action {
            Redirect::File(FileMode::Read, word) => (&[Access::Read], word),
            Redirect::File(FileMode::ReadWrite, word) => (&[Access::Read, Access::Write], word),
            Redirect::File(_, word) => (&[Access::Write], word),
            Redirect::DuplicateOutput(word) if !names_descriptor(&word.text) => {
                (&[Access::Write], word)
            }
            _ => return,
        };
        if self.constant(word).is_some_and(|path| names_connection(&path)) {
            // It depends on who listens there by then.
            self.add(redirection.line, Action::Connect, word.text.to_vec(), None);
        } else if !matches!(word.parts[..], [Part::Process(..)]) {
            for &access in accesses {
                self.path(redirection.line, access, self.constant(word).as_deref(), &word.text);
            }
        }
    }

    fn function(&mut self, function: &Function) {
        self.functions.insert(function.name.text.clone());
    }
}

impl Checker<'_> {
    fn constant(&self, word: &Word) -> Option<Vec<u8>> {
        match &word.parts[..] {
            [Part::Tilde(user)] if user.is_empty() => self.home.clone(),
            [Part::Tilde(user), Part::Literal(rest)]
                if user.is_empty() && word.braces.is_none() =>
            {
                let is_plain = !belay_syntax::tree::may_be_pattern(rest);
                is_plain.then_some([self.home.as_deref()?, rest].concat())
            }
            _ => word.constant(),
        }
    }

    /// Once this holds, the walk only runs out, and its findings are not used.
    fn is_stopped(&self) -> bool {
        self.caller.task().check().is_err()
    }

    fn command(&mut self, line: u32, words: Words, text: Vec<u8>) {
        if self.is_stopped() {
            return;
        }
        let name = words.known.first();
        let verdict = name.and_then(|name| {
            self.caller.foresee_command(words.known, kind_of(self.shell, name), words.is_whole)
        });
        self.add(line, Action::Run, text.clone(), verdict);
        if name.is_some_and(|name| matches!(&name[..], b"cd" | b"pushd")) {
            self.change_folder(line, words);
        }
        let is_too_deep = self.outer_lines.len() == MAX_DEPTH;
        self.outer_lines.push(line);
        for inner in words.inner() {
            match inner {
                _ if self.is_stopped() => break,
                Inner::Command(words) if !is_too_deep => {
                    let more: &[u8] = if words.is_whole { b"" } else { b" ..." };
                    self.command(line, words, [&command_line(words.known), more].concat());
                }
                Inner::Script(script)
                    if !is_too_deep
                        && let Ok((Ok(tree), _tree)) =
                            parse_within(self.caller.task(), &script, parse_commands) =>
                {
                    visit::walk(&tree, self);
                }
                _ => self.add(line, Action::Run, [b"the commands of: ", &text[..]].concat(), None),
            }
        }
        self.outer_lines.pop();
    }

    /// The change may be in a subshell or a branch, so the old folders stay possible too.
    fn change_folder(&mut self, line: u32, words: Words) {
        let target = match words {
            Words { known: [_, target], is_whole: true } if !target.starts_with(b"-") => target,
            _ => return self.folders = None,
        };
        self.path(line, Access::Read, Some(target), target);
        if let Some(folders) = &mut self.folders {
            let moved: Vec<_> = folders.iter().map(|folder| path::tidy(folder, target)).collect();
            folders.extend(moved);
        }
        self.folders.take_if(|folders| folders.len() > MAX_FOLDERS);
    }

    fn path(&mut self, line: u32, access: Access, target: Option<&[u8]>, text: &[u8]) {
        let spellings = match (target, &self.folders) {
            _ if self.is_stopped() => return,
            (Some(target), _) if path::is_absolute(target) => vec![target.to_vec()],
            (Some(target), Some(folders)) => {
                folders.iter().map(|folder| path::join(folder, target)).collect()
            }
            _ => Vec::new(),
        };
        let mut verdicts = spellings.iter().map(|path| self.caller.foresee_open(path, access));
        let verdict =
            verdicts.next_back().filter(|last| verdicts.all(|other| other.effect == last.effect));
        let action = if access == Access::Read { Action::Read } else { Action::Write };
        self.add(line, action, text.to_vec(), verdict);
    }

    fn add(&mut self, line: u32, action: Action, subject: Vec<u8>, verdict: Option<Verdict>) {
        let effect = verdict.as_ref().map(|verdict| match verdict.effect {
            belay_policy::Effect::Allow => Effect::Allow,
            belay_policy::Effect::Ask => Effect::Ask,
            belay_policy::Effect::Deny => Effect::Deny,
        });
        let line = self.outer_lines.first().copied().unwrap_or(line);
        let rule = verdict.map(|verdict| verdict.rule);
        self.size += size_of::<Finding>() + subject.len() + rule.as_ref().map_or(0, String::len);
        if self.lease.cover(self.size, self.caller.task()).is_ok() {
            self.findings.push(Finding { line, action, subject, effect, rule });
        }
    }
}
