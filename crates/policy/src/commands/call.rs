//! Sorts a command's arguments into options and operands, so that a rule for `rm -rf` also catches
//! `rm -f -r` and `rm --recursive --force`.

use std::cell::OnceCell;

use bstr::ByteSlice;

use crate::glob::{self, Mode};
use crate::names::last_name;
use crate::programs::{self, Program, Style};

/// Each letter of `-abc` is an option, so one long word could otherwise take gigabytes.
const MOST_FLAGS: usize = 1 << 16;

/// A command that is being judged. What several rules need of it is worked out once.
pub(super) struct Invocation<'a, W> {
    pub program: &'a [u8],
    pub arguments: &'a [W],
    call: OnceCell<Option<Call<'a>>>,
    line: OnceCell<Vec<u8>>,
}

impl<'a, W: AsRef<[u8]>> Invocation<'a, W> {
    pub fn of(words: &'a [W]) -> Option<Self> {
        let (program, arguments) = words.split_first()?;
        let (call, line) = Default::default();
        Some(Invocation { program: program.as_ref(), arguments, call, line })
    }

    /// Its options and operands. `None` if it has more options than [`MOST_FLAGS`].
    pub fn call(&self) -> Option<&Call<'a>> {
        let arguments = self.arguments.iter().map(AsRef::as_ref);
        self.call.get_or_init(|| Call::parse(last_name(self.program), arguments)).as_ref()
    }

    /// The same command, with its program named without a folder.
    pub fn by_last_name(&self) -> Self {
        let (call, line) = Default::default();
        Invocation { program: last_name(self.program), arguments: self.arguments, call, line }
    }

    /// Whether it only asks for help, or for a dry run.
    pub fn is_rehearsal(&self) -> bool {
        let Some(call) = self.call() else { return false };
        let long_flags = || call.flags.iter().filter(|flag| flag.is_long);
        let is_dry_run = |option: &[u8]| {
            let is_about_it =
                |flag: &&Flag| flag.name.strip_prefix(b"no-").unwrap_or(flag.name) == option;
            long_flags().rfind(is_about_it).is_some_and(|flag| {
                let value = flag.value.or(flag.possible_value);
                flag.name == option && !matches!(value, Some(b"false" | b"none" | b"0" | b""))
            })
        };
        long_flags().any(|flag| flag.name == b"help")
            || programs::dry_run_option(self.program).is_some_and(is_dry_run)
    }

    /// Its words joined by spaces: as written, and with the program's last name alone.
    pub fn lines(&self) -> [&[u8]; 2] {
        let words = std::iter::once(self.program).chain(self.arguments.iter().map(AsRef::as_ref));
        let line = self.line.get_or_init(|| bstr::join(" ", words));
        [line, &line[self.program.len() - last_name(self.program).len()..]]
    }
}

/// One option of a command, or of a pattern.
pub(super) struct Flag<'a> {
    /// Without dashes, and the same for every known spelling.
    name: &'a [u8],
    value: Option<&'a [u8]>,
    /// The next word, if the option is unknown to us and so might take that as its value.
    possible_value: Option<&'a [u8]>,
    is_long: bool,
    /// We do not know this long option, and the program accepts abbreviations, so it may be the
    /// start of the one that a pattern names.
    may_be_shortened: bool,
    /// It comes before the first operand.
    pub is_leading: bool,
}

/// An argument that is not an option.
pub(super) struct Operand<'a> {
    pub text: &'a [u8],
    /// The position of the option before it, if it might be that option's value.
    pub after_flag: Option<usize>,
}

/// The arguments of a command, or of a pattern, once they are sorted.
#[derive(Default)]
pub(super) struct Call<'a> {
    pub flags: Vec<Flag<'a>>,
    pub operands: Vec<Operand<'a>>,
}

impl Flag<'_> {
    /// Whether this option of a command is the one that a pattern asks for.
    pub fn satisfies(&self, wanted: &Flag) -> bool {
        let is_named = self.is_long == wanted.is_long
            && (glob::matches(wanted.name, self.name, Mode::Text)
                || self.may_be_shortened && wanted.name.starts_with(self.name));
        is_named
            && wanted.value.is_none_or(|pattern| {
                let value = self.value.or(self.possible_value);
                value.is_some_and(|value| glob::matches(pattern, value, Mode::Text))
            })
    }
}

impl<'a> Call<'a> {
    /// `None` if there are too many options.
    pub fn parse(
        program_name: &[u8],
        mut arguments: impl Iterator<Item = &'a [u8]>,
    ) -> Option<Self> {
        let mut program = Program::named(program_name);
        let mut call = Call::default();
        let (mut options_ended, mut in_subcommand, mut open_flag) = (false, false, None);
        let mut may_be_subcommand = true;
        while let Some(word) = arguments.next() {
            let is_toolchain =
                call.operands.is_empty() && programs::picks_toolchain(program_name, word);
            if !options_ended && word == b"--" {
                (options_ended, open_flag) = (true, None);
            } else if !options_ended && word.len() > 1 && word[0] == b'-' {
                let is_unlisted = call.add_options(program, word, &mut arguments)?;
                let may_take_value =
                    is_unlisted && (in_subcommand || program.style != Style::Getopt);
                open_flag = may_take_value.then(|| call.flags.len() - 1);
            } else if !is_toolchain {
                if call.operands.is_empty() && program.has_subcommands() {
                    (program, in_subcommand) = (program.after(word), true);
                }
                if let Some(position) = open_flag {
                    call.flags[position].possible_value = Some(word);
                }
                let text = match may_be_subcommand {
                    true => programs::subcommand_in_full(program_name, word),
                    false => word,
                };
                may_be_subcommand &= open_flag.is_some();
                call.operands.push(Operand { text, after_flag: open_flag.take() });
            }
        }
        Some(call)
    }

    /// Adds the one or more options in `word`. Gives true if the last is unknown to us and has no
    /// `=value`, so that the next word might be its value, and `None` if there are too many.
    fn add_options(
        &mut self,
        program: &Program,
        word: &'a [u8],
        arguments: &mut impl Iterator<Item = &'a [u8]>,
    ) -> Option<bool> {
        let is_long = word.starts_with(b"--") || program.style == Style::Words;
        let mut rest = word.strip_prefix(b"--").unwrap_or(&word[1..]);
        while self.flags.len() < MOST_FLAGS {
            let length = if is_long { rest.find_byte(b'=').unwrap_or(rest.len()) } else { 1 };
            let (name, after) = rest.split_at(length);
            let may_be_shortened = is_long && program.style == Style::Getopt && !name.is_empty();
            let known = program.option(name, may_be_shortened);
            let takes_value = known.is_some_and(|option| option.takes_value());
            let value = match after {
                [] if takes_value => arguments.next(),
                [b'=', value @ ..] => Some(value),
                _ => takes_value.then_some(after),
            };
            let name = known.map_or(name, |option| option.name());
            self.flags.push(Flag {
                name,
                value,
                possible_value: None,
                is_long: if known.is_some() { name.len() > 1 } else { is_long },
                may_be_shortened: may_be_shortened && known.is_none(),
                is_leading: self.operands.is_empty(),
            });
            if after.is_empty() || value.is_some() {
                return Some(known.is_none() && value.is_none());
            }
            rest = after;
        }
        None
    }
}
