//! The tables in [`flags`](crate::flags), as clap takes them.
//!
//! Every run pays for building its parser, so a parser holds one subcommand and no help pages.

use belay_agents::Agent;
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Arg, ArgAction, Command, ValueHint, value_parser};

use crate::flags::{Operands, ROWS, Row, Subcommand, Usage};
use crate::manual;

/// Reads the words of one subcommand, without its name.
pub fn parser(usage: &Usage) -> Command {
    let name = if usage.name.is_empty() { "belay" } else { usage.name };
    command(name, usage.rows(), usage.operands)
}

/// Reads the options of all subcommands, up to the first word that is not one.
pub fn every_option() -> Command {
    command("belay", ROWS.iter(), Usage::of(Subcommand::Script).operands)
}

fn command(
    name: &'static str,
    rows: impl Iterator<Item = &'static Row>,
    operands: Operands,
) -> Command {
    // `--help` is a row like any other, since it may come before the subcommand that it is about.
    // `belay help` runs a script of that name.
    let command = Command::new(name).disable_help_flag(true).disable_help_subcommand(true);
    let operand = |name, help| with_value(Arg::new("operands").help(help), name);
    command.args(rows.map(option)).args(match operands {
        Operands::Nothing => None,
        Operands::One(name, help) => Some(operand(name, help)),
        Operands::Many(name, help) => Some(operand(name, help).action(ArgAction::Append)),
        Operands::Rest(name, help) => {
            Some(operand(name, help).num_args(1..).trailing_var_arg(true))
        }
    })
}

/// Any option may be repeated. One that is given no value has an empty one.
fn option(row: &Row) -> Arg {
    let option = Arg::new(row.long).long(row.long).short(row.short).help(row.help);
    let option = option.action(ArgAction::Append);
    match row.value.strip_prefix('[').and_then(|name| name.strip_suffix(']')) {
        Some(name) => with_value(option, name).num_args(0..=1).default_missing_value(""),
        None if row.value.is_empty() => option.num_args(0).default_missing_value(""),
        None => with_value(option, row.value).allow_hyphen_values(true),
    }
}

fn with_value(argument: Arg, name: &'static str) -> Arg {
    let argument = argument.value_name(name).value_parser(value_parser!(std::ffi::OsString));
    match name {
        "FILE" | "PATH" | "PROGRAM" | "COMMAND" => argument.value_hint(ValueHint::AnyPath),
        "DIR" => argument.value_hint(ValueHint::DirPath),
        "PRESET" => argument.value_parser(belay_policy::Preset::ALL.map(|preset| preset.name())),
        "AGENT" => argument.value_parser(PossibleValuesParser::new(Agent::ALL.map(agent_names))),
        "SHELL" => argument.value_parser(PossibleValuesParser::new(manual::SHELLS)),
        _ => argument.value_hint(ValueHint::Other),
    }
}

/// `belay run` knows an agent by its program's name, so that works everywhere.
fn agent_names(agent: Agent) -> PossibleValue {
    PossibleValue::new(agent.name()).alias(agent.program())
}
