//! `rm`

use super::outcome::{confirm, each_operand, stdin_is_terminal};
use super::remove::{Prompts, Remover};
use crate::support::options::choice;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const RM: Utility = Utility {
    name: "rm",
    summary: "remove files and folders",
    usage: "[OPTION]... FILE...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Force = "-f --force", "pass over missing files, and never prompt";
    Always = "-i", "prompt for each file";
    Once = "-I", "prompt once, for more than three files or with -r";
    Interactive = "--interactive[=WHEN]", "prompt never, once or always";
    Recursive = "-r -R --recursive", "remove folders with all that is in them";
    EmptyFolders = "-d --dir", "remove empty folders";
    Verbose = "-v --verbose", "report each removal";
    OneFileSystem = "--one-file-system", "keep out of other file systems";
    PreserveRoot = "--preserve-root[=all]", "refuse to remove /, which is the default";
    NoPreserveRoot = "--no-preserve-root", "leave / to the policy, like any folder";
}}

const WHEN: &[(&str, Option<Flag>)] = &[
    ("never", None),
    ("no", None),
    ("none", None),
    ("once", Some(Flag::Once)),
    ("always", Some(Flag::Always)),
    ("yes", Some(Flag::Always)),
];

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let mut remover = Remover::new(context);
    let mut prompts_once = false;
    remover.prompts = Prompts::IfProtected;
    for &(flag, value) in &parsed.options {
        let flag = match flag {
            Flag::Interactive => choice("--interactive", value.unwrap_or(b"always"), WHEN)?,
            flag => Some(flag),
        };
        match flag {
            None => (remover.prompts, prompts_once) = (Prompts::Never, false),
            Some(flag @ (Flag::Force | Flag::Always | Flag::Once)) => {
                remover.ignores_missing = flag == Flag::Force;
                prompts_once = flag == Flag::Once;
                remover.prompts = match flag {
                    Flag::Force => Prompts::Never,
                    Flag::Always => Prompts::Always,
                    _ => Prompts::IfProtected,
                };
            }
            Some(Flag::Recursive) => remover.is_recursive = true,
            Some(Flag::EmptyFolders) => remover.removes_empty_folders = true,
            Some(Flag::Verbose) => remover.is_verbose = true,
            Some(Flag::OneFileSystem) => remover.stays_on_device = true,
            Some(Flag::NoPreserveRoot) if !is_spelled_out(context, b"--no-preserve-root") => {
                return Err(Failure::fatal("you may not abbreviate the --no-preserve-root option"));
            }
            Some(Flag::PreserveRoot) if value.is_some() => {
                return Err(Failure::declined("a value for --preserve-root"));
            }
            Some(flag) => remover.spares_root = flag == Flag::PreserveRoot,
        }
    }
    if remover.prompts == Prompts::IfProtected && !stdin_is_terminal(context) {
        remover.prompts = Prompts::Never;
    }
    let count = parsed.operands.len();
    if count == 0 && remover.ignores_missing {
        return Ok(());
    }
    if prompts_once && count > if remover.is_recursive { 0 } else { 3 } {
        let plural = if count == 1 { "" } else { "s" };
        let how = if remover.is_recursive { " recursively" } else { "" };
        if !confirm(context, format_args!("remove {count} argument{plural}{how}"))? {
            return Ok(());
        }
    }
    each_operand(context, &parsed.operands, |name| remover.remove(name))
}

fn is_spelled_out(context: &Context, option: &[u8]) -> bool {
    context.arguments.iter().any(|argument| argument == option)
}
