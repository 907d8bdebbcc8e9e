//! What the targets share. Any panic is a finding, even one that belay would catch.

use std::cell::RefCell;
use std::fs;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use belay_gate::Task;
use belay_policy::{Access, Address, Anchors, CommandKind, Layer, NoLinks, Policy, Preset};
use belay_shell::{RunOptions, Session};
use rustix::time::{ClockId, clock_gettime};
use tempfile::TempDir;

const TIMEOUT: Duration = Duration::from_millis(50);
/// Counted in processor time, so that a busy machine makes no findings.
const OVERRUN: Duration = Duration::from_secs(5);

/// Nothing can be written, and the commands that look at the network or at processes are denied.
const POLICY: &str = r#"
[commands]
default = "allow"
deny = ["ip", "ping", "ps", "ss"]
"#;

pub const TEXT: &[u8] =
    b"get 10 a.b\nPUT 2.5 (x)\n\n  aaab,c:d\t-3e2\n\xc3\xa9t\xc3\xa9 \xff\0z\nabcabc";

static SCRATCH: LazyLock<TempDir> =
    LazyLock::new(|| tempfile::tempdir().expect("a scratch folder"));

thread_local! {
    static SESSION: RefCell<Session> = RefCell::new(session());
}

/// The only folder that a target may touch.
pub fn scratch() -> &'static Path {
    SCRATCH.path()
}

pub fn task() -> Task {
    Task::new(Some(TIMEOUT))
}

fn session() -> Session {
    let folder = scratch().join("files");
    fs::create_dir_all(folder.join("d/e")).expect("a folder");
    for name in ["a", "f", ".hidden", "d/b.txt", "d/e/c.rs"] {
        fs::write(folder.join(name), TEXT).expect("a file");
    }
    let builder = Session::builder().policy_text(POLICY).timeout(TIMEOUT);
    let builder = builder.state_dir(scratch().join("state")).allow_read(&folder);
    builder.current_dir(folder).build().expect("a session")
}

/// The parts of an input that holds several, with byte 1 between them. The last takes the rest.
pub fn parts<const N: usize>(input: &[u8]) -> [&[u8]; N] {
    let mut parts = input.splitn(N, |&byte| byte == 1);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

/// Fails if `work` takes far longer than the deadline.
pub fn promptly(work: impl FnOnce()) {
    let used = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).expect("a time");
    let before = used();
    work();
    assert!(used() - before < OVERRUN, "it ran for {:?}", used() - before);
}

pub fn run_script(script: &[u8], input: &[u8]) {
    SESSION.with_borrow_mut(|session| {
        promptly(|| {
            let _ = session.check(script);
            session.run_with(script, &RunOptions::new().input(input).then_exit());
            session.reset();
        });
    });
}

/// Runs one command with exactly these words.
pub fn run_command(words: &[&[u8]], input: &[u8]) {
    let mut script = Vec::new();
    for word in words {
        let pieces: Vec<&[u8]> = word.split(|&byte| byte == b'\'').collect();
        script.extend([b"'", &pieces.join(&b"'\\''"[..])[..], b"' "].concat());
    }
    run_script(&script, input);
}

/// Puts every kind of question about `subject` to a layer, on an imaginary host.
pub fn question(layer: Layer, subject: &[u8]) {
    let anchors = Anchors {
        workspace: "/home/me/app".into(),
        workspace_as_spelled: "/home/me/app".into(),
        home: Some("/home/me".into()),
        scratch: "/home/me/scratch".into(),
        ..Anchors::default()
    };
    let layers = vec![Layer::preset(Preset::Locked), layer.clone()];
    let policy = Policy::new(layers, Some(layer), &anchors, Arc::new(NoLinks));
    let names = subject.split(|&byte| byte == b'/');
    let names = names.filter(|name| !matches!(*name, b"" | b"." | b".."));
    let path = names.fold(anchors.workspace, |path, name| [&path, &b"/"[..], name].concat());
    for access in [Access::Read, Access::Write] {
        policy.decide_path(access, &path, None);
        policy.roots(access);
    }
    policy.may_differ_below(&path);
    policy.may_see(&path);
    policy.readable_prefixes();
    let words: Vec<&[u8]> = subject.split(|&byte| byte == b' ').collect();
    policy.decide_command(&words, CommandKind::Program);
    policy.decide_partial_command(&words, CommandKind::InProcess);
    policy.decide_variable(subject);
    policy.decide_address(Address::Host { name: &String::from_utf8_lossy(subject), port: 443 });
    policy.decide_address(Address::Ip { address: [192, 0, 2, 1].into(), port: 80 });
}
