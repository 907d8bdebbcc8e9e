//! Reading the tests, actions and options of a `find` expression.

use std::cmp::Ordering;

use belay_gate::{Errno, FileKind, Metadata, Permission, system};
use bstr::ByteSlice;

use super::exec::Command;
use super::expression::{
    Action, Clock, Expression, ModeMatch, Printed, Quantity, SECOND, Test, nanoseconds,
};
use super::parse::Parser;
use super::regex::Syntax;
use super::template::{Template, type_letter};
use crate::files::mode::ModeChange;
use crate::files::moment::moment;
use crate::files::outcome::Explain;
use crate::format::zoned;
use crate::matching::Wildcard;
use crate::support::options::Table;
use crate::support::quote;
use crate::support::walk::Follow;
use crate::{Context, Failure, Result, options};

options! { pub(super) enum Primary {
    Name = "-name -iname", "PATTERN: the name matches; with i, in any case";
    Path = "-path -ipath -wholename -iwholename", "PATTERN: the whole path matches";
    LinkText = "-lname -ilname", "PATTERN: the text of a symbolic link matches";
    Regex = "-regex -iregex", "REGEX: the whole path matches";
    Kind = "-type -xtype", "LIST: it is one of f, d, l, p, s, b, c; with x, across a link";
    Empty = "-empty", "it is an empty file or folder";
    Size = "-size", "[+-]N[cwbkMG]: its size, rounded up, is over, under or exactly N";
    Days = "-mtime -atime -ctime", "[+-]N: it was modified, read or changed N days ago";
    Minutes = "-mmin -amin -cmin", "[+-]N: the same in minutes";
    Newer = "-newer -anewer -cnewer", "FILE: that happened after FILE was modified";
    NewerThan = "-newerXY", "FILE: its time X (a, c, m) is after time Y of FILE, or after a date (t)";
    Mode = "-perm", "[-/]MODE: it has exactly, all or any of these bits";
    Access = "-readable -writable -executable", "this user may do that";
    Owner = "-user -group", "NAME: it belongs to NAME";
    NoOwner = "-nouser -nogroup", "its owner or group has no name";
    Number = "-uid -gid -links -inum", "[+-]N: it has this number";
    SameFile = "-samefile", "FILE: it is another name of FILE";
    Constant = "-true -false", "always or never";
    Print = "-print -print0 -fprint -fprint0", "print the path; with 0, end it with NUL; with f, to FILE";
    Printf = "-printf -fprintf", "[FILE] FORMAT: print facts such as %p, %f, %s and %T@";
    List = "-ls -fls", "[FILE]: print a line like that of ls -dils";
    Run = "-exec -execdir -ok -okdir", "COMMAND ; or COMMAND {} +: run it; with dir, in the file's folder";
    Delete = "-delete", "remove it, which implies -depth";
    Prune = "-prune", "keep out of this folder";
    Quit = "-quit", "stop at once";
    Depth = "-maxdepth -mindepth", "N: go no deeper than N, or act on nothing above N";
    ContentsFirst = "-depth -d", "take a folder after what is in it";
    OneDevice = "-xdev -mount", "keep out of other file systems";
    Follow = "-follow", "follow symbolic links, as -L does";
    DayStart = "-daystart", "count days and minutes from the end of today";
    Syntax = "-regextype", "NAME: emacs, posix-basic, posix-extended, sed, grep or egrep";
    Race = "-ignore_readdir_race -noignore_readdir_race", "pass over files that vanish, or not";
    Nothing = "-noleaf -nowarn", "has no effect";
}}

/// What GNU `find` has and this one lacks.
const DECLINED: &str = "-fstype -context -files0-from -used -warn -version --version";
const DAY: i128 = 86_400 * SECOND;
const KINDS: [FileKind; 7] = [
    FileKind::File,
    FileKind::Folder,
    FileKind::Link,
    FileKind::Fifo,
    FileKind::Socket,
    FileKind::BlockDevice,
    FileKind::CharacterDevice,
];

impl<'a> Parser<'a> {
    pub(super) fn primary(&mut self, word: &'a [u8]) -> Result<Expression> {
        self.context.reserve_for_parsing(word.len())?;
        let is_among = |names: &str| names.split(' ').any(|name| name.as_bytes() == word);
        let primary = match Primary::ROWS.iter().position(|row| is_among(row.spelling)) {
            Some(row) => Primary::VARIANTS[row],
            None if word.len() == 8 && word.starts_with(b"-newer") => Primary::NewerThan,
            None if is_among("-help --help") => return Err(self.context.show_help()),
            None if is_among(DECLINED) => return Err(Failure::declined(word.as_bstr())),
            None => return Err(unknown(word)),
        };
        if let Some(action) = self.action(primary, word)? {
            self.has_action |= !matches!(action, Action::Prune | Action::Quit);
            return Ok(Expression::Action(action));
        }
        self.test(primary, word).map(Expression::Test)
    }

    fn action(&mut self, primary: Primary, word: &'a [u8]) -> Result<Option<Action>> {
        Ok(Some(match primary {
            Primary::Print => {
                let terminator = if word.ends_with(b"0") { 0 } else { b'\n' };
                Action::Print(self.output(word)?, Printed::Path { terminator })
            }
            Primary::Printf => {
                let (output, format) = (self.output(word)?, self.argument()?);
                self.context.reserve_for_parsing(format.len())?;
                Action::Print(output, Printed::Template(Template::parse(format)?))
            }
            Primary::List => Action::Print(self.output(word)?, Printed::Listing),
            Primary::Run => {
                self.search.commands.push(Command::parse(self.context, word, &mut self.rest)?);
                Action::Run(self.search.commands.len() - 1)
            }
            Primary::Delete => {
                self.deletes = true;
                Action::Delete
            }
            Primary::Prune => {
                self.prunes = true;
                Action::Prune
            }
            Primary::Quit => Action::Quit,
            _ => return Ok(None),
        }))
    }

    fn output(&mut self, word: &[u8]) -> Result<Option<usize>> {
        let name = if word.starts_with(b"-f") { self.argument()? } else { b"/dev/stdout" };
        let outputs = &mut self.search.outputs;
        if name != b"/dev/stdout" && !outputs.contains(&name) {
            outputs.push(name);
        }
        Ok(outputs.iter().position(|known| *known == name))
    }

    fn test(&mut self, primary: Primary, word: &[u8]) -> Result<Test> {
        let initial = word[1];
        Ok(match primary {
            Primary::Name => self.wildcard(initial == b'i', Test::Name)?,
            Primary::Path => self.path(word)?,
            Primary::LinkText => self.wildcard(initial == b'i', Test::LinkText)?,
            Primary::Regex => {
                let pattern = self.argument()?;
                Test::Regex(self.syntax.compile(pattern, initial == b'i', self.context)?)
            }
            Primary::Kind if initial == b'x' => Test::OtherKind(kinds(word, self.argument()?)?),
            Primary::Kind => Test::Kind(kinds(word, self.argument()?)?),
            Primary::Empty => Test::Empty,
            Primary::Size => size(self.argument()?)?,
            Primary::Days | Primary::Minutes => self.age(word, primary == Primary::Days)?,
            Primary::Newer => {
                self.newer(word, if initial == b'n' { b'm' } else { initial }, b'm')?
            }
            Primary::NewerThan => self.newer(word, word[6], word[7])?,
            Primary::Mode => mode(self.context, self.argument()?)?,
            Primary::Access => Test::Access(match initial {
                b'r' => Permission::READ_OK,
                b'w' => Permission::WRITE_OK,
                _ => Permission::EXEC_OK,
            }),
            Primary::Owner => owner(initial == b'u', self.argument()?)?,
            Primary::NoOwner if word == b"-nouser" => Test::NoUser,
            Primary::NoOwner => Test::NoGroup,
            Primary::Number => {
                let quantity = match initial {
                    b'u' => Quantity::User,
                    b'g' => Quantity::Group,
                    b'l' => Quantity::Links,
                    _ => Quantity::Inode,
                };
                let argument = self.argument()?;
                let (order, digits) = comparison(argument);
                Test::Number(quantity, order, number(digits).ok_or_else(|| self.invalid(argument))?)
            }
            Primary::SameFile => Test::SameFile(self.reference()?.id),
            Primary::Constant => Test::Constant(initial == b't'),
            option => self.option(option, word).map(|()| Test::Constant(true))?,
        })
    }

    fn option(&mut self, primary: Primary, word: &[u8]) -> Result {
        match primary {
            Primary::Depth => {
                let argument = self.argument()?;
                let depth = number::<u32>(argument).ok_or_else(|| {
                    let (name, got) = (word.as_bstr(), quote::curly(argument));
                    Failure::fatal(format!(
                        "Expected a positive decimal integer argument to {name}, but got {got}"
                    ))
                })?;
                let settings = &mut self.search.settings;
                *(if word == b"-maxdepth" {
                    &mut settings.max_depth
                } else {
                    &mut settings.min_depth
                }) = depth as usize;
            }
            Primary::ContentsFirst => self.search.settings.contents_first = true,
            Primary::OneDevice => self.search.settings.stays_on_device = true,
            Primary::Follow => self.search.settings.follow = Follow::Always,
            Primary::Race => self.search.settings.ignores_vanished = word[1] == b'i',
            Primary::Syntax => self.syntax = Syntax::named(self.argument()?)?,
            Primary::DayStart => {
                let now = zoned(system::now(), &self.context.time_zone());
                let start = now.and_then(|now| now.start_of_day().ok());
                self.origin =
                    start.map_or(self.origin, |start| start.timestamp().as_nanosecond() + DAY);
            }
            _ => {}
        }
        Ok(())
    }

    fn wildcard(&mut self, ignore_case: bool, test: fn(Wildcard) -> Test) -> Result<Test> {
        let pattern = self.argument()?;
        Ok(if breaks_off(pattern) {
            Test::Constant(false)
        } else {
            test(self.context.wildcard(pattern, ignore_case)?)
        })
    }

    fn path(&mut self, word: &[u8]) -> Result<Test> {
        if let Some(pattern) = self.rest.first()
            && pattern.ends_with(b"/")
            && !self.search.starts.contains(&&pattern[..])
        {
            let (name, pattern) = (word.as_bstr(), pattern.as_bstr());
            let warning = format!(
                "warning: {name} {pattern} will not match anything because it ends with /."
            );
            self.search.warnings.push(warning);
        }
        self.wildcard(word[1] == b'i', Test::Path)
    }

    fn age(&mut self, word: &[u8], in_days: bool) -> Result<Test> {
        let clock = Clock::named(word[1]).ok_or_else(|| unknown(word))?;
        let argument = self.argument()?;
        let (order, digits) = comparison(argument);
        let count = number::<f64>(digits).map(|count| count.min(1e18));
        let unit = if in_days { DAY } else { 60 * SECOND };
        let then =
            self.origin - (count.ok_or_else(|| self.invalid(argument))? * unit as f64) as i128;
        // Part of a day is dropped, while part of a minute counts as a whole one.
        let earliest = if in_days { then - DAY } else { then };
        Ok(match order {
            Ordering::Less => Test::Time(clock, then - if in_days { SECOND } else { 0 }, i128::MAX),
            Ordering::Equal => Test::Time(clock, earliest, earliest + unit),
            Ordering::Greater => Test::Time(clock, i128::MIN, earliest - 1),
        })
    }

    fn newer(&mut self, word: &[u8], own: u8, other: u8) -> Result<Test> {
        if own == b'B' || other == b'B' {
            return Err(Failure::declined(word.as_bstr()));
        }
        let clock = Clock::named(own).filter(|_| own != b't').ok_or_else(|| unknown(word))?;
        let after = match other {
            b't' => {
                let date = self.argument()?;
                let invalid = || {
                    format!(
                        "I cannot figure out how to interpret {} as a date or time",
                        quote::curly(date)
                    )
                };
                moment(self.context, date, system::now())?
                    .ok_or_else(|| Failure::fatal(invalid()))?
            }
            _ => Clock::named(other).ok_or_else(|| unknown(word))?.of(&self.reference()?),
        };
        Ok(Test::Time(clock, nanoseconds(after), i128::MAX))
    }

    fn reference(&mut self) -> Result<Metadata> {
        let (name, caller) = (self.argument()?, &self.context.caller);
        let found = match caller.metadata_of(name, self.search.settings.follow != Follow::Never) {
            Err(error) if error.errno() == Errno::NOENT => caller.link_metadata(name),
            found => found,
        };
        found.explain(|| quote::curly(name))
    }
}

fn unknown(word: &[u8]) -> Failure {
    Failure::fatal(format_args!("unknown predicate `{}'", word.as_bstr()))
}

/// A pattern that ends inside a range or an escape matches nothing, unlike in the shell.
fn breaks_off(mut pattern: &[u8]) -> bool {
    let after_last_close = pattern.rsplit(|&byte| byte == b']').next().map_or(0, <[u8]>::len);
    while let Some(&byte) = pattern.split_off_first() {
        match byte {
            b'\\' if pattern.split_off_first().is_none() => return true,
            b'[' if pattern.len() < after_last_close && matches!(pattern, [_, .., b'-']) => {
                return true;
            }
            _ => {}
        }
    }
    false
}

fn comparison(argument: &[u8]) -> (Ordering, &[u8]) {
    match argument {
        [b'+', rest @ ..] => (Ordering::Greater, rest),
        [b'-', rest @ ..] => (Ordering::Less, rest),
        _ => (Ordering::Equal, argument),
    }
}

fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    digits.first().filter(|first| first.is_ascii_digit() || **first == b'.')?;
    digits.to_str().ok()?.parse().ok()
}

fn kinds(word: &[u8], list: &[u8]) -> Result<Vec<FileKind>> {
    let name = word.as_bstr();
    let mut kinds = Vec::new();
    for item in list.split_str(",") {
        let named = |letter| KINDS.into_iter().find(|&kind| type_letter(kind) == letter);
        let complaint = match (item, item.first().copied().and_then(named)) {
            ([], _) if list.is_empty() => {
                format!("Arguments to {name} should contain at least one letter")
            }
            ([], _) => format!("A file type is missing from the list argument to {name}"),
            ([letter, ..], None) => format!("Unknown argument to {name}: {}", [*letter].as_bstr()),
            ([_], Some(kind)) if !kinds.contains(&kind) => {
                kinds.push(kind);
                continue;
            }
            ([_], _) => {
                format!("Duplicate file type '{}' in the argument list to {name}.", item.as_bstr())
            }
            _ => format!("Must separate multiple arguments to {name} using: ','"),
        };
        return Err(Failure::fatal(complaint));
    }
    Ok(kinds)
}

fn size(argument: &[u8]) -> Result<Test> {
    let (count, unit) = match argument {
        [] => return Err(Failure::fatal("invalid null argument to -size")),
        [.., b'0'..=b'9'] => (argument, 512),
        [count @ .., b'b'] => (count, 512),
        [count @ .., b'c'] => (count, 1),
        [count @ .., b'w'] => (count, 2),
        [count @ .., b'k'] => (count, 1 << 10),
        [count @ .., b'M'] => (count, 1 << 20),
        [count @ .., b'G'] => (count, 1 << 30),
        [.., other] => {
            return Err(Failure::fatal(format!("invalid -size type `{}'", [*other].as_bstr())));
        }
    };
    let (order, digits) = comparison(count);
    let invalid = || Failure::fatal(format!("Invalid argument `{}' to -size", argument.as_bstr()));
    Ok(Test::Number(Quantity::Size(unit), order, number(digits).ok_or_else(invalid)?))
}

fn mode(context: &Context, argument: &[u8]) -> Result<Test> {
    let (how, text) = match argument {
        [b'-', text @ ..] => (ModeMatch::All, text),
        [b'/', text @ ..] => (ModeMatch::Any, text),
        text => (ModeMatch::Exactly, text),
    };
    let change =
        ModeChange::read(context, text)?.filter(|_| !matches!(argument, [b'+', b'0'..=b'7', ..]));
    let change =
        change.ok_or_else(|| Failure::fatal(format!("invalid mode {}", quote::curly(argument))))?;
    Ok(Test::Mode(how, [false, true].map(|is_folder| change.apply(0, is_folder, 0))))
}

fn owner(is_user: bool, name: &[u8]) -> Result<Test> {
    let (quantity, id, what) = match is_user {
        true => (Quantity::User, system::user_by_name(name).map(|user| user.id), "a known user"),
        false => (Quantity::Group, system::group_by_name(name), "an existing group"),
    };
    let unknown = || Failure::fatal(format!("{} is not the name of {what}", quote::curly(name)));
    Ok(Test::Number(
        quantity,
        Ordering::Equal,
        id.or_else(|| number(name)).ok_or_else(unknown)?.into(),
    ))
}
