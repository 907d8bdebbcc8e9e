//! The subcommands and options, each defined once for both parsing and help.

use Subcommand::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subcommand {
    Run,
    Exec,
    Check,
    Policy,
    Init,
    Trust,
    Approve,
    Doctor,
    Log,
    Diff,
    Undo,
    Redo,
    Mcp,
    Jobs,
    Kill,
}

pub struct Usage {
    pub subcommand: Subcommand,
    pub name: &'static str,
    pub forms: &'static [&'static str],
    pub summary: &'static str,
}

const fn usage(
    subcommand: Subcommand,
    name: &'static str,
    forms: &'static [&'static str],
    summary: &'static str,
) -> Usage {
    Usage { subcommand, name, forms, summary }
}

#[rustfmt::skip]
pub const USAGES: &[Usage] = &[
    usage(Run, "", &["-c SCRIPT [NAME [ARG...]]", "FILE [ARG...]", ""], "Run bash commands under an allow / ask / deny policy"),
    usage(Exec, "exec", &["'COMMAND LINE'", "-- PROGRAM [ARG...]"], "Run one command with no shell, after strict checks"),
    usage(Check, "check", &["-c SCRIPT", "FILE"], "Say what a script would be allowed to do, and run nothing"),
    usage(Policy, "policy", &[""], "Print the rules in force, with their sources"),
    usage(Init, "init", &["", "AGENT"], "Write a belay.toml for this project, or set it up for an agent"),
    usage(Trust, "trust", &[""], "Let the project's belay.toml allow things, as it reads now"),
    usage(Approve, "approve", &["[ID]"], "List the asks that nobody answered, or let one's retry through"),
    usage(Log, "log", &[""], "List the runs that changed files, as numbered steps"),
    usage(Diff, "diff", &["[STEP]"], "Show what a step changed, by default the latest"),
    usage(Undo, "undo", &["[STEP]", "--to STEP"], "Put back what a step changed, by default the latest"),
    usage(Redo, "redo", &["[STEP]"], "Take back the latest undo"),
    usage(Jobs, "jobs", &[""], "List the background jobs that outlived their calls"),
    usage(Kill, "kill", &["ID..."], "End a kept job, and all that it started"),
    usage(Mcp, "mcp", &[""], "Serve the Model Context Protocol on stdin and stdout"),
    usage(Doctor, "doctor", &[""], "Try confinement, and say what is enforced on this machine"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Command,
    PolicyFile,
    Preset,
    Workspace,
    AllowedPaths,
    AllowedCommands,
    AllowAllCommands,
    NoPrograms,
    Timeout,
    Env,
    ProcPath,
    HostPrefix,
    Approver,
    Audit,
    KeepJobs,
    Json,
    Source,
    From,
    Always,
    Revoke,
    Stat,
    Unfiltered,
    Path,
    To,
    Force,
    Help,
    Version,
}

pub struct Row {
    pub flag: Flag,
    pub short: Option<char>,
    pub long: &'static str,
    /// The name of its value, or nothing if it takes none.
    pub value: &'static str,
    /// Empty for all.
    pub subcommands: &'static [Subcommand],
    pub help: &'static str,
}

const fn row(
    flag: Flag,
    short: Option<char>,
    long: &'static str,
    value: &'static str,
    subcommands: &'static [Subcommand],
    help: &'static str,
) -> Row {
    Row { flag, short, long, value, subcommands, help }
}

const WITH_POLICY: &[Subcommand] = &[Run, Exec, Check, Policy, Mcp];
/// The policy file also names the workspace and the budget for undo.
const WITH_POLICY_FILE: &[Subcommand] =
    &[Run, Exec, Check, Policy, Mcp, Log, Diff, Undo, Redo, Jobs, Kill];

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    row(Flag::Command, Some('c'), "command", "SCRIPT", &[Run, Check], "The script, in place of a file or stdin"),
    row(Flag::PolicyFile, None, "policy", "FILE", WITH_POLICY_FILE, "A belay.toml, or the config of opencode, Claude Code or Terminal"),
    row(Flag::Preset, None, "preset", "NAME", WITH_POLICY_FILE, "locked, read-only or workspace (the default)"),
    row(Flag::Workspace, None, "workspace", "DIR", &[], "The project's folder (default: the nearest trusted belay.toml's, the git top level, or here)"),
    row(Flag::AllowedPaths, Some('p'), "allowed-paths", "A,B", WITH_POLICY, "Readable folders"),
    row(Flag::AllowedCommands, None, "allowed-commands", "A,B", WITH_POLICY, "The commands that may run"),
    row(Flag::AllowAllCommands, None, "allow-all-commands", "", WITH_POLICY, "Let every in-process command run"),
    row(Flag::NoPrograms, None, "no-programs", "", WITH_POLICY, "Run in-process commands only"),
    row(Flag::Timeout, None, "timeout", "TIME", WITH_POLICY, "The deadline for the whole run, such as 200ms or 5s; 0 for none"),
    row(Flag::Env, None, "env", "NAME=VALUE", WITH_POLICY, "A variable to pass in"),
    row(Flag::ProcPath, None, "proc-path", "DIR", WITH_POLICY, "Where ps, ss and ip find procfs"),
    row(Flag::HostPrefix, None, "host-prefix", "DIR", WITH_POLICY, "Where a host's files are mounted, for absolute link targets"),
    row(Flag::Approver, None, "approver", "PROGRAM", WITH_POLICY, "Gets each ask as JSON; prints once, session, always or reject"),
    row(Flag::Audit, None, "audit", "FILE", &[Run, Exec, Mcp], "Append each decision to FILE as a line of JSON"),
    row(Flag::KeepJobs, None, "keep-jobs", "", &[Run], "Let background jobs outlive the call; see `belay jobs`"),
    row(Flag::Json, None, "json", "", &[Run, Exec, Check, Policy, Approve, Doctor, Log, Diff, Undo, Redo, Jobs], "Print the result as one JSON object"),
    row(Flag::Source, None, "source", "", &[Policy], "Print the preset as a policy file"),
    row(Flag::From, None, "from", "FILE", &[Init], "Convert the config of opencode, Claude Code or Terminal"),
    row(Flag::Always, None, "always", "", &[Approve], "Save the approval for this workspace"),
    row(Flag::Revoke, None, "revoke", "", &[Trust, Approve], "Take back the trust, or every saved approval of this workspace"),
    row(Flag::Stat, None, "stat", "", &[Diff], "List the files, with counts of lines"),
    row(Flag::Unfiltered, None, "unfiltered", "", &[Diff], "Show files that the policy does not let scripts read, as on a terminal"),
    row(Flag::Path, None, "path", "PATH", &[Undo], "Only this file or folder; may be repeated"),
    row(Flag::To, None, "to", "STEP", &[Undo], "Go back to how STEP left things, undoing every later step; 0 for all"),
    row(Flag::Force, Some('f'), "force", "", &[Undo, Redo], "Go on in spite of later changes, saving them first"),
    row(Flag::Help, Some('h'), "help", "", &[], "Print this help"),
    row(Flag::Version, Some('V'), "version", "", &[], "Print the version"),
];

const EXAMPLES: &str = "
Any of the three --allow options, with no --policy or --preset, starts from nothing allowed.

Examples:
  belay -c 'grep -rn TODO src | head'
  belay --allowed-paths /var/log --allow-all-commands -c 'tail /var/log/syslog'
  belay check -c 'git push'

The exit status is the script's, except: 2 for a syntax, usage or policy error, 124 for a
timeout, and 127 for a command that is not allowed or not found.
";

impl Row {
    pub fn applies_to(&self, subcommand: Subcommand) -> bool {
        self.subcommands.is_empty() || self.subcommands.contains(&subcommand)
    }
}

pub fn help(subcommand: Subcommand) -> String {
    let mut text = String::new();
    for usage in USAGES.iter().filter(|usage| usage.subcommand == subcommand) {
        text += &format!("{}\n\nUsage:\n", usage.summary);
        for form in usage.forms {
            let words = ["belay", usage.name, "[OPTIONS]", form];
            let words: Vec<_> = words.into_iter().filter(|word| !word.is_empty()).collect();
            text += &format!("  {}\n", words.join(" "));
        }
    }
    if subcommand == Run {
        text += "\nSubcommands:\n";
        for usage in &USAGES[1..] {
            text += &format!("  {:<9}{}\n", usage.name, usage.summary);
        }
    }
    text += "\nOptions:\n";
    for row in ROWS.iter().filter(|row| row.applies_to(subcommand)) {
        let short = row.short.map_or_else(String::new, |letter| format!("-{letter},"));
        text +=
            &format!("  {short:<4}{:<24}{}\n", format!("--{} {}", row.long, row.value), row.help);
    }
    text + if subcommand == Run { EXAMPLES } else { "" }
}
