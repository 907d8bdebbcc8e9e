//! Many sessions in one process, and many runs in one session.

#![cfg(test)]
#![cfg(target_os = "linux")]
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "tests set up real files")]

use std::fs;
use std::path::Path;
use std::sync::{Barrier, Mutex};
use std::time::Duration;

use belay_shell::{Preset, RunOptions, Session};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Each test measures the whole process.
static ALONE: Mutex<()> = Mutex::new(());

#[derive(Debug)]
struct Usage {
    threads: usize,
    descriptors: usize,
    kilobytes: usize,
}

impl Usage {
    fn now() -> Self {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let number = |name| {
            let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
            line.split_whitespace().next().unwrap().parse().unwrap()
        };
        let descriptors = fs::read_dir("/proc/self/fd").unwrap().count();
        Self { threads: number("Threads:"), descriptors, kilobytes: number("RssAnon:") }
    }

    /// The usage once idle threads have left. One more may be the harness's, for the other test.
    fn settled_to(earlier: &Self) -> Self {
        for _ in 0..1200 {
            let now = Self::now();
            if now.threads <= earlier.threads + 1 && now.descriptors <= earlier.descriptors {
                return now;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        panic!("{earlier:?} grew to {:?}", Self::now());
    }
}

fn session_in(top: &Path, name: &str, limits: &str) -> Session {
    fs::create_dir_all(top.join(name)).unwrap();
    let builder = Session::builder().preset(Preset::Workspace).workspace(top.join(name));
    let builder = builder.policy_text(format!("[limits]\n{limits}"));
    builder.state_dir(top.join("state")).env("ME", name).build().unwrap()
}

#[track_caller]
fn expect(session: &mut Session, script: &str, stdout: &str) {
    let output = session.run(script);
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert_eq!((output.status, &*out, &*err), (0, stdout, ""), "{script}");
}

fn allow_descriptors(count: u64) {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: Some(count), maximum }).unwrap();
}

const SESSIONS: usize = 500;

/// Every session exists, and has its state set, before any of them reads it back. As many write
/// files and start programs at once as `descriptors` leave room for.
fn crowd(top: &Path, descriptors: u64) {
    allow_descriptors(descriptors);
    let turns = (descriptors as usize - SESSIONS) / 32;
    let file_turns: Vec<_> = (0..turns).map(|_| Mutex::new(())).collect();
    let all_set = Barrier::new(SESSIONS);
    let one = |number: usize| {
        let (name, mask) = (format!("s{number}"), format!("{:04o}", number % 64));
        let mut session = std::panic::catch_unwind(|| session_in(top, &name, ""));
        let set =
            format!("v={number}; f() {{ echo f{number}; }}; umask {mask}; trap 'echo t$v' USR1");
        let status = session.as_mut().map(|session| session.run(set).status).ok();
        all_set.wait();
        assert_eq!(status, Some(0));
        let session = &mut session.unwrap();
        let script = r#"sleep .05 & read given; for i in 1 2 3; do echo "$(f) $i"; done | tail -n 1
            kill -USR1 $$; wait; echo $v $ME $given ${PWD##*/} $(umask)"#;
        let output = session.run_with(script, &RunOptions::new().input(format!("in{number}\n")));
        let expected =
            format!("f{number} 3\nt{number}\n{number} {name} in{number} {name} {mask}\n");
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
        let _turn = file_turns[number % file_turns.len()].lock();
        expect(session, "echo $v > f; cat f; ls", &format!("{number}\nf\n"));
        if number.is_multiple_of(10) {
            expect(
                session,
                "/bin/cat f | /bin/sh -c 'cat; echo $ME'",
                &format!("{number}\n{name}\n"),
            );
        }
    };
    std::thread::scope(|scope| {
        (0..SESSIONS).for_each(|number| drop(scope.spawn(move || one(number))))
    });
}

#[test]
fn five_hundred_sessions_at_once() {
    let _alone = ALONE.lock();
    let top = tempfile::tempdir_in("/var/tmp").unwrap();
    let start = Usage::now();
    let for_all = SESSIONS as u64 * 33;
    crowd(top.path(), getrlimit(Resource::Nofile).maximum.map_or(for_all, |it| it.min(for_all)));
    Usage::settled_to(&start);
    crowd(top.path(), 1024);
    let first = Usage::settled_to(&start);
    crowd(top.path(), 1024);
    let second = Usage::settled_to(&start);
    assert!(second.kilobytes < first.kilobytes + 16_000, "{first:?} grew to {second:?}");
}

#[test]
fn a_hundred_thousand_runs_in_one_session() {
    let _alone = ALONE.lock();
    allow_descriptors(1024);
    // An unoptimised build would otherwise set up a larger stack for every run.
    std::thread::Builder::new().stack_size(8 << 20).spawn(run_on_and_on).unwrap().join().unwrap();
}

fn run_on_and_on() {
    let top = tempfile::tempdir_in("/var/tmp").unwrap();
    // Under limits this low, whatever a run failed to give back would soon stop a later one.
    let limits = "memory = '2MiB'\nthreads = 32\ndescriptors = 8\njobs = 4";
    let mut session = session_in(top.path(), "work", limits);
    let mut runs = |range: std::ops::Range<u32>| {
        for n in range {
            let script = match n {
                _ if n % 1000 == 1 => "/bin/echo $((n + 1)) | /bin/cat",
                _ if n % 500 == 2 => "echo $((n + 1)) > f; cat f",
                _ if n % 500 == 3 => "cat ../outside 2>/dev/null || echo $((n + 1))",
                _ if n % 100 == 4 => "echo $((n + 1)) & wait",
                _ if n % 100 == 5 => "cat <(echo $((n + 1))); wait",
                _ if n % 100 == 6 => "[[ $((n + 1)) =~ ^(x$n|[0-9]+)$ ]] && echo $BASH_REMATCH",
                _ if n % 20 == 7 => "echo $((n + 1)) | sed s/x// | sort",
                _ if n % 20 == 8 => "f() { local a=($1); echo $a; }; echo $(f $((n + 1)))",
                _ => "echo $((n + 1))",
            };
            expect(&mut session, &format!("{script}; n=$((n + 1))"), &format!("{}\n", n + 1));
        }
    };
    let start = Usage::now();
    runs(0..10_000);
    let warm = Usage::settled_to(&Usage { descriptors: start.descriptors + 4, ..start });
    runs(10_000..100_000);
    let end = Usage::settled_to(&warm);
    assert!(end.kilobytes < warm.kilobytes + 2000, "{warm:?} grew to {end:?}");
}
