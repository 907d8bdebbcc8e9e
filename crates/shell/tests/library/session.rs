//! The library API.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::Duration;

use belay_shell::{Action, Answer, Builder, Preset, RunOptions, Session};
use tempfile::TempDir;

/// A workspace, `work`, beside `outside`.
fn scratch() -> (TempDir, Builder) {
    let top = tempfile::tempdir_in("/var/tmp").unwrap();
    for folder in ["work", "outside"] {
        fs::create_dir(top.path().join(folder)).unwrap();
    }
    fs::write(top.path().join("outside/f"), "outside\n").unwrap();
    let builder =
        Session::builder().workspace(top.path().join("work")).state_dir(top.path().join("state"));
    (top, builder)
}

fn open_session() -> (TempDir, Session) {
    let (top, builder) = scratch();
    (top, builder.preset(Preset::Workspace).build().unwrap())
}

fn stdout(session: &mut Session, script: &str) -> String {
    String::from_utf8(session.run(script).stdout).unwrap()
}

#[test]
fn nothing_is_allowed_by_default() {
    let output = Session::builder().build().unwrap().run("echo hi");
    assert_eq!((output.status, &output.stdout[..]), (127, &b""[..]));
    assert_eq!(output.refusals[0].action(), Action::Run);
}

#[test]
fn bytes_go_in_and_come_out_unchanged() {
    let bytes: Vec<u8> = (0..=255).collect();
    let options = RunOptions::new().input(bytes.clone());
    assert_eq!(open_session().1.run_with("cat | /bin/cat | cat", &options).stdout, bytes);
}

#[test]
fn state_lasts_until_a_reset() {
    let (_top, mut session) = open_session();
    let start = session.run("ALLOWED_PATHS=changed").cwd;
    session.run("mkdir sub; cd sub; x=1; f() { echo f; }; umask 077");
    assert!(session.run("exit 4").exited);
    assert_eq!(stdout(&mut session, "echo $x ${PWD##*/} $(f) $(umask)"), "1 sub f 0077\n");
    session.reset();
    assert_eq!((session.variable("x"), session.run("").cwd), (None, start.clone()));
    assert_eq!(session.variable("ALLOWED_PATHS").unwrap(), start.as_os_str().as_encoded_bytes());
}

#[test]
fn sessions_share_nothing() {
    let here = std::env::current_dir().unwrap();
    std::thread::scope(|scope| {
        for number in 0..16 {
            scope.spawn(move || {
                let (_top, mut session) = open_session();
                session.run(format!("export N={number}; mkdir $N; cd $N; umask 0{}", number % 8));
                let shown = stdout(&mut session, "/bin/sh -c 'echo $N ${PWD##*/} $(umask)'");
                assert_eq!(shown, format!("{number} {number} 000{}\n", number % 8));
            });
        }
    });
    assert_eq!(std::env::current_dir().unwrap(), here);
}

#[test]
fn a_run_can_be_cancelled_from_another_thread_and_the_session_goes_on() {
    for script in ["while :; do :; done", "sleep 600 | cat", "/bin/sleep 600"] {
        let (top, mut session) = open_session();
        let (canceller, started) = (session.canceller(), top.path().join("work/started"));
        std::thread::spawn(move || {
            while !started.exists() {
                std::thread::yield_now();
            }
            canceller.cancel();
        });
        assert_eq!(
            session.run(format!("x=1; f() {{ local x=2; : > started; {script}; }}; f")).status,
            130
        );
        assert_eq!(stdout(&mut session, "echo $x"), "1\n");
    }
}

#[test]
fn a_run_that_times_out_keeps_its_output() {
    let options = RunOptions::new().timeout(Duration::from_millis(500));
    let output = open_session().1.run_with("echo before; sleep 600", &options);
    assert_eq!(
        (output.status, output.timed_out, &output.stdout[..]),
        (124, true, &b"before\n"[..])
    );
}

#[test]
fn a_callback_answers_asks_and_a_wait_for_it_can_be_cancelled() {
    let (_top, builder) = scratch();
    let (asked, asks) = mpsc::channel();
    let approver = move |ask: &belay_shell::Ask| {
        asked.send(()).unwrap();
        if ask.action() == Action::Write {
            std::thread::sleep(Duration::MAX);
        }
        Some(Answer::Session)
    };
    let mut session = builder.preset(Preset::Workspace).approver(approver).build().unwrap();
    assert_eq!(
        stdout(&mut session, "cat ../outside/f") + &stdout(&mut session, "cat ../outside/f"),
        "outside\noutside\n"
    );
    assert_eq!(asks.try_iter().count(), 1);
    let canceller = session.canceller();
    std::thread::spawn(move || asks.recv().map(|()| canceller.cancel()));
    assert_eq!(session.run("touch ../outside/new").status, 130);
}

/// Runs `script` while `work/swapped` keeps changing between a folder and a link to `outside`.
fn while_swapping(builder: Builder, top: &TempDir, script: &str) -> String {
    let at = |name: &str| top.path().join("work").join(name);
    fs::create_dir(at("folder")).unwrap();
    fs::write(at("folder/f"), "inside\n").unwrap();
    symlink("../outside", at("link")).unwrap();
    let mut session = builder.timeout(Duration::ZERO).build().unwrap();
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                for name in ["folder", "link"] {
                    fs::rename(at(name), at("swapped")).unwrap();
                    std::thread::yield_now();
                    fs::rename(at("swapped"), at(name)).unwrap();
                }
            }
        });
        let seen = stdout(&mut session, &format!("{{ {script}; }} 2>/dev/null | sort -u"));
        is_done.store(true, Relaxed);
        seen
    })
}

const DENY_OUTSIDE: &str = "[read]\ndeny = ['../outside']\n[write]\ndeny = ['../outside']";

#[test]
fn a_folder_swapped_for_a_link_never_shows_the_outside_file() {
    let (top, builder) = scratch();
    let builder = builder.allow_read(top.path().join("work")).allow_all_commands();
    let script = "for i in {1..5000}; do cat swapped/f swapped/*; read l < swapped/f && echo $l; grep -rh side .; done";
    assert_eq!(while_swapping(builder, &top, script), "inside\n");
}

#[test]
fn a_folder_swapped_for_a_link_never_takes_a_write_outside() {
    let (top, builder) = scratch();
    let script = "for i in {1..2000}; do : > swapped/new; rm swapped/new; : >> swapped/f; touch swapped/left; done";
    while_swapping(builder.preset(Preset::Workspace).policy_text(DENY_OUTSIDE), &top, script);
    assert_eq!(fs::read_dir(top.path().join("outside")).unwrap().count(), 1);
}

#[test]
fn a_program_never_reads_through_a_swapped_link() {
    let (top, builder) = scratch();
    let script = "yes swapped/f | head -n 20000 | xargs /bin/cat";
    let seen =
        while_swapping(builder.preset(Preset::Workspace).policy_text(DENY_OUTSIDE), &top, script);
    assert_eq!(seen, "inside\n");
}

#[test]
fn a_folder_and_variables_hold_for_one_run_however_it_ends() {
    let (_top, mut session) = open_session();
    session.run("mkdir -p a/b; X=old");
    let state = "echo $PWD ${OLDPWD-none} $X ${Y-none}; /bin/pwd; printenv X";
    let before = stdout(&mut session, state);
    let options = RunOptions::new().current_dir("a").env("X", "first").env("X", "new").env("Y", "");
    let output = session.run_with("echo ${PWD##*/}; ls; /usr/bin/printenv X; kept=1", &options);
    assert_eq!(output.stdout, b"a\nb\nnew\n");

    let options = options.timeout(Duration::from_millis(200));
    for script in ["cd b; X=2", "export X; readonly Y; pushd b", "exit 3", "if", "cd b; sleep 600"]
    {
        session.run_with(script, &options);
        assert_eq!(stdout(&mut session, state), before, "{script}");
    }
    assert_eq!(stdout(&mut session, "echo $kept"), "1\n");
}

#[test]
fn a_path_for_one_run_is_searched_afresh() {
    let (_top, mut session) = open_session();
    session.run("for v in a b; do mkdir $v; echo \"echo $v\" > $v/tool; chmod +x $v/tool; done");
    assert_eq!(stdout(&mut session, "PATH=$PWD/a; tool"), "a\n");
    assert_eq!(session.run_with("tool", &RunOptions::new().env("PATH", "b")).stdout, b"b\n");
    assert_eq!(stdout(&mut session, "tool"), "a\n");
}

#[test]
fn nothing_runs_without_the_folder_and_variables_that_it_was_given() {
    let (top, builder) = scratch();
    let mut session =
        builder.preset(Preset::Workspace).policy_text("env.deny = ['NO']").build().unwrap();
    let new = RunOptions::new;
    for (options, status, refusals) in [
        (new().current_dir("missing"), 1, 0),
        (new().env("A=B", ""), 2, 0),
        (new().env("A", "\0"), 2, 0),
        (new().current_dir(top.path().join("outside")), 1, 1),
    ] {
        for output in [session.run_with("echo ran", &options), session.exec(["pwd"], &options)] {
            let seen = (output.status, output.stdout.len(), output.refusals.len());
            assert_eq!(seen, (status, 0, refusals), "{output:?}");
        }
        let job = session.start("echo ran", &options).unwrap();
        assert_eq!(job.wait(Duration::MAX), Some(status));
    }
    assert_eq!(session.exec(["pwd"], &new().env("NO", "1")).status, 127);
}

#[test]
fn a_session_approves_only_the_asks_of_its_own_workspace() {
    let (top, builder) = scratch();
    let builder = builder.preset(Preset::Workspace);
    let mut session = builder.build().unwrap();
    let refused = session.run("cat ../outside/f");
    let id = refused.refusals[0].approval_id().unwrap();
    let other = builder.workspace(top.path().join("outside")).build().unwrap();
    assert!(other.approve(id, true).is_err());
    session.approve(id, false).unwrap();
    assert_eq!(stdout(&mut session, "cat ../outside/f"), "outside\n");
    assert_eq!(stdout(&mut session, "cat ../outside/f"), "");
}
