//! One table per utility, which gives both the parsing of its options and its `--help`.

use belay_gate::Task;
use bstr::ByteSlice;

use crate::{Failure, Result};

/// About as many as fit in the arguments of a real program.
const MAX_OPTIONS: usize = 200_000;

/// One row of a table.
///
/// `spelling` lists the names as help shows them: `-n --lines=NUM`, `-w=N` for a short option that
/// takes a value, `-i --in-place[=SUFFIX]` for a value that must be attached, `--color[=WHEN]`, and
/// `-NUM` for a bare number. A value applies to every name in the row.
#[derive(Clone, Copy, Debug)]
pub struct OptionRow {
    pub spelling: &'static str,
    pub help: &'static str,
}

/// An enum with one variant for each row. [`options!`](crate::options) writes it.
pub trait Table: Copy + 'static {
    const ROWS: &'static [OptionRow];
    const VARIANTS: &'static [Self];
}

/// Declares a utility's options: `Variant = "spelling", "help";` for each.
#[macro_export]
macro_rules! options {
    ($visibility:vis enum $name:ident { $($variant:ident = $spelling:literal, $help:literal;)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $name { $($variant),* }

        impl $name {
            $visibility const ROWS: &[$crate::support::options::OptionRow] =
                &[$($crate::support::options::OptionRow { spelling: $spelling, help: $help }),*];
        }

        impl $crate::support::options::Table for $name {
            const ROWS: &[$crate::support::options::OptionRow] = Self::ROWS;
            const VARIANTS: &[Self] = &[$(Self::$variant),*];
        }
    };
}

options! { pub enum NoOptions {} }

/// Where options may stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Before or after operands, as is usual for GNU.
    Anywhere,
    /// Only before the first operand, as for commands that take a command.
    First,
}

#[derive(Debug)]
pub struct Parsed<'a, T> {
    /// In the order given, each with its value if it has one.
    pub options: Vec<(T, Option<&'a [u8]>)>,
    pub operands: Vec<&'a [u8]>,
    pub wants_help: bool,
}

impl<'a, T: PartialEq> Parsed<'a, T> {
    pub fn has(&self, option: T) -> bool {
        self.options.iter().any(|(given, _)| *given == option)
    }

    /// Which of some options that override each other was given last.
    pub fn last_of(&self, rivals: &[T]) -> Option<T>
    where
        T: Copy,
    {
        self.last_with_value(rivals).map(|(given, _)| given)
    }

    /// The same with its value, which is empty if it has none.
    pub fn last_with_value(&self, rivals: &[T]) -> Option<(T, &'a [u8])>
    where
        T: Copy,
    {
        let (given, value) = self.options.iter().rfind(|(given, _)| rivals.contains(given))?;
        Some((*given, value.unwrap_or_default()))
    }

    /// The value of each use of an option, which is empty if it has none.
    pub fn values(&self, option: T) -> impl DoubleEndedIterator<Item = &'a [u8]> {
        let uses = self.options.iter().filter(move |(given, _)| *given == option);
        uses.map(|(_, value)| value.unwrap_or_default())
    }

    /// The last value given for an option.
    pub fn value(&self, option: T) -> Option<&'a [u8]> {
        self.options.iter().rev().find(|(given, _)| *given == option)?.1
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    Value,
    AttachedValue,
}

impl OptionRow {
    fn takes(&self) -> Takes {
        match self.spelling.split_once('=') {
            Some((names, _)) if names.ends_with('[') => Takes::AttachedValue,
            Some(_) => Takes::Value,
            None if self.spelling.ends_with(']') => Takes::AttachedValue,
            None => Takes::Nothing,
        }
    }

    fn names(&self) -> impl Iterator<Item = &'static [u8]> {
        self.spelling.as_bytes().split(|&byte| byte == b' ').map(|name| {
            &name[..name.iter().position(|byte| matches!(byte, b'=' | b'[')).unwrap_or(name.len())]
        })
    }
}

/// Parses as `getopt_long` does. An option that is not in the table is declined.
pub fn parse<'a, T: Table>(
    arguments: &'a [Vec<u8>],
    order: Order,
    task: &Task,
) -> Result<Parsed<'a, T>> {
    let Parsed { options, operands, wants_help } = parse_rows(T::ROWS, arguments, order, task)?;
    let options = options.into_iter().map(|(row, value)| (T::VARIANTS[row], value)).collect();
    Ok(Parsed { options, operands, wants_help })
}

/// Each option is the number of its row, so that all the tables share one copy of this code.
fn parse_rows<'a>(
    rows: Rows,
    arguments: &'a [Vec<u8>],
    order: Order,
    task: &Task,
) -> Result<Parsed<'a, usize>> {
    let parsed = Parsed { options: Vec::new(), operands: Vec::new(), wants_help: false };
    let mut parser = Parser { rows, task, rest: arguments.iter(), parsed };
    while let Some(argument) = parser.rest.next() {
        match &argument[..] {
            b"--" => break,
            b"--help" => return Ok(Parsed { wants_help: true, ..parser.parsed }),
            [b'-', b'-', ..] => parser.long(argument)?,
            [b'-', letters @ ..] if !letters.is_empty() => parser.short(letters)?,
            operand => {
                parser.parsed.operands.push(operand);
                if order == Order::First {
                    break;
                }
            }
        }
    }
    parser.parsed.operands.extend(parser.rest.map(Vec::as_slice));
    Ok(parser.parsed)
}

type Rows = &'static [OptionRow];

struct Parser<'a, 't> {
    rows: Rows,
    task: &'t Task,
    rest: std::slice::Iter<'a, Vec<u8>>,
    parsed: Parsed<'a, usize>,
}

impl<'a> Parser<'a, '_> {
    fn add(&mut self, row: usize, value: Option<&'a [u8]>) -> Result {
        if self.parsed.options.len() == MAX_OPTIONS {
            return Err(Failure::usage(format_args!("more than {MAX_OPTIONS} options")));
        }
        self.parsed.options.push((row, value));
        Ok(self.task.check()?)
    }

    fn long(&mut self, argument: &'a [u8]) -> Result {
        let (name, attached) = match argument.split_once_str("=") {
            Some((name, value)) => (name, Some(value)),
            None => (argument, None),
        };
        let row = find(self.rows, name).or_else(|| find_abbreviated(self.rows, name));
        let row = row.ok_or_else(|| unknown(name))?;
        let complaint = |what| Failure::usage(format_args!("option '{}' {what}", name.as_bstr()));
        let value = match (self.rows[row].takes(), attached) {
            (Takes::Nothing, Some(_)) => return Err(complaint("doesn't allow an argument")),
            (Takes::Value, None) => {
                Some(&self.rest.next().ok_or_else(|| complaint("requires an argument"))?[..])
            }
            _ => attached,
        };
        self.add(row, value)
    }

    fn short(&mut self, mut letters: &'a [u8]) -> Result {
        while let [letter, rest @ ..] = letters {
            let digits = letters.iter().take_while(|byte| byte.is_ascii_digit()).count();
            if digits > 0
                && let Some(row) = find(self.rows, b"-NUM")
            {
                self.add(row, Some(&letters[..digits]))?;
                letters = &letters[digits..];
                continue;
            }
            let name = [b'-', *letter];
            let row = find(self.rows, &name).ok_or_else(|| unknown(&name))?;
            let value = match self.rows[row].takes() {
                Takes::Nothing => None,
                _ if !rest.is_empty() => Some(rest),
                Takes::AttachedValue => None,
                Takes::Value => Some(self.value_of(*letter)?),
            };
            self.add(row, value)?;
            letters = if value.is_some() { &[] } else { rest };
        }
        Ok(())
    }

    fn value_of(&mut self, letter: u8) -> Result<&'a [u8]> {
        let missing = || format!("option requires an argument -- '{}'", char::from(letter));
        Ok(self.rest.next().ok_or_else(|| Failure::Usage(missing()))?)
    }
}

fn find(rows: Rows, name: &[u8]) -> Option<usize> {
    rows.iter().position(|row| row.names().any(|known| known == name))
}

/// A prefix that ends where a word does may be a whole option that the table lacks.
fn find_abbreviated(rows: Rows, prefix: &[u8]) -> Option<usize> {
    let extends =
        |name: &[u8]| name.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(b"-"));
    let mut rows = rows.iter().enumerate().filter(|(_, row)| row.names().any(extends));
    let (only, _) = rows.next()?;
    rows.next().is_none().then_some(only)
}

fn unknown(name: &[u8]) -> Failure {
    Failure::declined(format_args!("option {}", super::quote::always(name)))
}

/// The value of an option that names one of a few choices, which may be abbreviated.
pub fn choice<T: Copy + PartialEq>(option: &str, value: &[u8], choices: &[(&str, T)]) -> Result<T> {
    let exact = choices.iter().find(|(name, _)| name.as_bytes() == value);
    let mut begun = choices.iter().filter(|(name, _)| name.as_bytes().starts_with(value));
    let problem = match (exact, begun.next()) {
        (Some(&(_, chosen)), _) => return Ok(chosen),
        (_, Some(&(_, first))) if begun.all(|&(_, other)| other == first) => return Ok(first),
        (_, Some(_)) => "ambiguous",
        (_, None) => "invalid",
    };
    let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
    let (value, names) = (super::quote::curly(value), names.join(", "));
    Err(Failure::Usage(format!(
        "{problem} argument {value} for ‘{option}’\nValid arguments: {names}"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    options! { enum Flag {
        All = "-a --all", "";
        Lines = "-n --lines=NUM", "";
        InPlace = "-i --in-place[=SUFFIX]", "";
        Context = "-NUM", "";
    }}

    fn words(line: &str) -> Vec<Vec<u8>> {
        line.split(' ').map(Vec::from).collect()
    }

    #[test]
    fn options_cluster_take_values_and_mix_with_operands() {
        let arguments = words("x -an 3 --lin=4 -i.bak -i -12a - -- -a");
        let parsed = parse::<Flag>(&arguments, Order::Anywhere, &Task::new(None)).expect("valid");
        let expected: [(Flag, Option<&[u8]>); 7] = [
            (Flag::All, None),
            (Flag::Lines, Some(b"3")),
            (Flag::Lines, Some(b"4")),
            (Flag::InPlace, Some(b".bak")),
            (Flag::InPlace, None),
            (Flag::Context, Some(b"12")),
            (Flag::All, None),
        ];
        assert_eq!(parsed.options, expected);
        assert_eq!(parsed.operands, [&b"x"[..], b"-", b"-a"]);
    }

    #[test]
    fn what_the_table_lacks_is_declined() {
        for line in ["-z", "--in", "--nothing"] {
            let arguments = words(line);
            let result = parse::<Flag>(&arguments, Order::Anywhere, &Task::new(None));
            assert!(matches!(result, Err(Failure::Declined(_))), "{line}");
        }
    }
}
