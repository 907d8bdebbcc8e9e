//! `chmod`

use belay_gate::Errno;

use super::mode::{ModeChange, permission_letters};
use super::outcome::{Explain, carry_on, hush};
use super::remove::refuse_root;
use crate::support::options::Order;
use crate::support::quote;
use crate::support::walk::{Follow, Node, Step, Walk};
use crate::{Context, Failure, Result, Utility, options};

pub(super) const CHMOD: Utility = Utility {
    name: "chmod",
    summary: "change the permissions of files",
    usage: "[OPTION]... MODE[,MODE]... FILE...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Changes = "-c --changes", "report each file that changes";
    Quiet = "-f --silent --quiet", "leave out most error messages";
    Verbose = "-v --verbose", "report every file";
    Recursive = "-R --recursive", "change what is in folders too";
    Reference = "--reference=FILE", "use the mode of FILE, and take no MODE";
    PreserveRoot = "--preserve-root", "refuse to change / recursively";
    NoPreserveRoot = "--no-preserve-root", "treat / as any folder, which is the default";
}}

struct Chmod<'a> {
    context: &'a Context<'a>,
    change: ModeChange,
    /// `chmod -w` looks absolute, so it is an error when the umask holds it back.
    minds_umask: bool,
    reports: Option<Flag>,
    is_quiet: bool,
    is_recursive: bool,
    spares_root: bool,
}

fn main(context: &Context) -> Result {
    let (dashed_modes, arguments) = take_dashed_modes(context.arguments);
    let parsed = context.parse_from::<Flag>(&arguments, Order::Anywhere)?;
    let (mode, files) = match (parsed.value(Flag::Reference), &parsed.operands[..]) {
        (Some(_), _) if !dashed_modes.is_empty() => {
            return Err(Failure::usage("cannot combine mode and --reference options"));
        }
        (_, []) => return Err(Failure::usage("missing operand")),
        (Some(model), files) => {
            let model =
                context.caller.metadata(model).about("failed to get attributes of", model)?;
            (format!("={:o}", model.mode).into_bytes(), files)
        }
        (None, files) if !dashed_modes.is_empty() => (dashed_modes.join(&b','), files),
        (None, [mode]) => {
            return Err(Failure::Usage(format!("missing operand after {}", quote::curly(mode))));
        }
        (None, [mode, files @ ..]) => (mode.to_vec(), files),
    };
    let invalid = || Failure::Usage(format!("invalid mode: {}", quote::curly(&mode)));
    let chmod = Chmod {
        context,
        change: ModeChange::read(context, &mode)?.ok_or_else(invalid)?,
        minds_umask: !dashed_modes.is_empty(),
        reports: parsed.last_of(&[Flag::Changes, Flag::Verbose]),
        is_quiet: parsed.has(Flag::Quiet),
        is_recursive: parsed.has(Flag::Recursive),
        spares_root: parsed.last_of(&[Flag::PreserveRoot, Flag::NoPreserveRoot])
            == Some(Flag::PreserveRoot),
    };
    files.iter().try_for_each(|file| chmod.change_tree(file))
}

/// Separates modes that look like options, such as `-x`, from the other arguments.
fn take_dashed_modes(arguments: &[Vec<u8>]) -> (Vec<Vec<u8>>, Vec<Vec<u8>>) {
    let mut has_ended = false;
    arguments.iter().cloned().partition(|argument| {
        has_ended |= argument == b"--";
        !has_ended
            && matches!(&argument[..], [b'-', next, ..] if b"rwxXstugoa,+=01234567".contains(next))
    })
}

impl Chmod<'_> {
    fn change_tree(&self, start: &[u8]) -> Result {
        let mut walk = Walk::new(&self.context.caller, start, Follow::Start);
        while let Some(step) = walk.step()? {
            let outcome = match step {
                Step::Visit(node) => {
                    if !self.is_recursive {
                        walk.skip();
                    } else if self.spares_root && refuse_root(self.context, &node)? {
                        return Ok(());
                    }
                    self.change_node(&node)
                }
                Step::Missing(path, error) => {
                    self.missed(&path, Err(error).about("cannot access", &path))
                }
                Step::Unreadable(Node { path, .. }, error) => {
                    self.missed(&path, Err(error).about("cannot read directory", &path))
                }
                Step::Leave(_) | Step::Cycle(..) => Ok(()),
            };
            self.settle(outcome)?;
        }
        Ok(())
    }

    fn settle(&self, outcome: Result) -> Result {
        carry_on(self.context, hush(self.context, self.is_quiet, outcome)).map(drop)
    }

    fn missed(&self, path: &[u8], failure: Result) -> Result {
        self.settle(failure)?;
        self.narrate(|| format!("{} could not be accessed", quote::always(path)))
    }

    fn narrate(&self, line: impl FnOnce() -> String) -> Result {
        match self.reports {
            Some(Flag::Verbose) => writeln!(self.context.out, "{}", line()),
            _ => Ok(()),
        }
    }

    fn change_node(&self, node: &Node) -> Result {
        let caller = &self.context.caller;
        let name = || quote::always(&node.path);
        let old = node.metadata(caller).about("cannot access", &node.path)?;
        if old.is_link() && node.depth == 0 {
            let message = format!("cannot operate on dangling symlink {}", name());
            return self.missed(&node.path, Err(Failure::fatal(message)));
        }
        let untouched =
            || format!("neither symbolic link {} nor referent has been changed", name());
        if old.is_link() {
            return self.narrate(untouched);
        }
        let new = self.change.apply(old.mode, old.is_folder(), caller.umask());
        let shown = |mode| format!("{mode:04o} ({})", permission_letters(mode));
        let step = || format!("from {} to {}", shown(old.mode), shown(new));
        match caller.set_mode(node.at(), new, node.followed) {
            // It has become a link since it was looked at.
            Err(error) if error.errno() == Errno::NOTSUP && !node.followed => {
                return self.narrate(untouched);
            }
            Err(error) => {
                self.settle(Err(error).about("changing permissions of", &node.path))?;
                return self.narrate(|| format!("failed to change mode of {} {}", name(), step()));
            }
            Ok(()) if new == old.mode => {
                self.narrate(|| format!("mode of {} retained as {}", name(), shown(new)))?;
            }
            Ok(()) if self.reports.is_some() => {
                writeln!(self.context.out, "mode of {} changed {}", name(), step())?;
            }
            Ok(()) => {}
        }
        let expected = self.change.apply(old.mode, old.is_folder(), 0);
        if self.minds_umask && new & !expected != 0 {
            let (new, expected) = (permission_letters(new), permission_letters(expected));
            let name = quote::if_needed(&node.path);
            self.context.fail(format_args!("{name}: new permissions are {new}, not {expected}"))?;
        }
        Ok(())
    }
}
