//! The grammar of `find`: starting points, operators and parentheses.

use belay_gate::system;
use bstr::ByteSlice;

use super::expression::{Action, Expression, Printed, Search, Settings, Test, nanoseconds};
use super::regex::Syntax;
use crate::support::walk::Follow;
use crate::{Context, Failure, Result};

const DEEPEST: usize = 100;

pub(super) struct Parser<'a> {
    pub context: &'a Context<'a>,
    pub rest: &'a [Vec<u8>],
    pub search: Search<'a>,
    /// What ages are measured from, in nanoseconds.
    pub origin: i128,
    pub syntax: Syntax,
    pub has_action: bool,
    pub prunes: bool,
    pub deletes: bool,
    /// The last word that was an operator or a primary.
    previous: &'a [u8],
    depth: usize,
}

pub(super) fn parse<'a>(context: &'a Context<'a>) -> Result<Search<'a>> {
    let mut rest = context.arguments;
    let follow = take_leading_options(&mut rest)?;
    let count = rest.iter().take_while(|word| !starts_expression(word)).count();
    let (starts, rest) = rest.split_at(count);
    let search = Search {
        starts: if count == 0 { vec![b"."] } else { starts.iter().map(Vec::as_slice).collect() },
        expression: Expression::Test(Test::Constant(true)),
        settings: Settings {
            follow,
            min_depth: 0,
            max_depth: usize::MAX,
            contents_first: false,
            stays_on_device: false,
            ignores_vanished: false,
        },
        commands: Vec::new(),
        outputs: Vec::new(),
        warnings: Vec::new(),
    };
    let parser = Parser {
        context,
        rest,
        search,
        origin: nanoseconds(system::now()),
        syntax: Syntax::Emacs,
        has_action: false,
        prunes: false,
        deletes: false,
        previous: b"",
        depth: 0,
    };
    parser.whole()
}

fn take_leading_options(rest: &mut &[Vec<u8>]) -> Result<Follow> {
    let mut follow = Follow::Never;
    while let [word, tail @ ..] = *rest {
        match &word[..] {
            b"-H" => follow = Follow::Start,
            b"-L" => follow = Follow::Always,
            b"-P" => follow = Follow::Never,
            b"--" => {
                *rest = tail;
                break;
            }
            [b'-', b'D' | b'O', ..] => {
                return Err(Failure::declined(format!("option '{}'", word.as_bstr())));
            }
            _ => break,
        }
        *rest = tail;
    }
    Ok(follow)
}

fn starts_expression(word: &[u8]) -> bool {
    matches!(word, [b'-', _, ..] | b"(" | b"!")
}

fn is_binary(word: &[u8]) -> bool {
    matches!(word, b"-a" | b"-and" | b"-o" | b"-or" | b",")
}

fn joined(mut parts: Vec<Expression>, join: fn(Vec<Expression>) -> Expression) -> Expression {
    if parts.len() == 1 { parts.swap_remove(0) } else { join(parts) }
}

impl<'a> Parser<'a> {
    fn whole(mut self) -> Result<Search<'a>> {
        let mut steps = Vec::new();
        if !self.rest.is_empty() {
            steps.push(self.list()?);
        }
        if !self.rest.is_empty() {
            return Err(Failure::fatal("you have too many ')'"));
        }
        if self.deletes && self.prunes && !self.search.settings.contents_first {
            return Err(Failure::fatal(
                "-delete turns on -depth, under which -prune does nothing; give -depth to go ahead",
            ));
        }
        self.search.settings.contents_first |= self.deletes;
        if !self.has_action {
            steps
                .push(Expression::Action(Action::Print(None, Printed::Path { terminator: b'\n' })));
        }
        Ok(Search { expression: joined(steps, Expression::All), ..self.search })
    }

    fn peek(&self) -> Option<&'a [u8]> {
        self.rest.first().map(Vec::as_slice)
    }

    fn accept(&mut self, spellings: &[&[u8]]) -> bool {
        let Some(word) = self.peek().filter(|word| spellings.contains(word)) else { return false };
        (self.previous, self.rest) = (word, &self.rest[1..]);
        true
    }

    fn list(&mut self) -> Result<Expression> {
        let mut parts = vec![self.alternatives()?];
        while self.accept(&[b","]) {
            parts.push(self.alternatives()?);
        }
        Ok(joined(parts, Expression::List))
    }

    fn alternatives(&mut self) -> Result<Expression> {
        let mut parts = vec![self.conjunction()?];
        while self.accept(&[b"-o", b"-or"]) {
            parts.push(self.conjunction()?);
        }
        Ok(joined(parts, Expression::Any))
    }

    fn conjunction(&mut self) -> Result<Expression> {
        let mut parts = vec![self.negation()?];
        while self.accept(&[b"-a", b"-and"])
            || self.peek().is_some_and(|word| !is_binary(word) && word != b")")
        {
            parts.push(self.negation()?);
        }
        Ok(joined(parts, Expression::All))
    }

    fn negation(&mut self) -> Result<Expression> {
        let mut is_negated = false;
        while self.accept(&[b"!", b"-not"]) {
            is_negated = !is_negated;
        }
        let operand = if self.accept(&[b"("]) { self.group()? } else { self.operand()? };
        Ok(if is_negated { Expression::Not(Box::new(operand)) } else { operand })
    }

    fn group(&mut self) -> Result<Expression> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(Failure::fatal(format!(
                "invalid expression; more than {DEEPEST} nested parentheses"
            )));
        }
        let inner = self.list()?;
        self.depth -= 1;
        if !self.accept(&[b")"]) {
            return Err(Failure::fatal(
                "invalid expression; I was expecting to find a ')' somewhere but did not see one.",
            ));
        }
        Ok(inner)
    }

    fn operand(&mut self) -> Result<Expression> {
        let previous = self.previous.as_bstr();
        let complaint = match self.peek() {
            None => format!("expected an expression after '{previous}'"),
            Some(b")") if previous == "(" => {
                "invalid expression; empty parentheses are not allowed.".into()
            }
            Some(b")") => format!("expected an expression between '{previous}' and ')'"),
            Some(word) if is_binary(word) => format!(
                "invalid expression; you have used a binary operator '{}' with nothing before it.",
                word.as_bstr()
            ),
            Some(word @ [b'-', _, ..]) => {
                self.accept(&[word]);
                return self.primary(word);
            }
            Some(word) => {
                let mut complaint = format!("paths must precede expression: `{}'", word.as_bstr());
                if self.context.caller.quietly().metadata(word).is_ok() {
                    complaint +=
                        &format!("\nfind: possible unquoted pattern after predicate `{previous}'?");
                }
                complaint
            }
        };
        Err(Failure::fatal(complaint))
    }

    /// The next argument of the primary that is being read.
    pub(super) fn argument(&mut self) -> Result<&'a [u8]> {
        let missing =
            || Failure::fatal(format!("missing argument to `{}'", self.previous.as_bstr()));
        Ok(self.rest.split_off_first().ok_or_else(missing)?)
    }

    pub(super) fn invalid(&self, argument: &[u8]) -> Failure {
        let (argument, name) = (argument.as_bstr(), self.previous.as_bstr());
        Failure::fatal(format_args!("invalid argument `{argument}' to `{name}'"))
    }
}
