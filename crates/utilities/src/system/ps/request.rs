//! The command line of `ps`, in both its styles.

use belay_gate::system;
use bstr::ByteSlice;

use super::process::Process;
use crate::support::options::{Order, Parsed};
use crate::support::quote;
use crate::{Context, Failure, Result, options};

options! { pub(super) enum Flag {
    Every = "-e -A", "every process";
    OnTerminals = "-a", "every process with a terminal, except session leaders";
    Id = "-p --pid=LIST", "the processes with these ids";
    Parent = "--ppid=LIST", "the children of these";
    User = "-u --user=LIST", "the processes that run as these users";
    RealUser = "-U --User=LIST", "the processes that these users started";
    Name = "-C=LIST", "the processes with these names";
    Full = "-f", "add the user, the parent, the start and the arguments";
    Format = "-o --format=LIST", "these columns, such as pid,user,stat,%cpu,rss,etime,args";
    Sort = "--sort=LIST", "order by these columns; a leading - reverses one";
    NoHeadings = "--no-headers --no-heading --no-header", "leave out the headings";
    Wide = "-w", "do not cut lines at the terminal's edge";
}}

enum Criterion {
    Id(i64),
    Parent(i64),
    User(u32),
    RealUser(u32),
    Name(String),
}

pub(super) struct Request {
    /// The options without a dash, as in `ps aux`.
    letters: Vec<u8>,
    shows_every: bool,
    shows_terminals: bool,
    criteria: Vec<Criterion>,
    pub columns: Vec<String>,
    pub order: Vec<String>,
    pub has_headings: bool,
    pub is_wide: bool,
}

impl Request {
    pub(super) fn parse(context: &Context) -> Result<Self> {
        context.reserve_for_parsing(context.arguments.iter().map(Vec::len).sum())?;
        let (letters, arguments) = take_bare_options(context.arguments)?;
        let parsed = context.parse_from::<Flag>(&arguments, Order::Anywhere)?;
        let mut criteria = Vec::new();
        for flag in [Flag::Id, Flag::Parent, Flag::User, Flag::RealUser, Flag::Name] {
            for item in list(&parsed, flag) {
                context.task().check()?;
                criteria.push(Criterion::parse(flag, item)?);
            }
        }
        for operand in &parsed.operands {
            let unknown = || Failure::declined(format_args!("argument {}", quote::always(operand)));
            for item in operand.to_str_lossy().split(',') {
                criteria.push(Criterion::Id(item.parse().map_err(|_| unknown())?));
            }
        }
        let usual = match (letters.contains(&b'u'), parsed.has(Flag::Full)) {
            (true, _) => "user pid %cpu %mem vsz rss tname stat start_time bsdtime args",
            (_, true) => "user=UID pid ppid c stime tname time cmd",
            _ if letters.is_empty() && parsed.operands.is_empty() => "pid tname time ucmd",
            _ => "pid tname stat bsdtime args",
        };
        let chosen = Some(list(&parsed, Flag::Format)).filter(|columns| !columns.is_empty());
        Ok(Self {
            shows_every: parsed.has(Flag::Every)
                || (letters.contains(&b'a') && letters.contains(&b'x')),
            shows_terminals: parsed.has(Flag::OnTerminals),
            criteria,
            columns: chosen.unwrap_or_else(|| usual.split(' ').map(String::from).collect()),
            order: list(&parsed, Flag::Sort),
            has_headings: !parsed.has(Flag::NoHeadings) && !letters.contains(&b'h'),
            is_wide: parsed.has(Flag::Wide) || letters.contains(&b'w'),
            letters,
        })
    }

    /// The ids that were asked for.
    pub(super) fn ids(&self) -> impl Iterator<Item = u32> {
        self.criteria.iter().filter_map(|criterion| match criterion {
            Criterion::Id(id) => u32::try_from(*id).ok(),
            _ => None,
        })
    }

    pub(super) fn selects(&self, process: &Process, own_terminal: i64) -> bool {
        let (is_own, has_terminal) = (process.user == system::user_id(), process.terminal != 0);
        let is_in_group = if self.shows_every {
            true
        } else if self.shows_terminals {
            has_terminal && process.session != i64::from(process.id)
        } else if self.letters.contains(&b'a') {
            has_terminal
        } else if self.letters.contains(&b'x') {
            is_own
        } else {
            let is_near = if self.letters.is_empty() {
                process.terminal == own_terminal
            } else {
                has_terminal
            };
            self.criteria.is_empty() && is_own && is_near
        };
        is_in_group || self.criteria.iter().any(|criterion| criterion.matches(process))
    }
}

/// Takes the letters of a first argument such as `aux`. A final `o` or `p` becomes a dashed option.
fn take_bare_options(arguments: &[Vec<u8>]) -> Result<(Vec<u8>, Vec<Vec<u8>>)> {
    let (letters, rest) = match arguments.split_first() {
        Some((first, rest)) if first.starts_with(b"-aux") => (&first[1..], rest),
        Some((first, rest)) if first.first().is_some_and(u8::is_ascii_alphabetic) => {
            (&first[..], rest)
        }
        _ => return Ok((Vec::new(), arguments.to_vec())),
    };
    if letters.contains(&b'e') {
        return Err(Failure::fatal("option 'e' is refused: environments are never shown"));
    }
    let (plain, dashed) = match letters {
        [plain @ .., last @ (b'o' | b'p')] => (plain, Some(vec![b'-', *last])),
        plain => (plain, None),
    };
    match plain.iter().find(|letter| !b"auxwh".contains(letter)) {
        Some(&letter) => {
            Err(Failure::declined(format_args!("option {}", quote::always(&[letter]))))
        }
        None => Ok((letters.to_vec(), dashed.into_iter().chain(rest.iter().cloned()).collect())),
    }
}

/// The items of every use of an option.
fn list(parsed: &Parsed<Flag>, flag: Flag) -> Vec<String> {
    let items = parsed
        .values(flag)
        .flat_map(|value| value.trim_ascii().split(|byte| b", \n".contains(byte)));
    items.map(|item| item.to_str_lossy().into_owned()).collect()
}

impl Criterion {
    fn parse(flag: Flag, item: String) -> Result<Self> {
        let id = || {
            let id = item.parse().ok().filter(|&id| id > 0 || flag == Flag::Parent);
            id.ok_or_else(|| Failure::usage("process ID list syntax error"))
        };
        let user = || {
            let id = item.parse().ok().or_else(|| Some(system::user_by_name(item.as_bytes())?.id));
            id.ok_or_else(|| Failure::usage("user name does not exist"))
        };
        Ok(match flag {
            Flag::Id => Self::Id(id()?),
            Flag::Parent => Self::Parent(id()?),
            Flag::User => Self::User(user()?),
            Flag::RealUser => Self::RealUser(user()?),
            _ => Self::Name(item),
        })
    }

    fn matches(&self, process: &Process) -> bool {
        /// The kernel keeps no more of a name.
        const KEPT: usize = 15;
        match self {
            Self::Id(id) => *id == i64::from(process.id),
            Self::Parent(id) => *id == process.parent,
            Self::User(id) => *id == process.user,
            Self::RealUser(id) => *id == process.real_user,
            Self::Name(name) if process.name.len() == KEPT => name.starts_with(&process.name),
            Self::Name(name) => *name == process.name,
        }
    }
}
