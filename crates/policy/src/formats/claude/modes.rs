//! What becomes of a request that no entry names: `defaultMode`, and the switches beside it.
//!
//! Claude Code's prompt for each command and edit is what belay does away with, so the modes that
//! only prompt change nothing. The modes that refuse are applied.

use crate::diagnostic::closest;
use crate::formats::document::{Field, Outcome, find};
use crate::formats::import::{Import, Pattern};
use crate::rule::{Aim, Part, Reach, Stage, Subject};
use crate::{Effect, List};

const BLOCKS: [(&str, Subject); 2] = [
    ("blockReadsOutsideWorkingDirectories", Subject::Read),
    ("blockWritesOutsideWorkingDirectories", Subject::Write),
];
pub(super) const KEYS: &[&str] =
    &["defaultMode", "denyInsteadOfPrompting", BLOCKS[0].0, BLOCKS[1].0];
const MODES: &[&str] =
    &["default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"];

/// The commands that `dontAsk` lets run with no rule: those that only read, those that only change
/// the shell's state, and those that run another command, which is judged by itself.
const HARMLESS: &str = "ls,cat,echo,printf,pwd,head,tail,grep,find,wc,which,diff,stat,du,cd,test,\
    true,false,:,set,export,exit,timeout,nohup,command,builtin,xargs,git status,git diff,git log,git show,git blame,\
    git ls-files,git rev-parse";

/// The settings that change the defaults. Each one that is on holds its offset in the file, so that
/// the rules made from it can name their line.
#[derive(Default)]
pub(super) struct Mode {
    plans: Option<usize>,
    needs_a_rule: Option<usize>,
    never_asks: Option<usize>,
    /// The accesses that are refused outside the working folders.
    blocked: Vec<(Subject, usize)>,
    pub asks_about_every_command: Option<usize>,
    pub allowed_edits: Vec<String>,
}

impl Mode {
    pub fn new(import: &mut Import, permissions: &[Field]) -> Outcome<Mode> {
        let document = import.document;
        let mut mode = Mode {
            never_asks: document.switch(permissions, "denyInsteadOfPrompting")?,
            ..Mode::default()
        };
        for (key, subject) in BLOCKS {
            mode.blocked.extend(document.switch(permissions, key)?.map(|offset| (subject, offset)));
        }
        let Some(node) = find(permissions, "defaultMode") else { return Ok(mode) };
        let place = Some(node.offset);
        match &**document.string(node)? {
            "plan" => mode.plans = place,
            "dontAsk" => (mode.needs_a_rule, mode.never_asks) = (place, place),
            name @ ("auto" | "bypassPermissions") => import.note_meaningless(node.offset, name),
            name if !MODES.contains(&name) && closest(name, MODES).is_some() => {
                document.choice(node, MODES, |name| name)?;
            }
            name => import.warn(
                node.offset,
                format!(
                    "the mode {name:.80?} is ignored: belay asks about no command that no rule names. \
                     To have it ask, put \"Bash\" under `ask`"
                ),
            ),
        }
        Ok(mode)
    }

    /// Whether an entry of `allow` is applied. It is not if it names a place outside the working
    /// folders, and a `block…` switch refuses that access.
    pub fn may_grant(&self, subject: Subject, pattern: &str) -> bool {
        !self.blocked.iter().any(|(blocked, _)| *blocked == subject)
            || !["//", "~", "../"].iter().any(|start| pattern.starts_with(start))
    }

    /// Adds the rules for the mode. Call it after all entries have been read, since it changes
    /// some.
    pub fn apply(self, import: &mut Import, sandbox_approves_commands: bool) -> Outcome {
        let is_approved = sandbox_approves_commands && self.plans.is_none();
        if let Some(offset) = self.plans {
            let stage = import.new_group();
            for pattern in Pattern::every_file(Subject::Write) {
                import.add(List::new(Subject::Write, Effect::Deny), pattern, stage, offset)?;
            }
        }
        let prompt = if self.never_asks.is_some() { Effect::Deny } else { Effect::Ask };
        match (self.asks_about_every_command, self.needs_a_rule) {
            (Some(offset), _) if is_approved => {
                import.note(
                    offset,
                    "`Bash` under `ask` is skipped, as the sandbox approves commands",
                );
            }
            // An ask for `*` would also catch `cd` and the children of programs, which a `default`
            // spares. But a `default` loses to an allow, and in Claude Code this ask wins, so the
            // allows are removed.
            (Some(offset), _) => {
                let allow = List::new(Subject::Commands, Effect::Allow);
                import.layer.rules.retain(|rule| rule.list != allow);
                import.set_default(Subject::Commands, prompt, offset);
            }
            (None, Some(offset)) if !is_approved => self.refuse_the_unnamed(import, offset)?,
            _ => {}
        }
        for (subject, offset) in self.blocked {
            import.set_default(subject, Effect::Deny, offset);
        }
        if let Some(offset) = self.never_asks {
            let asks = import.layer.rules.iter_mut().filter(|rule| rule.list.part == Part::Ask);
            asks.for_each(|rule| rule.list.part = Part::Deny);
            for subject in [Subject::Read, Subject::Write, Subject::Network] {
                import.set_default(subject, Effect::Deny, offset);
            }
        }
        Ok(())
    }

    fn refuse_the_unnamed(&self, import: &mut Import, offset: usize) -> Outcome {
        import.set_default(Subject::Commands, Effect::Deny, offset);
        for command in HARMLESS.split(',').chain([r"\["]) {
            let pattern = Pattern::new(format!("{command} *"), Reach::Everywhere);
            import.add(
                List::new(Subject::Commands, Effect::Allow),
                pattern,
                Stage::Deciding,
                offset,
            )?;
        }
        // A command that is allowed may write what it likes, but a redirection needs an `Edit` rule.
        let stage = import.new_group();
        let exceptions = self.allowed_edits.iter().map(|path| format!("!{path}"));
        for text in [".".into()].into_iter().chain(exceptions) {
            let pattern = Pattern { aim: Aim::FileTools, ..Pattern::new(text, Reach::Everywhere) };
            import.add_foreign(List::new(Subject::Write, Effect::Deny), pattern, stage, offset)?;
        }
        Ok(())
    }
}
