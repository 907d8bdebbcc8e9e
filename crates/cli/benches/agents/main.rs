//! `cargo bench --bench agents [NAME]`: the real agents under `belay run`, beside themselves alone.
//!
//! They talk to the tests' scripted model, with no network. docs/performance.md gives the method.

#![allow(clippy::unwrap_used)]

#[path = "../../tests/routes/run/busy.rs"]
mod busy;
#[path = "../../tests/agents/rig/mod.rs"]
mod rig;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use busy::BusySession;
use rig::{Agent, Call, Rig, Route};
use serde_json::json;

const ROUNDS: usize = 5;
const CALLS: u32 = 20;
/// Longer than a pooled thread stays idle.
const SETTLING: Duration = Duration::from_secs(6);

fn main() {
    if let Some(obstacle) = rig::obstacle() {
        return eprintln!("skipping the benchmark with real agents: {obstacle}");
    }
    rig::isolate();
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let wants = |name: &str| wanted.is_empty() || wanted.iter().any(|word| word == name);
    println!(
        "| Agent | Work | Alone | Under `belay run` | Ratio | Added | Added by idle hooks |\n|---|---|---|---|---|---|---|"
    );
    Agent::ALL.into_iter().filter(|agent| wants(agent.folder())).for_each(compare);
    if wants("long") {
        long_session();
    }
}

fn compare(agent: Agent) {
    let alone = |more: &[&str]| {
        let options = without_prompts(agent).iter().chain(more).map(|word| word.to_string());
        (Rig::new(agent, Route::Alone), options.collect::<Vec<_>>())
    };
    let mut contenders = vec![alone(&[]), (Rig::new(agent, Route::Run), Vec::new())];
    // This shows how much of a call's cost is the agent's own, for starting any hook at all.
    contenders.extend((agent == Agent::Claude).then(|| alone(&["--settings", &idle_hooks()])));
    let mut times = vec![[const { Vec::new() }; 3]; contenders.len()];
    // The first round fills the agent's caches, and is not counted.
    for round in 0..=ROUNDS {
        for ((rig, options), times) in contenders.iter().zip(&mut times) {
            let measured = times.iter_mut().zip(play(rig, options, round));
            measured.filter(|_| round > 0).for_each(|(all, one)| all.push(one));
        }
    }
    let medians: Vec<_> = times.into_iter().map(|times| times.map(median)).collect();
    let names = ["Start, up to its first request", "A shell call", "A new file"];
    for (index, work) in names.into_iter().enumerate() {
        let (name, alone, inside) = (agent.folder(), medians[0][index], medians[1][index]);
        let added =
            |time: Duration| format!("{:.1} ms", (time.as_secs_f64() - alone.as_secs_f64()) * 1e3);
        let (ratio, by_belay) = (inside.div_duration_f64(alone), added(inside));
        let by_hooks = medians.get(2).map(|times| added(times[index])).unwrap_or_default();
        println!(
            "| {name} | {work} | {alone:.1?} | {inside:.1?} | {ratio:.2} | {by_belay} | {by_hooks} |"
        );
    }
}

/// Claude Code's settings for hooks that do nothing, at the events where belay has its own.
fn idle_hooks() -> String {
    let hooks = json!([{ "type": "command", "command": "/bin/true", "args": [] }]);
    let (always, after_writing) =
        (json!([{ "hooks": hooks }]), json!([{ "matcher": "Write", "hooks": hooks }]));
    json!({ "hooks": {
        "SessionStart": always, "UserPromptSubmit": always, "PreToolUse": always, "PostToolUse": after_writing,
    } })
    .to_string()
}

/// The time to the first request, and the median time between requests for each kind of call.
fn play(rig: &Rig, options: &[String], round: usize) -> [Duration; 3] {
    let prompt = format!("round {round} of work");
    let shell = (0..CALLS).map(|number| Call::Shell(format!("echo {round} {number} > note")));
    let write = |number| Call::Write(rig.path(&format!("new-{round}-{number}")), "new".into());
    rig.model.plan(&prompt, shell.chain((0..CALLS).map(write)).map(|call| vec![call]).collect());
    let mut command = rig.headless(&prompt, false);
    command.args(options);
    let start = Instant::now();
    rig.finish(&prompt, command);
    assert_eq!(rig.scratch.read("note"), format!("{round} {}\n", CALLS - 1));
    assert!(rig.scratch.path(&format!("new-{round}-{}", CALLS - 1)).exists());
    let requests = rig.model.request_times(&prompt);
    let mut gaps: Vec<_> = requests.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let writes = gaps.split_off(CALLS as usize);
    [requests[0] - start, median(gaps), median(writes)]
}

/// What makes an agent run its calls with no prompt and no sandbox of its own, as it does in belay.
fn without_prompts(agent: Agent) -> &'static [&'static str] {
    match agent {
        Agent::Claude => &["--dangerously-skip-permissions"],
        Agent::Codex => &["--dangerously-bypass-approvals-and-sandbox"],
        Agent::Gemini => &["--yolo"],
        Agent::Opencode | Agent::Opencode2 => &[],
    }
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn long_session() {
    println!("\n| After so many tool calls | Memory | Threads | Descriptors |\n|---|---|---|---|");
    let scratch = support::Scratch::new();
    let (mut session, mut made) = (BusySession::start(&scratch), 0);
    for total in [500, 2500, 5000] {
        session.make_calls(total - std::mem::replace(&mut made, total));
        std::thread::sleep(SETTLING);
        let busy::Held { kibibytes, threads, descriptors } = session.held();
        println!("| {total} | {kibibytes} KiB | {threads} | {descriptors} |");
    }
    session.end();
}
