//! Jobs, streaming, cancellation and bounded output in the library.

use std::sync::mpsc;
use std::time::Duration;

use belay_shell::{CancelToken, Channel, Job, Preset, RunOptions, Session};
use tempfile::TempDir;

/// Only there so that a failing test ends.
const LONG: Duration = Duration::from_secs(120);

fn open_session() -> (TempDir, Session) {
    let top = tempfile::tempdir_in("/var/tmp").unwrap();
    let work = tempfile::tempdir_in(&top).unwrap().keep();
    let builder = Session::builder().workspace(work).state_dir(top.path().join("state"));
    (top, builder.preset(Preset::Workspace).build().unwrap())
}

fn start(session: &mut Session, script: &str) -> Job {
    session.start(script, &RunOptions::new()).unwrap()
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

#[test]
fn a_job_has_a_copy_of_the_state_and_its_own_output_and_status() {
    let (_top, mut session) = open_session();
    session.run("x=1");
    let job = start(&mut session, "echo $x & wait; x=2; /bin/echo oh >&2; exit 3");
    assert_eq!(job.wait(LONG), Some(3));
    let read = session.jobs().get(job.id()).unwrap().read(LONG);
    assert_eq!((read.status, &*text(read.stdout), &*text(read.stderr)), (Some(3), "1\n", "oh\n"));
    assert_eq!(job.read(LONG).stdout, b"");
    assert_eq!(text(session.run("echo $x $!").stdout), format!("1 {}\n", job.id()));
    assert_eq!(start(&mut session, "if").wait(LONG), Some(2));
}

#[test]
fn what_a_run_leaves_behind_is_listed_with_its_later_output() {
    let (_top, mut session) = open_session();
    let waits = "until test -e go; do sleep 0.01; done";
    let script = format!(
        "true & wait; (echo early; : > up; {waits}; echo one) &
         /bin/sh -c '({waits}; echo two; sleep 600) &'; until test -e up; do :; done"
    );
    assert_eq!(session.run(script).stdout, b"early\n");
    let [job, daemon] = &session.jobs().list()[..] else { panic!("{:?}", session.jobs()) };
    assert_eq!(session.run(": > go").stdout, b"");
    assert_eq!([job, daemon].map(|each| text(each.read(LONG).stdout)), ["one\n", "two\n"]);
    daemon.kill();
    assert_eq!((job.wait(LONG), daemon.wait(LONG)), (Some(0), Some(130)));
}

#[test]
fn a_kill_reaches_all_that_a_job_started_and_so_does_the_end_of_the_session() {
    let (_top, mut session) = open_session();
    // The kill comes before, while and after the program's remains become a job of their own.
    for delay in (0..200).map(|round| Duration::from_micros(round * 5)) {
        let job = start(&mut session, "/bin/sh -c 'sleep 600 & echo $!'; sleep 600");
        let daemon = text(job.read(LONG).stdout);
        #[expect(clippy::disallowed_methods, reason = "the test is no part of a run")]
        std::thread::sleep(delay);
        job.kill();
        assert_eq!(job.wait(LONG), Some(130));
        let gone = format!("while kill -0 {} 2>/dev/null; do sleep 0.001; done", daemon.trim());
        assert_eq!(session.run_with(gone, &RunOptions::new().timeout(LONG)).status, 0, "{delay:?}");
    }
    let job = start(&mut session, "/bin/sleep 600");
    drop(session);
    assert_eq!(job.wait(LONG), Some(130));
}

#[test]
fn a_job_has_its_own_deadline_and_outlives_those_of_runs() {
    let (_top, mut session) = open_session();
    let brief = RunOptions::new().timeout(Duration::from_millis(50));
    let (timed, lasting) =
        (session.start("sleep 600", &brief).unwrap(), start(&mut session, "sleep 600"));
    assert!(session.run_with("sleep 600", &brief).timed_out);
    assert_eq!((timed.wait(LONG), lasting.status()), (Some(124), None));
    assert_eq!(session.run("kill $!; wait $!").status, 143);
}

#[test]
fn unread_output_is_bounded_and_a_read_never_splits_a_character() {
    let (_top, mut session) = open_session();
    let job = start(&mut session, "seq 200000");
    job.wait(LONG);
    let read = job.read(LONG);
    assert!(read.truncated && read.stdout.len() <= 30_000 && read.stdout.ends_with(b"\n200000\n"));

    let job = start(&mut session, r"printf 'a\xc3'; until test -e go; do :; done; printf '\xa9'");
    assert_eq!(job.read(LONG).stdout, b"a");
    session.run(": > go");
    assert_eq!(text(job.read(LONG).stdout), "é");
}

#[test]
fn the_limit_counts_characters_and_a_cut_falls_between_them() {
    let (_top, mut session) = open_session();
    for character in ["a", "é", "€", "😀"] {
        for count in [30_000, 30_001, 200_000] {
            let whole = character.repeat(count);
            let output = session.run_with("cat", &RunOptions::new().input(&*whole));
            let shown = text(output.stdout);
            assert_eq!(output.truncated, count > 30_000);
            assert!((29_900..=30_000).contains(&shown.chars().count()), "{character} {count}");
            if let [start, note, end] = shown.split('\n').collect::<Vec<_>>()[..] {
                let missing = whole.len() - start.len() - end.len();
                let opening = format!("[belay: {missing} bytes left out; all of it is in ");
                let file = note.strip_prefix(&opening).unwrap().trim_end_matches(']');
                let same = session.run_with(
                    format!("cmp - {file} && rm {file}"),
                    &RunOptions::new().input(whole),
                );
                assert_eq!(same.status, 0);
            } else {
                assert_eq!(shown, whole);
            }
        }
    }
    let none = RunOptions::new().output_limit(0);
    assert!(text(session.run_with("echo hi", &none).stdout).contains("[belay: 3 bytes left out"));
    let all = RunOptions::new().output_limit(usize::MAX);
    assert_eq!(session.run_with("seq 100000", &all).stdout.len(), 588_895);
}

#[test]
fn output_streams_while_the_run_goes_on() {
    let (_top, mut session) = open_session();
    let (token, (sender, pieces)) = (CancelToken::new(), mpsc::channel());
    let options = RunOptions::new().cancel_token(&token).on_output(move |channel, bytes| {
        sender.send((channel, bytes.to_vec())).unwrap();
        if channel == Channel::Stderr {
            token.cancel();
        }
    });
    let output = session.run_with("echo one; /bin/sh -c 'echo two >&2; exec sleep 600'", &options);
    assert_eq!((output.status, &output.stdout[..]), (130, &b"one\n"[..]));
    let expected = [(Channel::Stdout, b"one\n".to_vec()), (Channel::Stderr, b"two\n".to_vec())];
    assert_eq!(pieces.try_iter().collect::<Vec<_>>(), expected);
}

#[test]
fn a_cancel_before_the_run_is_not_lost_and_one_after_it_does_nothing() {
    let (_top, mut session) = open_session();
    let token = CancelToken::new();
    let options = RunOptions::new().cancel_token(&token);
    session.run_with("sleep 600 &", &options);
    token.cancel();
    assert_eq!(session.run_with("x=1", &options).status, 130);
    assert_eq!(session.exec(["touch", "a"], &options).status, 130);
    assert_eq!(session.start("touch a", &options).unwrap().wait(LONG), Some(130));
    assert_eq!(session.run("test -z \"$x\" && test ! -e a && kill %1; wait %1").status, 143);
}

#[test]
fn a_result_has_one_shape() {
    let output =
        Session::builder().allow_commands(["printf"]).build().unwrap().run(r"printf '\xff'; ls");
    let json = serde_json::to_value(&output).unwrap();
    let mut keys: Vec<_> = json.as_object().unwrap().keys().cloned().collect();
    keys.sort();
    assert_eq!(
        keys.join(" "),
        "changes cwd refusals status stderr stdout step timed_out truncated"
    );
    assert_eq!(
        (&json["stdout"], &json["refusals"][0]["subject"]),
        (&"\u{fffd}".into(), &"ls".into())
    );
}

#[test]
fn jobs_that_nobody_waits_for_do_not_pile_up() {
    let (_top, mut session) = open_session();
    session.run("sleep 600 & running=$!");
    let script = "for i in {1..300}; do (exit 7) & done; until [[ $(jobs -rp) = $running ]]; do sleep .01; done";
    assert_eq!(session.run(script).status, 0);
    let later = session.run("jobs -p | wc -l; jobs -rp | wc -l; wait $!; echo $?");
    assert_eq!(text(later.stdout), "257\n1\n7\n");
}
