//! A builtin's words, and how its options are read.

use std::cell::{Ref, RefCell};
use std::fmt::Display;

use belay_gate::{Lease, Stop, Task};
use bstr::{BStr, ByteSlice};

use crate::expand::text::parse_number;
use crate::interpreter::{Flow, Item, Shell, Unwind, recover};

/// The most option letters in one call. Each takes many times its own size to remember.
pub(super) const MAX_OPTIONS: usize = 4096;

/// The expanded elements of an operand such as `name=(a b)`.
pub(crate) struct ArrayOperand {
    /// Which of the words it is.
    pub position: usize,
    items: RefCell<(Vec<Item>, Lease)>,
}

impl ArrayOperand {
    pub fn new(position: usize, items: Vec<Item>, task: &Task) -> Result<Self, Stop> {
        let lease = task.hold(Item::size_of_all(&items))?;
        Ok(Self { position, items: RefCell::new((items, lease)) })
    }

    pub fn items(&self) -> Ref<'_, [Item]> {
        Ref::map(self.items.borrow(), |(items, _)| items.as_slice())
    }

    /// Hands the elements over to be stored, so that a large array is not held twice.
    pub(super) fn take(&self) -> Vec<Item> {
        self.items.take().0
    }

    pub fn name<'w>(&self, words: &'w [Vec<u8>]) -> &'w [u8] {
        words[self.position].split(|byte| b"+=".contains(byte)).next().unwrap_or_default()
    }
}

pub(crate) struct Call<'a> {
    /// The first is the builtin's name.
    pub words: &'a [Vec<u8>],
    pub arrays: &'a [ArrayOperand],
}

/// The options of a call, in order, and what follows them.
#[derive(Default)]
pub(super) struct Parsed<'a> {
    given: Vec<(u8, &'a [u8])>,
    /// The letters that came after a `+`.
    pub negated: Vec<u8>,
    pub operands: &'a [Vec<u8>],
}

impl<'a> Parsed<'a> {
    pub fn has(&self, letter: u8) -> bool {
        self.value(letter).is_some()
    }

    pub fn value(&self, letter: u8) -> Option<&'a [u8]> {
        self.given.iter().rfind(|(given, _)| *given == letter).map(|(_, value)| *value)
    }

    /// The options in the order given, each with its value.
    pub fn all(&self) -> &[(u8, &'a [u8])] {
        &self.given
    }

    /// Whichever of `letters` came last.
    pub fn last_of(&self, letters: &[u8]) -> Option<u8> {
        self.given.iter().map(|(letter, _)| *letter).rfind(|letter| letters.contains(letter))
    }
}

impl<'a> Call<'a> {
    pub(super) fn name(&self) -> &'a BStr {
        self.words[0].as_bstr()
    }

    pub(super) fn arguments(&self) -> &'a [Vec<u8>] {
        &self.words[1..]
    }

    /// The arguments of a builtin that has no options, less a leading `--`.
    pub(super) fn operands(&self) -> &'a [Vec<u8>] {
        match self.arguments() {
            [first, rest @ ..] if first == b"--" => rest,
            all => all,
        }
    }

    /// Reads options as `getopts` would with `spec`. A leading `+` also allows `+x`.
    pub(super) fn parse(&self, shell: &Shell, spec: &str) -> Flow<Parsed<'a>> {
        let mut parsed = Parsed { operands: self.arguments(), ..Parsed::default() };
        while let Some([sign, letters @ ..]) = parsed.operands.first().map(Vec::as_slice)
            && (*sign == b'-' || (*sign == b'+' && spec.starts_with('+')))
            && !letters.is_empty()
        {
            parsed.operands = &parsed.operands[1..];
            if letters == b"-" {
                break;
            }
            if letters == b"-help" {
                self.show_help(shell)?;
                return Err(Unwind::Abort(2));
            }
            self.parse_cluster(shell, spec.as_bytes(), *sign, letters, &mut parsed)?;
        }
        Ok(parsed)
    }

    fn parse_cluster(
        &self,
        shell: &Shell,
        spec: &[u8],
        sign: u8,
        mut letters: &'a [u8],
        parsed: &mut Parsed<'a>,
    ) -> Flow<()> {
        while let Some(&letter) = letters.split_off_first() {
            self.limit_options(shell, parsed.given.len() + parsed.negated.len() + 1)?;
            let spelling = [sign, letter];
            let Some(position) = spec.find_byte(letter).filter(|_| letter.is_ascii_alphabetic())
            else {
                return self.misuse(shell, format_args!("{}: invalid option", spelling.as_bstr()));
            };
            if sign == b'+' {
                parsed.negated.push(letter);
            } else if spec.get(position + 1) != Some(&b':') {
                parsed.given.push((letter, b""));
            } else if !letters.is_empty() {
                parsed.given.push((letter, std::mem::take(&mut letters)));
            } else if let Some(value) = parsed.operands.split_off_first() {
                parsed.given.push((letter, value));
            } else {
                return self.misuse(
                    shell,
                    format_args!("{}: option requires an argument", spelling.as_bstr()),
                );
            }
        }
        Ok(())
    }

    pub(super) fn limit_options(&self, shell: &Shell, count: usize) -> Flow<()> {
        if count > MAX_OPTIONS { self.misuse(shell, "too many options") } else { Ok(()) }
    }

    pub(super) fn show_help(&self, shell: &Shell) -> Flow {
        let summary = super::find(self.name()).map_or("", |builtin| builtin.summary);
        print_lines(shell, [format!("{}: {summary}", self.name())])
    }

    /// Fails with status 1.
    pub(super) fn fail<T>(&self, shell: &Shell, message: impl Display) -> Flow<T> {
        shell.fail(format_args!("{}: {message}", self.name()))
    }

    /// Fails with `operand: problem`.
    pub(super) fn reject<T>(
        &self,
        shell: &Shell,
        operand: &[u8],
        problem: impl Display,
    ) -> Flow<T> {
        self.fail(shell, format_args!("{}: {problem}", operand.as_bstr()))
    }

    /// Fails with status 2.
    pub(super) fn misuse<T>(&self, shell: &Shell, message: impl Display) -> Flow<T> {
        shell.fail_with(2, format_args!("{}: {message}", self.name()))
    }

    /// The value of an option that takes a number.
    pub(super) fn number<T: std::str::FromStr>(
        &self,
        shell: &Shell,
        text: Option<&[u8]>,
    ) -> Flow<Option<T>> {
        let parse = |text| {
            parse_number(text).map_or_else(|| self.reject(shell, text, "invalid number"), Ok)
        };
        text.map(parse).transpose()
    }
}

/// Acts on every operand even if some fail, and returns the last failure's status.
pub(super) fn for_each<T>(
    shell: &mut Shell,
    operands: impl IntoIterator<Item = T>,
    mut act: impl FnMut(&mut Shell, T) -> Flow,
) -> Flow {
    operands.into_iter().try_fold(0, |status, operand| {
        shell.caller.task().check()?;
        recover(act(shell, operand)).map(|latest| if latest == 0 { status } else { latest })
    })
}

/// Prints each of `lines` with a newline.
pub(super) fn print_lines(
    shell: &Shell,
    lines: impl IntoIterator<Item = impl AsRef<[u8]>>,
) -> Flow {
    try_print_lines(shell, lines.into_iter().map(Ok))
}

/// The same for lines whose making can be stopped.
pub(super) fn try_print_lines(
    shell: &Shell,
    lines: impl IntoIterator<Item = Result<impl AsRef<[u8]>, Stop>>,
) -> Flow {
    const BATCH: usize = 64 << 10;
    let mut text = Vec::new();
    for line in lines {
        let line = line?;
        if text.len() + line.as_ref().len() > BATCH {
            shell.print(std::mem::take(&mut text))?;
            shell.print(line)?;
        } else {
            text.extend_from_slice(line.as_ref());
        }
        text.push(b'\n');
    }
    if text.is_empty() { Ok(0) } else { shell.print(text) }
}
