//! `belay run`: a whole agent inside belay, from its start to its exit.
//!
//! The agent is a confined program with no deadline. Its own process has a few more rights than the
//! policy gives, and nothing that it starts may come by them. Its shell calls and hooks come back to
//! this process over the [channel](crate::channel).

mod browser;
mod folder;
mod hooks;
mod inside;
mod mcp;
mod process;
mod rights;
mod shells;
mod steps;
mod summary;

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use belay_agents::hooks::Guard;
use belay_agents::{Agent, Context, Launch, Surroundings};
use belay_confine::Exit;
use belay_gate::{Gate, Stream, Task};
use belay_host::File;
use belay_shell::Session;
use folder::SessionFolder;
use hooks::Hooks;
use inside::Inside;
use rights::{Keys, SessionFiles};
use shells::Shells;
use steps::Steps;

use crate::arguments::{self, Arguments};
use crate::files::{locate, shown};
use crate::flags::Flag;
use crate::terminal::{AgentsEnd, Terminal};
use crate::{Result, warn};

/// As in a shell.
const NOT_FOUND: u8 = 127;

/// What is to be started.
struct Command {
    file: PathBuf,
    words: Vec<Vec<u8>>,
    /// To set on top of the filtered ones.
    variables: Vec<(String, OsString)>,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    const CHOICE: &str = "claude, opencode, codex or gemini, or any program after --";
    let (name, rest) =
        arguments.operands.split_first().ok_or(format!("name an agent: {CHOICE}"))?;
    let unknown = || format!("'{}' is not an agent that belay knows: name {CHOICE}", shown(name));
    let agent = match arguments.follow_dashes {
        true => None,
        false => Some(name.to_str().and_then(Agent::named).ok_or_else(unknown)?),
    };
    let name = agent.map_or(name.as_os_str(), |agent| agent.program().as_ref());
    let Ok(file) = locate(name).inspect_err(|error| warn(error)) else { return Ok(NOT_FOUND) };
    let terminal = Arc::new(OnceLock::new());
    let session = session(arguments, &terminal)?;
    let exit = run_in(&session, agent, file, [&[name.into()], rest].concat(), terminal)?;
    Ok(match exit {
        Exit::Code(status) => status,
        Exit::Signal(signal) => {
            belay_runtime::signals::die_of(signal);
            128 | signal
        }
    })
}

/// Its gate and its history are used. It runs no script.
fn session(arguments: &Arguments, terminal: &Arc<OnceLock<Terminal>>) -> Result<Session> {
    let terminal = Arc::clone(terminal);
    let builder = arguments.shared_builder()?.protect(std::env::current_exe()?);
    let session = arguments::start(&match arguments.has(Flag::Approver) {
        true => builder,
        false => builder.approver(move |ask| terminal.get()?.ask(ask)),
    })?;
    match session.gate().policy().programs() {
        true => Ok(session),
        false => Err("an agent is a real program, and this policy turns those off".into()),
    }
}

fn run_in(
    session: &Session,
    agent: Option<Agent>,
    file: PathBuf,
    words: Vec<OsString>,
    terminal: Arc<OnceLock<Terminal>>,
) -> Result<Exit> {
    let (gate, belay) = (session.gate(), std::env::current_exe()?);
    let folder = SessionFolder::create(&belay)?;
    let context = Context {
        surroundings: Surroundings::here(OsString::from_vec(gate.workspace().into())),
        program: file,
        arguments: words[1..].into(),
        belay,
        bash: folder.bash(),
        folder: folder.path().into(),
    };
    let launch = agent.map(|agent| agent.launch(&context)).transpose()?;
    let _installed = launch.as_ref().map(Launch::install).transpose()?;
    let command = command(&words[0], &context, launch.as_ref(), &folder)?;
    let guard =
        |agent| Guard::new(agent, &context.surroundings).map(|guard| Hooks { agent, guard });
    let hooks = agent.map(guard).transpose()?;

    let opened = Terminal::is_present().then(Terminal::open).transpose()?;
    let agents_end = opened.map(|(opened, agents_end)| {
        gate.withhold_terminal();
        terminal.get_or_init(|| opened);
        agents_end
    });
    let since = summary::latest_step(session);
    let ended = (|| {
        let files = SessionFiles {
            fixed: [&context.belay, &context.folder],
            program: &context.program,
            terminals: agents_end.as_ref().map(|end| [&end.path[..], &end.users_path]),
        };
        let levels = rights::levels(gate, launch.as_ref().map(|it| &it.rights), &files)?;
        let (own, plain) = (Arc::clone(&levels.own), Arc::clone(&levels.plain));
        let (environment, streams) = (environment(gate, &own, &command), streams(agents_end)?);
        // An explanation must not land in an interface. Hooks bring it to the model instead.
        let stderr = streams[2].clone().filter(|_| agent.is_none() && terminal.get().is_none());
        let inside = Arc::new(Inside {
            steps: Steps::new(gate, levels, words[0].as_bytes().into(), stderr),
            shells: Shells::new(
                agent,
                environment.clone(),
                Arc::clone(&plain),
                session.programs().clone(),
            ),
            keys: Keys::among(&environment, own, plain),
            login_hosts: launch.as_ref().map(|it| it.rights.hosts.clone()).unwrap_or_default(),
            known: hooks.zip(launch.as_ref().map(|launch| launch.own_programs.clone())),
            terminal: Arc::clone(&terminal),
        });
        let exit = process::run(&inside, session.programs(), &command, &environment, streams);
        Result::Ok((exit, inside))
    })();
    terminal.get().inspect(|terminal| terminal.close());
    let (exit, inside) = ended?;
    summary::print(session, inside.steps.session(), since, &inside.steps.finish());
    // Each agent ends by printing a command that would resume it outside belay.
    if let Some(agent) = agent.filter(|_| terminal.get().is_some() && inside.steps.has_had_turn()) {
        warn(format_args!("to resume inside belay: {}", agent.resume_command()));
    }
    exit
}

fn command(
    name: &OsString,
    context: &Context,
    launch: Option<&Launch>,
    folder: &SessionFolder,
) -> Result<Command> {
    let arguments = launch.map_or(&context.arguments, |launch| &launch.arguments);
    let words = [name].into_iter().chain(arguments).map(|word| word.as_bytes().into()).collect();
    let variables = match launch {
        Some(launch) => launch.variables.clone(),
        // These two are how a program finds its shell, unless it names a file.
        None => {
            let rest = std::env::var_os("PATH").unwrap_or_default();
            let folders = [folder.programs()].into_iter().chain(std::env::split_paths(&rest));
            let search_path = std::env::join_paths(folders)?;
            vec![("SHELL".into(), folder.bash().into()), ("PATH".into(), search_path)]
        }
    };
    Ok(Command { file: context.program.clone(), words, variables })
}

fn environment(
    gate: &Gate,
    own: &belay_policy::Policy,
    command: &Command,
) -> Vec<(Vec<u8>, Vec<u8>)> {
    let host = std::env::vars_os().map(|(name, value)| (name.into_vec(), value.into_vec()));
    let mut variables = gate.environment_for_agent(host, own);
    for (name, value) in &command.variables {
        variables.retain(|(other, _)| other != name.as_bytes());
        variables.push((name.clone().into(), value.as_bytes().into()));
    }
    variables
}

/// The agent's descriptors 0, 1 and 2: belay's own, with its pseudo-terminal in place of the user's.
fn streams(agents_end: Option<AgentsEnd>) -> Result<[Option<Stream>; 3]> {
    let open = |end: AgentsEnd| Stream::from_file(File::from_fd(end.device)?, &Task::new(None));
    let terminal = agents_end.map(open).transpose()?;
    Ok([0, 1, 2].map(Stream::standard).map(|stream| match (stream, &terminal) {
        (Some(stream), Some(_)) if stream.is_terminal() => terminal.clone(),
        (stream, _) => stream,
    }))
}
