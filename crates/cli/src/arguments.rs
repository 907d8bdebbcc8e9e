//! The command line, and the session that it asks for.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use belay_shell::{Builder, Session};
use lexopt::Arg;

use crate::files::{locate, shown};
use crate::flags::{Flag, ROWS, Row, Subcommand, USAGES};
use crate::{Result, approver, prompt, warn};

pub struct Arguments {
    pub subcommand: Subcommand,
    options: Vec<(&'static Row, OsString)>,
    pub operands: Vec<OsString>,
    /// The operands came after `--`.
    pub follow_dashes: bool,
}

impl Arguments {
    pub fn parse(words: impl Iterator<Item = OsString>) -> Result<Self> {
        let mut parsed = Self {
            subcommand: Subcommand::Run,
            options: Vec::new(),
            operands: Vec::new(),
            follow_dashes: false,
        };
        let mut parser = lexopt::Parser::from_args(words);
        parser.set_short_equals(false);
        loop {
            parsed.follow_dashes |= parser
                .try_raw_args()
                .is_some_and(|raw| raw.peek().is_some_and(|word| word == "--"));
            let row = match parser.next()? {
                None => break,
                Some(Arg::Value(word)) => {
                    parsed.add_word(word, &mut parser)?;
                    continue;
                }
                Some(Arg::Short(letter)) => {
                    find(|row| row.short == Some(letter), format_args!("-{letter}"))?
                }
                Some(Arg::Long(name)) => find(|row| row.long == name, format_args!("--{name}"))?,
            };
            let value = if row.value.is_empty() { OsString::new() } else { parser.value()? };
            parsed.options.push((row, value));
        }
        match parsed.options.iter().find(|(row, _)| !row.applies_to(parsed.subcommand)) {
            Some((row, _)) => Err(format!("--{} has no meaning here; see --help", row.long).into()),
            None => Ok(parsed),
        }
    }

    fn add_word(&mut self, word: OsString, parser: &mut lexopt::Parser) -> Result<()> {
        let may_be_subcommand =
            self.subcommand == Subcommand::Run && !self.has(Flag::Command) && !self.follow_dashes;
        if let Some(usage) =
            USAGES[1..].iter().find(|usage| may_be_subcommand && word == usage.name)
        {
            self.subcommand = usage.subcommand;
            return Ok(());
        }
        self.operands.push(word);
        // What follows a script's name is the script's.
        if self.subcommand == Subcommand::Run {
            self.operands.extend(parser.raw_args()?);
        }
        Ok(())
    }

    pub fn has(&self, flag: Flag) -> bool {
        self.value(flag).is_some()
    }

    pub fn value(&self, flag: Flag) -> Option<&OsStr> {
        self.values(flag).last()
    }

    pub fn values(&self, flag: Flag) -> impl Iterator<Item = &OsStr> {
        self.options.iter().filter(move |(row, _)| row.flag == flag).map(|(_, value)| &**value)
    }

    /// The name of an option that was given and is not one of `flags`.
    pub fn other_than(&self, flags: &[Flag]) -> Option<&'static str> {
        self.options.iter().find(|(row, _)| !flags.contains(&row.flag)).map(|(row, _)| row.long)
    }

    /// Fails if there are more than `most` operands.
    pub fn limit_operands(&self, most: usize) -> Result<()> {
        match self.operands.get(most) {
            Some(extra) => {
                Err(format!("unexpected argument '{}'; see --help", shown(extra)).into())
            }
            None => Ok(()),
        }
    }

    /// The session, once its notices have been shown.
    pub fn session(&self) -> Result<Session> {
        start(&self.builder()?)
    }

    pub fn builder(&self) -> Result<Builder> {
        let any = |flags: &[Flag]| flags.iter().any(|&flag| self.has(flag));
        let starts_locked =
            any(&[Flag::AllowedPaths, Flag::AllowedCommands, Flag::AllowAllCommands])
                && !any(&[Flag::PolicyFile, Flag::Preset]);
        let builder = Session::builder().approver(prompt::ask).watch_process_memory();
        self.apply_to(if starts_locked { builder } else { builder.find_policy_files() })
    }

    pub fn apply_to(&self, builder: Builder) -> Result<Builder> {
        self.options.iter().try_fold(builder, |builder, (row, value)| {
            apply(builder, row.flag, value)
                .map_err(|error| format!("--{}: {error}", row.long).into())
        })
    }
}

pub fn start(builder: &Builder) -> Result<Session> {
    let session = builder.build()?;
    session.notices().iter().for_each(warn);
    Ok(session)
}

fn find(matches: impl Fn(&Row) -> bool, spelling: std::fmt::Arguments) -> Result<&'static Row> {
    let unknown = || format!("unknown option '{}'; see --help", shown(spelling.to_string())).into();
    ROWS.iter().find(|row| matches(row)).ok_or_else(unknown)
}

fn apply(builder: Builder, flag: Flag, value: &OsStr) -> Result<Builder> {
    let items = value.as_bytes().split(|&byte| byte == b',').filter(|item| !item.is_empty());
    Ok(match flag {
        Flag::PolicyFile => builder.policy_file(value),
        Flag::Preset => builder.preset(value.to_string_lossy().parse()?),
        Flag::Workspace => builder.workspace(value),
        Flag::AllowedPaths => items.map(OsStr::from_bytes).fold(builder, Builder::allow_read),
        Flag::AllowedCommands => {
            builder.allow_commands(items.map(|name| String::from_utf8_lossy(name.trim_ascii())))
        }
        Flag::AllowAllCommands => builder.allow_all_commands(),
        Flag::NoPrograms => builder.programs(false),
        Flag::Timeout => builder.timeout(belay_policy::parse_duration(&value.to_string_lossy())?),
        Flag::Env => {
            let equals = value.as_bytes().iter().position(|&byte| byte == b'=');
            let equals = equals.filter(|&at| at > 0).ok_or("it must be NAME=VALUE")?;
            builder.env(&value.as_bytes()[..equals], &value.as_bytes()[equals + 1..])
        }
        Flag::ProcPath => builder.proc_path(value),
        Flag::HostPrefix => builder.host_prefix(value),
        Flag::Audit => builder.audit(value),
        Flag::Approver => {
            // A script that could rewrite the approver, or put another of its name earlier on
            // `PATH`, could answer its own asks.
            let program = locate(value)?;
            builder.protect(&program).approver(move |ask| Some(approver::ask(&program, ask)))
        }
        _ => builder,
    })
}
