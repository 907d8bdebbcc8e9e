//! `find`

mod candidate;
mod exec;
mod expression;
mod listing;
mod parse;
mod primary;
mod regex;
mod template;

use std::cell::OnceCell;

use belay_gate::{Errno, Error, Open, Stream};
use bstr::ByteSlice;
use jiff::tz::TimeZone;

use candidate::{Candidate, complain};
use exec::Command;
use expression::{Action, Expression, Printed, Search, Settings};
use listing::Listing;

use super::accounts::Accounts;
use super::outcome::Explain;
use crate::support::output::Output;
use crate::support::quote;
use crate::support::walk::{Node, Step, Walk};
use crate::{Context, Failure, Result, Utility};

pub(super) const FIND: Utility = Utility {
    name: "find",
    summary: "walk folders and act on the files that pass tests, joined by ! -a -o , and ( )",
    usage: "[-H | -L | -P] [START]... [EXPRESSION]",
    options: primary::Primary::ROWS,
    failure_status: 1,
    main,
};

struct Finder<'a> {
    context: &'a Context<'a>,
    expression: &'a Expression,
    settings: &'a Settings,
    accounts: &'a Accounts,
    commands: Vec<Command<'a>>,
    outputs: Vec<Output>,
    listing: Listing,
    zone: OnceCell<TimeZone>,
    is_pruned: bool,
}

fn main(context: &Context) -> Result {
    let Search { starts, expression, settings, commands, outputs, warnings } =
        parse::parse(context)?;
    warnings.iter().try_for_each(|warning| context.warn(warning))?;
    let open = |name: &&[u8]| {
        let stream = context.caller.open(name, Open::REPLACE).explain(|| quote::curly(name))?;
        Ok(Output::new(Some(stream), context.task()))
    };
    let mut finder = Finder {
        context,
        expression: &expression,
        settings: &settings,
        accounts: &Accounts::default(),
        commands,
        outputs: outputs.iter().map(open).collect::<Result<_>>()?,
        listing: Listing::new(),
        zone: OnceCell::new(),
        is_pruned: false,
    };
    match starts.iter().try_for_each(|start| finder.search(start)) {
        Ok(()) | Err(Failure::Done) => {}
        failure => return failure,
    }
    finder.outputs.iter().try_for_each(Output::flush)?;
    finder.commands.iter_mut().try_for_each(|command| command.finish(context))
}

impl Finder<'_> {
    fn search(&mut self, start: &[u8]) -> Result {
        let (context, settings) = (self.context, self.settings);
        let mut walk = Walk::new(&context.caller, start, settings.follow);
        let mut is_start = true;
        while let Some(step) = walk.step()? {
            match step {
                Step::Visit(node) => {
                    if !self.visit(start, &node)? {
                        walk.skip();
                    }
                }
                Step::Leave(node) if settings.contents_first => self.consider(start, &node)?,
                Step::Leave(_) => {}
                Step::Unreadable(_, Error::Os(Errno::NOENT)) if settings.ignores_vanished => {}
                Step::Unreadable(node, error) => {
                    complain(context, &node.path, error, node.depth == 0)?;
                    if settings.contents_first {
                        self.consider(start, &node)?;
                    }
                }
                Step::Missing(path, error) => complain(context, &path, error, is_start)?,
                Step::Cycle(node, first) => context.fail(format_args!(
                    "File system loop detected; {} is part of the same file system loop as {}.",
                    quote::curly(&node.path),
                    quote::curly(&first)
                ))?,
            }
            is_start = false;
        }
        Ok(())
    }

    /// Tells whether to go into it.
    fn visit(&mut self, start: &[u8], node: &Node) -> Result<bool> {
        let enters = node.is_folder()
            && node.depth < self.settings.max_depth
            && !(self.settings.stays_on_device && node.is_mount_point(&self.context.caller));
        if enters && self.settings.contents_first {
            return self.may_empty(node);
        }
        self.is_pruned = false;
        self.consider(start, node)?;
        Ok(enters && !self.is_pruned)
    }

    /// Deleting everything meets the same guards as `rm -r`.
    fn may_empty(&self, node: &Node) -> Result<bool> {
        let is_guarded = node.name() == b".git"
            || (node.depth == 0 && self.settings.min_depth == 0 && node.path != b".");
        if is_guarded
            && self.expression.deletes_everything()
            && self.context.caller.announce_removal(node.at()) == Err(Error::Refused)
        {
            return self.cannot_delete(node, Error::Refused);
        }
        Ok(true)
    }

    fn consider(&mut self, start: &[u8], node: &Node) -> Result {
        let Self { context, settings, accounts, expression, .. } = *self;
        if node.depth >= settings.min_depth {
            let file =
                Candidate { context, settings, accounts, start, node, metadata: OnceCell::new() };
            self.evaluate(expression, &file)?;
        }
        Ok(())
    }

    fn evaluate(&mut self, expression: &Expression, file: &Candidate) -> Result<bool> {
        let (parts, deciding) = match expression {
            Expression::Test(test) => return file.passes(test),
            Expression::Action(action) => return self.act(action, file),
            Expression::Not(inner) => return Ok(!self.evaluate(inner, file)?),
            Expression::All(parts) => (parts, Some(false)),
            Expression::Any(parts) => (parts, Some(true)),
            Expression::List(parts) => (parts, None),
        };
        let mut value = true;
        for (index, part) in parts.iter().enumerate() {
            if index % 64 == 63 {
                self.context.task().check()?;
            }
            value = self.evaluate(part, file)?;
            if Some(value) == deciding {
                break;
            }
        }
        Ok(value)
    }

    fn act(&mut self, action: &Action, file: &Candidate) -> Result<bool> {
        match action {
            Action::Print(output, printed) => self.print(*output, printed, file)?,
            Action::Run(index) => return self.commands[*index].run_for(self.context, file.node),
            Action::Delete => return self.delete(file.node),
            Action::Prune => self.is_pruned = true,
            Action::Quit => return Err(Failure::Done),
        }
        Ok(true)
    }

    fn print(&mut self, output: Option<usize>, printed: &Printed, file: &Candidate) -> Result {
        let out = output.map_or(&self.context.out, |index| &self.outputs[index]);
        let zone = || self.zone.get_or_init(|| self.context.time_zone()).clone();
        let path = &file.node.path;
        match printed {
            Printed::Path { terminator: b'\n' }
                if out.stream().is_some_and(Stream::is_terminal) =>
            {
                let shown: String =
                    path.chars().map(|it| if it.is_control() { '?' } else { it }).collect();
                out.line(shown.as_bytes(), b'\n')
            }
            Printed::Path { terminator } => out.line(path, *terminator),
            Printed::Template(template) => template.write(file, zone, out),
            Printed::Listing => self.listing.write(file, &zone(), out),
        }
    }

    fn delete(&self, node: &Node) -> Result<bool> {
        let caller = &self.context.caller;
        let is_link = || node.followed && caller.read_link(node.at()).is_ok();
        let removed = match node.is_folder() {
            _ if node.path == b"." => Ok(()),
            true if !is_link() => caller.remove_folder(node.at()),
            _ => caller.remove_file(node.at()),
        };
        match removed {
            Err(Error::Os(Errno::NOENT)) if self.settings.ignores_vanished => Ok(true),
            Err(error) => self.cannot_delete(node, error),
            Ok(()) => Ok(true),
        }
    }

    fn cannot_delete(&self, node: &Node, error: Error) -> Result<bool> {
        self.context.report(format_args!("cannot delete {}", quote::curly(&node.path)), error)?;
        Ok(false)
    }
}
