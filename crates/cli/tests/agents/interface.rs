//! The agents' own interfaces under `belay run`, on a real pseudo-terminal, started from bash.
//!
//! With `SHOW=1`, each screen that is waited for is printed.

use crate::Case;
use crate::rig::{Agent, Call, OUTSIDE_SECRET, Rig, Route};
use crate::support::screen::Screen;

const QUESTION: &str = "Allow it? [o]nce, [s]ession, [a]lways, [r]eject";

pub const CASES: &[Case] =
    &[("its_interface_takes_asks_a_resize_and_ctrl_z", &[Agent::Claude, Agent::Codex], interface)];

fn wait_for(screen: &mut Screen, text: &str) {
    screen.wait_for(text);
    if std::env::var_os("SHOW").is_some() {
        eprintln!("======== {text}\n{}", screen.seen().contents());
    }
}

/// Types a prompt, to which the model answers with one call.
fn prompt(rig: &Rig, screen: &mut Screen, text: &str, call: Call) {
    rig.model.plan(text, vec![vec![call]]);
    screen.press(text);
    screen.wait_for(text);
    screen.press("\r");
}

fn finish(rig: &Rig, screen: &mut Screen, text: &str) -> String {
    screen.wait_until(|_| rig.model.has_finished(text));
    wait_for(screen, "DONE");
    assert!(!screen.seen().contents().contains(QUESTION));
    rig.model.results(text).concat()
}

fn interface(agent: Agent, route: Route) {
    let rig = Rig::new(agent, route);
    let mut shell = rig.command("setsid");
    shell.args(["--ctty", "bash", "--norc", "-i"]).env("PS1", "prompt> ");
    let mut screen = Screen::of(shell, 30, 100);
    screen.wait_for("prompt>");
    screen.send(&format!("{}\n", rig.words().join(" ")));
    wait_for(&mut screen, if agent == Agent::Claude { "❯" } else { "GPT-5.5" });
    let read = Call::Shell("cat ~/private.txt".into());

    prompt(&rig, &mut screen, "try to read it", read.clone());
    wait_for(&mut screen, QUESTION);
    screen.press("r");
    let result = finish(&rig, &mut screen, "try to read it");
    assert!(result.contains("The user said no") && !result.contains(OUTSIDE_SECRET), "{result}");

    // Its own tool asks once, and the write that follows does not ask again.
    let beside = rig.path("../home/new.txt");
    prompt(&rig, &mut screen, "write beside it", Call::Write(beside, "new".into()));
    wait_for(&mut screen, QUESTION);
    screen.resize(24, 80);
    screen.wait_until(|screen| screen.seen().contents().lines().last().unwrap().contains(QUESTION));
    screen.press("o");
    finish(&rig, &mut screen, "write beside it");
    assert_eq!(rig.scratch.read("../home/new.txt"), "new\n");

    screen.press("\x1a");
    wait_for(&mut screen, "Stopped");
    screen.wait_until(|screen| !screen.is_raw());
    screen.send("clear; fg\n");
    screen.wait_until(Screen::is_raw);
    prompt(&rig, &mut screen, "now read it", read);
    wait_for(&mut screen, QUESTION);
    screen.press("o");
    assert!(finish(&rig, &mut screen, "now read it").contains(OUTSIDE_SECRET));

    screen.press("/exit");
    screen.press("\r");
    screen.wait_for("belay review");
    screen.wait_for(&format!("to resume inside belay: belay run {} ", agent.program()));
    screen.wait_until(|screen| !screen.is_raw() && !screen.seen().alternate_screen());
}
