//! The subcommands and options, as tables.
//!
//! Each is defined once. [`grammar`](crate::grammar) hands them to clap, which makes the parser,
//! the help, the completions and the man page from them. All of them are stable: add, but do not
//! rename.

use Operands::*;
use Subcommand::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subcommand {
    /// belay with no subcommand.
    Script,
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
    Review,
    Mcp,
    Completions,
    Man,
    Jobs,
    Kill,
    Watch,
    Hook,
}

pub struct Usage {
    pub subcommand: Subcommand,
    pub name: &'static str,
    /// The usage lines, after `belay NAME [OPTIONS]`.
    pub forms: &'static [&'static str],
    pub operands: Operands,
    pub summary: &'static str,
}

/// How many words a subcommand takes besides options, with their name and their help.
#[derive(Clone, Copy)]
pub enum Operands {
    Nothing,
    One(&'static str, &'static str),
    Many(&'static str, &'static str),
    /// The first of them ends belay's options, so that those after it can look like options.
    Rest(&'static str, &'static str),
}

const STEP: Operands = One("STEP", "A step's number, as `belay log` shows it");

const fn usage(
    subcommand: Subcommand,
    name: &'static str,
    forms: &'static [&'static str],
    operands: Operands,
    summary: &'static str,
) -> Usage {
    Usage { subcommand, name, forms, operands, summary }
}

#[rustfmt::skip]
pub const USAGES: &[Usage] = &[
    usage(Script, "", &["-c SCRIPT [NAME [ARG...]]", "FILE [ARG...]", ""], Rest("FILE", "The script, and its arguments"), "Run bash commands under an allow / ask / deny policy"),
    usage(Run, "run", &["claude|opencode|codex|gemini [ARG...]", "-- PROGRAM [ARG...]"], Rest("PROGRAM", "The agent, or any program after `--`, and its arguments"), "Run a whole agent inside belay"),
    usage(Exec, "exec", &["'COMMAND LINE'", "-- PROGRAM [ARG...]"], Many("COMMAND", "A command line in one word, or its words after `--`"), "Run one command with no shell, after strict checks"),
    usage(Check, "check", &["-c SCRIPT", "FILE"], One("FILE", "The script"), "Say what a script would be allowed to do, and run nothing"),
    usage(Policy, "policy", &[""], Nothing, "Print the rules in force, with their sources"),
    usage(Init, "init", &["", "AGENT"], One("AGENT", "The agent to set up"), "Write a belay.toml for this project, or set it up for an agent"),
    usage(Trust, "trust", &[""], Nothing, "Let the project's belay.toml allow things, as it reads now"),
    usage(Approve, "approve", &["[ID]"], Many("ID", "An ask's id"), "List this workspace's unanswered asks, or let one's retry through"),
    usage(Watch, "watch", &[""], Nothing, "Show steps as they come, and answer the asks of runs that have no terminal"),
    usage(Log, "log", &[""], Nothing, "List the runs that changed files, as numbered steps"),
    usage(Diff, "diff", &["[STEP]", "FIRST..LAST", "--turn [N]"], One("STEP", "A step's number, or a range that includes both ends"), "Show what a step changed, by default the latest"),
    usage(Undo, "undo", &["[STEP]", "--turn [N]", "--to STEP"], STEP, "Put back what a step changed, by default the latest"),
    usage(Redo, "redo", &["[STEP]", "--turn [N]"], STEP, "Take back the latest undo"),
    usage(Review, "review", &[""], Nothing, "Browse turns, files and diffs on the terminal, and undo or redo any of them"),
    usage(Jobs, "jobs", &[""], Nothing, "List the background jobs that outlived their calls"),
    usage(Kill, "kill", &["ID..."], Many("ID", "A job's id, as `belay jobs` shows it"), "End a kept job, and all that it started"),
    usage(Mcp, "mcp", &[""], Nothing, "Serve the Model Context Protocol on stdin and stdout"),
    usage(Hook, "hook", &["AGENT"], One("AGENT", "The agent that is calling"), "Answer one event of an agent's hooks; `belay init AGENT` installs this"),
    usage(Doctor, "doctor", &[""], Nothing, "Try confinement, and say what is enforced on this machine"),
    usage(Completions, "completions", &["SHELL"], One("SHELL", "The shell to complete in"), "Print the completion script for a shell"),
    usage(Man, "man", &[""], Nothing, "Print the man page"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Command,
    PolicyFile,
    Preset,
    Workspace,
    AllowedPaths,
    Mode,
    AllowedCommands,
    AllowedServices,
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
    All,
    Limit,
    Path,
    Turn,
    To,
    DryRun,
    Force,
    Help,
    Version,
}

pub struct Row {
    pub flag: Flag,
    pub short: Option<char>,
    pub long: &'static str,
    /// The name of its value: empty if it takes none, and in brackets if it may be left out. The
    /// name also says what is completed there.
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

const WITH_POLICY: &[Subcommand] = &[Script, Run, Exec, Check, Policy, Mcp, Hook];
/// The policy file also names the workspace and the budget for undo.
const WITH_POLICY_FILE: &[Subcommand] = &[
    Script, Run, Exec, Check, Policy, Mcp, Log, Diff, Undo, Redo, Review, Jobs, Kill, Watch, Hook,
];

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    row(Flag::Command, Some('c'), "command", "SCRIPT", &[Script, Check], "The script, in place of a file or stdin"),
    row(Flag::PolicyFile, None, "policy", "FILE", WITH_POLICY_FILE, "A belay.toml, or the config of opencode, Claude Code or Terminal"),
    row(Flag::Preset, None, "preset", "PRESET", WITH_POLICY_FILE, "The rules to start from (default: workspace)"),
    row(Flag::Workspace, None, "workspace", "DIR", &[], "The project's folder (default: the nearest trusted belay.toml's, the git top level, or here)"),
    row(Flag::AllowedPaths, Some('p'), "allowed-paths", "A,B", WITH_POLICY, "Readable folders; one that ends in :rw is writable with --mode remediation"),
    row(Flag::Mode, None, "mode", "MODE", WITH_POLICY, "read-only (the default), or remediation to write in the :rw folders"),
    row(Flag::AllowedServices, None, "allowed-services", "A,B", WITH_POLICY, "The services whose logs journalctl shows, each as SERVICE:read"),
    row(Flag::AllowedCommands, None, "allowed-commands", "A,B", WITH_POLICY, "The commands that may run"),
    row(Flag::AllowAllCommands, None, "allow-all-commands", "", WITH_POLICY, "Let every in-process command run"),
    row(Flag::NoPrograms, None, "no-programs", "", WITH_POLICY, "Run in-process commands only"),
    row(Flag::Timeout, None, "timeout", "TIME", WITH_POLICY, "The deadline for the whole run, such as 200ms or 5s; 0 for none"),
    row(Flag::Env, None, "env", "NAME=VALUE", WITH_POLICY, "A variable to pass in"),
    row(Flag::ProcPath, None, "proc-path", "DIR", WITH_POLICY, "Where ps, free and the other diagnostics find procfs"),
    row(Flag::HostPrefix, None, "host-prefix", "DIR", WITH_POLICY, "Where a host's files are mounted, for absolute link targets"),
    row(Flag::Approver, None, "approver", "PROGRAM", WITH_POLICY, "Gets each ask as JSON; prints once, session, always or reject"),
    row(Flag::Audit, None, "audit", "FILE", &[Script, Run, Exec, Mcp, Hook], "Append each decision to FILE as a line of JSON"),
    row(Flag::KeepJobs, None, "keep-jobs", "", &[Script], "Let background jobs outlive the call; see `belay jobs`"),
    row(Flag::Json, None, "json", "", &[Script, Exec, Check, Policy, Approve, Doctor, Log, Diff, Undo, Redo, Jobs], "Print the result as one JSON object"),
    row(Flag::Source, None, "source", "", &[Policy], "Print the preset as a policy file"),
    row(Flag::From, None, "from", "FILE", &[Init], "Convert the config of opencode, Claude Code or Terminal"),
    row(Flag::Always, None, "always", "", &[Approve], "Save the approval for this workspace"),
    row(Flag::Revoke, None, "revoke", "", &[Trust, Approve], "Take back the trust, or every saved approval of this workspace"),
    row(Flag::Stat, None, "stat", "", &[Diff], "List the files, with counts of lines"),
    row(Flag::Unfiltered, None, "unfiltered", "", &[Diff], "Show files that the policy does not let scripts read, as on a terminal"),
    row(Flag::All, None, "all", "", &[Diff, Approve], "Also show what is left out: the files of .git, dependencies and caches, or other workspaces' asks"),
    row(Flag::Limit, Some('n'), "max-count", "N", &[Log], "Only the latest N steps"),
    row(Flag::Path, None, "path", "PATH", &[Log, Diff, Undo, Redo], "Only this file or folder; may be repeated"),
    row(Flag::Turn, None, "turn", "[N]", &[Diff, Undo, Redo], "All the steps that one prompt caused, by default the latest"),
    row(Flag::DryRun, None, "dry-run", "", &[Undo, Redo], "Say what would happen, with the status that it would have"),
    row(Flag::To, None, "to", "STEP", &[Undo], "Go back to how STEP left things, undoing every later step; 0 for all"),
    row(Flag::Force, Some('f'), "force", "", &[Undo, Redo], "Go on in spite of later changes, saving them first"),
    row(Flag::Help, Some('h'), "help", "", &[], "Print this help"),
    row(Flag::Version, Some('V'), "version", "", &[], "Print the version"),
];

#[rustfmt::skip]
const EXAMPLES: &[(Subcommand, &str, &str)] = &[
    (Script, "belay run claude", "Run a whole agent, with no prompts and every change undoable"),
    (Script, "belay -c 'grep -rn TODO src | head'", "Run a script in this project"),
    (Script, "belay --allowed-paths /var/log --allow-all-commands -c 'tail /var/log/syslog'", "Read one folder, and nothing else"),
    (Run, "belay run claude", "Start Claude Code with no prompts, and every change undoable"),
    (Run, "belay run codex exec 'fix the tests'", "Give the agent arguments of its own"),
    (Run, "belay run -- python3 agent.py", "Run any program so; [agent] in the policy gives it more rights"),
    (Exec, "belay exec 'git status --short'", "Run one command, refusing any shell syntax in it"),
    (Exec, "belay exec --timeout 5s -- ls -l", "Give the words one by one"),
    (Check, "belay check -c 'git push; cat .env'", "See which rule would decide each part"),
    (Policy, "belay policy", "See the rules for this project"),
    (Policy, "belay policy --preset read-only --source", "Print a preset, to start a file from"),
    (Init, "belay init", "Write a first belay.toml"),
    (Init, "belay init --from opencode.json", "Convert an agent's permissions"),
    (Init, "belay init claude-code", "Have an agent's commands run in belay"),
    (Trust, "belay trust", "Accept belay.toml, after reading or changing it"),
    (Trust, "belay trust --revoke", "Let it only tighten the policy again"),
    (Approve, "belay approve", "List the asks that are waiting"),
    (Approve, "belay approve --always 7f3a", "Allow one from now on in its workspace"),
    (Watch, "belay watch", "Follow an agent from another terminal"),
    (Log, "belay log", "See what has changed files, newest first"),
    (Log, "belay log -n 5 --path src/main.rs", "Find the latest steps that changed a file"),
    (Diff, "belay diff", "Show the latest step"),
    (Diff, "belay diff --stat 3", "List the files that step 3 changed"),
    (Diff, "belay diff 3..7 --path src", "Show what steps 3 to 7 amount to in src"),
    (Undo, "belay undo", "Take back the latest step"),
    (Undo, "belay undo 3 --path src", "Take back only what step 3 did in src"),
    (Undo, "belay undo --to 2", "Take back everything after step 2"),
    (Undo, "belay undo --turn --dry-run", "See what taking back the agent's latest turn would do"),
    (Redo, "belay redo", "Make the changes of the latest undone step again"),
    (Review, "belay review", "Look through what an agent has done; ? lists the keys"),
    (Jobs, "belay jobs", "See what is still running, and where its output goes"),
    (Kill, "belay kill 8828288", "End a job, by the id that `belay jobs` shows"),
    (Mcp, "belay mcp", "Serve this project; an MCP client starts this command"),
    (Mcp, "belay mcp --preset read-only", "Serve a shell that can change nothing but scratch"),
    (Hook, "belay hook claude-code --workspace .", "Read an event on stdin, and print the reply"),
    (Doctor, "belay doctor", "Find out why programs are refused"),
    (Completions, "belay completions bash > ~/.local/share/bash-completion/completions/belay", "Install them for bash"),
    (Completions, "belay completions zsh > ~/.zfunc/_belay", "For zsh, with that folder in fpath"),
    (Completions, "belay completions fish > ~/.config/fish/completions/belay.fish", "For fish"),
    (Man, "belay man | man -l -", "Read it"),
    (Man, "belay man > ~/.local/share/man/man1/belay.1", "Install it"),
];

#[rustfmt::skip]
const NOTES: &[(Subcommand, &str)] = &[
    (Script, "Started under the name bash or sh, belay takes bash's options in place of these."),
    (Script, "Any of the --allow options, with no --policy or --preset, starts from nothing allowed."),
    (Script, "The exit status is the script's, except: 2 for a syntax, usage or policy error, 120 for a\n\
           limit, 124 for a timeout, and 127 for a command that is not allowed or not found."),
];

pub const VARIABLES: &[(&str, &str)] = &[
    ("BELAY_POLICY", "As --policy, when belay is started as bash or sh"),
    ("BELAY_WORKSPACE", "As --workspace, when it is started so through a link made by hand"),
    ("NO_COLOR", "Unless empty, turns colour off on a terminal too"),
    ("XDG_CONFIG_HOME", "Holds the user's policy, belay/policy.toml. It defaults to ~/.config"),
    ("XDG_STATE_HOME", "Holds approvals, trust and what undo needs. It defaults to ~/.local/state"),
];

impl Usage {
    pub fn of(subcommand: Subcommand) -> &'static Self {
        USAGES.iter().find(|usage| usage.subcommand == subcommand).expect("each has a usage")
    }

    pub fn rows(&self) -> impl Iterator<Item = &'static Row> {
        ROWS.iter()
            .filter(|row| row.subcommands.is_empty() || row.subcommands.contains(&self.subcommand))
    }

    /// Each command line, and what it does.
    pub fn examples(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let own = EXAMPLES.iter().filter(|(subcommand, ..)| *subcommand == self.subcommand);
        own.map(|&(_, command, purpose)| (command, purpose))
    }

    pub fn notes(&self) -> impl Iterator<Item = &'static str> {
        NOTES.iter().filter(|(subcommand, _)| *subcommand == self.subcommand).map(|(_, note)| *note)
    }
}
